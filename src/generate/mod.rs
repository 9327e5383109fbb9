//! The generator: a many-objective search for tests that cover the open goals.
//!
//! The `search` runs what `breeding` proposes on a build that reports branch distances, and the
//! `population` keeps the best. Only the ordinary build says what a test covers.

mod breeding;
mod exploration;
mod genes;
mod minimising;
mod population;
mod run;
mod search;
mod variation;

use std::time::{Duration, Instant};

use crate::build::Purpose;
use crate::diagnose::trust::FlakyCheck;
use crate::engine::{Engine, Options};
use crate::new_suite::{Candidates, NewSuite, SuiteWriter, Written};
use crate::support::error::Result;
use crate::support::observer::Observer;
use crate::support::stop::Stop;
use crate::support::text::count;
use crate::task::Task;
pub use exploration::Exploration;
use search::Search;
pub use search::Strategy;

/// The job of `suitecov generate`.
pub struct Generation<'a> {
    pub options: Options,
    pub task: Task,
    pub suite: NewSuite<'a>,
    pub strategy: Strategy,
    pub seed: u64,
    /// The wall time for all the work.
    pub time: Option<Duration>,
    /// The most runs of the search. With this bound alone, the result does not depend on the machine.
    pub executions: Option<u64>,
}

pub struct Generated {
    pub suite: Written,
    /// The runs that the search made.
    pub executions: u64,
}

impl Generation<'_> {
    pub fn run(mut self, stop: &Stop, observer: &dyn Observer) -> Result<Generated> {
        let started = Instant::now();
        let mut tests = self.suite.given_tests(&mut self.task, stop, observer)?;
        let given = tests.len();

        let engine = Engine::new(self.options.clone(), stop);
        let built = engine.build(self.task.clone());
        let ordinary = built.first()?;
        let guided = engine.rebuild(&built.task, ordinary, Purpose::Distances)?;

        let (flaky_check, search_time) = self.share_time(started.elapsed());
        let searching = engine.stop.with_budget(search_time);
        let minimising = engine
            .stop
            .with_budget(search_time.map(|time| time.mul_f64(1.05)));

        // A stop ends the search between two generations, so that none of its tests is lost.
        let unstoppable = engine.unstoppable();
        let mut search = Search::new(&unstoppable, ordinary, &guided, self.seed);
        search.start_from(&tests)?;

        let last_execution = search
            .executions()
            .saturating_add(self.executions.unwrap_or(u64::MAX));
        while !search.is_done() && search.executions() < last_execution && !searching.requested() {
            search.advance(self.strategy, last_execution - search.executions())?;

            let runs = || count(search.executions() as usize, "run");
            observer.progress("goals", search.covered(), ordinary.goals.kept.len(), &runs);
        }

        // If the runs ended the search, a bound on the time would make the result depend on the machine.
        let executions = search.executions();
        let hurry = if executions >= last_execution {
            stop
        } else {
            &minimising
        };
        tests.extend(search.finish(hurry)?);

        let date = self.executions.map(|_| jiff::Timestamp::UNIX_EPOCH);
        let writer = SuiteWriter::new(&engine, &built, flaky_check);
        let mut suite = writer.write(&Candidates { tests, given }, &self.suite, date, observer)?;
        suite.add_attainable(&engine, &built, observer);
        Ok(Generated { suite, executions })
    }

    /// Given how long building took, chooses the check for flaky tests and the time for the search.
    fn share_time(&self, building: Duration) -> (FlakyCheck, Option<Duration>) {
        // The thorough check takes about as long as the builds did.
        let has_time = self.time.is_some_and(|time| building < time / 5);
        let (check, spent) = if has_time || self.executions.is_some() {
            (FlakyCheck::Thorough, 2 * building)
        } else {
            (FlakyCheck::Quick, building)
        };

        let for_search = |time: Duration| time.mul_f64(0.9).saturating_sub(spent).max(time / 2);
        (check, self.time.map(for_search))
    }
}
