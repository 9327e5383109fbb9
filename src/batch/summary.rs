//! The end of a batch: its output files, and the figures for the terminal.

use std::path::Path;

use super::journal::Journal;
use super::overview::Overview;
use super::plan::Plan;
use super::proofs::Totals;
use super::ranking::{self, Standing};
use super::{benchexec, tables};
use crate::support::error::Result;
use crate::support::files;

/// What a finished batch found.
pub struct Summary {
    /// The tools, best first.
    pub ranking: Vec<Standing>,
    /// The number of tasks.
    pub tasks: usize,
    /// The number of results that this run computed, or `None` after a merge.
    pub computed: Option<usize>,
    /// What only the results of all tools together show.
    pub warnings: Vec<String>,
}

impl Summary {
    /// The number of results, which is one for each tool on each task.
    pub fn results(&self) -> usize {
        self.tasks * self.ranking.len()
    }
}

/// Writes every table of a complete journal to a folder.
pub fn write(
    plan: &Plan,
    journal: &Journal,
    folder: &Path,
    computed: Option<usize>,
) -> Result<Summary> {
    let proofs = Totals::of(plan, journal)?;
    let ranking = ranking::rank(plan, journal, &proofs)?;

    files::write_with(&folder.join("results.csv"), |out| {
        tables::write_results(plan, journal, out)
    })?;
    files::write_with(&folder.join("scores.csv"), |out| {
        tables::write_scores(&ranking, out)
    })?;

    for tool in &plan.tools {
        let path = folder.join(format!("{tool}.results.xml"));
        files::write_with(&path, |out| benchexec::write(plan, journal, tool, out))?;
    }

    let overview = Overview::new(plan, journal, &ranking)?;
    files::write_with(&folder.join("index.html"), |out| overview.write(out))?;

    Ok(Summary {
        ranking,
        tasks: plan.own_tasks().count(),
        computed,
        warnings: proofs.warnings,
    })
}
