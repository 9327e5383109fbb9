//! The few numbers of each result that the page's tables and plots need for all tasks at once.

use std::collections::{BTreeMap, BTreeSet};

use model::cause::Cause;
use model::task::GoalName;
use serde::Serialize;

use super::results::{Note, TaskResults};
use crate::commands::batch::causes;
use crate::commands::batch::plan::PlannedTask;
use crate::commands::batch::tally::ToolTally;

/// A task, with one number for each entrant in each list.
#[derive(Default, Serialize)]
pub struct TaskRow<'a> {
    name: &'a str,
    goal: GoalName,
    /// The mean in hundredths of a percent, which is as exact as the competition counts.
    scores: Vec<u16>,
    /// The bits of the causes that have lowered the score.
    causes: Vec<u32>,
    /// The number of goals that no other entrant covers.
    own: Vec<usize>,
    /// The remarks on changes, by the entrant.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    notes: BTreeMap<usize, Note>,
    /// The entrants with repetitions that have no suite or are errors, and the number of each.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    failures: BTreeMap<usize, [usize; 2]>,
}

/// A cause of lost points that occurs in the batch.
#[derive(Serialize)]
pub struct CauseRow {
    name: &'static str,
    words: &'static str,
    bit: u32,
    /// Whether the cause keeps a result from being measured at all.
    is_failure: bool,
    /// Whether the cause may be to blame for only some of the points.
    at_most: bool,
    /// For each group, what the cause takes from each entrant's score.
    points: Vec<Vec<f64>>,
}

impl<'a> TaskRow<'a> {
    /// `tallies` has one for each entrant.
    pub fn new(task: &'a PlannedTask, results: &TaskResults, tallies: &[ToolTally]) -> Self {
        let mut row = TaskRow {
            name: &task.name,
            goal: task.goal,
            ..TaskRow::default()
        };

        for (entrant, cell) in results.entries.iter().enumerate() {
            let repeated = &cell.repeated;
            let losses = |result| causes::losses(result, tallies[entrant].scoring);
            let losses = repeated.0.iter().flat_map(losses);

            row.scores.push((repeated.mean() * 1e4).round() as u16);
            row.causes
                .push(losses.fold(0, |bits, (cause, _)| bits | bit(cause)));
            row.own.push(results.own_goals(cell));
            row.notes.extend(cell.note.map(|note| (entrant, note)));

            for cause in repeated.0.iter().filter_map(causes::failure) {
                row.failures.entry(entrant).or_default()[usize::from(cause != Cause::NoSuite)] += 1;
            }
        }
        row
    }
}

/// One row for each cause that has cost any entrant points, in any of so many groups.
pub fn cause_rows(tallies: &[ToolTally], groups: usize) -> Vec<CauseRow> {
    let all_groups = tallies.iter().flat_map(|tally| &tally.groups);
    let causes = BTreeSet::from_iter(all_groups.flat_map(|group| group.losses.causes()));

    let points_in = |group: usize, cause| {
        let of_entrant = |tally: &ToolTally| tally.groups[group].losses.points_of(cause);
        tallies.iter().map(of_entrant).collect()
    };
    let row = |cause: Cause| CauseRow {
        name: cause.name(),
        words: cause.words(),
        bit: bit(cause),
        is_failure: causes::is_failure(cause),
        at_most: cause.is_upper_bound(),
        points: (0..groups).map(|group| points_in(group, cause)).collect(),
    };
    causes.into_iter().map(row).collect()
}

/// Only a damaged journal names a cause that is too far down the list for a bit.
fn bit(cause: Cause) -> u32 {
    1u32.checked_shl(cause as u32).unwrap_or(0)
}
