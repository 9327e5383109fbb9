//! The files of a suite, in a zip or a folder, or one test's file alone. Nothing is ever unpacked.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use zip::ZipArchive;
use zip::result::ZipResult;

use super::archives;
use super::metadata;
use super::stream::Stream;
use super::testcase;
use crate::error::{Blame, Error, Result};
use crate::support::{files, text};

const MAX_MEMBERS: usize = 1_000_000;
const IS_LINK: &str = "it is a link, and links are not followed";

/// A zip file, a folder or a single test file, as a list of members.
pub struct Container {
    pub path: PathBuf,
    /// The members in the order of the zip's directory, or sorted by name for a folder.
    pub members: Vec<Member>,
    /// The zip repeats a name, and only the last member of that name can be read.
    pub repeats_names: bool,
    storage: Storage,
}

/// A file within a suite.
pub struct Member {
    /// The path within the suite.
    pub name: Arc<str>,
    /// The size that the container states; no more than this is read.
    pub size: u64,
    /// Why it must not be read.
    pub refusal: Option<&'static str>,
}

enum Storage {
    Zip(Zip),
    /// The relative path of each member, which need not be UTF-8 as its name is.
    Folder(Vec<PathBuf>),
    /// The file of a test, which is the only member.
    Single(Stream),
    Memory(Vec<Vec<u8>>),
}

type Zip = ZipArchive<Stream>;

/// Returns the last part of a path within a suite. Zips from Windows may have backslashes.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

impl Member {
    pub fn file_name(&self) -> &str {
        file_name(&self.name)
    }

    pub fn is_metadata(&self) -> bool {
        self.file_name() == metadata::FILE_NAME
    }

    /// Whether it holds the attributes of another member, as macOS adds them to an archive.
    pub fn is_added_by_macos(&self) -> bool {
        self.file_name().starts_with("._")
    }

    /// Whether the name ends in `.xml`, in either case.
    pub fn is_xml(&self) -> bool {
        let parts = self.name.rsplit_once('.');
        parts.is_some_and(|(_, ending)| ending.eq_ignore_ascii_case("xml"))
    }
}

impl Container {
    pub fn open(path: &Path) -> Result<Container> {
        if path.is_dir() {
            Container::open_folder(path)
        } else {
            Container::open_file(path)
        }
    }

    /// A container of some files, each with its name.
    pub fn in_memory(files: Vec<(String, Vec<u8>)>) -> Container {
        let member = |(name, bytes): &(String, Vec<u8>)| Member {
            name: name.as_str().into(),
            size: bytes.len() as u64,
            refusal: None,
        };

        Container {
            path: "(tests in memory)".into(),
            members: files.iter().map(member).collect(),
            repeats_names: false,
            storage: Storage::Memory(files.into_iter().map(|(_, bytes)| bytes).collect()),
        }
    }

    pub fn is_in_memory(&self) -> bool {
        matches!(self.storage, Storage::Memory(_))
    }

    fn open_file(path: &Path) -> Result<Container> {
        let file = File::open(path).about(path)?;
        let length = file.metadata().about(path)?.len();
        if claimed_members(&file, length).is_some_and(|count| count > MAX_MEMBERS as u64) {
            return Err(too_many_members(path));
        }

        let mut stream = Stream::new(file, length).about(path)?;
        let head = read_start(&mut stream, testcase::HEAD_BYTES).about(path)?;

        let has_xml_name = path.extension().is_some_and(|ending| ending == "xml");
        if testcase::looks_like_test(&head) || has_xml_name && !head.starts_with(b"PK") {
            Container::of_single_test(path, stream)
        } else {
            Container::of_zip(path, stream, &head)
        }
    }

    fn of_single_test(path: &Path, mut stream: Stream) -> Result<Container> {
        let member = Member {
            name: files::file_name(path).into(),
            size: stream.seek(SeekFrom::End(0)).about(path)?,
            refusal: None,
        };

        Ok(Container {
            path: path.to_owned(),
            members: vec![member],
            repeats_names: false,
            storage: Storage::Single(stream),
        })
    }

