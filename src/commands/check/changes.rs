//! Tells on which tasks a change to a repository has an effect.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use model::suite::store::task_name;
use model::support::files;
use model::task::definition::Definition;
use model::task::patterns::{self, expand, joined};
use model::task::selection::identity;
use model::task::variables::Variables;
use model::task::{GoalName, Task};
use rayon::prelude::*;

use super::baseline::Baseline;
use super::config::{self, RepositoryConfig};
use super::definition::TaskFile;
use super::git::Changes;
use super::includes::Includes;
use super::preprocessed;
use super::sets::Sets;
use super::suites::StoredSuites;

/// A change, and all that the result of a task depends on.
pub struct ChangeEffects<'a> {
    pub changes: &'a Changes,
    pub includes: Includes<'a>,
    /// What the check was asked for.
    pub paths: &'a [PathBuf],
    pub config: &'a RepositoryConfig,
    pub sets: &'a Sets,
    pub suites: &'a StoredSuites,
    pub baseline: &'a Baseline,
    pub earlier_baseline: &'a Baseline,
}

impl ChangeEffects<'_> {
    /// Keeps the tasks whose findings the change may have changed.
    pub fn select(&self, tasks: Vec<TaskFile>) -> Vec<TaskFile> {
        if self.reach_every_task() {
            return tasks;
        }

        let mut named = self.tasks_moved_in_sets();
        named.extend(self.baseline.tasks_that_differ(self.earlier_baseline));

        // A suite that has not changed may take the place of a deleted one.
        let deleted = Vec::from_iter(self.changes.files().filter(|file| !file.exists()));
        let with_deleted_suite = self.suites.tasks_named_by(&deleted);

        let is_affected = |task: &TaskFile| {
            named.contains(&identity(&task.path))
                || self.changes.touch(&task.path)
                || with_deleted_suite.contains(&task_name(&task.path))
                || self.reach_suite_of(&task.path)
                || (task.definition.as_ref()).is_ok_and(|own| self.reach_files_of(own))
        };
        tasks.into_par_iter().filter(is_affected).collect()
    }

    /// The settings hold for every task, a benchmark definition may have got any, and the first
    /// `.set` file makes it a finding to be in none.
    fn reach_every_task(&self) -> bool {
        let is_benchmark = |path: &&PathBuf| has_ending(path, "xml");
        let mut general = self
            .paths
            .iter()
            .filter(is_benchmark)
            .chain(&self.config.path);

        let is_new = |set: &PathBuf| self.changes.touch(set) && self.changes.before(set).is_none();
        let were_settings = |file: &PathBuf| file.ends_with(config::FILE_NAME) && !file.exists();
        general.any(|file| self.changes.touch(file))
            || self.changes.files().any(were_settings)
            || !self.sets.files.is_empty() && self.sets.files.iter().all(is_new)
    }

    /// The tasks that a `.set` file has gained or lost.
    fn tasks_moved_in_sets(&self) -> BTreeSet<PathBuf> {
        let mut moved = BTreeSet::new();
        for set in self.changes.files().filter(|file| has_ending(file, "set")) {
            let variables = Variables::default();
            let text_before = self.changes.before(set).unwrap_or_default();

            let [before, now] = [
                patterns::parse_set(set, &text_before, &variables),
                patterns::read_set(set, &variables).unwrap_or_default(),
            ]
            .map(|set| BTreeSet::from_iter(set.files.iter().map(|task| identity(task))));
            moved.extend(&before ^ &now);
        }
        moved
    }

    /// Whether a suite of a task has changed, or is in the baseline and cannot be found any more.
    fn reach_suite_of(&self, task: &Path) -> bool {
        let lookups = self.suites.look_up(task);
        lookups.iter().any(|lookup| match lookup.found {
            Ok(Some(suite)) => self.changes.touch(suite),
            _ => (self.baseline).has(task, lookup.suites, GoalName::of(&lookup.criterion)),
        })
    }

    /// Whether a property file has changed, or a program as `.c` or as `.i` file, or a header.
    fn reach_files_of(&self, definition: &Definition) -> bool {
        let named_by = |pattern: &String| {
            let mut files = BTreeSet::from_iter(expand(definition.folder(), pattern));
            // A deleted file matches no pattern, so the pattern is also taken as a plain name.
            files.insert(joined(definition.folder(), pattern));
            files
        };
        let properties = definition.properties.iter();
        let mut properties = properties.flat_map(|entry| named_by(&entry.property_file.value));

        let mut programs = BTreeSet::from_iter(definition.input_files.iter().flat_map(named_by));
        let twins = programs.iter().filter_map(|own| preprocessed::pair_of(own));
        programs.extend(Vec::from_iter(twins.flatten()));

        let includes_change = |program: &PathBuf| {
            let task = Task::of_definition(definition, program);
            task.is_ok_and(|task| self.includes.have_changed(&task))
        };
        properties.any(|file| self.changes.touch(&file))
            || programs.iter().any(|file| self.changes.touch(file))
            || programs.iter().any(includes_change)
    }
}

fn has_ending(path: &Path, ending: &str) -> bool {
    let name = files::file_name(path).to_ascii_lowercase();
    name.rsplit_once('.').is_some_and(|(_, own)| own == ending)
}
