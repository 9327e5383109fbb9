//! A folder with one generator's suites for many tasks, and which suite belongs to which task.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use instrument::Criterion;

use super::metadata::Metadata;
use super::open::Suite;
use crate::context::Context;
use crate::diagnostic::Code;
use crate::error::{Error, Result};
use crate::support::files::{self, Descent};
use crate::support::text;
use crate::task::definition::is_definition;
use crate::task::selection::Listed;
use crate::task::{Task, property};

/// A folder of suites with the name of its generator. It is written `NAME=DIR`, or as a folder
/// that gives its own name.
#[derive(Debug, Clone)]
pub struct Named {
    pub name: String,
    pub folder: PathBuf,
    /// The name was given, and is not just the folder's.
    pub is_stated: bool,
}

impl FromStr for Named {
    type Err = String;

    fn from_str(text: &str) -> Result<Named, String> {
        let path = Path::new(text);
        let named = match text.split_once('=') {
            Some((name, folder)) if !path.is_dir() => Named {
                name: name.to_owned(),
                folder: shellexpand::tilde(folder).into_owned().into(),
                is_stated: true,
            },
            _ => Named {
                name: files::file_name(&files::resolved(path)),
                folder: path.to_owned(),
                is_stated: false,
            },
        };

        if named.name.is_empty() || named.name.contains(|c: char| c == '/' || c.is_control()) {
            let expectation = "expected NAME=DIR, with a name that can be part of a file name";
            return Err(expectation.to_owned());
        }
        Ok(named)
    }
}

/// The tasks that share their name with another. A suite of that name could be for any of them.
pub struct Namesakes(HashMap<String, Vec<PathBuf>>);

impl Namesakes {
    pub fn new<'a>(tasks: impl IntoIterator<Item = &'a Listed>) -> Namesakes {
        let mut by_name: HashMap<String, Vec<PathBuf>> = HashMap::new();
        for task in tasks {
            let same_name = by_name.entry(task_name(&task.path)).or_default();
            if !same_name.contains(&task.path) {
                same_name.push(task.path.clone());
            }
        }

        by_name.retain(|_, tasks| tasks.len() > 1);
        Namesakes(by_name)
    }
}

/// The suites of one generator.
pub struct Store {
    pub name: String,
    folder: PathBuf,
    /// The suites by the name of their task.
    candidates: HashMap<String, Vec<FoundSuite>>,
}

impl Store {
    /// Lists the suites in some folders, whose names must differ.
    pub fn open_all(folders: &[Named], context: &Context) -> Result<Vec<Store>> {
        let mut stores: Vec<Store> = Vec::new();
        for named in folders {
            if stores.iter().any(|earlier| earlier.name == named.name) {
                let cause = format!("--suites has the name `{}` twice", named.name);
                return Err(Error::usage(cause));
            }
            stores.push(Store::open(named, context)?);
        }
        Ok(stores)
    }

    /// Finds the suites that are stored as `TASK.zip`, or as `test-suite.zip` or `test-suite` in a
    /// folder `TASK.yml` or `TASK`.
    fn open(named: &Named, context: &Context) -> Result<Store> {
        let mut store = Store {
            name: named.name.clone(),
            folder: named.folder.clone(),
            candidates: HashMap::new(),
        };

        let passed_over = files::walk(&named.folder, |entry| {
            store.visit(entry.path(), entry.file_type().is_dir())
        })?;
        for why in passed_over {
            context.warn(Code::Suite, why);
        }
        Ok(store)
    }

    fn visit(&mut self, path: &Path, is_folder: bool) -> Descent {
        let relative = path.strip_prefix(&self.folder).unwrap_or(path);
        let parent = files::folder_of(relative);
        let name = files::file_name(path);

        if name == "test-suite" || name == "test-suite.zip" {
            // The competition's pipeline leaves the folder beside the zip that it made of it.
            if is_folder && name == "test-suite" && path.with_extension("zip").is_file() {
                return Descent::Skip;
            }

            // A folder without the ending may as well be named after something else than a task.
            let is_certain = is_definition(parent);
            self.add(path, parent, is_certain);
            if is_certain {
                return Descent::Skip;
            }
        }

        if name.ends_with(".zip") && !is_folder {
            self.add(path, &relative.with_extension(""), true);
        }
        Descent::Enter
    }

