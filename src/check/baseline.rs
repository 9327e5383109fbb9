//! The baseline: what each stored suite achieved, one sorted line each, so that it diffs well.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Checked, Finding, finding};
use crate::coverage::Score;
use crate::report::json;
use crate::support::error::{Context, Error, Result};
use crate::support::files;

const SCHEMA: u32 = 1;
const HEAD: &str = "# suitecov baseline, format version ";

#[derive(Debug, Clone)]
pub struct Measurement {
    /// The name of the folder of suites.
    pub suites: String,
    /// `branches`, or `error`, which is one goal.
    pub goal: String,
    pub covered: usize,
    pub total: usize,
}

impl Measurement {
    fn score(&self) -> Score {
        Score::new(self.covered, self.total)
    }
}

pub struct Baseline {
    path: PathBuf,
    /// By the task's path from the baseline's folder.
    tasks: BTreeMap<String, Vec<Measurement>>,
}

impl Baseline {
    pub fn empty(path: &Path) -> Baseline {
        Baseline {
            path: path.to_owned(),
            tasks: BTreeMap::new(),
        }
    }

    pub fn load(path: &Path) -> Result<Baseline> {
        let (text, mut baseline) = (files::read_text(path)?, Baseline::empty(path));
        let (head, table) = text.split_once('\n').unwrap_or((&text, ""));
        let version = head
            .strip_prefix(HEAD)
            .and_then(|version| version.trim().parse().ok());
        json::check_schema(
            path,
            version.ok_or_else(|| {
                Error::input(path, "is not a baseline; --update-baseline writes one")
            })?,
            SCHEMA,
        )?;
        // The empty line keeps the line numbers in messages true.
        for record in csv::Reader::from_reader(format!("\n{table}").as_bytes()).deserialize() {
            let (task, suites, goal, covered, total) = record.about(path)?;
            baseline.tasks.entry(task).or_default().push(Measurement {
                suites,
                goal,
                covered,
                total,
            });
        }
        Ok(baseline)
    }

    fn folder(&self) -> PathBuf {
        files::resolved(files::folder_of(&self.path))
    }

    fn key(&self, task: &Path) -> String {
        pathdiff::diff_paths(task, self.folder())
            .unwrap_or_else(|| task.to_owned())
            .display()
            .to_string()
    }

    /// Whether such a suite is on record for the task.
    pub fn has(&self, task: &Path, suites: &str, goal: &str) -> bool {
        self.tasks
            .get(&self.key(task))
            .into_iter()
            .flatten()
            .any(|known| known.suites == suites && known.goal == goal)
    }

    /// The names of the folders of suites that are on record.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tasks
            .values()
            .flatten()
            .map(|known| known.suites.as_str())
    }

    /// Where a task does worse than on record, with the folders of suites that were given.
    pub fn regressions(&self, checked: &Checked, given: &[&str]) -> Vec<Finding> {
        let Some(measurements) = &checked.measurements else {
            return Vec::new();
        };
        let known = self
            .tasks
            .get(&self.key(&checked.task))
            .into_iter()
            .flatten();
        let compare = |before: &Measurement| {
            let Measurement { suites, goal, .. } = before;
            let (kind, message) = match measurements
                .iter()
                .find(|now| (&now.suites, &now.goal) == (suites, goal))
            {
                None => (
                    "suite",
                    format!("the baseline has the {goal} suite of {suites}, which is missing now"),
                ),
                Some(now) if now.score().percent >= before.score().percent => return None,
                Some(_) if goal == "error" => (
                    "error-lost",
                    format!("the suite of {suites} no longer reaches the error"),
                ),
                Some(now) => (
                    "coverage-fell",
                    format!(
                        "the coverage of {suites} fell from {} to {}",
                        before.score(),
                        now.score()
                    ),
                ),
            };
            Some(finding(&checked.task, 1, kind, message))
        };
        known
            .filter(|before| given.contains(&before.suites.as_str()))
            .filter_map(compare)
            .collect()
    }

    /// Records what was measured. Other lines stay as long as their tasks exist.
    pub fn update(mut self, checked: &[Checked], given: &[&str]) -> Result<()> {
        for (checked, measurements) in checked
            .iter()
            .filter_map(|checked| Some((checked, checked.measurements.as_ref()?)))
        {
            let known = self.tasks.entry(self.key(&checked.task)).or_default();
            // A suite that is damaged is not gone, and keeps its line.
            let all_read = checked
                .findings
                .iter()
                .all(|finding| finding.kind != "suite");
            let is_new = |before: &Measurement| {
                measurements
                    .iter()
                    .any(|now| (&now.suites, &now.goal) == (&before.suites, &before.goal))
            };
            known.retain(|before| {
                !(is_new(before) || all_read && given.contains(&before.suites.as_str()))
            });
            known.extend(measurements.iter().cloned());
            known.sort_by(|one, other| (&one.suites, &one.goal).cmp(&(&other.suites, &other.goal)));
        }
        std::fs::create_dir_all(self.folder()).about(&self.path)?;
        files::write_with(&self.path, |out| {
            writeln!(out, "{HEAD}{SCHEMA}")?;
            let mut table = csv::Writer::from_writer(out);
            table.write_record(["task", "suites", "goal", "covered", "total"])?;
            for (task, measurements) in self
                .tasks
                .iter()
                .filter(|(task, _)| self.folder().join(task).exists())
            {
                measurements.iter().try_for_each(|now| {
                    table.serialize((task, &now.suites, &now.goal, now.covered, now.total))
                })?;
            }
            table.flush()
        })
    }
}
