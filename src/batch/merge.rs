//! Joins the journals of shards into the journal of the whole batch.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::journal::{self, Completed, Journal};
use super::plan::Plan;
use super::record::Record;
use super::shard::Shard;
use crate::support::error::{Error, Result};
use crate::support::{files, text};
use crate::task::definition::expand;

/// All shards of one batch.
///
/// Their journals are opened one at a time, as there may be more of them than file descriptors.
struct Shards {
    /// The plan of the whole batch.
    plan: Plan,
    /// One journal for each shard.
    journals: Vec<PathBuf>,
}

/// Writes the journal of a whole batch to the folder `output`, and opens it. `paths` are journals or
/// their folders, and must hold every shard.
pub fn join(paths: &[PathBuf], output: &Path) -> Result<Completed> {
    let journals: Vec<PathBuf> = paths.iter().flat_map(|path| journals_at(path)).collect();
    let shards = gather(&journals)?;

    let whole = output.join(journal::file_name(None));
    files::write_with(&whole, |out| write_whole(&shards, out))?;
    Journal::open_completed(&whole)
}

/// The journals that a path stands for: a file itself, the shards in a folder, or else the folder's
/// whole batch.
fn journals_at(path: &Path) -> Vec<PathBuf> {
    if !path.is_dir() {
        return vec![path.to_owned()];
    }

    let shards = expand(path, journal::SHARD_PATTERN);
    if shards.is_empty() {
        return vec![path.join(journal::file_name(None))];
    }
    shards
}

/// Checks that some journals are complete and are all shards of one batch. A shard that is given
/// twice counts once.
fn gather(paths: &[PathBuf]) -> Result<Shards> {
    let Some((first, others)) = paths.split_first() else {
        return Err(Error::Input("nothing to merge".to_owned()));
    };
    let mut plan = Journal::open_completed(first)?.plan;
    let Shard { number, count } = plan.shard.unwrap_or(Shard::WHOLE);

    let mut numbers = BTreeSet::from([number]);
    let mut journals = vec![first.clone()];
    for path in others {
        let other = Journal::open_completed(path)?.plan;
        if let Some(what) = plan.difference(&other) {
            let cause = format!("differs from {} in its {what}", first.display());
            return Err(Error::input(path, cause));
        }
        if numbers.insert(other.shard.unwrap_or(Shard::WHOLE).number) {
            journals.push(path.clone());
        }
    }

    require_all(&numbers, count)?;
    plan.shard = None;
    Ok(Shards { plan, journals })
}

fn require_all(numbers: &BTreeSet<usize>, count: usize) -> Result<()> {
    // The count comes from a file, and may be huge.
    let missing: Vec<String> = (1..=count)
        .filter(|number| !numbers.contains(number))
        .take(1000)
        .map(|number| Shard { number, count }.to_string())
        .collect();
    if missing.is_empty() {
        return Ok(());
    }

    let missing = text::some_of(&missing, 20);
    Err(Error::Input(format!("these shards are missing: {missing}")))
}

fn write_whole(shards: &Shards, out: &mut dyn Write) -> io::Result<()> {
    write_record(&Record::Plan(Box::new(shards.plan.clone())), out)?;

    for path in &shards.journals {
        let shard = Journal::open_completed(path).map_err(io::Error::other)?;
        for task in shard.plan.own_tasks() {
            for record in records_of(&task.name, &shard).map_err(io::Error::other)? {
                write_record(&record, out)?;
            }
        }
    }

    write_record(&Record::Complete, out)
}

/// The latest records of a task: its goals, and then each tool's result.
fn records_of(task: &str, shard: &Completed) -> Result<Vec<Record>> {
    let mut records = vec![Record::Goals {
        task: task.to_owned(),
        ids: shard.journal.goal_ids(task)?,
    }];
    for result in shard.journal.results(task, &shard.plan.tools)? {
        records.push(Record::Result(Box::new(result)));
    }
    Ok(records)
}

fn write_record(record: &Record, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, record)?;
    writeln!(out)
}
