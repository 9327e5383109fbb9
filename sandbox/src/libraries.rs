//! The shared libraries outside the system's folders that an executable needs, such as those of a
//! pinned compiler.
//!
//! Only the libraries themselves are found, never their folders: a program has a say in its own
//! headers, and must not open a user's files to itself through them.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::path::{Path, PathBuf};

use goblin::elf::Elf;
use model::support::files;

use crate::host_files::SYSTEM;

const FILE_BYTES: u64 = 1 << 30;

/// What an ELF file asks of the loader.
struct Needs {
    interpreter: Option<PathBuf>,
    libraries: Vec<String>,
    folders: Vec<PathBuf>,
}

/// Reads what a file needs. Returns `None` unless the path leads to an ELF file.
fn needs_of(path: &Path) -> Option<Needs> {
    if !path.is_file() {
        return None;
    }
    let bytes = files::read(path, FILE_BYTES).ok()?;
    let elf = Elf::parse(&bytes).ok()?;

    let origin = files::folder_of(path).to_string_lossy();
    let lists = elf.rpaths.iter().chain(&elf.runpaths);
    let folders = lists.flat_map(|list| list.split(':')).map(|folder| {
        PathBuf::from(
            folder
                .replace("${ORIGIN}", &origin)
                .replace("$ORIGIN", &origin),
        )
    });

    Some(Needs {
        interpreter: elf.interpreter.map(PathBuf::from),
        libraries: elf.libraries.iter().map(|&name| name.to_owned()).collect(),
        folders: folders.collect(),
    })
}

/// Returns the libraries of an executable, with their paths spelled as the loader will spell them.
pub fn outside_system(executable: BorrowedFd) -> Vec<PathBuf> {
    const MOST: usize = 64;
    let Some(program) = needs_of(format!("/proc/self/fd/{}", executable.as_raw_fd()).as_ref())
    else {
        return Vec::new();
    };

    let is_foreign = |path: &PathBuf| {
        path.is_absolute() && !SYSTEM.iter().any(|system| path.starts_with(system))
    };
    let candidates = |needs: &Needs| -> Vec<PathBuf> {
        let folders = needs.folders.iter().chain(&program.folders);
        let paths = folders.flat_map(|folder| needs.libraries.iter().map(|name| folder.join(name)));
        paths
            .chain(needs.interpreter.clone())
            .filter(is_foreign)
            .collect()
    };

    let mut found = Vec::new();
    let mut pending = candidates(&program);
    while let Some(path) = pending.pop().filter(|_| found.len() < MOST) {
        if !found.contains(&path)
            && let Some(needs) = needs_of(&path)
        {
            pending.extend(candidates(&needs));
            found.push(path);
        }
    }
    found
}
