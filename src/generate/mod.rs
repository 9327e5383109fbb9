//! The generator: a search for tests that cover the open goals.
//!
//! The `search` runs what `breeding` proposes on a build that reports branch distances, and the
//! `population` keeps the best. A `repair` mends the conditions that a change has broken.
//! On a large program the search takes `turns` with the `walk`, which needs no distances.
//! Only the ordinary build says what a test covers, and the `archive` keeps those tests.
//! Each thread does all this as an `island`, within the `schedule`.

mod archive;
mod breeding;
mod exploration;
mod genes;
mod influences;
mod island;
mod minimising;
mod patching;
mod population;
mod repair;
mod run;
mod schedule;
mod search;
mod turns;
mod variation;
mod walk;

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::engine::{Built, Engine, Options};
use crate::new_suite::{Candidates, NewSuite, SuiteWriter, Written};
use crate::suite::Inputs;
use crate::support::error::Result;
use crate::support::observer::Observer;
use crate::support::parallel::join;
use crate::support::stop::Stop;
use crate::task::Task;
pub use exploration::Exploration;
use island::{Exchange, Finds, Island, Shared};
use schedule::Schedule;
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
        let built = self.build(&engine, observer);
        let builds = built.distinct().count();
        let schedule =
            Schedule::after_building(started, self.time, builds, self.executions.is_some());

        let shared = Shared {
            searching: engine.with_stop(schedule.stop_at(0.96, &engine.stop)),
            archiving: engine.with_stop(schedule.stop_at(0.98, &engine.stop.with_grace(GRACE))),
            task: &built.task,
            ordinary: built.first()?,
            schedule: &schedule,
            strategy: self.strategy,
            most_executions: self.executions,
            observer,
            exchange: Exchange::default(),
        };
        let found = self.search(&shared, &tests)?;
        if found.is_empty()
            && matches!(shared.exchange.guided.get(), Some(None))
            && stop.signal().is_none()
        {
            observer.warn("the build for the search alone needs more than --time, so nothing was found; give more");
        }
        tests.extend(found);

        let date = self.executions.map(|_| jiff::Timestamp::UNIX_EPOCH);
        let writer = SuiteWriter::new(&engine, &built, schedule.flaky_check);
        let writer = writer.until(|stop| schedule.stop_at(1.07, stop));
        let mut suite = writer.write(&Candidates { tests, given }, &self.suite, date, observer)?;
        suite.add_attainable(&engine, &built, observer);

        let executions = shared.exchange.executions.load(Ordering::Relaxed);
        Ok(Generated { suite, executions })
    }

    /// Builds the task. If that leaves no time for a search, it says so at that moment.
    fn build(&self, engine: &Engine, observer: &dyn Observer) -> Built {
        let Some(time) = self.time else {
            return engine.build(self.task.clone());
        };

        let (building, end_of_building) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                if end_of_building.recv_timeout(schedule::most_for_building(time)) == Err(RecvTimeoutError::Timeout) {
                    observer.warn("the build alone needs more than --time allows; the search will get about a second after it");
                }
            });

            let built = engine.build(self.task.clone());
            drop(building);
            built
        })
    }

    /// Runs one island for each job, and returns their best tests.
    fn search(&self, shared: &Shared, given: &[Inputs]) -> Result<Vec<Inputs>> {
        // A search that must repeat cannot prove whenever it happens to stall.
        if self.executions.is_some() {
            let unreachable = shared.prove(self.options.attainable);
            shared.exchange.unreachable.get_or_init(|| unreachable);
        }

        // Islands do not repeat either, so such a search has just one unless --jobs asks for more.
        let islands = match (self.executions, self.options.jobs) {
            (Some(_), None) => 1,
            _ => self.options.workers(),
        };
        let run = |number: usize| {
            let seed = self.seed.wrapping_add((number as u64) << 32);
            Island::new(number, seed, shared).run(given)
        };

        let finds: Result<Vec<Finds>> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..islands)
                .map(|number| scope.spawn(move || run(number)))
                .collect();
            threads.into_iter().map(join).collect()
        });
        Ok(island::best_of(finds?))
    }
}

/// How long after a signal the tests that were just found may still take to be archived.
const GRACE: Duration = Duration::from_millis(500);
