//! The tasks that a git change touches.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::process;
use crate::process::tool::Tool;
use crate::support::error::{Error, Result};
use crate::support::files;
use crate::task::definition::{Definition, expand};
use crate::task::includes;

static GIT: Tool = Tool::new("git");

/// The files that differ from where the checked-out commit and a revision part, deleted,
/// uncommitted and new ones included.
pub struct Changes(BTreeSet<PathBuf>);

fn git(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let (finished, stdout) = process::query(GIT.command()?.arg("-C").arg(folder).args(arguments))?;
    if finished.success() {
        Ok(stdout)
    } else {
        Err(Error::input(
            folder,
            format!("git: {}", finished.stderr.trim()),
        ))
    }
}

impl Changes {
    /// Each path lies in a repository.
    pub fn since(revision: &str, paths: &[PathBuf]) -> Result<Changes> {
        let root_of = |path: &PathBuf| {
            let root = git(
                if path.is_dir() {
                    path
                } else {
                    files::folder_of(path)
                },
                &["rev-parse", "--show-toplevel"],
            )?;
            Ok(PathBuf::from(OsStr::from_bytes(root.trim_ascii_end())))
        };
        let mut changed = BTreeSet::new();
        for root in paths.iter().map(root_of).collect::<Result<BTreeSet<_>>>()? {
            let commit = git(
                &root,
                &[
                    "rev-parse",
                    "--verify",
                    "--end-of-options",
                    &format!("{revision}^{{commit}}"),
                ],
            )
            .map_err(|_| {
                Error::input(
                    &root,
                    format!("has no revision `{revision}`; a shallow clone may lack it"),
                )
            })?;
            let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
            // A shallow clone may not reach back to the common ancestor.
            let base = git(&root, &["merge-base", &text(&commit), "HEAD"]).unwrap_or(commit);
            let names = [
                git(
                    &root,
                    &[
                        "diff",
                        "--name-only",
                        "--no-renames",
                        "-z",
                        &text(&base),
                        "--",
                    ],
                )?,
                git(&root, &["ls-files", "--others", "--exclude-standard", "-z"])?,
            ]
            .concat();
            let names = names
                .split(|&byte| byte == 0)
                .filter(|name| !name.is_empty());
            changed.extend(names.map(|name| files::resolved(&root.join(OsStr::from_bytes(name)))));
        }
        Ok(Changes(changed))
    }

    /// Whether the file, or anything in the folder, has changed.
    pub fn include(&self, path: &Path) -> bool {
        let path = files::resolved(path);
        self.0
            .range(path.clone()..)
            .next()
            .is_some_and(|changed| changed.starts_with(&path))
    }

    /// Through its definition, a property file, its program or a header.
    pub fn touch(&self, task: &Path) -> bool {
        self.include(task)
            || Definition::load(task).is_ok_and(|definition| {
                // The name itself stands for a file that has been deleted.
                let named = |pattern: &String| {
                    expand(definition.folder(), pattern)
                        .into_iter()
                        .chain([definition.folder().join(pattern)])
                };
                let properties = definition
                    .properties
                    .iter()
                    .flat_map(|own| named(&own.property_file));
                let sources = definition
                    .input_files
                    .iter()
                    .flat_map(named)
                    .flat_map(|program| includes::closure(&program));
                properties.chain(sources).any(|file| self.include(&file))
            })
    }
}
