//! `suitecov mutate`: the faults that a suite would notice.

use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;

use super::arguments::{EngineArgs, SeedArg, SuiteArg, TaskArgs};
use super::exit::Exit;
use super::terminal::{self, Terminal};
use crate::mutation::{MutationAnalysis, Sample};
use crate::report::json;
use crate::support::error::Result;
use crate::support::stop::Stop;
use crate::support::text;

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
pub struct Mutate {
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

impl Mutate {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let analysis = MutationAnalysis {
            options: self.engine.options()?,
            task: self.task.load()?,
            suite: &self.suite.open()?,
            sample: self.mutants.sample(),
            output: self.output.as_deref(),
        };
        let (report, mutants) = analysis.run(stop, &Terminal)?;

        if self.json {
            terminal::print(|out| json::write_brief(&report, out))?;
        } else {
            terminal::print(|out| mutants.write(&report.program.path, out))?;
        }
        Ok(Exit::Success)
    }
}
