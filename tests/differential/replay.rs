//! Replays a packed program in place and with a fork for each test.

use std::path::Path;
use std::process::Stdio;

use serde_json::Value;

use crate::coverage::{SUITECOV, write_suite};
use crate::program::{Packed, TESTS};
use crate::toolchain::{Compiler, Folder, PROGRAM, Toolchain};

/// The rows of the same tests, without their costs.
pub struct Rows {
    pub in_place: Vec<Value>,
    pub forked: Vec<Value>,
}

pub fn rows_both_ways(program: &Packed, toolchain: Toolchain) -> Result<Rows, String> {
    let folder = Folder::new();
    folder.write(PROGRAM, &with_output_as_status(&program.text));
    // Each test comes twice, so that it also runs after all the others.
    write_suite(&folder.path("suite.zip"), &TESTS.repeat(2), toolchain.bits);

    let in_place = rows(&folder, toolchain, "")?;
    let log = folder.read("log");
    if !log.contains("tests ran in place") || log.contains(": 0 of ") {
        return Err(format!("no test ran in place:\n{log}"));
    }

    let forked = rows(&folder, toolchain, "1")?;
    assert_eq!(
        (in_place.len(), forked.len()),
        (2 * TESTS.len(), 2 * TESTS.len())
    );
    Ok(Rows { in_place, forked })
}

/// Makes the exit status depend on all that the program prints, through a variable that is never reset.
fn with_output_as_status(text: &str) -> String {
    let summing = text.replace(
        "hash = ticks = 0;",
        "digest = digest * 31 + result + hash + ticks; hash = ticks = 0;",
    );
    let (before_return, _) = summing.rsplit_once("return 0;").unwrap();

    format!("unsigned digest = 1; {before_return}return digest % 251;\n}}\n")
}

/// `plain` is the value of `SUITECOV_PLAIN_REPLAY`. The log is left in the folder.
fn rows(folder: &Folder, toolchain: Toolchain, plain: &str) -> Result<Vec<Value>, String> {
    let backend = match toolchain.compiler {
        Compiler::Gcc => "gcc",
        Compiler::Clang => "clang",
    };
    let script = format!(
        "SUITECOV_CACHE_DIR=cache SUITECOV_PATIENT_REPLAY=1 SUITECOV_PLAIN_REPLAY={plain} \
         \"$1\" -v run {PROGRAM} --suite suite.zip \
         --backend {backend} --no-stop --jobs 1 -o report 2> log || {{ cat log >&2; exit 1; }}"
    );
    folder.write("replay.sh", &script);
    folder.run(
        Path::new("sh"),
        &format!("replay.sh {SUITECOV}"),
        Stdio::null(),
    )?;

    let report: Value = serde_json::from_str(&folder.read("report/report.json")).unwrap();
    let mut rows = report["backends"][0]["matrix"]["rows"]
        .as_array()
        .unwrap()
        .clone();
    for row in &mut rows {
        let is_cost = |key: &str| key.ends_with("_seconds") || key == "memory_bytes";
        row.as_object_mut().unwrap().retain(|key, _| !is_cost(key));
    }
    Ok(rows)
}
