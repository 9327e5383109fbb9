//! What the tests of a session have covered so far. Its size depends on the goals, and not on the
//! number of tests.

use fixedbitset::FixedBitSet;

use crate::build::Build;
use crate::coverage::{GoalSet, Matrix, Row, Score, Scoring, TestResult};
use crate::engine::columns;
use crate::replay::Observation;
use crate::suite::Inputs;
use crate::suite::write::NewTest;

/// A test that has ended, in a form that is small enough to keep for each test of a request.
pub struct Finished {
    row: Row,
    slots_hit: FixedBitSet,
}

impl Finished {
    pub fn new(test: TestResult, observation: &Observation, build: &Build) -> Finished {
        let goals = observation.goals(&build.goals).collect();
        Finished {
            row: Row { test, goals },
            slots_hit: observation.slots_hit().collect(),
        }
    }
}

/// A test, and what it has added to those before it.
pub struct Counted {
    pub row: Row,
    /// The goals that it is the first to cover.
    pub new: Vec<usize>,
    /// The score of the session, with this test.
    pub score: Score,
}

pub struct Tally<'a> {
    build: &'a Build,
    scoring: Scoring,
    pub tests_run: usize,
    pub score: Score,
    /// Some test has entered the error function.
    pub error_hit: bool,
    /// The goals of the tests that count.
    pub covered: GoalSet,
    /// The goals of the tests that count in the competition, once there is such a test.
    sound: Option<GoalSet>,
    /// The goals of all tests.
    reached: GoalSet,
    slots_hit: FixedBitSet,
    /// The rows that added to `covered` or to `reached`. No other row changes the frontier.
    rows: Vec<Row>,
    /// The tests that raised the score under either rule or were first to hit the error, and whether each hits it.
    gainers: Vec<(Inputs, bool)>,
}

impl<'a> Tally<'a> {
    pub fn new(build: &'a Build, scoring: Scoring) -> Self {
        Tally {
            build,
            scoring,
            tests_run: 0,
            score: Score::zero(build.goals.kept.len()),
            error_hit: false,
            covered: GoalSet::default(),
            sound: None,
            reached: GoalSet::default(),
            slots_hit: FixedBitSet::new(),
            rows: Vec::new(),
            gainers: Vec::new(),
        }
    }

    /// Takes in the next test of the session, and gives it its number.
    pub fn add(&mut self, inputs: &Inputs, finished: Finished) -> Counted {
        let Finished { mut row, slots_hit } = finished;
        row.test.index = self.tests_run;
        self.tests_run += 1;
        row.test.name = format!("test {}", self.tests_run).into();

        let score_before = self.score;
        let mut new = Vec::new();
        if self.scoring.counts(row.test.ending) {
            new.extend(
                row.goals
                    .iter()
                    .filter(|&goal| !self.covered.contains(goal)),
            );
            self.covered.add(&row.goals);
            self.score = Score::new(self.score.covered + new.len(), self.score.total);
        }

        let is_first_error = row.test.error_hit && !self.error_hit;
        self.error_hit |= row.test.error_hit;
        let reaches_more = self.reached.add(&row.goals) > 0;
        if self.add_if_sound(&row) || reaches_more || self.score != score_before || is_first_error {
            self.gainers.push((inputs.clone(), row.test.error_hit));
        }

        self.slots_hit.union_with(&slots_hit);
        if reaches_more || !new.is_empty() {
            self.rows.push(row.clone());
        }

        let score = self.score;
        Counted { row, new, score }
    }

    /// Whether a test raises the score under the competition's rule.
    fn add_if_sound(&mut self, row: &Row) -> bool {
        if !Scoring::Testcov.counts(row.test.ending) {
            return false;
        }

        // A program without goals is covered by its first such test.
        let covers_all = self.sound.is_none() && self.score.total == 0;
        self.sound.get_or_insert_default().add(&row.goals) > 0 || covers_all
    }

    /// A matrix with the same coverage and the same frontier as that of all tests so far.
    pub fn matrix(&self) -> Matrix {
        Matrix {
            goals: columns(&self.build.goals, |slot| self.slots_hit.contains(slot)),
            rows: self.rows.clone(),
        }
    }

    /// The tests that gained something, in the order in which they ran.
    pub fn gainers(&self) -> Vec<NewTest<'_>> {
        let tests = self.gainers.iter();
        tests
            .map(|&(ref inputs, covers_error)| NewTest {
                inputs,
                covers_error,
            })
            .collect()
    }
}
