//! Places, moves and clears the files that a batch keeps for each result.

use std::fs;
use std::path::{Path, PathBuf};

use model::error::{Blame, Result};
use model::support::files;
use model::task::GoalName;

use super::entry::Entry;

/// The folder `TOP/ENTRY/GOAL/TASK`. No name in a journal can lead out of `top`.
pub fn below(top: &str, entry: &Entry, goal: GoalName, task: &str) -> PathBuf {
    let entry = entry.to_string();
    let names = [top, &entry, goal.as_str()].into_iter();
    names
        .chain(task.split('/'))
        .map(files::plain_name)
        .collect()
}

/// Gives one folder the file of another, if there is one. Such a file is replaced and never changed, so
/// the two can share it.
pub fn carry(from: &Path, to: &Path) -> Result<()> {
    let is_plain_file = from.symlink_metadata().is_ok_and(|status| status.is_file());
    if !is_plain_file || files::same_file(from, to) {
        return Ok(());
    }

    files::make_folder(files::folder_of(to))?;
    let _ = fs::remove_file(to);
    if fs::hard_link(from, to).is_err() {
        fs::copy(from, to).about(to)?;
    }
    Ok(())
}

/// Removes a folder within `output`, and those above it, as far as they are empty.
pub fn remove_empty_folders(output: &Path, folder: &Path) {
    for above in folder.ancestors().take(folder.iter().count()) {
        let _ = fs::remove_dir(output.join(above));
    }
}
