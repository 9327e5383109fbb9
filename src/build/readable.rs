//! What the compilers may read under `--confine-build`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Backend, Toolchain, diagnostics};
use crate::process;
use crate::process::tool::Tool;
use crate::support::error::{Error, Result};
use crate::support::files;
use crate::task::{Task, includes};

const SYSTEM_PREFIXES: [&str; 3] = ["/", "/usr", "/usr/local"];
const SYSTEM_FILES: [&str; 6] = [
    "/nix/store",
    "/gnu/store",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/clang",
];
/// The folders of an installation that hold its tools. The prefix itself may be a user's home.
const TOOL_FOLDERS: [&str; 7] = [
    "bin", "include", "lib", "lib32", "lib64", "libx32", "libexec",
];
const HEADER_ENDINGS: [&str; 6] = ["h", "c", "i", "inc", "inl", "def"];

/// The files and folders of the toolchain and of the task.
pub fn paths(toolchain: &Toolchain, task: &Task) -> Result<Vec<PathBuf>> {
    let tools = toolchain.files.get_or_init(|| of_toolchain(toolchain));
    Ok([tools.clone(), of_task(task)?].concat())
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// The installation that a path leads through, such as `/opt/gcc` for `/opt/gcc/bin/../lib`.
pub(super) fn prefix_of(path: &Path) -> Option<PathBuf> {
    let bin = path.ancestors().find(|folder| folder.ends_with("bin"))?;
    bin.parent().map(files::resolved)
}

fn of_toolchain(toolchain: &Toolchain) -> Vec<PathBuf> {
    let copies = toolchain.tools().into_iter().flat_map(Tool::copies);
    let programs: Vec<PathBuf> = copies.map(|path| files::resolved(path)).collect();
    let wrapped = [Backend::Gcc, Backend::Clang]
        .map(|backend| folders_behind_wrapper(toolchain.compiler(backend)))
        .concat();

    let places = programs.iter().chain(&wrapped);
    let mut prefixes: BTreeSet<PathBuf> = places.filter_map(|path| prefix_of(path)).collect();
    prefixes.extend(SYSTEM_PREFIXES.map(PathBuf::from));

    let is_tool_folder = |path: &PathBuf| {
        // A folder such as `x86_64-linux-gnu` holds the headers and libraries of a target.
        let name = files::file_name(path);
        TOOL_FOLDERS.contains(&name.as_str())
            || name.starts_with("x86_64-") && name.contains("-linux")
    };
    let folders = prefixes.iter().flat_map(|prefix| entries(prefix));
    let folders = folders.map(|entry| entry.path()).filter(is_tool_folder);
    folders
        .chain(programs)
        .chain(SYSTEM_FILES.map(PathBuf::from))
        .collect()
}

/// If a compiler is a script, asks the compiler that it runs for its own folders.
fn folders_behind_wrapper(compiler: &Tool) -> Vec<PathBuf> {
    let start = compiler.path().and_then(|path| files::head(path, 2));
    if !start.is_ok_and(|start| start == b"#!") {
        return Vec::new();
    }

    let command = compiler.command();
    let answer = command.and_then(|mut command| process::query(command.arg("-print-search-dirs")));
    answer.map_or(Vec::new(), |(_, listing)| {
        diagnostics::program_folders(&String::from_utf8_lossy(&listing))
    })
}

/// The task's folder and its headers. A stranger may have written the definition and made links,
/// so each path is resolved before it is judged.
fn of_task(task: &Task) -> Result<Vec<PathBuf>> {
    let folder = files::resolved(files::folder_of(&task.program));
    let named_file = task.definition.as_deref().unwrap_or(&task.program);
    let home = files::resolved(files::folder_of(named_file));
    let repository = home.ancestors().find(|above| above.join(".git").exists());

    // Git's own folder may hold the token with which a CI job has cloned the repository.
    let is_within = |path: &Path| {
        let inner = path.strip_prefix(repository.unwrap_or(&folder));
        inner.is_ok_and(|inner| inner.iter().all(|part| part != ".git"))
    };
    if !is_within(&folder) || !is_within(&files::resolved(&task.program)) {
        let cause = "lies outside the task's repository, so --confine-build does not read it";
        return Err(Error::input(&task.program, cause));
    }

    let is_header = |path: &PathBuf| {
        let ending = path.extension().unwrap_or_default();
        path.is_file() && HEADER_ENDINGS.iter().any(|known| ending == *known)
    };
    let mut readable: Vec<PathBuf> = includes::closure(&task.program)
        .into_iter()
        .filter(is_header)
        .collect();
    if repository == Some(&folder) {
        let is_link = |entry: &fs::DirEntry| entry.path().is_symlink();
        let own = entries(&folder).filter(|entry| !is_link(entry));
        readable.extend(own.map(|entry| entry.path()));
    } else {
        readable.push(folder.clone());
    }
    readable.retain(|path| is_within(path));
    Ok(readable)
}
