//! Shares the time of a generation between building, searching and confirming.

use std::time::{Duration, Instant};

use model::stop::Stop;

use crate::engine::BuiltTask;
use crate::passes::audit::FlakyCheck;

/// The build with distances takes about so many times as long as the ordinary one.
const GUIDED_BUILD_FACTOR: u32 = 5;
/// About what it costs to start a sandbox, and to hand it one test.
const SANDBOX: Duration = Duration::from_millis(12);
const TEST: Duration = Duration::from_micros(200);

/// This part of the time is for a brief task, such as making the tests shorter.
const BRIEF_DIVISOR: u32 = 30;
/// The time for the rest if the build alone was too slow, as a suite without tests helps nobody.
const LAST_RESORT: Duration = Duration::from_secs(1);

/// The longest build that leaves time for a search.
pub fn most_for_building(time: Duration) -> Duration {
    time.mul_f64(0.8)
}

/// The clock of a generation. Without a time, nothing here depends on it.
pub struct Schedule {
    started: Instant,
    time: Option<Duration>,
    /// How long the ordinary builds took.
    pub building: Duration,
    /// The number of distinct builds.
    builds: u32,
    pub flaky_check: FlakyCheck,
}

impl Schedule {
    /// Plans the rest, now that the ordinary builds are there.
    pub fn after_building(
        started: Instant,
        time: Option<Duration>,
        built: &BuiltTask,
        must_repeat: bool,
    ) -> Schedule {
        let building = started.elapsed();

        // The thorough check makes two more builds.
        let is_thorough = must_repeat || time.is_none_or(|time| building < time / 25);
        let is_late = time.is_some_and(|time| building > most_for_building(time));

        Schedule {
            started: if is_late { Instant::now() } else { started },
            time: if is_late { Some(LAST_RESORT) } else { time },
            building,
            builds: built.distinct().count() as u32,
            flaky_check: match is_thorough {
                true => FlakyCheck::Thorough,
                false => FlakyCheck::Quick,
            },
        }
    }

    /// A stop for work that must have ended when a share of the time has passed.
    pub fn stop_at(&self, share: f64, stop: &Stop) -> Stop {
        let left = |time: Duration| time.mul_f64(share).saturating_sub(self.started.elapsed());
        stop.with_budget(self.time.map(left))
    }

    /// A stop for a brief task that starts now.
    pub fn brief_stop(&self, stop: &Stop) -> Stop {
        stop.with_budget(self.time.map(|time| time / BRIEF_DIVISOR))
    }

    /// Whether the search must end, so that tests which take `replay` in all can still be confirmed.
    /// Unless the check for flakiness `is_prepared`, confirming makes two more builds.
    pub fn is_search_over(&self, tests: usize, replay: Duration, is_prepared: bool) -> bool {
        let Some(time) = self.time else {
            return false;
        };

        let more_builds = self.building * if is_prepared { 0 } else { 2 };
        let passes = self.flaky_passes() + 2 * self.builds + 1;
        let confirming = more_builds + passes * (SANDBOX + replay + TEST * tests as u32);

        let reserve = confirming.min(time / 3) + time / BRIEF_DIVISOR;
        self.started.elapsed() + reserve >= time
    }

    fn flaky_passes(&self) -> u32 {
        match self.flaky_check {
            FlakyCheck::Quick => 3,
            FlakyCheck::Thorough => 5,
        }
    }

    /// Whether it is a brief task to check tests for flakiness, which take `replay` in all.
    pub fn affords_audit(&self, replay: Duration) -> bool {
        (self.time).is_none_or(|time| (self.flaky_passes() + 2) * replay <= time / BRIEF_DIVISOR)
    }

    /// Whether the build with distances takes no more than a share of the time that is left.
    pub fn affords_guided_build(&self, share: f64) -> bool {
        let left = |time: Duration| time.saturating_sub(self.started.elapsed());
        (self.time)
            .is_none_or(|time| GUIDED_BUILD_FACTOR * self.building <= left(time).mul_f64(share))
    }

    /// The time for Frama-C, unless the program is too large for it to come to a result.
    pub fn time_for_proofs(&self) -> Option<Duration> {
        let time = self.time?;
        (self.building < time / 40).then_some(time / 8)
    }

    /// Whether a search that last gained at `last_gain` has gone without for long.
    pub fn has_stalled(&self, last_gain: Instant) -> bool {
        let Some(time) = self.time else {
            return false;
        };

        let until_then = last_gain
            .duration_since(self.started)
            .saturating_sub(self.building);
        last_gain.elapsed() > (until_then / 2).max(time / 25)
    }
}
