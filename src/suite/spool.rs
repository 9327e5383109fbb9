//! Keeps the parsed inputs of a suite's tests, so that no file is parsed twice.

use std::borrow::Cow;
use std::fs::File;
use std::os::unix::fs::FileExt;

use super::Inputs;

/// Inputs stay in memory up to this sum. The rest go to a temporary file.
const MEMORY_BYTES: usize = 24 << 20;
/// It is never part of UTF-8.
const SEPARATOR: u8 = 0xff;

pub enum Kept {
    InMemory(Inputs),
    InFile {
        start: u64,
        length: usize,
    },
    /// There was no room in the file.
    Nowhere,
}

#[derive(Default)]
pub struct Spool {
    in_memory: usize,
    file: Option<File>,
    length: u64,
}

impl Spool {
    pub fn put(&mut self, inputs: Inputs) -> Kept {
        self.in_memory += inputs.bytes();
        if self.in_memory <= MEMORY_BYTES {
            return Kept::InMemory(inputs);
        }
        let bytes: Vec<u8> = inputs
            .iter()
            .flat_map(|value| value.bytes().chain([SEPARATOR]))
            .collect();
        self.file = self.file.take().or_else(|| tempfile::tempfile().ok());
        let start = self.length;
        if self
            .file
            .as_ref()
            .is_none_or(|file| file.write_all_at(&bytes, start).is_err())
        {
            return Kept::Nowhere;
        }
        self.length += bytes.len() as u64;
        Kept::InFile {
            start,
            length: bytes.len(),
        }
    }

    pub fn get<'a>(&self, kept: &'a Kept) -> Option<Cow<'a, Inputs>> {
        match kept {
            Kept::InMemory(inputs) => Some(Cow::Borrowed(inputs)),
            Kept::InFile { start, length } => {
                let mut bytes = vec![0; *length];
                self.file.as_ref()?.read_exact_at(&mut bytes, *start).ok()?;
                let values = bytes.split_inclusive(|&byte| byte == SEPARATOR);
                values
                    .map(|value| str::from_utf8(&value[..value.len() - 1]).ok())
                    .collect::<Option<_>>()
                    .map(Cow::Owned)
            }
            Kept::Nowhere => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inputs_come_back_from_the_file() {
        let mut spool = Spool {
            in_memory: MEMORY_BYTES,
            ..Spool::default()
        };
        let tests = [&["1", "", "\u{e9}"][..], &[], &["2"]]
            .map(|values| values.iter().copied().collect::<Inputs>());
        for (kept, inputs) in tests
            .clone()
            .map(|inputs| spool.put(inputs))
            .iter()
            .zip(tests)
        {
            assert!(matches!(kept, Kept::InFile { .. }));
            assert_eq!(spool.get(kept).as_deref(), Some(&inputs));
        }
    }
}
