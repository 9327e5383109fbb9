//! The journal of a batch: one line of JSON for each thing that is done, so a kill loses none.
//!
//! Later lines override earlier ones. Only the positions of the lines are kept in memory.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::plan::{Plan, SCHEMA};
use super::record::{Record, SuiteResult};
use super::shard::Shard;
use crate::report::json;
use crate::support::error::{Context, Error, Result};
use crate::support::files;
use crate::support::observer::Observer;
use crate::support::stop::Stop;

/// A glob pattern that matches the [`file_name`] of every shard.
pub const SHARD_PATTERN: &str = "shard-*-of-*.jsonl";

/// The name of the journal of a shard, or of a whole batch.
pub fn file_name(shard: Option<Shard>) -> String {
    match shard {
        Some(Shard { number, count }) => format!("shard-{number}-of-{count}.jsonl"),
        None => "results.jsonl".to_owned(),
    }
}

/// The position of a line in the file, in bytes.
#[derive(Clone, Copy)]
struct Line {
    start: u64,
    length: usize,
}

/// The latest lines about one task.
#[derive(Default)]
struct TaskLines {
    goals: Option<Line>,
    result_by_tool: HashMap<Box<str>, Line>,
}

/// An open journal.
pub struct Journal {
    path: PathBuf,
    file: File,
    /// The number of bytes in whole lines.
    length: u64,
    /// The plan of the latest run.
    plan: Option<Plan>,
    /// Whether the last record is [`Record::Complete`].
    is_complete: bool,
    lines_by_task: HashMap<String, TaskLines>,
}

/// A journal whose latest run came to its end, with the plan of that run.
pub struct Completed {
    pub plan: Plan,
    pub journal: Journal,
}

impl Journal {
    /// Opens the journal in a folder for a run of `plan`. It waits for any other run that has the
    /// journal open.
    pub fn resume(
        folder: &Path,
        plan: &Plan,
        stop: &Stop,
        observer: &dyn Observer,
    ) -> Result<Journal> {
        files::make_folder(folder)?;
        let path = folder.join(file_name(plan.shard));
        let file = open_exclusively(&path, stop, observer)?;
        let mut journal = Journal::read(&path, file)?;

        // What follows the last whole line was being written when a run was killed.
        journal.file.set_len(journal.length).about(&path)?;

        journal.append(&Record::Plan(Box::new(plan.clone())))?;
        Ok(journal)
    }

    /// Opens a journal for reading. One that is not complete is an error.
    pub fn open_completed(path: &Path) -> Result<Completed> {
        let file = File::open(path).about(path)?;
        let mut journal = Journal::read(path, file)?;

        match journal.plan.take() {
            Some(plan) if journal.is_complete => Ok(Completed { plan, journal }),
            _ => Err(Error::input(
                path,
                "is not complete; run its batch again to finish it",
            )),
        }
    }

    /// Adds a record as one whole line, or not at all.
    pub fn append(&mut self, record: &Record) -> Result<()> {
        let mut line = serde_json::to_vec(record).about(&self.path)?;
        line.push(b'\n');

        if let Err(cause) = self.file.write_all(&line) {
            let _ = self.file.set_len(self.length);
            return Err(Error::input(&self.path, format!("cannot write: {cause}")));
        }

        self.index(record, line.len());
        Ok(())
    }

    /// The latest result of a tool on a task, if there is one.
    pub fn result(&self, task: &str, tool: &str) -> Result<Option<SuiteResult>> {
        let lines = self.lines_by_task.get(task);
        let Some(&line) = lines.and_then(|lines| lines.result_by_tool.get(tool)) else {
            return Ok(None);
        };

        match self.record_at(line)? {
            Record::Result(result) => Ok(Some(*result)),
            _ => Ok(None),
        }
    }

    /// The results of a task, in the order of the tools. Each of them must be there.
    pub fn results(&self, task: &str, tools: &[String]) -> Result<Vec<SuiteResult>> {
        let mut results = Vec::new();
        for tool in tools {
            let Some(result) = self.result(task, tool)? else {
                let cause = format!("lacks the result of {tool} on {task}; run its batch again");
                return Err(Error::input(&self.path, cause));
            };
            results.push(result);
        }
        Ok(results)
    }

    /// The sorted ids of a task's goals. A task that was never built has none.
    pub fn goal_ids(&self, task: &str) -> Result<Vec<String>> {
        let Some(line) = self.lines_by_task.get(task).and_then(|lines| lines.goals) else {
            return Ok(Vec::new());
        };

        match self.record_at(line)? {
            Record::Goals { ids, .. } => Ok(ids),
            _ => Ok(Vec::new()),
        }
    }

    /// Indexes every whole line of a file.
    fn read(path: &Path, file: File) -> Result<Journal> {
        let mut reader = BufReader::new(file.try_clone().about(path)?);
        let mut journal = Journal {
            path: path.to_owned(),
            file,
            length: 0,
            plan: None,
            is_complete: false,
            lines_by_task: HashMap::new(),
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
        if line.starts_with(br#"{"plan""#) {
            let record: serde_json::Value = serde_json::from_slice(line).unwrap_or_default();
            let version = record["plan"]["schema"].as_u64().unwrap_or(0);
            json::check_schema(&self.path, version as u32, SCHEMA)?;
        }

        match serde_json::from_slice(line) {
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
        let start = self.length;
        let line = Line { start, length };

        match record {
            Record::Plan(plan) => self.plan = Some(Plan::clone(plan)),
            Record::Goals { task, .. } => self.lines_of(task).goals = Some(line),
            Record::Result(result) => {
                let by_tool = &mut self.lines_of(&result.task).result_by_tool;
                by_tool.insert(result.tool.as_str().into(), line);
            }
            Record::Complete => {}
        }

        self.is_complete = matches!(record, Record::Complete);
        self.length += length as u64;
    }

    fn lines_of(&mut self, task: &str) -> &mut TaskLines {
        self.lines_by_task.entry(task.to_owned()).or_default()
    }

    fn record_at(&self, line: Line) -> Result<Record> {
        let mut bytes = vec![0; line.length];
        self.file
            .read_exact_at(&mut bytes, line.start)
            .about(&self.path)?;
        serde_json::from_slice(&bytes).about(&self.path)
    }
}

/// Opens a file for reading and appending, and waits for its lock. Where the file system has no
/// locks, it goes on without one.
fn open_exclusively(path: &Path, stop: &Stop, observer: &dyn Observer) -> Result<File> {
    let mut access = File::options();
    access.read(true).append(true).create(true);
    let file = access.open(path).about(path)?;

    let is_held_by_another = || matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    if is_held_by_another() {
        let path = path.display();
        observer.warn(&format!("waiting for another batch that writes {path}"));

        while is_held_by_another() {
            stop.check()?;
            std::thread::sleep(Duration::from_millis(100));
        }
    }
    Ok(file)
}
