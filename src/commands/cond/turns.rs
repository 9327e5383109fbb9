//! The adaptive mode's choice of the next tester, and of its time.

use std::time::Duration;

/// A turn must be so many times as long as a build, as a tester starts with one.
const BUILDS_FOR_A_TURN: u32 = 12;
/// The share of the time that the first turn gets, and that all other first turns get together.
const FIRST_SHARE: f64 = 0.4;
const TRIALS_SHARE: f64 = 0.15;

/// What a tester's turns have shown.
#[derive(Clone, Copy, Default)]
struct TesterRecord {
    /// The goals for each second of the tester's last turn, or `None` before its first turn.
    rate: Option<f64>,
    gained: usize,
    /// Its last turn ended early and gained nothing, so it has nothing more to give.
    is_exhausted: bool,
}

pub struct TesterTurns {
    records: Vec<TesterRecord>,
    time: Duration,
    shortest: Duration,
}

impl TesterTurns {
    /// `time` is for all turns, and `building` is how long the program takes to build.
    pub fn new(testers: usize, time: Duration, building: Duration) -> TesterTurns {
        TesterTurns {
            records: vec![TesterRecord::default(); testers],
            time,
            shortest: (BUILDS_FOR_A_TURN * building).max(time / 20),
        }
    }

    /// The tester whose turn it is with its time, or `None` if no turn is worth the time that is left.
    pub fn next(&self, left: Duration) -> Option<(usize, Duration)> {
        let untried = self.records.iter().position(|record| record.rate.is_none());
        if left < self.time / 20 {
            return None;
        }

        let (tester, length) = match untried {
            Some(0) => (0, self.time.mul_f64(FIRST_SHARE)),
            Some(tester) => (
                tester,
                self.time.mul_f64(TRIALS_SHARE) / (self.records.len() as u32 - 1),
            ),
            None => (self.best()?, left / 2),
        };

        // No rest is left that would be too short for another turn.
        let length = length.max(self.shortest);
        let is_last = length + self.shortest > left;
        Some((tester, if is_last { left } else { length }))
    }

    /// Whether a turn of this length leaves a tester more than the time to build, and builds are quick
    /// enough for several turns.
    pub fn suffices(&self, length: Duration) -> bool {
        length >= self.shortest && self.shortest <= self.time / 2
    }

    pub fn has_gained(&self, tester: usize) -> bool {
        self.records[tester].gained > 0
    }

    /// The tester that gains fastest or, if none gains any more, the one that has gained most.
    fn best(&self) -> Option<usize> {
        let merit = |tester: usize| {
            let TesterRecord { rate, gained, .. } = self.records[tester];
            (rate.unwrap_or(0.0), gained)
        };
        let able = (0..self.records.len()).filter(|&tester| !self.records[tester].is_exhausted);
        able.reduce(|best, other| {
            if merit(other) > merit(best) {
                other
            } else {
                best
            }
        })
    }

    /// Takes in that a tester has used some of the time of its turn.
    pub fn record(&mut self, tester: usize, gained: usize, used: Duration, given: Duration) {
        // The very first turn gets the goals that any tester would have, which say nothing of its pace.
        let is_very_first = self.records.iter().all(|record| record.rate.is_none());
        let telling = if is_very_first { gained.min(1) } else { gained };

        let record = &mut self.records[tester];
        record.rate = Some(telling as f64 / used.as_secs_f64().max(1e-3));
        record.gained += gained;
        record.is_exhausted = gained == 0 && used < given / 2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds of 100 that each of two testers gets, if each gains so much in every turn.
    fn seconds(gains: [usize; 2], building: u64) -> [u64; 2] {
        let mut left = Duration::from_secs(100);
        let mut turns = TesterTurns::new(2, left, Duration::from_secs(building));
        let mut spent = [Duration::ZERO; 2];

        while let Some((tester, length)) = turns.next(left) {
            turns.record(tester, gains[tester], length, length);
            spent[tester] += length;
            left -= length;
        }
        spent.map(|time| time.as_secs())
    }

    #[test]
    fn time_goes_to_the_tester_that_gains() {
        assert_eq!(seconds([3, 0], 0), [85, 15]);
        assert_eq!(seconds([0, 3], 0), [40, 60]);
    }

    #[test]
    fn a_slow_build_leaves_time_for_only_one_turn() {
        assert_eq!(seconds([3, 3], 5), [100, 0]);
    }
}
