//! `suitecov reduce`: a smaller suite with the same coverage.

use std::path::PathBuf;

use clap::Args;
use model::context::Context;
use model::error::Result;
use model::support::text::{count, quoted};

use super::arguments::{EngineArgs, SuiteArg, TaskArgs};
use super::choice::choice;
use super::exit::Exit;
use super::present::present;
use crate::commands::{Reduce, Reduced};
use crate::passes::reduction::Reduction;

#[derive(Args)]
pub struct ReduceArgs {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    suite: SuiteArg,
    /// The new suite: a zip if the name ends in .zip, otherwise a folder
    #[arg(long, short, value_name = "SUITE")]
    output: PathBuf,
    /// How to choose the tests
    #[arg(long, default_value = "greedy", value_parser = choice::<Reduction>())]
    strategy: Reduction,
    /// Print one JSON object instead of the summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

impl ReduceArgs {
    pub fn execute(&self, context: &Context) -> Result<Exit> {
        let (options, task, suite) = (
            self.engine.options(context)?,
            self.task.load()?,
            self.suite.open()?,
        );
        let request = Reduce::builder()
            .task(task)
            .suite(&suite)
            .options(options)
            .strategy(self.strategy)
            .output(&self.output);

        present(request.build(), self.json, context, |reduced, out| {
            let Reduced {
                report,
                kept,
                output,
            } = reduced;
            let all = count(report.suite.tests, "test");
            writeln!(out, "Kept {} of {all} in {output}", kept.len())?;
            writeln!(out, "{}", quoted(&report.headline()))
        })
    }
}