    /// `head` is the start of the file, which may explain why it is no zip.
    fn of_zip(path: &Path, stream: Stream, head: &[u8]) -> Result<Container> {
        let damaged = |cause| {
            let cause = match archives::format_of(head) {
                Some(format) => format!(
                    "not a zip file, but another archive: {format}; unpack it, and give the folder"
                ),
                None => format!(
                    "not a zip file, or a damaged one ({cause}); a suite is a zip, a folder or one test's XML file"
                ),
            };
            Error::input(path, cause)
        };
        let archive = ZipArchive::new(stream).map_err(damaged)?;

        Ok(Container {
            path: path.to_owned(),
            members: zip_members(&archive).map_err(damaged)?,
            repeats_names: archive.has_duplicate_names(),
            storage: Storage::Zip(archive),
        })
    }

    fn open_folder(path: &Path) -> Result<Container> {
        let mut files = files_below(path)?;
        files.sort_by(|(left, _), (right, _)| {
            text::natural_order(left.as_os_str().as_bytes(), right.as_os_str().as_bytes())
        });

        let (paths, members) = files.into_iter().unzip();
        Ok(Container {
            path: path.to_owned(),
            members,
            repeats_names: false,
            storage: Storage::Folder(paths),
        })
    }

    /// The indices of the members that are the `metadata.xml` of some suite.
    pub fn metadata_files(&self) -> impl Iterator<Item = usize> {
        (0..self.members.len()).filter(|&index| self.members[index].is_metadata())
    }

    /// Whether the start of a member can be read, and looks like a test.
    pub fn starts_like_test(&self, index: usize) -> bool {
        let head = self.read(index, testcase::HEAD_BYTES);
        head.is_ok_and(|head| testcase::looks_like_test(&head))
    }

    pub fn is_zip(&self) -> bool {
        matches!(self.storage, Storage::Zip(_))
    }

    /// The bytes of the zip file, if it is one. Its path may be a pipe, which cannot be opened again.
    pub fn whole_zip(&self) -> Option<io::Result<impl Read>> {
        let Storage::Zip(archive) = &self.storage else {
            return None;
        };
        let mut stream = archive.clone().into_inner();
        Some(stream.rewind().map(|()| stream))
    }

    pub fn is_single_test(&self) -> bool {
        matches!(self.storage, Storage::Single(_))
    }

    /// Reads a member, or only its start if it is longer than `limit`.
    pub fn read(&self, index: usize, limit: u64) -> Result<Vec<u8>> {
        // One byte more makes the zip reader reach the end, where it checks the CRC.
        let length = limit.min(self.members[index].size) + 1;

        match &self.storage {
            Storage::Memory(files) => read_up_to(files[index].as_slice(), length).about(&self.path),
            Storage::Zip(archive) => self.read_from_zip(archive, index, length),
            Storage::Folder(paths) => {
                let path = self.path.join(&paths[index]);
                // The file may have been replaced by a link or a pipe since it was listed.
                let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
                let file = File::options().read(true).custom_flags(flags).open(&path);
                read_up_to(file.about(&path)?, length).about(&path)
            }
            Storage::Single(stream) => read_start(&mut stream.clone(), length).about(&self.path),
        }
    }

    fn read_from_zip(&self, zip: &Zip, index: usize, length: u64) -> Result<Vec<u8>> {
        let member = &self.members[index];
        let damaged = |cause: &dyn Display| {
            let name = text::quoted(&member.name);
            let cause = format!("cannot read {name} from the zip: {cause}");
            Error::input(&self.path, cause)
        };

        let mut archive = zip.clone();
        let file = archive.by_index(index).map_err(|cause| damaged(&cause))?;
        let bytes = read_up_to(file, length).map_err(|cause| damaged(&cause))?;

        if bytes.len() as u64 > member.size {
            return Err(damaged(&"it is larger than the zip says"));
        }
        Ok(bytes)
    }
}

