//! One worker: takes tests from the queue, runs them in batches, and keeps the limits for them.

use std::cell::Cell;
use std::time::Duration;

use model::coverage::Ending;
use model::error::{Error, Result};
use model::limits::Limits;
use model::stop::{ENDING_SIGNALS, Stop};

use super::batch::{Ended, RunningBatch};
use super::confirmation::Confirm;
use super::executor::{BatchState, Executor};
use super::inherited_limits;
use super::observation::Observation;
use super::queue::{Flow, Queue, SliceEnd, Suspended, Turn, Work, time_by_end_of};
use super::source::TestSource;

/// The time before its limit within which a test is not reported until it ends. Its true ending is
/// then learned even if its goals complete the coverage.
const ABOUT_TO_END: Duration = Duration::from_secs(2);

/// Takes the index of a target, the index of a test, and what happened.
pub type Receiver<'a> = dyn FnMut(usize, usize, Observation) -> Flow + Send + 'a;

/// For each target, the executor that a worker has ready for it.
pub type IdleExecutors<'a> = Vec<Option<Box<dyn Executor + 'a>>>;

/// What the workers of one run have in common.
pub struct WorkPlan<'a, 'run> {
    pub tests: &'run dyn TestSource,
    /// For each target, which of its tests have a second run, if any do.
    pub confirm: Vec<Option<Confirm>>,
    pub limits: Limits,
    pub stop: &'run Stop,
    /// Starts an executor for a target, or for the second runs that [`Queue::second_target`] numbers.
    pub start_executor: &'run (dyn Fn(usize) -> Result<Box<dyn Executor + 'a>> + Sync),
}

/// Why a running test cannot simply go on.
#[derive(Clone, Copy)]
enum Interruption {
    /// It has passed a limit, or is not wanted any more.
    End(Ending),
    ProvedEndless,
    /// Together the running tests need too much memory, and this one needs most.
    CrowdedOut,
    SliceOver,
}

pub struct Worker<'a, 'run> {
    number: usize,
    plan: &'run WorkPlan<'a, 'run>,
    queue: &'run Queue<Box<RunningBatch<'a>>>,
    report: &'run dyn Fn(usize, usize, Observation),
    idle: &'run mut IdleExecutors<'a>,
    /// Whether the last slow test that this worker has seen was proved endless.
    expects_loop: Cell<bool>,
}

impl<'a, 'run> Worker<'a, 'run> {
    pub fn new(
        number: usize,
        plan: &'run WorkPlan<'a, 'run>,
        queue: &'run Queue<Box<RunningBatch<'a>>>,
        report: &'run dyn Fn(usize, usize, Observation),
        idle: &'run mut IdleExecutors<'a>,
    ) -> Self {
        idle.resize_with(2 * plan.confirm.len(), || None);
        Worker {
            number,
            plan,
            queue,
            report,
            idle,
            expects_loop: Cell::new(false),
        }
    }

    /// Works until the queue is empty. A stop ends the run, but is no error.
    pub fn run(mut self) -> Result<()> {
        let mut result = Ok(());
        while let Some(work) = self.queue.take() {
            if let Err(error) = self.plan.stop.check().and_then(|()| self.work_on(work)) {
                self.queue.halt();
                if !matches!(error, Error::Stopped) {
                    result = Err(error);
                }
            }
            self.queue.release(self.number);
        }

        while let Some(mut batch) = self.queue.take_abandoned() {
            self.report(batch.turn, batch.snapshot(Ending::Unfinished));
        }
        result
    }

    fn report(&self, turn: Turn, observation: Observation) {
        (self.report)(turn.target, turn.test, observation);
    }

    fn work_on(&mut self, work: Work<Box<RunningBatch<'a>>>) -> Result<()> {
        let batch = match work {
            Work::Fresh { target, tests } => {
                self.start_batch(Turn::first(target, tests[0]), tests)?
            }
            Work::Restart(turn) => self.start_batch(turn, vec![turn.test])?,
            Work::Resume(mut batch) => {
                batch.resume();
                *batch
            }
        };
        self.follow(batch)
    }

    /// Starts as many of the tests as fit in a batch, and gives the others back.
    fn start_batch(&mut self, turn: Turn, mut tests: Vec<usize>) -> Result<RunningBatch<'a>> {
        let mut executor = match self.idle[turn.target].take() {
            Some(executor) => executor,
            None => (self.plan.start_executor)(turn.target)?,
        };

        let mut added = 0;
        while added < tests.len() && (added == 0 || executor.has_room()) {
            executor.add(self.plan.tests, tests[added])?;
            added += 1;
        }
        self.queue.give_back(turn.target, &tests.split_off(added));

