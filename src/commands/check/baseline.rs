//! The baseline: what each stored suite achieved and which findings are known, one sorted line each,
//! so that it diffs well.
//!
//! A baseline may know more folders of suites than one check is given. The parameter `given` names
//! those of this check, and lines about others are neither compared nor removed.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use model::coverage::Score;
use model::diagnostic::{Code, Diagnostic, Severity};
use model::error::{Error, Result};
use model::support::files;
use model::support::text::{count, quoted, some_of};
use model::task::GoalName;
use model::task::definition::is_definition;
use model::task::selection::identity;

use super::baseline_file::{
    self, BaselineEntry, BaselineLine, COLUMNS, FIRST_COLUMNS, HEADER, SCHEMA,
};
use super::checked::{Achievement, Checked};
use super::finding;
use super::git::Changes;
use super::known::{self, Known};
use super::suites::StoredSuites;
use crate::output;

/// The measurements and the findings that are on record. The default has none.
#[derive(Default, Clone)]
pub struct Baseline {
    path: PathBuf,
    /// The resolved folder of the file.
    folder: PathBuf,
    /// The measurements of each task, by its path from the baseline's folder.
    tasks: BTreeMap<String, Vec<Achievement>>,
    /// The known findings of each task or `.set` file, by the same path.
    known: BTreeMap<String, Vec<Known>>,
    /// The lines that are about no task.
    strays: Vec<BaselineLine>,
}

impl Baseline {
    /// Loads a baseline to compare with. One that is only about other folders of suites is an
    /// error, as the comparison could never fail.
    pub fn load_for(path: &Path, given: &[&str]) -> Result<Baseline> {
        let baseline = Baseline::load(path, given)?;

        let names: Vec<&str> = baseline.suite_names().collect();
        if let Some(name) = names.first()
            && !given.is_empty()
            && !names.iter().any(|name| given.contains(name))
        {
            let cause =
                format!("has nothing on the given suites, but on others; try --suites {name}=DIR");
            return Err(Error::input(path, cause));
        }
        Ok(baseline)
    }

    /// Loads a baseline that is to be updated. A mistake that would empty it is an error.
    pub fn load_to_update(path: &Path, suites: &StoredSuites) -> Result<Baseline> {
        let baseline = Baseline::load_or_start(path, &suites.names())?;
        let refusal = |cause: String| {
            let cause = format!("is left as it was, as {cause}; to start anew, delete it");
            Err(Error::input(path, cause))
        };

        if baseline.is_empty() && !baseline.strays.is_empty() {
            return refusal("none of its lines names a task, seen from its folder".to_owned());
        }
        for name in suites.names() {
            let on_record = baseline.tasks_with(name);
            if !on_record.is_empty() && !suites.has_any(name, &on_record) {
                let name = quoted(name);
                return refusal(format!("the folder of `{name}` has none of its suites"));
            }
        }
        Ok(baseline)
    }

    /// The tasks that have a line about a folder of suites.
    fn tasks_with(&self, suites: &str) -> Vec<PathBuf> {
        let tasks = self.tasks.iter();
        let own = tasks.filter(|(_, lines)| lines.iter().any(|line| line.suites == suites));
        own.map(|(name, _)| identity(&self.folder.join(name)))
            .collect()
    }

    fn load_or_start(path: &Path, given: &[&str]) -> Result<Baseline> {
        if path.exists() {
            return Baseline::load(path, given);
        }
        Ok(Baseline::empty(path))
    }

    fn empty(path: &Path) -> Baseline {
        Baseline {
            path: path.to_owned(),
            folder: files::resolved(files::folder_of(path)),
            ..Baseline::default()
        }
    }

    fn load(path: &Path, given: &[&str]) -> Result<Baseline> {
        Baseline::parse(path, &baseline_file::read_text(path)?, given)
    }

    /// The baseline before a change. If it was not there or cannot be read, it has no lines.
    pub fn before(&self, changes: &Changes, given: &[&str]) -> Baseline {
        let Some(path) = self.path().filter(|path| changes.touch(path)) else {
            return self.clone();
        };
        let text = changes.before(path).unwrap_or_default();
        Baseline::parse(path, &text, given).unwrap_or_else(|_| Baseline::empty(path))
    }

