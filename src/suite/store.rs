//! A folder with one generator's suites for many tasks, and which suite belongs to which task.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use instrument::Criterion;

use super::metadata::Metadata;
use super::open::Suite;
use crate::support::error::{Error, Result};
use crate::support::files::{self, Walk};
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
}

impl FromStr for Named {
    type Err = String;

    fn from_str(text: &str) -> Result<Named, String> {
        let path = Path::new(text);
        let named = match text.split_once('=') {
            Some((name, folder)) if !path.is_dir() => Named {
                name: name.to_owned(),
                folder: shellexpand::tilde(folder).into_owned().into(),
            },
            _ => Named {
                name: files::file_name(&files::resolved(path)),
                folder: path.to_owned(),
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
    pub fn new(tasks: &[Listed]) -> Namesakes {
        let mut by_name: HashMap<String, Vec<PathBuf>> = HashMap::new();
        for task in tasks {
            let same_name = by_name.entry(task_name(&task.path)).or_default();
            same_name.push(task.path.clone());
        }

        by_name.retain(|_, tasks| tasks.len() > 1);
        Namesakes(by_name)
    }
}

/// The suites of one generator.
pub struct Store {
    pub name: String,
    /// The suites by the name of their task.
    candidates: HashMap<String, Vec<Candidate>>,
}

impl Store {
    /// Lists the suites in some folders, whose names must differ.
    pub fn open_all(folders: &[Named]) -> Result<Vec<Store>> {
        let mut stores: Vec<Store> = Vec::new();
        for named in folders {
            if stores.iter().any(|earlier| earlier.name == named.name) {
                let cause = format!("--suites has the name `{}` twice", named.name);
                return Err(Error::Input(cause));
            }
            stores.push(Store::open(named)?);
        }
        Ok(stores)
    }

    /// Finds the suites that are stored as `TASK.zip`, `TASK.yml/test-suite.zip` or
    /// `TASK.yml/test-suite`.
    fn open(named: &Named) -> Result<Store> {
        let mut candidates: HashMap<String, Vec<Candidate>> = HashMap::new();

        files::walk(&named.folder, |entry| {
            let path = entry.path();
            let is_folder = entry.file_type().is_dir();
            let relative = path.strip_prefix(&named.folder).unwrap_or(path);
            let parent = files::folder_of(relative);

            let task = match files::file_name(path).as_str() {
                // The competition's pipeline leaves the folder beside the zip that it made of it.
                "test-suite" if is_folder && path.with_extension("zip").is_file() => {
                    return Walk::Skip;
                }
                "test-suite" | "test-suite.zip" if is_definition(parent) => parent.to_owned(),
                name if name.ends_with(".zip") && !is_folder => relative.with_extension(""),
                _ => return Walk::Enter,
            };

            let same_name = candidates.entry(task_name(&task)).or_default();
            same_name.push(Candidate {
                path: path.to_owned(),
                folder: task.parent().unwrap_or(Path::new("")).to_owned(),
            });
            Walk::Skip
        })?;

        Ok(Store {
            name: named.name.clone(),
            candidates,
        })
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
        let mut suites: Vec<&Candidate> = same_name.into_iter().flatten().collect();
        suites.retain(|suite| !suite.is_filed_under_another(criterion));

        let others = other_tasks(task, namesakes, &suites);
        let owner = |suite: &Candidate| suite.owner(task, &others);
        if !others.is_empty() {
            suites.retain(|suite| owner(suite) != Some(Owner::OtherTask));
        }
        prefer(&mut suites, |suite| suite.claims(criterion));
        prefer(&mut suites, |suite| owner(suite) == Some(Owner::ThisTask));

        match suites[..] {
            [] => Ok(None),
            [only] if others.is_empty() || owner(only) == Some(Owner::ThisTask) => {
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
                Err(Error::Input(format!("the suite is ambiguous: {paths}")))
            }
        }
    }
}

/// Returns the last part of a path without `.yml`.
fn task_name(path: &Path) -> String {
    let name = if is_definition(path) {
        path.file_stem()
    } else {
        path.file_name()
    };
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// Returns the other tasks of the same name, to which some of `suites` could belong.
fn other_tasks(task: &Path, namesakes: &Namesakes, suites: &[&Candidate]) -> Vec<PathBuf> {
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
fn prefer(suites: &mut Vec<&Candidate>, is_preferred: impl Fn(&Candidate) -> bool) {
    if suites.len() > 1 && suites.iter().any(|suite| is_preferred(suite)) {
        suites.retain(|suite| is_preferred(suite));
    }
}

/// A suite that has the name of a task.
struct Candidate {
    path: PathBuf,
    /// The folders between the store and the task's name.
    folder: PathBuf,
}

/// The task that the evidence about a suite points to.
#[derive(PartialEq)]
enum Owner {
    ThisTask,
    OtherTask,
}

impl Candidate {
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
    fn owner(&self, task: &Path, others: &[PathBuf]) -> Option<Owner> {
        let decide_by = |evidence: &dyn Fn(&Path) -> usize| {
            let best_other = others.iter().map(|other| evidence(other)).max();
            match evidence(task).cmp(&best_other.unwrap_or(0)) {
                Ordering::Greater => Some(Owner::ThisTask),
                Ordering::Less => Some(Owner::OtherTask),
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
