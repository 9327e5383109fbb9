//! Decides what runs next.
//!
//! Time is given out in slices that grow. Every test gets a short slice before any gets a longer
//! one, so a few endless tests cannot use up a budget that the quick ones need.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use model::protocol::MAX_JOBS;
use model::support::parallel::lock;
use model::support::ulimits;

/// The most tests that are suspended at once. Each holds a sandbox and several descriptors.
const MAX_SUSPENDED: usize = 64;
/// The smallest batch of tests that are not known to be among slow ones.
const FEWEST_QUICK_TESTS: usize = 64;
/// A batch that takes longer than this must not hold up the other targets.
const SLOW_BATCH: Duration = Duration::from_millis(100);
/// How long quick earlier tests may still run after an early stop, so that a small suite gives the
/// same rows every time.
const GRACE: Duration = Duration::from_millis(100);

/// The time that a test may have used at the end of each slice: 30 ms, 240 ms, 1.9 s, 15 s, ...
pub fn time_by_end_of(slice: u32) -> Duration {
    Duration::from_millis(30).saturating_mul(8u32.saturating_pow(slice))
}

/// What the receiver of an observation wants next.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Flow {
    Continue,
    /// The run goes on, with these changes for tests that are under way.
    Advise(Vec<Advice>),
    /// This target needs no test after `last`. The others get a moment to catch up.
    Enough {
        last: usize,
    },
    /// The question is answered for all targets.
    Answered,
}

/// What is to become of a slow test on a target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Advice {
    /// It is not wanted any more.
    Dismiss { target: usize, test: usize },
    /// It is to run only when no other test is waiting.
    Defer { target: usize, test: usize },
}

/// One slice of one test on one target. Turns are served in the order of these fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    /// Nothing else may run meanwhile, as the test may need all the memory.
    pub alone: bool,
    /// The test lets all others go first.
    pub deferred: bool,
    pub slice: u32,
    pub test: usize,
    pub target: usize,
}

impl Turn {
    pub fn first(target: usize, test: usize) -> Turn {
        Turn {
            alone: false,
            deferred: false,
            slice: 0,
            test,
            target,
        }
    }
}

/// A test that is held in the middle of its run `R`.
pub struct Suspended<R> {
    pub run: R,
    pub memory: u64,
}

/// What a worker is to do.
#[derive(Debug, PartialEq, Eq)]
pub enum Work<R> {
    /// Give some tests their first slice.
    Fresh { target: usize, tests: Vec<usize> },
    /// Start a slow test again, with a longer slice.
    Restart(Turn),
    /// Go on with a suspended test.
    Resume(R),
}

/// What a test at the end of its slice should do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SliceEnd {
    GoOn,
    Suspend,
    /// End now, and start again later.
    Restart,
}

/// The tests of one target that wait for their first slice.
struct Fresh {
    next: usize,
    /// Tests before `next` that were taken and given back.
    returned: BTreeSet<usize>,
    /// Tests that have had their second try.
    retried: BTreeSet<usize>,
    /// Tests from here on are not wanted.
    end: usize,
}

impl Fresh {
    fn peek(&self) -> Option<usize> {
        let test = self.returned.first().copied().unwrap_or(self.next);
        (test < self.end).then_some(test)
    }

    fn pop(&mut self) -> Option<usize> {
        let test = self.peek()?;
        if self.returned.pop_first().is_none() {
            self.next += 1;
        }
        Some(test)
    }
}

struct QueueState<R> {
    /// For each target, and then for the second runs of each.
    fresh: Vec<Fresh>,
    /// The tests that need a further slice. Those that are not suspended start again.
    slow: BTreeMap<Turn, Option<Suspended<R>>>,
    /// All the advice that has been given.
    advice: BTreeSet<Advice>,
    /// The resident memory of each worker's test.
    memory: Vec<u64>,
    busy_workers: usize,
    /// A test is running alone.
    is_exclusive: bool,
    /// When the run ends, once it has been told to.
    deadline: Option<Instant>,
    /// For each slice, how many more tests ended within it than outlasted it.
    prospects: BTreeMap<u32, isize>,
}

