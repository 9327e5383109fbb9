//! The order that puts first the tests that resemble earlier failures.

use std::collections::HashSet;
use std::sync::Arc;

use model::coverage::GoalSet;

use super::candidate::{Candidate, TrainingTest};
use super::greedy::{self, TestCost};

/// What training showed to be risky. A test is risky if it showed more faults than is usual.
pub struct History {
    risky_names: HashSet<Arc<str>>,
    /// The goals that only risky tests reached.
    risky_goals: GoalSet,
}

impl History {
    pub fn learn(training: &[TrainingTest]) -> History {
        let usual = usual_faults(training);

        let mut risky_names = HashSet::new();
        let mut of_risky_tests = GoalSet::default();
        let mut of_other_tests = GoalSet::default();
        for TrainingTest { test, faults } in training {
            if *faults > usual {
                risky_names.insert(test.name.clone());
                of_risky_tests.add(&test.goals);
            } else {
                of_other_tests.add(&test.goals);
            }
        }

        let is_risky = |&goal: &usize| !of_other_tests.contains(goal);
        History {
            risky_names,
            risky_goals: of_risky_tests.iter().filter(is_risky).collect(),
        }
    }

    /// Puts first the tests with a risky name, then those with a risky goal, and then the rest.
    /// Within each group, the test that adds the most goals is next.
    pub fn order(&self, tests: &[&Candidate]) -> Vec<usize> {
        let mut by_name = Vec::new();
        let mut by_goal = Vec::new();
        let mut rest = Vec::new();
        for (index, test) in tests.iter().enumerate() {
            if self.risky_names.contains(&test.name) {
                by_name.push(index);
            } else if self.reaches_risky_goal(test) {
                by_goal.push(index);
            } else {
                rest.push(index);
            }
        }

        let groups = [by_name, by_goal, rest];
        let ordered_groups = groups.map(|group| greedy::order(tests, group, TestCost::Equal));
        ordered_groups.concat()
    }

    fn reaches_risky_goal(&self, test: &Candidate) -> bool {
        let not_reached = self.risky_goals.gain_over(&test.goals);
        not_reached < self.risky_goals.len()
    }
}

/// The median number of faults of a test. Where a test either fails or does not, it is zero, so
/// that any failure is a risk however many there are.
fn usual_faults(training: &[TrainingTest]) -> usize {
    let mut counts: Vec<usize> = training.iter().map(|test| test.faults).collect();
    if counts.iter().all(|&faults| faults <= 1) {
        return 0;
    }

    counts.sort_unstable();
    counts[(counts.len() - 1) / 2]
}
