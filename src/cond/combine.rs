//! Combines testers, so that each works only on what the others have left open.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use instrument::Criterion;
use serde::Serialize;

use super::config::{Config, Share};
use super::goals::{Goals, Reducer};
use super::tester::{Found, Job};
use super::turns::Turns;
use crate::coverage::GoalSet;
use crate::diagnose::trust::FlakyCheck;
use crate::engine::{Engine, Options};
use crate::new_suite::{Candidates, NewSuite, SuiteWriter, Written};
use crate::output::OutputSuite;
use crate::reduction::{self, Strategy};
use crate::suite::Inputs;
use crate::support::error::{Error, Result};
use crate::support::observer::Observer;
use crate::support::parallel::join;
use crate::support::stop::Stop;
use crate::support::text;
use crate::task::Task;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    /// One after the other, each with its share of the time that is left
    Sequence,
    /// All at once, on the same goals
    Parallel,
    /// All at once, each on its share of the open goals
    Split,
    /// The sequence again and again, until a round gains nothing
    Cycle,
    /// The sequence that the first fitting rule of the configuration names
    Rules,
    /// A short trial for each, and then turns for the one that is gaining most
    Adaptive,
}

/// One run of one tester.
#[derive(Debug, Serialize)]
pub struct Step {
    pub tester: String,
    pub reducer: Reducer,
    /// The goals that it was given.
    pub open: usize,
    pub seconds: f64,
    /// The tests that it wrote.
    pub tests: usize,
    /// The goals that its tests were the first to cover.
    pub gained: usize,
    /// The goals that were covered after it.
    pub covered: usize,
    pub trouble: Option<String>,
}

/// The job of `suitecov cond run`.
pub struct Combination<'a> {
    pub options: Options,
    pub task: Task,
    pub suite: NewSuite<'a>,
    pub testers: &'a [Share],
    /// A file with further testers and rules.
    pub config: Option<&'a Path>,
    pub mode: Mode,
    pub reducer: Reducer,
    /// The wall time for all the work.
    pub time: Duration,
    pub seed: u64,
}

impl Combination<'_> {
    /// Runs the testers, and writes one suite of what they find.
    pub fn run(mut self, stop: &Stop, observer: &dyn Observer) -> Result<(Written, Vec<Step>)> {
        let config = Config::load(self.config, observer)?;
        for share in self.testers {
            config.tester(&share.name)?;
        }
        if let Some(warning) = self.unused_configuration(&config) {
            observer.warn(&warning);
        }
        let given = self.suite.given_tests(&mut self.task, stop, observer)?;

        let started = Instant::now();
        let engine = Engine::new(self.options, stop);
        let built = engine.build(self.task);
        let building = started.elapsed();
        let flaky_check = if building < self.time / 25 {
            FlakyCheck::Thorough
        } else {
            FlakyCheck::Quick
        };

        // Frama-C would come to no result on a program that is slow to compile. Proofs only save work,
        // so a failure just gives none.
        let goals = Goals::new(&engine, &built)?;
        let proof_time = (building < self.time / 40).then_some(self.time / 10);
        let unreachable = goals.unreachable(proof_time).unwrap_or_default();

        let mut campaign = Campaign {
            goals,
            unreachable,
            building,
            writer: SuiteWriter::new(&engine, &built, flaky_check),
            config,
            headers: (engine.builder(&built.task)).own_headers(&engine.options.wanted_backends()),
            reducer: self.reducer,
            seed: self.seed,
            kept: Candidates {
                tests: Vec::new(),
                given: given.len(),
            },
            covered: GoalSet::default(),
            steps: Vec::new(),
        };
        campaign.take_in(given.clone())?;
        campaign.kept.tests = given;

        // Some time is kept for confirming the tests, but a slow build leaves the testers a quarter.
        let left = self
            .time
            .mul_f64(0.92)
            .saturating_sub(started.elapsed())
            .max(self.time / 4);

        // Whatever ends the campaign, the tests so far are written.
        match campaign.run(self.mode, self.testers, left) {
            Ok(()) | Err(Error::Stopped) => {}
            Err(error) => observer.warn(&format!("no further tester was run: {error}")),
        }
        if campaign.has_only_failures() && !stop.requested() {
            report_failures(&campaign.steps, &self.suite.claim(&built.task)?, observer)?;
        }
        if campaign.goals.is_empty() {
            // A program without goals is covered by any test, but not by none.
            campaign.kept.tests.push(Inputs::default());
        }

        let mut written = campaign
            .writer
            .write(&campaign.kept, &self.suite, None, observer)?;
        written.add_attainable(&engine, &built, observer);
        Ok((written, campaign.steps))
    }

    /// Says so if the user's file describes testers, and none of them will run.
    fn unused_configuration(&self, config: &Config) -> Option<String> {
        let is_own = |share: &Share| config.own_testers.contains(&share.name);
        if self.mode == Mode::Rules || self.testers.iter().any(is_own) {
            return None;
        }

        let (path, name) = (
            self.config?.display(),
            text::quoted(config.own_testers.first()?),
        );
        Some(format!(
            "{path}: none of its testers is used; give --testers {name}, or --mode rules"
        ))
    }
}

