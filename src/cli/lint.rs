//! `suitecov lint`: what in a suite would cost points.

use std::path::PathBuf;

use clap::Args;
use console::style;
use serde_json::json;

use super::arguments::{EngineArgs, ModelArgs, SuiteArg};
use super::{Exit, replay, terminal};
use crate::diagnose::lint::{self, Finding, Subject};
use crate::report::SCHEMA;
use crate::suite::Suite;
use crate::support::error::Result;
use crate::support::stop::Stop;
use crate::support::text::{count, one_line, quoted};
use crate::task::Task;

#[derive(Args)]
pub struct Lint {
    /// The C file or task definition. With it, each value is checked against the call that reads it
    program: Option<PathBuf>,
    #[command(flatten)]
    suite: SuiteArg,
    #[command(flatten)]
    model: ModelArgs,
    /// Print one JSON object instead of the list
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Lint {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let suite = Suite::open(&self.suite.suite)?;
        let findings = match &self.program {
            None => lint::lint(&suite.scan(stop)?, None)?,
            Some(program) => {
                let engine =
                    crate::engine::Engine::new(self.engine.options()?.with_one_backend(), stop);
                let (built, tests) =
                    engine.prepare(Task::load(program, self.model.get())?, &suite)?;
                let build = replay::traced(&engine, &built)?;
                lint::lint(
                    &tests,
                    Some(Subject {
                        engine: &engine,
                        task: &built.task,
                        build: &build,
                    }),
                )?
            }
        };
        let losses = findings
            .iter()
            .filter(|finding| finding.loses_coverage)
            .count();
        if self.json {
            terminal::print_json(&json!({ "schema": SCHEMA, "findings": findings }))?;
        } else {
            terminal::print(|out| {
                findings
                    .iter()
                    .try_for_each(|finding| writeln!(out, "{}", self.line(finding)))?;
                writeln!(
                    out,
                    "{}, {losses} of which can lose coverage",
                    count(findings.len(), "finding")
                )?;
                if self.program.is_none() {
                    writeln!(
                        out,
                        "Give the program too, to check types, endings, the hash and coversError."
                    )?;
                }
                Ok(())
            })?;
        }
        Ok(Exit::unless(losses > 0))
    }

    fn line(&self, finding: &Finding) -> String {
        let file = quoted(
            finding
                .file
                .as_deref()
                .unwrap_or(&self.suite.suite.to_string_lossy()),
        );
        let input = finding
            .input
            .map_or(String::new(), |input| format!(", input {input}"));
        let severity = if finding.loses_coverage {
            style("error").red()
        } else {
            style("note").yellow()
        };
        format!(
            "{}: {}: {} [{}]",
            style(file + &input).bold(),
            severity.bold(),
            one_line(&finding.message),
            finding.kind
        )
    }
}
