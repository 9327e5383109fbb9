//! The records of a journal. Their serialised form is a stored format.

use std::path::PathBuf;

use model::backend::Backend;
use model::cause::Cause;
use model::coverage::{Score, Scoring};
use model::error::Error;
use model::isolation::Isolation;
use model::report::{Attainable, Report, Status, Stopped, Verdict};
use model::support::text;
use model::task::GoalName;
use serde::{Deserialize, Serialize};

use super::details::Details;
use super::entry::Entry;
use super::places;
use super::plan::{Plan, PlannedTask};
use super::scheme::points_of_percent;
use super::timeline::Timeline;

/// One line of a journal.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// A run begins with this plan.
    Plan(Box<Plan>),
    /// A task was built.
    Goals(TaskGoals),
    /// A suite was validated, or found to be missing.
    Result(Box<SuiteResult>),
    /// Every result of the last plan is there, and up to date.
    Complete,
}

/// The goals of a task that any backend keeps.
#[derive(Default, Serialize, Deserialize)]
pub struct TaskGoals {
    pub task: String,
    pub goal: GoalName,
    /// The ids, in the order of the text. Version 1 has them in alphabetical order.
    pub ids: Vec<String>,
    /// The packed anchor of each goal. Version 1 has none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub anchors: String,
    /// A hash of what else the task gives a build: its data model and its own headers. Versions 1
    /// and 2 have none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub context_sha256: String,
}

/// What one generator achieved on one task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SuiteResult {
    pub task: String,
    pub goal: GoalName,
    pub tool: String,
    /// The number of the tool's repetition, from 1. Versions 1 and 2 have only the first.
    #[serde(default = "first_repetition")]
    pub repetition: usize,
    /// A hash of all that the result depends on, or nothing if the next run must not reuse the result.
    pub fingerprint: String,
    /// The verdict, or `None` if there is no suite.
    pub verdict: Option<Verdict>,
    pub coverage: Score,
    pub backend: Option<Backend>,
    /// The path of the suite.
    pub suite: String,
    pub tests: usize,
    pub message: String,
    /// The covered goals as a packed set of indices into the task's last [`Record::Goals`] before
    /// this record.
    pub goals: String,
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    /// The mutation score, if it was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mutation_percent: Option<f64>,
    /// The coverage of the attainable goals, if it was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attainable: Option<Attainable>,
    /// Why the verdict is `ERROR`. Version 1 has neither this nor what follows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Cause>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub program_sha256: String,
    /// The hash of the zip, or of the names and contents of a folder's files.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub suite_sha256: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<Details>,
    /// The key of the tester's run that gave the suite.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub run: String,
    /// How the points grew, if the batch has run the tester itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeline: Option<Timeline>,
}

fn first_repetition() -> usize {
    1
}

impl SuiteResult {
    /// The result of a generator that has no suite for a task. Every other result starts as this.
    pub fn missing(task: &PlannedTask, entry: &Entry) -> SuiteResult {
        SuiteResult {
            task: task.name.clone(),
            goal: task.goal,
            tool: entry.tool.clone(),
            repetition: entry.repetition,
            ..SuiteResult::default()
        }
    }

    pub fn entry(&self) -> Entry {
        Entry {
            tool: self.tool.clone(),
            repetition: self.repetition,
        }
    }

    /// The folder for this result's files within `top`.
    pub fn place_below(&self, top: &str) -> PathBuf {
        places::below(top, &self.entry(), self.goal, &self.task)
    }

    /// Records that the suite could not be measured. `failure` holds unless the machine is to blame.
    pub fn set_error(&mut self, failure: Cause, error: &Error) {
        self.retry_if_transient(error);
        self.failure = Some(match error {
            Error::Input(_) => failure,
            _ => Cause::Machine,
        });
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

    /// Records why the result lacks something that was asked for, such as `proofs`. The coverage stands.
    pub fn set_lacking(&mut self, what: &str, error: &Error) {
        self.retry_if_transient(error);

        let cause = text::shortened(&error.to_string(), 300);
        self.add_remark(&format!("no {what}: {cause}"));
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
        if matches!(error, Error::Tool(_) | Error::NotInstalled(_)) {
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

    /// The competition's points, from 0 to 1.
    pub fn points(&self) -> f64 {
        self.points_for(self.coverage.percent)
    }

    /// The points under a scoring rule. They mean nothing if the result [lacks details](Self::lacks_details).
    pub fn points_under(&self, scoring: Scoring) -> f64 {
        self.points_for(match (&self.details, scoring) {
            (Some(details), Scoring::Reached) => details.reached_percent,
            (Some(details), Scoring::Testcov) => details.testcov_percent,
            (None, _) => 0.0,
        })
    }

    fn points_for(&self, percent: f64) -> f64 {
        match self.verdict {
            Some(Verdict::True) => 1.0,
            Some(Verdict::Done) => points_of_percent(percent),
            _ => 0.0,
        }
    }

    /// Whether the suite was measured, but a journal of version 1 has kept only its score.
    pub fn lacks_details(&self) -> bool {
        self.details.is_none()
            && self
                .verdict
                .is_some_and(|verdict| verdict != Verdict::Error)
    }

    /// Whether the result is from a journal of version 1, which does not say what it was made of.
    pub fn is_untraced(&self) -> bool {
        !self.fingerprint.is_empty() && self.suite_sha256.is_empty()
    }

    pub fn isolation(&self) -> Option<Isolation> {
        self.details.as_ref()?.isolation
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remarks_on_what_a_result_lacks_stand_apart() {
        let mut result = SuiteResult::default();
        result.add_remark("1 file skipped");
        result.set_lacking("mutation score", &Error::usage("it failed"));

        assert_eq!(
            result.message,
            "1 file skipped; no mutation score: it failed"
        );
    }
}
