//! Replays the suites that a repository stores for a task.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use instrument::Criterion;
use model::diagnostic::{Code, Diagnostic};
use model::error::{Error, Result};
use model::report::Report;
use model::suite::Suite;
use model::suite::store::{Namesakes, Store};
use model::support::text::quoted;
use model::task::GoalName;
use model::task::selection::Listed;

use super::checked::Achievement;
use super::definition::{Claims, Expected};
use super::finding::{self, ERROR_IS_DENIED};
use crate::engine::{BuiltTask, Extent};

/// The folders of suites that were given.
pub struct StoredSuites {
    stores: Vec<Store>,
    namesakes: Namesakes,
}

/// The answer of one folder of suites when it is asked for a task's suite for one goal.
pub struct Lookup<'a> {
    /// The name of the folder of suites.
    pub suites: &'a str,
    pub criterion: Criterion,
    /// The path of the suite, if there is one. An ambiguous suite is an error.
    pub found: Result<Option<&'a Path>>,
}

/// What the suites of one task showed.
#[derive(Default)]
pub struct SuiteFindings {
    pub measurements: Vec<Achievement>,
    pub findings: Vec<Diagnostic>,
    pub damaged: Vec<(String, GoalName)>,
}

impl StoredSuites {
    pub fn new(stores: Vec<Store>, namesakes: Namesakes) -> StoredSuites {
        StoredSuites { stores, namesakes }
    }

    pub fn names(&self) -> Vec<&str> {
        let names = self.stores.iter().map(|store| store.name.as_str());
        names.collect()
    }

    /// Names each folder that has no suite for any of the tasks, as then nothing would be replayed.
    pub fn unused(&self, listed: &[Listed]) -> Vec<Diagnostic> {
        let tasks: Vec<&Path> = listed.iter().map(|task| task.path.as_path()).collect();

        let warning = |store: &Store| {
            store.mismatch(&tasks, &Criterion::error())?;
            store.mismatch(&tasks, &Criterion::Branches)
        };
        let warnings = self.stores.iter().filter_map(warning);
        warnings
            .map(|message| Diagnostic::warning(Code::Suite, message))
            .collect()
    }

    /// Whether the folder with this name has a suite for any of some tasks.
    pub fn has_any(&self, name: &str, tasks: &[PathBuf]) -> bool {
        let mut lookups = tasks.iter().flat_map(|task| self.look_up(task));
        lookups.any(|lookup| lookup.suites == name && !matches!(lookup.found, Ok(None)))
    }

    /// The names of the tasks to whose suites some `files` may have belonged.
    pub fn tasks_named_by(&self, files: &[&PathBuf]) -> BTreeSet<String> {
        let stores = self.stores.iter();
        stores
            .flat_map(|store| store.tasks_named_by(files))
            .collect()
    }

    /// Asks every folder for a task's suites for both goals, branches and the error.
    pub fn look_up(&self, task: &Path) -> Vec<Lookup<'_>> {
        let mut lookups = Vec::new();
        for store in &self.stores {
            for criterion in [Criterion::Branches, Criterion::error()] {
                lookups.push(Lookup {
                    suites: &store.name,
                    found: store.find(task, &self.namesakes, &criterion),
                    criterion,
                });
            }
        }
        lookups
    }

    /// Replays each suite of a task once, even if it serves both goals.
    pub fn replay(&self, built: &BuiltTask, claims: &Claims) -> Result<SuiteFindings> {
        let mut replayed = SuiteFindings::default();
        let mut reports: HashMap<&Path, Result<Report>> = HashMap::new();

        for lookup in self.look_up(&claims.path) {
            let report = match &lookup.found {
                Ok(None) => continue,
                Ok(Some(path)) => {
                    let report = reports.entry(path);
                    report.or_insert_with(|| measure(path, built)).as_ref()
                }
                Err(error) => Err(error),
            };

            match report {
                Ok(report) => {
                    replayed.measurements.push(measurement(&lookup, report));
                    replayed.findings.extend(refuted_verdict(claims, report));
                }
                Err(Error::Input(cause)) => {
                    let finding = finding::at(&claims.path, 1, Code::Suite, cause.to_string());
                    replayed.findings.push(finding);
                    replayed
                        .damaged
                        .push((lookup.suites.to_owned(), GoalName::of(&lookup.criterion)));
                }
                Err(error) => return Err(error.clone()),
            }
        }
        Ok(replayed)
    }
}

fn measure(path: &Path, built: &BuiltTask) -> Result<Report> {
    let suite = Suite::open(path)?;
    let tests = suite.scan(built.stop())?;
    let report = built.measure(&tests, Extent::EveryTest, &[])?;

    // A replay that a signal has cut short would look like a loss of coverage.
    built.stop().check()?;
    Ok(report)
}

fn measurement(lookup: &Lookup, report: &Report) -> Achievement {
    let score = report.coverage.score;
    let hits_error = report.backends.iter().any(|backend| backend.error_hit);
    let (covered, total) = match lookup.criterion {
        Criterion::Branches => (score.covered, score.total),
        _ => (usize::from(hits_error), 1),
    };

    Achievement {
        suites: lookup.suites.to_owned(),
        goal: GoalName::of(&lookup.criterion),
        covered,
        total,
        is_of_no_tests: report.suite.tests == 0,
    }
}

/// Finds a test that reaches the error although the definition says that none can.
fn refuted_verdict(claims: &Claims, report: &Report) -> Option<Diagnostic> {
    let Some(Expected { holds: true, line }) = claims.unreach_call else {
        return None;
    };
    let (backend, test) = report
        .measured()
        .find_map(|(backend, matrix)| Some((backend, matrix.error_test()?)))?;

    let test = quoted(&test.name);
    let suite = quoted(&report.suite.path);
    let message =
        format!("{ERROR_IS_DENIED}, but {test} of {suite} reaches reach_error with {backend}");
    Some(finding::at(&claims.path, line, Code::Verdict, message))
}
