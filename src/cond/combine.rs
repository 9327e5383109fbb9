//! Combines testers, so that each works only on what the others have left open.

use std::time::{Duration, Instant};

use instrument::Criterion;
use serde::Serialize;

use super::config::{Config, Share};
use super::tester::{Job, Yield};
use super::{Goals, Reducer};
use crate::coverage::{GoalSet, reduce};
use crate::harvest::Harvest;
use crate::suite::Inputs;
use crate::support::error::Result;
use crate::support::parallel::join;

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
}

#[derive(Debug, Serialize)]
pub struct Step {
    pub tester: String,
    pub reducer: Reducer,
    /// The goals that it was given.
    pub open: usize,
    pub seconds: f64,
    pub tests: usize,
    pub gained: usize,
    pub covered: usize,
    pub trouble: Option<String>,
}

pub struct Combination<'a> {
    pub goals: &'a Goals<'a>,
    pub harvest: &'a Harvest<'a>,
    pub config: &'a Config,
    pub reducer: Reducer,
    pub seed: u64,
    pub tests: Vec<Inputs>,
    pub covered: GoalSet,
    pub steps: Vec<Step>,
}

impl Combination<'_> {
    /// Keeps those of some tests that are worth it, and returns the number of goals gained.
    pub fn extract(&mut self, tests: Vec<Inputs>) -> Result<usize> {
        let report = self.harvest.measure(&tests)?;
        let mut reached = vec![GoalSet::default(); tests.len()];
        for row in report
            .matrix_of(self.goals.build.backend)
            .into_iter()
            .flat_map(|matrix| matrix.counting(report.scoring))
        {
            reached[row.test.index] = row.goals.clone();
        }
        // Also what gains nothing now: it may replace a test that turns out to be flaky.
        let chosen = reduce::greedy(&reached);
        self.tests
            .extend(chosen.iter().map(|&test| tests[test].clone()));
        Ok(chosen
            .iter()
            .map(|&test| self.covered.add(&reached[test]))
            .sum())
    }

    /// Runs testers at once, each on its goals. Returns the number of goals gained.
    fn together(&mut self, parts: &[(&Share, &[usize])], time: Duration) -> Result<usize> {
        let (engine, mut jobs) = (self.goals.engine, Vec::new());
        for (share, open) in parts
            .iter()
            .filter(|(_, open)| !open.is_empty() && !engine.stop.requested())
        {
            let tester = self.config.tester(&share.name)?;
            let reducer = if tester.verifier {
                Reducer::Annotate
            } else {
                self.reducer
            };
            let criterion = if reducer == Reducer::Annotate {
                Criterion::error()
            } else {
                engine.options.criterion.clone()
            };
            let seed = self
                .seed
                .wrapping_add((self.steps.len() + jobs.len()) as u64);
            let job = Job {
                tester,
                task: &self.goals.built.task,
                residual: self.goals.reduce(reducer, open)?,
                criterion,
                time,
                seed,
            };
            jobs.push((
                job,
                Step {
                    tester: share.name.clone(),
                    reducer,
                    open: open.len(),
                    seconds: 0.0,
                    tests: 0,
                    gained: 0,
                    covered: 0,
                    trouble: None,
                },
            ));
        }
        let yields: Vec<(Result<Yield>, Duration)> = std::thread::scope(|scope| {
            let started = Instant::now();
            let threads: Vec<_> = jobs
                .iter()
                .map(|(job, _)| scope.spawn(move || (job.run(engine), started.elapsed())))
                .collect();
            threads.into_iter().map(join).collect()
        });
        let before = self.covered.len();
        for ((_, step), (found, took)) in jobs.into_iter().zip(yields) {
            let Yield { tests, trouble } = found?;
            let (count, gained) = (tests.len(), self.extract(tests)?);
            self.steps.push(Step {
                seconds: took.as_secs_f64(),
                tests: count,
                gained,
                covered: self.covered.len(),
                trouble,
                ..step
            });
        }
        Ok(self.covered.len() - before)
    }

    /// Time that a tester leaves unused goes to those after it.
    fn sequence(&mut self, shares: &[Share], time: Duration) -> Result<usize> {
        let (started, mut gained) = (Instant::now(), 0);
        for (nth, share) in shares.iter().enumerate() {
            let part = share.weight / shares[nth..].iter().map(|share| share.weight).sum::<f64>();
            let own =
                time.mul_f64(share.weight / shares.iter().map(|share| share.weight).sum::<f64>());
            // One that overran has not taken the others' time.
            let time = time
                .saturating_sub(started.elapsed())
                .mul_f64(part)
                .max(own);
            gained += self.together(&[(share, &self.goals.open(&self.covered))], time)?;
        }
        Ok(gained)
    }

    pub fn run(&mut self, mode: Mode, shares: &[Share], time: Duration) -> Result<()> {
        let open = self.goals.open(&self.covered);
        match mode {
            Mode::Sequence => _ = self.sequence(shares, time)?,
            Mode::Rules => {
                _ = self.sequence(&self.config.choose(&self.goals.build.program), time)?
            }
            Mode::Parallel => {
                _ = self.together(
                    &shares
                        .iter()
                        .map(|share| (share, &open[..]))
                        .collect::<Vec<_>>(),
                    time,
                )?
            }
            Mode::Split => {
                // Goals that are neighbours in the text share their paths, so pruning cuts most.
                let end = |count: usize| {
                    shares[..count]
                        .iter()
                        .map(|share| share.weight)
                        .sum::<f64>()
                };
                let bound =
                    |count| (open.len() as f64 * (end(count) / end(shares.len()))).round() as usize;
                let parts: Vec<_> = shares
                    .iter()
                    .enumerate()
                    .map(|(nth, share)| (share, &open[bound(nth)..bound(nth + 1)]))
                    .collect();
                self.together(&parts, time)?;
            }
            Mode::Cycle => {
                let started = Instant::now();
                while let Some(left) = time
                    .checked_sub(started.elapsed())
                    .filter(|left| *left > time / 50)
                {
                    if self.sequence(shares, left.min(time / 3))? == 0 {
                        break;
                    }
                }
            }
        }
        Ok(())
    }
}
