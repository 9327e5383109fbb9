//! Built executables, kept between runs.
//!
//! An entry is one file that appears by rename and carries its own checksum, so parallel runs and
//! kills cannot leave a wrong one. The cache only ever saves time: its failures are not errors.

use std::fs::{self, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use model::error::{Blame, Result};
use model::support::parallel::lock;
use model::support::{files, text};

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
        let in_home = || Some(variable("HOME")?.join(".cache"));
        let all_caches = || variable("XDG_CACHE_HOME").or_else(in_home);
        let standard_folder = || Some(all_caches()?.join("suitecov"));

        let size = std::env::var("SUITECOV_CACHE_SIZE").unwrap_or_default();
        Some(Cache {
            folder: variable("SUITECOV_CACHE_DIR").or_else(standard_folder)?,
            limit: text::parse_size(&size).unwrap_or(DEFAULT_BYTES),
            room: Arc::default(),
        })
    }

    fn entry(&self, key: &str) -> PathBuf {
        self.folder.join(format!("{key}.build"))
    }

    /// The entry with this key, unless there is none or it is damaged.
    pub fn get(&self, key: &str) -> Option<Vec<u8>> {
        let path = self.entry(key);
        let Ok(mut bytes) = fs::read(&path) else {
            log::debug!("cache miss: {}", path.display());
            return None;
        };

        let checksum = bytes.split_off(bytes.len().saturating_sub(CHECKSUM_BYTES));
        if checksum != text::sha256(&bytes).as_bytes() {
            log::debug!("cache miss, as the entry is damaged: {}", path.display());
            return None;
        }

        // The date of an entry says when it was last used.
        let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        log::debug!("cache hit: {}", path.display());
        Some(bytes)
    }

    /// Stores an entry, and removes old ones if the cache has grown past its limit.
    pub fn put(&self, key: &str, bytes: &[u8]) {
        let entry = [bytes, text::sha256(bytes).as_bytes()].concat();
        if let Err(error) = self.write(key, &entry) {
            log::debug!("cache entry not stored: {error}");
            return;
        }
        log::debug!("cache entry stored: {}", self.entry(key).display());

        // Looking at every entry after each of many builds would take quadratic time.
        let mut room = lock(&self.room);
        let left = room.checked_sub(entry.len() as u64);
        *room = left.unwrap_or_else(|| self.evict() / 8);
    }

    fn write(&self, key: &str, entry: &[u8]) -> Result<()> {
        let mut folders = fs::DirBuilder::new();
        folders.recursive(true).mode(0o700);
        folders.create(&self.folder).about(&self.folder)?;

        files::write(&self.entry(key), entry)
    }

    /// Removes the entries used longest ago until the rest fit, and the drafts of killed runs.
    /// Files that are not the cache's own are left alone. Returns the room that is left.
    fn evict(&self) -> u64 {
        let mut entries = Vec::new();
        for file in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let status = file.metadata();
            let Ok((used, size)) = status.and_then(|status| Ok((status.modified()?, status.len())))
            else {
                continue;
            };

            let name = file.file_name().to_string_lossy().into_owned();
            let is_entry = name
                .strip_suffix(".build")
                .is_some_and(|key| key.len() == CHECKSUM_BYTES);
            let is_old = used
                .elapsed()
                .is_ok_and(|age| age > Duration::from_secs(3600));
            if is_entry {
                entries.push((used, size, file.path()));
            } else if name.starts_with(files::DRAFT_PREFIX) && is_old {
                let _ = fs::remove_file(file.path());
            }
        }

        entries.sort();
        let mut total = 0;
        for (_, size, path) in entries.into_iter().rev() {
            total += size;
            if total > self.limit {
                log::debug!("cache entry evicted: {}", path.display());
                let _ = fs::remove_file(path);
            }
        }
        self.limit.saturating_sub(total)
    }
}