impl<R> QueueState<R> {
    fn suspended_memory(&self) -> u64 {
        self.slow.values().flatten().map(|test| test.memory).sum()
    }

    /// A turn in the place that the advice on its test gives it.
    fn advised(&self, turn: Turn) -> Turn {
        let Turn { target, test, .. } = turn;
        let is_dismissed = self.advice.contains(&Advice::Dismiss { target, test });

        // A dismissed test soon gets a turn, in which it is ended.
        Turn {
            deferred: !is_dismissed && self.advice.contains(&Advice::Defer { target, test }),
            ..turn
        }
    }

    fn follow(&mut self, advice: Vec<Advice>) {
        let known = self.advice.len();
        self.advice.extend(advice);

        if self.advice.len() > known {
            let waiting = std::mem::take(&mut self.slow).into_iter();
            self.slow = waiting
                .map(|(turn, run)| (self.advised(turn), run))
                .collect();
        }
    }

    fn is_past_deadline(&self) -> bool {
        self.deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn next_work(&mut self) -> Option<Work<R>> {
        if self.is_exclusive || self.is_past_deadline() {
            return None;
        }
        self.next_fresh().or_else(|| self.next_slow())
    }

    fn next_fresh(&mut self) -> Option<Work<R>> {
        // The targets advance together, so that none starves another.
        let waiting =
            (0..self.fresh.len()).filter_map(|target| Some((self.fresh[target].peek()?, target)));
        let (first, target) = waiting.min()?;
        let fresh = &mut self.fresh[target];

        // Batches are small at the start, for an early first result, and at the end, to share the rest
        // out. But a batch costs more than many quick tests, so only tests that have been given back,
        // which are among slow ones, go in very small batches.
        let share_of_rest = (fresh.end - first) / (2 * self.memory.len());
        let fewest = match (fresh.returned.is_empty(), self.memory.len()) {
            (false, _) => 1,
            (true, 1) => MAX_JOBS,
            (true, _) => FEWEST_QUICK_TESTS,
        };
        let size = (first / 2).min(share_of_rest).clamp(fewest, MAX_JOBS);
        let tests = std::iter::from_fn(|| fresh.pop()).take(size).collect();
        Some(Work::Fresh { target, tests })
    }

    fn next_slow(&mut self) -> Option<Work<R>> {
        let first = self.slow.first_entry()?;
        if self.deadline.is_some() || first.key().alone && self.busy_workers > 0 {
            return None;
        }

        let (turn, suspended) = first.remove_entry();
        self.is_exclusive = turn.alone;
        Some(suspended.map_or(Work::Restart(turn), |test| Work::Resume(test.run)))
    }

    /// Takes the suspended run with the most memory away from its test, which will start again.
    fn evict_largest(&mut self) -> Option<Suspended<R>> {
        let runs = self.slow.values_mut();
        runs.max_by_key(|run| run.as_ref().map(|run| run.memory))?
            .take()
    }
}

/// The tests of one run that are still to be done. `R` is the run of a suspended test.
pub struct Queue<R> {
    state: Mutex<QueueState<R>>,
    changed: Condvar,
    /// What all tests together may use.
    memory_limit: u64,
    most_suspended: usize,
    targets: usize,
}

impl<R> Queue<R> {
    pub fn new(targets: usize, tests: usize, workers: usize, memory_limit: u64) -> Self {
        // A target for second runs has only the tests that it is given.
        let fresh = (0..2 * targets).map(|target| Fresh {
            next: if target < targets { 0 } else { tests },
            returned: BTreeSet::new(),
            retried: BTreeSet::new(),
            end: tests,
        });
        let state = QueueState {
            fresh: fresh.collect(),
            slow: BTreeMap::new(),
            advice: BTreeSet::new(),
            memory: vec![0; workers],
            busy_workers: 0,
            is_exclusive: false,
            deadline: None,
            prospects: BTreeMap::new(),
        };

        Queue {
            state: Mutex::new(state),
            changed: Condvar::new(),
            memory_limit,
            targets,
            most_suspended: MAX_SUSPENDED.min(ulimits::spare_sandboxes()),
        }
    }

