//! The coverage of some tests, while more are added.

use super::{Ending, GoalSet, Score, Scoring};

#[derive(Debug, Clone)]
pub struct RunningCoverage {
    pub scoring: Scoring,
    pub covered: GoalSet,
    pub score: Score,
}

impl RunningCoverage {
    /// The coverage of no test, of a program with `total` goals.
    pub fn new(scoring: Scoring, total: usize) -> RunningCoverage {
        RunningCoverage {
            scoring,
            covered: GoalSet::default(),
            score: Score::zero(total),
        }
    }

    /// Adds a test if it counts, and returns whether that has raised the score.
    pub fn add(&mut self, ending: Ending, goals: &GoalSet) -> bool {
        let before = self.score;
        if self.scoring.counts(ending) {
            let gained = self.covered.add(goals);
            self.score = Score::new(before.covered + gained, before.total);
        }
        self.score != before
    }
}
