//! Lists many tasks: from `.set` files, task definitions, folders and benchmark definitions.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use instrument::Criterion;

use super::benchmark::{self, Category};
use super::definition::{Definition, is_definition};
use super::patterns::{self, Unmatched};
use super::variables::Variables;
use crate::context::Context;
use crate::diagnostic::Code;
use crate::error::{Blame, Error, Result};
use crate::support::files::{self, Descent};
use crate::support::repository::{self, Repository};
use crate::support::text;

/// A task definition that was asked for.
#[derive(Debug, Clone)]
pub struct Listed {
    /// The absolute path. It keeps its links, as a `..` in the definition goes by their names.
    pub path: PathBuf,
    pub categories: BTreeSet<String>,
}

/// The tasks that some paths name.
pub struct Selection {
    /// They are sorted, and each is there once.
    pub tasks: Vec<Listed>,
    /// The lines of `.set` files and of benchmark definitions that match nothing.
    pub unmatched: BTreeSet<Unmatched>,
}

/// Lists the tasks that some paths name. A benchmark definition's categories for another criterion
/// than the given one are left out.
pub fn list(
    paths: &[PathBuf],
    criterion: Option<&Criterion>,
    context: &Context,
) -> Result<Selection> {
    let mut collector = Collector {
        tasks: BTreeMap::new(),
        unmatched: BTreeSet::new(),
        context,
    };
    for path in paths {
        collector.add_path(path, criterion)?;
    }

    let mut tasks = Vec::from_iter(collector.tasks.into_values());
    tasks.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(Selection {
        tasks,
        unmatched: collector.unmatched,
    })
}

struct Collector<'a> {
    /// The tasks by their identity.
    tasks: BTreeMap<PathBuf, Listed>,
    context: &'a Context,
    unmatched: BTreeSet<Unmatched>,
}

impl Collector<'_> {
    fn add_path(&mut self, path: &Path, criterion: Option<&Criterion>) -> Result<()> {
        let is_folder = path.metadata().about(path)?.is_dir();
        let ending = path.extension().map(OsStr::to_ascii_lowercase);

        match ending.as_deref().and_then(OsStr::to_str) {
            _ if is_folder => self.add_folder(path)?,
            _ if is_definition(path) => self.add(&[path.to_owned()], None),
            Some("set") => {
                let category = path.file_stem().and_then(OsStr::to_str);
                let mut set = patterns::read_included_set(path, &Variables::default())?;
                self.keep_readable(path, &mut set.files);
                self.add(&set.files, category);
                self.unmatched.extend(set.unmatched);
            }
            Some("xml") => {
                for mut category in benchmark::categories(path, criterion, self.context)? {
                    self.keep_readable(path, &mut category.included.files);
                    self.add_category(category);
                }
            }
            _ => {
                let cause =
                    "is not a .set file, a task definition, a benchmark definition or a folder";
                return Err(Error::input(path, cause));
            }
        }
        Ok(())
    }

    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let mut found = Vec::new();
        let warnings = files::walk(folder, |entry| {
            let path = entry.path();
            if !entry.file_type().is_dir() && is_definition(path) && may_be_task(path) {
                found.push(path.to_owned());
            }
            Descent::Enter
        })?;

        for passed_over in warnings {
            self.context.warn(Code::Set, passed_over);
        }
        self.add(&found, None);
        Ok(())
    }

    /// Leaves out what the patterns of a `list` have matched outside its repository, unless that is
    /// plainly a task. The error about any other file would quote it.
    fn keep_readable(&mut self, list: &Path, tasks: &mut Vec<PathBuf>) {
        let home = files::folder_of(list);
        let is_linked_out = |task: &Path| {
            let mut steps = task.ancestors().take_while(|step| !home.starts_with(step));
            steps.any(repository::is_link_out) && Repository::of(task).is_none()
        };

        let before = tasks.len();
        tasks.retain(|task| {
            repository::check_reference(list, task, &[]).is_ok()
                || !is_linked_out(task) && Definition::load(task).is_ok()
        });

        if tasks.len() < before {
            let (list, files) = (
                files::shown(list),
                text::count(before - tasks.len(), "file"),
            );
            self.context.warn(
                Code::Set,
                format!(
                    "{list}: passed over {files} outside its repository; \
                 there it may name only valid task definitions, and by their real paths"
                ),
            );
        }
    }

    fn add_category(&mut self, category: Category) {
        let excluded = category.excluded.files.iter().map(|task| identity(task));
        let excluded: BTreeSet<PathBuf> = excluded.collect();

        let mut tasks = category.included.files;
        tasks.retain(|task| !excluded.contains(&identity(task)));
        self.add(&tasks, category.name.as_deref());

        self.unmatched.extend(category.included.unmatched);
        self.unmatched.extend(category.excluded.unmatched);
    }

    /// Adds tasks to a category. Without one, a task's folder is its category.
    fn add(&mut self, tasks: &[PathBuf], category: Option<&str>) {
        for task in tasks {
            let task = absolute_with_links(task);
            let category = match category {
                Some(name) => name.to_owned(),
                None => files::file_name(files::folder_of(&task)),
            };

            let listed = self.tasks.entry(identity(&task)).or_insert_with(|| Listed {
                path: task.clone(),
                categories: BTreeSet::new(),
            });
            // A task that has several paths may find its files from only one of them.
            if listed.path != task && !finds_its_files(&listed.path) && finds_its_files(&task) {
                listed.path = task;
            }
            listed.categories.insert(category);
        }
    }
}

/// Returns the path by which a task is told from others. A link keeps its own name, because its
/// suite is found by that name.
pub fn identity(task: &Path) -> PathBuf {
    files::resolved(files::folder_of(task)).join(task.file_name().unwrap_or_default())
}

/// An absolute path to the same file without `..`. It keeps the links that follow the last `..`.
fn absolute_with_links(path: &Path) -> PathBuf {
    let mut absolute = files::resolved(Path::new("."));
    for part in path.components() {
        match part {
            Component::ParentDir => absolute = files::resolved(&absolute.join(part)),
            Component::CurDir => {}
            _ => absolute.push(part),
        }
    }
    absolute
}

fn finds_its_files(task: &Path) -> bool {
    Definition::load(task).is_ok_and(|definition| {
        let mut properties = definition.properties.iter();
        definition.program().is_ok() && properties.all(|own| definition.property_file(own).is_ok())
    })
}

/// Whether a YAML file is a task or a damaged one, and not a witness or a setting of CI.
fn may_be_task(path: &Path) -> bool {
    const KEYS: [&str; 3] = ["input_files", "format_version", "properties"];

    let Ok(text) = files::read_text(path) else {
        return true;
    };
    let has_key = |line: &str| line.contains(':') && !line.trim_start().starts_with('#');
    let has_task_key = |line: &str| {
        let line = line.trim_start_matches(['"', '\'', '{']);
        KEYS.iter().any(|key| line.starts_with(key))
    };

    // A file without any key is what remains of a task that was emptied or commented out.
    text.lines().any(has_task_key) || !text.lines().any(has_key)
}
