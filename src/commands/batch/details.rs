//! What a result says beyond its score, so that a low score can be explained without another run.

use std::collections::BTreeMap;

use model::backend::Backend;
use model::cause::Cause;
use model::coverage::{Ending, GoalSet, Matrix, Score, Scoring};
use model::isolation::Isolation;
use model::report::{Report, Stopped};
use model::suite::Tests;
use model::task::Task;
use serde::{Deserialize, Serialize};

use crate::commands::lint::{self, Stops};

/// The details of a suite that was replayed. Their serialised form is part of the journal.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    pub isolation: Option<Isolation>,
    /// The tests that died of a signal other than their own abort.
    pub crashed: usize,
    pub timed_out: usize,
    /// The files that were meant as tests and could not be read.
    pub skipped: usize,
    /// What has stopped the tests. Version 2 does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stops: Option<Stops>,
    /// The best coverage under the rule `reached`, in percent.
    pub reached_percent: f64,
    /// The best coverage under the rule `testcov`, in percent.
    pub testcov_percent: f64,
    /// The number of lint's findings that lose coverage, by kind.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub lint: BTreeMap<String, usize>,
    /// The goals that only the tests with some flaw have reached. Each goal counts for one flaw.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub goals_by_flaw: BTreeMap<Cause, usize>,
    /// The backends whose score is not the best one's.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub other_backends: BTreeMap<Backend, Score>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ran_out_of_budget: bool,
}

impl Details {
    /// `second` is the same suite under the other scoring rule, if [`needs_second_run`] asked for it.
    pub fn new(report: &Report, second: Option<&Report>, task: &Task, tests: &Tests) -> Details {
        let reports = || [report].into_iter().chain(second);
        let best_percent = |scoring| {
            let each = reports().map(|report| report.best_score(scoring).percent);
            each.fold(0.0, f64::max)
        };

        // The second run goes on where the first stopped early, so it has seen more tests end.
        let no_matrix = Matrix::default();
        let backend = report.coverage.backend;
        let matrices = reports().filter_map(|report| report.matrix_of(backend?));
        let ended = |matrix: &&Matrix| matrix.rows.len() - count(matrix, Ending::Unfinished);
        let matrix = matrices.max_by_key(ended).unwrap_or(&no_matrix);

        let mut stops = Stops::default();
        for test in matrix.tests() {
            stops.add(test.ending, test.error_hit);
        }

        Details {
            isolation: report.isolation,
            crashed: count(matrix, Ending::Signal),
            timed_out: count(matrix, Ending::Timeout),
            skipped: tests.skipped.len(),
            stops: Some(stops),
            reached_percent: best_percent(Scoring::Reached),
            testcov_percent: best_percent(Scoring::Testcov),
            lint: lint::count_losses(task, tests, matrix),
            goals_by_flaw: goals_by_flaw(matrix, tests),
            other_backends: other_backends(report),
            ran_out_of_budget: report.stopped == Some(Stopped::Budget),
        }
    }

    /// The number of goals that only tests with a flaw have reached.
    pub fn goals_of(&self, flaw: Cause) -> usize {
        self.goals_by_flaw.get(&flaw).copied().unwrap_or(0)
    }

    pub fn has_finding(&self, cause: Cause) -> bool {
        self.lint.contains_key(cause.name_in_lint())
    }
}

/// Whether a run stopped early where the tests that were left could still change its score under
/// the other rule. That takes a goal which so far only counts under `reached`.
pub fn needs_second_run(report: &Report) -> bool {
    let is_settled = matches!(
        report.stopped,
        Some(Stopped::FullCoverage | Stopped::ScoreSettled)
    );
    let [reached, testcov] =
        [Scoring::Reached, Scoring::Testcov].map(|rule| report.best_score(rule));
    is_settled && reached.compare(&testcov).is_gt()
}

fn count(matrix: &Matrix, ending: Ending) -> usize {
    matrix.tests().filter(|test| test.ending == ending).count()
}

fn goals_by_flaw(matrix: &Matrix, tests: &Tests) -> BTreeMap<Cause, usize> {
    let mut reached: BTreeMap<Option<Cause>, GoalSet> = BTreeMap::new();
    for row in &matrix.rows {
        let same_flaw = reached.entry(lint::flaw(tests, &row.test)).or_default();
        same_flaw.add(&row.goals);
    }

    // The tests without a flaw sort first, so each flaw gets only what they lack.
    let mut covered = GoalSet::default();
    let mut gains = BTreeMap::new();
    for (flaw, goals) in reached {
        let gain = covered.add(&goals);
        if let Some(flaw) = flaw.filter(|_| gain > 0) {
            gains.insert(flaw, gain);
        }
    }
    gains
}

fn other_backends(report: &Report) -> BTreeMap<Backend, Score> {
    let score = |(name, matrix): (_, &Matrix)| (name, matrix.score(report.scoring));
    let differs = |(_, score): &(_, Score)| *score != report.coverage.score;
    report.measured().map(score).filter(differs).collect()
}
