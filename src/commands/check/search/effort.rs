//! How much a search may do, and how much of that it has done.

use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

use crate::replay::Observation;
use crate::search::Exploration;

/// The bounds of the search of one task. It ends at the first that it meets.
#[derive(Clone, Copy)]
pub struct SearchEffort {
    /// CPU time.
    pub time: Option<Duration>,
    /// Runs of the program. With this bound alone, the search does not depend on the machine.
    pub executions: Option<u64>,
}

impl SearchEffort {
    /// Gives `None` if there is no bound, and so no search.
    pub fn new(time: Option<Duration>, executions: Option<u64>) -> Option<SearchEffort> {
        (time.is_some() || executions.is_some()).then_some(SearchEffort { time, executions })
    }

    /// The time from which the limits of single tests are derived.
    pub fn scale(self) -> Duration {
        self.time.unwrap_or(Duration::from_secs(1))
    }
}

/// Adds up the runs and the CPU time of one half of a search, so that a busy machine searches as
/// far as an idle one.
pub struct EffortMeter {
    allowed: SearchEffort,
    started: Instant,
    /// What this thread and the exploration had used at the start.
    time_at_start: Duration,
    executions_at_start: u64,
    replay_time: Duration,
    replays: u64,
}

impl EffortMeter {
    pub fn for_half_of(effort: SearchEffort, exploration: &Exploration) -> EffortMeter {
        EffortMeter {
            allowed: SearchEffort {
                time: effort.time.map(|time| time / 2),
                executions: effort.executions.map(|executions| executions / 2),
            },
            started: Instant::now(),
            time_at_start: thread_time() + exploration.test_time(),
            executions_at_start: exploration.executions(),
            replay_time: Duration::ZERO,
            replays: 0,
        }
    }

    /// Counts a run that is not the exploration's.
    pub fn count(&mut self, run: &Observation) {
        self.replay_time += run.cpu;
        self.replays += 1;
    }

    pub fn is_used_up(&self, exploration: &Exploration) -> bool {
        let runs = exploration.executions() - self.executions_at_start + self.replays;
        let used = thread_time() + exploration.test_time() + self.replay_time - self.time_at_start;

        let has_passed = |time: Duration| {
            // Tests that sleep use no CPU time, so the wall time has a bound too.
            used >= time || self.started.elapsed() >= 2 * time + Duration::from_secs(2)
        };
        self.allowed.time.is_some_and(has_passed)
            || self.allowed.executions.is_some_and(|most| runs >= most)
    }
}

fn thread_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}
