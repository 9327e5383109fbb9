//! `report`: a saved report in other formats.

use std::path::Path;

use model::context::Context;
use model::diagnostic::Code;
use model::error::{Error, Result};
use model::report::Report;

use super::request::Request;
use super::run::Validated;
use crate::output::ReportFolder;
use crate::report::Format;

/// Loads a saved report and writes it in some formats, without running anything.
#[derive(bon::Builder)]
pub struct Render<'a> {
    /// A `report.json` or a compact report, or the folder that holds one.
    report: &'a Path,
    /// The folder for the `formats`. Without one, [`Format::render`] is left to the caller.
    output: Option<&'a Path>,
    /// By default, the page.
    #[builder(default)]
    formats: &'a [Format],
    /// The percentage below which the answer is no.
    fail_under: Option<f64>,
}

impl Request for Render<'_> {
    type Outcome = Validated;

    fn run(self, context: &Context) -> Result<Validated> {
        let report = Report::load(self.report)?;
        if report.stopped.is_some() && self.formats.iter().any(|format| format.needs_every_test()) {
            let advice = "not every test of this report has run, so its counts are partial; run with --no-stop";
            context.warn(Code::Incomplete, advice);
        }

        let formats = match self.formats {
            [] => &[Format::Html],
            named => named,
        };
        if let Some(folder) = self.output {
            ReportFolder::add_formats(folder, formats, &report, self.report)?;
        } else if formats.len() > 1 {
            let cause = "several formats need --output, a folder to write them to";
            return Err(Error::usage(cause));
        }
        Ok(Validated::new(report, self.fail_under, context))
    }
}
