//! Compiles the harness for both data models, and restates its protocol in Rust.

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=harness");
    if !env::var("TARGET")?.starts_with("x86_64-unknown-linux") {
        return Err("suitecov runs on x86-64 Linux only".into());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for bits in [32, 64] {
        // The harness includes no header, so this works without 32-bit libraries. The user's
        // CFLAGS are left out: they are meant for code that is linked into suitecov itself.
        let status = std::process::Command::new(cc::Build::new().try_get_compiler()?.path())
            .args([
                "-std=gnu11",
                "-O2",
                "-Wall",
                "-Wextra",
                "-Werror",
                "-fPIE",
                "-ffreestanding",
            ])
            .args([
                "-fno-stack-protector",
                "-fno-strict-aliasing",
                "-fno-asynchronous-unwind-tables",
            ])
            .arg(format!("-m{bits}"))
            .args(["-c", "harness/harness.c", "-o"])
            .arg(out.join(format!("harness{bits}.o")))
            .status()?;
        if !status.success() {
            return Err(format!("the {bits}-bit harness does not compile").into());
        }
    }

    let mut constants = String::new();
    for line in fs::read_to_string("harness/protocol.h")?.lines() {
        if let ["#define", name, value] = line.split(' ').collect::<Vec<_>>()[..] {
            writeln!(constants, "pub const {name}: usize = {value};")?;
        }
    }
    fs::write(out.join("protocol.rs"), constants)?;

    let mut functions = String::from("&[");
    for line in fs::read_to_string("harness/inputs.def")?.lines() {
        if let [form, name, c_type, class, ""] = line
            .split(['(', ',', ')'])
            .map(str::trim)
            .collect::<Vec<_>>()[..]
        {
            writeln!(
                functions,
                "InputFunction::new({name:?}, {c_type:?}, {form:?}, CLASS_{class}),"
            )?;
        }
    }
    fs::write(out.join("inputs.rs"), functions + "]")?;
    Ok(())
}
