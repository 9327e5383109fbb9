//! The folder in which tests may write, where no private file system can be mounted.

use std::cell::Cell;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::{ACCOUNTS, SCRATCH_BYTES, SCRATCH_FILES};

/// A test may close a folder to itself for this many looks. After that it may be hiding something.
const BLIND_LOOKS: u32 = 50;

/// The scratch folder is `tmp` within a private root, whose mode no test can change.
pub struct Scratch {
    _folder: tempfile::TempDir,
    root: PathBuf,
    blind_looks: Cell<u32>,
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

impl Scratch {
    pub fn new() -> io::Result<Scratch> {
        let folder = crate::support::files::temporary_folder().map_err(io::Error::other)?;
        let scratch = Scratch {
            root: folder.path().canonicalize()?,
            _folder: folder,
            blind_looks: Cell::new(0),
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

    fn note_blind_look(&self) -> bool {
        self.blind_looks.set(self.blind_looks.get() + 1);
        self.blind_looks.get() > BLIND_LOOKS
    }

    /// A folder that stays closed counts as too full.
    pub fn is_overfull(&self) -> bool {
        let (mut bytes, mut files, mut folders) = (0, 0, vec![self.path()]);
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
                Err(_) => return self.note_blind_look(),
            };
            for entry in entries.flatten() {
                let status = match entry.metadata() {
                    Ok(status) => status,
                    Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                    Err(_) => return self.note_blind_look(),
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
        let _ = set_mode(&self.root, 0o700);
        let open_up = |entry: &fs::DirEntry| {
            entry.file_type().is_ok_and(|kind| kind.is_dir())
                && set_mode(&entry.path(), 0o700).is_ok()
        };
        let entries = |folder: &Path| {
            fs::read_dir(folder)
                .into_iter()
                .flatten()
                .flatten()
                .collect::<Vec<_>>()
        };
        let mut folders: Vec<_> = entries(&self.root)
            .iter()
            .filter(|entry| open_up(entry))
            .map(fs::DirEntry::path)
            .collect();
        let mut number = 0;
        while let Some(folder) = folders.pop() {
            for entry in entries(&folder).iter().filter(|entry| open_up(entry)) {
                number += 1;
                let moved = self.root.join(format!(".moved-{number}"));
                folders.extend(fs::rename(entry.path(), &moved).is_ok().then_some(moved));
            }
        }
    }
}
