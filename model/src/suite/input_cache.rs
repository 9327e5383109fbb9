//! Keeps the parsed inputs of a suite's tests, so that no file is parsed twice.

use std::borrow::Cow;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::inputs::Inputs;

/// Inputs stay in memory up to this sum. The rest go to a temporary file.
const MEMORY_BYTES: usize = 24 << 20;

/// Where the inputs of one test are kept.
pub enum CacheEntry {
    InMemory(Inputs),
    InFile {
        start: u64,
        count: usize,
        text_bytes: usize,
    },
    /// The file could not be written, so the test must be parsed again.
    Missing,
}

#[derive(Default)]
pub struct InputCache {
    /// The size of all the inputs that were put in, wherever they went.
    total_bytes: AtomicUsize,
    file: OnceLock<Option<File>>,
    file_bytes: AtomicU64,
}

impl InputCache {
    pub fn put(&self, inputs: Inputs) -> CacheEntry {
        if self.total_bytes.fetch_add(inputs.bytes(), Relaxed) + inputs.bytes() <= MEMORY_BYTES {
            return CacheEntry::InMemory(inputs);
        }
        self.append_to_file(&inputs).unwrap_or(CacheEntry::Missing)
    }

    pub fn get<'a>(&self, entry: &'a CacheEntry) -> Option<Cow<'a, Inputs>> {
        match *entry {
            CacheEntry::InMemory(ref inputs) => Some(Cow::Borrowed(inputs)),
            CacheEntry::InFile {
                start,
                count,
                text_bytes,
            } => self.read(start, count, text_bytes).map(Cow::Owned),
            CacheEntry::Missing => None,
        }
    }

    fn append_to_file(&self, inputs: &Inputs) -> Option<CacheEntry> {
        let file = self
            .file
            .get_or_init(|| tempfile::tempfile().ok())
            .as_ref()?;
        let (ends, text) = inputs.as_parts();
        let bytes = [bytemuck::cast_slice(ends), text.as_bytes()].concat();

        let start = self.file_bytes.fetch_add(bytes.len() as u64, Relaxed);
        file.write_all_at(&bytes, start).ok()?;
        Some(CacheEntry::InFile {
            start,
            count: ends.len(),
            text_bytes: text.len(),
        })
    }

    fn read(&self, start: u64, count: usize, text_bytes: usize) -> Option<Inputs> {
        let file = self.file.get()?.as_ref()?;
        let (mut ends, mut text) = (vec![0u32; count], vec![0; text_bytes]);

        file.read_exact_at(bytemuck::cast_slice_mut(&mut ends), start)
            .ok()?;
        file.read_exact_at(&mut text, start + size_of_val(&ends[..]) as u64)
            .ok()?;
        Some(Inputs::from_parts(ends, String::from_utf8(text).ok()?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inputs_come_back_from_the_file() {
        let cache = InputCache {
            total_bytes: MEMORY_BYTES.into(),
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
