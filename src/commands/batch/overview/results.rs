//! The results of all entrants on one task, from one batch or from two.

use std::path::{Path, PathBuf};

use model::coverage::GoalSet;
use model::error::Result;
use model::support::files;
use serde::Serialize;

use crate::commands::batch::causes;
use crate::commands::batch::diff::{BatchDiff, ChangeKind, TaskChange};
use crate::commands::batch::finished::FinishedBatch;
use crate::commands::batch::plan::PlannedTask;
use crate::commands::batch::record::SuiteResult;
use crate::commands::batch::repeated::Repeated;
use crate::commands::batch::reports::Reports;
use crate::report::Format;

pub struct TaskResults {
    /// One for each entrant.
    pub entries: Vec<ResultCell>,
    pub goal_ids: Vec<String>,
    /// For each goal, the number of entrants that cover it.
    pub coverers: Vec<usize>,
    /// The goals on which the entrants that can be compared differ.
    pub differing: Vec<usize>,
    /// The goals that an edit has taken out of the program.
    pub removed: GoalSet,
    /// The two batches have measured different texts.
    pub program_changed: bool,
}

pub struct ResultCell {
    pub repeated: Repeated,
    /// The goals that any repetition covers, as indices into the task's ids.
    pub covered: GoalSet,
    /// For each repetition, the path of its `report.html` from the page, if it has one.
    pub reports: Vec<Option<String>>,
    /// In the later of two batches, what the change of the score does not tell.
    pub note: Option<Note>,
}

/// A remark on a change. The page shows its serialised name.
#[derive(Clone, Copy, Serialize)]
pub enum Note {
    #[serde(rename = "program edited")]
    Edited,
    #[serde(rename = "other goals")]
    Swapped,
    #[serde(rename = "other suite")]
    OtherSuite,
    #[serde(rename = "within the spread")]
    WithinSpread,
}

impl Note {
    fn of(change: Option<&TaskChange>, is_edited: bool) -> Option<Note> {
        match change {
            _ if is_edited => Some(Note::Edited),
            Some(change) if change.kind == ChangeKind::Swapped => Some(Note::Swapped),
            Some(change) if change.kind == ChangeKind::OtherSuite => Some(Note::OtherSuite),
            Some(change) if !change.is_beyond_spread => Some(Note::WithinSpread),
            _ => None,
        }
    }
}

impl ResultCell {
    fn new(repeated: Repeated, links: &ReportLinks) -> ResultCell {
        ResultCell {
            covered: repeated.covered(),
            reports: repeated.0.iter().map(|result| links.to(result)).collect(),
            note: None,
            repeated,
        }
    }

    /// Whether any repetition has a suite that was replayed.
    fn is_measured(&self) -> bool {
        (self.repeated.0.iter()).any(|result| causes::failure(result).is_none())
    }
}

impl TaskResults {
    pub fn of_batch(
        batch: &FinishedBatch,
        task: &PlannedTask,
        links: &ReportLinks,
    ) -> Result<TaskResults> {
        let results = batch.results(task)?.into_iter();
        let entries = results.map(|repeated| ResultCell::new(repeated, links));
        let mut all = TaskResults::new(entries.collect(), batch.journal.goals(task)?.ids);

        // Where only one entrant has a score, no goal is shared.
        let measured = all.entries.iter().filter(|entry| entry.is_measured());
        let of_all = measured.count().max(all.entries.len().min(2));
        let differs = |&goal: &usize| (1..of_all).contains(&all.coverers[goal]);
        all.differing = (0..all.goal_ids.len()).filter(differs).collect();
        Ok(all)
    }

    /// The later batch's goals come first, and then the goals that only the earlier batch has.
    pub fn of_diff(diff: &BatchDiff, task: usize, links: &[ReportLinks; 2]) -> Result<TaskResults> {
        let goals = diff.goal_lists(task)?;
        let mut ids = goals.after.clone();
        let mut added: Vec<Option<usize>> = vec![None; goals.before.len()];

        let mut entries = Vec::new();
        let (mut differing, mut removed) = (GoalSet::default(), GoalSet::default());
        let mut program_changed = false;
        for (nth, tool) in diff.tools.iter().enumerate() {
            let [before, after] = diff.results(task, tool)?;
            let is_edited = before.has_other_program(&after) == Some(true);
            program_changed |= is_edited;

            let across_edit = goals.across_edit(&before, &after);
            let later_index = |goal: usize| {
                let id = goals.before.get(goal)?;
                let add = || {
                    ids.push(id.clone());
                    ids.len() - 1
                };
                let partner = across_edit.unwrap_or(&goals.by_id)[goal];
                partner.or_else(|| Some(*added[goal].get_or_insert_with(add)))
            };

            let mut before = ResultCell::new(before, &links[0]);
            let mut after = ResultCell::new(after, &links[1]);
            before.covered = before.covered.iter().filter_map(later_index).collect();
            after.note = Note::of(diff.change_of(task, nth), is_edited);

            differing.add(&before.covered.symmetric_difference(&after.covered));
            if across_edit.is_some() {
                let is_removed = |&goal: &usize| goal >= goals.after.len();
                removed.add(&before.covered.iter().filter(is_removed).collect());
            }
            entries.extend([before, after]);
        }

        Ok(TaskResults {
            program_changed,
            removed,
            differing: differing.iter().filter(|&goal| goal < ids.len()).collect(),
            ..TaskResults::new(entries, ids)
        })
    }

    pub fn new(entries: Vec<ResultCell>, goal_ids: Vec<String>) -> TaskResults {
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
            differing: Vec::new(),
            removed: GoalSet::default(),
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
    /// The batch's folder, if it lies within that of the page. Any other link would be dead once the
    /// page's folder is sent alone.
    way: Option<PathBuf>,
}

impl<'a> ReportLinks<'a> {
    pub fn new(batch: &'a Path, page_folder: &Path) -> ReportLinks<'a> {
        let [to, from] = [batch, page_folder].map(files::resolved);

        ReportLinks {
            reports: Reports::in_folder(batch),
            way: to.strip_prefix(from).ok().map(Path::to_owned),
        }
    }

    fn to(&self, result: &SuiteResult) -> Option<String> {
        let stored = self.way.as_ref()?.join(self.reports.find(result)?);
        let page = stored.with_file_name(Format::Html.file_name());
        Some(page.display().to_string())
    }
}
