//! `suitecov generate`: tests for the open goals.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use serde_json::{Value, json};

use super::arguments::{AttainableArgs, EngineArgs, SeedArg, TaskArgs};
use super::exit::Exit;
use super::terminal::{self, Terminal};
use crate::generate::{Generated, Generation, Strategy};
use crate::new_suite::NewSuite;
use crate::output::Saved;
use crate::report::{Report, SCHEMA, summary};
use crate::support::error::Result;
use crate::support::stop::Stop;
use crate::support::text::{self, count, quoted};

/// The flags of every command that makes a suite of new tests.
#[derive(Args)]
pub struct FindArgs {
    #[command(flatten)]
    pub task: TaskArgs,
    /// Start from this suite. The new one covers all that it does
    #[arg(long, value_name = "SUITE")]
    from: Option<PathBuf>,
    /// The new suite: a zip if the name ends in .zip, otherwise a folder
    #[arg(long, short, value_name = "SUITE")]
    pub output: PathBuf,
    #[command(flatten)]
    pub seed: SeedArg,
    /// Keep tests whose coverage depends on addresses or on uninitialised memory
    #[arg(long)]
    keep_flaky: bool,
    /// Print one JSON object instead of the summary
    #[arg(long)]
    pub json: bool,
}

impl FindArgs {
    pub fn new_suite(&self) -> NewSuite<'_> {
        NewSuite {
            from: self.from.as_deref(),
            output: &self.output,
            keep_flaky: self.keep_flaky,
        }
    }
}

/// Prints a JSON object of what a new suite achieves. `keys` are those of the command itself.
pub fn print_json(report: &Report, output: &Path, saved: Saved, mut keys: Value) -> Result<()> {
    keys["schema"] = json!(SCHEMA);
    keys["verdict"] = json!(report.verdict);
    keys["coverage"] = json!(report.coverage);
    if let Some(attainable) = &report.attainable {
        keys["attainable"] = json!(attainable);
    }
    keys["tests_in_suite"] = json!(report.suite.tests);
    keys["written"] = json!(saved == Saved::Written);
    keys["output"] = json!(output.to_string_lossy());

    terminal::print_json(&keys)
}

/// Says what a new suite achieves.
pub fn print_summary(report: &Report, output: &Path, saved: Saved) -> Result<()> {
    let (tests, output) = (count(report.suite.tests, "test"), output.display());

    terminal::print(|out| {
        match saved {
            Saved::Written => writeln!(out, "Wrote {tests} to {output}")?,
            Saved::EarlierKept => writeln!(out, "Found no test, so {output} is left as it was")?,
        }
        writeln!(out, "{}", quoted(&report.headline()))?;
        summary::write_attainable(report, out)
    })
}

#[derive(Args)]
pub struct Generate {
    #[command(flatten)]
    find: FindArgs,
    /// Wall seconds for all the work, building included. With --attainable, the --proof-time comes on top
    #[arg(long, value_name = "SECONDS", value_parser = text::parse_seconds, required_unless_present = "executions")]
    time: Option<Duration>,
    /// Stop the search after this many runs. With a seed and one job it then repeats exactly
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    executions: Option<u64>,
    /// How to find tests
    #[arg(long, default_value = "search")]
    strategy: Strategy,
    #[command(flatten)]
    attainable: AttainableArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Generate {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let generation = Generation {
            task: self.find.task.load()?,
            options: self.attainable.apply(self.engine.options()?),
            suite: self.find.new_suite(),
            strategy: self.strategy,
            seed: self.find.seed.seed,
            time: self.time,
            executions: self.executions,
        };
        let Generated { suite, executions } = generation.run(stop, &Terminal)?;

        if self.find.json {
            let keys = json!({ "executions": executions, "flaky_dropped": suite.flaky_dropped });
            print_json(&suite.report, &self.find.output, suite.saved, keys)?;
        } else {
            print_summary(&suite.report, &self.find.output, suite.saved)?;
        }
        Ok(Exit::unless(suite.falls_short()))
    }
}
