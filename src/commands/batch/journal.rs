//! The journal of a batch: one line of JSON for each thing that is done, so a kill loses none.
//!
//! Later lines override earlier ones. Only the positions of the lines are kept in memory. Lines of
//! earlier versions are brought up to date as they are read, so one file may hold several versions.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use model::context::Context;
use model::coverage::{GoalSet, alignment};
use model::error::{Blame, Error, Result};
use model::report::json;
use model::support::{files, text};
use model::task::{GoalName, patterns};

use super::entry::Entry;
use super::plan::{Plan, PlannedTask, SCHEMA};
use super::record::{Record, SuiteResult, TaskGoals};
use super::shard::Shard;
use super::upgrade::JournalVersion;
use crate::output;

/// The name of the journal of a shard, or of a whole batch.
pub fn file_name(shard: Option<Shard>) -> String {
    match shard {
        Some(Shard { number, count }) => format!("shard-{number}-of-{count}.jsonl"),
        None => "results.jsonl".to_owned(),
    }
}

/// The path that the journal of a whole batch has in a folder.
pub fn whole_in(folder: &Path) -> PathBuf {
    folder.join(file_name(None))
}

/// The journals of the shards in a folder.
pub fn shards_in(folder: &Path) -> Vec<PathBuf> {
    patterns::expand(folder, "shard-*-of-*.jsonl")
}

/// The length of each shard's journal in a folder, by its name. A journal only grows, so this tells
/// whether a shard has run since.
pub fn shard_lengths(folder: &Path) -> BTreeMap<String, u64> {
    let with_length = |path: PathBuf| Some((files::file_name(&path), path.metadata().ok()?.len()));
    let shards = shards_in(folder);
    shards.into_iter().filter_map(with_length).collect()
}

/// The position of a line in the file, in bytes.
#[derive(Clone, Copy)]
struct JournalLine {
    start: u64,
    length: usize,
    version: JournalVersion,
}

/// The line with a task's goals.
#[derive(Clone, Copy)]
struct GoalsLine {
    line: JournalLine,
    /// A hash of the ids, which tells whether two lines number the goals alike.
    ids_hash: u64,
}

#[derive(Clone, Copy)]
struct ResultLine {
    line: JournalLine,
    /// The goals by which the result numbers those that it covers.
    goals: Option<GoalsLine>,
}

/// The latest lines about one task with one goal.
#[derive(Default)]
struct TaskLines {
    goals: Option<GoalsLine>,
    /// By the numbers that the journal gives its entries.
    results: HashMap<u32, ResultLine>,
}

/// An open journal.
pub struct Journal {
    path: PathBuf,
    file: File,
    /// The number of bytes in whole lines.
    length: u64,
    /// The version of the line that is read next.
    version: JournalVersion,
    /// The plan of the latest run.
    plan: Option<Plan>,
    /// Whether the last record is [`Record::Complete`].
    is_complete: bool,
    /// The lines by the name of the goal, and then by that of the task.
    lines: HashMap<GoalName, HashMap<String, TaskLines>>,
    /// A number for each entry, which spares each of its results a copy of the name.
    entry_numbers: HashMap<Entry, u32>,
}

impl Journal {
    /// Opens the journal of a shard, or of a whole batch, for another run. It waits for any other
    /// run that has the journal open.
    pub fn resume(folder: &Path, shard: Option<Shard>, context: &Context) -> Result<Journal> {
        let path = folder.join(file_name(shard));
        let file = output::open_locked(&path, context)?;
        let journal = Journal::read(&path, file)?;

        // What follows the last whole line was being written when a run was killed.
        journal.file.set_len(journal.length).about(&path)?;
        Ok(journal)
    }

    /// The plan of the latest run, if there has been one.
    pub fn plan(&self) -> Option<&Plan> {
        self.plan.as_ref()
    }

    /// Whether the latest run came to its end.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// Whether a suite of an entry has been measured on any task of a plan.
    pub fn has_scores_of(&self, entry: &Entry, plan: &Plan) -> bool {
        let tasks = plan.own_tasks();
        let mut results = tasks.filter_map(|task| self.result(task, entry).ok()?);
        results.any(|result| result.backend.is_some())
    }

