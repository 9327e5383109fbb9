//! `suitecov prioritize`: the same tests, in an order that shows faults early.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use model::context::Context;
use model::error::Result;
use model::support::text::{self, count};

use super::arguments::{EngineArgs, SeedArg, SuiteArg, TaskArgs};
use super::exit::Exit;
use super::present::present;
use crate::commands::Prioritize;
use crate::commands::prioritize::Ordering;

#[derive(Args)]
pub struct StrategyTimeoutArg {
    /// Wall seconds for each phase of a cmd: strategy
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = text::parse_seconds)]
    pub strategy_timeout: Duration,
}

#[derive(Args)]
pub struct PrioritizeArgs {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    suite: SuiteArg,
    /// random, total, additional, cost-aware, diversity, history, or cmd:COMMAND
    #[arg(long, value_name = "NAME", default_value = "additional")]
    strategy: Ordering,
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

impl PrioritizeArgs {
    pub fn execute(&self, context: &Context) -> Result<Exit> {
        let options = self.engine.options(context)?;
        let (task, suite) = (self.task.load()?, self.suite.open()?);
        let request = Prioritize::builder()
            .task(task)
            .suite(&suite)
            .options(options)
            .strategy(self.strategy.clone())
            .output(&self.output)
            .history(&self.history)
            .maybe_matrix(self.matrix.as_deref())
            .seed(self.seed.seed)
            .strategy_timeout(self.timeout.strategy_timeout);

        present(request.build(), self.json, context, |reordered, out| {
            let Some(order) = &reordered.order else {
                return Ok(());
            };
            let (tests, output) = (count(order.len(), "test"), self.output.display());
            let strategy = &reordered.strategy;
            writeln!(out, "Wrote {tests} to {output}, ordered by {strategy}")
        })
    }
}
