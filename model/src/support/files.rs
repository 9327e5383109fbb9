//! Reading the user's files and writing results so that nothing is lost or half written.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use sha2::Digest;
use tempfile::TempPath;

use super::repository::Repository;
use super::text;
use crate::error::{Blame, Error, Result};

/// How the name of a draft starts.
pub const DRAFT_PREFIX: &str = ".suitecov-";

/// Reads a whole file of at most `limit` bytes.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let bytes = head(path, limit + 1)?;
    if bytes.len() as u64 > limit {
        let cause = format!("larger than the limit of {} MiB", limit >> 20);
        return Err(Error::input(path, cause));
    }
    Ok(bytes)
}

/// Reads the first bytes of a file.
pub fn head(path: &Path, length: u64) -> Result<Vec<u8>> {
    if path.is_dir() {
        return Err(Error::input(path, "is a folder; give a file"));
    }

    let file = File::open(path).about(path)?;
    let mut bytes = Vec::new();
    file.take(length).read_to_end(&mut bytes).about(path)?;
    Ok(bytes)
}

/// Makes the folder for a command's results. Commands call it first, so that they fail early.
pub fn make_folder(path: &Path) -> Result<()> {
    if path.is_file() {
        return Err(Error::input(path, "is a file, and the output is a folder"));
    }
    fs::create_dir_all(path)
        .map_err(|cause| Error::of_file(path, format!("cannot make this folder: {cause}"), &cause))
}

/// Reads a small text file as editors save it: UTF-8, or UTF-16 with a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read(path, 64 << 20)?;
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    Ok(text.into_owned())
}

/// Returns the folder that holds `path`, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Returns the last part of a path as text.
pub fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// Turns any text into the name of one file, which cannot lead into another folder.
pub fn plain_name(text: &str) -> String {
    match text {
        "" | "." | ".." => "_".repeat(text.len() + 1),
        _ => text.replace(['/', '\0'], "_"),
    }
}

/// The new content of a file. It lies beside the file, and is removed unless it is published.
pub struct Draft {
    file: TempPath,
    path: PathBuf,
}

impl Draft {
    pub fn new(
        path: &Path,
        fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
    ) -> Result<Draft> {
        // Unlike `tempfile_in`, this keeps the draft's name, which means nothing to the user, out of errors.
        let folder = folder_of(path);
        let mut names = tempfile::Builder::new();
        let names = names.prefix(DRAFT_PREFIX);
        let create = || names.make_in(folder, |name| File::create_new(name));

        let write = || {
            let draft = create().or_else(|_| fs::create_dir_all(folder).and_then(|()| create()))?;
            fill_file(draft.as_file(), fill).map(|()| draft.into_temp_path())
        };
        Ok(Draft {
            file: write().map_err(|cause| cannot_write(path, &cause))?,
            path: path.to_owned(),
        })
    }

    /// Replaces the file in one step, so that a kill or a parallel run never leaves a mixture.
    pub fn publish(self) -> Result<()> {
        let published = self.file.persist(&self.path);
        published.map_err(|failure| cannot_write(&self.path, &failure.error))
    }
}

fn fill_file(
    file: &File,
    fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(1 << 16, file);
    fill(&mut writer)?;
    writer.flush()
}

pub fn cannot_write(path: &Path, cause: &io::Error) -> Error {
    Error::of_file(path, format!("cannot write: {cause}"), cause)
}

/// Replaces a file in one step.
pub fn write_with(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<()> {
    if !is_device_or_pipe(path) {
        return Draft::new(path, fill)?.publish();
    }

    let written = File::create(path).and_then(|file| fill_file(&file, fill));
    written.map_err(|cause| cannot_write(path, &cause))
}

/// Whether a path, such as `/dev/stdout`, must be written to and not replaced.
fn is_device_or_pipe(path: &Path) -> bool {
    let is_special = fs::metadata(path).is_ok_and(|status| !status.is_file());
    is_special || (path.starts_with("/dev") && path.is_symlink())
}

/// Replaces a file with some bytes in one step.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, |out| out.write_all(bytes.as_ref()))
}

