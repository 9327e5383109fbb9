//! The files that belong to a task, and so may be read for it. A stranger may have written the task
//! and made its links, so each path is resolved before it is judged.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::files;
use crate::support::repository::Repository;

/// The size of the largest program or header that is read.
pub const MAX_SOURCE_BYTES: u64 = 256 << 20;

const HEADER_ENDINGS: [&str; 6] = ["h", "c", "i", "inc", "inl", "def"];
/// A folder may hold thousands of other tasks, with these endings.
const TASK_ENDINGS: [&str; 3] = ["yml", "c", "i"];

/// The resolved files and folders of the program at `path`: its folder, and the headers that it
/// names within its repository. `home` is the folder of the file that the user has named.
pub fn of(path: &Path, source: &[u8], home: &Path) -> Vec<PathBuf> {
    let folder = files::resolved(files::folder_of(path));
    let is_stream = folder.starts_with("/dev") || folder.starts_with("/proc");
    if !path.is_file() || is_stream {
        return Vec::new();
    }

    let repository = Repository::around(home);
    let is_within = |file: &Path| match &repository {
        Some(repository) => repository.holds(file),
        None => file.starts_with(&folder),
    };

    let mut own = named_files(path, source, &is_within);
    own.extend(visible_part(&folder));
    own.retain(|file| is_within(file));
    own.insert(files::resolved(path));
    own.into_iter().collect()
}

/// A folder without its hidden entries. Those of a home or of a repository's top hold secrets.
fn visible_part(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let (hidden, visible): (Vec<_>, Vec<_>) =
        entries.partition(|entry| files::is_hidden(&entry.file_name()));
    if hidden.is_empty() {
        return vec![folder.to_owned()];
    }

    let paths = visible.iter().map(fs::DirEntry::path);
    paths
        .filter(|path| !has_ending(path, &TASK_ENDINGS) && !path.is_symlink())
        .collect()
}

/// The headers that a program names in quotes, directly or not. Any quoted text counts, since a
/// macro may give it to `#include`.
pub fn named_files(
    program: &Path,
    source: &[u8],
    is_within: &dyn Fn(&Path) -> bool,
) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::new();
    let mut pending = quoted_headers(program, source);

    while let Some(path) = pending.pop() {
        let real = files::resolved(&path);
        let is_header = has_ending(&real, &HEADER_ENDINGS) && is_within(&real);
        if is_header && found.insert(real) && path.is_file() {
            let text = files::read(&path, MAX_SOURCE_BYTES).unwrap_or_default();
            pending.extend(quoted_headers(&path, &text));
        }
    }
    found
}

fn quoted_headers(file: &Path, text: &[u8]) -> Vec<PathBuf> {
    let quotes = || memchr::memchr_iter(b'"', text);
    let between = quotes().zip(quotes().skip(1));

    let names = between.filter_map(|(start, end)| {
        let name = Some(&text[start + 1..end]).filter(|name| name.len() < 1000)?;
        let name = Path::new(str::from_utf8(name).ok()?);
        (has_ending(name, &HEADER_ENDINGS) && name != file.file_name()?).then_some(name)
    });
    let names: BTreeSet<&Path> = names.collect();
    let folder = files::folder_of(file);
    names.into_iter().map(|name| folder.join(name)).collect()
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    let ending = path.extension().unwrap_or_default();
    endings.iter().any(|known| ending == *known)
}
