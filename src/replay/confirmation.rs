//! Keeps a test from earning a goal by knowing where the program lies in memory.
//!
//! Addresses are the same in every run, so an input could aim a return address or a pointer at one.
//! Under TestCov it could not. A test that adds a goal is therefore held back, and has a *second run*
//! with the program at a secret address. If that jumps to the usual one (see `harness/decoy.c`), or
//! follows the first run and then faults, the second run is what counts. In every other case the first
//! counts, so a test that merely branches on an address keeps its row.

use std::collections::{BTreeMap, HashMap, HashSet};

use model::coverage::Ending;

use super::observation::Observation;

/// Which tests have a second run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Confirm {
    /// Those that hit the error, or a goal that no earlier test with such an ending has. The score is
    /// then right.
    Gains,
    /// All that reach a goal, so that any of them can be chosen to stand for the others.
    All,
}

/// What the scheduler is to do about a test.
#[derive(Debug)]
#[expect(
    clippy::large_enum_variant,
    reason = "nearly all are reports, and none is kept"
)]
pub enum ConfirmationStep {
    Report(usize, Observation),
    StartSecondRun(usize),
    DismissSecondRun(usize),
    DismissFirstRun(usize),
}

#[derive(Debug, PartialEq, Eq)]
enum CountingRun {
    FirstRunCounts,
    SecondRunCounts,
}

/// Returns `None` while the second run must go on.
fn verdict(first: &Observation, second: &Observation) -> Option<CountingRun> {
    use libc::{SIGBUS, SIGILL, SIGSEGV, SIGTRAP};

    if second.needs_known_address {
        return second.has_ended().then_some(CountingRun::SecondRunCounts);
    }

    let has_branched_off = second.slots_hit().any(|slot| !first.hit(slot));
    let has_caught_up = first.slots_hit().all(|slot| second.hit(slot));
    // A fault makes a good ending worse, which matters under TestCov's rule.
    let ending_can_be_lost = !first.ending.is_cut_off() && first.ending != Ending::Signal;
    if has_branched_off || has_caught_up && !ending_can_be_lost {
        return Some(CountingRun::FirstRunCounts);
    }

    match (second.ending, second.signal) {
        (Ending::Unfinished, _) => None,
        (Ending::Signal, Some(SIGSEGV | SIGBUS | SIGILL | SIGTRAP)) => {
            Some(CountingRun::SecondRunCounts)
        }
        _ => Some(CountingRun::FirstRunCounts),
    }
}

/// Stands for a slot that no test has claimed.
const NOBODY: usize = usize::MAX;

/// The tests of one target whose first runs are not reported yet.
pub struct Confirmations {
    confirm: Confirm,
    /// For each ending and each slot, the earliest test that is confirmed or on trial for it.
    claims: HashMap<Ending, Vec<usize>>,
    /// The first runs of the tests that are having their second.
    on_trial: BTreeMap<usize, Observation>,
    /// The first runs that add nothing if an earlier test is confirmed, each with that test.
    waiting: BTreeMap<usize, (usize, Observation)>,
    /// The tests whose second run has been reported.
    refuted: HashSet<usize>,
}

impl Confirmations {
    pub fn new(confirm: Confirm) -> Confirmations {
        Confirmations {
            confirm,
            claims: HashMap::new(),
            on_trial: BTreeMap::new(),
            waiting: BTreeMap::new(),
            refuted: HashSet::new(),
        }
    }

    /// Takes an observation of a first run, which replaces any earlier one of its test.
    pub fn first_run(&mut self, test: usize, first: Observation) -> Option<ConfirmationStep> {
        if self.refuted.contains(&test) {
            return None;
        }
        self.waiting.remove(&test);

        // A slow test that is cut off at last need not be confirmed again for what it had before.
        let ending = match first.ending {
            ending if ending.is_cut_off() => Ending::Unfinished,
            ending => ending,
        };
        let unclaimed = || vec![NOBODY; first.slots.len()];
        let claims = self.claims.entry(ending).or_insert_with(unclaimed);

        let is_always_tried = self.confirm == Confirm::All || first.hit_error();
        let mut needs_trial = self.on_trial.contains_key(&test);
        let mut awaited = None;
        for slot in first.slots_hit() {
            let claimant = claims[slot];
            needs_trial |= claimant > test || claimant < test && is_always_tried;
            if self.on_trial.contains_key(&claimant) {
                awaited = awaited.max(Some(claimant));
            }
            claims[slot] = claimant.min(test);
        }

        if needs_trial {
            let is_new = self.on_trial.insert(test, first).is_none();
            return is_new.then_some(ConfirmationStep::StartSecondRun(test));
        }
        match awaited {
            Some(earlier) => {
                self.waiting.insert(test, (earlier, first));
                None
            }
            None => Some(ConfirmationStep::Report(test, first)),
        }
    }

