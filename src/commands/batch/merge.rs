//! Joins the journals of shards into the journal of the whole batch.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use model::context::Context;
use model::error::{Error, Result};
use model::report::json;
use model::support::{files, text};

use super::against::OtherValidator;
use super::entry::Entry;
use super::finished::FinishedBatch;
use super::journal::{self, Journal};
use super::output;
use super::plan::{Plan, PlannedTask};
use super::record::{Record, SuiteResult};
use super::reports::Reports;
use super::shard::Shard;
use super::summary::{self, Summary};
use super::testers::RunFolder;
use crate::output::{OutputFolder, layouts};

/// All shards of one batch.
///
/// Their journals are opened one at a time, as there may be more of them than file descriptors.
pub struct Shards {
    /// The plan of the whole batch.
    pub plan: Plan,
    /// One journal for each shard.
    journals: Vec<PathBuf>,
    /// The entries that have a score in any shard.
    scoring: HashSet<Entry>,
}

impl Shards {
    /// Checks that some journals, or their folders, are all shards of one batch. A shard that is
    /// given twice counts once, and must have the same scores.
    pub fn gather(paths: &[PathBuf]) -> Result<Shards> {
        let paths: Vec<PathBuf> = match paths {
            [only] if has_newer_whole(only)? => vec![journal::whole_in(only)],
            _ => paths.iter().flat_map(|path| journals_at(path)).collect(),
        };
        let Some((first, others)) = paths.split_first() else {
            return Err(Error::usage("nothing to merge".to_owned()));
        };
        let mut scoring = HashSet::new();
        let mut open = |path| {
            let FinishedBatch { plan, journal } = FinishedBatch::open(path)?;
            for entry in plan.entries() {
                if !scoring.contains(&entry) && journal.has_scores_of(&entry, &plan) {
                    scoring.insert(entry);
                }
            }
            Ok::<_, Error>(plan)
        };

        let mut plan = open(first)?;
        let Shard { number, count } = plan.shard.unwrap_or(Shard::WHOLE);

        // All shards are compared with a model. A journal of version 1 names no compilers, and is a poor model.
        let mut model = first;
        let mut by_number = BTreeMap::from([(number, first)]);
        let mut journals = vec![first.clone()];
        for path in others {
            let other = open(path)?;
            if let Some(what) = other.difference(&plan) {
                let (model, what) = (model.display(), text::one_line(&what));
                let cause = format!("differs from {model} in its {what}");
                return Err(Error::input(path, cause));
            }

            plan.add_origin_of(&other);
            match by_number.insert(other.shard.unwrap_or(Shard::WHOLE).number, path) {
                None => journals.push(path.clone()),
                Some(twin) if agree(path, twin, have_same_score)? => {}
                Some(twin) => {
                    let twin = twin.display();
                    let cause = format!(
                        "has other results for the same tasks as {twin}; name only one of the two"
                    );
                    return Err(Error::input(path, cause));
                }
            }
            if plan.provenance.is_none() && other.provenance.is_some() {
                (plan, model) = (other, path);
            }
        }

        require_all(|number| by_number.contains_key(number), count)?;
        plan.shard = None;
        Ok(Shards {
            plan,
            journals,
            scoring,
        })
    }

    /// Writes the whole batch to a folder, with its tables.
    pub fn sum_up(
        &self,
        folder: &OutputFolder,
        other_validator: Option<&OtherValidator>,
        context: &Context,
    ) -> Result<Summary> {
        let batch = self.join(folder, context)?;
        summary::make(&batch, Some(folder), other_validator, context)
    }

    /// Writes the journal and the reports of the whole batch to a folder, and opens that batch.
    fn join(&self, folder: &OutputFolder, context: &Context) -> Result<FinishedBatch> {
        let whole = journal::whole_in(folder.path());

        // A finished batch that is merged into its own folder only gets its tables again.
        if !matches!(&self.journals[..], [only] if files::same_file(only, &whole)) {
            let earlier = Journal::resume(folder.path(), None, context)?;
            earlier.keep_scores(&self.plan, |entry| self.scoring.contains(entry))?;
            files::write_with(&whole, |out| self.write_whole(folder.path(), out))?;

            output::remove_comparisons(folder)?;
            if let Some(earlier) = earlier.plan() {
                output::remove_stale(earlier, &self.plan, folder)?;
            }
        }
        let journal = FinishedBatch::open(&whole)?.journal;
        let plan = self.plan.clone();
        Ok(FinishedBatch { plan, journal })
    }

