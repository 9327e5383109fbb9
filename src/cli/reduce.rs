//! `suitecov reduce`: a smaller suite with the same coverage.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::arguments::{EngineArgs, SuiteArg, TaskArgs};
use super::exit::Exit;
use super::terminal::{self, Terminal};
use crate::reduction::{Reduced, Reduction, Strategy};
use crate::report::SCHEMA;
use crate::support::error::Result;
use crate::support::stop::Stop;
use crate::support::text::{count, quoted};

#[derive(Args)]
pub struct Reduce {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    suite: SuiteArg,
    /// The new suite: a zip if the name ends in .zip, otherwise a folder
    #[arg(long, short, value_name = "SUITE")]
    output: PathBuf,
    /// How to choose the tests
    #[arg(long, default_value = "greedy")]
    strategy: Strategy,
    /// Print one JSON object instead of the summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Reduce {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let reduction = Reduction {
            options: self.engine.options()?,
            task: self.task.load()?,
            suite: &self.suite.open()?,
            strategy: self.strategy,
            output: &self.output,
        };
        let Reduced { report, kept } = reduction.run(stop, &Terminal)?;

        if self.json {
            terminal::print_json(&json!({
                "schema": SCHEMA,
                "verdict": report.verdict,
                "coverage": report.coverage,
                "tests_in_suite": report.suite.tests,
                "kept": kept,
                "output": self.output.to_string_lossy(),
            }))?;
        } else {
            let (all, place) = (count(report.suite.tests, "test"), self.output.display());
            terminal::print(|out| {
                writeln!(out, "Kept {} of {all} in {place}", kept.len())?;
                writeln!(out, "{}", quoted(&report.headline()))
            })?;
        }
        Ok(Exit::Success)
    }
}
