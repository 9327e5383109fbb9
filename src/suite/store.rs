//! A folder with one generator's suites for many tasks, and which suite is whose.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use instrument::Criterion;

use super::Suite;
use super::metadata::Metadata;
use crate::support::error::{Error, Result};
use crate::support::{files, text};
use crate::task::selection::Listed;
use crate::task::{Task, definition, property};

/// `NAME=DIR`, or a folder that gives its own name.
#[derive(Debug, Clone)]
pub struct Named {
    pub name: String,
    pub folder: PathBuf,
}

impl FromStr for Named {
    type Err = String;

    fn from_str(text: &str) -> Result<Named, String> {
        let (name, folder) = match text.split_once('=').filter(|_| !Path::new(text).is_dir()) {
            Some((name, folder)) => (name.to_owned(), shellexpand::tilde(folder).into_owned()),
            None => (
                files::file_name(&files::resolved(Path::new(text))),
                text.to_owned(),
            ),
        };
        if name.is_empty() || name.contains(|c: char| c == '/' || c.is_control()) {
            return Err(
                "expected NAME=DIR, with a name that can be part of a file name".to_owned(),
            );
        }
        Ok(Named {
            name,
            folder: folder.into(),
        })
    }
}

struct Candidate {
    path: PathBuf,
    /// The folders between the store and the task's name.
    place: PathBuf,
}

pub struct Store {
    pub name: String,
    /// By the task's name without its ending.
    candidates: HashMap<String, Vec<Candidate>>,
}

