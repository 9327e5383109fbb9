//! Finds outside programs, such as compilers, and tells one version of them from another.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use model::error::{Blame, Error, Result};
use model::support::files;

/// A program that is looked up on `PATH` unless it is pinned. Its Debian and Ubuntu package has
/// the same name.
#[derive(Debug)]
pub struct Tool {
    pub name: &'static str,
    pinned: Option<PathBuf>,
    found: OnceLock<Vec<PathBuf>>,
}

/// What tells one build of a file from another.
pub fn fingerprint(path: &Path) -> String {
    let status = fs::metadata(path).ok().map(|status| {
        (
            status.ino(),
            status.size(),
            status.mtime(),
            status.mtime_nsec(),
        )
    });
    format!("{}={status:?};", path.display())
}

/// The [`fingerprint`] of suitecov itself, on which everything that it caches depends.
pub fn own_fingerprint() -> Option<String> {
    std::env::current_exe().ok().map(|own| fingerprint(&own))
}

/// The command `suitecov`: this very program, unless the library is part of another.
pub fn suitecov() -> Result<PathBuf> {
    let own = std::env::current_exe().doing("find this program")?;
    let installed = || find("suitecov".as_ref()).into_iter().next();

    match IS_THE_COMMAND.load(Ordering::Relaxed) {
        true => Ok(own),
        false => installed().ok_or(Error::Tool(
            "the command suitecov is not on PATH".to_owned(),
        )),
    }
}

/// The command line sets this, whatever the name of its file is.
pub static IS_THE_COMMAND: AtomicBool = AtomicBool::new(false);

/// The programs that a shell would consider for `name`, with absolute paths. Links are kept, as a
/// compiler may read its own name.
pub fn find(name: &Path) -> Vec<PathBuf> {
    let search = std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let candidates = if name.components().nth(1).is_some() {
        vec![name.to_owned()]
    } else {
        let folders = std::env::split_paths(&search);
        folders.map(|folder| folder.join(name)).collect()
    };

    let is_program = |path: &PathBuf| {
        fs::metadata(path).is_ok_and(|status| status.is_file() && status.mode() & 0o111 != 0)
    };
    let programs = candidates.into_iter().filter(is_program);
    programs
        .filter_map(|path| std::path::absolute(path).ok())
        .collect()
}

impl Tool {
    pub const fn new(name: &'static str) -> Tool {
        Tool::pinned(name, None)
    }

    pub const fn pinned(name: &'static str, path: Option<PathBuf>) -> Tool {
        Tool {
            name,
            pinned: path,
            found: OnceLock::new(),
        }
    }

    pub fn is_pinned(&self) -> bool {
        self.pinned.is_some()
    }

    /// Every copy counts, since the first may be a wrapper such as ccache that runs the next.
    pub fn copies(&self) -> &[PathBuf] {
        let name = self.pinned.as_deref().unwrap_or(Path::new(self.name));
        self.found.get_or_init(|| find(name))
    }

    pub fn path(&self) -> Result<&Path> {
        let name = self.name;
        match (self.copies().first(), &self.pinned) {
            (Some(path), _) => Ok(path),
            (None, Some(pinned)) => Err(Error::input(
                pinned,
                format!("is pinned as {name}, but is no program"),
            )),
            (None, None) => Err(Error::NotInstalled(name)),
        }
    }

    /// Whether it is the program of that name, and no wrapper such as a script or ccache. A wrapper may
    /// add flags, or do more than its command says.
    pub fn is_itself(&self) -> bool {
        self.path().is_ok_and(|path| self.is_itself_at(path))
    }

    pub fn is_itself_at(&self, copy: &Path) -> bool {
        files::file_name(&files::resolved(copy)).contains(self.name)
            && files::head(copy, 4).is_ok_and(|start| start == b"\x7fELF")
    }

    pub fn fingerprint(&self) -> String {
        self.copies().iter().map(|path| fingerprint(path)).collect()
    }

    pub fn command(&self) -> Result<Command> {
        let mut command = Command::new(self.path()?);
        command
            .env("LC_ALL", "C")
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        Ok(command)
    }
}
