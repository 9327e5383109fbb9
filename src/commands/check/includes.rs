//! Tells whether a program includes a file that has changed.
//!
//! The compilers' own lists decide. Asking for one takes two processes, which is too slow for a
//! whole repository, so a look at the directives first rules out the programs that cannot.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use instrument::Criterion;
use memchr::{memchr, memmem, memrchr};
use model::backend::Backend;
use model::stop::Stop;
use model::support::files;
use model::task::Task;
use model::task::own_files::MAX_SOURCE_BYTES;

use super::git::Changes;
use crate::engine::Machine;

pub struct Includes<'a> {
    pub changes: &'a Changes,
    pub machine: &'a Machine,
    pub backends: Vec<Backend>,
    pub stop: &'a Stop,
}

/// What the directives of a program and of its headers show. The later ones say more.
#[derive(PartialEq, PartialOrd)]
enum Sign {
    None,
    /// One names a changed file, or is a macro that may.
    MayBeChanged,
    /// One names a file that was deleted, which no compiler would list.
    Deleted,
}

/// The operand of an `#include`.
#[derive(Debug, PartialEq)]
enum IncludeOperand<'a> {
    Name(&'a Path),
    Macro,
}

impl Includes<'_> {
    pub fn have_changed(&self, task: &Task) -> bool {
        match self.sign_in(task) {
            Sign::None => false,
            Sign::Deleted => true,
            Sign::MayBeChanged => {
                let builder = self.machine.builder(task, &Criterion::Branches, self.stop);
                let is_changed = |header: &PathBuf| self.changes.touch(header) || !header.exists();
                let headers = builder.headers(&self.backends);
                headers.map_or(true, |headers| headers.iter().any(is_changed))
            }
        }
    }

    fn sign_in(&self, task: &Task) -> Sign {
        let (mut seen, mut pending) = (HashSet::new(), Vec::new());
        let mut sign = self.follow(&task.program, &task.source, &mut pending);

        while let Some(header) = pending.pop() {
            if seen.insert(files::resolved(&header)) {
                let text = files::read(&header, MAX_SOURCE_BYTES).unwrap_or_default();
                let own = self.follow(&header, &text, &mut pending);
                sign = if own > sign { own } else { sign };
            }
        }
        sign
    }

    /// Judges the directives of one file, and adds the `headers` that they may name.
    fn follow(&self, file: &Path, text: &[u8], headers: &mut Vec<PathBuf>) -> Sign {
        let named_folders = || self.machine.toolchain.preprocessing.folders();
        let may_read = |header: &Path| {
            self.changes.may_hold(header) || named_folders().any(|own| header.starts_with(own))
        };

        let mut sign = Sign::None;
        for operand in operands(text) {
            let IncludeOperand::Name(name) = operand else {
                sign = Sign::MayBeChanged;
                continue;
            };

            let folders = named_folders().map(PathBuf::as_path);
            for folder in folders.chain([files::folder_of(file)]) {
                let header = folder.join(name);
                match (self.changes.touch(&header), header.is_file()) {
                    (true, false) => return Sign::Deleted,
                    (true, true) => sign = Sign::MayBeChanged,
                    (false, true) if may_read(&header) => headers.push(header),
                    (false, _) => {}
                }
            }
        }
        sign
    }
}

/// The operands of all that looks like an `#include`, also in comments and in code that is left out.
fn operands(text: &[u8]) -> impl Iterator<Item = IncludeOperand<'_>> {
    const WORD: &[u8] = b"include";

    memmem::find_iter(text, WORD).filter_map(|at| {
        let line_start = memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1);
        let before = text[line_start..at].trim_ascii_end();
        let is_directive = [&b"#"[..], b"%:", b"*/", b"__has_"]
            .iter()
            .any(|end| before.ends_with(end));
        if !is_directive {
            return None;
        }

        let rest = &text[at + WORD.len()..];
        let rest = rest
            .strip_prefix(b"_next")
            .unwrap_or(rest)
            .trim_ascii_start();
        let (closing, rest) = match rest.strip_prefix(b"(").unwrap_or(rest) {
            [b'"', rest @ ..] => (b'"', rest),
            [b'<', rest @ ..] => (b'>', rest),
            _ => return Some(IncludeOperand::Macro),
        };
        let name = str::from_utf8(&rest[..memchr(closing, rest)?]);
        Some(name.map_or(IncludeOperand::Macro, |name| {
            IncludeOperand::Name(Path::new(name))
        }))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_a_directive_is_seen() {
        let text =
            b"# 1 \"/usr/include/a.h\"\n#include <a.h>\n  #  include\"b.tab\"\nint include;\n\
                     #include_next <c.h>\n#/**/ include NAME\n";
        let name = |name| IncludeOperand::Name(Path::new(name));

        assert_eq!(
            Vec::from_iter(operands(text)),
            [
                name("a.h"),
                name("b.tab"),
                name("c.h"),
                IncludeOperand::Macro
            ]
        );
    }
}
