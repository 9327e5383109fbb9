//! The pool: the tests from which subjects are drawn, each with the faults that it shows.
//!
//! A strategy must never see a fault that it is judged on. So each fault is either for training or
//! for judging.

use fastrand::Rng;
use model::coverage::{GoalSet, Matrix, Row};
use serde::Serialize;
use strum::{Display, EnumMessage, VariantArray};

use crate::commands::prioritize::candidate::{self, Candidate};

/// What counts as a fault.
#[derive(Clone, Copy, PartialEq, Eq, Display, EnumMessage, VariantArray, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "kebab-case")]
pub enum Faults {
    /// Each test that reaches the error or crashes
    Failing,
    /// Half of the mutants; training tells of the other half
    Mutants,
    /// Half of the goals; strategies see only the other half
    Goals,
}

/// A test with its faults.
pub struct PoolTest {
    /// All that a strategy sees of the test.
    pub test: Candidate,
    /// The number of faults that a strategy is told of, if the test is used for training.
    pub training_faults: usize,
    /// The faults by which an order is judged.
    pub judged_faults: GoalSet,
}

/// Makes each failing test a fault of its own. The tests for training are in no other subject, so their
/// faults are never judged.
pub fn of_failures(tests: Vec<Candidate>, matrix: &Matrix) -> Vec<PoolTest> {
    let with_fault = |(test, row): (Candidate, &Row)| {
        let fault = candidate::fails(row).then_some(row.test.index);
        PoolTest {
            test,
            training_faults: usize::from(fault.is_some()),
            judged_faults: fault.into_iter().collect(),
        }
    };
    Vec::from_iter(tests.into_iter().zip(&matrix.rows).map(with_fault))
}

/// Makes each goal a fault, and hides the judged goals from the strategies.
pub fn of_goals(tests: Vec<Candidate>, goals: usize, random: &mut Rng) -> Vec<PoolTest> {
    let judged = random_half(goals, random);

    let with_faults = |mut test: Candidate| {
        let faults: Vec<usize> = test.goals.iter().collect();
        let visible = test.goals.iter().filter(|&goal| !judged.contains(goal));
        test.goals = visible.collect();
        PoolTest::new(test, &faults, &judged)
    };
    tests.into_iter().map(with_faults).collect()
}

/// Makes each killed mutant a fault. `killers` has, for each mutant, the tests that kill it.
pub fn of_mutants(
    tests: Vec<Candidate>,
    killers: &[Vec<usize>],
    random: &mut Rng,
) -> Vec<PoolTest> {
    let killed = Vec::from_iter(killers.iter().filter(|tests| !tests.is_empty()));
    let judged = random_half(killed.len(), random);

    let mut killed_by_test = vec![Vec::new(); tests.len()];
    for (mutant, tests) in killed.into_iter().enumerate() {
        for &test in tests {
            killed_by_test[test].push(mutant);
        }
    }

    let pool = tests.into_iter().zip(killed_by_test);
    Vec::from_iter(pool.map(|(test, killed)| PoolTest::new(test, &killed, &judged)))
}

/// The number of judged faults that some test shows.
pub fn fault_count(pool: &[PoolTest]) -> usize {
    let mut all = GoalSet::default();
    pool.iter().map(|test| all.add(&test.judged_faults)).sum()
}

impl PoolTest {
    /// Splits the faults of a test into those that are `judged` and those for training.
    fn new(test: Candidate, faults: &[usize], judged: &GoalSet) -> PoolTest {
        let is_judged = |&fault: &usize| judged.contains(fault);
        let judged_faults: GoalSet = faults.iter().copied().filter(is_judged).collect();

        PoolTest {
            test,
            training_faults: faults.len() - judged_faults.len(),
            judged_faults,
        }
    }
}

/// Chooses half of the numbers below `count`, rounded up.
fn random_half(count: usize, random: &mut Rng) -> GoalSet {
    let mut is_chosen: Vec<bool> = (0..count).map(|nth| nth % 2 == 0).collect();
    random.shuffle(&mut is_chosen);
    (0..count).filter(|&number| is_chosen[number]).collect()
}
