//! `suitecov prioritize`: the same tests, in an order that shows faults early.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use serde_json::{Value, json};

use super::arguments::{EngineArgs, SeedArg, SuiteArg, TaskArgs};
use super::exit::Exit;
use super::terminal::{self, Terminal};
use crate::prioritize::Strategy;
use crate::prioritize::reorder::{self, Reordered, Request};
use crate::report::SCHEMA;
use crate::support::error::Result;
use crate::support::stop::Stop;
use crate::support::text::{self, count};

#[derive(Args)]
pub struct StrategyTimeoutArg {
    /// Wall seconds for each phase of a cmd: strategy
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = text::parse_seconds)]
    pub strategy_timeout: Duration,
}

#[derive(Args)]
pub struct Prioritize {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    suite: SuiteArg,
    /// random, total, additional, cost-aware, diversity, history, or cmd:COMMAND
    #[arg(long, value_name = "NAME", default_value = "additional")]
    strategy: Strategy,
    /// The new suite, a zip
    #[arg(long, short, value_name = "SUITE.zip")]
    output: PathBuf,
    /// An earlier report to learn from, for history and cmd:; may be repeated
    #[arg(long, value_name = "REPORT", required_if_eq("strategy", "history"))]
    history: Vec<PathBuf>,
    /// Take the coverage from this report of the suite (either format, or its folder), and run nothing
    #[arg(long, value_name = "REPORT")]
    matrix: Option<PathBuf>,
    #[command(flatten)]
    seed: SeedArg,
    #[command(flatten)]
    timeout: StrategyTimeoutArg,
    /// Print one JSON object instead of the summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Prioritize {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let options = self.engine.options()?;
        let reordered = reorder::run(&self.request()?, options, stop, &Terminal)?;

        let strategy = &self.strategy;
        if let Err(failure) = &reordered.order {
            terminal::error(&format!("the prioritiser {strategy} failed: {failure}"));
        }

        if self.json {
            terminal::print_json(&self.to_json(&reordered))?;
        } else if let Ok(order) = &reordered.order {
            let tests = count(order.len(), "test");
            let output = self.output.display();
            terminal::print(|out| {
                writeln!(out, "Wrote {tests} to {output}, ordered by {strategy}")
            })?;
        }
        Ok(Exit::unless(reordered.order.is_err()))
    }

    fn request(&self) -> Result<Request> {
        Ok(Request {
            task: self.task.load()?,
            suite: self.suite.suite.clone(),
            strategy: self.strategy.clone(),
            output: self.output.clone(),
            history: self.history.clone(),
            matrix: self.matrix.clone(),
            seed: self.seed.seed,
            strategy_timeout: self.timeout.strategy_timeout,
        })
    }

    fn to_json(&self, reordered: &Reordered) -> Value {
        let order = reordered.order.as_ref();
        json!({
            "schema": SCHEMA,
            "strategy": self.strategy.to_string(),
            "order": order.ok(),
            "seconds": reordered.seconds,
            "failure": order.err().map(ToString::to_string),
        })
    }
}
