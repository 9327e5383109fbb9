//! Prioritisers: strategies that are ready to order tests.

use std::cmp::Reverse;
use std::time::Duration;

use super::candidate::{Candidate, TrainingTest};
use super::diversity;
use super::external::{External, Failure};
use super::greedy::{self, Cost};
use super::history::History;
use super::strategy::Strategy;
use crate::support::stop::Stop;

/// A [`Strategy`] with the state that its training gave it. Only an external one can fail.
pub enum Prioritiser {
    Random(fastrand::Rng),
    Total,
    Greedy(Cost),
    Diversity,
    History(History),
    External(External),
}

impl Prioritiser {
    /// Trains a strategy. `timeout` bounds each phase of an external one.
    pub fn initialise(
        strategy: &Strategy,
        training: &[TrainingTest],
        seed: u64,
        timeout: Duration,
        stop: &Stop,
    ) -> Result<Prioritiser, Failure> {
        Ok(match strategy {
            Strategy::Random => Prioritiser::Random(fastrand::Rng::with_seed(seed)),
            Strategy::Total => Prioritiser::Total,
            Strategy::Additional => Prioritiser::Greedy(Cost::Equal),
            Strategy::CostAware => Prioritiser::Greedy(Cost::CpuTime),
            Strategy::Diversity => Prioritiser::Diversity,
            Strategy::History => Prioritiser::History(History::learn(training)),
            Strategy::External(command) => {
                let mut external = External::start(command, timeout, stop)?;
                external.initialise(training, seed)?;
                Prioritiser::External(external)
            }
        })
    }

    /// Returns the indices of all tests, in the order in which they should run.
    pub fn order(&mut self, tests: &[&Candidate]) -> Result<Vec<usize>, Failure> {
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