    /// Takes an observation of a second run.
    pub fn second_run(&mut self, test: usize, second: Observation) -> Vec<ConfirmationStep> {
        let verdict = (self.on_trial.get(&test)).and_then(|first| verdict(first, &second));
        let Some(verdict) = verdict else {
            return Vec::new();
        };

        let mut actions = Vec::new();
        if !second.has_ended() {
            actions.push(ConfirmationStep::DismissSecondRun(test));
        }

        let first = self.on_trial.remove(&test);
        match verdict {
            CountingRun::FirstRunCounts => {
                actions.extend(first.map(|first| ConfirmationStep::Report(test, first)))
            }
            CountingRun::SecondRunCounts => actions.extend(self.refute(test, second)),
        }

        let waiting = std::mem::take(&mut self.waiting).into_iter();
        let (freed, others) = waiting.partition(|(_, (earlier, _))| *earlier == test);
        self.waiting = others;
        for (later, (_, first)) in freed {
            actions.extend(self.first_run(later, first));
        }
        actions
    }

    fn refute(&mut self, test: usize, mut second: Observation) -> [ConfirmationStep; 2] {
        self.refuted.insert(test);
        for claimant in self.claims.values_mut().flatten() {
            if *claimant == test {
                *claimant = NOBODY;
            }
        }

        second.needs_known_address = true;
        [
            ConfirmationStep::DismissFirstRun(test),
            ConfirmationStep::Report(test, second),
        ]
    }

    /// The tests that are still held when a run is stopped. They are unfinished, and earn nothing more.
    pub fn into_unconfirmed(self) -> impl Iterator<Item = (usize, Observation)> {
        let waiting = (self.waiting.into_iter()).map(|(test, (_, first))| (test, first));

        self.on_trial
            .into_iter()
            .chain(waiting)
            .map(|(test, first)| {
                let unfinished = Observation {
                    slots: vec![false; first.slots.len()],
                    ..Observation::empty(Ending::Unfinished)
                };
                (test, unfinished)
            })
    }
}

#[cfg(test)]
mod tests {
    use super::CountingRun::{FirstRunCounts, SecondRunCounts};
    use super::*;
    use Ending::{Returned, Signal, Timeout, Unfinished};

    fn run(ending: Ending, slots: &[usize]) -> Observation {
        Observation {
            slots: (0..4).map(|slot| slots.contains(&slot)).collect(),
            signal: (ending == Signal).then_some(libc::SIGSEGV),
            ..Observation::empty(ending)
        }
    }

    fn summary(actions: impl IntoIterator<Item = ConfirmationStep>) -> String {
        let words = actions.into_iter().map(|action| match action {
            ConfirmationStep::Report(test, observation) => format!("{test} {}", observation.ending),
            other => format!("{other:?}"),
        });
        Vec::from_iter(words).join(", ")
    }

    #[test]
    fn only_a_fault_on_the_same_path_refutes_a_test() {
        for (first, second, expected) in [
            (
                run(Returned, &[1, 2]),
                run(Signal, &[1]),
                Some(SecondRunCounts),
            ),
            (
                run(Returned, &[1]),
                run(Signal, &[1]),
                Some(SecondRunCounts),
            ),
            (run(Returned, &[1]), run(Signal, &[2]), Some(FirstRunCounts)),
            (
                run(Returned, &[1, 2]),
                run(Returned, &[1]),
                Some(FirstRunCounts),
            ),
            (run(Signal, &[1]), run(Signal, &[1]), Some(FirstRunCounts)),
            (
                run(Timeout, &[1]),
                run(Unfinished, &[1]),
                Some(FirstRunCounts),
            ),
            (run(Returned, &[1]), run(Unfinished, &[1]), None),
        ] {
            assert_eq!(verdict(&first, &second), expected, "{first:?} {second:?}");
        }
    }

    #[test]
    fn a_test_that_adds_nothing_waits_for_the_one_that_does() {
        let mut tests = Confirmations::new(Confirm::Gains);
        let same = || run(Returned, &[1, 2]);

        assert_eq!(summary(tests.first_run(0, same())), "StartSecondRun(0)");
        assert_eq!(summary(tests.first_run(1, same())), "");
        assert_eq!(summary(tests.first_run(2, same())), "");
        assert_eq!(
            summary(tests.second_run(0, run(Signal, &[1]))),
            "DismissFirstRun(0), 0 signal, StartSecondRun(1)"
        );
        assert_eq!(
            summary(tests.second_run(1, same())),
            "1 returned, 2 returned"
        );
        assert_eq!(summary(tests.first_run(3, same())), "3 returned");
    }

    #[test]
    fn a_test_that_is_not_confirmed_in_time_earns_nothing() {
        let mut tests = Confirmations::new(Confirm::Gains);
        tests.first_run(0, run(Returned, &[0, 1]));

        let left = Vec::from_iter(tests.into_unconfirmed());
        assert_eq!(
            (left[0].1.ending, left[0].1.slots_hit().count()),
            (Unfinished, 0)
        );
    }
}
