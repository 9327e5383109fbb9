//! Keeps the parsed inputs of a suite's tests, so that no file is parsed twice.

use std::borrow::Cow;
use std::fs::File;
use std::os::unix::fs::FileExt;

use super::inputs::Inputs;

/// Inputs stay in memory up to this sum. The rest go to a temporary file.
const MEMORY_BYTES: usize = 24 << 20;
/// The byte that ends each value in the file. It is never part of UTF-8.
const TERMINATOR: u8 = 0xff;

/// Where the inputs of one test are kept.
pub enum CacheEntry {
    InMemory(Inputs),
    InFile {
        start: u64,
        length: usize,
    },
    /// The file could not be written, so the test must be parsed again.
    Missing,
}

#[derive(Default)]
pub struct InputCache {
    /// The size of all the inputs that were put in, wherever they went.
    total_bytes: usize,
    file: Option<File>,
    file_bytes: u64,
}

impl InputCache {
    pub fn put(&mut self, inputs: Inputs) -> CacheEntry {
        self.total_bytes += inputs.bytes();
        if self.total_bytes <= MEMORY_BYTES {
            return CacheEntry::InMemory(inputs);
        }
        self.append_to_file(&inputs).unwrap_or(CacheEntry::Missing)
    }

    pub fn get<'a>(&self, entry: &'a CacheEntry) -> Option<Cow<'a, Inputs>> {
        match *entry {
            CacheEntry::InMemory(ref inputs) => Some(Cow::Borrowed(inputs)),
            CacheEntry::InFile { start, length } => self.read(start, length).map(Cow::Owned),
            CacheEntry::Missing => None,
        }
    }

    fn append_to_file(&mut self, inputs: &Inputs) -> Option<CacheEntry> {
        let mut bytes = Vec::new();
        for value in inputs.iter() {
            bytes.extend_from_slice(value.as_bytes());
            bytes.push(TERMINATOR);
        }

        if self.file.is_none() {
            self.file = tempfile::tempfile().ok();
        }
        let start = self.file_bytes;
        self.file.as_ref()?.write_all_at(&bytes, start).ok()?;

        let length = bytes.len();
        self.file_bytes += length as u64;
        Some(CacheEntry::InFile { start, length })
    }

    fn read(&self, start: u64, length: usize) -> Option<Inputs> {
        let mut bytes = vec![0; length];
        self.file.as_ref()?.read_exact_at(&mut bytes, start).ok()?;

        bytes
            .split_inclusive(|&byte| byte == TERMINATOR)
            .map(|value| str::from_utf8(&value[..value.len() - 1]).ok())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inputs_come_back_from_the_file() {
        let mut cache = InputCache {
            total_bytes: MEMORY_BYTES,
            ..InputCache::default()
        };
        let tests = [vec!["1", "", "\u{e9}"], vec![], vec!["2"]].map(Inputs::from_iter);

        let entries = tests.clone().map(|inputs| cache.put(inputs));
        for (entry, inputs) in entries.iter().zip(tests) {
            assert!(matches!(entry, CacheEntry::InFile { .. }));
            assert_eq!(cache.get(entry).as_deref(), Some(&inputs));
        }
    }
}
