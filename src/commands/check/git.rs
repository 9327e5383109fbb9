//! Asks git which files have changed, and what they held before.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use model::error::{Error, Result};
use model::support::files;
use model::support::repository::Repository;
use sandbox::process;
use sandbox::process::tool::Tool;

static GIT: Tool = Tool::new("git");

/// The changes since a revision.
pub struct Changes {
    /// The top folder of each repository, with the commit that it is compared with.
    bases: BTreeMap<PathBuf, String>,
    /// The files by the paths that git has for them.
    files: Vec<PathBuf>,
    resolved: BTreeSet<PathBuf>,
}

impl Changes {
    /// Collects the changes in the repositories that hold `paths`, since the checked-out commit
    /// branched off from `revision`.
    pub fn since(revision: &str, paths: &[PathBuf]) -> Result<Changes> {
        let repositories = paths.iter().map(|path| repository_of(path));
        let (mut bases, mut files) = (BTreeMap::new(), Vec::new());

        for repository in repositories.collect::<Result<BTreeSet<_>>>()? {
            let base = merge_base(&repository, revision)?;
            files.extend(changed_files(&repository, &base)?);
            bases.insert(repository, base);
        }
        let resolved = files.iter().map(|file| files::resolved(file)).collect();
        Ok(Changes {
            bases,
            files,
            resolved,
        })
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter()
    }

    /// Whether a file has changed, or anything in a folder. So has all below a changed link or
    /// submodule.
    pub fn touch(&self, path: &Path) -> bool {
        let path = files::resolved(path);

        // What is in a folder sorts right after the folder itself.
        let next = self.resolved.range(path.clone()..).next();
        next.is_some_and(|changed| changed.starts_with(&path))
            || path.ancestors().any(|above| self.resolved.contains(above))
    }

    /// Whether a file lies in a repository, so that it may be read.
    pub fn may_hold(&self, file: &Path) -> bool {
        let mut repositories = self.bases.keys().filter_map(|top| Repository::around(top));
        repositories.any(|repository| repository.holds(file))
    }

    /// The bytes that a file had before, if it was there.
    pub fn bytes_before(&self, file: &Path) -> Option<Vec<u8>> {
        let file = files::resolved(file);
        let (top, base) = self.bases.iter().rfind(|(top, _)| file.starts_with(top))?;

        let object = format!("{base}:{}", file.strip_prefix(top).ok()?.display());
        git(top, &["cat-file", "blob", &object]).ok()
    }

    /// The same as text.
    pub fn before(&self, file: &Path) -> Option<String> {
        let bytes = self.bytes_before(file)?;
        Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }
}

/// Returns the top folder of the repository that holds a file or folder.
fn repository_of(path: &Path) -> Result<PathBuf> {
    let folder = if path.is_dir() {
        path
    } else {
        files::folder_of(path)
    };

    let answer = git(folder, &["rev-parse", "--show-toplevel"])?;
    Ok(OsStr::from_bytes(answer.trim_ascii_end()).into())
}

/// Returns the files that differ from the commit `base`. Deleted, uncommitted and untracked files are
/// among them.
fn changed_files(repository: &Path, base: &str) -> Result<Vec<PathBuf>> {
    let diff = ["diff", "--name-only", "--no-renames", "-z", base, "--"];
    let untracked = ["ls-files", "--others", "--exclude-standard", "-z"];
    let names = [git(repository, &diff)?, git(repository, &untracked)?].concat();

    let paths = names
        .split(|&byte| byte == 0)
        .filter(|name| !name.is_empty())
        .map(|name| repository.join(OsStr::from_bytes(name)));
    Ok(paths.collect())
}

/// Returns the last commit that `revision` and the checked-out commit have in common.
fn merge_base(repository: &Path, revision: &str) -> Result<String> {
    let as_commit = format!("{revision}^{{commit}}");
    let verify = ["rev-parse", "--verify", "--end-of-options", &as_commit];
    let Ok(commit) = commit_id(repository, &verify) else {
        let cause = format!("has no revision `{revision}`; a shallow clone may lack it");
        return Err(Error::input(repository, cause));
    };

    // A shallow clone may not reach back to the common ancestor.
    Ok(commit_id(repository, &["merge-base", &commit, "HEAD"]).unwrap_or(commit))
}

/// Runs a git command that prints the id of a commit.
fn commit_id(repository: &Path, arguments: &[&str]) -> Result<String> {
    let answer = git(repository, arguments)?;
    Ok(String::from_utf8_lossy(&answer).trim().to_owned())
}

/// Runs git in a folder, and returns its standard output.
fn git(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let mut command = GIT.command()?;
    command.arg("-C").arg(folder).args(arguments);

    let (finished, stdout) = process::query(&mut command)?;
    if !finished.success() {
        let cause = format!("git: {}", finished.stderr.trim());
        return Err(Error::input(folder, cause));
    }
    Ok(stdout)
}
