//! The report as JSON: whole in `report.json`, and for `--json` with the frontier in place of
//! matrices and source.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use instrument::Goal;
use schemars::JsonSchema;
use schemars::Schema;
use schemars::generate::SchemaSettings;
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use super::{Coverage, Explanation, Report, SCHEMA, Verdict};
use crate::coverage::{GoalSet, Matrix, Scoring, TestResult, frontier};
use crate::error::{Error, Result};

/// What is written: the report, and beside it the tests, for scripts that read no matrix.
#[derive(Serialize, JsonSchema)]
struct Document<'a> {
    #[serde(flatten)]
    report: &'a Report,
    /// The rows of the best backend.
    tests: Vec<&'a TestResult>,
    /// The frontier of the best backend, where the matrix that it follows from is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    frontier: Option<Vec<FrontierGoal<'a>>>,
}

/// A goal on the frontier, for a reader who has no matrix to look it up in.
#[derive(Serialize, JsonSchema)]
pub struct FrontierGoal<'a> {
    #[serde(flatten)]
    goal: &'a Goal,
    /// The other missed goals that can be reached only through this one.
    behind: usize,
    /// A test reached it, but does not count under the scoring rule.
    forfeited: bool,
    /// These keys come with `--explain`.
    #[serde(flatten)]
    explanation: Option<&'a Explanation>,
}

/// Returns the frontier of a matrix, starting with the goal that has most behind it.
pub fn frontier_of<'a>(
    matrix: &'a Matrix,
    scoring: Scoring,
    unreachable: &GoalSet,
) -> Vec<FrontierGoal<'a>> {
    let with_goal = |entry: frontier::FrontierEntry| FrontierGoal {
        goal: &matrix.goals[entry.goal].goal,
        behind: entry.behind,
        forfeited: entry.forfeited,
        explanation: None,
    };
    let entries = frontier::of(matrix, scoring, unreachable);
    entries.into_iter().map(with_goal).collect()
}

pub const FILE_NAME: &str = "report.json";

/// Writes any value as one line.
pub fn write_line(value: &(impl Serialize + ?Sized), out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

/// Writes the whole report.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let document = Document {
        report,
        tests: report.tests().collect(),
        frontier: None,
    };
    write_line(&document, out)
}

/// Serialises the report without the user's text and the matrices, and with the frontier.
pub fn serialize_brief<S: Serializer>(report: &Report, to: S) -> Result<S::Ok, S::Error> {
    let mut brief = report.clone();
    brief.program.source = None;
    brief.excerpts = None;
    brief.explanations = None;
    for backend in &mut brief.backends {
        backend.matrix = None;
    }

    let mut frontier = report
        .matrix()
        .map(|matrix| frontier_of(matrix, report.scoring, &report.unreachable()))
        .unwrap_or_default();
    for entry in &mut frontier {
        entry.explanation = report.explanation_of(entry.goal);
    }
    let document = Document {
        report: &brief,
        tests: report.tests().collect(),
        frontier: Some(frontier),
    };
    document.serialize(to)
}

/// Serialises what a suite achieves, for a command that has written it.
pub fn serialize_result<S: Serializer>(report: &Report, to: S) -> Result<S::Ok, S::Error> {
    let mut keys = to.serialize_map(None)?;
    keys.serialize_entry("verdict", &report.verdict)?;
    keys.serialize_entry("coverage", &report.coverage)?;
    keys.serialize_entry("tests_in_suite", &report.suite.tests)?;
    if let Some(attainable) = &report.attainable {
        keys.serialize_entry("attainable", attainable)?;
    }
    keys.end()
}

/// Returns what `--json` prints when there is no report. It has the keys that scripts rely on.
pub fn failure(error: &Error, warnings: &[String]) -> serde_json::Value {
    serde_json::json!({
        "schema": SCHEMA, "verdict": Verdict::Error, "error": error.to_string(),
        "coverage": Coverage::default(), "backends": [], "tests": [], "frontier": [],
        "warnings": warnings,
    })
}

/// The schema of all that this module writes.
pub fn schema() -> Schema {
    let generator = SchemaSettings::default().for_serialize().into_generator();
    let mut schema = generator.into_root_schema_for::<Document>();

    let description = "report.json. What `run --json` prints is the same without `program.source`, `excerpts` and the \
                       matrices, and with `frontier`, which holds the `explanations`. Later releases may add keys.";
    schema.insert(
        "title".into(),
        format!("suitecov report, format version {SCHEMA}").into(),
    );
    schema.insert("description".into(), description.into());

    // Only these keys are also there when the command has failed, and `error` then says why.
    schema.insert(
        "required".into(),
        serde_json::json!(["schema", "verdict", "coverage", "backends", "tests"]),
    );
    if let Some(keys) = schema.get_mut("properties") {
        keys["error"] = serde_json::json!({ "type": "string", "description": "Only where nothing could run: why." });
    }
    schema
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

/// Reads a `report.json`. `path` names it in errors.
pub fn read(mut file: BufReader<File>, path: &Path) -> Result<Report> {
    #[derive(Deserialize)]
    struct Version {
        schema: u32,
    }

    let cause = match serde_json::from_reader(decoded(&mut file)) {
        Ok(report) => return Ok(report),
        Err(cause) => cause,
    };

    // A newer format is the better explanation, if the file has one.
    if file.rewind().is_ok()
        && let Ok(Version { schema }) = serde_json::from_reader(decoded(file))
    {
        check_schema(path, schema, SCHEMA)?;
    }
    Err(Error::input(
        path,
        format!("not a suitecov report: {cause}"),
    ))
}

/// The text of a file that an editor or PowerShell may have saved again, with a byte-order mark.
fn decoded(file: impl Read) -> impl Read {
    let mut decoder = DecodeReaderBytesBuilder::new();
    BufReader::new(decoder.utf8_passthru(true).strip_bom(true).build(file))
}
