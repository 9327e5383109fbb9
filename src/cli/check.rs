//! `suitecov check`: the CI of a benchmark repository.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use serde_json::{Value, json};

use super::arguments::EngineArgs;
use super::exit::Exit;
use super::terminal::{self, Terminal};
use crate::check::{self, BaselineUse, Checked, Request, Results, Warnings, render};
use crate::report::SCHEMA;
use crate::suite::store::Named;
use crate::support::error::Result;
use crate::support::stop::Stop;
use crate::support::{files, text};

#[derive(Args)]
#[command(mut_arg("goal", |goal| goal.hide(true)), mut_arg("budget", |budget| budget.hide(true)))]
pub struct Check {
    /// Task definitions, .set files, folders or BenchExec benchmark definitions
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Check only the tasks that changed since this git revision
    #[arg(long, value_name = "REV")]
    changed_since: Option<String>,
    /// Replay the suites in this folder; may be repeated
    #[arg(long, value_name = "[NAME=]DIR")]
    suites: Vec<Named>,
    /// Fail where the suites do worse than this file says
    #[arg(long, value_name = "FILE", requires = "suites")]
    baseline: Option<PathBuf>,
    /// Write what the suites achieve to the baseline instead
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
    /// Generate tests for each task for this long, and look for wrong verdicts, undefined behaviour and trivial tasks
    #[arg(long, value_name = "SECONDS", value_parser = text::parse_seconds)]
    search: Option<Duration>,
    /// Make every warning an error
    #[arg(long)]
    strict: bool,
    /// Write junit.xml, summary.md and the test of each finding to this folder
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Print one JSON object instead of the list
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Check {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let results = check::run(&self.request(), self.engine.options()?, stop, &Terminal)?;

        if self.json {
            terminal::print_json(&to_json(&results))?;
        } else {
            terminal::print(|out| render::text(&results, out))?;
        }
        Ok(Exit::unless(results.has_error()))
    }

    fn request(&self) -> Request {
        let baseline_use = if self.update_baseline {
            BaselineUse::Update
        } else {
            BaselineUse::Compare
        };

        let warnings = if self.strict {
            Warnings::Rejected
        } else {
            Warnings::Allowed
        };

        Request {
            paths: self.paths.clone(),
            changed_since: self.changed_since.clone(),
            suites: self.suites.clone(),
            baseline: self.baseline.clone().map(baseline_use),
            search_time: self.search,
            warnings,
            output: self.output.clone(),
        }
    }
}

fn to_json(results: &Results) -> Value {
    let task_to_json = |checked: &Checked| {
        json!({
            "task": files::shown(&checked.task),
            "findings": checked.findings,
        })
    };
    let tasks: Vec<Value> = results.tasks.iter().map(task_to_json).collect();

    json!({
        "schema": SCHEMA,
        "rejected": results.rejected(),
        "warnings": results.warnings(),
        "tasks": tasks,
        "findings": results.other_findings,
    })
}
