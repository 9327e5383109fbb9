//! The results of all entrants on one task, from one batch or from two.

use std::path::{Path, PathBuf};

use model::coverage::GoalSet;
use model::error::Result;
use model::support::files;

use crate::commands::batch::diff::BatchDiff;
use crate::commands::batch::journal::Journal;
use crate::commands::batch::plan::{Plan, PlannedTask};
use crate::commands::batch::record::SuiteResult;
use crate::commands::batch::reports::Reports;
use crate::commands::batch::{causes, proofs};
use crate::report::Format;

pub struct TaskResults {
    /// One for each entrant.
    pub entries: Vec<ResultCell>,
    pub goal_ids: Vec<String>,
    /// For each goal, the number of entrants that cover it.
    pub coverers: Vec<usize>,
    /// The two batches have measured different texts.
    pub program_changed: bool,
}

pub struct ResultCell {
    pub result: SuiteResult,
    /// The goals that it covers, as indices into the task's ids.
    pub covered: GoalSet,
    /// The path of its `report.html` from the page, if it has one.
    pub report: Option<String>,
}

impl ResultCell {
    /// Whether there is a suite, and it was replayed.
    pub fn is_measured(&self) -> bool {
        causes::failure(&self.result).is_none()
    }
}

impl TaskResults {
    pub fn of_batch(
        plan: &Plan,
        journal: &Journal,
        task: &PlannedTask,
        links: &ReportLinks,
    ) -> Result<TaskResults> {
        let results = proofs::settled_results(plan, journal, task)?;
        let entries = results.into_iter().map(|result| ResultCell {
            covered: GoalSet::unpacked(&result.goals),
            report: links.to(&result),
            result,
        });

        Ok(TaskResults::new(
            entries.collect(),
            journal.goals(task)?.ids,
        ))
    }

    /// The later batch's goals come first, and then the goals that only the earlier batch has.
    pub fn of_diff(diff: &BatchDiff, task: usize, links: &[ReportLinks; 2]) -> Result<TaskResults> {
        let goals = diff.goal_lists(task)?;
        let mut ids = goals.after.clone();
        let mut added: Vec<Option<usize>> = vec![None; goals.before.len()];

        let mut entries = Vec::new();
        let mut program_changed = false;
        for tool in &diff.tools {
            let [before, after] = diff.results(task, tool)?;
            program_changed |= before.has_other_program(&after);

            let partners = goals.across_edit(&before, &after).unwrap_or(&goals.by_id);
            let later_index = |goal: usize| {
                let id = goals.before.get(goal)?;
                let add = || {
                    ids.push(format!("{id} (earlier program)"));
                    ids.len() - 1
                };
                partners[goal].or_else(|| Some(*added[goal].get_or_insert_with(add)))
            };
            let earlier = GoalSet::unpacked(&before.goals);

            entries.push(ResultCell {
                covered: earlier.iter().filter_map(later_index).collect(),
                report: links[0].to(&before),
                result: before,
            });
            entries.push(ResultCell {
                covered: GoalSet::unpacked(&after.goals),
                report: links[1].to(&after),
                result: after,
            });
        }

        Ok(TaskResults {
            program_changed,
            ..TaskResults::new(entries, ids)
        })
    }

    fn new(entries: Vec<ResultCell>, goal_ids: Vec<String>) -> TaskResults {
        let mut coverers = vec![0; goal_ids.len()];
        for goal in entries.iter().flat_map(|entry| entry.covered.iter()) {
            // A damaged journal may cover goals that it does not list.
            if let Some(count) = coverers.get_mut(goal) {
                *count += 1;
            }
        }

        TaskResults {
            entries,
            goal_ids,
            coverers,
            program_changed: false,
        }
    }

    /// Counts the goals that an entry covers and no other does.
    pub fn own_goals(&self, entry: &ResultCell) -> usize {
        let is_own = |&goal: &usize| self.coverers.get(goal) == Some(&1);
        entry.covered.iter().filter(is_own).count()
    }
}

/// Finds the way from a page to the reports of a batch.
pub struct ReportLinks<'a> {
    reports: Reports<'a>,
    /// The batch's folder, from that of the page.
    way: PathBuf,
}

impl<'a> ReportLinks<'a> {
    pub fn new(batch: &'a Path, page_folder: &Path) -> ReportLinks<'a> {
        let [to, from] = [batch, page_folder].map(files::resolved);

        ReportLinks {
            reports: Reports::in_folder(batch),
            way: pathdiff::diff_paths(&to, from).unwrap_or(to),
        }
    }

    fn to(&self, result: &SuiteResult) -> Option<String> {
        let stored = self.way.join(self.reports.find(result)?);
        let page = stored.with_file_name(Format::Html.file_name());
        Some(page.display().to_string())
    }
}