    fn write_whole(&self, folder: &Path, out: &mut dyn Write) -> io::Result<()> {
        let plan = Plan {
            earlier_shards: Some(journal::shard_lengths(folder)),
            ..self.plan.clone()
        };
        json::write_line(&Record::Plan(Box::new(plan)), out)?;

        for path in &self.journals {
            let shard = FinishedBatch::open(path).map_err(io::Error::other)?;
            let own_folder = shard.journal.folder();
            let is_elsewhere = !files::same_file(own_folder, folder);
            let [from, to] = [own_folder, folder].map(Reports::in_folder);
            if is_elsewhere {
                to.take_scripts_from(&from).map_err(io::Error::other)?;
            }

            for task in shard.plan.own_tasks() {
                for record in records_of(task, &shard).map_err(io::Error::other)? {
                    if let Record::Result(result) = &record
                        && is_elsewhere
                    {
                        to.take_from(&from, result).map_err(io::Error::other)?;

                        if self.plan.testers.contains_key(&result.tool) {
                            let [from, to] =
                                [own_folder, folder].map(|output| RunFolder::of(result, output));
                            to.take_from(&from).map_err(io::Error::other)?;
                        }
                    }
                    json::write_line(&record, out)?;
                }
            }
        }

        json::write_line(&Record::Complete, out)
    }
}

/// The journals that a path stands for: a file itself, the shards in a folder, or else the folder's
/// whole batch.
fn journals_at(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }

    let shards = journal::shards_in(path);
    if shards.is_empty() {
        return vec![journal::whole_in(path)];
    }
    shards
}

/// Removes what the shards in a folder have written for tools and tasks that a plan no longer has,
/// whatever their number was.
pub fn remove_stale_in_shards(plan: &Plan, folder: &Path) -> Result<()> {
    for path in journal::shards_in(folder) {
        if let Some(earlier) = Journal::latest_plan(&path) {
            output::remove_stale(&earlier, plan, &OutputFolder::at(folder, layouts::BATCH))?;
        }
    }
    Ok(())
}

/// Whether a folder holds a whole batch that was written after all its shards, which would undo it.
fn has_newer_whole(folder: &Path) -> Result<bool> {
    let whole = journal::whole_in(folder);
    let shards = journal::shard_lengths(folder);
    let Some(plan) = Journal::latest_plan(&whole) else {
        return Ok(false);
    };

    if let Some(earlier) = plan.earlier_shards {
        return Ok((shards.iter()).all(|(name, now)| earlier.get(name) == Some(now)));
    }

    // Release 0.1.0 did not record the shards, so their results must tell.
    let is_in_whole = |name| agree(&folder.join(name), &whole, SuiteResult::eq).unwrap_or(false);
    if shards.keys().all(is_in_whole) {
        return Ok(true);
    }
    let cause = "holds a whole batch and shards with other results; \
                 name results.jsonl, or the journals of the shards";
    Err(Error::input(folder, cause))
}

/// Whether two results have one score for the same suite and program, whatever their times were.
fn have_same_score(one: &SuiteResult, other: &SuiteResult) -> bool {
    (one.verdict, one.coverage) == (other.verdict, other.coverage)
        && one.suite_sha256 == other.suite_sha256
        && one.program_sha256 == other.program_sha256
}

/// Whether another journal has a like result for every one of a shard.
fn agree(
    shard: &Path,
    other: &Path,
    are_alike: fn(&SuiteResult, &SuiteResult) -> bool,
) -> Result<bool> {
    let (shard, other) = (FinishedBatch::open(shard)?, FinishedBatch::open(other)?);

    for task in shard.plan.own_tasks() {
        for entry in shard.plan.entries() {
            let own = shard.journal.required_result(task, &entry)?;
            if !are_alike(&own, &other.journal.required_result(task, &entry)?) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

fn require_all(is_there: impl Fn(&usize) -> bool, count: usize) -> Result<()> {
    // The count comes from a file, and may be huge.
    let missing: Vec<String> = (1..=count)
        .filter(|number| !is_there(number))
        .take(1000)
        .map(|number| Shard { number, count }.to_string())
        .collect();
    if missing.is_empty() {
        return Ok(());
    }

    let missing = text::some_of(&missing, 20);
    Err(Error::usage(format!("these shards are missing: {missing}")))
}

/// The latest records of a task: its goals, and then each entry's result.
fn records_of(task: &PlannedTask, shard: &FinishedBatch) -> Result<Vec<Record>> {
    let mut records = vec![Record::Goals(shard.journal.goals(task)?)];
    for entry in shard.plan.entries() {
        let result = shard.journal.required_result(task, &entry)?;
        records.push(Record::Result(Box::new(result)));
    }
    Ok(records)
}
