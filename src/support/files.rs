//! Reading the user's files and writing results so that nothing is lost or half written.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use sha2::Digest;

use crate::support::error::{Context, Error, Result};

/// Reads a whole file of at most `limit` bytes.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let bytes = head(path, limit + 1)?;
    if bytes.len() as u64 > limit {
        return Err(Error::input(
            path,
            format!("larger than the limit of {} MiB", limit >> 20),
        ));
    }
    Ok(bytes)
}

/// The first bytes of a file.
pub fn head(path: &Path, length: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(length).read_to_end(&mut bytes))
        .about(path)?;
    Ok(bytes)
}

/// Makes the folder for a command's results. Better to learn before the work that it cannot be.
pub fn make_folder(path: &Path) -> Result<()> {
    if path.is_file() {
        return Err(Error::input(path, "is a file, and the output is a folder"));
    }
    fs::create_dir_all(path).about(path)
}

/// Reads a small text file as editors save it: UTF-8, or UTF-16 with a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(encoding_rs::UTF_8
        .decode(&read(path, 64 << 20)?)
        .0
        .into_owned())
}

/// The folder that holds `path`.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

pub fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// Replaces a file in one step, so that a kill or a parallel run never leaves a mixture.
pub fn write_with(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<()> {
    let write = || {
        let finish = |file: &File| {
            let mut writer = BufWriter::with_capacity(1 << 16, file);
            fill(&mut writer).and_then(|()| writer.flush())
        };
        // A device or pipe, such as /dev/stdout, must be written to and not replaced.
        if fs::metadata(path).is_ok_and(|found| !found.is_file())
            || path.starts_with("/dev") && path.is_symlink()
        {
            return finish(&File::create(path)?);
        }
        fs::create_dir_all(folder_of(path))?;
        let draft = tempfile::Builder::new()
            .prefix(".suitecov-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder_of(path))?;
        finish(draft.as_file())?;
        draft
            .persist(path)
            .map(drop)
            .map_err(|failure| failure.error)
    };
    write().map_err(|cause| Error::input(path, format!("cannot write: {cause}")))
}

pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, |out| out.write_all(bytes.as_ref()))
}

/// Whether two paths lead to the same existing file.
pub fn same_file(left: &Path, right: &Path) -> bool {
    matches!((fs::canonicalize(left), fs::canonicalize(right)), (Ok(left), Ok(right)) if left == right)
}

/// Refuses an output that is one of the inputs, or a folder that holds one.
pub fn protect(output: &Path, inputs: &[&Path]) -> Result<()> {
    match inputs
        .iter()
        .find(|input| output.exists() && resolved(input).starts_with(resolved(output)))
    {
        Some(input) => Err(Error::input(
            output,
            format!(
                "holds the input {}, which is not overwritten; choose another output",
                input.display()
            ),
        )),
        None => Ok(()),
    }
}

/// Feeds a file to a hash without holding it in memory.
pub fn digest_file(path: &Path, digest: &mut impl Digest) -> Result<()> {
    let mut file = File::open(path).about(path)?;
    let mut buffer = vec![0; 1 << 16];
    loop {
        match file.read(&mut buffer).about(path)? {
            0 => return Ok(()),
            length => digest.update(&buffer[..length]),
        }
    }
}

/// A temporary folder that only this user can enter.
pub fn temporary_folder() -> Result<tempfile::TempDir> {
    let place = std::env::temp_dir();
    tempfile::Builder::new()
        .prefix("suitecov-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(&place)
        .doing(&format!(
            "make a temporary folder in {} (set TMPDIR to another place)",
            place.display()
        ))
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

/// An absolute path without links or `..`, also for a file that does not exist.
pub fn resolved(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| {
        match (path.components().next_back(), path.parent()) {
            (Some(Component::Normal(name)), _) => resolved(folder_of(path)).join(name),
            (Some(Component::ParentDir), Some(inner)) => folder_of(&resolved(inner)).to_owned(),
            _ => path.to_owned(),
        }
    })
}

/// A path for a message: relative to the working folder if it lies within it.
pub fn shown(path: &Path) -> String {
    let path = resolved(folder_of(path)).join(path.file_name().unwrap_or_default());
    let inner = std::env::current_dir()
        .ok()
        .and_then(|here| path.strip_prefix(here).ok());
    inner.unwrap_or(&path).display().to_string()
}

/// Visits everything below a folder that is not hidden, in order. `visit` learns whether a path
/// is a folder, and says whether to enter it. Links are followed, but not in circles.
pub fn walk(folder: &Path, visit: &mut dyn FnMut(&Path, bool) -> bool) -> Result<()> {
    fs::read_dir(folder).about(folder)?;
    let mut entries = walkdir::WalkDir::new(folder)
        .min_depth(1)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error)
                if error
                    .io_error()
                    .is_none_or(|cause| cause.kind() == io::ErrorKind::NotFound) =>
            {
                continue;
            }
            Err(error) => return Err(Error::input(folder, error)),
        };
        let (is_folder, is_hidden) = (
            entry.file_type().is_dir(),
            entry.file_name().as_encoded_bytes().starts_with(b"."),
        );
        if (is_hidden || !visit(entry.path(), is_folder)) && is_folder {
            entries.skip_current_dir();
        }
    }
    Ok(())
}