    fn parse(path: &Path, text: &str, given: &[&str]) -> Result<Baseline> {
        let mut baseline = Baseline::empty(path);

        for line in baseline_file::parse(path, text)? {
            match (file_named(&baseline.folder, &line.task), &line.entry) {
                (Some(file), BaselineEntry::Finding(known)) => {
                    let name = baseline.name_of(&file);
                    baseline.known.entry(name).or_default().push(known.clone());
                }
                (Some(task), BaselineEntry::Measurement(measurement)) if is_definition(&task) => {
                    let mut measurement = measurement.clone();
                    if let Some(name) = one_meaning(&measurement.suites, given.iter().copied()) {
                        measurement.suites = name.to_owned();
                    }
                    let name = baseline.name_of(&task);
                    baseline.tasks.entry(name).or_default().push(measurement);
                }
                _ => baseline.strays.push(line),
            }
        }
        Ok(baseline)
    }

    /// Gives `None` for the default, which has no file.
    pub fn path(&self) -> Option<&Path> {
        Some(self.path.as_path()).filter(|path| !path.as_os_str().is_empty())
    }

    fn is_empty(&self) -> bool {
        self.tasks.is_empty() && self.known.is_empty()
    }

    /// The tasks whose lines are not the same in another version of the baseline.
    pub fn tasks_that_differ(&self, other: &Baseline) -> BTreeSet<PathBuf> {
        let lines_of = |baseline: &Baseline, name: &str| {
            let mut lines = baseline.lines_of(name);
            lines.sort();
            lines
        };
        let names = self.names().into_iter().chain(other.names());
        let edited = names.filter(|name| lines_of(self, name) != lines_of(other, name));
        edited
            .map(|name| identity(&self.folder.join(name)))
            .collect()
    }

    /// The tasks and other files that have lines.
    fn names(&self) -> BTreeSet<&String> {
        self.tasks.keys().chain(self.known.keys()).collect()
    }

    /// The cells of a task's lines.
    fn lines_of(&self, name: &str) -> Vec<[String; COLUMNS.len()]> {
        let measurements = self.tasks.get(name).into_iter().flatten().map(|own| {
            let [goal, covered, total] = [
                own.goal.to_string(),
                own.covered.to_string(),
                own.total.to_string(),
            ];
            [name, &own.suites, &goal, &covered, &total, "", ""].map(str::to_owned)
        });
        let known = self.known.get(name).into_iter().flatten();
        let known =
            known.map(|own| [name, "", "", "", "", own.code.name(), &own.gist].map(str::to_owned));
        measurements.chain(known).collect()
    }

    /// The findings of the baseline itself: each line that can guard nothing, or that it has none
    /// for the `given` suites.
    pub fn findings(&self, given: &[&str]) -> Vec<Diagnostic> {
        let finding = |line, message| finding::at(&self.path, line, Code::Baseline, message);
        if self.tasks.is_empty() && self.strays.is_empty() && !given.is_empty() {
            return vec![finding(
                1,
                "has no lines about suites, so nothing is compared".to_owned(),
            )];
        }

        let stray = |line: &BaselineLine| {
            let task = quoted(&line.task);
            let message = format!(
                "`{task}` is no task, seen from the baseline's folder; \
                 if it was moved or deleted, run --update-baseline"
            );
            let finding = finding(line.number, message);
            match line.entry {
                // A known finding has gone with its task, which is no loss.
                BaselineEntry::Finding(_) => finding.with_severity(Severity::Note),
                BaselineEntry::Measurement(_) => finding,
            }
        };
        self.strays.iter().map(stray).collect()
    }

    /// Says which lines are not compared, as they are about other folders of suites.
    pub fn note_on_other_suites(&self, given: &[&str]) -> Option<String> {
        let others: Vec<&str> = self
            .suite_names()
            .filter(|name| !given.contains(name))
            .collect();
        let names = Vec::from_iter(BTreeSet::from_iter(&others));

        let (path, lines) = (self.path.display(), count(others.len(), "line"));
        let names = some_of(&names, 5);
        let note = format!("{path}: {lines} not compared, as --suites does not give {names}");
        (!others.is_empty()).then_some(note)
    }

    /// Says which lines an update drops, as they are about no task.
    fn note_on_dropped_lines(&self) -> Option<String> {
        let mut tasks: Vec<&str> = self.strays.iter().map(|line| line.task.as_str()).collect();
        tasks.dedup();

        let (path, names) = (self.path.display(), some_of(&tasks, 5));
        let note = format!("{path}: dropped the lines of tasks that are gone: {names}");
        (!tasks.is_empty()).then_some(note)
    }

    /// The folder of suites of each line.
    fn suite_names(&self) -> impl Iterator<Item = &str> {
        self.tasks
            .values()
            .flatten()
            .map(|known| known.suites.as_str())
    }

