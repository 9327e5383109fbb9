//! Guards a benchmark repository: its tasks are consistent, build, and keep their coverage.

pub mod baseline;
pub mod changes;
mod definition;
mod program;
pub mod render;

use std::path::{Path, PathBuf};

use instrument::Criterion;
use serde::Serialize;

use crate::engine::{Built, Engine};
use crate::suite::Suite;
use crate::suite::store::{Namesakes, Store};
use crate::support::error::{Error, Result};
use crate::support::files;
use crate::support::text::{self, quoted};
use crate::task::Task;
use crate::task::definition::Definition;
use baseline::Measurement;
use definition::Promises;

/// A reason to reject a task.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub file: String,
    pub line: u32,
    pub kind: &'static str,
    pub message: String,
}

fn finding(file: &Path, line: u32, kind: &'static str, message: impl Into<String>) -> Finding {
    Finding {
        file: files::shown(file),
        line,
        kind,
        message: message.into(),
    }
}

/// An error about a file, without the file's name in front.
fn cause(error: &Error, file: &Path) -> String {
    let text = error.to_string();
    text.strip_prefix(&format!("{}: ", file.display()))
        .map_or(text.clone(), str::to_owned)
}

pub struct Checked {
    pub task: PathBuf,
    pub findings: Vec<Finding>,
    /// `None` if no suite could be replayed, as the task does not build.
    pub measurements: Option<Vec<Measurement>>,
}

pub struct Checker<'a> {
    /// For branches, with no early stop. It records error hits too.
    pub engine: &'a Engine,
    pub stores: &'a [Store],
    pub namesakes: &'a Namesakes,
}

pub fn criteria() -> [Criterion; 2] {
    [Criterion::Branches, Criterion::error()]
}

impl Checker<'_> {
    /// A fault of the task is a finding; only a fault of the machine is an error.
    pub fn check(&self, path: &Path) -> Result<Checked> {
        let mut checked = Checked {
            task: path.to_owned(),
            findings: Vec::new(),
            measurements: None,
        };
        let definition = match Definition::load(path) {
            Ok(definition) => definition,
            Err(error) => {
                let message = cause(&error, path);
                let line = message
                    .rsplit_once(" at line ")
                    .and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
                checked
                    .findings
                    .push(finding(path, line.unwrap_or(1), "definition", message));
                return Ok(checked);
            }
        };
        // A repository may hold tasks in other languages too.
        if !definition.is_c() {
            return Ok(checked);
        }
        let promises = definition::check(&definition, &mut checked.findings);
        match Task::load(path, None) {
            Ok(task) => {
                let built = self.engine.build(task);
                program::check(
                    &built,
                    &promises,
                    &self.engine.options,
                    &mut checked.findings,
                )?;
                if built.failure().is_none() {
                    checked.measurements =
                        Some(self.replay(&definition, &built, &promises, &mut checked.findings)?);
                }
            }
            Err(error) => checked.findings.push(finding(
                path,
                definition.line_of("input_files"),
                "definition",
                cause(&error, path),
            )),
        }
        Ok(checked)
    }

    fn replay(
        &self,
        definition: &Definition,
        built: &Built,
        promises: &Promises,
        findings: &mut Vec<Finding>,
    ) -> Result<Vec<Measurement>> {
        let (path, mut measurements) = (&definition.path, Vec::new());
        for store in self.stores {
            for criterion in criteria() {
                let measure = || {
                    let Some(found) = store.find(path, self.namesakes, &criterion)? else {
                        return Ok(None);
                    };
                    let suite = Suite::open(found)?;
                    self.engine
                        .measure(
                            built,
                            &suite.scan(&self.engine.stop)?,
                            &crate::support::observer::Silent,
                        )
                        .map(Some)
                };
                let mut reject = |line, kind, message: String| {
                    let found = finding(path, line, kind, message);
                    findings.extend((!findings.contains(&found)).then_some(found));
                };
                let report = match measure() {
                    Ok(Some(report)) => report,
                    Ok(None) => continue,
                    Err(Error::Input(cause)) => {
                        reject(1, "suite", cause);
                        continue;
                    }
                    Err(error) => return Err(error),
                };
                self.engine.stop.check()?;
                let hit = report
                    .measured()
                    .find_map(|(backend, matrix)| Some((backend, matrix.error_test()?)));
                if let (Some((backend, test)), Some((true, line))) = (hit, promises.unreach_call) {
                    let (test, suite) = (quoted(&test.name), text::quoted(&report.suite.path));
                    reject(
                        line,
                        "verdict",
                        format!(
                            "unreach-call is said to hold, but {test} of {suite} reaches reach_error with {backend}"
                        ),
                    );
                }
                let (covered, total) = match criterion {
                    Criterion::Branches => {
                        (report.coverage.score.covered, report.coverage.score.total)
                    }
                    _ => (usize::from(hit.is_some()), 1),
                };
                measurements.push(Measurement {
                    suites: store.name.clone(),
                    goal: criterion.to_string(),
                    covered,
                    total,
                });
            }
        }
        Ok(measurements)
    }
}