    /// Fails if nothing would take the place of a tool's scores, or of all scores. The entries of the new
    /// `plan` that `scores` holds for will have some.
    pub fn keep_scores(&self, plan: &Plan, scores: impl Fn(&Entry) -> bool) -> Result<()> {
        let Some(earlier) = &self.plan else {
            return Ok(());
        };
        let (scoring, idle): (Vec<_>, Vec<_>) = plan.entries().partition(scores);

        let is_emptied = |entry: &Entry| scoring.is_empty() || idle.contains(entry);
        let mut emptied = earlier.entries().filter(is_emptied);
        let Some(entry) = emptied.find(|entry| self.has_scores_of(entry, earlier)) else {
            return Ok(());
        };

        let cause = format!(
            "keeps the earlier results of {}, as this batch has no suite or no compiler for them; \
             choose another --output to run it all the same",
            text::quoted(&entry.to_string())
        );
        Err(Error::input(self.folder(), cause))
    }

    /// The output folder of its batch.
    pub fn folder(&self) -> &Path {
        files::folder_of(&self.path)
    }

    /// Whether this is the journal that its folder's tables are made from.
    pub fn is_whole(&self) -> bool {
        files::same_file(&self.path, &whole_in(self.folder()))
    }

    /// Reads only the latest plan of the journal at `path`, if there is such a file.
    pub fn latest_plan(path: &Path) -> Option<Plan> {
        let lines = BufReader::new(File::open(path).ok()?).split(b'\n');
        let with_version = |line: Vec<u8>| Some((JournalVersion::of_plan(&line)?, line));
        let (version, line) = lines
            .map_while(Result::ok)
            .filter_map(with_version)
            .last()?;

        match version.read(&line) {
            Ok(Record::Plan(plan)) => Some(*plan),
            _ => None,
        }
    }

    /// Opens a journal for reading, and returns it with its latest plan. That run must have ended.
    pub fn open_complete(path: &Path) -> Result<(Plan, Journal)> {
        let mut journal = Journal::read(path, File::open(path).about(path)?)?;

        let plan = journal.plan.take().filter(|_| journal.is_complete);
        let cause = "is not complete; run its batch again to finish it";
        Ok((plan.ok_or_else(|| Error::input(path, cause))?, journal))
    }

    /// Adds a record as one whole line, or not at all.
    pub fn append(&mut self, record: &Record) -> Result<()> {
        let mut line = serde_json::to_vec(record).about(&self.path)?;
        line.push(b'\n');

        if let Err(cause) = self.file.write_all(&line) {
            let _ = self.file.set_len(self.length);
            return Err(files::cannot_write(&self.path, &cause));
        }

        self.version = JournalVersion::PRESENT;
        self.index(record, line.len());
        Ok(())
    }

    /// The latest result of an entry on a task, if there is one. It numbers goals as
    /// [`Journal::goals`] does.
    pub fn result(&self, task: &PlannedTask, entry: &Entry) -> Result<Option<SuiteResult>> {
        let Some(own) = self.result_line(task, entry) else {
            return Ok(None);
        };
        let Record::Result(mut result) = self.record_at(own.line)? else {
            return Ok(None);
        };

        if let Some((then, now)) = self.change_of_goals(task, own) {
            let (then, now) = (self.goals_at(then.line)?, self.goals_at(now.line)?);
            result.goals = renumbered(&result.goals, &then.ids, &now.ids);
        }
        Ok(Some(*result))
    }

    /// Whether a task has been built with other goals since the latest result of an entry.
    pub fn has_other_goals(&self, task: &PlannedTask, entry: &Entry) -> bool {
        let own = self.result_line(task, entry);
        own.is_some_and(|own| self.change_of_goals(task, own).is_some())
    }

    fn result_line(&self, task: &PlannedTask, entry: &Entry) -> Option<ResultLine> {
        let number = self.entry_numbers.get(entry)?;
        self.lines_about(task)?.results.get(number).copied()
    }

    /// The goals of a result and the task's latest, if they differ. The task may have been built again
    /// since, after an edit, by a later release or with a backend more.
    fn change_of_goals(
        &self,
        task: &PlannedTask,
        result: ResultLine,
    ) -> Option<(GoalsLine, GoalsLine)> {
        let (then, now) = (result.goals?, self.lines_about(task)?.goals?);
        (then.ids_hash != now.ids_hash).then_some((then, now))
    }

