//! Decides what runs next: every test gets a short slice before any gets a longer one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::worker::Batch;
use super::{Flow, Replay};
use crate::protocol::MAX_JOBS;
use crate::support::parallel::lock;

/// Each holds a sandbox and several descriptors.
const MAX_SUSPENDED: usize = 64;
/// After an early stop, quick earlier tests may still end, so that small suites give the same rows
/// every time. Nothing waits longer than this.
const GRACE: Duration = Duration::from_millis(100);

/// The time that a test may have used at the end of each slice: 30 ms, 240 ms, 1.9 s, 15 s, ...
pub fn slice_end(slice: u32) -> Duration {
    Duration::from_millis(30).saturating_mul(8u32.saturating_pow(slice))
}

/// A test that needs more than its first slice. The order of the fields is the order of service.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    /// It may need all the memory.
    pub alone: bool,
    pub slice: u32,
    pub test: usize,
    pub target: usize,
}

pub enum Work<'a> {
    Fresh {
        target: usize,
        tests: Vec<usize>,
    },
    /// With its suspended run, or to be started again.
    Slow(Turn, Option<Box<Batch<'a>>>),
}

/// What a test at the end of its slice should do.
#[derive(PartialEq, Eq)]
pub enum Yield {
    GoOn,
    Suspend,
    Restart,
}

/// The tests of one executable that have not been started.
struct Fresh {
    next: usize,
    returned: BTreeSet<usize>,
    /// Those that have been killed once.
    retried: BTreeSet<usize>,
    /// Tests from here on are not wanted.
    horizon: usize,
}

impl Fresh {
    fn peek(&self) -> Option<usize> {
        Some(self.returned.first().copied().unwrap_or(self.next))
            .filter(|&test| test < self.horizon)
    }

    fn pop(&mut self) -> Option<usize> {
        let test = self.peek()?;
        if self.returned.pop_first().is_none() {
            self.next += 1;
        }
        Some(test)
    }
}

struct State<'a> {
    fresh: Vec<Fresh>,
    slow: BTreeMap<Turn, Option<Box<Batch<'a>>>>,
    /// The resident memory of each worker's test.
    memory: Vec<u64>,
    busy: usize,
    exclusive: bool,
    deadline: Option<Instant>,
    /// For each slice, how many more tests ended within it than outlasted it.
    prospects: BTreeMap<u32, isize>,
}

impl State<'_> {
    fn suspended(&self) -> impl Iterator<Item = u64> {
        self.slow.values().flatten().map(|batch| batch.memory())
    }
}

pub struct Queue<'a> {
    state: Mutex<State<'a>>,
    changed: Condvar,
    memory_limit: u64,
}

impl<'a> Queue<'a> {
    pub fn new(replay: &Replay, workers: usize) -> Self {
        let fresh = replay.executables.iter().map(|_| Fresh {
            next: 0,
            returned: BTreeSet::new(),
            retried: BTreeSet::new(),
            horizon: replay.tests,
        });
        let state = State {
            fresh: fresh.collect(),
            slow: BTreeMap::new(),
            memory: vec![0; workers],
            busy: 0,
            exclusive: false,
            deadline: None,
            prospects: BTreeMap::new(),
        };
        Queue {
            state: Mutex::new(state),
            changed: Condvar::new(),
            memory_limit: replay.limits.memory_bytes,
        }
    }

    fn lock(&self) -> MutexGuard<'_, State<'a>> {
        lock(&self.state)
    }

