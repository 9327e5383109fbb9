//! Draws the subjects, and has a strategy order each of them.

use std::time::{Duration, Instant};

use model::error::Result;
use model::stop::Stop;

use super::measures::Detection;
use super::pool::PoolTest;
use super::results::StrategyResult;
use crate::commands::prioritize::candidate::{Candidate, TrainingTest};
use crate::commands::prioritize::external::OrderFailure;
use crate::commands::prioritize::prioritiser::Prioritiser;
use crate::commands::prioritize::strategy::Ordering;

/// The subjects, which are the same for every strategy.
pub struct Subjects<'a> {
    /// The first subject.
    training: Vec<TrainingTest>,
    /// The subjects on which strategies are judged.
    subjects: Vec<Vec<&'a PoolTest>>,
    /// The seed for the strategies.
    seed: u64,
}

impl<'a> Subjects<'a> {
    /// Draws subjects of `size` tests. The pool must have twice as many, as the tests of the first
    /// subject appear in no other.
    pub fn new(pool: &'a [PoolTest], size: usize, subject_count: usize, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut tests: Vec<&PoolTest> = pool.iter().collect();

        random.shuffle(&mut tests);
        let for_training = |test: &PoolTest| TrainingTest {
            test: test.test.clone(),
            faults: test.training_faults,
        };
        let training = tests.drain(..size).map(for_training).collect();

        let mut subjects = Vec::new();
        for _ in 1..subject_count {
            random.shuffle(&mut tests);
            subjects.push(tests[..size].to_vec());
        }

        Subjects {
            training,
            subjects,
            // With the same seed, a random order would repeat the shuffles above.
            seed: seed.wrapping_add(1),
        }
    }

    /// Trains a strategy and judges it on every subject. `timeout` bounds each phase of an external
    /// one. A strategy that fails on a subject starts afresh for the next, whereas one that fails in
    /// training fails on all that are left.
    pub fn judge(
        &self,
        strategy: &Ordering,
        timeout: Duration,
        stop: &Stop,
    ) -> Result<StrategyResult> {
        let mut result = StrategyResult {
            strategy: strategy.to_string(),
            ..StrategyResult::default()
        };
        let mut trained = None;

        for subject in &self.subjects {
            let train = || -> Result<_, OrderFailure> {
                let (started, seed) = (Instant::now(), self.seed);
                let ready = Prioritiser::initialise(strategy, &self.training, seed, timeout, stop)?;
                let seconds = started.elapsed().as_secs_f64();
                result.initialisation_times.push(seconds);
                Ok(ready)
            };
            match trained.get_or_insert_with(train) {
                Ok(prioritiser) => {
                    if let Err(failure) = judge_on(subject, prioritiser, &mut result) {
                        result.failures.push(failure.to_string());
                        trained = None;
                    }
                }
                Err(failure) => {
                    let cause = format!("in initialisation {failure}");
                    result.failures.push(cause);
                }
            }
            stop.check()?;
        }
        Ok(result)
    }
}

/// Has a prioritiser order one subject, and records how long that took and how good the order is.
fn judge_on(
    subject: &[&PoolTest],
    prioritiser: &mut Prioritiser,
    result: &mut StrategyResult,
) -> Result<(), OrderFailure> {
    let tests: Vec<&Candidate> = subject.iter().map(|test| &test.test).collect();

    let started = Instant::now();
    let order = prioritiser.order(&tests)?;
    let seconds = started.elapsed().as_secs_f64();
    result.prioritisation_times.push(seconds);

    let in_order = order.into_iter().map(|index| subject[index]);
    match Detection::of(in_order.map(|test| (test.test.cost, &test.judged_faults))) {
        Some(detection) => result.detections.push(detection),
        None => result.undefined += 1,
    }
    Ok(())
}
