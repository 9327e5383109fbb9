//! Finds the tests among the files of a suite, and hands out their inputs.

use std::borrow::Cow;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;

use super::archives;
use super::container::{Member, file_name};
use super::input_cache::{CacheEntry, InputCache};
use super::inputs::Inputs;
use super::open::{MAX_FILE_BYTES, Suite, check_total_size};
use super::testcase::{self, Dtd, TestCase};
use crate::error::{Error, Result};
use crate::stop::Stop;
use crate::support::{parallel, text};

/// Each thread that reads tests holds a whole file in memory, so their number is bounded.
const MOST_READERS: usize = 8;
/// For fewer bytes, another thread takes longer to start than it saves.
const BYTES_PER_READER: u64 = 1 << 20;

/// A readable test.
pub struct Test {
    pub name: Arc<str>,
    pub inputs_given: u32,
    pub covers_error: bool,
    /// Why TestCov 3.7 would not take the file as a test.
    pub dropped_by_testcov: Option<&'static str>,
    /// The index of its file among the members of the suite.
    member: usize,
    inputs: CacheEntry,
}

/// A file that was meant as a test and cannot be one.
#[derive(Debug, Clone, serde::Serialize, JsonSchema, serde::Deserialize)]
pub struct Skipped {
    pub name: String,
    pub cause: String,
}

/// The tests of a suite, in its order.
pub struct Tests<'a> {
    pub suite: &'a Suite,
    pub list: Vec<Test>,
    pub skipped: Vec<Skipped>,
    cache: InputCache,
}

/// What a member of a suite turns out to be.
enum Content {
    Test(Test),
    /// The member was meant as a test, and is skipped for this reason.
    Unusable(String),
    Other,
}

impl Suite {
    /// Reads every file once, to learn which are tests.
    pub fn scan(&self, stop: &Stop) -> Result<Tests<'_>> {
        let mut tests = Tests {
            suite: self,
            list: Vec::new(),
            skipped: Vec::new(),
            cache: InputCache::default(),
        };

        let contents = self.examine_all(&tests.cache, stop)?;
        for (member, content) in self.container.members.iter().zip(contents) {
            match content? {
                Content::Test(test) => tests.list.push(test),
                Content::Unusable(cause) => {
                    let name = member.name.to_string();
                    tests.skipped.push(Skipped { name, cause });
                }
                Content::Other => {}
            }
        }

        if tests.list.is_empty() {
            self.explain_emptiness(&mut tests)?;
        }
        Ok(tests)
    }

    /// Examines the members, side by side if they are large, and returns the results in their order.
    fn examine_all(
        &self,
        cache: &InputCache,
        stop: &Stop,
    ) -> Result<impl Iterator<Item = Result<Content>> + use<>> {
        let members = &self.container.members;
        let stated_bytes = members
            .iter()
            .map(|member| member.size)
            .fold(0, u64::saturating_add);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let workers = cores
            .min(MOST_READERS)
            .min(1 + (stated_bytes / BYTES_PER_READER) as usize);

        let total_bytes = AtomicU64::new(0);
        let slots = Vec::from_iter((0..members.len()).map(|index| (index, OnceLock::new())));
        parallel::for_each(&slots, workers, |(index, content)| {
            content.get_or_init(|| self.examine(*index, &total_bytes, cache));
            check_total_size(self.path(), total_bytes.load(Relaxed))?;
            stop.check()
        })?;
        Ok(slots
            .into_iter()
            .filter_map(|(_, content)| content.into_inner()))
    }

    /// Names the cause if a suite has no test because the user has given the wrong file.
    fn explain_emptiness(&self, tests: &mut Tests) -> Result<()> {
        if self.container.is_single_test() {
            let cause = match tests.skipped.first() {
                Some(file) => format!("cannot be read as a test: {}", file.cause),
                None => "is no test; give a test's file, or the folder that holds them".to_owned(),
            };
            return Err(Error::input(self.path(), cause));
        }

        let is_archive =
            |member: &&Member| archives::has_ending(&member.name) && !member.is_added_by_macos();
        let archive = self.container.members.iter().find(is_archive);
        let Some(archive) = archive.filter(|_| self.metadata.is_err()) else {
            return Ok(());
        };

        if self.is_zip() {
            let name = text::quoted(&archive.name);
            let cause =
                format!("holds no test, but the nested archive {name}; unpack the outer zip first");
            return Err(Error::input(self.path(), cause));
        }

        // A folder may be all that a generator has left, and is then an empty suite.
        tests.skipped.push(Skipped {
            name: archive.name.to_string(),
            cause: "it is an archive; if that is the suite, give its path".to_owned(),
        });
        Ok(())
    }

    /// Reads a member if it may be a test, and then adds its size to `total_bytes`.
    fn examine(
        &self,
        index: usize,
        total_bytes: &AtomicU64,
        cache: &InputCache,
    ) -> Result<Content> {
        let member = &self.container.members[index];
        if member.file_name().is_empty() || member.is_metadata() || member.is_added_by_macos() {
            return Ok(Content::Other);
        }
        if let Some(refusal) = member.refusal {
            return Ok(Content::Unusable(refusal.to_owned()));
        }
        if !member.is_xml() && !self.container.starts_like_test(index) {
            return Ok(Content::Other);
        }

        if member.size > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            let cause = format!("it is larger than the limit of {limit} MiB");
            return Ok(Content::Unusable(cause));
        }
        total_bytes.fetch_add(member.size, Relaxed);

        let bytes = match self.container.read(index, MAX_FILE_BYTES) {
            Ok(bytes) => bytes,
            Err(damage) if self.is_zip() => return Err(damage),
            Err(unreadable) => return Ok(Content::Unusable(unreadable.to_string())),
        };

        Ok(match testcase::parse(&bytes, Dtd::Ignore) {
            Ok(Some(test)) => Content::Test(Test::new(index, member, test, cache)),
            Ok(None) => Content::Unusable("its root element is not <testcase>".to_owned()),
            Err(cause) => Content::Unusable(cause),
        })
    }
}

