//! The folder in which tests may write, where no private file system can be mounted.

use std::cell::Cell;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::accounts::ACCOUNTS;
use crate::limits::{SCRATCH_BYTES, SCRATCH_FILES};

/// The number of checks that may find a folder unreadable. After that a test may be hiding files.
const MAX_FAILED_CHECKS: u32 = 50;

/// The scratch folder is `tmp` within a private root, whose mode no test can change.
pub struct Scratch {
    _folder: tempfile::TempDir,
    root: PathBuf,
    failed_checks: Cell<u32>,
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

impl Scratch {
    pub fn new() -> io::Result<Scratch> {
        let folder = model::support::files::temporary_folder().map_err(io::Error::other)?;
        let scratch = Scratch {
            root: folder.path().canonicalize()?,
            _folder: folder,
            failed_checks: Cell::new(0),
        };

        let etc = scratch.root.join("etc");
        fs::create_dir(scratch.path())?;
        fs::create_dir(&etc)?;
        for (name, text) in ACCOUNTS {
            fs::write(scratch.root.join(name), text)?;
            set_mode(&scratch.root.join(name), 0o444)?;
        }

        set_mode(&scratch.path(), 0o700)?;
        set_mode(&etc, 0o555)?;
        set_mode(&scratch.root, 0o500)?;
        Ok(scratch)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self) -> PathBuf {
        self.root.join("tmp")
    }

    /// Whether the folder holds more than a test may keep. One that stays unreadable counts as such.
    pub fn is_overfull(&self) -> bool {
        self.exceeds_limits().unwrap_or_else(|_| {
            self.failed_checks.set(self.failed_checks.get() + 1);
            self.failed_checks.get() > MAX_FAILED_CHECKS
        })
    }

    /// Counts the files. The test runs meanwhile, so whatever is gone is passed over.
    fn exceeds_limits(&self) -> io::Result<bool> {
        // The margin lets a single file run into the limit on file size first.
        const MARGIN_BYTES: u64 = 1 << 20;
        const GONE: [ErrorKind; 2] = [ErrorKind::NotFound, ErrorKind::NotADirectory];

        let mut bytes = 0;
        let mut files = 0;
        let mut pending = vec![self.path()];
        while let Some(folder) = pending.pop() {
            let entries = match fs::read_dir(&folder) {
                Err(error) if GONE.contains(&error.kind()) => continue,
                entries => entries?,
            };

            for entry in entries.flatten() {
                let status = match entry.metadata() {
                    Err(error) if error.kind() == ErrorKind::NotFound => continue,
                    status => status?,
                };

                bytes += status.blocks() * 512;
                files += 1;
                if bytes > SCRATCH_BYTES + MARGIN_BYTES || files > SCRATCH_FILES {
                    return Ok(true);
                }
                if status.is_dir() {
                    pending.push(entry.path());
                }
            }
        }
        Ok(false)
    }
}

impl Drop for Scratch {
    /// Makes the folder removable. A test may leave folders without permissions, or nested beyond
    /// any path's length, so each is unlocked and moved to the top.
    fn drop(&mut self) {
        let _ = set_mode(&self.root, 0o700);

        let mut pending = unlock_subfolders(&self.root);
        let mut number = 0;
        while let Some(folder) = pending.pop() {
            for subfolder in unlock_subfolders(&folder) {
                number += 1;
                let moved = self.root.join(format!(".moved-{number}"));
                if fs::rename(subfolder, &moved).is_ok() {
                    pending.push(moved);
                }
            }
        }
    }
}

/// Gives the user every permission on the folders directly within one, and returns them.
fn unlock_subfolders(folder: &Path) -> Vec<PathBuf> {
    let mut subfolders = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if is_folder && set_mode(&entry.path(), 0o700).is_ok() {
            subfolders.push(entry.path());
        }
    }
    subfolders
}
