//! One worker: runs batches on its fork servers, and keeps the clock and the limits for them.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::queue::{Queue, Turn, Work, Yield, slice_end};
use super::server::{Server, Wake};
use super::{Ending, Observation, Receiver, Replay};
use crate::support::error::{Error, Result};
use crate::support::parallel::lock;
use crate::support::stop::ENDING_SIGNALS;

/// How often a running test's time and memory are looked at.
const POLL: Duration = Duration::from_millis(10);
/// What a test may spend asleep or blocked, beyond its limit on CPU time.
const WALL_MARGIN: Duration = Duration::from_secs(1);
/// A test this close to its limit is not reported before it ends, so its true ending is learned
/// even if its goals complete the coverage.
const ABOUT_TO_END: Duration = Duration::from_secs(2);

/// What the running test has cost.
#[derive(Default, Clone, Copy)]
struct Meter {
    cpu: Duration,
    /// Asleep, blocked or stopped. Waiting for a core is not the test's doing, and does not count.
    idle: Duration,
    wall: Duration,
    memory: u64,
    peak: u64,
    stopped_itself: bool,
    read_at: Option<Instant>,
}

/// Tests on a server. It can be suspended, and resumed by another worker.
pub struct Batch<'a> {
    server: Server<'a>,
    tests: Vec<usize>,
    reported: usize,
    /// Describes the running test.
    turn: Turn,
    meter: Meter,
}

impl Batch<'_> {
    pub fn memory(&self) -> u64 {
        self.meter.memory
    }

    /// Reads the meter, and says which limit the running test has passed.
    fn measure(&mut self, replay: &Replay) -> Option<Ending> {
        let age = self
            .server
            .age(self.reported)
            .filter(|&age| age >= POLL / 2)?;
        let usage = self.server.usage(self.reported);
        if self.server.done() != self.reported {
            // The figures may be those of the next test.
            return None;
        }
        let meter = &mut self.meter;
        let passed = meter
            .read_at
            .replace(Instant::now())
            .map_or(age, |before| before.elapsed());
        let worked = usage.cpu.saturating_sub(meter.cpu);
        if !usage.runnable {
            meter.idle += passed.saturating_sub(worked);
        }
        (meter.cpu, meter.wall) = (meter.cpu + worked, meter.wall + passed);
        (meter.memory, meter.peak) = (usage.memory, meter.peak.max(usage.memory));
        meter.stopped_itself = usage.stopped && !usage.runnable;
        if usage.memory > replay.limits.memory_bytes || usage.scratch_full {
            return Some(Ending::OutOfMemory);
        }
        let limit = replay.limits.time?;
        (meter.cpu >= limit || meter.cpu + meter.idle >= limit + WALL_MARGIN)
            .then_some(Ending::Timeout)
    }

    fn snapshot(&mut self, ending: Ending) -> Observation {
        let Meter {
            cpu, wall, peak, ..
        } = self.meter;
        Observation {
            cpu,
            wall,
            memory_bytes: peak,
            ..self.server.snapshot(ending)
        }
    }
}

struct Worker<'a, 'r> {
    replay: &'r Replay<'a>,
    queue: &'r Queue<'a>,
    report: &'r dyn Fn(usize, usize, Observation),
    number: usize,
    /// An idle server for each executable.
    servers: &'r mut Vec<Option<Server<'a>>>,
}

pub fn run<'a>(
    replay: &Replay<'a>,
    queue: &Queue<'a>,
    receiver: &Mutex<&mut Receiver>,
    number: usize,
    servers: &mut Vec<Option<Server<'a>>>,
) -> Result<()> {
    let report = |target, test, observation| {
        let flow = lock(receiver)(target, test, observation);
        queue.steer(flow, target, test);
    };
    servers.resize_with(replay.executables.len(), || None);
    let mut worker = Worker {
        replay,
        queue,
        report: &report,
        number,
        servers,
    };
    let mut outcome = Ok(());
    while let Some(work) = queue.take() {
        let result = replay.stop.check().and_then(|()| worker.work(work));
        if let Err(error) = result {
            queue.halt();
            if !matches!(error, Error::Stopped) {
                outcome = Err(error);
            }
        }
        queue.release(number);
    }
    while let Some((turn, batch)) = queue.abandon() {
        if let Some(mut batch) = batch {
            report(turn.target, turn.test, batch.snapshot(Ending::Unfinished));
        }
    }
    outcome
}