    /// The latest result of an entry on a task, which must be there.
    pub fn required_result(&self, task: &PlannedTask, entry: &Entry) -> Result<SuiteResult> {
        self.result(task, entry)?.ok_or_else(|| {
            let (tool, task) = (text::quoted(&entry.to_string()), text::quoted(&task.name));
            let cause = format!("lacks the result of {tool} on {task}; run its batch again");
            Error::input(&self.path, cause)
        })
    }

    /// The goals of a task. One that was never built has none.
    pub fn goals(&self, task: &PlannedTask) -> Result<TaskGoals> {
        let stored = match self.lines_about(task).and_then(|lines| lines.goals) {
            Some(goals) => self.goals_at(goals.line)?,
            None => TaskGoals::default(),
        };

        Ok(TaskGoals {
            task: task.name.clone(),
            goal: task.goal,
            ..stored
        })
    }

    fn lines_about(&self, task: &PlannedTask) -> Option<&TaskLines> {
        self.lines.get(&task.goal)?.get(&task.name)
    }

    fn goals_at(&self, line: JournalLine) -> Result<TaskGoals> {
        match self.record_at(line)? {
            Record::Goals(goals) => Ok(goals),
            _ => Ok(TaskGoals::default()),
        }
    }

    /// Indexes every whole line of a file.
    fn read(path: &Path, file: File) -> Result<Journal> {
        let mut reader = BufReader::new(file.try_clone().about(path)?);
        let mut journal = Journal {
            path: path.to_owned(),
            file,
            length: 0,
            version: JournalVersion::PRESENT,
            plan: None,
            is_complete: false,
            lines: HashMap::new(),
            entry_numbers: HashMap::new(),
        };

        let mut line = Vec::new();
        loop {
            line.clear();
            reader.read_until(b'\n', &mut line).about(path)?;
            if !line.ends_with(b"\n") {
                return Ok(journal);
            }
            journal.read_line(&line)?;
        }
    }

    fn read_line(&mut self, line: &[u8]) -> Result<()> {
        // The version is checked first, as the plan of another version may not parse as ours.
        if let Some(version) = JournalVersion::of_plan(line) {
            json::check_schema(&self.path, version.schema, SCHEMA)?;
            self.version = version;
        }

        match self.version.read(line) {
            Ok(record) => self.index(&record, line.len()),
            Err(cause) if self.plan.is_none() => {
                let cause = format!("not the journal of a batch: {cause}");
                return Err(Error::input(&self.path, cause));
            }
            // A damaged line costs only its own result, which is computed again.
            Err(_) => self.length += line.len() as u64,
        }
        Ok(())
    }

    /// Takes note of a record whose line follows all that are known.
    fn index(&mut self, record: &Record, length: usize) {
        let line = JournalLine {
            start: self.length,
            length,
            version: self.version,
        };

        match record {
            Record::Plan(plan) => self.plan = Some(Plan::clone(plan)),
            Record::Goals(goals) => {
                let mut hasher = DefaultHasher::new();
                goals.ids.hash(&mut hasher);

                let ids_hash = hasher.finish();
                self.lines_of(goals.goal, &goals.task).goals = Some(GoalsLine { line, ids_hash });
            }
            Record::Result(result) => {
                let next_number = self.entry_numbers.len() as u32;
                let known = self.entry_numbers.entry(result.entry());
                let number = *known.or_insert(next_number);

                let lines = self.lines_of(result.goal, &result.task);
                let goals = lines.goals;
                lines.results.insert(number, ResultLine { line, goals });
            }
            Record::Complete => {}
        }

        self.is_complete = matches!(record, Record::Complete);
        self.length += length as u64;
    }

    fn lines_of(&mut self, goal: GoalName, task: &str) -> &mut TaskLines {
        let by_task = self.lines.entry(goal).or_default();
        by_task.entry(task.to_owned()).or_default()
    }

    fn record_at(&self, line: JournalLine) -> Result<Record> {
        let mut bytes = vec![0; line.length];
        self.file
            .read_exact_at(&mut bytes, line.start)
            .about(&self.path)?;
        line.version.read(&bytes).about(&self.path)
    }
}

/// Turns a packed set of indices into the list `from` into one of indices into the list `to`.
fn renumbered(packed: &str, from: &[String], to: &[String]) -> String {
    let partners = alignment::by_id(from, to);

    let goals = GoalSet::unpacked(packed);
    let goals: GoalSet = goals
        .iter()
        .filter_map(|goal| *partners.get(goal)?)
        .collect();
    goals.packed()
}
