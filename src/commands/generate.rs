//! `generate`: tests for the open goals.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use model::context::Context;
use model::diagnostic::Code;
use model::error::{Error, Result};
use model::task::Task;
use serde::Serialize;

use super::request::{Outcome, Request};
use crate::engine::{BuiltTask, Machine, Options};
use crate::search::new_suite::{Candidates, NewSuite, Written};
use crate::search::schedule::{self, Schedule};
use crate::search::{Islands, Strategy};

/// Searches for tests that cover the open goals. It needs `time`, `executions` or both.
#[derive(bon::Builder)]
pub struct Generate<'a> {
    task: Task,
    suite: NewSuite<'a>,
    #[builder(default)]
    options: Options,
    #[builder(default)]
    strategy: Strategy,
    #[builder(default)]
    seed: u64,
    /// The wall time for all the work.
    time: Option<Duration>,
    /// The most runs of the search. With this bound alone, the result does not depend on the machine.
    executions: Option<u64>,
}

/// A suite that a search has found.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Generated {
    /// What was written.
    #[serde(flatten)]
    pub suite: Written,
    /// The runs that the search made.
    pub executions: u64,
}

impl Outcome for Generated {
    fn is_negative(&self) -> bool {
        self.suite.falls_short()
    }
}

impl Request for Generate<'_> {
    type Outcome = Generated;

    fn run(mut self, context: &Context) -> Result<Generated> {
        if self.time.is_none() && self.executions.is_none() {
            return Err(Error::usage(
                "a search needs a time or a number of executions",
            ));
        }
        let started = Instant::now();
        let output = self.suite.claim(&self.task, &self.options)?;
        let mut tests = self.suite.given_tests(&mut self.task, context)?;
        let given = tests.len();

        let built = self.build(context);
        let must_repeat = self.executions.is_some();
        let schedule = Schedule::after_building(started, self.time, &built, must_repeat);
        let islands = Islands::new(&built, &schedule, self.strategy, self.executions)?;

        // A search that must repeat cannot prove whenever it happens to stall. Islands do not repeat
        // either, so it has just one unless more jobs are asked for.
        if must_repeat {
            islands.prove(self.options.attainable);
        }
        let count = if must_repeat && self.options.jobs.is_none() {
            1
        } else {
            built.workers
        };
        tests.extend(islands.search(count, self.seed, &tests)?);

        let date = must_repeat.then_some(jiff::Timestamp::UNIX_EPOCH);
        let writer = islands.writer(&built);
        let mut suite = writer.write(&Candidates { tests, given }, &self.suite, &output, date)?;
        suite.add_attainable(&built, self.options.attainable);

        Ok(Generated {
            suite,
            executions: islands.executions(),
        })
    }
}

impl Generate<'_> {
    /// Builds the task. If that leaves no time for a search, it says so at that moment.
    fn build(&self, context: &Context) -> BuiltTask {
        let longest = self.time.map_or(Duration::MAX, schedule::most_for_building);
        let (building, end_of_building) = mpsc::channel::<()>();

        std::thread::scope(|scope| {
            scope.spawn(move || {
                if end_of_building.recv_timeout(longest) == Err(RecvTimeoutError::Timeout) {
                    let advice = "the build alone needs more than --time allows; \
                                  the search will get about a second after it";
                    context.warn(Code::Incomplete, advice);
                }
            });

            let built =
                Machine::new(&self.options).build(self.task.clone(), &self.options, context);
            drop(building);
            built
        })
    }
}
