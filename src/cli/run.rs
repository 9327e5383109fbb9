//! `suitecov run`: the main job.

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use super::arguments::{AttainableArgs, EngineArgs, RulesArg, SuiteArg, TaskArgs};
use super::exit::Exit;
use super::terminal::{self, Terminal};
use crate::engine::Options;
use crate::report::{Format, Report, Verdict, json, summary};
use crate::support::error::Result;
use crate::support::stop::Stop;
use crate::support::text::count;
use crate::validation::{Validated, Validation};

#[derive(Args)]
#[command(group(ArgGroup::new("audits").multiple(true)))]
pub struct Run {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    suite: SuiteArg,
    /// Go on after the error is hit or coverage is full
    #[arg(long)]
    no_stop: bool,
    /// Write report.json and report.html to this folder
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Also write these formats to the output folder, separated by commas. `compact` takes the place of report.json, unless `json` is named too
    #[arg(
        long,
        value_name = "FORMATS",
        value_delimiter = ',',
        requires = "output"
    )]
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
    rules: RulesArg,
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
    fail_under: Option<f64>,
}

fn parse_percent(text: &str) -> Result<f64, String> {
    let percent = text
        .trim_end_matches('%')
        .parse()
        .ok()
        .filter(|percent| (0.0..=100.0).contains(percent));
    percent.ok_or_else(|| "expected a number from 0 to 100".to_owned())
}

impl VerdictArgs {
    pub fn print(&self, report: &Report) -> Result<()> {
        terminal::print(|out| {
            if self.json {
                json::write_brief(report, out)
            } else {
                summary::write(report, out)
            }
        })
    }

    /// Whether coverage is too low, which it also says.
    pub fn falls_short(&self, report: &Report) -> bool {
        let score = report.coverage.score;
        let Some(least) = self.fail_under.filter(|&least| !score.meets(least)) else {
            return false;
        };

        let shown = score.rounded();
        terminal::error(&format!("coverage is {shown}%, below --fail-under {least}"));
        true
    }
}

impl Run {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let validation = Validation {
            options: Options {
                stop_early: !self.no_stop,
                ..self
                    .attainable
                    .apply(self.engine.over(&self.rules.defaults())?)
            },
            task: self.task.load()?,
            suite: &self.suite.open()?,
            check_flaky: self.check_flaky,
            sanitize: self.sanitize,
            output: self.output.as_deref(),
            formats: &self.report,
        };
        let Validated { report, failure } = validation.run(stop, &Terminal)?;

        self.verdict.print(&report)?;
        if let Some(error) = failure {
            terminal::error(&error.to_string());
            return Ok(Exit::of(&error));
        }

        let falls_short = self.verdict.falls_short(&report);
        match self.judge_audits(&report) {
            Exit::Success => Ok(Exit::unless(
                falls_short || report.verdict == Verdict::Unknown,
            )),
            failure => Ok(failure),
        }
    }

    /// The status that `--strict` gives the audits. It also says why they fail.
    fn judge_audits(&self, report: &Report) -> Exit {
        let audits = [
            ("--check-flaky", self.check_flaky, &report.flaky),
            ("--sanitize", self.sanitize, &report.undefined_behaviour),
        ];

        let mut exit = Exit::Success;
        for (flag, is_asked_for, suspects) in audits {
            match suspects.as_deref() {
                _ if !self.strict || !is_asked_for => {}
                Some([]) => {}
                Some(suspects) => {
                    let tests = count(suspects.len(), "test");
                    terminal::error(&format!("{flag} names {tests}, and --strict is given"));
                    exit = Exit::No;
                }
                None => {
                    terminal::error(&format!("{flag} was not done, and --strict is given"));
                    return Exit::ToolFailed;
                }
            }
        }
        exit
    }
}