    fn lock(&self) -> MutexGuard<'_, QueueState<R>> {
        lock(&self.state)
    }

    /// Waits for work. `None` comes only when no worker is busy: a thread that ends takes its
    /// sandboxes with it, and another worker may have resumed a test in one.
    pub fn take(&self) -> Option<Work<R>> {
        let mut state = self.lock();
        loop {
            if let Some(work) = state.next_work() {
                state.busy_workers += 1;
                return Some(work);
            }
            if state.busy_workers == 0 {
                return None;
            }
            state = self
                .changed
                .wait(state)
                .unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// Says that a worker is done with what it took.
    pub fn release(&self, worker: usize) {
        let mut state = self.lock();
        state.memory[worker] = 0;
        state.is_exclusive = false;
        state.busy_workers -= 1;

        self.changed.notify_all();
    }

    /// Whether a batch that is at `turn` after `age` should give its other tests back: some worker
    /// has nothing to do, or the batch is slow and earlier tests are waiting.
    pub fn wants_rest_back(&self, turn: Turn, age: Duration) -> bool {
        let state = self.lock();

        match state.fresh.iter().filter_map(Fresh::peek).min() {
            None => state.busy_workers < state.memory.len(),
            Some(earliest) => earliest < turn.test && age > SLOW_BATCH,
        }
    }

    /// Returns tests that were taken and not started.
    pub fn give_back(&self, target: usize, tests: &[usize]) {
        if !tests.is_empty() {
            self.lock().fresh[target].returned.extend(tests);
            self.changed.notify_all();
        }
    }

    /// The number by which the second runs of a target's tests go (see `confirmation`).
    pub fn second_target(&self, target: usize) -> usize {
        self.targets + target
    }

    /// Has a test run on a target, even if it has been dismissed there.
    pub fn request(&self, target: usize, test: usize) {
        self.lock().advice.remove(&Advice::Dismiss { target, test });
        self.give_back(target, &[test]);
    }

    /// Says that a test is not wanted on a target any more.
    pub fn dismiss(&self, target: usize, test: usize) {
        self.lock().follow(vec![Advice::Dismiss { target, test }]);
    }

    /// Gives a test a second try. Returns false if it has had that.
    pub fn retry(&self, Turn { target, test, .. }: Turn) -> bool {
        let is_first = self.lock().fresh[target].retried.insert(test);
        if is_first {
            self.give_back(target, &[test]);
        }
        is_first
    }

    /// Keeps a test for a later turn.
    pub fn postpone(&self, turn: Turn, suspended: Option<Suspended<R>>) {
        let mut state = self.lock();
        let turn = state.advised(turn);
        state.slow.insert(turn, suspended);
    }

    /// Takes a test that is still suspended once the run is over.
    pub fn take_abandoned(&self) -> Option<R> {
        let mut state = self.lock();
        let mut left = std::iter::from_fn(|| state.slow.pop_first());
        left.find_map(|(_, suspended)| Some(suspended?.run))
    }

    pub fn note_ended_within(&self, slice: u32) {
        *self.lock().prospects.entry(slice).or_default() += 1;
    }

    pub fn note_outlasted(&self, slice: u32) {
        *self.lock().prospects.entry(slice).or_default() -= 1;
    }

    /// Decides on a test that needs this turn next. `memory` is what it would hold while suspended, or
    /// `None` if it must not be suspended.
    pub fn at_slice_end(&self, next: Turn, memory: Option<u64>) -> SliceEnd {
        let state = self.lock();
        let Turn {
            deferred, slice, ..
        } = state.advised(next);

        let is_earlier =
            |turn: &Turn| !turn.alone && (turn.deferred, turn.slice) < (deferred, slice);
        let others_come_first = state.fresh.iter().any(|fresh| fresh.peek().is_some())
            || state.slow.keys().next().is_some_and(is_earlier);
        if !others_come_first || state.is_exclusive {
            return SliceEnd::GoOn;
        }

        let has_room = state.slow.values().flatten().count() < self.most_suspended
            && memory.is_some_and(|own| state.suspended_memory() + own <= self.memory_limit / 2);
        if has_room {
            return SliceEnd::Suspend;
        }

        // If most tests end within that slice, restarting the test would waste its work.
        let most_end_within = state
            .prospects
            .get(&slice)
            .is_none_or(|&prospect| prospect >= 0);
        if slice <= 2 && most_end_within && !deferred {
            SliceEnd::GoOn
        } else {
            SliceEnd::Restart
        }
    }

    /// Notes the memory of a worker's test, and says whether it must make way and run alone later.
    pub fn is_crowded_out(&self, worker: usize, memory: u64) -> bool {
        let mut state = self.lock();
        state.memory[worker] = memory;
        let running: u64 = state.memory.iter().sum();

        // Suspended tests make way first.
        let mut evicted = Vec::new();
        while running + state.suspended_memory() > self.memory_limit
            && let Some(largest) = state.evict_largest()
        {
            evicted.push(largest);
        }
        let is_largest = state.memory.iter().all(|&other| other <= memory);

        // Ending a sandbox takes a while, and the other workers should not wait for that.
        drop(state);
        drop(evicted);
        running > self.memory_limit && is_largest
    }

    /// Follows what the receiver of a test's observation has asked for.
    pub fn steer(&self, flow: Flow, target: usize, test: usize) {
        let last = match flow {
            Flow::Continue => return,
            Flow::Advise(advice) => return self.lock().follow(advice),
            Flow::Enough { last } => last,
            Flow::Answered => test,
        };

        let mut state = self.lock();
        for (other, fresh) in state.fresh.iter_mut().enumerate() {
            if flow == Flow::Answered || other % self.targets == target {
                fresh.end = fresh.end.min(last.saturating_add(1));
            }
        }
        state.deadline.get_or_insert_with(|| Instant::now() + GRACE);
    }

    /// Ends the run now.
    pub fn halt(&self) {
        self.lock().deadline = Some(Instant::now());
        self.changed.notify_all();
    }

    /// Whether a running test should still be waited for.
    pub fn wants(&self, Turn { target, test, .. }: Turn) -> bool {
        let state = self.lock();
        let is_dismissed = state.advice.contains(&Advice::Dismiss { target, test });

        !state.is_past_deadline() && test < state.fresh[target].end && !is_dismissed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Named = Queue<&'static str>;

    /// Takes all work, as one worker would.
    fn drain(queue: &Named) -> Vec<Work<&'static str>> {
        std::iter::from_fn(|| queue.take().inspect(|_| queue.release(0))).collect()
    }

    fn fresh(target: usize, test: usize) -> Work<&'static str> {
        Work::Fresh {
            target,
            tests: vec![test],
        }
    }

    fn later(slice: u32, test: usize) -> Turn {
        Turn {
            slice,
            ..Turn::first(0, test)
        }
    }

    #[test]
    fn targets_advance_together() {
        let batch = |target, tests: std::ops::Range<usize>| Work::Fresh {
            target,
            tests: tests.collect(),
        };
        let expected = [
            batch(0, 0..64),
            batch(1, 0..64),
            batch(0, 64..70),
            batch(1, 64..70),
        ];

        assert_eq!(drain(&Named::new(2, 70, 2, 100)), expected);
    }

    #[test]
    fn tests_that_were_given_back_are_shared_out_in_small_batches() {
        let queue = Named::new(1, 3, 2, 100);
        queue.take();
        assert!(queue.wants_rest_back(Turn::first(0, 0), Duration::ZERO));

        queue.give_back(0, &[1, 2]);
        assert!(!queue.wants_rest_back(Turn::first(0, 0), SLOW_BATCH * 2));
        queue.release(0);
        assert_eq!(drain(&queue), [fresh(0, 1), fresh(0, 2)]);
    }

    #[test]
    fn shorter_slices_come_first_and_a_test_that_runs_alone_last() {
        let queue = Named::new(1, 1, 1, 100);
        let alone = Turn {
            alone: true,
            ..later(0, 5)
        };
        queue.postpone(alone, None);
        queue.postpone(later(2, 6), None);
        queue.postpone(
            later(1, 7),
            Some(Suspended {
                run: "seventh",
                memory: 1,
            }),
        );

        let expected = [
            fresh(0, 0),
            Work::Resume("seventh"),
            Work::Restart(later(2, 6)),
            Work::Restart(alone),
        ];
        assert_eq!(drain(&queue), expected);
    }

    #[test]
    fn a_slow_test_is_suspended_only_if_others_wait_and_memory_allows() {
        assert_eq!(
            Named::new(1, 0, 1, 100).at_slice_end(later(1, 0), Some(10)),
            SliceEnd::GoOn
        );

        let queue = Named::new(1, 1, 1, 100);
        assert_eq!(queue.at_slice_end(later(1, 0), Some(50)), SliceEnd::Suspend);
        assert_eq!(queue.at_slice_end(later(1, 0), Some(51)), SliceEnd::GoOn);
        assert_eq!(queue.at_slice_end(later(1, 0), None), SliceEnd::GoOn);
        assert_eq!(queue.at_slice_end(later(3, 0), None), SliceEnd::Restart);
        queue.note_outlasted(1);
        assert_eq!(queue.at_slice_end(later(1, 0), Some(51)), SliceEnd::Restart);
        queue.note_ended_within(1);
        assert_eq!(queue.at_slice_end(later(1, 0), Some(51)), SliceEnd::GoOn);
        assert_eq!(queue.at_slice_end(later(3, 0), Some(51)), SliceEnd::Restart);
    }

    #[test]
    fn the_largest_running_test_makes_way_when_the_sum_is_too_much() {
        let queue = Named::new(1, 0, 2, 100);

        assert!(!queue.is_crowded_out(0, 60));
        assert!(!queue.is_crowded_out(1, 40));
        assert!(!queue.is_crowded_out(1, 41));
        assert!(queue.is_crowded_out(0, 60));
    }

    #[test]
    fn suspended_tests_make_way_before_running_ones() {
        let queue = Named::new(1, 0, 1, 100);
        queue.postpone(
            later(1, 0),
            Some(Suspended {
                run: "large",
                memory: 30,
            }),
        );
        queue.postpone(
            later(1, 1),
            Some(Suspended {
                run: "small",
                memory: 10,
            }),
        );

        assert!(!queue.is_crowded_out(0, 80));
        assert_eq!(
            drain(&queue),
            [Work::Restart(later(1, 0)), Work::Resume("small")]
        );
    }

    #[test]
    fn enough_ends_one_target_and_an_answer_ends_all() {
        let ends = |flow| {
            let queue = Named::new(2, 9, 1, 100);
            queue.steer(flow, 1, 4);
            Vec::from_iter(queue.lock().fresh.iter().map(|fresh| fresh.end))
        };

        assert_eq!(ends(Flow::Continue), [9, 9, 9, 9]);
        assert_eq!(ends(Flow::Enough { last: 2 }), [9, 3, 9, 3]);
        assert_eq!(ends(Flow::Answered), [5, 5, 5, 5]);
    }
}
