//! The frontier: missed goals whose decision was reached, ranked by what lies behind them.

use std::cmp::Reverse;

use super::goal_set::GoalSet;
use super::matrix::Matrix;
use super::scoring::Scoring;

/// A goal on the frontier.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub struct FrontierEntry {
    /// An index into the matrix's goals.
    pub goal: usize,
    /// The number of other missed goals that can be reached only through this one.
    pub behind: usize,
    /// A test did reach the goal, but with an ending that does not count.
    pub forfeited: bool,
}

/// Returns the frontier, starting with the goal that has most behind it. The `unreachable` goals are
/// neither on it nor behind it.
pub fn of(matrix: &Matrix, scoring: Scoring, unreachable: &GoalSet) -> Vec<FrontierEntry> {
    let mut settled = matrix.covered(scoring);
    settled.add(unreachable);
    let reached = matrix.covered(Scoring::Reached);
    let behind = missed_behind(matrix, &settled);

    let mut entries = Vec::new();
    for (goal, column) in matrix.goals.iter().enumerate() {
        let is_reached = reached.contains(goal);
        if !settled.contains(goal) && (column.approached || is_reached) {
            entries.push(FrontierEntry {
                goal,
                behind: behind[goal],
                forfeited: is_reached,
            });
        }
    }

    let position = |entry: &FrontierEntry| &matrix.goals[entry.goal].goal.position;
    entries.sort_by_key(|entry| (Reverse(entry.behind), position(entry)));
    entries
}

/// Counts, for each goal, the missed goals below it in the tree of parents. The counts are summed
/// from the leaves up, so that a long chain of goals costs linear time.
fn missed_behind(matrix: &Matrix, settled: &GoalSet) -> Vec<usize> {
    let goals = matrix.goals.len();
    let parent_of = |goal: usize| matrix.goals[goal].parent.map(|parent| parent as usize);

    let mut children_left = vec![0; goals];
    for parent in (0..goals).filter_map(parent_of) {
        children_left[parent] += 1;
    }

    let mut behind = vec![0; goals];
    let mut ready: Vec<usize> = (0..goals)
        .filter(|&goal| children_left[goal] == 0)
        .collect();
    while let Some(goal) = ready.pop() {
        let Some(parent) = parent_of(goal) else {
            continue;
        };

        behind[parent] += behind[goal] + usize::from(!settled.contains(goal));
        children_left[parent] -= 1;
        if children_left[parent] == 0 {
            ready.push(parent);
        }
    }
    behind
}
