//! The one way to run tests: open a session on some builds, and give it a source of tests.

use std::time::Duration;

use model::error::{Error, Result};
use model::limits::Limits;
use model::stop::Stop;
use model::suite::Inputs;

use super::addresses::SecretPlace;
use super::confirmation::Confirm;
use super::executor::Executor;
use super::fork_server::ForkServer;
use super::isolator::Isolator;
use super::observation::Observation;
use super::queue::Flow;
use super::scheduler;
use super::settings::{Addresses, Mode};
use super::source::TestSource;
use super::watch::Watch;
use super::worker::{IdleExecutors, Receiver, WorkPlan};
use crate::build::{Executable, Purpose};

/// Runs tests on one or more executables, which are its *targets*.
///
/// It serves one large run as well as many small ones. With one worker it keeps its sandboxes from
/// run to run, and must then stay on its thread: a sandbox ends with the thread that started it.
pub struct Session<'a> {
    targets: Vec<&'a Executable>,
    mode: Mode,
    limits: Limits,
    workers: usize,
    confirm: Confirm,
    isolator: &'a Isolator,
    stop: &'a Stop,
    idle: IdleExecutors<'a>,
}

impl<'a> Session<'a> {
    /// Opens a session with one worker.
    pub fn new(
        targets: Vec<&'a Executable>,
        mode: Mode,
        limits: Limits,
        isolator: &'a Isolator,
        stop: &'a Stop,
    ) -> Self {
        Session {
            targets,
            mode,
            limits,
            workers: 1,
            confirm: Confirm::Gains,
            isolator,
            stop,
            idle: Vec::new(),
        }
    }

    /// Sets the number of tests that run at once.
    pub fn with_workers(self, workers: usize) -> Self {
        Session { workers, ..self }
    }

    /// Sets the tests that are confirmed at a secret address.
    pub fn confirming(self, confirm: Confirm) -> Self {
        Session { confirm, ..self }
    }

    /// Gives a test no more than `limit`, if it would have more otherwise.
    pub fn with_time_limit(mut self, limit: Duration) -> Self {
        self.limits.time = Some(self.limits.time.map_or(limit, |own| own.min(limit)));
        self
    }

    /// Whether tests could earn goals on a target by knowing its addresses. Other modes and purposes
    /// only explain or search.
    fn needs_confirmation(&self, executable: &Executable) -> bool {
        executable.facts.follows_pointers
            && matches!(executable.purpose, Purpose::Coverage | Purpose::Trace)
            && self.mode.addresses == Addresses::Fixed
            && self.mode.poison.is_none()
            && matches!(self.mode.watch, Watch::Nothing | Watch::Quietly)
    }

    /// Runs every test on every target.
    ///
    /// Observations come in no fixed order. A slow test may come several times as unfinished before
    /// it ends. After a stop, some tests never come.
    pub fn run(&mut self, tests: &dyn TestSource, receiver: &mut Receiver) -> Result<()> {
        let start_executor = |target: usize| -> Result<Box<dyn Executor + 'a>> {
            let mode = if target < self.targets.len() {
                self.mode
            } else {
                self.mode.at(Addresses::Secret(SecretPlace::draw()?))
            };
            let server = ForkServer::start(
                self.targets[target % self.targets.len()],
                mode,
                &self.limits,
                self.isolator,
                self.stop,
            )?;
            Ok(Box::new(server))
        };

        let confirm =
            |target: &&Executable| self.needs_confirmation(target).then_some(self.confirm);
        let plan = WorkPlan {
            tests,
            confirm: self.targets.iter().map(confirm).collect(),
            limits: self.limits,
            stop: self.stop,
            start_executor: &start_executor,
        };
        scheduler::run(&plan, self.workers, &mut self.idle, receiver)
    }

    /// Runs tests on the only target, and passes on how each ended. A stop is an error.
    pub fn run_to_end(
        &mut self,
        tests: &dyn TestSource,
        mut receive: impl FnMut(usize, Observation) + Send,
    ) -> Result<()> {
        self.run(tests, &mut |_, test, observation| {
            if observation.has_ended() {
                receive(test, observation);
            }
            Flow::Continue
        })?;
        self.stop.check()
    }

    /// The last observation of each test on the only target. After a stop, some have none.
    pub fn observe(&mut self, tests: &dyn TestSource) -> Result<Vec<Option<Observation>>> {
        let mut observations = vec![None; tests.count()];
        self.run(tests, &mut |_, test, observation| {
            observations[test] = Some(observation);
            Flow::Continue
        })?;
        Ok(observations)
    }

    /// The last observation of one test on the only target.
    pub fn observe_one(&mut self, inputs: &Inputs) -> Result<Observation> {
        let mut observations = self.observe(&std::slice::from_ref(inputs))?;
        observations.pop().flatten().ok_or(Error::Stopped)
    }
}
