//! Gives testers their turns, so that each works only on what the others have left open.

use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use model::coverage::{GoalSet, Proved};
use model::error::{Error, Result};
use model::suite::Inputs;
use model::support::parallel::{join, lock};
use serde::Serialize;
use strum::{Display, EnumMessage, VariantArray};

use super::config::{BuiltIn, Config, Share};
use super::goals::{NamedGoals, Reducer};
use super::tester::{Harvest, TesterJob, Trouble};
use super::turns::TesterTurns;
use crate::build::Build;
use crate::engine::BuiltTask;
use crate::search::model_checking::ModelChecker;
use crate::search::new_suite::{Candidates, SuiteWriter};
use crate::search::schedule::Schedule;

/// How testers are combined.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Display, EnumMessage, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Combination {
    /// One after the other, each with its share of the time that is left
    #[default]
    Sequence,
    /// All at once, on the same goals
    Parallel,
    /// All at once, each on its share of the open goals
    Split,
    /// The sequence again and again, until a round gains nothing
    Cycle,
    /// The sequence that the first fitting rule of the configuration names
    Rules,
    /// Turns for the one that is gaining most; beside `generate`, whenever that stalls
    Adaptive,
}

/// One run of one tester.
#[derive(Debug, Serialize)]
pub struct TesterRun {
    /// Its name in the configuration.
    pub tester: String,
    /// How the program was cut down for it.
    pub reducer: Reducer,
    /// The goals that it was given.
    pub open: usize,
    /// Its wall time.
    pub seconds: f64,
    /// The tests that it wrote.
    pub tests: usize,
    /// The goals that its tests were the first to cover.
    pub gained: usize,
    /// The goals that were covered after it.
    pub covered: usize,
    /// What went wrong, if anything did.
    pub trouble: Option<String>,
}

impl TesterRun {
    /// A run that has no results yet.
    pub(super) fn planned(tester: &str, reducer: Reducer, open: usize) -> TesterRun {
        TesterRun {
            tester: tester.to_owned(),
            reducer,
            open,
            seconds: 0.0,
            tests: 0,
            gained: 0,
            covered: 0,
            trouble: None,
        }
    }
}

/// A tester with the goals that it is to cover.
type Assignment<'a> = (&'a Share, &'a [usize]);

/// What the testers have achieved so far.
pub struct Campaign<'a> {
    pub built: &'a BuiltTask,
    build: &'a Build,
    /// Naming the goals takes a parse of its own, which only a residual program needs.
    goals: OnceLock<Result<NamedGoals<'a>>>,
    pub writer: SuiteWriter,
    config: Config,
    reducer: Reducer,
    pub seed: u64,
    model_checker: Mutex<ModelChecker<'a>>,
    pub kept: Candidates,
    covered: GoalSet,
    proved: Proved<usize>,
    pub schedule: &'a Schedule,
    pub steps: Vec<TesterRun>,
}

fn total_weight(shares: &[Share]) -> f64 {
    shares.iter().map(|share| share.weight).sum()
}

/// Divides goals among testers by their weights. Goals that are neighbours in the text share their
/// paths, so they stay together and pruning cuts most.
fn split<'a>(shares: &'a [Share], open: &'a [usize]) -> Vec<Assignment<'a>> {
    let bound = |testers: usize| {
        let fraction = total_weight(&shares[..testers]) / total_weight(shares);
        (open.len() as f64 * fraction).round() as usize
    };

    let assign = |(nth, share)| (share, &open[bound(nth)..bound(nth + 1)]);
    shares.iter().enumerate().map(assign).collect()
}

impl<'a> Campaign<'a> {
    /// Starts from the tests that the user has given.
    pub fn new(
        built: &'a BuiltTask,
        config: Config,
        reducer: Reducer,
        seed: u64,
        schedule: &'a Schedule,
        given: Vec<Inputs>,
    ) -> Result<Self> {
        let build = built.first()?;

        let mut campaign = Campaign {
            model_checker: Mutex::new(ModelChecker::new(built, build)),
            built,
            build,
            goals: OnceLock::new(),
            writer: SuiteWriter::new(built, schedule.flaky_check),
            config,
            reducer,
            seed,
            kept: Candidates {
                tests: Vec::new(),
                given: given.len(),
            },
            covered: GoalSet::default(),
            proved: Proved::default(),
            schedule,
            steps: Vec::new(),
        };
        campaign.take_in(given.clone(), true)?;
        campaign.kept.tests = given;
        Ok(campaign)
    }