fn read_up_to(file: impl Read, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length.min(1 << 20) as usize);
    file.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn read_start(stream: &mut Stream, length: u64) -> io::Result<Vec<u8>> {
    stream.rewind()?;
    read_up_to(stream, length)
}

fn too_many_members(path: &Path) -> Error {
    let cause = format!("has more than {MAX_MEMBERS} members, the limit");
    Error::input(path, cause)
}

/// Returns the number of members that a zip64 archive claims, before the zip reader makes room for
/// them. Other archives cannot exceed the limit.
fn claimed_members(file: &File, length: u64) -> Option<u64> {
    const LOCATOR_SIGNATURE: &[u8] = b"PK\x06\x07";
    const END_SIGNATURE: &[u8] = b"PK\x05\x06";
    const LOCATOR_BYTES: usize = 20;
    const COUNT_OFFSET: u64 = 32;

    let mut tail = vec![0; length.min(1 << 17) as usize];
    let tail_start = length - tail.len() as u64;
    file.read_exact_at(&mut tail, tail_start).ok()?;

    // The locator stands right before the end record, and points to the record with the count.
    let locator = tail
        .windows(LOCATOR_BYTES + END_SIGNATURE.len())
        .rfind(|bytes| bytes.starts_with(LOCATOR_SIGNATURE) && bytes.ends_with(END_SIGNATURE))?;
    let record_start = u64::from_le_bytes(locator[8..16].try_into().ok()?);

    let mut count = [0; 8];
    let count_start = record_start.checked_add(COUNT_OFFSET)?;
    file.read_exact_at(&mut count, count_start).ok()?;
    Some(u64::from_le_bytes(count))
}

fn zip_members(archive: &Zip) -> ZipResult<Vec<Member>> {
    let directory = archive.metadata();
    let mut members = Vec::with_capacity(directory.len());

    for index in 0..directory.len() {
        let entry = directory.entry(index)?;
        // Many tools write names in UTF-8 without setting the flag that says so.
        let name: Arc<str> = match str::from_utf8(entry.name_raw()) {
            Ok(name) => name.into(),
            Err(_) => entry
                .name()
                .unwrap_or_else(|_| String::from_utf8_lossy(entry.name_raw()))
                .into(),
        };

        let refusal = if leads_outside(&name) {
            Some("its name leads outside the suite")
        } else {
            entry.is_symlink().then_some(IS_LINK)
        };
        members.push(Member {
            name,
            size: entry.size(),
            refusal,
        });
    }
    Ok(members)
}

fn leads_outside(name: &str) -> bool {
    name.starts_with('/') || name.split(['/', '\\']).any(|part| part == "..")
}

/// Lists everything below `root` that is not a folder, by its relative path.
fn files_below(root: &Path) -> Result<Vec<(PathBuf, Member)>> {
    let mut files = Vec::new();
    let mut pending = vec![PathBuf::new()];
    let mut entries_seen = 0;

    while let Some(relative_folder) = pending.pop() {
        let folder = root.join(&relative_folder);
        for entry in fs::read_dir(&folder).about(&folder)? {
            let entry = entry.about(&folder)?;
            let status = entry.metadata().about(&entry.path())?;

            entries_seen += 1;
            if entries_seen > MAX_MEMBERS {
                return Err(too_many_members(root));
            }

            let relative = relative_folder.join(entry.file_name());
            if status.is_dir() {
                pending.push(relative);
            } else {
                let member = folder_member(&relative, &status);
                files.push((relative, member));
            }
        }
    }
    Ok(files)
}

fn folder_member(relative: &Path, status: &fs::Metadata) -> Member {
    let refusal = if status.is_symlink() {
        Some(IS_LINK)
    } else {
        (!status.is_file()).then_some("it is not a regular file")
    };

    Member {
        name: relative.to_string_lossy().into(),
        size: status.len(),
        refusal,
    }
}