    /// Waits for work. `None` comes only when no worker is busy: a thread takes the servers that
    /// it started with it, and another worker may have resumed one.
    pub fn take(&self) -> Option<Work<'a>> {
        let mut state = self.lock();
        loop {
            if let Some(work) = Self::next(&mut state) {
                state.busy += 1;
                return Some(work);
            }
            if state.busy == 0 {
                return None;
            }
            state = self
                .changed
                .wait(state)
                .unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn next(state: &mut State<'a>) -> Option<Work<'a>> {
        if state.exclusive
            || state
                .deadline
                .is_some_and(|deadline| Instant::now() >= deadline)
        {
            return None;
        }
        let workers = state.memory.len();
        // The executables advance together, so that none starves another.
        let waiting = state
            .fresh
            .iter_mut()
            .enumerate()
            .filter_map(|(target, fresh)| Some((fresh.peek()?, target, fresh)));
        if let Some((first, target, fresh)) = waiting.min_by_key(|(first, ..)| *first) {
            // Small at the start for an early first result, and at the end to share the rest out.
            let size = (first / 2)
                .min((fresh.horizon - first) / (2 * workers))
                .clamp(1, MAX_JOBS);
            return Some(Work::Fresh {
                target,
                tests: std::iter::from_fn(|| fresh.pop()).take(size).collect(),
            });
        }
        let first = state
            .slow
            .first_entry()
            .filter(|_| state.deadline.is_none())?;
        if first.key().alone && state.busy > 0 {
            return None;
        }
        let (turn, batch) = first.remove_entry();
        state.exclusive = turn.alone;
        Some(Work::Slow(turn, batch))
    }

    /// A worker is done with what it took.
    pub fn release(&self, worker: usize) {
        let mut state = self.lock();
        (state.memory[worker], state.exclusive) = (0, false);
        state.busy -= 1;
        self.changed.notify_all();
    }

    pub fn give_back(&self, target: usize, tests: &[usize]) {
        if !tests.is_empty() {
            self.lock().fresh[target].returned.extend(tests);
            self.changed.notify_all();
        }
    }

    /// Gives a test that was killed one more run, as the cause may lie outside. False if it has had it.
    pub fn retry(&self, Turn { target, test, .. }: Turn) -> bool {
        let is_first = self.lock().fresh[target].retried.insert(test);
        if is_first {
            self.give_back(target, &[test]);
        }
        is_first
    }

    pub fn postpone(&self, turn: Turn, batch: Option<Box<Batch<'a>>>) {
        self.lock().slow.insert(turn, batch);
    }

    /// The postponed tests, once the run is over.
    pub fn abandon(&self) -> Option<(Turn, Option<Box<Batch<'a>>>)> {
        self.lock().slow.pop_first()
    }

    pub fn note_slice(&self, slice: u32, ended_within: bool) {
        *self.lock().prospects.entry(slice).or_default() += if ended_within { 1 } else { -1 };
    }

    /// Decides on a test that needs `slice` next.
    pub fn at_slice_end(&self, slice: u32, memory: u64) -> Yield {
        let state = self.lock();
        let others_first = state.fresh.iter().any(|fresh| fresh.peek().is_some())
            || state
                .slow
                .first_key_value()
                .is_some_and(|(turn, _)| !turn.alone && turn.slice < slice);
        if !others_first || state.exclusive {
            Yield::GoOn
        } else if state.suspended().count() < MAX_SUSPENDED
            && state.suspended().sum::<u64>() + memory <= self.memory_limit / 2
        {
            Yield::Suspend
        } else if slice <= 2
            && state
                .prospects
                .get(&slice)
                .is_none_or(|&prospect| prospect >= 0)
        {
            // Most tests end within that slice, so starting this one again would waste its work.
            Yield::GoOn
        } else {
            Yield::Restart
        }
    }

    /// Notes the memory of a worker's test, and says whether it must make way and run alone later.
    pub fn is_crowded_out(&self, worker: usize, memory: u64) -> bool {
        let mut state = self.lock();
        state.memory[worker] = memory;
        let running: u64 = state.memory.iter().sum();
        let mut evicted = Vec::new();
        while running + state.suspended().sum::<u64>() > self.memory_limit {
            let suspended = state.slow.values_mut().filter(|batch| batch.is_some());
            let Some(largest) =
                suspended.max_by_key(|batch| batch.as_ref().map(|batch| batch.memory()))
            else {
                break;
            };
            evicted.push(largest.take());
        }
        let crowded_out =
            running > self.memory_limit && state.memory.iter().all(|&other| other <= memory);
        // Ending a sandbox takes a while, and the others should not wait for it.
        drop(state);
        crowded_out
    }

    pub fn steer(&self, flow: Flow, target: usize, test: usize) {
        let last = match flow {
            Flow::Continue => return,
            Flow::Enough { last } => last,
            Flow::Answered => test,
        };
        let mut state = self.lock();
        for (_, fresh) in state
            .fresh
            .iter_mut()
            .enumerate()
            .filter(|(other, _)| flow == Flow::Answered || *other == target)
        {
            fresh.horizon = fresh.horizon.min(last.saturating_add(1));
        }
        state.deadline.get_or_insert_with(|| Instant::now() + GRACE);
    }

    /// Ends the run now.
    pub fn halt(&self) {
        self.lock().deadline = Some(Instant::now());
        self.changed.notify_all();
    }

    /// Whether a running test should still be waited for.
    pub fn wants(&self, target: usize, test: usize) -> bool {
        let state = self.lock();
        state
            .deadline
            .is_none_or(|deadline| Instant::now() < deadline && test < state.fresh[target].horizon)
    }
}