/// Whether two paths lead to the same existing file.
pub fn same_file(left: &Path, right: &Path) -> bool {
    match (fs::canonicalize(left), fs::canonicalize(right)) {
        (Ok(left), Ok(right)) => left == right,
        _ => false,
    }
}

/// Feeds a file to a hash without holding it in memory.
pub fn digest_file(path: &Path, digest: &mut impl Digest) -> Result<()> {
    digest_all(File::open(path).about(path)?, digest).about(path)
}

/// Feeds all that a reader gives to a hash.
pub fn digest_all(mut reader: impl Read, digest: &mut impl Digest) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    loop {
        match reader.read(&mut buffer)? {
            0 => return Ok(()),
            length => digest.update(&buffer[..length]),
        }
    }
}

/// Makes a temporary folder that only this user can enter.
pub fn temporary_folder() -> Result<tempfile::TempDir> {
    let parent = std::env::temp_dir();
    let action = format!(
        "make a temporary folder in {} (set TMPDIR to another place)",
        parent.display()
    );

    tempfile::Builder::new()
        .prefix("suitecov-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(&parent)
        .doing(&action)
}

/// A temporary folder for the input and output of outside tools.
pub struct WorkFolder(tempfile::TempDir);

impl WorkFolder {
    pub fn new() -> Result<WorkFolder> {
        temporary_folder().map(WorkFolder)
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<PathBuf> {
        fs::write(self.path(name), bytes).doing("write a temporary file")?;
        Ok(self.path(name))
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        fs::read(self.path(name)).doing("read a tool's output")
    }
}

/// Returns an absolute path without links or `..`, also for a file that does not exist.
pub fn resolved(path: &Path) -> PathBuf {
    if let Ok(real) = fs::canonicalize(path) {
        return real;
    }

    match (path.components().next_back(), path.parent()) {
        (Some(Component::Normal(name)), _) => resolved(folder_of(path)).join(name),
        (Some(Component::ParentDir), Some(inner)) => folder_of(&resolved(inner)).to_owned(),
        _ => path.to_owned(),
    }
}

/// Returns a path for a message. It is relative to the working folder if it lies within it.
pub fn shown(path: &Path) -> String {
    let absolute = resolved(folder_of(path)).join(path.file_name().unwrap_or_default());
    let here = std::env::current_dir().ok();
    let relative = here.and_then(|here| absolute.strip_prefix(here).ok());
    relative.unwrap_or(&absolute).display().to_string()
}

/// Whether [`walk`] goes into the entry that it has just visited, if that is a folder.
#[derive(PartialEq)]
pub enum Descent {
    Enter,
    Skip,
}

/// Visits everything below a folder that is not hidden, in order. Links are followed, but not in
/// circles, and not out of the folder's repository. Returns a warning for each link that leads out.
pub fn walk(
    folder: &Path,
    mut visit: impl FnMut(&walkdir::DirEntry) -> Descent,
) -> Result<Vec<String>> {
    // The loop passes over what is missing, so a missing folder must be noticed here.
    fs::read_dir(folder).about(folder)?;

    let repository = Repository::around(folder);
    let mut warnings = Vec::new();

    let mut entries = walkdir::WalkDir::new(folder)
        .min_depth(1)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) if is_circular_or_missing(&error) => continue,
            Err(error) => return Err(Error::input(folder, error)),
        };

        let is_outside = |own: &Repository| entry.path_is_symlink() && !own.holds(entry.path());
        let next = if is_hidden(entry.file_name()) {
            Descent::Skip
        } else if repository.as_ref().is_some_and(is_outside) {
            let link = text::quoted(&entry.path().to_string_lossy());
            warnings.push(format!(
                "{link}: leads out of the repository, and is passed over; name its target to use it"
            ));
            Descent::Skip
        } else {
            visit(&entry)
        };
        if next == Descent::Skip && entry.file_type().is_dir() {
            entries.skip_current_dir();
        }
    }
    Ok(warnings)
}

pub fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

fn is_circular_or_missing(error: &walkdir::Error) -> bool {
    let cause = error.io_error();
    cause.is_none_or(|cause| cause.kind() == io::ErrorKind::NotFound)
}
