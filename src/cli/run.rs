//! `suitecov run`: the main job.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args};
use model::context::Context;
use model::error::{Error, Result};
use model::support::text;

use super::arguments::{AttainableArgs, EngineArgs, SuiteArg, TaskArgs};
use super::choice::choice;
use super::exit::Exit;
use super::present::present;
use super::summary;
use crate::commands::Run;
use crate::engine::Options;
use crate::report::Format;
use crate::search::DEFAULT_EXPLAIN_TIME;

#[derive(Args)]
#[command(group(ArgGroup::new("audits").multiple(true)))]
pub struct RunArgs {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    suite: SuiteArg,
    /// Go on after the error is hit or coverage is full
    #[arg(long)]
    no_stop: bool,
    /// For each missed goal whose decision was reached, name the nearest test, and search for inputs that cover the goal
    #[arg(long)]
    explain: bool,
    /// Wall seconds for --explain [default: 5]
    #[arg(long, value_name = "SECONDS", value_parser = text::parse_seconds, requires = "explain")]
    explain_time: Option<Duration>,
    /// Write report.json and report.html to this folder
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Also write these formats to the output folder, separated by commas. `compact` takes the place of report.json, unless `json` is named too
    #[arg(
        long,
        value_name = "FORMATS",
        value_delimiter = ',',
        requires = "output", value_parser = choice::<Format>())]
    report: Vec<Format>,
    #[command(flatten)]
    verdict: VerdictArgs,
    /// Repeat the tests with other addresses and other uninitialised memory, and name those whose coverage changes
    #[arg(long, group = "audits")]
    check_flaky: bool,
    /// Replay the tests under ASan and UBSan, and name those with undefined behaviour
    #[arg(long, group = "audits")]
    sanitize: bool,
    /// Exit with 1 if --check-flaky or --sanitize names a test, and with 3 if either cannot be done
    #[arg(long, requires = "audits")]
    strict: bool,
    #[command(flatten)]
    attainable: AttainableArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

/// How a report is told and judged.
#[derive(Args)]
pub struct VerdictArgs {
    /// Print one JSON object instead of the summary
    #[arg(long)]
    pub json: bool,
    /// Exit with 1 if coverage is below this
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    pub fail_under: Option<f64>,
}

fn parse_percent(text: &str) -> Result<f64, String> {
    let percent = text
        .trim_end_matches('%')
        .parse()
        .ok()
        .filter(|percent| (0.0..=100.0).contains(percent));
    percent.ok_or_else(|| "expected a number from 0 to 100".to_owned())
}

impl RunArgs {
    pub fn execute(&self, context: &Context) -> Result<Exit> {
        let options = Options {
            stop_early: !self.no_stop,
            ..self.attainable.apply(self.engine.options(context)?)
        };
        if let Some(list) = self.task.list_of_tasks() {
            let cause = "is a list of tasks; give one task, or validate them all with `suitecov batch --tasks`";
            return Err(Error::input(list, cause));
        }
        let (task, suite) = (self.task.load()?, self.suite.open()?);
        let has_definition = task.definition.is_some();
        let explain_time = self.explain_time.unwrap_or(DEFAULT_EXPLAIN_TIME);

        let request = Run::builder()
            .task(task)
            .suite(&suite)
            .options(options)
            .check_flaky(self.check_flaky)
            .sanitize(self.sanitize)
            .strict(self.strict)
            .maybe_explain(self.explain.then_some(explain_time))
            .maybe_fail_under(self.verdict.fail_under)
            .maybe_output(self.output.as_deref())
            .without_hash(!self.verdict.json)
            .formats(&self.report);

        present(
            request.build(),
            self.verdict.json,
            context,
            |validated, out| summary::write(&validated.report, has_definition, out),
        )
    }
}
