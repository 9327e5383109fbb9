//! `suitecov report` and `suitecov diff`: commands on saved results, which run nothing.

use std::path::PathBuf;

use clap::Args;

use super::batch::print_diff;
use super::exit::Exit;
use super::run::VerdictArgs;
use super::terminal;
use crate::batch::{self, diff::BatchDiff};
use crate::output::ReportFolder;
use crate::report::{Format, Report, diff};
use crate::support::error::{Error, Result};

#[derive(Args)]
pub struct Render {
    /// A report.json or report-compact.zip, or the folder that holds one
    #[arg(value_name = "REPORT")]
    path: PathBuf,
    /// The formats, separated by commas. Without --output, one format goes to standard output
    #[arg(long, alias = "format", value_name = "FORMATS", value_delimiter = ',')]
    report: Vec<Format>,
    /// Write the formats to this folder [default format: html]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    verdict: VerdictArgs,
}

impl Render {
    pub fn execute(&self) -> Result<Exit> {
        let report = Report::load(&self.path)?;

        if report.stopped.is_some() && self.report.iter().any(|format| format.needs_every_test()) {
            terminal::warn(
                "not every test of this report has run, so its counts are partial; run with --no-stop",
            );
        }

        match (&self.output, &self.report[..]) {
            (None, []) => self.verdict.print(&report)?,
            (None, [format]) => terminal::print(|out| format.render(&report, out))?,
            (None, _) => {
                return Err(Error::Input(
                    "several formats need --output, a folder to write them to".to_owned(),
                ));
            }
            (Some(folder), formats) => {
                let formats = if formats.is_empty() {
                    &[Format::Html]
                } else {
                    formats
                };
                ReportFolder::add_formats(folder, formats, &report, &self.path)?;
                self.verdict.print(&report)?;
            }
        }
        Ok(Exit::unless(self.verdict.falls_short(&report)))
    }
}

#[derive(Args)]
pub struct Diff {
    /// The earlier report or its folder, or the folder of the earlier batch
    #[arg(value_name = "BEFORE")]
    before: PathBuf,
    /// The later one
    #[arg(value_name = "AFTER")]
    after: PathBuf,
    /// Between batches, also write the page diff.html to this folder
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Exit with 1 if a goal was lost or, between batches, if the score of a task fell
    #[arg(long)]
    fail_on_loss: bool,
    /// Print one JSON object instead of the list
    #[arg(long)]
    json: bool,
}

impl Diff {
    pub fn execute(&self) -> Result<Exit> {
        let has_loss = if batch::diff::is_batch(&self.before) || batch::diff::is_batch(&self.after)
        {
            self.compare_batches()?
        } else {
            self.compare_reports()?
        };
        Ok(Exit::unless(self.fail_on_loss && has_loss))
    }

    /// Prints the difference, and says whether anything was lost.
    fn compare_batches(&self) -> Result<bool> {
        let diff = BatchDiff::new(&self.before, &self.after)?;

        for warning in &diff.warnings {
            terminal::warn(warning);
        }
        if let Some(folder) = &self.output {
            batch::overview::of_diff(&diff, folder)?;
        }
        print_diff(&diff, self.json)?;
        Ok(diff.has_loss())
    }

    fn compare_reports(&self) -> Result<bool> {
        let (before, after) = (Report::load(&self.before)?, Report::load(&self.after)?);
        if self.output.is_some() {
            let cause = "is a report, and --output writes a page only for two batches";
            return Err(Error::input(&self.after, cause));
        }
        let diff = diff::Diff::new(&before, &after);

        for warning in &diff.warnings {
            terminal::warn(warning);
        }
        if self.json {
            terminal::print_json(&diff)?;
        } else {
            terminal::print(|out| diff.write(&after.program.path, out))?;
        }
        Ok(!diff.lost.is_empty())
    }
}
