//! `suitecov reduce`: a smaller suite with the same coverage.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::arguments::{EngineArgs, SuiteArg, TaskArgs};
use super::{Exit, run, terminal};
use crate::engine::{Engine, Options};
use crate::reduction::{self, Strategy};
use crate::report::SCHEMA;
use crate::suite::Suite;
use crate::suite::write::{self, Provenance};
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
        let engine = Engine::new(
            Options {
                stop_early: false,
                ..self.engine.options()?
            },
            stop,
        );
        let (task, suite) = (self.task.load()?, Suite::open(&self.suite.suite)?);
        let (built, tests, report) = run::measure_all(&engine, task, &suite)?;
        let criterion = &engine.options.criterion;
        let chosen = reduction::choose(&report, &built, criterion, self.strategy);
        write::copy(
            &tests,
            &chosen,
            &Provenance {
                producer: "suitecov",
                task: &built.task,
                criterion,
            },
            &self.output,
        )?;
        let names: Vec<&str> = chosen.iter().map(|&test| &*tests.list[test].name).collect();
        let dropped: Vec<&str> = chosen
            .iter()
            .map(|&test| &tests.list[test])
            .filter(|test| test.dropped_by_testcov.is_some())
            .map(|test| &*test.name)
            .collect();
        if !dropped.is_empty() {
            terminal::warn(&format!(
                "TestCov would drop {}, as it does in the original; see `suitecov lint`",
                crate::support::text::some_of(&dropped, 5)
            ));
        }
        if self.json {
            terminal::print_json(&json!({
                "schema": SCHEMA, "verdict": report.verdict, "coverage": report.coverage,
                "tests_in_suite": tests.list.len(), "kept": names, "output": self.output.to_string_lossy(),
            }))?;
        } else {
            let (all, place) = (count(tests.list.len(), "test"), self.output.display());
            terminal::print(|out| {
                writeln!(
                    out,
                    "Kept {} of {all} in {place}\n{}",
                    names.len(),
                    quoted(&report.headline())
                )
            })?;
        }
        Ok(Exit::Success)
    }
}
