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
        let Some(definition) = copy.task(&checked.task, &checker.files_of(&checked.task)) else {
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

    /// Copies a task with its properties and headers. The `present` files of the task are copied
    /// too, as its text need not spell their names. Gives `None` if its program is not there.
    fn task(&self, task: &Path, present: &[PathBuf]) -> Option<Definition> {
        let path = self.place_of_task(task)?;
        self.fetch(&path)?;
        let definition = Definition::load(&path).ok()?;

        let properties = definition.properties.iter();
        let names = properties.map(|entry| &entry.property_file.value);
        let named =
            (names.chain(&definition.input_files)).map(|name| joined(definition.folder(), name));
        for file in named.chain(present.iter().filter_map(|file| self.place_of(file))) {
            self.fetch(&file);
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

    /// The path in the copy of a file of the repository.
    fn place_of(&self, file: &Path) -> Option<PathBuf> {
        Some(self.folder.root().join(file.strip_prefix(&self.top).ok()?))
    }

    /// A linked folder is a link in the copy too, since `..` in a definition goes by the link's
    /// name, and in an `#include` by its target.
    fn place_of_task(&self, task: &Path) -> Option<PathBuf> {
        let real = self.place_of(&identity(task))?;
        let Some(listed) = self.place_of(task).filter(|listed| *listed != real) else {
            return Some(real);
        };

        let (link, target) = (files::folder_of(&listed), files::folder_of(&real));
        files::make_folder(target).ok()?;
        files::make_folder(files::folder_of(link)).ok()?;
        std::os::unix::fs::symlink(target, link).ok()?;
        Some(listed)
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
