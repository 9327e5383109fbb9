//! What the check of each task found and measured.

use std::path::{Path, PathBuf};

use crate::support::diagnostic::{Diagnostic, Severity};
use crate::task::GoalName;

/// The result of checking one task.
pub struct Checked {
    /// The path of the task's definition.
    pub task: PathBuf,
    pub findings: Vec<Diagnostic>,
    /// What the stored suites achieved, or `None` if the task was not built.
    pub measurements: Option<Vec<Measurement>>,
}

/// What one stored suite achieved for one goal.
#[derive(Debug, Clone)]
pub struct Measurement {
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
            findings: Vec::new(),
            measurements: None,
        }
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

impl Measurement {
    /// The folder of suites and the goal, which identify a measurement among those of a task.
    pub fn key(&self) -> (&str, GoalName) {
        (&self.suites, self.goal)
    }
}

/// All that a check has found.
pub struct Results {
    /// The tasks, in the order of their paths.
    pub tasks: Vec<Checked>,
    /// The findings in `.set` files and in the baseline, which belong to no task.
    pub other_findings: Vec<Diagnostic>,
}

impl Results {
    pub fn findings(&self) -> impl Iterator<Item = &Diagnostic> {
        let of_tasks = self.tasks.iter().flat_map(|task| &task.findings);
        of_tasks.chain(&self.other_findings)
    }

    /// The number of tasks that have a finding which is an error.
    pub fn rejected(&self) -> usize {
        let has_error = |task: &&Checked| task.findings.iter().any(Diagnostic::is_error);
        self.tasks.iter().filter(has_error).count()
    }

    pub fn warnings(&self) -> usize {
        self.findings()
            .filter(|finding| !finding.is_error())
            .count()
    }

    pub fn has_error(&self) -> bool {
        self.findings().any(Diagnostic::is_error)
    }

    /// Makes every warning an error.
    pub fn make_strict(&mut self) {
        let of_tasks = self.tasks.iter_mut().flat_map(|task| &mut task.findings);
        for finding in of_tasks.chain(&mut self.other_findings) {
            finding.severity = Severity::Error;
        }
    }
}
