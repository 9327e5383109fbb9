//! The bounds within which a stranger's files may lead a reader.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

/// A git repository, by the resolved path of its top folder.
#[derive(Debug, Clone, PartialEq)]
pub struct Repository(PathBuf);

impl Repository {
    /// The nearest one that holds a folder.
    pub fn around(folder: &Path) -> Option<Repository> {
        let folder = folder.canonicalize().ok()?;
        let top = folder.ancestors().find(|top| top.join(".git").exists())?;
        Some(Repository(top.to_owned()))
    }

    /// The one in which a file or a link lies, wherever the link leads.
    pub fn of(file: &Path) -> Option<Repository> {
        Repository::around(&parent_of(file))
    }

    pub fn top(&self) -> &Path {
        &self.0
    }

    /// Whether a path leads to something within the repository, or to nothing. Git's own folder is
    /// no part of it, as it may hold the token with which a CI job has cloned.
    pub fn holds(&self, path: &Path) -> bool {
        let Ok(real) = path.canonicalize() else {
            return true;
        };
        let inner = real.strip_prefix(&self.0);
        inner.is_ok_and(|inner| inner.iter().all(|part| part != ".git"))
    }
}

fn parent_of(file: &Path) -> PathBuf {
    Path::new(".").join(file.parent().unwrap_or(file))
}

/// Whether a path is a link that leads out of the repository in which it lies.
pub fn is_link_out(path: &Path) -> bool {
    path.is_symlink() && Repository::of(path).is_some_and(|own| !own.holds(path))
}

/// Fails if the file `origin`, as a link or by its text, leads to a `target` that must not be read.
///
/// Outside a repository nothing says where a task ends. The target may then lie elsewhere if it has
/// one of the `endings` that its reader expects.
pub fn check_reference(origin: &Path, target: &Path, endings: &[&str]) -> Result<()> {
    let (Ok(home), Ok(real)) = (parent_of(origin).canonicalize(), target.canonicalize()) else {
        return Ok(());
    };
    let ending = real.extension().unwrap_or_default();
    let is_expected = endings.iter().any(|own| ending.eq_ignore_ascii_case(own));

    let bounds = match Repository::around(&home) {
        Some(repository) if repository.holds(&real) => return Ok(()),
        Some(_) => "the task's repository",
        // The links in /dev and /proc are the shell's, as in `<(command)`.
        None if home.starts_with("/dev") || home.starts_with("/proc") => return Ok(()),
        None if real.starts_with(&home) || is_expected => return Ok(()),
        None => "its folder",
    };
    let cause = format!(
        "leads to a file outside {bounds}, which is not read; copy the file there, or name it yourself"
    );
    Err(Error::input(origin, cause))
}

/// Fails if a path is a link to a file that must not be read.
pub fn check_link(path: &Path, endings: &[&str]) -> Result<()> {
    if path.is_symlink() {
        check_reference(path, path, endings)?;
    }
    Ok(())
}
