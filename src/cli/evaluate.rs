//! `suitecov evaluate`: which strategy orders tests best.

use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;
use model::context::Context;
use model::error::Result;
use model::support::text::{self, quoted, shortened};
use strum::VariantArray;

use super::arguments::{EngineArgs, SuiteArg, TaskArgs};
use super::choice::choice;
use super::exit::Exit;
use super::mutate::MutantArgs;
use super::present::present;
use super::prioritize::StrategyTimeoutArg;
use super::terminal;
use crate::commands::Evaluate;
use crate::commands::prioritize::Ordering;
use crate::commands::prioritize::evaluation::{Faults, Measure, StrategyResult};

const COLUMNS: [&str; 7] = [
    "MEASURE", "STRATEGY", "MIN", "MEAN", "MAX", "STD", "FAILURES",
];

#[derive(Args)]
#[command(mut_arg("suite", |suite| suite.help("The pool of tests: a zip file or a folder")))]
pub struct EvaluateArgs {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    suite: SuiteArg,
    /// Strategies, separated by commas, or one cmd:COMMAND; may be repeated [default: all built in]
    #[arg(long, value_name = "LIST", value_parser = Ordering::parse_list)]
    strategy: Vec<std::vec::Vec<Ordering>>,
    /// What counts as a fault
    #[arg(long, default_value = "failing", value_parser = choice::<Faults>())]
    faults: Faults,
    /// The tests in a subject [default: half the pool]
    #[arg(long, value_name = "N", value_parser = text::parse_count)]
    size: Option<NonZero<usize>>,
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

impl EvaluateArgs {
    pub fn execute(&self, context: &Context) -> Result<Exit> {
        let options = self.engine.options(context)?;
        let (task, suite) = (self.task.load()?, self.suite.open()?);
        let request = Evaluate::builder()
            .task(task)
            .suite(&suite)
            .options(options)
            .strategies(self.strategy.concat())
            .faults(self.faults)
            .maybe_size(self.size)
            .subjects(self.subjects as usize)
            .sample(self.mutants.sample())
            .strategy_timeout(self.timeout.strategy_timeout)
            .maybe_output(self.output.as_deref());

        present(request.build(), self.json, context, |evaluation, out| {
            write_table(&evaluation.strategies, out)
        })
    }
}

/// Writes the rows of one measure together, so that the strategies are easy to compare.
fn write_table(results: &[StrategyResult], out: &mut dyn Write) -> io::Result<()> {
    let mut rows = Vec::new();
    for &measure in Measure::VARIANTS {
        rows.extend(results.iter().map(|result| row(measure, result)));
    }
    terminal::table(COLUMNS, rows.into_iter(), out)
}

fn row(measure: Measure, result: &StrategyResult) -> [String; COLUMNS.len()] {
    let [min, mean, max, std] = match result.statistics(measure) {
        Some(statistics) => statistics.columns().map(|value| cell(measure, value)),
        None => ["undefined"; 4].map(str::to_owned),
    };

    let name = measure.to_string();
    let strategy = quoted(&shortened(&result.strategy, 40));
    let failures = result.failures.len().to_string();
    [name, strategy, min, mean, max, std, failures]
}

fn cell(measure: Measure, value: f64) -> String {
    if measure.is_time() {
        format!("{:.3} ms", 1e3 * value)
    } else {
        format!("{value:.3}")
    }
}
