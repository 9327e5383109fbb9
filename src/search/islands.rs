//! A whole search: its terms, and what its islands share. `island` runs it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use model::coverage::GoalSet;
use model::error::{Error, Result};
use model::suite::Inputs;

use super::archive::Archive;
use super::genes::Gene;
use super::guided::Strategy;
use super::new_suite::SuiteWriter;
use super::schedule::Schedule;
use crate::build::{Build, Purpose};
use crate::engine::BuiltTask;
use crate::passes::audit::Perturbations;

/// How long after a signal the tests that were just found may still take to be archived.
const GRACE: Duration = Duration::from_millis(500);

/// Gets each test that is the first to cover some goal.
pub type Watcher<'a> = dyn Fn(&Inputs) -> Result<()> + Sync + 'a;
/// Gets the archive of a search that has stalled. Gives the tests of another tester, from which the
/// search goes on, or `None` if no tester has had a turn.
pub type Relief<'a> = dyn Fn(&Archive) -> Result<Option<Vec<Inputs>>> + Sync + 'a;

pub struct Islands<'a> {
    /// The task, with a stop at the end of the search.
    pub(super) searching: BuiltTask,
    /// The task, with a slightly later stop, so that the last tests are still archived.
    pub(super) archiving: BuiltTask,
    pub(super) ordinary: &'a Build,
    pub(super) schedule: &'a Schedule,
    pub(super) strategy: Strategy,
    pub relief: Option<&'a Relief<'a>>,
    pub watcher: Option<&'a Watcher<'a>>,
    /// The most runs of all islands together.
    pub(super) most_executions: Option<u64>,
    pub(super) perturbations: Arc<Perturbations>,
    pub(super) exchange: Exchange,
}

/// What one island makes, and the others use.
#[derive(Default)]
pub(super) struct Exchange {
    /// The build with distances. `None` means that there was no time to build.
    pub guided: OnceLock<Option<Build>>,
    pub unreachable: OnceLock<GoalSet>,
    /// The tests that have covered something new, each with the number of its island.
    pub tests: Mutex<Vec<(usize, Vec<Gene>)>>,
    pub executions: AtomicU64,
    pub is_complete: AtomicBool,
}

impl<'a> Islands<'a> {
    pub fn new(
        built: &'a BuiltTask,
        schedule: &'a Schedule,
        strategy: Strategy,
        most_executions: Option<u64>,
    ) -> Result<Self> {
        Ok(Islands {
            searching: built.with_stop(schedule.stop_at(0.96, built.stop())),
            archiving: built.with_stop(schedule.stop_at(0.98, &built.stop().with_grace(GRACE))),
            ordinary: built.first()?,
            schedule,
            strategy,
            relief: None,
            watcher: None,
            most_executions,
            perturbations: Arc::new(Perturbations::new(schedule.flaky_check)),
            exchange: Exchange::default(),
        })
    }

    /// Proves goals unreachable, by the flow graph alone if the analysers get no time. The search does
    /// so when it first stalls, unless the caller has. The proofs only save work, so a failure gives none.
    pub fn prove(&self, time: Option<Duration>) {
        let prove = || self.searching.unreachable(self.ordinary, time);
        (self.exchange.unreachable).get_or_init(|| prove().unwrap_or_default());
    }

    /// Makes the build with distances. Islands that need it meanwhile wait for it.
    pub(super) fn build_guided(&self) -> Result<()> {
        let mut failure = None;

        self.exchange.guided.get_or_init(|| {
            let build = self.searching.rebuild(self.ordinary, Purpose::Distances);
            build.map_err(|error| failure = Some(error)).ok()
        });
        match failure {
            None | Some(Error::Stopped) => Ok(()),
            Some(error) => Err(error),
        }
    }

    /// Whether there was no time for the build with distances.
    pub(super) fn lacks_guided_build(&self) -> bool {
        matches!(self.exchange.guided.get(), Some(None))
    }

    pub(super) fn runs_left(&self) -> u64 {
        let left = |most: u64| most.saturating_sub(self.executions());
        self.most_executions.map_or(u64::MAX, left)
    }

    /// The writer of its suite, which checks tests for flakiness with the builds that the search has made.
    pub fn writer(&self, built: &BuiltTask) -> SuiteWriter {
        let schedule = self.schedule;
        SuiteWriter::new(built, schedule.flaky_check)
            .sharing(self.perturbations.clone())
            .until(|stop| schedule.stop_at(1.07, stop))
    }

    /// The runs that all islands have made.
    pub fn executions(&self) -> u64 {
        self.exchange.executions.load(Ordering::Relaxed)
    }
}