/// Says that every tester has failed. That is an error if the empty suite would replace an earlier one.
fn report_failures(steps: &[Step], output: &OutputSuite, observer: &dyn Observer) -> Result<()> {
    let cause = |step: &Step| {
        let (tester, trouble) = (text::quoted(&step.tester), step.trouble.as_deref()?);
        Some(format!("{tester}: {}", text::quoted(trouble)))
    };
    let causes = text::some_of(&Vec::from_iter(steps.iter().filter_map(cause)), 5);

    if output.has_tests() {
        let cause = format!("is left as it was, as no tester wrote a test ({causes})");
        return Err(Error::input(output.path(), cause));
    }
    observer.warn(&format!("no tester wrote a test ({causes})"));
    Ok(())
}

/// A tester with the goals that it is to cover.
type Assignment<'a> = (&'a Share, &'a [usize]);

/// What the testers have achieved so far.
struct Campaign<'a> {
    goals: Goals<'a>,
    writer: SuiteWriter<'a>,
    config: Config,
    /// The task's own headers.
    headers: Vec<PathBuf>,
    reducer: Reducer,
    seed: u64,
    kept: Candidates,
    covered: GoalSet,
    /// The goals that are proved unreachable, unless a test has refuted one of the proofs.
    unreachable: GoalSet,
    /// How long the program took to build, which each step of a tester takes again.
    building: Duration,
    steps: Vec<Step>,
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

