//! `suitecov lint`: what in a suite would cost points.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use console::style;
use serde_json::json;

use super::arguments::{EngineArgs, ModelArgs, SuiteArg};
use super::exit::Exit;
use super::terminal;
use crate::coverage::PlaceGroup;
use crate::diagnose::lint::{self, Folded, Linted};
use crate::report::{SCHEMA, summary};
use crate::support::diagnostic::Diagnostic;
use crate::support::error::Result;
use crate::support::stop::Stop;
use crate::support::text::{count, one_line, quoted, some_of};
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
        let suite = self.suite.open()?;
        let Linted {
            findings,
            places,
            warning,
            ..
        } = match &self.program {
            None => lint::lint_files(&suite, stop)?,
            Some(program) => {
                let task = Task::load(program, self.model.get())?;
                lint::lint_with_program(task, &suite, self.engine.options()?, stop)?
            }
        };

        if let Some(warning) = &warning {
            terminal::warn(warning);
        }
        if self.json {
            terminal::print_json(
                &json!({ "schema": SCHEMA, "findings": findings, "places": places }),
            )?;
        } else {
            terminal::print(|out| self.write_findings(&findings, &places, out))?;
        }
        Ok(Exit::unless(
            findings.iter().any(|finding| finding.is_error()),
        ))
    }

    fn write_findings(
        &self,
        findings: &[Diagnostic],
        places: &[PlaceGroup],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        for Folded { first, others } in lint::fold(findings) {
            writeln!(out, "{}{}", self.line(first), more_of_its_kind(&others))?;
        }
        if !places.is_empty() {
            summary::write_places(places, places.len(), out)?;
            writeln!(out)?;
        }

        let all = count(findings.len(), "finding");
        let losses = findings.iter().filter(|finding| finding.is_error());
        writeln!(out, "{all}, {} of which can lose coverage", losses.count())?;
        if self.program.is_none() {
            writeln!(
                out,
                "Give the program too, to check types, endings, the hash and coversError."
            )?;
        }
        Ok(())
    }

    fn line(&self, finding: &Diagnostic) -> String {
        let suite = self.suite.suite.to_string_lossy();
        let mut place = quoted(finding.file.as_deref().unwrap_or(&suite));
        if let Some(input) = finding.input {
            place += &format!(", input {input}");
        }

        let severity = if finding.is_error() {
            style("error").red()
        } else {
            style("note").yellow()
        };
        let (place, severity) = (style(place).bold(), severity.bold());
        let message = &finding.message;
        format!(
            "{place}: {severity}: {} [{}]",
            one_line(&message),
            finding.code.name()
        )
    }
}

/// The end of a line that also stands for some other findings. `--json` has each of them.
fn more_of_its_kind(others: &[&Diagnostic]) -> String {
    if others.is_empty() {
        return String::new();
    }

    let mut files: Vec<&str> = others
        .iter()
        .filter_map(|other| other.file.as_deref())
        .collect();
    files.dedup();
    format!(
        " ({} more of this kind, in {})",
        others.len(),
        some_of(&files, 3)
    )
}
