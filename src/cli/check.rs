//! `suitecov check`: the CI of a benchmark repository.

use std::path::PathBuf;

use clap::Args;
use serde_json::{Value, json};

use super::arguments::EngineArgs;
use super::exit::Exit;
use super::terminal::{self, Terminal};
use crate::check::{self, BaselineUse, Checked, Request, render};
use crate::report::SCHEMA;
use crate::suite::store::Named;
use crate::support::error::Result;
use crate::support::files;
use crate::support::stop::Stop;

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
    /// Write junit.xml and summary.md to this folder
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
        let checked = check::run(&self.request(), self.engine.options()?, stop, &Terminal)?;

        if self.json {
            terminal::print_json(&to_json(&checked))?;
        } else {
            terminal::print(|out| render::text(&checked, out))?;
        }
        Ok(Exit::unless(check::rejected(&checked) > 0))
    }

    fn request(&self) -> Request {
        let baseline_use = if self.update_baseline {
            BaselineUse::Update
        } else {
            BaselineUse::Compare
        };

        Request {
            paths: self.paths.clone(),
            changed_since: self.changed_since.clone(),
            suites: self.suites.clone(),
            baseline: self.baseline.clone().map(baseline_use),
            output: self.output.clone(),
        }
    }
}

fn to_json(checked: &[Checked]) -> Value {
    let task_to_json = |checked: &Checked| {
        json!({
            "task": files::shown(&checked.task),
            "findings": checked.findings,
        })
    };
    let tasks: Vec<Value> = checked.iter().map(task_to_json).collect();

    json!({
        "schema": SCHEMA,
        "rejected": check::rejected(checked),
        "tasks": tasks,
    })
}
