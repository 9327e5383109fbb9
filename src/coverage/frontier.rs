//! The frontier: missed goals whose decision was reached, ranked by what lies behind them.

use std::cmp::Reverse;

use super::{Matrix, Scoring};

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub struct Entry {
    /// An index into the matrix's goals.
    pub goal: usize,
    /// The other missed goals that can be reached only through this one.
    pub behind: usize,
    /// A test did reach it, but its ending keeps it from counting.
    pub forfeited: bool,
}

pub fn of(matrix: &Matrix, scoring: Scoring) -> Vec<Entry> {
    let (covered, reached) = (matrix.covered(scoring), matrix.covered(Scoring::Reached));
    let parent = |goal: usize| matrix.goals[goal].parent.map(|parent| parent as usize);
    let goals = 0..matrix.goals.len();
    let mut children = vec![0; goals.len()];
    goals
        .clone()
        .filter_map(parent)
        .for_each(|above| children[above] += 1);

    // From the leaves up, so that a long chain of goals costs linear time.
    let mut behind = vec![0; goals.len()];
    let mut ready: Vec<usize> = goals.clone().filter(|&goal| children[goal] == 0).collect();
    while let Some(goal) = ready.pop() {
        if let Some(above) = parent(goal) {
            behind[above] += behind[goal] + usize::from(!covered.contains(goal));
            children[above] -= 1;
            ready.extend((children[above] == 0).then_some(above));
        }
    }
    let open = goals.filter(|&goal| {
        !covered.contains(goal) && (matrix.goals[goal].approached || reached.contains(goal))
    });
    let mut entries: Vec<Entry> = open
        .map(|goal| Entry {
            goal,
            behind: behind[goal],
            forfeited: reached.contains(goal),
        })
        .collect();
    entries.sort_by_key(|entry| {
        (
            Reverse(entry.behind),
            &matrix.goals[entry.goal].goal.position,
        )
    });
    entries
}
