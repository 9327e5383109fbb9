//! `suitecov generate`: tests for the open goals.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use model::context::Context;
use model::error::Result;
use model::support::text::{self, count, quoted};

use super::arguments::{AttainableArgs, EngineArgs, SeedArg, TaskArgs};
use super::choice::choice;
use super::exit::Exit;
use super::present::present;
use super::summary;
use crate::commands::{Generate, Written};
use crate::search::Strategy;
use crate::search::new_suite::NewSuite;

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

/// Says what a new suite achieves.
pub fn write_suite(suite: &Written, out: &mut dyn Write) -> io::Result<()> {
    let Written { report, output, .. } = suite;
    match (suite.written, report.suite.tests) {
        (true, tests) => writeln!(out, "Wrote {} to {output}", count(tests, "test"))?,
        (false, 0) => writeln!(out, "Found no test, so {output} is left as it was")?,
        (false, _) => writeln!(out, "{output} is left as it was")?,
    }

    writeln!(out, "{}", quoted(&report.headline()))?;
    summary::write_attainable(report, out)
}

#[derive(Args)]
pub struct GenerateArgs {
    #[command(flatten)]
    find: FindArgs,
    /// Wall seconds for all the work, building included. With --attainable, the --proof-time comes on top
    #[arg(long, value_name = "SECONDS", value_parser = text::parse_seconds, required_unless_present = "executions")]
    time: Option<Duration>,
    /// Stop the search after this many runs. With a seed and one job it then repeats exactly
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    executions: Option<u64>,
    /// How to find tests
    #[arg(long, default_value = "search", value_parser = choice::<Strategy>())]
    strategy: Strategy,
    #[command(flatten)]
    attainable: AttainableArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

impl GenerateArgs {
    pub fn execute(&self, context: &Context) -> Result<Exit> {
        let request = Generate::builder()
            .task(self.find.task.load()?)
            .options(self.attainable.apply(self.engine.options(context)?))
            .suite(self.find.new_suite())
            .strategy(self.strategy)
            .seed(self.find.seed.seed)
            .maybe_time(self.time)
            .maybe_executions(self.executions);

        present(
            request.build(),
            self.find.json,
            context,
            |generated, out| write_suite(&generated.suite, out),
        )
    }
}