    pub fn run(&mut self, mode: Combination, shares: &[Share], time: Duration) -> Result<()> {
        // Proofs only save work, so a failure just gives none.
        let (started, for_proofs) = (Instant::now(), self.schedule.time_for_proofs());
        let unreachable = self.built.unreachable(self.build, for_proofs);
        self.settle(&unreachable.unwrap_or_default());

        let time = time.saturating_sub(started.elapsed()).max(time / 2);
        let open = self.open();

        match mode {
            Combination::Sequence | Combination::Rules => self.in_sequence(shares, time),
            Combination::Cycle => self.in_cycles(shares, time),
            Combination::Adaptive => self.adaptively(shares, time),
            Combination::Split => self.at_once(&split(shares, &open), time, time),
            Combination::Parallel => {
                let assignments = shares.iter().map(|share| (share, &open[..]));
                self.at_once(&Vec::from_iter(assignments), time, time)
            }
        }
    }

    /// Whether testers have run, each in trouble, and there is no test.
    pub fn has_only_failures(&self) -> bool {
        let has_failed = |step: &TesterRun| step.trouble.is_some() && step.tests == 0;
        self.kept.tests.is_empty() && !self.steps.is_empty() && self.steps.iter().all(has_failed)
    }

    pub fn covered(&self) -> &GoalSet {
        &self.covered
    }

    /// Takes in that some goals are proved unreachable.
    pub fn settle(&mut self, unreachable: &GoalSet) {
        self.proved.add(unreachable.iter());
        self.proved.confront(|&goal| self.covered.contains(goal));
    }

    /// The goals that are neither covered nor proved unreachable.
    pub fn open(&self) -> Vec<usize> {
        let mut settled = self.covered.clone();
        settled.add(&self.proved.standing().collect());
        settled.complement(self.build.goals.kept.len())
    }

