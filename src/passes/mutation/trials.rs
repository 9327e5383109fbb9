//! Runs each mutant with the references that reach it, in rounds, until it is decided.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use model::coverage::Ending;
use model::error::Result;
use model::report::mutants::Fate;
use model::suite::Inputs;

use super::references::{Behaviour, Reference};
use crate::build::Build;
use crate::engine::BuiltTask;
use crate::replay::{Encoder, Mode, TestSource};

/// The most tests that one mutant gets in one round.
const LARGEST_ROUND: usize = 256;
/// The value of [`MutantTrial::ended_by`] while no test has ended the trial.
const OPEN: usize = usize::MAX;

/// How long a mutant is tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Thoroughness {
    /// Until a test kills it.
    FirstKill,
    /// With every test, to learn all that kill it.
    EveryKill,
}

/// What is known of one mutant.
pub struct MutantTrial {
    slot: u32,
    /// The first reference that has not been planned for it.
    next_reference: usize,
    /// The first test that ends the trial, or [`OPEN`]. Workers read it to skip later tests.
    ended_by: AtomicUsize,
    /// The tests that kill it.
    kills: BTreeMap<usize, Fate>,
}

impl MutantTrial {
    pub fn was_reached(&self) -> bool {
        self.next_reference > 0
    }

    pub fn first_kill(&self) -> Option<(usize, Fate)> {
        self.kills
            .first_key_value()
            .map(|(&test, &fate)| (test, fate))
    }

    /// The tests that were seen to kill the mutant. If all were wanted and a run into a limit cut
    /// the trial short, they are not known.
    pub fn killers(&self, thoroughness: Thoroughness) -> Vec<usize> {
        match thoroughness {
            Thoroughness::EveryKill if !self.is_open() => Vec::new(),
            _ => self.kills.keys().copied().collect(),
        }
    }

    fn is_open(&self) -> bool {
        self.ended_by.load(Ordering::Relaxed) == OPEN
    }
}

/// One run of a test with one mutant.
#[derive(Clone, Copy)]
struct MutantRun<'a> {
    reference: &'a Reference,
    mutant: usize,
}

/// The runs of a round that have the same time limit.
struct RoundSource<'a> {
    tests: &'a dyn TestSource,
    trials: &'a [MutantTrial],
    runs: &'a [MutantRun<'a>],
}

impl RoundSource<'_> {
    /// Whether a run can still tell anything. An earlier test may have ended the trial meanwhile.
    fn is_wanted(&self, run: usize) -> bool {
        let MutantRun { reference, mutant } = self.runs[run];
        reference.test < self.trials[mutant].ended_by.load(Ordering::Relaxed)
    }
}

impl TestSource for RoundSource<'_> {
    fn count(&self) -> usize {
        self.runs.len()
    }

    fn inputs(&self, run: usize) -> Result<Cow<'_, Inputs>> {
        self.tests.inputs(self.runs[run].reference.test)
    }

    /// A run that is not wanted any more gets no mutant and no inputs, and so ends at once.
    fn encode(&self, run: usize, encoder: &Encoder, out: &mut Vec<u8>) -> Result<()> {
        if self.is_wanted(run) {
            let slot = self.trials[self.runs[run].mutant].slot;
            encoder.encode(&*self.inputs(run)?, slot, out);
        } else {
            encoder.encode(&Inputs::default(), 0, out);
        }
        Ok(())
    }
}

/// A suite against the mutants of one build.
pub struct Trials<'a> {
    pub built: &'a BuiltTask,
    pub build: &'a Build,
    pub tests: &'a dyn TestSource,
    pub references: &'a [Reference],
    pub thoroughness: Thoroughness,
}

impl<'a> Trials<'a> {
    /// Tries the mutants that have these slots.
    pub fn run(&self, slots: impl Iterator<Item = u32>) -> Result<Vec<MutantTrial>> {
        let new_trial = |slot| MutantTrial {
            slot,
            next_reference: 0,
            ended_by: AtomicUsize::new(OPEN),
            kills: BTreeMap::new(),
        };
        let mut trials: Vec<MutantTrial> = slots.map(new_trial).collect();

        // Most mutants are killed by their first test, so the rounds start small.
        let mut round_size = 1;
        loop {
            let round = self.plan_round(&mut trials, round_size);
            if round.is_empty() {
                return Ok(trials);
            }

            for (limit, runs) in round {
                for (run, fate) in self.kills(&trials, &runs, limit)? {
                    trials[run.mutant].kills.insert(run.reference.test, fate);
                }
            }

            let killed = trials.iter().filter(|trial| !trial.kills.is_empty());
            self.built
                .context
                .progress("mutants killed", killed.count(), trials.len(), None);
            round_size = LARGEST_ROUND.min(4 * round_size);
        }
    }

    /// Gives each open trial its next `size` references, and groups the runs by their time limit.
    fn plan_round(
        &self,
        trials: &mut [MutantTrial],
        size: usize,
    ) -> BTreeMap<Duration, Vec<MutantRun<'a>>> {
        let mut round: BTreeMap<Duration, Vec<MutantRun>> = BTreeMap::new();

        let numbered_trials = trials.iter_mut().enumerate();
        for (mutant, trial) in numbered_trials.filter(|(_, trial)| trial.is_open()) {
            let slot = trial.slot as usize;
            let references = self.references.iter().enumerate();
            let left = references.skip(trial.next_reference);
            let reaching = left.filter(|(_, reference)| reference.reached.contains(slot));

            for (nth, reference) in reaching.take(size) {
                let runs = round.entry(reference.limit).or_default();
                runs.push(MutantRun { reference, mutant });
                trial.next_reference = nth + 1;
            }
        }

        for runs in round.values_mut() {
            runs.sort_by_key(|run| (run.reference.test, run.mutant));
        }
        round
    }

    /// Does some runs, and returns those that kill their mutant.
    fn kills(
        &self,
        trials: &[MutantTrial],
        runs: &[MutantRun<'a>],
        limit: Duration,
    ) -> Result<Vec<(MutantRun<'a>, Fate)>> {
        let source = RoundSource {
            tests: self.tests,
            trials,
            runs,
        };
        let session = self.built.session(&[self.build], Mode::CAPTURED);
        let mut session = session.with_time_limit(limit);

        let mut kills = Vec::new();
        session.run_to_end(&source, |nth, observation| {
            let run = runs[nth];
            let behaves_alike = Behaviour::of(&observation) == run.reference.behaviour;
            if behaves_alike || !source.is_wanted(nth) {
                return;
            }

            let fate = match observation.ending {
                Ending::Timeout => Fate::TimedOut,
                _ => Fate::Killed,
            };
            kills.push((run, fate));

            // A mutant that runs into a limit would most likely do so with every further test.
            if observation.ending.is_cut_off() || self.thoroughness == Thoroughness::FirstKill {
                let ended_by = &trials[run.mutant].ended_by;
                ended_by.fetch_min(run.reference.test, Ordering::Relaxed);
            }
        })?;
        Ok(kills)
    }
}