    /// Adds a suite. `task` is the path that names its task, from the store's folder.
    fn add(&mut self, path: &Path, task: &Path, is_certain: bool) {
        let same_name = self.candidates.entry(task_name(task)).or_default();
        same_name.push(FoundSuite {
            path: path.to_owned(),
            folder: task.parent().unwrap_or(Path::new("")).to_owned(),
            is_certain,
        });
    }

    /// The [names](task_name) of the tasks to whose suites some resolved `files` may belong, going by
    /// their paths alone. The files need not exist.
    pub fn tasks_named_by(&self, files: &[&PathBuf]) -> BTreeSet<String> {
        let folder = files::resolved(&self.folder);
        let within = files.iter().flat_map(|file| file.strip_prefix(&folder));
        let name = |part: &OsStr| {
            let part = part.to_string_lossy();
            task_name(Path::new(part.strip_suffix(".zip").unwrap_or(&part)))
        };
        within.flatten().map(name).collect()
    }

    /// If no suite is named after any of some tasks, says what was looked for and what is there.
    pub fn mismatch(&self, tasks: &[&Path], criterion: &Criterion) -> Option<String> {
        let named_after = |task: &&Path| self.candidates.get(&task_name(task));
        let named: Vec<&FoundSuite> = tasks.iter().filter_map(named_after).flatten().collect();
        if named
            .iter()
            .any(|suite| !suite.is_filed_under_another(criterion))
        {
            return None;
        }

        let (tool, folder) = (
            text::quoted(&self.name),
            text::quoted(&self.folder.to_string_lossy()),
        );
        if let Some(first) = named.first() {
            let first = text::quoted(&first.path.to_string_lossy());
            return Some(format!(
                "{tool} has no suite for the goal {criterion}: those in {folder} lie in folders that are \
                 named after another goal, as {first} does"
            ));
        }

        let task = text::quoted(&task_name(tasks.first()?));
        Some(format!(
            "{tool} has no suite for any task. For {task}.yml, the names looked for at any depth are \
             {task}.yml/test-suite.zip, {task}/test-suite.zip, the same without .zip as folders, and \
             {task}.zip. {folder} holds {}",
            self.contents()
        ))
    }

    /// Names a few of the suites or, if there are none, of the other files.
    fn contents(&self) -> String {
        let suites = self.candidates.values().flatten();
        let mut paths: BTreeSet<PathBuf> = suites.map(|suite| suite.path.clone()).collect();
        if paths.is_empty() {
            let _ = files::walk(&self.folder, |entry| {
                paths.extend(entry.file_type().is_file().then(|| entry.path().to_owned()));
                Descent::Enter
            });
        }

        let relative = paths
            .iter()
            .filter_map(|path| path.strip_prefix(&self.folder).ok());
        match &Vec::from_iter(relative.map(Path::to_string_lossy))[..] {
            [] => "no files".to_owned(),
            names => text::some_of(names, 3),
        }
    }

    /// Returns the suite for a task and a criterion, if there is one. What stays ambiguous is an
    /// error.
    pub fn find(
        &self,
        task: &Path,
        namesakes: &Namesakes,
        criterion: &Criterion,
    ) -> Result<Option<&Path>> {
        let same_name = self.candidates.get(&task_name(task));
        let mut suites: Vec<&FoundSuite> = same_name.into_iter().flatten().collect();
        suites.retain(|suite| !suite.is_filed_under_another(criterion));

        let others = other_tasks(task, namesakes, &suites);
        let owner = |suite: &FoundSuite| suite.owner(task, &others);
        if !others.is_empty() {
            suites.retain(|suite| owner(suite) != Some(SuiteOwner::OtherTask));
        }
        prefer(&mut suites, |suite| suite.is_certain);
        prefer(&mut suites, |suite| suite.claims(criterion));
        prefer(&mut suites, |suite| {
            owner(suite) == Some(SuiteOwner::ThisTask)
        });

        match suites[..] {
            [] => Ok(None),
            [only] if others.is_empty() || owner(only) == Some(SuiteOwner::ThisTask) => {
                Ok(Some(&only.path))
            }
            [only] => {
                let other = files::shown(&others[0]);
                let cause = format!("is ambiguous: it could as well be for {other}");
                Err(Error::input(&only.path, cause))
            }
            _ => {
                let paths = suites.iter().map(|suite| suite.path.to_string_lossy());
                let paths = text::some_of(&paths.collect::<Vec<_>>(), 4);
                Err(Error::usage(format!("the suite is ambiguous: {paths}")))
            }
        }
    }
}

