//! Why a result is short of a full point, and what each cause costs in all.

use std::collections::BTreeMap;

use model::cause::Cause;
use model::coverage::Scoring;
use model::report::Verdict;
use model::task::GoalName;
use serde::Serialize;

use super::record::SuiteResult;
use super::scheme::settled;
use crate::commands::lint::Stops;

/// What one cause has taken from a score.
#[derive(Debug, Clone, Serialize)]
pub struct Loss {
    #[serde(serialize_with = "Cause::serialize_name")]
    pub cause: Cause,
    pub points: f64,
    /// Whether the cause may be to blame for only some of the points.
    pub at_most: bool,
    /// The number of results that the cause has lowered.
    pub results: usize,
    pub worst: WorstCase,
}

/// The result on which a cause costs most.
#[derive(Debug, Clone, Serialize)]
pub struct WorstCase {
    pub tool: String,
    pub task: String,
    pub goal: GoalName,
    pub points: f64,
}

impl Loss {
    /// What one result has lost to one cause.
    pub fn of(result: &SuiteResult, cause: Cause, points: f64) -> Loss {
        Loss {
            cause,
            points,
            at_most: cause.is_upper_bound(),
            results: 1,
            worst: WorstCase {
                tool: result.tool.clone(),
                task: result.task.clone(),
                goal: result.goal,
                points,
            },
        }
    }
}

/// Losses, added up by their cause.
#[derive(Clone, Default)]
pub struct Losses(BTreeMap<Cause, Loss>);

impl Losses {
    pub fn add(&mut self, loss: &Loss, weight: f64) {
        let worst = || WorstCase {
            points: weight * loss.worst.points,
            ..loss.worst.clone()
        };
        let sum = self.0.entry(loss.cause).or_insert_with(|| Loss {
            points: 0.0,
            results: 0,
            worst: worst(),
            ..*loss
        });

        sum.points += weight * loss.points;
        sum.results += loss.results;
        if weight * loss.worst.points > sum.worst.points {
            sum.worst = worst();
        }
    }

    pub fn causes(&self) -> impl Iterator<Item = Cause> {
        self.0.keys().copied()
    }

    pub fn points_of(&self, cause: Cause) -> f64 {
        self.0.get(&cause).map_or(0.0, |sum| settled(sum.points))
    }

    pub fn costliest_first(&self) -> Vec<Loss> {
        let mut sums = Vec::from_iter(self.0.values().cloned());
        for sum in &mut sums {
            (sum.points, sum.worst.points) = (settled(sum.points), settled(sum.worst.points));
        }
        sums.sort_by(|one, other| other.points.total_cmp(&one.points));
        sums
    }
}

/// Why a result has no score at all, if it has none.
pub fn failure(result: &SuiteResult) -> Option<Cause> {
    match result.verdict {
        None => Some(Cause::NoSuite),
        // A journal of version 1 has only the words of an error.
        Some(Verdict::Error) => result.failure.or(Some(Cause::OtherError)),
        Some(_) => result.failure,
    }
}

/// Whether a cause is one that [`failure`] gives. Those come first in the list of causes.
pub fn is_failure(cause: Cause) -> bool {
    cause <= Cause::OtherError
}

/// Shares out among its causes what a result lacks of a full point.
pub fn losses(result: &SuiteResult, scoring: Scoring) -> Vec<(Cause, f64)> {
    if let Some(cause) = failure(result) {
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
        goals.push((Cause::Crash, details.goals_of(Cause::Crash)));
        goals.push((slow_tests, details.goals_of(Cause::Timeout)));
        goals.push((Cause::OtherEnding, details.goals_of(Cause::OtherEnding)));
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
    } else if details.has_finding(Cause::UnreadableValue) {
        Cause::UnreadableValue
    } else if details.has_finding(Cause::SaturatedValue) {
        Cause::SaturatedValue
    } else if details.timed_out > 0 {
        Cause::CutOffByTimeout
    } else if details.crashed > 0 {
        Cause::CutOffByCrash
    } else if let Some(cause) = details.stops.and_then(Stops::prevailing) {
        cause
    } else if result.verdict == Some(Verdict::Unknown) {
        Cause::MissedError
    } else {
        Cause::MissedGoals
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Release 0.1.0 has chosen so, and `--verify` compares with its tables.
    #[test]
    fn the_worst_case_is_chosen_before_rounding() {
        let mut losses = Losses::default();
        for (task, points, weight) in [("a", 1.0 - 0.9, 3.0), ("b", 0.5, 0.6)] {
            let result = SuiteResult {
                task: task.to_owned(),
                ..SuiteResult::default()
            };
            losses.add(&Loss::of(&result, Cause::MissedGoals, points), weight);
        }

        let worst = &losses.costliest_first()[0].worst;
        assert_eq!((&*worst.task, worst.points), ("b", 0.3));
    }
}
