//! The files of a suite, in a zip or a folder. Nothing is ever unpacked.

use std::fs::{self, File};
use std::io::{BufReader, Cursor, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use zip::ZipArchive;

use crate::support::error::{Context, Error, Result};
use crate::support::text;

pub const MAX_MEMBERS: usize = 1_000_000;
/// A smaller zip is read at once, which saves several system calls for each test.
const IN_MEMORY_BYTES: u64 = 16 << 20;

trait Stream: Read + Seek + Send {}
impl<T: Read + Seek + Send> Stream for T {}

enum Store {
    Zip(Mutex<ZipArchive<Box<dyn Stream>>>),
    Folder(Vec<PathBuf>),
}

pub struct Member {
    /// The path within the suite.
    pub name: Arc<str>,
    /// The size that the container states; no more than this is read.
    pub size: u64,
    /// Why it must not be read.
    pub refusal: Option<&'static str>,
}

pub struct Container {
    pub path: PathBuf,
    /// In the order of the zip's directory, or sorted by name for a folder.
    pub members: Vec<Member>,
    /// The zip repeats a name, and only the last member of that name can be read.
    pub repeats_names: bool,
    store: Store,
}

fn too_many(path: &Path) -> Error {
    Error::input(
        path,
        format!("has more than {MAX_MEMBERS} members, the limit"),
    )
}

/// The number of members that a zip64 archive claims. Smaller archives cannot exceed the limit.
fn claimed_members(file: &File, length: u64) -> Option<u64> {
    let mut tail = vec![0; length.min(1 << 17) as usize];
    let start = length - tail.len() as u64;
    file.read_exact_at(&mut tail, start).ok()?;
    let locator = tail
        .windows(24)
        .rposition(|bytes| bytes.starts_with(b"PK\x06\x07") && bytes.ends_with(b"PK\x05\x06"))?;
    let record = u64::from_le_bytes(tail[locator + 8..locator + 16].try_into().ok()?);
    let mut count = [0; 8];
    file.read_exact_at(&mut count, record.checked_add(32)?)
        .ok()?;
    Some(u64::from_le_bytes(count))
}

impl Container {
    pub fn open(path: &Path) -> Result<Container> {
        if path.is_dir() {
            Container::folder(path)
        } else {
            Container::zip(path)
        }
    }

    fn zip(path: &Path) -> Result<Container> {
        let file = File::open(path).about(path)?;
        let status = file.metadata().about(path)?;
        if claimed_members(&file, status.len()).is_some_and(|count| count > MAX_MEMBERS as u64) {
            return Err(too_many(path));
        }
        let stream: Box<dyn Stream> = if status.len() <= IN_MEMORY_BYTES {
            // A pipe states no length.
            let mut bytes = Vec::with_capacity(status.len() as usize);
            file.take(1 << 30).read_to_end(&mut bytes).about(path)?;
            Box::new(Cursor::new(bytes))
        } else {
            Box::new(BufReader::with_capacity(1024, file))
        };
        let damaged =
            |cause| Error::input(path, format!("not a zip file, or a damaged one ({cause})"));
        let archive = ZipArchive::new(stream).map_err(damaged)?;
        let directory = archive.metadata();
        let mut members = Vec::with_capacity(directory.len());
        for index in 0..directory.len() {
            let entry = directory.entry(index).map_err(damaged)?;
            let name: Arc<str> = match str::from_utf8(entry.name_raw()) {
                Ok(name) => name.into(),
                Err(_) => entry
                    .name()
                    .unwrap_or_else(|_| String::from_utf8_lossy(entry.name_raw()))
                    .into(),
            };
            let refusal =
                if name.starts_with('/') || name.split(['/', '\\']).any(|part| part == "..") {
                    Some("its name leads outside the suite")
                } else {
                    entry
                        .is_symlink()
                        .then_some("it is a link, and links are not followed")
                };
            members.push(Member {
                name,
                size: entry.size(),
                refusal,
            });
        }
        let repeats_names = archive.has_duplicate_names();
        Ok(Container {
            path: path.to_owned(),
            members,
            repeats_names,
            store: Store::Zip(Mutex::new(archive)),
        })
    }

    fn folder(path: &Path) -> Result<Container> {
        let (mut found, mut folders, mut seen) = (Vec::new(), vec![PathBuf::new()], 0);
        while let Some(folder) = folders.pop() {
            let whole = path.join(&folder);
            for entry in fs::read_dir(&whole).about(&whole)? {
                let entry = entry.about(&whole)?;
                let (relative, status) = (
                    folder.join(entry.file_name()),
                    entry.metadata().about(&entry.path())?,
                );
                seen += 1;
                if seen > MAX_MEMBERS {
                    return Err(too_many(path));
                }
                if status.is_dir() {
                    folders.push(relative);
                    continue;
                }
                let refusal = match status.is_symlink() {
                    true => Some("it is a link, and links are not followed"),
                    false => (!status.is_file()).then_some("it is not a regular file"),
                };
                let member = Member {
                    name: relative.to_string_lossy().into(),
                    size: status.len(),
                    refusal,
                };
                found.push((member, relative));
            }
        }
        found.sort_by(|a, b| {
            text::natural_order(a.1.as_os_str().as_bytes(), b.1.as_os_str().as_bytes())
        });
        let (members, paths) = found.into_iter().unzip();
        Ok(Container {
            path: path.to_owned(),
            members,
            repeats_names: false,
            store: Store::Folder(paths),
        })
    }

    pub fn is_zip(&self) -> bool {
        matches!(self.store, Store::Zip(_))
    }

    /// Reads a member, or only its start if it is longer than `limit`.
    pub fn read(&self, index: usize, limit: u64) -> Result<Vec<u8>> {
        let member = &self.members[index];
        // One byte more makes the zip reader reach the end, where it checks the CRC.
        let wanted = limit.min(member.size) + 1;
        let mut bytes = Vec::with_capacity(wanted.min(1 << 20) as usize);
        match &self.store {
            Store::Zip(archive) => {
                let mut archive = archive.lock().unwrap_or_else(PoisonError::into_inner);
                let damaged = |cause: String| {
                    Error::input(
                        &self.path,
                        format!(
                            "cannot read {} from the zip: {cause}",
                            text::quoted(&member.name)
                        ),
                    )
                };
                let file = archive
                    .by_index(index)
                    .map_err(|cause| damaged(cause.to_string()))?;
                file.take(wanted)
                    .read_to_end(&mut bytes)
                    .map_err(|cause| damaged(cause.to_string()))?;
                if bytes.len() as u64 > member.size {
                    return Err(damaged("it is larger than the zip says".to_owned()));
                }
            }
            Store::Folder(paths) => {
                let path = self.path.join(&paths[index]);
                let mut options = File::options();
                options
                    .read(true)
                    .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
                options
                    .open(&path)
                    .and_then(|file| file.take(wanted).read_to_end(&mut bytes))
                    .about(&path)?;
            }
        }
        Ok(bytes)
    }
}