    /// Whether a task has a measurement on record for a folder of suites and a goal.
    pub fn has(&self, task: &Path, suites: &str, goal: GoalName) -> bool {
        let mut on_record = self.measurements_of(task).iter();
        on_record.any(|known| known.key() == (suites, goal))
    }

    /// Whether a task has a measurement on record for a folder of suites that is not `given`.
    pub fn has_other_suites(&self, task: &Path, given: &[&str]) -> bool {
        let mut on_record = self.measurements_of(task).iter();
        on_record.any(|known| !given.contains(&known.suites.as_str()))
    }

    /// Adds a finding wherever a task does worse than is on record. After an update that is so only for
    /// an empty suite, which keeps its line.
    pub fn report_regressions(&self, task: &mut Checked, given: &[&str], is_update: bool) {
        let Some(measurements) = &task.measurements else {
            return;
        };

        for before in self.measurements_of(&task.task) {
            let now = measurements.iter().find(|now| now.key() == before.key());
            // A suite that is damaged has a finding already.
            let is_explained = now.is_none() && task.is_damaged(before)
                || is_update && now.is_none_or(|now| !now.is_of_no_tests);
            if given.contains(&before.suites.as_str()) && !is_explained {
                task.findings.extend(regression(&task.task, before, now));
            }
        }
    }

    /// Sets apart the known findings of a task, and returns a note for each that has gone.
    pub fn set_known_apart(&self, checked: &mut Checked) -> Vec<Diagnostic> {
        let name = self.name_of(&checked.task);
        let mut gone = known::set_apart(checked, self.known.get(&name).map_or(&[], Vec::as_slice));
        gone.retain(|known| known.was_looked_for(checked));

        let note = |known: Known| {
            let (name, kind, gist) = (quoted(&name), known.code.name(), quoted(&known.gist));
            let message = format!(
                "a known finding of {name} is gone, and --update-baseline drops it: [{kind}] {gist}"
            );
            finding::at(&self.path, known.line, Code::Baseline, message)
                .with_severity(Severity::Note)
        };
        gone.into_iter().map(note).collect()
    }

    /// Records what was measured and which findings are known, and returns a note on the lines that
    /// it drops. Other lines stay while their tasks exist, also those that a parallel check has just
    /// written.
    pub fn update(path: &Path, checked: &[Checked], given: &[&str]) -> Result<Option<String>> {
        files::make_folder(files::folder_of(path))?;
        let _lock = output::lock_folder(files::folder_of(path));

        let mut baseline = Baseline::load_or_start(path, given)?;
        for task in checked {
            baseline.record(task, given);
            baseline.record_known(task);
        }

        files::write_with(path, |out| baseline.write(out))?;
        Ok(baseline.note_on_dropped_lines())
    }

    fn record(&mut self, checked: &Checked, given: &[&str]) {
        let Some(measurements) = &checked.measurements else {
            return;
        };

        // A suite that is damaged or empty is not gone, and keeps its line.
        let is_outdated = |before: &Achievement| match measurements
            .iter()
            .find(|now| now.key() == before.key())
        {
            Some(now) => !now.is_of_no_tests,
            None => !checked.is_damaged(before) && given.contains(&before.suites.as_str()),
        };

        let on_record = self.tasks.entry(self.name_of(&checked.task)).or_default();
        on_record.retain(|before| !is_outdated(before));
        for now in measurements {
            if on_record.iter().all(|kept| kept.key() != now.key()) {
                on_record.push(now.clone());
            }
        }
        on_record.sort_by(|one, other| one.key().cmp(&other.key()));
    }

    /// A finding that this check has not looked for keeps its line.
    fn record_known(&mut self, checked: &Checked) {
        let now = Vec::from_iter(checked.known.iter().map(Known::of));
        let mut unmatched = now.clone();

        let on_record = self.known.entry(self.name_of(&checked.task)).or_default();
        on_record
            .retain(|before| !before.take_from(&mut unmatched) && !before.was_looked_for(checked));
        on_record.extend(now);
        on_record.sort_by(|one, other| one.key().cmp(&other.key()));
    }

    /// Without known findings it writes version 1, which earlier releases read too.
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (version, columns) = match self.known.values().all(Vec::is_empty) {
            true => (1, FIRST_COLUMNS),
            false => (SCHEMA, COLUMNS.len()),
        };
        writeln!(out, "{HEADER}{version}")?;

