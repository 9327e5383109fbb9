//! The end of a batch: its output files, and the figures for the terminal.

use model::context::Context;
use model::coverage::Scoring;
use model::diagnostic::{Code, Diagnostic};
use model::error::Result;
use model::support::text;
use serde::Serialize;

use super::against::{Comparison, OtherValidator};
use super::causes::Loss;
use super::finished::FinishedBatch;
use super::output::{self, AGAINST};
use super::ranking::{Ranking, Standing};
use crate::commands::request::Outcome;
use crate::output::OutputFolder;

/// What a finished batch found.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The tools, best first.
    pub ranking: Vec<Standing>,
    /// The rule behind the scores.
    #[serde(skip)]
    pub scoring: Scoring,
    /// The number of tasks. One with two goals counts twice.
    pub tasks: usize,
    /// The number of results that this run computed, or `None` after a merge.
    pub computed: Option<usize>,
    /// What all tools together have lost, by cause, the costliest first.
    pub causes: Vec<Loss>,
    /// How the results compare with those of another validator, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub against: Option<Comparison>,
    #[serde(skip)]
    pub(super) is_negative: bool,
}

impl Summary {
    /// The number of results, which is one for each repetition of each tool on each task.
    pub fn results(&self) -> usize {
        let entries: usize = self.ranking.iter().map(|tool| tool.repetitions).sum();
        self.tasks * entries
    }

    /// Under `--strict`, a result that is missing or an error makes the answer no, and the context is told.
    pub(super) fn judged(mut self, is_strict: bool, context: &Context) -> Summary {
        let missing: usize = self.ranking.iter().map(|tool| tool.missing).sum();
        let errors: usize = self.ranking.iter().map(|tool| tool.errors).sum();

        self.is_negative = is_strict && missing + errors > 0;
        if self.is_negative {
            let missing = text::count(missing, "missing suite");
            let errors = text::count(errors, "error");
            let message = format!("the batch has {missing} and {errors}, and --strict is given");
            context.emit(Diagnostic::error(Code::Incomplete, message));
        }
        self
    }
}

impl Outcome for Summary {
    fn is_negative(&self) -> bool {
        self.is_negative
    }
}

/// Sums up a batch, and writes all its files to a folder if one is given.
pub fn make(
    batch: &FinishedBatch,
    folder: Option<&OutputFolder>,
    other_validator: Option<&OtherValidator>,
    context: &Context,
) -> Result<Summary> {
    let ranking = Ranking::new(batch, context)?;
    let compare = |other| Comparison::new(&ranking, other);
    let against = other_validator.map(compare).transpose()?;

    if let Some(folder) = folder {
        let update = folder.update();
        if let Some(comparison) = &against {
            update.write(AGAINST, |out| comparison.write_table(out))?;
        }
        output::write_all(&ranking, &update)?;
        update.commit()?;
    }

    let untraced = ranking.untraced();
    if untraced > 0 {
        context.warn(Code::Comparison, untraced_warning(untraced));
    }
    Ok(Summary {
        scoring: batch.plan.scoring,
        tasks: batch.plan.own_tasks().count(),
        computed: None,
        causes: ranking.causes(),
        ranking: ranking.standings,
        against,
        is_negative: false,
    })
}

fn untraced_warning(results: usize) -> String {
    format!(
        "an earlier release computed {}, without details, hashes or a record of its compilers; \
         running the batch again computes them anew",
        text::count(results, "result")
    )
}
