//! A batch of tests on an executor, and the cost of the one that is running.

use std::time::{Duration, Instant};

use model::coverage::Ending;
use model::limits::Limits;
use sandbox::Effort;

use super::executor::Executor;
use super::observation::Observation;
use super::queue::Turn;

/// How often the time and the memory of a running test are read.
const POLL: Duration = Duration::from_millis(10);
/// The same while an endless loop is expected.
const QUICK_POLL: Duration = Duration::from_millis(1);
/// What a test may spend asleep or blocked, beyond its limit on CPU time.
const WALL_MARGIN: Duration = Duration::from_secs(1);

/// The CPU time after which a test is first tried for a proof that it is endless. Each further try
/// comes at twice the time.
const FIRST_PROOF: Duration = Duration::from_millis(20);

/// What the running test has cost so far.
#[derive(Default, Clone, Copy)]
struct Cost {
    cpu: Duration,
    /// Time asleep, blocked or stopped. Waiting for a core is not the test's doing, and does not count.
    idle: Duration,
    wall: Duration,
    memory: u64,
    peak_memory: u64,
    has_stopped_itself: bool,
    is_runnable: bool,
    /// The CPU time at the last try for a proof.
    last_proof: Duration,
    read_at: Option<Instant>,
}

/// Tests on an executor. A batch can be suspended, and then resumed by another worker.
pub struct RunningBatch<'a> {
    pub executor: Box<dyn Executor + 'a>,
    /// The running test.
    pub turn: Turn,
    pub started: Instant,
    /// The last slow test was proved endless, so the next one is tried for a proof at first sight.
    pub expects_loop: bool,
    tests: Vec<usize>,
    /// The job number of the running test. All before it have been reported.
    job: usize,
    cost: Cost,
}

impl<'a> RunningBatch<'a> {
    /// Starts the tests that have been added to an executor. `turn` is that of the first.
    pub fn start(mut executor: Box<dyn Executor + 'a>, turn: Turn, tests: Vec<usize>) -> Self {
        executor.start_batch();
        RunningBatch {
            executor,
            turn,
            started: Instant::now(),
            expects_loop: false,
            tests,
            job: 0,
            cost: Cost::default(),
        }
    }

    /// How long to wait before the running test is looked at again.
    pub fn poll(&self) -> Duration {
        if self.expects_loop { QUICK_POLL } else { POLL }
    }

    /// The running test and those behind it.
    pub fn tests_left(&self) -> &[usize] {
        &self.tests[self.job..]
    }

    /// The resident memory of the running test.
    pub fn memory(&self) -> u64 {
        self.cost.memory
    }

    /// The time that counts against the running test's slice.
    pub fn time_used(&self) -> Duration {
        self.cost.cpu + self.cost.idle
    }

    /// Whether the running test has begun. Until then the coverage map is still the previous one's.
    pub fn has_begun(&self) -> bool {
        self.executor.age(self.job).is_some()
    }

    pub fn resume(&mut self) {
        self.cost.read_at = Some(Instant::now());
        if !self.cost.has_stopped_itself {
            self.executor.resume();
        }
    }

    /// Reads the cost of the running test, and says which limit it has passed.
    pub fn check_limits(&mut self, limits: &Limits) -> Option<Ending> {
        let age = self
            .executor
            .age(self.job)
            .filter(|&age| age >= self.poll() / 2)?;
        let usage = self.executor.usage(self.job);
        if self.executor.jobs_done() != self.job {
            // The figures may be those of the next test.
            return None;
        }

        let cost = &mut self.cost;
        let last_read = cost.read_at.replace(Instant::now());
        let passed = last_read.map_or(age, |before| before.elapsed());
        let worked = usage.cpu.saturating_sub(cost.cpu);
        if !usage.runnable {
            cost.idle += passed.saturating_sub(worked);
        }
        cost.cpu += worked;
        cost.wall += passed;
        cost.memory = usage.memory;
        cost.peak_memory = cost.peak_memory.max(usage.memory);
        cost.has_stopped_itself = usage.stopped && !usage.runnable;
        cost.is_runnable = usage.runnable;

        if usage.memory > limits.memory_bytes || usage.is_overfull {
            return Some(Ending::OutOfMemory);
        }
        let limit = limits.time?;
        let is_over = cost.cpu >= limit || cost.cpu + cost.idle >= limit + WALL_MARGIN;
        is_over.then_some(Ending::Timeout)
    }

    /// Tries to prove that the running test never ends, if a try is due.
    pub fn is_proved_endless(&mut self, limits: &Limits) -> bool {
        let cost = &mut self.cost;
        let is_expected = cost.read_at.is_some() && std::mem::take(&mut self.expects_loop);
        let is_due = is_expected || cost.cpu >= FIRST_PROOF.max(2 * cost.last_proof);
        if !cost.is_runnable || !is_due {
            return false;
        }
        cost.last_proof = cost.cpu;

        // Had the test ended meanwhile, the proof would be about the next one.
        self.executor
            .proves_endless(Effort::after(cost.cpu, limits.time))
            && self.executor.jobs_done() == self.job
    }

    /// What the running test has done so far.
    pub fn snapshot(&mut self, ending: Ending) -> Observation {
        Observation {
            cpu: self.cost.cpu,
            wall: self.cost.wall,
            memory_bytes: self.cost.peak_memory,
            ..self.executor.snapshot(ending)
        }
    }

    /// What the running test has done, and where it is. It must not go on afterwards.
    pub fn last_snapshot(&mut self, ending: Ending) -> Observation {
        let mut observation = self.snapshot(ending);
        if ending.has_place() {
            observation.frames = self.executor.locate();
        }
        observation
    }

    /// Takes the next test that has ended, and marks the following test as running.
    pub fn take_ended(&mut self, limits: &Limits) -> Option<Ended> {
        if self.job >= self.executor.jobs_done().min(self.tests.len()) {
            return None;
        }
        let mut observation = self.executor.result(self.job);

        // A test may pass a limit and end between two readings.
        if observation.memory_bytes > limits.memory_bytes {
            observation.ending = Ending::OutOfMemory;
        } else if limits.time.is_some_and(|limit| observation.cpu > limit) {
            observation.ending = Ending::Timeout;
        }

        // The executor's clock also ran while the test was suspended.
        if let Some(read_at) = self.cost.read_at.filter(|_| self.turn.slice > 0) {
            observation.wall = observation.wall.min(self.cost.wall + read_at.elapsed());
        }

        let ended = Ended {
            turn: self.turn,
            observation,
            is_dirty: self.executor.is_dirty(self.job),
        };
        self.job += 1;
        self.cost = Cost::default();
        self.turn.slice = 0;
        if let Some(&next) = self.tests.get(self.job) {
            self.turn.test = next;
        }
        Some(ended)
    }

    /// Whether the batch is under way, and has tests behind the running one.
    pub fn can_be_split(&self) -> bool {
        self.tests_left().len() > 1 && (self.job > 0 || self.has_begun())
    }

    /// Takes the tests that have not been started out of the batch.
    pub fn take_unstarted(&mut self) -> Vec<usize> {
        let started = self.executor.cut_batch().clamp(self.job, self.tests.len());
        self.tests.split_off(started)
    }

    /// Whether the running test is the last of the batch, and has not ended meanwhile.
    pub fn is_on_last_test(&self) -> bool {
        self.tests.len() == self.job + 1 && self.executor.jobs_done() == self.job
    }
}

/// A test of a batch that has ended.
pub struct Ended {
    pub turn: Turn,
    pub observation: Observation,
    /// It left something behind in its executor.
    pub is_dirty: bool,
}
