//! Restates the harness's list of input functions in Rust.

use std::error::Error;
use std::fmt::Write;
use std::{env, fs};

const LIST: &str = "../harness/inputs.def";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={LIST}");
    let mut functions = String::from("&[");

    for line in fs::read_to_string(LIST)?.lines() {
        let words: Vec<&str> = line.split(['(', ',', ')']).map(str::trim).collect();
        if let [form, name, c_type, class, ""] = words[..] {
            let capitalised = |word: &str| word[..1].to_owned() + &word[1..].to_lowercase();
            let form: String = form.split('_').map(capitalised).collect();
            writeln!(
                functions,
                "InputFunction::new({name:?}, {c_type:?}, Form::{form}, CLASS_{class}),"
            )?;
        }
    }

    Ok(fs::write(
        env::var("OUT_DIR")? + "/inputs.rs",
        functions + "]",
    )?)
}
