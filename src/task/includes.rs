//! The headers of its own that a program includes, found without running a preprocessor.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::support::files;

/// The size of the largest program or header that is read.
pub(super) const MAX_SOURCE_BYTES: u64 = 256 << 20;

/// Returns the names in the `#include "..."` lines of a text, whatever conditions they stand under.
pub fn names(source: &[u8]) -> impl Iterator<Item = &str> {
    source.split(|&byte| byte == b'\n').filter_map(name_in_line)
}

fn name_in_line(line: &[u8]) -> Option<&str> {
    let directive = line.trim_ascii_start().strip_prefix(b"#")?;
    let operand = directive.trim_ascii_start().strip_prefix(b"include")?;
    let quoted = operand.trim_ascii_start().strip_prefix(b"\"")?;
    let name = quoted.split(|&byte| byte == b'"').next()?;
    str::from_utf8(name).ok()
}

/// Returns the program and everything that it may include, directly or not. Some may not exist.
pub fn closure(program: &Path) -> BTreeSet<PathBuf> {
    let mut found = BTreeSet::new();
    let mut pending = vec![program.to_owned()];

    while let Some(path) = pending.pop() {
        let is_new = found.insert(files::resolved(&path));
        if is_new && path.is_file() {
            let source = files::read(&path, MAX_SOURCE_BYTES).unwrap_or_default();
            let folder = files::folder_of(&path);
            pending.extend(names(&source).map(|name| folder.join(name)));
        }
    }
    found
}
