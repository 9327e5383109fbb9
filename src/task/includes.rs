//! The headers of its own that a program includes, found without running a preprocessor.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::support::files;

/// The names in the `#include "..."` lines of a text, whatever conditions they stand under.
pub fn names(source: &[u8]) -> impl Iterator<Item = &str> {
    source.split(|&byte| byte == b'\n').filter_map(|line| {
        let rest = line
            .trim_ascii_start()
            .strip_prefix(b"#")?
            .trim_ascii_start()
            .strip_prefix(b"include")?;
        let name = rest
            .trim_ascii_start()
            .strip_prefix(b"\"")?
            .split(|&byte| byte == b'"')
            .next()?;
        str::from_utf8(name).ok()
    })
}

/// The program and everything that it may include, directly or not. Some may not exist.
pub fn closure(program: &Path) -> BTreeSet<PathBuf> {
    let (mut found, mut open) = (BTreeSet::new(), vec![program.to_owned()]);
    while let Some(path) = open.pop() {
        if found.insert(files::resolved(&path)) && path.is_file() {
            let source = files::read(&path, super::MAX_PROGRAM_BYTES).unwrap_or_default();
            open.extend(names(&source).map(|name| files::folder_of(&path).join(name)));
        }
    }
    found
}
