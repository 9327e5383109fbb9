//! `suitecov run`: the main job.

use std::path::PathBuf;

use clap::Args;

use super::arguments::{EngineArgs, RulesArg, SuiteArg, TaskArgs};
use super::{Exit, terminal};
use crate::diagnose::disagreement;
use crate::diagnose::trust::Audit;
use crate::engine::{Built, Engine, Options};
use crate::report::{Format, Report, Verdict, json, summary};
use crate::suite::{Suite, Tests};
use crate::support::error::{Error, Result};
use crate::support::stop::Stop;

#[derive(Args)]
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
    /// Also write these formats to the output folder, separated by commas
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
    #[arg(long)]
    check_flaky: bool,
    /// Replay the tests under ASan and UBSan, and name those with undefined behaviour
    #[arg(long)]
    sanitize: bool,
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

    /// Says so if coverage is too low. A figure that is printed as the threshold meets it.
    pub fn falls_short(&self, report: &Report) -> bool {
        let score = report.coverage.score;
        let shown = if score.covered < score.total {
            score.rounded().parse().unwrap_or(0.0f64).min(99.99)
        } else {
            score.percent
        };
        let short = self
            .fail_under
            .filter(|&least| score.percent.max(shown) < least);
        short
            .inspect(|least| {
                terminal::error(&format!(
                    "coverage is {}%, below --fail-under {least}",
                    score.rounded()
                ))
            })
            .is_some()
    }
}

pub fn measure(engine: &Engine, built: &Built, tests: &Tests) -> Result<Report> {
    engine.measure(built, tests, &terminal::Terminal)
}

pub fn measure_all<'s>(
    engine: &Engine,
    task: crate::Task,
    suite: &'s Suite,
) -> Result<(Built, Tests<'s>, Report)> {
    let measured = engine.measure_all(task, suite, &terminal::Terminal)?;
    Ok((measured.built, measured.tests, measured.report))
}

pub fn warn(report: &Report) {
    crate::engine::pass_on_warnings(report, &terminal::Terminal);
}

impl Run {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let audits = self.check_flaky || self.sanitize;
        let engine = Engine::new(
            Options {
                stop_early: !self.no_stop && !audits,
                ..self.engine.over(&self.rules.defaults())?
            },
            stop,
        );
        let (task, suite) = (self.task.load()?, Suite::open(&self.suite.suite)?);

        self.output
            .iter()
            .try_for_each(|folder| crate::support::files::make_folder(folder))?;
        let (built, tests) = engine.prepare(task, &suite)?;
        let mut report = measure(&engine.within_rules(&built), &built, &tests)?;
        self.diagnose(&engine, &built, &tests, &mut report);
        warn(&report);

        let mut formats = [&[Format::Json, Format::Html], &self.report[..]].concat();
        formats.sort_unstable();
        formats.dedup();
        let saved = self.output.iter().try_for_each(|folder| {
            formats
                .iter()
                .try_for_each(|format| format.save(&report, folder))
        });
        self.verdict.print(&report)?;
        let failure = built.failure().or(saved.err());
        // The process is about to end, and freeing a large syntax tree node by node is slow.
        std::mem::forget(built);
        if let Some(error) = failure {
            terminal::error(&error.to_string());
            return Ok(Exit::of(&error));
        }
        Ok(Exit::unless(
            self.verdict.falls_short(&report) || report.verdict == Verdict::Unknown,
        ))
    }

    /// A diagnosis that fails takes nothing from the result, and becomes a warning.
    fn diagnose(&self, engine: &Engine, built: &Built, tests: &Tests, report: &mut Report) {
        let mut warnings = Vec::new();
        let mut noted = |what: &str, error: Error| warnings.push(format!("{what} failed: {error}"));
        let parting = disagreement::find(engine, built, tests, report)
            .map_err(|error| noted("tracing where the backends disagree", error));
        let (mut flaky, mut undefined) = (None, None);
        if let Some((build, matrix)) = report
            .coverage
            .backend
            .and_then(|backend| built.get(backend))
            .zip(report.matrix())
        {
            let audit = Audit::new(engine, built, tests, build, matrix);
            flaky = self
                .check_flaky
                .then(|| {
                    audit
                        .flaky(true)
                        .map_err(|error| noted("--check-flaky", error))
                        .ok()
                })
                .flatten();
            undefined = self
                .sanitize
                .then(|| {
                    audit
                        .undefined_behaviour()
                        .map_err(|error| noted("--sanitize", error))
                        .ok()
                })
                .flatten();
        }
        (
            report.disagreement,
            report.flaky,
            report.undefined_behaviour,
        ) = (parting.ok().flatten(), flaky, undefined);
        report.warnings.append(&mut warnings);
    }
}
