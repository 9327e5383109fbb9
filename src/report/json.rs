//! The report as JSON: whole in `report.json`, and without matrices and source for `--json`.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Coverage, Report, SCHEMA, Verdict};
use crate::coverage::TestResult;
use crate::support::error::{Context, Error, Result};

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    report: &'a Report,
    /// The rows of the best backend.
    tests: Vec<&'a TestResult>,
}

fn tests(report: &Report) -> Vec<&TestResult> {
    report
        .matrix()
        .into_iter()
        .flat_map(|matrix| &matrix.rows)
        .map(|row| &row.test)
        .collect()
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer(
        &mut *out,
        &Document {
            report,
            tests: tests(report),
        },
    )?;
    writeln!(out)
}

pub fn write_brief(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut brief = report.clone();
    brief.program.source = None;
    brief
        .backends
        .iter_mut()
        .for_each(|backend| backend.matrix = None);
    serde_json::to_writer(
        &mut *out,
        &Document {
            report: &brief,
            tests: tests(report),
        },
    )?;
    writeln!(out)
}

/// What `--json` prints when there is no report at all. It has the keys that scripts rely on.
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
        #[derive(Deserialize)]
        struct Version {
            schema: u32,
        }
        let path = path.as_ref();
        let path = &if path.is_dir() {
            path.join("report.json")
        } else {
            path.to_owned()
        };
        let open = || File::open(path).map(BufReader::new).about(path);
        let report: Report = match serde_json::from_reader(open()?) {
            Ok(report) => report,
            Err(cause) => {
                if let Ok(Version { schema }) = serde_json::from_reader(open()?) {
                    check_schema(path, schema, SCHEMA)?;
                }
                return Err(Error::input(
                    path,
                    format!("not a suitecov report: {cause}"),
                ));
            }
        };
        check_schema(path, report.schema, SCHEMA)?;
        if report.coverage.backend.is_some() && report.matrix().is_none() {
            return Err(Error::input(
                path,
                "has no matrix; use the report.json that --output writes, not what --json prints",
            ));
        }
        if !report.measured().all(|(_, matrix)| matrix.is_consistent()) {
            return Err(Error::input(
                path,
                "is damaged: it refers to goals that it does not have",
            ));
        }
        Ok(report)
    }

    /// Writes the whole report as JSON.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        crate::support::files::write_with(path.as_ref(), |out| write(self, out))
    }
}
