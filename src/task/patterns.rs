//! File patterns as BenchExec expands them, and the `.set` files that list them.

use std::path::{Path, PathBuf};

use crate::support::error::{Error, Result};
use crate::support::files;

/// Returns the files that a pattern matches, sorted. The pattern is relative to `folder`.
pub fn expand(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    if !pattern.contains(['*', '?', '[']) {
        let path = folder.join(pattern);
        return Vec::from_iter(path.exists().then_some(path));
    }

    let folder = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy()));
    // In BenchExec, `**` means the same as `*`.
    let pattern = folder.join(pattern.replace("**", "*"));
    let options = glob::MatchOptions {
        require_literal_leading_dot: true,
        ..glob::MatchOptions::new()
    };

    match glob::glob_with(&pattern.to_string_lossy(), options) {
        Ok(paths) => paths.flatten().collect(),
        Err(_) => Vec::new(),
    }
}

/// Expands a pattern that stands in `file`, after replacing `~` and environment variables.
pub fn expand_in(file: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = pattern.trim();
    let pattern = shellexpand::full(pattern).unwrap_or(pattern.into());
    expand(files::folder_of(file), &pattern)
}

/// Returns the files that the lines of a `.set` file match.
pub fn read_set(path: &Path) -> Result<Vec<PathBuf>> {
    let text = files::read_text(path)?;

    let mut found = Vec::new();
    for line in text.split(['\n', '\r']).map(str::trim) {
        let is_comment = line.starts_with('#') || line.starts_with("//");
        if !line.is_empty() && !is_comment {
            found.extend(expand_in(path, line));
        }
    }
    Ok(found)
}

/// Reads a `.set` file whose tasks are asked for, so that it must match at least one.
pub fn read_included_set(path: &Path) -> Result<Vec<PathBuf>> {
    let tasks = read_set(path)?;
    if tasks.is_empty() {
        return Err(Error::input(path, "matches no task"));
    }
    Ok(tasks)
}