        Ok(RunningBatch::start(executor, turn, tests))
    }

    /// Follows a batch until it is done, ended or postponed.
    fn follow(&mut self, mut batch: RunningBatch<'a>) -> Result<()> {
        let target = batch.turn.target;
        let mut is_dirty = false;
        batch.expects_loop = self.expects_loop.get();

        loop {
            self.expects_loop.set(batch.expects_loop);
            let state = batch.executor.wait(batch.poll())?;
            while let Some(ended) = batch.take_ended(&self.plan.limits) {
                inherited_limits::check_ending(&ended.observation, &self.plan.limits)?;
                is_dirty |= ended.is_dirty;
                self.finish_test(ended);
            }

            match (state, batch.tests_left()) {
                (BatchState::Done, left) if is_dirty => self.queue.give_back(target, left),
                (BatchState::Done, []) => self.idle[target] = Some(batch.executor),
                (BatchState::Died, []) => {}
                (BatchState::Done | BatchState::Died, [_, behind @ ..]) => {
                    self.queue.give_back(target, behind);
                    self.lose_test(batch);
                }
                (BatchState::Running, _) => {
                    if let Some(running) = self.supervise(batch)? {
                        batch = running;
                        continue;
                    }
                }
            }
            return Ok(());
        }
    }

    /// Reports a test that has ended. One that was killed runs once more, as the cause may lie outside.
    fn finish_test(&self, ended: Ended) {
        let (turn, observation) = (ended.turn, ended.observation);
        if turn.slice > 0 {
            self.queue.note_ended_within(turn.slice);
        }

        let is_its_signal = |(signal, _): &(i32, _)| observation.signal == Some(*signal);
        let was_killed =
            observation.ending == Ending::Signal && ENDING_SIGNALS.iter().any(is_its_signal);
        if !(was_killed && self.queue.retry(turn)) {
            self.report(turn, observation);
        }
    }

    /// Retries a test whose executor has died, or reports it as killed if that happens twice.
    fn lose_test(&self, mut batch: RunningBatch) {
        if self.queue.retry(batch.turn) {
            return;
        }

        let mut observation = batch.snapshot(Ending::Signal);
        observation.signal = Some(libc::SIGKILL);
        if !batch.has_begun() {
            observation.slots.fill(false);
        }
        self.report(batch.turn, observation);
    }

    /// Checks on the running test. Returns the batch unless it has been ended or postponed.
    fn supervise(&self, mut batch: RunningBatch<'a>) -> Result<Option<RunningBatch<'a>>> {
        if let Some(interruption) = self.interruption(&mut batch) {
            // The rest of the batch must neither wait for the slow test nor end with it.
            let unstarted = batch.take_unstarted();
            self.queue.give_back(batch.turn.target, &unstarted);

            if batch.is_on_last_test() {
                return Ok(self.interrupt(batch, interruption));
            }
        } else if batch.can_be_split()
            && self
                .queue
                .wants_rest_back(batch.turn, batch.started.elapsed())
        {
            self.queue
                .give_back(batch.turn.target, &batch.take_unstarted());
        }

        self.plan.stop.check()?;
        Ok(Some(batch))
    }

    /// The reason to interrupt the running test, if there is one.
    fn interruption(&self, batch: &mut RunningBatch) -> Option<Interruption> {
        if batch.tests_left().is_empty() {
            return None;
        }
        if let Some(ending) = batch.check_limits(&self.plan.limits) {
            return Some(Interruption::End(ending));
        }

        let is_crowded_out = self.queue.is_crowded_out(self.number, batch.memory());
        if self.plan.stop.requested() || !self.queue.wants(batch.turn) {
            Some(Interruption::End(Ending::Unfinished))
        } else if batch.is_proved_endless(&self.plan.limits) {
            Some(Interruption::ProvedEndless)
        } else if is_crowded_out {
            Some(Interruption::CrowdedOut)
        } else if batch.time_used() >= time_by_end_of(batch.turn.slice) {
            Some(Interruption::SliceOver)
        } else {
            None
        }
    }

    /// Ends or postpones the only test of a batch. Returns the batch if the test may go on after all.
    fn interrupt(
        &self,
        mut batch: RunningBatch<'a>,
        interruption: Interruption,
    ) -> Option<RunningBatch<'a>> {
        match interruption {
            Interruption::End(ending) => {
                if batch.has_begun() {
                    self.report(batch.turn, batch.last_snapshot(ending));
                }
                return None;
            }
            Interruption::ProvedEndless => {
                let mut observation = batch.last_snapshot(Ending::Timeout);
                observation.proved_endless = true;
                self.expects_loop.set(true);
                self.report(batch.turn, observation);
                return None;
            }
            Interruption::CrowdedOut => {}
            Interruption::SliceOver => {
                self.queue.note_outlasted(batch.turn.slice);
                batch.turn.slice += 1;
            }
        }

        let time_limit = self.plan.limits.time;
        let time_left = time_limit.map(|limit| limit.saturating_sub(batch.time_used()));
        let is_second_run = batch.turn.target >= self.plan.confirm.len();
        if is_second_run || time_left.is_none_or(|left| left >= ABOUT_TO_END) {
            self.report(batch.turn, batch.snapshot(Ending::Unfinished));
            if !self.queue.wants(batch.turn) {
                return None;
            }
        }

        let held_memory = batch.executor.can_be_suspended().then(|| batch.memory());
        let next = match interruption {
            Interruption::CrowdedOut => SliceEnd::Restart,
            _ => self.queue.at_slice_end(batch.turn, held_memory),
        };
        if next == SliceEnd::GoOn {
            return Some(batch);
        }

        batch.executor.suspend();
        let turn = Turn {
            alone: matches!(interruption, Interruption::CrowdedOut),
            ..batch.turn
        };
        let suspended = (next == SliceEnd::Suspend).then(|| Suspended {
            memory: batch.memory(),
            run: Box::new(batch),
        });
        self.queue.postpone(turn, suspended);
        None
    }
}