/// Returns the last part of a path without `.yml`.
pub fn task_name(path: &Path) -> String {
    let name = if is_definition(path) {
        path.file_stem()
    } else {
        path.file_name()
    };
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// Returns the other tasks of the same name, to which some of `suites` could belong.
fn other_tasks(task: &Path, namesakes: &Namesakes, suites: &[&FoundSuite]) -> Vec<PathBuf> {
    let listed = namesakes.0.get(&task_name(task));
    let mut others = listed.cloned().unwrap_or_default();

    // A task that was not asked for may still own a suite that is filed under its folder.
    let unlisted = suites.iter().filter_map(|suite| {
        let sibling_folder = task.parent()?.parent()?.join(suite.folder.file_name()?);
        Some(sibling_folder.join(task.file_name()?))
    });
    others.extend(unlisted.filter(|other| other.is_file()));

    others.retain(|other| other != task);
    others
}

/// Narrows several suites down to the preferred ones, if there are any.
fn prefer(suites: &mut Vec<&FoundSuite>, is_preferred: impl Fn(&FoundSuite) -> bool) {
    if suites.len() > 1 && suites.iter().any(|suite| is_preferred(suite)) {
        suites.retain(|suite| is_preferred(suite));
    }
}

/// A suite that has the name of a task.
struct FoundSuite {
    path: PathBuf,
    /// The folders between the store and the task's name.
    folder: PathBuf,
    /// Whether its place is surely named after a task.
    is_certain: bool,
}

/// The task that the evidence about a suite points to.
#[derive(PartialEq)]
enum SuiteOwner {
    ThisTask,
    OtherTask,
}

impl FoundSuite {
    fn metadata(&self) -> Option<Metadata> {
        Suite::open(&self.path).ok()?.metadata.ok()
    }

    /// Whether the suite lies in a folder that is named after another property, as the folders of
    /// the competition's pipeline are.
    fn is_filed_under_another(&self, criterion: &Criterion) -> bool {
        let folder = self.folder.to_string_lossy().to_lowercase();
        let mentions = |criterion: &Criterion| folder.contains(property::file_stem(criterion));
        !mentions(criterion) && property::criteria().iter().any(mentions)
    }

    /// Decides whose suite this is: by its folder, or else by the hash in its metadata, or else by
    /// the folder of the program there. Returns `None` if nothing decides.
    fn owner(&self, task: &Path, others: &[PathBuf]) -> Option<SuiteOwner> {
        let decide_by = |evidence: &dyn Fn(&Path) -> usize| {
            let best_other = others.iter().map(|other| evidence(other)).max();
            match evidence(task).cmp(&best_other.unwrap_or(0)) {
                Ordering::Greater => Some(SuiteOwner::ThisTask),
                Ordering::Less => Some(SuiteOwner::OtherTask),
                Ordering::Equal => None,
            }
        };
        if let Some(owner) = decide_by(&|task| common_folders(&self.folder, task)) {
            return Some(owner);
        }

        let metadata = self.metadata()?;
        let fits_hash = |task: &Path| {
            Task::load(task, None).is_ok_and(|task| metadata.hash_mismatch(&task).is_none())
        };
        if let Some(owner) = decide_by(&|task| usize::from(fits_hash(task))) {
            return Some(owner);
        }

        let program = Path::new(metadata.get("programfile").unwrap_or(""));
        decide_by(&|task| common_folders(files::folder_of(program), task))
    }

    /// Whether the metadata names the criterion. Generators misspell the property, so only its
    /// keyword is looked for.
    fn claims(&self, criterion: &Criterion) -> bool {
        let keyword = property::keyword(criterion);

        let metadata = self.metadata().unwrap_or_default();
        let specification = metadata.get("specification").unwrap_or("");
        specification.to_uppercase().contains(keyword)
    }
}

/// Counts how many of the last parts of `folder` are the last folders of the task.
fn common_folders(folder: &Path, task: &Path) -> usize {
    let pairs = folder.iter().rev().zip(files::folder_of(task).iter().rev());
    pairs.take_while(|(one, other)| one == other).count()
}
