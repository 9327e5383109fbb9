//! The few numbers of each result that the page's tables and plots need for all tasks at once.

use std::collections::BTreeMap;

use model::cause::Cause;
use model::coverage::Scoring;
use model::task::GoalName;
use serde::Serialize;

use super::results::TaskResults;
use crate::commands::batch::causes;
use crate::commands::batch::plan::PlannedTask;

/// A task, with one number for each entrant in each list.
#[derive(Serialize)]
pub struct TaskRow<'a> {
    name: &'a str,
    goal: GoalName,
    /// In hundredths of a percent, which is as exact as the competition counts.
    scores: Vec<u16>,
    /// The bits of the causes that have lowered the score.
    causes: Vec<u32>,
    /// The number of goals that no other entrant covers.
    own: Vec<usize>,
}

/// A cause of lost points that occurs in the batch.
#[derive(Serialize)]
pub struct CauseTotals {
    #[serde(serialize_with = "Cause::serialize_name")]
    name: Cause,
    words: &'static str,
    bit: u32,
    /// It keeps a result from being measured at all.
    is_failure: bool,
    /// It may be to blame for only some of the points.
    at_most: bool,
    /// What it takes from each entrant's overall score.
    points: Vec<f64>,
}

pub struct OverviewTally<'a> {
    /// The rule of each entrant.
    scorings: Vec<Scoring>,
    pub rows: Vec<TaskRow<'a>>,
    /// The points of each entrant on each task.
    pub points: Vec<Vec<f64>>,
    pub causes: BTreeMap<Cause, CauseTotals>,
}

impl<'a> OverviewTally<'a> {
    pub fn new(scorings: &[Scoring]) -> OverviewTally<'a> {
        OverviewTally {
            scorings: scorings.to_vec(),
            rows: Vec::new(),
            points: vec![Vec::new(); scorings.len()],
            causes: BTreeMap::new(),
        }
    }

    /// Takes in the next task, which has some weight in the overall score.
    pub fn add(&mut self, task: &'a PlannedTask, results: &TaskResults, weight: f64) {
        let mut row = TaskRow {
            name: &task.name,
            goal: task.goal,
            scores: Vec::new(),
            causes: Vec::new(),
            own: Vec::new(),
        };

        for (entrant, entry) in results.entries.iter().enumerate() {
            let mut bits = 0;
            for (cause, points) in causes::losses(&entry.result, self.scorings[entrant]) {
                let totals = self.totals_of(cause, !entry.is_measured());
                totals.points[entrant] += weight * points;
                bits |= totals.bit;
            }

            let points = entry.result.points();
            self.points[entrant].push(points);
            row.scores.push((points * 1e4).round() as u16);
            row.causes.push(bits);
            row.own.push(results.own_goals(entry));
        }
        self.rows.push(row);
    }

    fn totals_of(&mut self, cause: Cause, is_failure: bool) -> &mut CauseTotals {
        let entrants = self.scorings.len();

        self.causes.entry(cause).or_insert_with(|| CauseTotals {
            name: cause,
            words: cause.words(),
            bit: 1 << cause as u32,
            is_failure,
            at_most: cause.is_upper_bound(),
            points: vec![0.0; entrants],
        })
    }
}
