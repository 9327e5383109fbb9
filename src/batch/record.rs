//! The records of a journal. Their serialised form is a stored format.

use serde::{Deserialize, Serialize};

use super::plan::Plan;
use crate::build::Backend;
use crate::coverage::Score;
use crate::report::{Attainable, Report, Status, Stopped, Verdict};
use crate::support::error::Error;
use crate::support::text;

/// One line of a journal.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// A run begins with this plan.
    Plan(Box<Plan>),
    /// A task was built. `ids` are the sorted ids of the goals that any backend keeps.
    Goals { task: String, ids: Vec<String> },
    /// A suite was validated, or found to be missing.
    Result(Box<SuiteResult>),
    /// Every result of the last plan is there, and up to date.
    Complete,
}

/// What one generator achieved on one task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SuiteResult {
    pub task: String,
    pub tool: String,
    /// A hash of all that the result depends on. It is empty if the next run must not reuse the
    /// result.
    pub fingerprint: String,
    /// The verdict, or `None` if there is no suite.
    pub verdict: Option<Verdict>,
    pub coverage: Score,
    pub backend: Option<Backend>,
    /// The path of the suite.
    pub suite: String,
    pub tests: usize,
    pub message: String,
    /// The covered goals as a packed set of indices into the task's [`Record::Goals`].
    pub goals: String,
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    /// The mutation score, if it was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mutation_percent: Option<f64>,
    /// The coverage of the attainable goals, if it was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attainable: Option<Attainable>,
}

impl SuiteResult {
    /// The result of a generator that has no suite for a task. Every other result starts as this.
    pub fn missing(task: &str, tool: &str) -> SuiteResult {
        SuiteResult {
            task: task.to_owned(),
            tool: tool.to_owned(),
            ..SuiteResult::default()
        }
    }

    /// Records that the suite could not be measured.
    pub fn set_error(&mut self, error: &Error) {
        self.retry_if_transient(error);
        self.verdict = Some(Verdict::Error);
        self.message = text::shortened(&error.to_string(), 1000);
    }

    /// Records what the report of the suite says.
    pub fn set_report(&mut self, report: &Report) {
        self.verdict = Some(report.verdict);
        self.coverage = report.coverage.score;
        self.backend = report.coverage.backend;
        self.tests = report.suite.tests;
        self.message = remarks(report).join("; ");

        let rows = report.measured().flat_map(|(_, matrix)| &matrix.rows);
        self.cpu_seconds = rows.fold(0.0, |sum, row| sum + row.test.cpu_seconds);
    }

    /// Records why there is no mutation score. The coverage stands all the same.
    pub fn set_mutation_error(&mut self, error: &Error) {
        self.retry_if_transient(error);

        let cause = text::shortened(&error.to_string(), 300);
        let message = format!("{} no mutation score: {cause}", self.message);
        self.message = message.trim().to_owned();
    }

    pub fn add_remark(&mut self, remark: &str) {
        if !self.message.is_empty() {
            self.message += "; ";
        }
        self.message += remark;
    }

    /// Makes the next run compute this result again if the error is the machine's. Such a fault may
    /// pass, whereas a program's fault stays as long as the program does.
    pub fn retry_if_transient(&mut self, error: &Error) {
        if matches!(error, Error::Tool(_)) {
            self.fingerprint.clear();
        }
    }

    /// The verdict as the tables spell it.
    pub fn verdict_name(&self) -> String {
        match self.verdict {
            Some(verdict) => verdict.to_string(),
            None => "MISSING".to_owned(),
        }
    }

    /// The competition's points, from 0 to 1. It reads a percentage with two decimals.
    pub fn points(&self) -> f64 {
        match self.verdict {
            Some(Verdict::True) => 1.0,
            Some(Verdict::Done) => self.coverage.rounded().parse().unwrap_or(0.0) / 100.0,
            _ => 0.0,
        }
    }
}

/// Short remarks on whatever in a report may have lowered its score.
fn remarks(report: &Report) -> Vec<String> {
    let mut remarks = Vec::new();
    for backend in &report.backends {
        match backend.status {
            Status::Failed => remarks.push(format!("{} failed", backend.name)),
            Status::Skipped if report.rules.is_some() => {
                remarks.push(format!("{} is missing", backend.name));
            }
            _ => {}
        }
    }

    remarks.extend(first_refusal(report));

    let skipped = report.suite.skipped.len();
    if skipped > 0 {
        remarks.push(format!("{} skipped", text::count(skipped, "file")));
    }
    if report.stopped == Some(Stopped::Budget) {
        remarks.push("the budget ran out".to_owned());
    }
    remarks
}

/// A remark on the first test of the best backend that made a call which the sandbox refused.
fn first_refusal(report: &Report) -> Option<String> {
    let mut tests = report.matrix()?.rows.iter().map(|row| &row.test);
    let test = tests.find(|test| !test.refused_calls.is_empty())?;

    let calls = test.refused_calls.join(", ");
    let name = text::quoted(&test.name);
    Some(format!("the sandbox refused {calls} in {name}"))
}
