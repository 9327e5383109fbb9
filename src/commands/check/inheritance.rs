//! Tells which findings of a search a task had before a change.
//!
//! A baseline may have been made without a search, and two searches need not find the same. So a finding
//! that the baseline lacks is looked for in the earlier version of its task, with its own test too.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use model::diagnostic::{Diagnostic, Severity};
use model::error::Result;
use model::suite::Inputs;
use model::support::files::{self, WorkFolder};
use model::support::repository::Repository;
use model::task::definition::Definition;
use model::task::own_files;
use model::task::patterns::joined;
use model::task::selection::identity;

use super::baseline::Baseline;
use super::checked::Checked;
use super::checker::Checker;
use super::finding::{FindingKind, Stage};
use super::git::Changes;

/// A repository before a change.
pub struct Inheritance<'a> {
    pub changes: &'a Changes,
    pub baseline: &'a Baseline,
    pub earlier_baseline: &'a Baseline,
}

impl Inheritance<'_> {
    /// Notes what a task has inherited, if its search has found anything that would fail.
    pub fn add_to(&self, checked: &mut Checked, checker: &Checker) -> Result<()> {
        let unknown = unknown_defects(self.baseline, &checked.task, checked.findings.clone());
        if unknown.is_empty() || !self.can_copy_earlier_tasks(checker) {
            return Ok(());
        }

        let copy = EarlierCopy::new(self.changes, &checked.task)?;
        let Some(definition) = copy.task(&checked.task) else {
            return Ok(());
        };
        let values = checked.findings.iter().flat_map(|own| &own.inputs);
        let as_test = |values: &Vec<String>| Inputs::from_iter(values.iter().map(String::as_str));
        let tests = Vec::from_iter(values.map(as_test));
        let found = checker.search(&definition, &tests)?;

        // A finding whose line the change has taken out of the baseline is meant to fail.
        checked.inherited = unknown_defects(self.earlier_baseline, &checked.task, found);
        // Of findings with the same words the first are excused, so those on new lines go last.
        (checked.findings).sort_by_cached_key(|finding| self.is_on_new_line(finding));
        Ok(())
    }

    /// An earlier task is copied through the present links, and built with the present folders of `-I`.
    fn can_copy_earlier_tasks(&self, checker: &Checker) -> bool {
        let mut included = checker.machine.toolchain.preprocessing.folders();
        !included.any(|folder| self.changes.touch(folder))
            && !self.changes.files().any(|file| file.is_symlink())
    }

    fn is_on_new_line(&self, finding: &Diagnostic) -> bool {
        let is_new = || {
            let file = Path::new(finding.file.as_ref()?);
            let (now, before) = (files::read_text(file).ok()?, self.changes.before(file)?);
            let line = now.lines().nth(finding.line?.checked_sub(1)? as usize)?;
            Some(!before.contains(line.trim()))
        };
        is_new().unwrap_or(true)
    }
}

/// Those findings of a task's search that may fail, and that a baseline does not know.
fn unknown_defects(
    baseline: &Baseline,
    task: &Path,
    mut findings: Vec<Diagnostic>,
) -> Vec<Diagnostic> {
    findings.retain(|finding| {
        let is_of_search =
            FindingKind::of(finding.code).is_some_and(|own| own.stage == Stage::Searched);
        is_of_search && finding.severity != Severity::Note
    });

    let mut checked = Checked::new(task);
    checked.findings = findings;
    baseline.set_known_apart(&mut checked);
    checked.findings
}

/// Some files of a repository as they were before a change, in a temporary folder.
struct EarlierCopy<'a> {
    changes: &'a Changes,
    /// The top of the repository, for which `folder` stands.
    top: PathBuf,
    folder: WorkFolder,
}

impl<'a> EarlierCopy<'a> {
    fn new(changes: &'a Changes, task: &Path) -> Result<Self> {
        let folder = WorkFolder::new()?;
        // This makes the copy a repository, in which a task may use headers outside its own folder.
        files::make_folder(&folder.path(".git"))?;

        let top = Repository::of(task).map(|own| own.top().to_owned());
        Ok(EarlierCopy {
            changes,
            top: top.unwrap_or_default(),
            folder,
        })
    }

    /// Copies a task with its properties and headers. Gives `None` if any file that it names is not there.
    fn task(&self, task: &Path) -> Option<Definition> {
        let within = identity(task).strip_prefix(&self.top).ok()?.to_owned();
        let path = self.folder.root().join(within);
        let definition = Definition::load(&self.fetch(&path)?).ok()?;

        let properties = definition.properties.iter();
        let names = properties.map(|entry| &entry.property_file.value);
        for name in names.chain(&definition.input_files) {
            self.fetch(&joined(definition.folder(), name))?;
        }

        let program = definition.program().ok()?;
        let source = files::read(&program, own_files::MAX_SOURCE_BYTES).ok()?;
        let root = files::resolved(self.folder.root());
        let mut tried = HashSet::new();
        loop {
            // Each header that has been copied may name further ones.
            let named = own_files::named_files(&program, &source, &|file| file.starts_with(&root));
            let untried = named.into_iter().filter(|own| tried.insert(own.clone()));
            if untried.filter_map(|header| self.fetch(&header)).count() == 0 {
                return Some(definition);
            }
        }
    }

    /// Writes the earlier version of a file to its `path` in the copy.
    fn fetch(&self, path: &Path) -> Option<PathBuf> {
        let path = files::resolved(path);
        let inner = path
            .strip_prefix(files::resolved(self.folder.root()))
            .ok()?;

        let bytes = self.changes.bytes_before(&self.top.join(inner))?;
        files::make_folder(files::folder_of(&path)).ok()?;
        files::write(&path, bytes).ok()?;
        Some(path)
    }
}
