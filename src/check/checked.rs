//! What the check of one task found and measured.

use std::path::{Path, PathBuf};

use super::finding::Finding;

/// The result of checking one task.
pub struct Checked {
    /// The path of the task's definition.
    pub task: PathBuf,
    pub findings: Vec<Finding>,
    /// What the stored suites achieved, or `None` if the task was not built.
    pub measurements: Option<Vec<Measurement>>,
}

/// What one stored suite achieved for one goal.
#[derive(Debug, Clone)]
pub struct Measurement {
    /// The name of the folder of suites.
    pub suites: String,
    /// `branches` or `error`. Reaching the error counts as covering one goal of one.
    pub goal: String,
    pub covered: usize,
    pub total: usize,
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
    pub fn add_distinct(&mut self, findings: Vec<Finding>) {
        for finding in findings {
            if !self.findings.contains(&finding) {
                self.findings.push(finding);
            }
        }
    }
}

impl Measurement {
    /// The folder of suites and the goal, which identify a measurement among those of a task.
    pub fn key(&self) -> (&str, &str) {
        (&self.suites, &self.goal)
    }
}

/// The number of tasks that have a finding.
pub fn rejected(checked: &[Checked]) -> usize {
    let has_findings = |task: &&Checked| !task.findings.is_empty();
    checked.iter().filter(has_findings).count()
}
