//! Confines a compiler, and finds the files of the toolchain that it may then read.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use model::error::{Blame, Result};
use model::support::files::{self, WorkFolder};
use sandbox::Readable;
use sandbox::process::tool::Tool;

const SYSTEM_PREFIXES: [&str; 3] = ["/", "/usr", "/usr/local"];
/// clang takes some of its defaults from the name of the distribution.
const SYSTEM_FILES: [&str; 10] = [
    "/nix/store",
    "/gnu/store",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/clang",
    "/etc/os-release",
    "/etc/lsb-release",
    "/etc/debian_version",
    "/etc/redhat-release",
];
/// The folders of an installation that hold its tools. The prefix itself may be a user's home.
const TOOL_FOLDERS: [&str; 7] = [
    "bin", "include", "lib", "lib32", "lib64", "libx32", "libexec",
];
/// The variables with which a user points the toolchain to its parts.
pub(super) const FOLDER_VARIABLES: [&str; 5] = [
    "GCC_EXEC_PREFIX",
    "COMPILER_PATH",
    "LIBRARY_PATH",
    "LD_LIBRARY_PATH",
    "LD_RUN_PATH",
];

/// Lets a compiler write only to its folder.
pub(super) fn confine(
    command: &mut Command,
    folder: &WorkFolder,
    readable: &Readable,
) -> Result<()> {
    // ccache could not write to its cache, and would fail.
    command.env("CCACHE_DISABLE", "1");
    sandbox::confine_compiler(command, folder.root(), readable).doing("confine the compiler")
}

/// The installation that a path leads through, such as `/opt/gcc` for `/opt/gcc/bin/../lib`.
pub(super) fn prefix_of(path: &Path) -> Option<PathBuf> {
    let bin = path.ancestors().find(|folder| folder.ends_with("bin"))?;
    bin.parent().map(files::resolved)
}

/// The resolved files and folders of some tools. `of_wrappers` are those that their wrappers name.
pub fn of_tools<'a>(
    tools: impl IntoIterator<Item = &'a Tool>,
    of_wrappers: Vec<PathBuf>,
) -> Vec<PathBuf> {
    let copies = tools.into_iter().flat_map(Tool::copies).cloned();
    let parts: Vec<PathBuf> = copies.chain(of_wrappers).collect();

    let spellings = parts
        .iter()
        .flat_map(|part| [part.clone(), files::resolved(part)]);
    let mut prefixes: BTreeSet<PathBuf> = spellings.filter_map(|path| prefix_of(&path)).collect();
    prefixes.extend(SYSTEM_PREFIXES.map(PathBuf::from));

    let entries = (prefixes.iter()).flat_map(|prefix| fs::read_dir(prefix).into_iter().flatten());
    let folders = entries.flatten().map(|entry| entry.path());

    let lists = FOLDER_VARIABLES.iter().filter_map(std::env::var_os);
    let named = lists.flat_map(|list| Vec::from_iter(std::env::split_paths(&list)));

    let all = (folders.filter(|path| is_tool_folder(path)))
        .chain(parts)
        .chain(named.filter(|folder| folder.is_absolute()))
        .chain(SYSTEM_FILES.map(PathBuf::from));
    let resolved: BTreeSet<PathBuf> = all.flat_map(fs::canonicalize).collect();
    (resolved.into_iter().filter(|path| path.parent().is_some())).collect()
}

/// A folder such as `x86_64-linux-gnu` holds the headers and libraries of a target.
fn is_tool_folder(path: &Path) -> bool {
    let name = files::file_name(path);
    TOOL_FOLDERS.contains(&name.as_str()) || name.starts_with("x86_64-") && name.contains("-linux")
}
