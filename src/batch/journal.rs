//! The journal of a batch: one line of JSON for each thing that is done, so a kill loses none.
//!
//! Later lines override earlier ones. Only the places of the lines are kept in memory.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::plan::{Plan, SCHEMA, Shard};
use crate::build::Backend;
use crate::coverage::Score;
use crate::report::{Report, Status, Stopped, Verdict, json};
use crate::support::error::{Context, Error, Result};
use crate::support::stop::Stop;
use crate::support::{files, text};

const WHOLE: &str = "results.jsonl";

/// What one generator achieved on one task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub task: String,
    pub tool: String,
    /// Of the inputs. Empty where the outcome is to be worked out again each time.
    pub fingerprint: String,
    /// `None` if there is no suite.
    pub verdict: Option<Verdict>,
    pub coverage: Score,
    pub backend: Option<Backend>,
    pub suite: String,
    pub tests: usize,
    pub message: String,
    /// The covered goals, packed, by their place among the task's ids.
    pub goals: String,
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    /// The mutation score, if it was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mutation_percent: Option<f64>,
}

impl Outcome {
    pub fn new(task: &str, tool: &str) -> Outcome {
        Outcome {
            task: task.to_owned(),
            tool: tool.to_owned(),
            ..Outcome::default()
        }
    }

    pub fn failed(mut self, error: &Error) -> Outcome {
        self.doubt(error);
        Outcome {
            verdict: Some(Verdict::Error),
            message: text::shortened(&error.to_string(), 1000),
            ..self
        }
    }

    /// A program's fault stays as long as the program does. The machine's may pass, so an outcome
    /// that has met one is worked out again.
    pub fn doubt(&mut self, error: &Error) {
        if matches!(error, Error::Tool(_)) {
            self.fingerprint.clear();
        }
    }

    pub fn measured(self, report: &Report) -> Outcome {
        let notes = report
            .backends
            .iter()
            .filter_map(|backend| match backend.status {
                Status::Failed => Some(format!("{} failed", backend.name)),
                Status::Skipped if report.rules.is_some() => {
                    Some(format!("{} is missing", backend.name))
                }
                _ => None,
            });
        let skipped = report.suite.skipped.len();
        let notes: Vec<String> = notes
            .chain(first_refusal(report))
            .chain((skipped > 0).then(|| format!("{} skipped", text::count(skipped, "file"))))
            .chain(
                (report.stopped == Some(Stopped::Budget)).then(|| "the budget ran out".to_owned()),
            )
            .collect();
        Outcome {
            verdict: Some(report.verdict),
            coverage: report.coverage.score,
            backend: report.coverage.backend,
            tests: report.suite.tests,
            message: notes.join("; "),
            ..self
        }
    }

    pub fn verdict_name(&self) -> String {
        self.verdict
            .map_or("MISSING".to_owned(), |verdict| verdict.to_string())
    }

    /// From 0 to 1. The competition reads a percentage with two decimals.
    pub fn points(&self) -> f64 {
        match self.verdict {
            Some(Verdict::True) => 1.0,
            Some(Verdict::Done) => self.coverage.rounded().parse().unwrap_or(0.0) / 100.0,
            _ => 0.0,
        }
    }
}

/// A note on the first test of the best backend that made a call which the sandbox refused.
fn first_refusal(report: &Report) -> Option<String> {
    let mut tests = report.matrix()?.rows.iter().map(|row| &row.test);
    let test = tests.find(|test| !test.refused_calls.is_empty())?;
    let (calls, name) = (test.refused_calls.join(", "), text::quoted(&test.name));
    Some(format!("the sandbox refused {calls} in {name}"))
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// A run begins.
    Plan(Box<Plan>),
    Goals {
        task: String,
        ids: Vec<String>,
    },
    Result(Box<Outcome>),
    /// Every result of the last plan is there, and up to date.
    Complete,
}

/// The start and the length of a line.
type Place = (u64, usize);

