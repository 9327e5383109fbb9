//! Makes the writers of one output take turns. Where the file system has no locks, they go on
//! without one.

use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use model::context::Context;
use model::diagnostic::Code;
use model::error::{Blame, Result};

/// Waits for the lock of a folder, which lasts as long as the file that is returned. It is held
/// only while results are written.
pub fn lock_folder(path: &Path) -> Option<File> {
    loop {
        let folder = File::open(path).ok()?;
        folder.lock().ok()?;
        if is_still_at(&folder, path) {
            return Some(folder);
        }
    }
}

/// Opens a journal for reading and appending, and waits for the run that has it open.
pub fn open_locked(path: &Path, context: &Context) -> Result<File> {
    let mut access = File::options();
    access.read(true).append(true).create(true);

    let mut has_warned = false;
    loop {
        let file = access.open(path).about(path)?;
        let is_held = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        if !is_held && is_still_at(&file, path) {
            return Ok(file);
        }

        if !std::mem::replace(&mut has_warned, true) {
            let path = path.display();
            context.warn(
                Code::Machine,
                format!("waiting for another batch that writes {path}"),
            );
        }
        context.stop.check()?;
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// The writer that held a lock before may have put another file in its place.
fn is_still_at(file: &File, path: &Path) -> bool {
    let inodes = [file.metadata(), path.metadata()].map(|status| Some(status.ok()?.ino()));
    inodes[0] == inodes[1]
}