    /// Gives each turn to the tester that the turns so far speak for.
    fn adaptively(&mut self, shares: &[Share], time: Duration) -> Result<()> {
        let started = Instant::now();
        let mut turns = TesterTurns::new(shares.len(), time, self.schedule.building);

        while let Some((tester, length)) = turns.next(time.saturating_sub(started.elapsed())) {
            let gained = self.give_turn(&shares[tester], tester, length, &mut turns)?;
            if gained.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// Runs the tester with the number `nth` among the `turns`, and returns its gain. It has none if
    /// there was nothing to do.
    pub fn give_turn(
        &mut self,
        share: &Share,
        nth: usize,
        length: Duration,
        turns: &mut TesterTurns,
    ) -> Result<Option<usize>> {
        let (open, steps) = (self.open(), self.steps.len());

        // Until CBMC has gained something, it plans for half of its turn.
        let planned = if turns.has_gained(nth) {
            length
        } else {
            length / 2
        };
        self.at_once(&[(share, &open)], planned, length)?;

        Ok(self.steps.get(steps).map(|step| {
            let used = Duration::from_secs_f64(step.seconds);
            turns.record(nth, step.gained, used, length);
            step.gained
        }))
    }

    fn in_cycles(&mut self, shares: &[Share], time: Duration) -> Result<()> {
        let started = Instant::now();

        loop {
            let left = time.saturating_sub(started.elapsed());
            if left <= time / 50 {
                return Ok(());
            }

            let covered_before = self.covered.len();
            self.in_sequence(shares, left.min(time / 3))?;
            if self.covered.len() == covered_before {
                return Ok(());
            }
        }
    }

    /// Unused time goes to the later testers, and an overrun does not shorten their shares.
    fn in_sequence(&mut self, shares: &[Share], time: Duration) -> Result<()> {
        let started = Instant::now();

        for (nth, share) in shares.iter().enumerate() {
            let left = time.saturating_sub(started.elapsed());
            let share_of_left = left.mul_f64(share.weight / total_weight(&shares[nth..]));
            let share_of_all = time.mul_f64(share.weight / total_weight(shares));

            let (open, length) = (self.open(), share_of_left.max(share_of_all));
            self.at_once(&[(share, &open)], length, length)?;
        }
        Ok(())
    }

    /// Runs testers side by side for some `time`, and takes in their tests. CBMC cannot be stopped
    /// without losing its last bound, so it starts none that it expects to end after `planned`.
    fn at_once(
        &mut self,
        assignments: &[Assignment],
        planned: Duration,
        time: Duration,
    ) -> Result<()> {
        let mut jobs = Vec::new();
        for &(share, open) in assignments {
            if !open.is_empty() && !self.built.stop().requested() {
                let job = self.job(share, open, time, self.steps.len() + jobs.len())?;
                jobs.push((share, open, job));
            }
        }

        let run = |(share, open, job): (&Share, &[usize], Option<TesterJob>)| {
            let (reducer, found) = match job {
                Some(job) => (job.reducer, job.run()?),
                None => (
                    Reducer::Annotate,
                    self.ask_model_checker(open, planned, time),
                ),
            };
            Ok((TesterRun::planned(&share.name, reducer, open.len()), found))
        };
        let results: Vec<Result<_>> = std::thread::scope(|scope| {
            let threads = jobs.into_iter().map(|job| scope.spawn(move || run(job)));
            Vec::from_iter(threads).into_iter().map(join).collect()
        });

        // One tester's error must not lose the tests of the others.
        let mut outcome = Ok(());
        for result in results {
            outcome = outcome.and(result.and_then(|(step, found)| self.record(step, found)));
        }
        outcome
    }

    fn ask_model_checker(&self, open: &[usize], planned: Duration, most: Duration) -> Harvest {
        let (started, mut checker) = (Instant::now(), lock(&self.model_checker));

        let (tests, trouble) = match checker.find(open, planned, most) {
            Ok(tests) => (tests, checker.trouble.clone()),
            Err(error) => (Vec::new(), Some(error.to_string())),
        };
        Harvest {
            tests,
            trouble: trouble.map(Trouble::NotRun),
            time: started.elapsed(),
        }
    }

    /// Takes in the tests of a tester's run, and lists the run with what they have gained.
    pub fn record(&mut self, planned: TesterRun, found: Harvest) -> Result<()> {
        let (tests, covered_before) = (found.tests.len(), self.covered.len());
        // The search has reduced and checked its tests itself.
        let is_chosen = self.config.built_in(&planned.tester) == Some(BuiltIn::Generate);
        self.take_in(found.tests, is_chosen)?;

        self.steps.push(TesterRun {
            seconds: found.time.as_secs_f64(),
            tests,
            gained: self.covered.len() - covered_before,
            covered: self.covered.len(),
            trouble: found.trouble.map(|trouble| trouble.to_string()),
            ..planned
        });
        Ok(())
    }

    /// Prepares the step with this number. CBMC needs no preparation.
    fn job(
        &self,
        share: &Share,
        open: &[usize],
        time: Duration,
        number: usize,
    ) -> Result<Option<TesterJob<'_>>> {
        let tester = self.config.tester(&share.name)?;
        if tester.built_in == Some(BuiltIn::Cbmc) {
            return Ok(None);
        }

        let goals = self.goals.get_or_init(|| NamedGoals::new(self.built));
        let goals = goals.as_ref().map_err(Error::clone)?;
        let seed = self.seed.wrapping_add(number as u64);
        Ok(Some(TesterJob {
            known_tests: &self.kept.tests,
            ..TesterJob::new(tester, goals, open, self.reducer, time, seed)?
        }))
    }

    /// Measures tests on the original program, and keeps enough of them to cover all that they do.
    /// One that gains nothing now may yet replace a test that turns out to be flaky.
    fn take_in(&mut self, tests: Vec<Inputs>, is_chosen: bool) -> Result<()> {
        if tests.is_empty() {
            return Ok(());
        }
        let found = Candidates { tests, given: 0 };
        let report = self.writer.measure(&found)?;

        let chosen = match is_chosen {
            true => Vec::from_iter(0..found.tests.len()),
            false => self.writer.choose(&found, &report)?.tests(true),
        };
        for test in chosen {
            // A tester may hand back the tests that it was given.
            if !self.kept.tests.contains(&found.tests[test]) {
                self.kept.tests.push(found.tests[test].clone());
            }
        }
        if let Some(matrix) = report.matrix_of(self.build.backend) {
            self.covered.add(&matrix.covered(report.scoring));
        }

        self.proved.confront(|&goal| self.covered.contains(goal));
        Ok(())
    }
}
