//! `suitecov evaluate`: which strategy orders tests best.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde_json::json;

use super::arguments::{EngineArgs, SuiteArg, TaskArgs};
use super::mutate::{self, MutantArgs};
use super::prioritize::{PatienceArg, candidates};
use super::{Exit, run, terminal};
use crate::coverage::{GoalSet, Matrix};
use crate::prioritize::evaluation::{self, Entry, Experiment, Standing};
use crate::prioritize::{self, Candidate, Strategy};
use crate::report::SCHEMA;
use crate::suite::Suite;
use crate::support::error::{Error, Result};
use crate::support::files;
use crate::support::stop::Stop;
use crate::support::text::{count, quoted, shortened};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Faults {
    /// Each test that reaches the error or crashes
    Failing,
    /// Half of the mutants; training tells of the other half
    Mutants,
    /// Half of the goals; strategies see only the other half
    Goals,
}

fn parse_strategies(text: &str) -> Result<Vec<Strategy>, String> {
    if text.starts_with("cmd:") {
        Ok(vec![text.parse()?])
    } else {
        text.split(',').map(str::parse).collect()
    }
}

#[derive(Args)]
#[command(mut_arg("suite", |suite| suite.help("The pool of tests: a zip file or a folder")))]
pub struct Evaluate {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    suite: SuiteArg,
    /// Strategies, separated by commas, or one cmd:COMMAND; may be repeated [default: all built in]
    #[arg(long, value_name = "LIST", value_parser = parse_strategies)]
    strategy: Vec<std::vec::Vec<Strategy>>,
    /// What counts as a fault
    #[arg(long, default_value = "failing")]
    faults: Faults,
    /// The tests in a subject [default: half the pool]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    size: Option<u32>,
    /// The number of subjects, with the first, which is for training
    #[arg(long, value_name = "N", default_value = "21", value_parser = clap::value_parser!(u32).range(2..=100_000))]
    subjects: u32,
    /// Write evaluation.json, evaluation.csv and evaluation.svg to this folder
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    mutants: MutantArgs,
    #[command(flatten)]
    patience: PatienceArg,
    /// Print one JSON object instead of the table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

/// `shown` has the faults of each test, and `is_judged` says what each fault is for.
fn pool(tests: Vec<Candidate>, shown: Vec<Vec<usize>>, is_judged: &[bool]) -> Vec<Entry> {
    let entry = |(test, faults): (Candidate, Vec<usize>)| {
        let judged: GoalSet = faults
            .iter()
            .copied()
            .filter(|&fault| is_judged[fault])
            .collect();
        Entry {
            test,
            taught: faults.len() - judged.len(),
            judged,
        }
    };
    tests.into_iter().zip(shown).map(entry).collect()
}

/// A failing test is a fault of its own, so the tests for training have other faults than the rest.
fn pool_of_failures(tests: Vec<Candidate>, matrix: &Matrix) -> Vec<Entry> {
    let entry = |(test, row): (Candidate, &crate::Row)| {
        let judged: GoalSet = prioritize::fails(row)
            .then_some(row.test.index)
            .into_iter()
            .collect();
        Entry {
            test,
            taught: judged.len(),
            judged,
        }
    };
    tests.into_iter().zip(&matrix.rows).map(entry).collect()
}

impl Evaluate {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let engine = mutate::judging_engine(&self.engine, stop)?.parsing_operators();
        let (task, suite, seed) = (
            self.task.load()?,
            Suite::open(&self.suite.suite)?,
            self.mutants.seed.seed,
        );
        self.output
            .iter()
            .try_for_each(|folder| crate::support::files::make_folder(folder))?;
        let (built, tests, report) = run::measure_all(&engine, task, &suite)?;
        let size = self
            .size
            .map_or((tests.list.len() / 2).max(1), |size| size as usize);
        if tests.list.len() < 2 * size {
            let cause = format!(
                "has {}; subjects of {size} need {}, as the tests for training are in no other",
                count(tests.list.len(), "test"),
                2 * size
            );
            return Err(Error::input(suite.path(), cause));
        }

