//! `suitecov mutate`: the faults that a suite would notice.

use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;
use model::context::Context;
use model::error::Result;
use model::support::text;

use super::arguments::{EngineArgs, SeedArg, SuiteArg, TaskArgs};
use super::exit::Exit;
use super::present::present;
use super::summary;
use crate::commands::{Mutate, Validated};
use crate::passes::mutation::Sample;

#[derive(Args)]
pub struct MutantArgs {
    /// Use a random sample of this many mutants
    #[arg(long, value_name = "N", value_parser = text::parse_count)]
    max_mutants: Option<NonZero<usize>>,
    #[command(flatten)]
    pub seed: SeedArg,
}

impl MutantArgs {
    pub fn sample(&self) -> Sample {
        Sample {
            most: self.max_mutants.map(NonZero::get),
            seed: self.seed.seed,
        }
    }
}

#[derive(Args)]
pub struct MutateArgs {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    suite: SuiteArg,
    /// Write report.json and report.html to this folder
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    mutants: MutantArgs,
    /// Print one JSON object instead of the list
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

impl MutateArgs {
    pub fn execute(&self, context: &Context) -> Result<Exit> {
        let (options, task, suite) = (
            self.engine.options(context)?,
            self.task.load()?,
            self.suite.open()?,
        );
        let request = Mutate::builder()
            .task(task)
            .suite(&suite)
            .options(options)
            .sample(self.mutants.sample())
            .maybe_output(self.output.as_deref());

        present(
            request.build(),
            self.json,
            context,
            |Validated { report, .. }, out| {
                report.mutants.iter().try_for_each(|mutants| {
                    summary::write_mutants(mutants, &report.program.path, out)
                })
            },
        )
    }
}
