//! Prioritisers: strategies that are ready to order tests.

use std::cmp::Reverse;
use std::time::Duration;

use model::stop::Stop;

use super::candidate::{Candidate, TrainingTest};
use super::diversity;
use super::external::{External, OrderFailure};
use super::greedy::{self, TestCost};
use super::history::History;
use super::strategy::Ordering;

/// An [`Ordering`] after its training. Only an external command can fail.
pub enum Prioritiser {
    Random(fastrand::Rng),
    Total,
    Greedy(TestCost),
    Diversity,
    History(History),
    External(External),
}

impl Prioritiser {
    /// Trains a strategy. `timeout` bounds each phase of an external one.
    pub fn initialise(
        strategy: &Ordering,
        training: &[TrainingTest],
        seed: u64,
        timeout: Duration,
        stop: &Stop,
    ) -> Result<Prioritiser, OrderFailure> {
        Ok(match strategy {
            Ordering::Random => Prioritiser::Random(fastrand::Rng::with_seed(seed)),
            Ordering::Total => Prioritiser::Total,
            Ordering::Additional => Prioritiser::Greedy(TestCost::Equal),
            Ordering::CostAware => Prioritiser::Greedy(TestCost::CpuTime),
            Ordering::Diversity => Prioritiser::Diversity,
            Ordering::History => Prioritiser::History(History::learn(training)),
            Ordering::External(command) => {
                let mut external = External::start(command, timeout, stop)?;
                external.initialise(training, seed)?;
                Prioritiser::External(external)
            }
        })
    }

    /// Returns the indices of all tests, in the order in which they should run.
    pub fn order(&mut self, tests: &[&Candidate]) -> Result<Vec<usize>, OrderFailure> {
        let mut indices: Vec<usize> = (0..tests.len()).collect();

        match self {
            Prioritiser::Random(random) => {
                random.shuffle(&mut indices);
                Ok(indices)
            }
            Prioritiser::Total => {
                indices.sort_by_cached_key(|&test| Reverse(tests[test].goals.len()));
                Ok(indices)
            }
            Prioritiser::Greedy(cost) => Ok(greedy::order(tests, indices, *cost)),
            Prioritiser::Diversity => Ok(diversity::order(tests)),
            Prioritiser::History(history) => Ok(history.order(tests)),
            Prioritiser::External(external) => external.order(tests),
        }
    }
}