        let matrix = report.matrix().ok_or(Error::Stopped)?;
        let (mut candidates, mut random) =
            (candidates(&tests, matrix)?, fastrand::Rng::with_seed(!seed));
        let pool = match self.faults {
            Faults::Failing => pool_of_failures(candidates, matrix),
            Faults::Goals => {
                let is_judged = evaluation::deal(matrix.goals.len(), &mut random);
                let shown = candidates
                    .iter()
                    .map(|test| test.goals.iter().collect())
                    .collect();
                candidates.iter_mut().for_each(|test| {
                    test.goals = test.goals.iter().filter(|&goal| !is_judged[goal]).collect()
                });
                pool(candidates, shown, &is_judged)
            }
            Faults::Mutants => {
                let (_, mut killers) =
                    self.mutants.judge(&engine, &built, &tests, &report, true)?;
                killers.retain(|tests| !tests.is_empty());
                let mut shown = vec![Vec::new(); candidates.len()];
                killers.iter().enumerate().for_each(|(mutant, tests)| {
                    tests.iter().for_each(|&test| shown[test].push(mutant))
                });
                pool(
                    candidates,
                    shown,
                    &evaluation::deal(killers.len(), &mut random),
                )
            }
        };

        let experiment = Experiment::new(&pool, size, self.subjects as usize, seed);
        let mut strategies = vec![Strategy::Random];
        for strategy in if self.strategy.is_empty() {
            Strategy::built_in()
        } else {
            self.strategy.concat()
        } {
            strategies.extend((!strategies.contains(&strategy)).then_some(strategy));
        }
        let standings: Vec<Standing> = strategies
            .iter()
            .map(|strategy| experiment.judge(strategy, self.patience.strategy_timeout, stop))
            .collect::<Result<_>>()?;
        let document = json!({
            "schema": SCHEMA, "faults": self.faults, "fault_count": experiment.faults(), "pool": pool.len(),
            "size": size, "subjects": self.subjects, "seed": seed, "strategies": standings,
        });
        if let Some(folder) = &self.output {
            files::write(&folder.join("evaluation.json"), format!("{document:#}\n"))?;
            files::write_with(&folder.join("evaluation.csv"), |out| {
                evaluation::write_csv(&standings, out)
            })?;
            files::write(&folder.join("evaluation.svg"), evaluation::plot(&standings))?;
        }
        for standing in &standings {
            standing.failure.iter().for_each(|cause| {
                terminal::warn(&format!(
                    "{} failed {}: {cause}",
                    standing.strategy,
                    count(standing.failures, "time")
                ))
            });
        }
        if experiment.faults() == 0 {
            terminal::warn(
                "no test of the pool shows a fault, so the measures are undefined; try --faults mutants",
            );
        }
        if self.json {
            terminal::print_json(&document)
        } else {
            print_table(&standings)
        }
        .map(|()| Exit::Success)
    }
}

fn print_table(standings: &[Standing]) -> Result<()> {
    let row = |standing: &Standing, nth: usize| {
        let (measure, values) = standing.rows()[nth];
        let shown = |value: f64| {
            if measure.contains("time") {
                format!("{:.3} ms", 1e3 * value)
            } else {
                format!("{value:.3}")
            }
        };
        let [min, mean, max, std] = values
            .map_or([(); 4].map(|()| "undefined".to_owned()), |values| {
                values.map(shown)
            });
        [
            measure.to_owned(),
            quoted(&shortened(&standing.strategy, 40)),
            min,
            mean,
            max,
            std,
            standing.failures.to_string(),
        ]
    };
    let rows = (0..6).flat_map(|nth| standings.iter().map(move |standing| row(standing, nth)));
    terminal::print(|out| {
        terminal::table(
            [
                "MEASURE", "STRATEGY", "MIN", "MEAN", "MAX", "STD", "FAILURES",
            ],
            rows,
            out,
        )
    })
}
