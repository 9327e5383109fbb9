//! Asks git which files have changed.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use model::error::{Error, Result};
use model::support::files;
use sandbox::process;
use sandbox::process::tool::Tool;

static GIT: Tool = Tool::new("git");

/// Returns the top folder of the repository that holds a file or folder.
pub fn repository_of(path: &Path) -> Result<PathBuf> {
    let folder = if path.is_dir() {
        path
    } else {
        files::folder_of(path)
    };

    let answer = git(folder, &["rev-parse", "--show-toplevel"])?;
    Ok(OsStr::from_bytes(answer.trim_ascii_end()).into())
}

/// Returns the files that have changed since the checked-out commit branched off from `revision`.
/// Deleted, uncommitted and untracked files are among them.
pub fn changed_files(repository: &Path, revision: &str) -> Result<Vec<PathBuf>> {
    let base = merge_base(repository, revision)?;

    let diff = ["diff", "--name-only", "--no-renames", "-z", &base, "--"];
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