fn stem(path: &Path) -> String {
    let name = if definition::is_definition(path) {
        path.file_stem()
    } else {
        path.file_name()
    };
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// The tasks that share a name, any of which a suite of that name could be for.
pub struct Namesakes(HashMap<String, Vec<PathBuf>>);

impl Namesakes {
    pub fn new(tasks: &[Listed]) -> Namesakes {
        let mut by_name: HashMap<String, Vec<PathBuf>> = HashMap::new();
        tasks.iter().for_each(|task| {
            by_name
                .entry(stem(&task.path))
                .or_default()
                .push(task.path.clone())
        });
        by_name.retain(|_, tasks| tasks.len() > 1);
        Namesakes(by_name)
    }
}

/// How many of the last folders of `place` are those of the task.
fn likeness(place: &Path, task: &Path) -> usize {
    place
        .iter()
        .rev()
        .zip(files::folder_of(task).iter().rev())
        .take_while(|(one, other)| one == other)
        .count()
}

/// Whether the first of some tasks is the only one that `evidence` is strongest for; `None` if it
/// does not decide.
fn decide(tasks: &[PathBuf], evidence: impl Fn(&Path) -> usize) -> Option<bool> {
    let (own, others) = (
        evidence(&tasks[0]),
        tasks[1..]
            .iter()
            .map(|task| evidence(task))
            .max()
            .unwrap_or(0),
    );
    (own != others).then_some(own > others)
}

impl Candidate {
    fn metadata(&self) -> Option<Metadata> {
        Suite::open(&self.path).ok()?.metadata.ok()
    }

    /// The pipeline names its folders after the property.
    fn is_filed_under_another(&self, criterion: &Criterion) -> bool {
        let place = self.place.to_string_lossy().to_lowercase();
        let mentions = |criterion: &Criterion| place.contains(property::file_stem(criterion));
        let all = [
            Criterion::Branches,
            Criterion::Conditions,
            Criterion::Statements,
            Criterion::Call(String::new()),
        ];
        !mentions(criterion) && all.iter().any(mentions)
    }

    fn is_for_first_of(&self, tasks: &[PathBuf]) -> Option<bool> {
        decide(tasks, |task| likeness(&self.place, task)).or_else(|| {
            let metadata = self.metadata()?;
            let has_hash = |task: &Path| {
                Task::load(task, None).is_ok_and(|task| metadata.hash_mismatch(&task).is_none())
            };
            let program = Path::new(metadata.get("programfile").unwrap_or(""));
            decide(tasks, |task| usize::from(has_hash(task)))
                .or_else(|| decide(tasks, |task| likeness(files::folder_of(program), task)))
        })
    }

    /// Generators misspell the property, so only its keyword is looked for.
    fn claims(&self, criterion: &Criterion) -> bool {
        let keyword = match criterion {
            Criterion::Branches | Criterion::Labels => "DECISIONEDGE",
            Criterion::Conditions => "CONDITIONEDGE",
            Criterion::Statements => "BASICBLOCKENTRY",
            Criterion::Call(_) => "CALL(",
        };
        self.metadata().is_some_and(|metadata| {
            metadata
                .get("specification")
                .is_some_and(|text| text.to_uppercase().contains(keyword))
        })
    }
}

impl Store {
    pub fn open_all(folders: &[Named]) -> Result<Vec<Store>> {
        let open = |(nth, named): (usize, &Named)| match folders[..nth]
            .iter()
            .any(|earlier| earlier.name == named.name)
        {
            true => Err(Error::Input(format!(
                "--suites has the name `{}` twice",
                named.name
            ))),
            false => Store::open(named),
        };
        folders.iter().enumerate().map(open).collect()
    }

    fn open(named: &Named) -> Result<Store> {
        let mut candidates: HashMap<String, Vec<Candidate>> = HashMap::new();
        files::walk(&named.folder, |entry| {
            let path = entry.path();
            let is_folder = entry.file_type().is_dir();
            let inner = path.strip_prefix(&named.folder).unwrap_or(path);
            let owner = match files::file_name(path).as_str() {
                // The pipeline leaves the folder beside the zip that it made of it.
                "test-suite" if is_folder && path.with_extension("zip").is_file() => {
                    return files::Walk::Skip;
                }
                "test-suite" | "test-suite.zip"
                    if definition::is_definition(files::folder_of(inner)) =>
                {
                    files::folder_of(inner).to_owned()
                }
                name if name.ends_with(".zip") && !is_folder => inner.with_extension(""),
                _ => return files::Walk::Enter,
            };
            let place = owner.parent().unwrap_or(Path::new("")).to_owned();
            candidates.entry(stem(&owner)).or_default().push(Candidate {
                path: path.to_owned(),
                place,
            });
            files::Walk::Skip
        })?;
        Ok(Store {
            name: named.name.clone(),
            candidates,
        })
    }

    /// The suite for a task and a criterion, if there is one. What stays ambiguous is an error.
    pub fn find(
        &self,
        task: &Path,
        namesakes: &Namesakes,
        criterion: &Criterion,
    ) -> Result<Option<&Path>> {
        let all = self.candidates.get(&stem(task)).into_iter().flatten();
        let mut open: Vec<&Candidate> = all
            .filter(|candidate| !candidate.is_filed_under_another(criterion))
            .collect();

        // A namesake that was not asked for may still own a suite that is filed under its folder.
        let beside = |candidate: &&Candidate| {
            Some(
                task.parent()?
                    .parent()?
                    .join(candidate.place.file_name()?)
                    .join(task.file_name()?),
            )
        };
        let unlisted = open
            .iter()
            .filter_map(beside)
            .filter(|other| other.is_file());
        let others = namesakes
            .0
            .get(&stem(task))
            .into_iter()
            .flatten()
            .cloned()
            .chain(unlisted);
        let tasks: Vec<PathBuf> = [task.to_owned()]
            .into_iter()
            .chain(others.filter(|other| other != task))
            .collect();

        if tasks.len() > 1 {
            open.retain(|candidate| candidate.is_for_first_of(&tasks) != Some(false));
        }
        let is_ours = |candidate: &Candidate| candidate.is_for_first_of(&tasks) == Some(true);
        let preferences: [&dyn Fn(&Candidate) -> bool; 2] =
            [&|candidate| candidate.claims(criterion), &is_ours];
        for is_preferred in preferences {
            if open.len() > 1 && open.iter().any(|candidate| is_preferred(candidate)) {
                open.retain(|candidate| is_preferred(candidate));
            }
        }
        match open[..] {
            [] => Ok(None),
            [only] if tasks.len() == 1 || is_ours(only) => Ok(Some(&only.path)),
            [only] => Err(Error::input(
                &only.path,
                format!(
                    "is ambiguous: it could as well be for {}",
                    files::shown(&tasks[1])
                ),
            )),
            _ => {
                let paths: Vec<String> = open
                    .iter()
                    .map(|candidate| candidate.path.display().to_string())
                    .collect();
                Err(Error::Input(format!(
                    "the suite is ambiguous: {}",
                    text::some_of(&paths, 4)
                )))
            }
        }
    }
}