impl Campaign<'_> {
    fn run(&mut self, mode: Mode, shares: &[Share], time: Duration) -> Result<()> {
        let open = self.open();

        match mode {
            Mode::Sequence => self.in_sequence(shares, time),
            Mode::Rules => self.in_sequence(&self.config.choose(&self.goals.build.program), time),
            Mode::Cycle => self.in_cycles(shares, time),
            Mode::Adaptive => self.adaptively(shares, time),
            Mode::Split => self.at_once(&split(shares, &open), time),
            Mode::Parallel => {
                let assignments = shares.iter().map(|share| (share, &open[..]));
                self.at_once(&Vec::from_iter(assignments), time)
            }
        }
    }

    /// Whether testers have run, each in trouble, and there is no test.
    fn has_only_failures(&self) -> bool {
        let has_failed = |step: &Step| step.trouble.is_some() && step.tests == 0;
        self.kept.tests.is_empty() && !self.steps.is_empty() && self.steps.iter().all(has_failed)
    }

    /// The goals that are neither covered nor proved unreachable.
    fn open(&self) -> Vec<usize> {
        let mut settled = self.covered.clone();
        settled.add(&self.unreachable);
        self.goals.open(&settled)
    }

    /// Gives each turn to the tester that the turns so far speak for.
    fn adaptively(&mut self, shares: &[Share], time: Duration) -> Result<()> {
        let started = Instant::now();
        let mut turns = Turns::new(shares.len(), time, self.building);

        while let Some((tester, length)) = turns.next(time.saturating_sub(started.elapsed())) {
            let (open, steps) = (self.open(), self.steps.len());
            self.at_once(&[(&shares[tester], &open)], length)?;

            let Some(step) = self.steps.get(steps) else {
                break;
            };
            turns.record(
                tester,
                step.gained,
                Duration::from_secs_f64(step.seconds),
                length,
            );
        }
        Ok(())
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

    /// Time that a tester leaves unused goes to those after it. One that overruns takes none of theirs.
    fn in_sequence(&mut self, shares: &[Share], time: Duration) -> Result<()> {
        let started = Instant::now();

        for (nth, share) in shares.iter().enumerate() {
            let left = time.saturating_sub(started.elapsed());
            let share_of_left = left.mul_f64(share.weight / total_weight(&shares[nth..]));
            let share_of_all = time.mul_f64(share.weight / total_weight(shares));

            let open = self.open();
            self.at_once(&[(share, &open)], share_of_left.max(share_of_all))?;
        }
        Ok(())
    }

    /// Runs testers side by side, and takes in their tests.
    fn at_once(&mut self, assignments: &[Assignment], time: Duration) -> Result<()> {
        let engine = self.goals.engine;
        let mut jobs = Vec::new();
        for &(share, open) in assignments {
            if !open.is_empty() && !engine.stop.requested() {
                let number = self.steps.len() + jobs.len();
                jobs.push((share, open.len(), self.job(share, open, time, number)?));
            }
        }

        let results: Vec<Result<Found>> = std::thread::scope(|scope| {
            let threads: Vec<_> = jobs
                .iter()
                .map(|(.., job)| scope.spawn(|| job.run(engine)))
                .collect();
            threads.into_iter().map(join).collect()
        });

        for ((share, open, job), found) in jobs.into_iter().zip(results) {
            let found = found?;
            let (tests, covered_before) = (found.tests.len(), self.covered.len());
            self.take_in(found.tests)?;

            self.steps.push(Step {
                tester: share.name.clone(),
                reducer: job.reducer,
                open,
                seconds: found.time.as_secs_f64(),
                tests,
                gained: self.covered.len() - covered_before,
                covered: self.covered.len(),
                trouble: found.trouble,
            });
        }
        Ok(())
    }

    /// Prepares the step with this number.
    fn job(&self, share: &Share, open: &[usize], time: Duration, number: usize) -> Result<Job> {
        let tester = self.config.tester(&share.name)?;
        let reducer = if tester.verifier {
            Reducer::Annotate
        } else {
            self.reducer
        };
        let criterion = match reducer {
            Reducer::Annotate => Criterion::error(),
            _ => self.goals.engine.options.criterion.clone(),
        };

        let task = &self.goals.built.task;
        let defines = self.goals.engine.toolchain.preprocessing.as_directives();
        Ok(Job {
            tester: tester.clone(),
            program: task.program.clone(),
            headers: self.headers.clone(),
            model: task.model(),
            reducer,
            residual: [defines.into_bytes(), self.goals.reduce(reducer, open)?].concat(),
            known_tests: self.kept.tests.clone(),
            criterion,
            time,
            seed: self.seed.wrapping_add(number as u64),
        })
    }

    /// Measures tests on the original program, and keeps enough of them to cover all that they do.
    /// One that gains nothing now may yet replace a test that turns out to be flaky.
    fn take_in(&mut self, tests: Vec<Inputs>) -> Result<()> {
        let found = Candidates { tests, given: 0 };
        let report = self.writer.measure(&found)?;

        let (built, criterion) = (self.goals.built, &self.goals.engine.options.criterion);
        for test in reduction::choose(&report, built, criterion, Strategy::Greedy) {
            // A tester may hand back the tests that it was given.
            if !self.kept.tests.contains(&found.tests[test]) {
                self.kept.tests.push(found.tests[test].clone());
            }
        }
        if let Some(matrix) = report.matrix_of(self.goals.build.backend) {
            self.covered.add(&matrix.covered(report.scoring));
        }

        if self
            .unreachable
            .iter()
            .any(|goal| self.covered.contains(goal))
        {
            self.unreachable = GoalSet::default();
        }
        Ok(())
    }
}
