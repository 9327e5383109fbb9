//! `suitecov evaluate`: which strategy orders tests best.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;

use super::arguments::{EngineArgs, SuiteArg, TaskArgs};
use super::exit::Exit;
use super::mutate::MutantArgs;
use super::prioritize::StrategyTimeoutArg;
use super::terminal::{self, Terminal};
use crate::prioritize::Strategy;
use crate::prioritize::evaluation::{self, Faults, Measure, Request, Standing};
use crate::support::error::Result;
use crate::support::stop::Stop;
use crate::support::text::{quoted, shortened};

const COLUMNS: [&str; 7] = [
    "MEASURE", "STRATEGY", "MIN", "MEAN", "MAX", "STD", "FAILURES",
];

#[derive(Args)]
#[command(mut_arg("suite", |suite| suite.help("The pool of tests: a zip file or a folder")))]
pub struct Evaluate {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    suite: SuiteArg,
    /// Strategies, separated by commas, or one cmd:COMMAND; may be repeated [default: all built in]
    #[arg(long, value_name = "LIST", value_parser = Strategy::parse_list)]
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
    timeout: StrategyTimeoutArg,
    /// Print one JSON object instead of the table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Evaluate {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let options = self.engine.options()?;
        let evaluation = evaluation::run(&self.request()?, options, stop, &Terminal)?;

        if self.json {
            terminal::print_json(&evaluation.to_json())?;
        } else {
            terminal::print(|out| write_table(&evaluation.standings, out))?;
        }
        Ok(Exit::Success)
    }

    fn request(&self) -> Result<Request> {
        let sample = self.mutants.sample();
        Ok(Request {
            task: self.task.load()?,
            suite: self.suite.suite.clone(),
            strategies: self.strategy.concat(),
            faults: self.faults,
            size: self.size.map(|size| size as usize),
            subjects: self.subjects as usize,
            max_mutants: sample.most,
            seed: sample.seed,
            strategy_timeout: self.timeout.strategy_timeout,
            output: self.output.clone(),
        })
    }
}

/// Writes the rows of one measure together, so that the strategies are easy to compare.
fn write_table(standings: &[Standing], out: &mut dyn Write) -> io::Result<()> {
    let mut rows = Vec::new();
    for measure in Measure::ALL {
        rows.extend(standings.iter().map(|standing| row(measure, standing)));
    }
    terminal::table(COLUMNS, rows.into_iter(), out)
}

fn row(measure: Measure, standing: &Standing) -> [String; COLUMNS.len()] {
    let [min, mean, max, std] = match standing.statistics(measure) {
        Some(statistics) => statistics.columns().map(|value| cell(measure, value)),
        None => ["undefined"; 4].map(str::to_owned),
    };

    let name = measure.name().to_owned();
    let strategy = quoted(&shortened(&standing.strategy, 40));
    let failures = standing.failures.len().to_string();
    [name, strategy, min, mean, max, std, failures]
}

fn cell(measure: Measure, value: f64) -> String {
    if measure.is_time() {
        format!("{:.3} ms", 1e3 * value)
    } else {
        format!("{value:.3}")
    }
}
