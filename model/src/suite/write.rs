//! Makes the files of a suite with valid metadata: of new tests, or of some of another suite's.

use std::collections::HashSet;

use instrument::Criterion;
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::inputs::Inputs;
use super::metadata::{self, Metadata};
use super::open::{MAX_FILE_BYTES, Suite};
use super::scan::Tests;
use super::testcase;
use crate::error::{Blame, Result};
use crate::support::text;
use crate::task::{Task, property};

/// How the comment starts that ends a `metadata.xml`, and holds the checksum of the tests.
const SEAL: &str = "<!-- checksum of the tests: ";

/// Where a suite comes from and what it is for.
pub struct Provenance<'a> {
    pub producer: &'a str,
    pub task: &'a Task,
    pub criterion: &'a Criterion,
}

impl<'a> Provenance<'a> {
    /// That of a suite which `suitecov` writes.
    pub fn new(task: &'a Task, criterion: &'a Criterion) -> Self {
        Provenance {
            producer: "suitecov",
            task,
            criterion,
        }
    }
}

/// A test that has no file yet.
pub struct NewTest<'a> {
    pub inputs: &'a Inputs,
    pub covers_error: bool,
}

/// A file that is to be part of a suite.
pub struct NewFile {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// A suite that is yet to be written. Its tests are made one by one, as together they may not fit
/// in memory.
pub struct Contents<'a> {
    metadata: Vec<u8>,
    tests: usize,
    test: Box<dyn Fn(usize) -> Result<NewFile> + 'a>,
}

impl<'a> Contents<'a> {
    /// The chosen tests of another suite, byte for byte and in the given order.
    pub fn copied(tests: &'a Tests, chosen: &'a [usize], about: &Provenance) -> Result<Self> {
        let test = |nth: usize| {
            // A zip may spell a name as `./t.xml`, which a folder would give back otherwise.
            let parts = tests.list[chosen[nth]].name.split('/');
            Ok(NewFile {
                name: Vec::from_iter(parts.filter(|part| !matches!(*part, "" | "."))).join("/"),
                bytes: tests.bytes(chosen[nth])?,
            })
        };
        Ok(Contents {
            metadata: describe(about, Some(tests.suite), None)?,
            tests: chosen.len(),
            test: Box::new(test),
        })
    }

