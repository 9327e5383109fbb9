//! The baseline: what each stored suite achieved, one sorted line each, so that it diffs well.
//!
//! A baseline may know more folders of suites than one check is given. The parameter `given` names
//! those of this check, and lines about others are neither compared nor removed.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::checked::{Checked, Measurement};
use super::finding::{Finding, Kind};
use crate::coverage::Score;
use crate::report::json;
use crate::support::error::{Context, Error, Result};
use crate::support::files;

/// The version of the format of a baseline.
const SCHEMA: u32 = 1;
/// The first line of a baseline, up to its version. A CSV table follows that line.
const HEADER: &str = "# suitecov baseline, format version ";

/// The measurements that are on record. The default has none.
#[derive(Default)]
pub struct Baseline {
    path: PathBuf,
    /// The measurements of each task, by its path from the baseline's folder.
    tasks: BTreeMap<String, Vec<Measurement>>,
}

impl Baseline {
    /// Loads a baseline to compare with. One that is only about other folders of suites is an
    /// error, as the comparison could never fail.
    pub fn load_for(path: &Path, given: &[&str]) -> Result<Baseline> {
        let baseline = Baseline::load(path)?;

        let measurements = baseline.tasks.values().flatten();
        let names: Vec<&str> = measurements.map(|known| known.suites.as_str()).collect();
        if let Some(name) = names.first()
            && !names.iter().any(|name| given.contains(name))
        {
            let cause =
                format!("has nothing on the given suites, but on others; try --suites {name}=DIR");
            return Err(Error::input(path, cause));
        }
        Ok(baseline)
    }

    /// Loads a baseline to update, or starts an empty one if there is no file.
    pub fn load_or_start(path: &Path) -> Result<Baseline> {
        if path.exists() {
            return Baseline::load(path);
        }
        Ok(Baseline {
            path: path.to_owned(),
            tasks: BTreeMap::new(),
        })
    }

    fn load(path: &Path) -> Result<Baseline> {
        let text = files::read_text(path)?;
        let (first_line, table) = text.split_once('\n').unwrap_or((&text, ""));
        check_header(path, first_line)?;

        // An empty line stands in for the header, so that the line numbers in messages are true.
        let table = format!("\n{table}");
        let mut tasks: BTreeMap<String, Vec<Measurement>> = BTreeMap::new();
        for row in csv::Reader::from_reader(table.as_bytes()).deserialize() {
            let (task, suites, goal, covered, total) = row.about(path)?;
            tasks.entry(task).or_default().push(Measurement {
                suites,
                goal,
                covered,
                total,
            });
        }

        let path = path.to_owned();
        Ok(Baseline { path, tasks })
    }

    /// Whether a task has a measurement on record for a folder of suites and a goal.
    pub fn has(&self, task: &Path, suites: &str, goal: &str) -> bool {
        let mut on_record = self.measurements_of(task).iter();
        on_record.any(|known| known.key() == (suites, goal))
    }

    /// Adds a finding wherever a task does worse than is on record.
    pub fn report_regressions(&self, checked: &mut [Checked], given: &[&str]) {
        for task in checked {
            let Some(measurements) = &task.measurements else {
                continue;
            };

            for before in self.measurements_of(&task.task) {
                if given.contains(&before.suites.as_str()) {
                    let now = measurements.iter().find(|now| now.key() == before.key());
                    task.findings.extend(regression(&task.task, before, now));
                }
            }
        }
    }

    /// Records what was measured, and writes the file. Other lines stay while their tasks exist.
    pub fn update(mut self, checked: &[Checked], given: &[&str]) -> Result<()> {
        for task in checked {
            self.record(task, given);
        }

        std::fs::create_dir_all(self.folder()).about(&self.path)?;
        files::write_with(&self.path, |out| self.write(out))
    }

    fn record(&mut self, checked: &Checked, given: &[&str]) {
        let Some(measurements) = &checked.measurements else {
            return;
        };

        // A suite that is damaged is not gone, and keeps its line.
        let mut findings = checked.findings.iter();
        let all_were_read = findings.all(|finding| finding.kind != Kind::Suite);
        let is_outdated = |before: &Measurement| {
            let is_replaced = measurements.iter().any(|now| now.key() == before.key());
            is_replaced || (all_were_read && given.contains(&before.suites.as_str()))
        };

        let on_record = self.tasks.entry(self.name_of(&checked.task)).or_default();
        on_record.retain(|before| !is_outdated(before));
        on_record.extend(measurements.iter().cloned());
        on_record.sort_by(|one, other| one.key().cmp(&other.key()));
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{HEADER}{SCHEMA}")?;
        let mut table = csv::Writer::from_writer(out);
        table.write_record(["task", "suites", "goal", "covered", "total"])?;

        let folder = self.folder();
        for (task, measurements) in &self.tasks {
            if !folder.join(task).exists() {
                continue;
            }
            for row in measurements {
                table.serialize((task, &row.suites, &row.goal, row.covered, row.total))?;
            }
        }
        table.flush()
    }

    fn measurements_of(&self, task: &Path) -> &[Measurement] {
        let on_record = self.tasks.get(&self.name_of(task));
        on_record.map_or(&[], Vec::as_slice)
    }

    /// The path of a task from the baseline's folder, which is the same in every clone.
    fn name_of(&self, task: &Path) -> String {
        let relative = pathdiff::diff_paths(task, self.folder());
        relative.as_deref().unwrap_or(task).display().to_string()
    }

    fn folder(&self) -> PathBuf {
        files::resolved(files::folder_of(&self.path))
    }
}

fn check_header(path: &Path, first_line: &str) -> Result<()> {
    let version = first_line.strip_prefix(HEADER);
    match version.and_then(|version| version.trim().parse().ok()) {
        Some(version) => json::check_schema(path, version, SCHEMA),
        None => Err(Error::input(
            path,
            "is not a baseline; --update-baseline writes one",
        )),
    }
}

/// Compares a measurement on record with that of this check, if there is one.
fn regression(task: &Path, before: &Measurement, now: Option<&Measurement>) -> Option<Finding> {
    let (suites, goal) = before.key();
    let Some(now) = now else {
        let message =
            format!("the baseline has the {goal} suite of {suites}, which is missing now");
        return Some(Finding::new(task, 1, Kind::Suite, message));
    };

    let old_score = Score::new(before.covered, before.total);
    let new_score = Score::new(now.covered, now.total);
    if new_score.percent >= old_score.percent {
        return None;
    }

    if goal == "error" {
        let message = format!("the suite of {suites} no longer reaches the error");
        return Some(Finding::new(task, 1, Kind::ErrorLost, message));
    }
    let message = format!("the coverage of {suites} fell from {old_score} to {new_score}");
    Some(Finding::new(task, 1, Kind::CoverageFell, message))
}
