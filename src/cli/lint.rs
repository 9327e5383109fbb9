//! `suitecov lint`: what in a suite would cost points.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use console::style;
use model::context::Context;
use model::diagnostic::Diagnostic;
use model::error::Result;
use model::support::text::{count, one_line, quoted, some_of};
use model::task::Task;

use super::arguments::{EngineArgs, ModelArgs, SuiteArg};
use super::exit::Exit;
use super::present::present;
use super::summary;
use crate::commands::Lint;
use crate::commands::lint::{self, Folded, Linted};

#[derive(Args)]
pub struct LintArgs {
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

impl LintArgs {
    pub fn execute(&self, context: &Context) -> Result<Exit> {
        let suite = self.suite.open()?;
        let load = |program| Task::load(program, self.model.get());
        let request = Lint::builder()
            .suite(&suite)
            .maybe_task(self.program.as_ref().map(load).transpose()?)
            .options(self.engine.options(context)?);

        present(request.build(), self.json, context, |linted, out| {
            self.write_findings(linted, out)
        })
    }

    fn write_findings(&self, linted: &Linted, out: &mut dyn Write) -> io::Result<()> {
        let (findings, places) = (&linted.findings, &linted.places);
        for Folded { first, others } in lint::fold(findings) {
            let (line, more) = (self.line(first, linted), more_of_its_kind(&others));
            writeln!(out, "{line}{more}")?;
        }
        if !places.is_empty() {
            summary::write_places(places, places.len(), out)?;
            writeln!(out)?;
        }

        if let Some(stops) = linted
            .stops
            .filter(|stops| stops.out_of_inputs + stops.assumed > 0)
        {
            writeln!(
                out,
                "Of {}, {} ran out of inputs, an assumption stopped {}, and {} ended otherwise",
                count(stops.out_of_inputs + stops.assumed + stops.other, "test"),
                stops.out_of_inputs,
                stops.assumed,
                stops.other
            )?;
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

    fn line(&self, finding: &Diagnostic, linted: &Linted) -> String {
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
        let mut message = finding.message.clone();
        if let Some(line) = linted.place_of(finding) {
            message += &format!(" (at {line})");
        }
        let (message, kind) = (one_line(&message), finding.code.name());
        format!("{place}: {severity}: {message} [{kind}]")
    }
}

/// The end of a line that also stands for some other findings. `--json` has each of them.
fn more_of_its_kind(others: &[&Diagnostic]) -> String {
    if others.is_empty() {
        return String::new();
    }

    let mut files = Vec::from_iter(others.iter().filter_map(|other| other.file.as_deref()));
    files.dedup();
    let (more, files) = (others.len(), some_of(&files, 3));
    format!(" ({more} more of this kind, in {files})")
}