    /// New tests, in the form that TestCov insists on. The date is now unless one is given.
    pub fn new(tests: &'a [NewTest], about: &Provenance, date: Option<Timestamp>) -> Result<Self> {
        let test = |nth: usize| {
            Ok(NewFile {
                name: testcase::file_name(nth + 1),
                bytes: testcase::to_xml(tests[nth].inputs, tests[nth].covers_error)
                    .doing("write a test")?,
            })
        };
        Ok(Contents {
            metadata: describe(about, None, date)?,
            tests: tests.len(),
            test: Box::new(test),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.tests == 0
    }

    /// The same suite with a checksum of its tests.
    pub fn sealed(mut self) -> Result<Self> {
        let seal = seal((0..self.tests).map(&self.test))?;
        self.metadata.extend(seal.bytes());
        Ok(self)
    }

    /// The metadata, and then the tests.
    pub fn into_files(self) -> impl Iterator<Item = Result<NewFile>> {
        let metadata = NewFile {
            name: metadata::FILE_NAME.to_owned(),
            bytes: self.metadata,
        };
        [Ok(metadata)]
            .into_iter()
            .chain((0..self.tests).map(self.test))
    }
}

/// The comment by which a later run tells that nobody has added a test or changed one.
fn seal(tests: impl Iterator<Item = Result<NewFile>>) -> Result<String> {
    let mut digests = Vec::new();
    for test in tests {
        let NewFile { name, bytes } = test?;
        digests.push(Sha256::new_with_prefix(name).chain_update(bytes).finalize());
    }

    // A folder keeps no order.
    digests.sort();
    Ok(format!("{SEAL}{} -->\n", text::sha256(&digests.concat())))
}

/// Telling what would be lost if a suite were replaced.
impl Suite {
    /// The indices of the members other than the metadata and the folders of a zip.
    fn test_files(&self) -> impl Iterator<Item = usize> {
        let members = self.container.members.iter().enumerate();
        let tests =
            members.filter(|(_, member)| !member.is_metadata() && !member.name.ends_with('/'));
        tests.map(|(index, _)| index)
    }

    pub fn has_test_files(&self) -> bool {
        self.test_files().next().is_some()
    }

    pub fn is_from_suitecov(&self) -> bool {
        let producer = self.field("producer");
        producer.is_some_and(|name| name.contains("suitecov"))
    }

    /// Whether it holds nothing but tests, and the metadata of one suite.
    pub fn is_one_suite_alone(&self) -> bool {
        let members = &self.container.members;
        let is_test = |index: usize| {
            members[index].is_added_by_macos() || self.container.starts_like_test(index)
        };
        self.container.metadata_files().count() <= 1 && self.test_files().all(is_test)
    }

    /// Whether suitecov wrote it, and nothing has been added or changed since.
    pub fn is_as_written(&self) -> bool {
        let members = &self.container.members;
        let read = |index: usize| {
            let bytes = self.container.read(index, MAX_FILE_BYTES)?;
            let name = members[index].name.to_string();
            Ok(NewFile { name, bytes })
        };

        let at_top = (members.iter()).position(|member| &*member.name == metadata::FILE_NAME);
        let Some(Ok(NewFile { bytes, .. })) = at_top.map(read) else {
            return false;
        };
        if !self.is_one_suite_alone() {
            return false;
        }

        if memchr::memmem::find(&bytes, SEAL.as_bytes()).is_none() {
            return self.is_as_first_release_wrote();
        }
        seal(self.test_files().map(read)).is_ok_and(|seal| bytes.ends_with(seal.as_bytes()))
    }

    /// Release 0.1.0 wrote no checksum, so its tests are known by their names.
    fn is_as_first_release_wrote(&self) -> bool {
        if !matches!(
            self.field("producer"),
            Some("suitecov 0.1.0" | "testcov (suitecov) 0.1.0")
        ) {
            return false;
        }

        let names: HashSet<String> = match self.field("inputtestsuitefile") {
            None => (1..=self.test_files().count())
                .map(testcase::file_name)
                .collect(),
            Some(origin) => {
                let is_unchanged = |origin: &Suite| {
                    origin.digest::<sha1::Sha1>().ok().as_deref()
                        == self.field("inputtestsuitehash")
                };
                let Some(origin) = Suite::open(origin).ok().filter(is_unchanged) else {
                    return true;
                };
                let members = origin.container.members.iter();
                members.map(|member| member.name.to_string()).collect()
            }
        };
        let is_known = |index: usize| names.contains(&*self.container.members[index].name);
        self.test_files().all(is_known)
    }
}

/// Returns the metadata of a new suite, whose tests are taken from `origin` if there is one.
fn describe(
    about: &Provenance,
    origin: Option<&Suite>,
    date: Option<Timestamp>,
) -> Result<Vec<u8>> {
    let task = about.task;
    let producer = format!("{} {}", about.producer, env!("CARGO_PKG_VERSION"));
    let entry_function = origin
        .and_then(|suite| suite.field("entryfunction"))
        .filter(|name| !name.is_empty());

    let mut metadata = Metadata::default();
    metadata.add("sourcecodelang", "C");
    metadata.add("producer", producer);
    metadata.add("specification", property::specification(about.criterion));
    metadata.add("programfile", task.program.display());
    metadata.add("programhash", task.digest::<sha1::Sha1>());
    metadata.add("entryfunction", entry_function.unwrap_or("main"));
    metadata.add("architecture", format!("{}bit", task.model().bits()));

    if let Some(suite) = origin {
        metadata.add("inputtestsuitefile", suite.path().display());
        metadata.add("inputtestsuitehash", suite.digest::<sha1::Sha1>()?);
    }

    let date = date.unwrap_or_else(Timestamp::now);
    metadata.add("creationtime", format!("{date:.0}"));
    metadata.to_xml().doing("write the metadata")
}
