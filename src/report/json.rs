//! The report as JSON: whole in `report.json`, and without matrices and source for `--json`.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::model::{Coverage, Report, SCHEMA, Verdict};
use crate::coverage::TestResult;
use crate::support::error::{Context, Error, Result};
use crate::support::files;

/// What is written: the report, and beside it the tests, for scripts that read no matrix.
#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    report: &'a Report,
    /// The rows of the best backend.
    tests: Vec<&'a TestResult>,
}

impl Document<'_> {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer(&mut *out, self)?;
        writeln!(out)
    }
}

/// Writes the whole report.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let tests = report.tests().collect();
    Document { report, tests }.write(out)
}

/// Writes the report without the program's text and the matrices.
pub fn write_brief(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut brief = report.clone();
    brief.program.source = None;
    for backend in &mut brief.backends {
        backend.matrix = None;
    }

    let document = Document {
        report: &brief,
        tests: report.tests().collect(),
    };
    document.write(out)
}

/// Returns what `--json` prints when there is no report. It has the keys that scripts rely on.
pub fn failure(error: &Error) -> serde_json::Value {
    serde_json::json!({
        "schema": SCHEMA, "verdict": Verdict::Error, "error": error.to_string(),
        "coverage": Coverage::default(), "backends": [], "tests": [],
    })
}

/// Says why a stored file of this format cannot be read, if a newer release wrote it.
pub fn check_schema(path: &Path, schema: u32, supported: u32) -> Result<()> {
    if schema > supported {
        let cause = format!(
            "has format version {schema}, and this suitecov reads up to {supported}; upgrade it"
        );
        return Err(Error::input(path, cause));
    }
    Ok(())
}

impl Report {
    /// Reads a `report.json`, or the one in a folder, as this or any earlier release wrote it.
    pub fn load(path: impl AsRef<Path>) -> Result<Report> {
        let mut path = path.as_ref().to_owned();
        if path.is_dir() {
            path.push("report.json");
        }

        let report = parse(&path)?;
        check_schema(&path, report.schema, SCHEMA)?;

        if report.coverage.backend.is_some() && report.matrix().is_none() {
            let cause =
                "has no matrix; use the report.json that --output writes, not what --json prints";
            return Err(Error::input(&path, cause));
        }
        if !report.measured().all(|(_, matrix)| matrix.is_consistent()) {
            let cause = "is damaged: it refers to goals that it does not have";
            return Err(Error::input(&path, cause));
        }
        Ok(report)
    }

    /// Writes the whole report as JSON.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        files::write_with(path.as_ref(), |out| write(self, out))
    }
}

fn parse(path: &Path) -> Result<Report> {
    #[derive(Deserialize)]
    struct Version {
        schema: u32,
    }

    let open = || File::open(path).map(BufReader::new).about(path);
    let cause = match serde_json::from_reader(open()?) {
        Ok(report) => return Ok(report),
        Err(cause) => cause,
    };

    // A newer format is the better explanation, if the file has one.
    if let Ok(Version { schema }) = serde_json::from_reader(open()?) {
        check_schema(path, schema, SCHEMA)?;
    }
    Err(Error::input(
        path,
        format!("not a suitecov report: {cause}"),
    ))
}
