//! The settings that a repository keeps in `suitecov.toml`, so that every check of it agrees.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use model::backend::Backend;
use model::context::Context;
use model::diagnostic::{Code, Diagnostic};
use model::error::{Blame, Error, Result};
use model::suite::store::Named;
use model::support::repository::{self, Repository};
use model::support::{files, text};
use model::task::patterns;
use model::task::selection::identity;
use serde::Deserialize;

use super::checked::Checked;
use super::finding::FindingKind;

pub const FILE_NAME: &str = "suitecov.toml";

/// The settings of a repository. The default is that of one without a file.
#[derive(Default)]
pub struct RepositoryConfig {
    pub path: Option<PathBuf>,
    pub baseline: Option<PathBuf>,
    pub suites: Vec<Named>,
    pub backends: Vec<Backend>,
    pub search_time: Option<Duration>,
    pub executions: Option<u64>,
    pub strict: bool,
    /// Each folder or task, with a kind that is ignored there.
    ignored: Vec<(PathBuf, Code)>,
}

/// The settings in the shape that they have in TOML. Paths start at the file's folder.
#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct ConfigFile {
    baseline: Option<String>,
    suites: Words,
    backend: Words,
    search: Option<f64>,
    executions: Option<std::num::NonZero<u64>>,
    strict: bool,
    /// For each pattern, the kinds.
    ignore: BTreeMap<String, Words>,
}

#[derive(Deserialize, Default)]
#[serde(untagged, expecting = "expected a string or a list of them")]
enum Words {
    One(String),
    Many(Vec<String>),
    #[default]
    #[serde(skip)]
    None,
}

impl Words {
    fn iter(&self) -> impl Iterator<Item = &str> {
        let words = match self {
            Words::One(word) => std::slice::from_ref(word),
            Words::Many(words) => words,
            Words::None => &[],
        };
        words.iter().map(|word| word.trim())
    }
}

impl RepositoryConfig {
    /// Loads the file that was `named`, or else the one that holds for all `paths`.
    pub fn find(
        named: Option<&Path>,
        paths: &[PathBuf],
        context: &Context,
    ) -> Result<RepositoryConfig> {
        if let Some(path) = named {
            return RepositoryConfig::load(path, context);
        }

        let mut found = BTreeSet::from_iter(paths.iter().map(|path| nearest_file(path)));
        match (found.pop_last().flatten(), found.is_empty()) {
            (None, _) => Ok(RepositoryConfig::default()),
            (Some(path), true) => {
                repository::check_link(&path, &["toml"])?;
                RepositoryConfig::load(Path::new(&files::shown(&path)), context)
            }
            (Some(path), false) => {
                let cause = "holds for only some of the paths; check them apart, or give --config";
                Err(Error::input(&path, cause))
            }
        }
    }

    fn load(path: &Path, context: &Context) -> Result<RepositoryConfig> {
        let file: ConfigFile = toml::from_str(&files::read_text(path)?).about(path)?;
        let fault = |key: &str, cause: String| Error::input(path, format!("{key}: {cause}"));

        let suites = file.suites.iter().map(|text| {
            let (name, folder) = text.split_once('=').unzip();
            let folder = within_bounds(path, folder.unwrap_or(text))?;
            let name = name.map_or(files::file_name(&files::resolved(&folder)), str::to_owned);
            Ok(Named {
                name,
                folder,
                is_stated: true,
            })
        });
        let backend = |name: &str| {
            name.parse()
                .map_err(|cause: String| fault("backend", text::quoted(&cause)))
        };
        let seconds = |seconds: f64| {
            text::parse_seconds(&seconds.to_string()).map_err(|cause| fault("search", cause))
        };

        let mut ignored = Vec::new();
        for (pattern, kinds) in &file.ignore {
            let places = patterns::expand(files::folder_of(path), pattern.trim());
            if places.is_empty() {
                let message = format!("ignore: `{}` matches nothing", text::quoted(pattern));
                context.emit(Diagnostic::warning(Code::Usage, message).in_file(path));
            }
            for name in kinds.iter() {
                let kind = FindingKind::named(name).map_err(|cause| fault("ignore", cause))?;
                ignored.extend(places.iter().map(|own| (files::resolved(own), kind.code)));
            }
        }

        Ok(RepositoryConfig {
            path: Some(path.to_owned()),
            baseline: (file.baseline.map(|name| within_bounds(path, &name))).transpose()?,
            suites: suites.collect::<Result<_>>()?,
            backends: file.backend.iter().map(backend).collect::<Result<_>>()?,
            search_time: file.search.map(seconds).transpose()?,
            executions: file.executions.map(u64::from),
            strict: file.strict,
            ignored,
        })
    }

    /// Whether one of some paths is the folder of the settings, or lies above it.
    pub fn is_within(&self, paths: &[PathBuf]) -> bool {
        let file = self.path.as_deref().map(files::resolved);
        let mut paths = paths.iter().map(|path| files::resolved(path));
        file.is_some_and(|file| paths.any(|path| file.starts_with(path)))
    }

    /// Takes away the findings whose kind is ignored where their task lies, and counts them.
    pub fn ignore_in(&self, checked: &mut Checked) -> usize {
        let (task, before) = (identity(&checked.task), checked.findings.len());
        let is_ignored = |finding: &Diagnostic| {
            let mut rules = self.ignored.iter();
            rules.any(|(place, code)| *code == finding.code && task.starts_with(place))
        };

        checked.findings.retain(|finding| !is_ignored(finding));
        before - checked.findings.len()
    }
}

/// The file in or above a path. The search ends at the top of the path's git repository. Outside
/// one, it ends at the working folder if that is above the path, and else at once.
fn nearest_file(path: &Path) -> Option<PathBuf> {
    let folder = files::resolved(if path.is_dir() {
        path
    } else {
        files::folder_of(path)
    });
    let top = match Repository::around(&folder) {
        Some(repository) => repository.top().to_owned(),
        None => files::resolved(Path::new(".")),
    };

    let folders = folder.ancestors();
    let folders = folders.take_while(|above| *above == folder || above.starts_with(&top));
    let mut candidates = folders.map(|folder| folder.join(FILE_NAME));
    candidates.find(|file| file.is_file())
}

/// The path that a setting names. A stranger may have written the file, so the path must stay in
/// the file's repository, or without one in its folder.
fn within_bounds(file: &Path, name: &str) -> Result<PathBuf> {
    let folder = file.parent().unwrap_or(file);
    let path = patterns::joined(folder, name.trim());

    let home = files::resolved(files::folder_of(file));
    let top = Repository::around(&home).map_or(home, |own| own.top().to_owned());
    match files::resolved(&path).strip_prefix(top) {
        Ok(inner) if inner.iter().all(|part| part != ".git") => Ok(path),
        _ => {
            let name = text::quoted(name);
            let cause = format!("`{name}` lies outside the repository; give it as a flag instead");
            Err(Error::input(file, cause))
        }
    }
}
