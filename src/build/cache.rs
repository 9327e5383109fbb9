//! Built executables, kept between runs.
//!
//! An entry is one file that appears by rename and carries its own checksum, so parallel runs and
//! kills cannot leave a wrong one. The cache only ever saves time: its failures are not errors.

use std::fs::{self, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use crate::support::parallel::lock;
use crate::support::{files, text};

const DEFAULT_BYTES: u64 = 1 << 30;
const CHECKSUM_BYTES: usize = 64;

#[derive(Debug, Clone)]
pub struct Cache {
    pub folder: PathBuf,
    pub limit: u64,
    /// What this process may add before it looks at the folder again.
    room: Arc<Mutex<u64>>,
}

impl Cache {
    /// The user's cache, if the environment names a place for it.
    pub fn of_user() -> Option<Cache> {
        let variable = |name| {
            std::env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        let standard = || {
            Some(
                variable("XDG_CACHE_HOME")
                    .or_else(|| Some(variable("HOME")?.join(".cache")))?
                    .join("suitecov"),
            )
        };
        let limit = std::env::var("SUITECOV_CACHE_SIZE")
            .ok()
            .and_then(|size| text::parse_size(&size).ok());
        Some(Cache {
            folder: variable("SUITECOV_CACHE_DIR").or_else(standard)?,
            limit: limit.unwrap_or(DEFAULT_BYTES),
            room: Arc::default(),
        })
    }

    fn entry(&self, key: &str) -> PathBuf {
        self.folder.join(format!("{key}.build"))
    }

    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        let mut bytes = fs::read(self.entry(key)).ok()?;
        let checksum = bytes.split_off(bytes.len().checked_sub(CHECKSUM_BYTES)?);
        // The date says when it was last used.
        let _ = File::open(self.entry(key)).and_then(|file| file.set_modified(SystemTime::now()));
        (checksum == text::sha256(&bytes).as_bytes()).then_some(bytes)
    }

    pub fn put(&self, key: &str, bytes: &[u8]) {
        let made = fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.folder);
        if made.is_ok()
            && files::write(
                &self.entry(key),
                [bytes, text::sha256(bytes).as_bytes()].concat(),
            )
            .is_ok()
        {
            // Looking at every entry after each of many builds would take quadratic time.
            let mut room = lock(&self.room);
            *room = room
                .checked_sub((bytes.len() + CHECKSUM_BYTES) as u64)
                .unwrap_or_else(|| self.evict() / 8);
        }
    }

    /// Removes the entries used longest ago until the rest fit, and the drafts of killed runs.
    /// Files that are not the cache's own are left alone. Returns the room that is left.
    fn evict(&self) -> u64 {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let Ok((used, size)) = entry
                .metadata()
                .and_then(|status| Ok((status.modified()?, status.len())))
            else {
                continue;
            };
            if name
                .strip_suffix(".build")
                .is_some_and(|key| key.len() == CHECKSUM_BYTES)
            {
                entries.push((used, size, entry.path()));
            } else if name.starts_with(".suitecov-")
                && used
                    .elapsed()
                    .is_ok_and(|age| age > Duration::from_secs(3600))
            {
                let _ = fs::remove_file(entry.path());
            }
        }
        entries.sort_by(|a, b| b.cmp(a));
        let mut total = 0;
        for (_, size, path) in entries {
            total += size;
            if total > self.limit {
                let _ = fs::remove_file(path);
            }
        }
        self.limit.saturating_sub(total)
    }
}