impl<'a> Worker<'a, '_> {
    fn work(&mut self, work: Work<'a>) -> Result<()> {
        let batch = match work {
            Work::Fresh { target, tests } => self.submit(
                Turn {
                    alone: false,
                    slice: 0,
                    test: tests[0],
                    target,
                },
                tests,
            )?,
            Work::Slow(turn, None) => self.submit(turn, vec![turn.test])?,
            Work::Slow(_, Some(mut batch)) => {
                batch.meter.read_at = Some(Instant::now());
                if !batch.meter.stopped_itself {
                    batch.server.resume();
                }
                *batch
            }
        };
        self.follow(batch)
    }

    fn submit(&mut self, turn: Turn, mut tests: Vec<usize>) -> Result<Batch<'a>> {
        let mut server = match self.servers[turn.target].take() {
            Some(server) => server,
            None => Server::start(self.replay.executables[turn.target], self.replay)?,
        };
        let mut taken = 0;
        for &test in &tests {
            taken += 1;
            if !server.push(test, self.replay)? {
                break;
            }
        }
        self.queue.give_back(turn.target, &tests.split_off(taken));
        server.go();
        Ok(Batch {
            server,
            tests,
            reported: 0,
            turn,
            meter: Meter::default(),
        })
    }

    /// Reports the tests that have ended, and says whether the server is still fit for use.
    fn collect(&self, batch: &mut Batch) -> bool {
        let limits = &self.replay.limits;
        let mut clean = true;
        while batch.reported < batch.server.done().min(batch.tests.len()) {
            let mut observation = batch.server.result(batch.reported);
            // A test may pass a limit and end between two looks.
            if observation.memory_bytes > limits.memory_bytes {
                observation.ending = Ending::OutOfMemory;
            } else if limits.time.is_some_and(|limit| observation.cpu > limit) {
                observation.ending = Ending::Timeout;
            }
            if batch.turn.slice > 0 {
                // The server's clock also ran while the test was suspended.
                let since = batch
                    .meter
                    .read_at
                    .map(|read_at| batch.meter.wall + read_at.elapsed());
                observation.wall = since.unwrap_or(observation.wall).min(observation.wall);
                self.queue.note_slice(batch.turn.slice, true);
            }
            let was_killed = observation.ending == Ending::Signal
                && ENDING_SIGNALS
                    .iter()
                    .any(|(signal, _)| observation.signal == Some(*signal));
            if !(was_killed && self.queue.retry(batch.turn)) {
                (self.report)(batch.turn.target, batch.turn.test, observation);
            }
            clean &= !batch.server.is_dirty(batch.reported);
            batch.reported += 1;
            let test = batch
                .tests
                .get(batch.reported)
                .copied()
                .unwrap_or(batch.turn.test);
            (batch.turn, batch.meter) = (
                Turn {
                    slice: 0,
                    test,
                    ..batch.turn
                },
                Meter::default(),
            );
        }
        clean
    }

    /// Gives back the tests behind the running one. False if that has ended meanwhile.
    fn isolate(&self, batch: &mut Batch) -> bool {
        let started = batch.server.cut().clamp(batch.reported, batch.tests.len());
        self.queue
            .give_back(batch.turn.target, &batch.tests.split_off(started));
        started == batch.reported + 1 && batch.server.done() == batch.reported
    }

    /// Stays with a batch until it is done, ended or postponed.
    fn follow(&mut self, mut batch: Batch<'a>) -> Result<()> {
        let mut clean = true;
        loop {
            let wake = batch.server.wait(POLL)?;
            clean &= self.collect(&mut batch);
            let Turn { target, test, .. } = batch.turn;
            let left = &batch.tests[batch.reported..];
            if wake == Wake::Done && (left.is_empty() || !clean)
                || wake == Wake::Died && left.is_empty()
            {
                self.queue.give_back(target, left);
                self.servers[target] = Some(batch.server).filter(|_| clean && wake == Wake::Done);
                return Ok(());
            }
            if wake != Wake::Running {
                self.queue.give_back(target, &left[1..]);
                self.lose(batch);
                return Ok(());
            }
            if left.is_empty() {
                self.replay.stop.check()?;
                continue;
            }
            let passed_limit = batch.measure(self.replay);
            let stopped = self.replay.stop.requested() || !self.queue.wants(target, test);
            let crowded_out = passed_limit.is_none()
                && self.queue.is_crowded_out(self.number, batch.meter.memory);
            let used = batch.meter.cpu + batch.meter.idle;
            let slice_over = used >= slice_end(batch.turn.slice);
            if !(passed_limit.is_some() || stopped || crowded_out || slice_over)
                || !self.isolate(&mut batch)
            {
                self.replay.stop.check()?;
                continue;
            }
            if passed_limit.is_some() || stopped {
                // A job that has only just been claimed may still show the previous one's map.
                if batch.server.age(batch.reported).is_some() {
                    (self.report)(
                        target,
                        test,
                        batch.snapshot(passed_limit.unwrap_or(Ending::Unfinished)),
                    );
                }
                return Ok(());
            }
            let next = if crowded_out {
                Yield::Restart
            } else {
                self.end_slice(&mut batch)
            };
            let about_to_end = self
                .replay
                .limits
                .time
                .is_some_and(|limit| limit.saturating_sub(used) < ABOUT_TO_END);
            if !about_to_end {
                (self.report)(target, test, batch.snapshot(Ending::Unfinished));
            }
            if next != Yield::GoOn {
                batch.server.pause();
                let turn = Turn {
                    alone: crowded_out,
                    ..batch.turn
                };
                self.queue
                    .postpone(turn, (next == Yield::Suspend).then(|| Box::new(batch)));
                return Ok(());
            }
        }
    }

    fn end_slice(&self, batch: &mut Batch) -> Yield {
        self.queue.note_slice(batch.turn.slice, false);
        batch.turn.slice += 1;
        self.queue
            .at_slice_end(batch.turn.slice, batch.meter.memory)
    }

    /// The server died under its test.
    fn lose(&self, mut batch: Batch) {
        let turn = batch.turn;
        if self.queue.retry(turn) {
            return;
        }
        let mut observation = Observation {
            signal: Some(libc::SIGKILL),
            ..batch.snapshot(Ending::Signal)
        };
        if batch.server.age(batch.reported).is_none() {
            observation.slots.fill(false);
        }
        (self.report)(turn.target, turn.test, observation);
    }
}