pub struct Journal {
    path: PathBuf,
    file: File,
    length: u64,
    plan: Option<Plan>,
    is_complete: bool,
    /// By task and tool. A task's goals are under no tool.
    places: HashMap<String, HashMap<Option<Box<str>>, Place>>,
}

impl Journal {
    pub fn file_name(shard: Option<Shard>) -> String {
        shard.map_or(WHOLE.to_owned(), |Shard { number, count }| {
            format!("shard-{number}-of-{count}.jsonl")
        })
    }

    /// Opens the journal of a plan to add to it, after any other run that has it open.
    pub fn resume(
        folder: &Path,
        plan: &Plan,
        stop: &Stop,
        on_wait: impl FnOnce(&Path),
    ) -> Result<Journal> {
        files::make_folder(folder)?;
        let path = folder.join(Journal::file_name(plan.shard));
        let file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(&path)
            .about(&path)?;
        let mut on_wait = Some(on_wait);
        while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            on_wait.take().into_iter().for_each(|tell| tell(&path));
            stop.check()?;
            std::thread::sleep(Duration::from_millis(100));
        }
        let mut journal = Journal::read(path, file)?;
        // What follows the last whole line was being written when a run was killed.
        journal.file.set_len(journal.length).about(&journal.path)?;
        journal.append(&Record::Plan(Box::new(plan.clone())))?;
        Ok(journal)
    }

    fn read(path: PathBuf, file: File) -> Result<Journal> {
        let mut lines = BufReader::new(file.try_clone().about(&path)?);
        let mut journal = Journal {
            path,
            file,
            length: 0,
            plan: None,
            is_complete: false,
            places: HashMap::new(),
        };
        let mut line = Vec::new();
        while lines.read_until(b'\n', &mut line).about(&journal.path)? > 0 && line.ends_with(b"\n")
        {
            if line.starts_with(b"{\"plan\"") {
                let version = serde_json::from_slice::<serde_json::Value>(&line)
                    .ok()
                    .and_then(|record| record["plan"]["schema"].as_u64());
                json::check_schema(&journal.path, version.unwrap_or(0) as u32, SCHEMA)?;
            }
            match serde_json::from_slice(&line) {
                Ok(record) => journal.note(&record, line.len()),
                Err(cause) if journal.plan.is_none() => {
                    return Err(Error::input(
                        &journal.path,
                        format!("not the journal of a batch: {cause}"),
                    ));
                }
                // A damaged line costs only its own result, which is worked out again.
                Err(_) => journal.length += line.len() as u64,
            }
            line.clear();
        }
        Ok(journal)
    }

    fn note(&mut self, record: &Record, length: usize) {
        let mut keep = |task: &String, tool| {
            self.places
                .entry(task.clone())
                .or_default()
                .insert(tool, (self.length, length))
        };
        match record {
            Record::Plan(plan) => self.plan = Some((**plan).clone()),
            Record::Goals { task, .. } => _ = keep(task, None),
            Record::Result(outcome) => _ = keep(&outcome.task, Some(outcome.tool.as_str().into())),
            Record::Complete => {}
        }
        self.is_complete = matches!(record, Record::Complete);
        self.length += length as u64;
    }

    pub fn append(&mut self, record: &Record) -> Result<()> {
        let mut line = serde_json::to_vec(record).about(&self.path)?;
        line.push(b'\n');
        if let Err(cause) = self.file.write_all(&line) {
            let _ = self.file.set_len(self.length);
            return Err(Error::input(&self.path, format!("cannot write: {cause}")));
        }
        self.note(record, line.len());
        Ok(())
    }

    fn record(&self, task: &str, tool: Option<&str>) -> Result<Option<Record>> {
        let Some(&(start, length)) = self
            .places
            .get(task)
            .and_then(|places| places.get(&tool.map(Box::from)))
        else {
            return Ok(None);
        };
        let mut line = vec![0; length];
        self.file
            .read_exact_at(&mut line, start)
            .about(&self.path)?;
        serde_json::from_slice(&line).about(&self.path)
    }

    pub fn outcome(&self, task: &str, tool: &str) -> Result<Option<Outcome>> {
        Ok(
            if let Some(Record::Result(outcome)) = self.record(task, Some(tool))? {
                Some(*outcome)
            } else {
                None
            },
        )
    }

    /// The results of a task, in the order of the tools.
    pub fn outcomes(&self, task: &str, tools: &[String]) -> Result<Vec<Outcome>> {
        let lacks = |tool| {
            Error::input(
                &self.path,
                format!("lacks the result of {tool} on {task}; run its batch again"),
            )
        };
        tools
            .iter()
            .map(|tool| self.outcome(task, tool)?.ok_or_else(|| lacks(tool)))
            .collect()
    }

    pub fn goal_ids(&self, task: &str) -> Result<Vec<String>> {
        Ok(
            if let Some(Record::Goals { ids, .. }) = self.record(task, None)? {
                ids
            } else {
                Vec::new()
            },
        )
    }

    fn finished(path: &Path) -> Result<(Plan, Journal)> {
        let mut journal = Journal::read(path.to_owned(), File::open(path).about(path)?)?;
        let plan = journal.plan.take().filter(|_| journal.is_complete);
        Ok((
            plan.ok_or_else(|| {
                Error::input(path, "is not complete; run its batch again to finish it")
            })?,
            journal,
        ))
    }

    /// The journals of the shards in a folder, or else that of a whole batch.
    fn in_folder(path: &Path) -> Result<Vec<PathBuf>> {
        if !path.is_dir() {
            return Ok(vec![path.to_owned()]);
        }
        let shards = crate::task::definition::expand(path, "shard-*-of-*.jsonl");
        Ok(if shards.is_empty() {
            vec![path.join(WHOLE)]
        } else {
            shards
        })
    }

    /// Joins the shards of one batch into a journal in `output`, which must hold every shard once.
    pub fn merge(paths: &[PathBuf], output: &Path) -> Result<(Plan, Journal)> {
        let paths = paths
            .iter()
            .map(|path| Journal::in_folder(path))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let mut whole: Option<Plan> = None;
        let mut numbers = Vec::new();
        let mut distinct = Vec::new();
        // One shard is open at a time, as there may be more of them than descriptors.
        for path in &paths {
            let (plan, _) = Journal::finished(path)?;
            let number = plan.shard.map_or(1, |shard| shard.number);
            if let Some(what) = whole.as_ref().and_then(|first| first.difference(&plan)) {
                return Err(Error::input(
                    path,
                    format!("differs from {} in its {what}", paths[0].display()),
                ));
            }
            if !numbers.contains(&number) {
                numbers.push(number);
                distinct.push(path);
            }
            whole.get_or_insert(plan);
        }
        let mut whole = whole.ok_or_else(|| Error::Input("nothing to merge".to_owned()))?;
        let count = whole.shard.take().map_or(1, |shard| shard.count);
        let missing: Vec<String> = (1..=count)
            .filter(|number| !numbers.contains(number))
            .take(1000)
            .map(|number| Shard { number, count }.to_string())
            .collect();
        if !missing.is_empty() {
            return Err(Error::Input(format!(
                "these shards are missing: {}",
                text::some_of(&missing, 20)
            )));
        }

        files::write_with(&output.join(WHOLE), |out| {
            let mut put = |record: Record| writeln!(out, "{}", serde_json::to_string(&record)?);
            put(Record::Plan(Box::new(whole.clone())))?;
            for path in distinct {
                let (plan, journal) = Journal::finished(path).map_err(std::io::Error::other)?;
                for task in plan.own_tasks().map(|task| &task.name) {
                    put(Record::Goals {
                        task: task.clone(),
                        ids: journal.goal_ids(task).map_err(std::io::Error::other)?,
                    })?;
                    let outcomes = journal
                        .outcomes(task, &plan.tools)
                        .map_err(std::io::Error::other)?;
                    outcomes
                        .into_iter()
                        .try_for_each(|outcome| put(Record::Result(Box::new(outcome))))?;
                }
            }
            put(Record::Complete)
        })?;
        Journal::finished(&output.join(WHOLE))
    }
}
