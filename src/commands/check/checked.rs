//! What the check of each task found and measured.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use instrument::Criterion;
use model::context::Context;
use model::diagnostic::{Code, Diagnostic, Severity};
use model::report::{SCHEMA, json};
use model::suite::Inputs;
use model::support::files;
use model::task::GoalName;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::finding::Stage;
use crate::commands::request::Outcome;

/// The result of checking one task.
#[derive(Serialize, Default)]
pub struct Checked {
    /// The path of the task's definition.
    #[serde(serialize_with = "serialize_shown")]
    pub task: PathBuf,
    pub findings: Vec<Diagnostic>,
    /// The findings that the baseline knows. They do not fail.
    pub known: Vec<Diagnostic>,
    /// What the stored suites achieved, or `None` if the task was not built.
    #[serde(skip)]
    pub measurements: Option<Vec<Achievement>>,
    #[serde(skip)]
    pub(super) proposals: Vec<Proposal>,
    /// The folder and the goal of each suite that cannot be read.
    #[serde(skip)]
    pub(super) damaged_suites: Vec<(String, GoalName)>,

    /// The findings of the search that the task had before the change, and that were not on record.
    #[serde(skip)]
    pub(super) inherited: Vec<Diagnostic>,

    /// How far the check came. This and the rest tell a finding that has gone from one that was
    /// not looked for.
    #[serde(skip)]
    pub(super) stage: Stage,
    /// The kinds, and the first words, of the findings that need a tool which was not used.
    #[serde(skip)]
    pub(super) out_of_reach: Vec<(Code, String)>,
    #[serde(skip)]
    pub(super) was_given_suites: bool,
}

/// A coverage property that a task could have, and a suite for it.
pub struct Proposal {
    pub note: Diagnostic,
    pub criterion: Criterion,
    pub tests: Vec<Inputs>,
}

/// What one stored suite achieved for one goal.
#[derive(Debug, Clone)]
pub struct Achievement {
    /// The name of the folder of suites.
    pub suites: String,
    /// `branches` or `error`. Reaching the error counts as covering one goal of one.
    pub goal: GoalName,
    pub covered: usize,
    pub total: usize,
    /// The suite is empty, so this must not take the place of an earlier measurement.
    pub is_of_no_tests: bool,
}

impl Checked {
    /// The result of a task in which nothing has been found yet.
    pub fn new(task: &Path) -> Checked {
        Checked {
            task: task.to_owned(),
            ..Checked::default()
        }
    }

    /// Whether the suite of a measurement on record is there, and cannot be read.
    pub(super) fn is_damaged(&self, before: &Achievement) -> bool {
        let mut damaged = self.damaged_suites.iter();
        damaged.any(|(suites, goal)| before.key() == (suites, *goal))
    }

    pub(super) fn has_empty_suite(&self) -> bool {
        let mut measurements = self.measurements.iter().flatten();
        measurements.any(|own| own.is_of_no_tests)
    }

    pub(super) fn has_suite_that_reaches_error(&self) -> bool {
        let mut measurements = self.measurements.iter().flatten();
        measurements.any(|own| own.goal == GoalName::Error && own.covered > 0)
    }

    /// Adds the findings that are new. Several backends or suites often show the same fault.
    pub fn add_distinct(&mut self, findings: Vec<Diagnostic>) {
        for finding in findings {
            if !self.findings.contains(&finding) {
                self.findings.push(finding);
            }
        }
    }
}

impl Achievement {
    /// The folder of suites and the goal, which identify a measurement among those of a task.
    pub fn key(&self) -> (&str, GoalName) {
        (&self.suites, self.goal)
    }
}

/// All that a check has found.
#[non_exhaustive]
pub struct CheckResults {
    /// The tasks, in the order of their paths.
    pub tasks: Vec<Checked>,
    /// The findings in `.set` files and in the baseline, which belong to no task.
    pub other_findings: Vec<Diagnostic>,
    /// The number of findings that the baseline knows.
    pub known: usize,
    /// The number of findings whose kind the settings ignore in their folder.
    pub ignored: usize,
}

impl CheckResults {
    /// Every finding.
    pub fn findings(&self) -> impl Iterator<Item = &Diagnostic> {
        let of_tasks = self.tasks.iter().flat_map(|task| &task.findings);
        of_tasks.chain(&self.other_findings)
    }

    /// The number of tasks that have a finding which is an error.
    pub fn rejected(&self) -> usize {
        let has_error = |task: &&Checked| task.findings.iter().any(Diagnostic::is_error);
        self.tasks.iter().filter(has_error).count()
    }

    /// The number of findings that are warnings.
    pub fn warnings(&self) -> usize {
        self.count_of(Severity::Warning)
    }

    /// The number of findings that are notes.
    pub fn notes(&self) -> usize {
        self.count_of(Severity::Note)
    }

    fn count_of(&self, severity: Severity) -> usize {
        self.findings()
            .filter(|own| own.severity == severity)
            .count()
    }

    /// Makes every warning an error.
    pub(super) fn make_strict(&mut self) {
        let of_tasks = self.tasks.iter_mut().flat_map(|task| &mut task.findings);
        for finding in of_tasks.chain(&mut self.other_findings) {
            if finding.severity == Severity::Warning {
                finding.severity = Severity::Error;
            }
        }
    }
}

impl Serialize for CheckResults {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut keys = to.serialize_map(None)?;
        keys.serialize_entry("schema", &SCHEMA)?;
        keys.serialize_entry("rejected", &self.rejected())?;
        keys.serialize_entry("warnings", &self.warnings())?;
        keys.serialize_entry("notes", &self.notes())?;
        keys.serialize_entry("known", &self.known)?;
        keys.serialize_entry("ignored", &self.ignored)?;
        keys.serialize_entry("tasks", &self.tasks)?;
        keys.serialize_entry("findings", &self.other_findings)?;
        keys.end()
    }
}

impl Outcome for CheckResults {
    fn is_negative(&self) -> bool {
        self.findings().any(Diagnostic::is_error)
    }

    /// Here `warnings` is the number of those findings.
    fn write_json(&self, _: &Context, out: &mut dyn Write) -> io::Result<()> {
        json::write_line(self, out)
    }
}

fn serialize_shown<S: Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(&files::shown(path))
}