impl Test {
    fn new(index: usize, member: &Member, test: TestCase, cache: &InputCache) -> Test {
        let dropped_by_testcov = if member.name.ends_with(".xml") {
            test.dropped_by_testcov
        } else {
            Some("its name does not end in `.xml`")
        };

        Test {
            name: member.name.clone(),
            inputs_given: test.inputs.len() as u32,
            covers_error: test.covers_error,
            dropped_by_testcov,
            member: index,
            inputs: cache.put(test.inputs),
        }
    }
}

impl Tests<'_> {
    /// Returns the file of a test, byte for byte.
    pub fn bytes(&self, test: usize) -> Result<Vec<u8>> {
        let member = self.list[test].member;
        self.suite.container.read(member, MAX_FILE_BYTES)
    }

    /// Returns the inputs of a test, from the cache or else from its file.
    pub fn inputs(&self, test: usize) -> Result<Cow<'_, Inputs>> {
        if let Some(inputs) = self.cache.get(&self.list[test].inputs) {
            return Ok(inputs);
        }

        let Ok(Some(parsed)) = testcase::parse(&self.bytes(test)?, Dtd::Ignore) else {
            let cause = "changed while it was being read";
            return Err(Error::input(self.suite.path(), cause));
        };
        Ok(Cow::Owned(parsed.inputs))
    }

    /// Returns the only test, for a caller who has named none.
    pub fn only(&self) -> Result<usize> {
        let cause = match self.list.len() {
            1 => return Ok(0),
            0 => "has no test".to_owned(),
            _ => {
                let all = self.names(&self.indices_where(|_| true));
                format!("has several tests, so choose one with --test: {all}")
            }
        };
        Err(Error::input(self.suite.path(), cause))
    }

    /// Finds a test by its path in the suite, or by its file name with or without `.xml`.
    pub fn find(&self, wanted: &str) -> Result<usize> {
        let mut found = self.indices_where(|name| name == wanted);
        if found.is_empty() {
            found = self.indices_where(|name| has_file_name(name, wanted));
        }

        let cause = match found[..] {
            [only] => return Ok(only),
            [] => self.why_missing(wanted),
            _ => format!("has several tests named {wanted}: {}", self.names(&found)),
        };
        Err(Error::input(self.suite.path(), cause))
    }

    fn why_missing(&self, wanted: &str) -> String {
        let is_wanted = |file: &&Skipped| file.name == wanted || has_file_name(&file.name, wanted);
        if let Some(file) = self.skipped.iter().find(is_wanted) {
            return format!("{} is skipped: {}", text::quoted(&file.name), file.cause);
        }

        let all = self.names(&self.indices_where(|_| true));
        format!("has no test named {wanted}; its tests are: {all}")
    }

    fn indices_where(&self, accepts_name: impl Fn(&str) -> bool) -> Vec<usize> {
        (0..self.list.len())
            .filter(|&test| accepts_name(&self.list[test].name))
            .collect()
    }

    /// Lists the first few of some tests for a message.
    fn names(&self, tests: &[usize]) -> String {
        let names: Vec<&str> = tests.iter().map(|&test| &*self.list[test].name).collect();
        text::some_of(&names, 5)
    }
}

fn has_file_name(path: &str, wanted: &str) -> bool {
    let name = file_name(path);
    name == wanted || name.strip_suffix(".xml") == Some(wanted)
}
