//! Why a result is short of a full point.

use serde::Serialize;

use super::details::Flaw;
use super::record::{Failure, SuiteResult};
use crate::coverage::Scoring;
use crate::diagnose::lint::kind;
use crate::report::Verdict;

/// Something that costs points.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    NoSuite,
    AmbiguousSuite,
    UnreadableSuite,
    UnreadableTask,
    Build,
    Machine,
    /// A journal of version 1 has only the words of an error.
    OtherError,
    NoTests,
    Crash,
    Timeout,
    OtherEnding,
    Unreachable,
    Budget,
    SkippedFiles,
    UnreadableValue,
    SaturatedValue,
    /// What a test would have reached if it had not timed out, or had not crashed.
    CutOffByTimeout,
    CutOffByCrash,
    /// A journal of version 1 has only the score.
    NotRecorded,
    MissedGoals,
    MissedError,
}

impl Cause {
    pub fn words(self) -> &'static str {
        match self {
            Cause::NoSuite => "there is no suite",
            Cause::AmbiguousSuite => "the suite is ambiguous",
            Cause::UnreadableSuite => "the suite cannot be read",
            Cause::UnreadableTask => "the task cannot be read",
            Cause::Build => "the program does not build",
            Cause::Machine => "the machine failed",
            Cause::OtherError => "the validation failed",
            Cause::NoTests => "the suite has no test",
            Cause::Crash => "goals are reached only by tests that crash",
            Cause::Timeout => "goals are reached only by tests that time out",
            Cause::OtherEnding => {
                "goals are reached only by tests with another ending that does not count"
            }
            Cause::Unreachable => "goals are proved unreachable",
            Cause::Budget => "the budget runs out",
            Cause::SkippedFiles => "files are skipped",
            Cause::UnreadableValue => "tests end at a value that cannot be read",
            Cause::SaturatedValue => "values are out of range",
            Cause::CutOffByTimeout => "tests time out before they get further",
            Cause::CutOffByCrash => "tests crash before they get further",
            Cause::NotRecorded => "an earlier release did not record the cause",
            Cause::MissedGoals => "no test reaches some goals",
            Cause::MissedError => "no test reaches the error",
        }
    }

    /// Whether the cause is charged with all that its suites miss, as nothing tells how much of
    /// that they would reach without it.
    pub fn is_upper_bound(self) -> bool {
        use Cause::*;
        matches!(
            self,
            Budget
                | SkippedFiles
                | UnreadableValue
                | SaturatedValue
                | CutOffByTimeout
                | CutOffByCrash
        )
    }

    /// Why a result has no score at all, if it has none.
    pub fn of_failure(result: &SuiteResult) -> Option<Cause> {
        match (result.verdict, result.failure) {
            (None, _) => Some(Cause::NoSuite),
            (Some(Verdict::Error), None) => Some(Cause::OtherError),
            (_, Some(Failure::Ambiguity)) => Some(Cause::AmbiguousSuite),
            (_, Some(Failure::Suite)) => Some(Cause::UnreadableSuite),
            (_, Some(Failure::Task)) => Some(Cause::UnreadableTask),
            (_, Some(Failure::Build)) => Some(Cause::Build),
            (_, Some(Failure::Machine)) => Some(Cause::Machine),
            (Some(_), None) => None,
        }
    }
}

/// Shares out among its causes what a result lacks of a full point.
pub fn losses(result: &SuiteResult, scoring: Scoring) -> Vec<(Cause, f64)> {
    if let Some(cause) = Cause::of_failure(result) {
        return vec![(cause, 1.0)];
    }

    // Points are rounded, so a rest below their last digit belongs to the cause before it.
    const LAST_DIGIT: f64 = 1e-4;
    let mut rest = 1.0 - result.points();
    let mut losses = Vec::new();
    for (cause, goals) in counted_goals(result, scoring) {
        let share = goals as f64 / result.coverage.total.max(1) as f64;
        let points = if share + LAST_DIGIT > rest {
            rest
        } else {
            share
        };
        if goals > 0 && points > 0.0 {
            losses.push((cause, points));
            rest -= points;
        }
    }

    if rest > 0.0 {
        losses.push((cause_of_the_rest(result), rest));
    }
    losses
}

/// The missed goals whose cause is known.
fn counted_goals(result: &SuiteResult, scoring: Scoring) -> Vec<(Cause, usize)> {
    let mut goals = Vec::new();
    if let (Some(details), Scoring::Testcov) = (&result.details, scoring) {
        let slow_tests = if details.ran_out_of_budget {
            Cause::Budget
        } else {
            Cause::Timeout
        };
        goals.push((Cause::Crash, details.goals_of(Flaw::Crash)));
        goals.push((slow_tests, details.goals_of(Flaw::Timeout)));
        goals.push((Cause::OtherEnding, details.goals_of(Flaw::OtherEnding)));
    }
    if let Some(attainable) = &result.attainable {
        goals.push((Cause::Unreachable, attainable.unreachable.len()));
    }
    goals
}

fn cause_of_the_rest(result: &SuiteResult) -> Cause {
    let Some(details) = &result.details else {
        return Cause::NotRecorded;
    };

    if details.skipped > 0 {
        Cause::SkippedFiles
    } else if result.tests == 0 {
        Cause::NoTests
    } else if details.ran_out_of_budget {
        Cause::Budget
    } else if details.has_finding(kind::UNREADABLE) {
        Cause::UnreadableValue
    } else if details.has_finding(kind::SATURATED) {
        Cause::SaturatedValue
    } else if details.timed_out > 0 {
        Cause::CutOffByTimeout
    } else if details.crashed > 0 {
        Cause::CutOffByCrash
    } else if result.verdict == Some(Verdict::Unknown) {
        Cause::MissedError
    } else {
        Cause::MissedGoals
    }
}
