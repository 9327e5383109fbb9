//! What rows and backends have in common, so that it can be stored once.

use std::collections::HashMap;

use super::goal_set::GoalSet;
use super::matrix::Matrix;

/// Distinct sets of goals, numbered in the order in which they first came.
#[derive(Default)]
pub struct SetTable {
    numbers: HashMap<GoalSet, usize>,
    sets: Vec<GoalSet>,
}

impl SetTable {
    /// Returns the number of a set, which is added if it is new.
    pub fn number(&mut self, set: &GoalSet) -> usize {
        let number = *self.numbers.entry(set.clone()).or_insert(self.sets.len());
        if number == self.sets.len() {
            self.sets.push(set.clone());
        }
        number
    }

    pub fn into_sets(self) -> Vec<GoalSet> {
        self.sets
    }
}

/// The rows of one matrix in the columns of another: what the other has if the backends agree.
pub struct Projection<'a> {
    /// The goals of each test, by its index in the suite.
    rows: HashMap<usize, &'a GoalSet>,
    /// The other matrix's column for each goal. It is `None` if every goal keeps its column.
    columns: Option<Vec<Option<usize>>>,
    other_goals: usize,
}

impl<'a> Projection<'a> {
    pub fn new(base: &'a Matrix, other: &Matrix) -> Projection<'a> {
        let rows = base.rows.iter().map(|row| (row.test.index, &row.goals));
        let columns = base.counterparts(other);
        let any_moves = (0..).zip(&columns).any(|(own, &other)| other != Some(own));

        Projection {
            rows: rows.collect(),
            columns: any_moves.then_some(columns),
            other_goals: other.goals.len(),
        }
    }

    /// Returns the goals of a test that both matrices have. A test without a row has none.
    pub fn goals_of(&self, test: usize) -> GoalSet {
        let Some(&goals) = self.rows.get(&test) else {
            return GoalSet::default();
        };
        let Some(columns) = &self.columns else {
            return goals.clone();
        };

        let mut bytes = vec![0u8; self.other_goals.div_ceil(8)];
        for column in goals.iter().filter_map(|goal| *columns.get(goal)?) {
            bytes[column / 8] |= 1 << (column % 8);
        }
        GoalSet::from_bytes(&bytes)
    }
}
