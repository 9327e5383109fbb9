//! The folder in which tests may write, where no private file system can be mounted.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use super::{SCRATCH_BYTES, SCRATCH_FILES};

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> io::Result<Scratch> {
        crate::files::temporary_folder()
            .map(Scratch)
            .map_err(io::Error::other)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// A folder that cannot be looked into counts as too full.
    pub fn is_overfull(&self) -> bool {
        let (mut bytes, mut files, mut folders) = (0, 0, vec![self.path().to_owned()]);
        while let Some(folder) = folders.pop() {
            let entries = match fs::read_dir(&folder) {
                Ok(entries) => entries,
                Err(error)
                    if matches!(
                        error.kind(),
                        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                    ) =>
                {
                    continue;
                }
                Err(_) => return true,
            };
            for entry in entries.flatten() {
                let status = match entry.metadata() {
                    Ok(status) => status,
                    Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                    Err(_) => return true,
                };
                (bytes, files) = (bytes + status.blocks() * 512, files + 1);
                // The margin lets a single file run into the limit on file size first.
                if bytes > SCRATCH_BYTES + (1 << 20) || files > SCRATCH_FILES {
                    return true;
                }
                folders.extend(status.is_dir().then(|| entry.path()));
            }
        }
        false
    }
}

impl Drop for Scratch {
    /// A test may leave folders without permissions, or nested beyond any path's length. Each is
    /// opened up and emptied into the top, so nothing recurses.
    fn drop(&mut self) {
        let open_up = |entry: &fs::DirEntry| {
            entry.file_type().is_ok_and(|kind| kind.is_dir())
                && fs::set_permissions(entry.path(), Permissions::from_mode(0o700)).is_ok()
        };
        let entries = |folder: &Path| {
            fs::read_dir(folder)
                .into_iter()
                .flatten()
                .flatten()
                .collect::<Vec<_>>()
        };
        let mut folders: Vec<_> = entries(self.path())
            .iter()
            .filter(|entry| open_up(entry))
            .map(fs::DirEntry::path)
            .collect();
        let mut number = 0;
        while let Some(folder) = folders.pop() {
            for entry in entries(&folder).iter().filter(|entry| open_up(entry)) {
                number += 1;
                let moved = self.path().join(format!(".moved-{number}"));
                folders.extend(fs::rename(entry.path(), &moved).is_ok().then_some(moved));
            }
        }
    }
}