        let mut table = csv::Writer::from_writer(out);
        table.write_record(&COLUMNS[..columns])?;
        for line in self
            .names()
            .into_iter()
            .flat_map(|name| self.lines_of(name))
        {
            table.write_record(&line[..columns])?;
        }
        table.flush()
    }

    fn measurements_of(&self, task: &Path) -> &[Achievement] {
        let on_record = self.tasks.get(&self.name_of(task));
        on_record.map_or(&[], Vec::as_slice)
    }

    /// The path of a task from the baseline's folder, which is the same in every clone.
    fn name_of(&self, task: &Path) -> String {
        let task = identity(task);
        let relative = pathdiff::diff_paths(&task, &self.folder);
        relative.unwrap_or(task).display().to_string()
    }
}

/// The file that a line names by its path from `folder`, in any spelling that has one meaning.
fn file_named(folder: &Path, name: &str) -> Option<PathBuf> {
    let mut path = folder.join(name);

    if !path.exists() {
        path = folder.to_owned();
        for part in Path::new(&name.replace('\\', "/")) {
            path = entry_named(&path, part.to_str()?)?;
        }
    }
    path.is_file().then(|| identity(&path))
}

/// The entry of a folder with this name, or else the only one that differs in its letter case.
fn entry_named(folder: &Path, name: &str) -> Option<PathBuf> {
    if folder.join(name).exists() {
        return Some(folder.join(name));
    }

    let entries = std::fs::read_dir(folder).ok()?.flatten();
    let names: Vec<String> = entries
        .map(|entry| files::file_name(&entry.path()))
        .collect();
    Some(folder.join(one_meaning(name, names.iter().map(String::as_str))?))
}

/// The only one of the `known` names that equals `name`, apart from the letter case.
fn one_meaning<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let mut equal = known.filter(|known| known.to_lowercase() == name);
    equal.next().filter(|_| equal.next().is_none())
}

/// Compares a measurement on record with that of this check, if there is one.
fn regression(task: &Path, before: &Achievement, now: Option<&Achievement>) -> Option<Diagnostic> {
    let (suites, goal) = before.key();
    let Some(now) = now else {
        let message =
            format!("the baseline has the {goal} suite of {suites}, which is missing now");
        return Some(finding::at(task, 1, Code::Suite, message));
    };

    let old_score = Score::new(before.covered, before.total);
    let new_score = Score::new(now.covered, now.total);
    if new_score.percent >= old_score.percent {
        return None;
    }

    if goal == GoalName::Error {
        let message = format!(
            "the suite of {suites} no longer reaches the error; if that is intended, use --update-baseline"
        );
        return Some(finding::at(task, 1, Code::ErrorLost, message));
    }
    let message = format!("the coverage of {suites} fell from {old_score} to {new_score}");
    Some(finding::at(task, 1, Code::CoverageFell, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn achieved(goal: GoalName, covered: usize, total: usize) -> Achievement {
        Achievement {
            suites: "s".to_owned(),
            goal,
            covered,
            total,
            is_of_no_tests: false,
        }
    }

    #[test]
    fn only_a_lower_share_or_a_missing_suite_is_a_regression() {
        use GoalName::{Branches, Error};
        let code = |before, now: Option<Achievement>| {
            Some(regression(Path::new("t.yml"), &before, now.as_ref())?.code)
        };

        assert_eq!(
            code(achieved(Branches, 2, 4), Some(achieved(Branches, 1, 2))),
            None
        );
        assert_eq!(
            code(achieved(Branches, 2, 4), Some(achieved(Branches, 2, 5))),
            Some(Code::CoverageFell)
        );
        assert_eq!(
            code(achieved(Error, 1, 1), Some(achieved(Error, 0, 1))),
            Some(Code::ErrorLost)
        );
        assert_eq!(code(achieved(Error, 0, 1), None), Some(Code::Suite));
    }

    #[test]
    fn an_empty_suite_keeps_its_line_and_a_missing_one_loses_it() {
        let mut baseline = Baseline::empty(Path::new("/b.csv"));
        let mut covered_after = |measurements| {
            let checked = Checked {
                measurements: Some(measurements),
                ..Checked::new(Path::new("/t.yml"))
            };
            baseline.record(&checked, &["s"]);
            baseline
                .measurements_of(&checked.task)
                .first()
                .map(|line| line.covered)
        };
        let empty = Achievement {
            is_of_no_tests: true,
            ..achieved(GoalName::Branches, 0, 4)
        };

        assert_eq!(
            covered_after(vec![achieved(GoalName::Branches, 3, 4)]),
            Some(3)
        );
        assert_eq!(covered_after(vec![empty]), Some(3));
        assert_eq!(covered_after(Vec::new()), None);
    }
}
