//! `diff`: what was gained and lost between two saved reports, or two batches.

use std::path::Path;

use model::context::Context;
use model::error::{Error, Result};
use model::report::Report;
use model::report::diff::ReportDiff;
use serde::Serialize;

use super::batch::diff::BatchDiff;
use super::batch::finished::is_batch;
use super::batch::overview;
use super::request::{Outcome, Request};

/// Compares two reports or two batches, without running anything.
#[derive(bon::Builder)]
pub struct Diff<'a> {
    /// The earlier report or its folder, or the folder of the earlier batch.
    before: &'a Path,
    after: &'a Path,
    /// Between batches, the folder for the page `diff.html`.
    output: Option<&'a Path>,
    /// A lost goal, or a score that fell by more than its repetitions vary, makes the answer no.
    #[builder(default)]
    fail_on_loss: bool,
}

/// The difference between two results.
#[derive(Serialize)]
pub struct Compared {
    #[serde(flatten)]
    pub(crate) changes: Difference,
    #[serde(skip)]
    is_negative: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Difference {
    Reports(ReportDiff),
    Batches(Box<BatchDiff>),
}

impl Request for Diff<'_> {
    type Outcome = Compared;

    fn run(self, context: &Context) -> Result<Compared> {
        let (has_loss, changes) = if is_batch(self.before) || is_batch(self.after) {
            let diff = BatchDiff::new(self.before, self.after, context)?;
            if let Some(folder) = self.output {
                overview::of_diff(&diff, context.warnings(), folder)?;
            }
            (diff.has_loss(), Difference::Batches(Box::new(diff)))
        } else {
            let (before, after) = (Report::load(self.before)?, Report::load(self.after)?);
            if self.output.is_some() {
                let cause = "is a report, and --output writes a page only for two batches";
                return Err(Error::input(self.after, cause));
            }
            let diff = ReportDiff::new(&before, &after, context);
            (!diff.lost.is_empty(), Difference::Reports(diff))
        };

        Ok(Compared {
            changes,
            is_negative: has_loss && self.fail_on_loss,
        })
    }
}

impl Outcome for Compared {
    fn is_negative(&self) -> bool {
        self.is_negative
    }
}
