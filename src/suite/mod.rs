//! Test suites in the Test-Comp exchange format, read and written.

mod container;
mod float;
pub mod metadata;
mod spool;
pub mod store;
pub mod testcase;
pub mod value;
pub mod write;
mod xml;

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use sha2::Digest;

use crate::support::error::{Error, Result};
use crate::support::stop::Stop;
use crate::support::{files, text};
use crate::task::{DataModel, Task};
use container::Container;
use metadata::Metadata;
use spool::{Kept, Spool};
pub use testcase::Inputs;

pub const MAX_FILE_BYTES: u64 = 128 << 20;
pub const MAX_TOTAL_BYTES: u64 = 4 << 30;

/// A test suite: a zip file or a folder.
pub struct Suite {
    container: Container,
    /// The first `metadata.xml`, or why there is none.
    pub(crate) metadata: Result<Metadata, String>,
}

/// A readable test.
pub struct Test {
    pub name: Arc<str>,
    pub inputs_given: u32,
    pub covers_error: bool,
    /// Why TestCov 3.7 would not take the file as a test.
    pub dropped_by_testcov: Option<&'static str>,
    member: usize,
    kept: Kept,
}

/// A file that was meant as a test and cannot be one.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Skipped {
    pub name: String,
    pub cause: String,
}

/// The tests of a suite, in its order.
pub struct Tests<'a> {
    pub suite: &'a Suite,
    pub list: Vec<Test>,
    pub skipped: Vec<Skipped>,
    spool: Spool,
}

fn base_name(name: &str) -> &str {
    name.rsplit(['/', '\\']).next().unwrap_or(name)
}

fn is_xml(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, ending)| ending.eq_ignore_ascii_case("xml"))
}

impl Suite {
    /// Opens a zip file or a folder. The tests are read later, one by one.
    pub fn open(path: impl AsRef<Path>) -> Result<Suite> {
        let container = Container::open(path.as_ref())?;
        let to_read = container
            .members
            .iter()
            .filter(|member| is_xml(&member.name));
        check_total(
            &container.path,
            to_read
                .map(|member| member.size)
                .filter(|&size| size <= MAX_FILE_BYTES)
                .sum(),
        )?;
        let first = container.members.iter().position(|member| {
            base_name(&member.name) == "metadata.xml" && member.refusal.is_none()
        });
        let metadata = match first {
            Some(index) => Metadata::parse(&container.read(index, 1 << 20)?)
                .map_err(|cause| format!("metadata.xml {cause}")),
            None => Err("there is no metadata.xml".to_owned()),
        };
        Ok(Suite {
            container,
            metadata,
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.container.path
    }

    pub(crate) fn is_zip(&self) -> bool {
        self.container.is_zip()
    }

    pub(crate) fn repeats_names(&self) -> bool {
        self.container.repeats_names
    }

    pub(crate) fn data_model(&self) -> Option<DataModel> {
        self.metadata.as_ref().ok()?.data_model()
    }

    /// What is odd about the suite as a whole.
    pub(crate) fn warnings(&self, task: &Task) -> Vec<String> {
        let mut causes = match &self.metadata {
            Ok(metadata) => {
                let missing = metadata.missing();
                let missing = (!missing.is_empty()).then(|| format!("no {}", missing.join(", ")));
                let causes = [
                    missing,
                    metadata.hash_mismatch(task),
                    metadata.model_mismatch(task.model()),
                ];
                causes
                    .into_iter()
                    .flatten()
                    .map(|cause| format!("metadata.xml: {cause}"))
                    .collect()
            }
            Err(cause) => vec![cause.clone()],
        };
        if self.container.repeats_names {
            causes.push(
                "several members have the same name, and only the last of each is read".to_owned(),
            );
        }
        causes
            .iter()
            .map(|cause| format!("{}: {cause}", text::quoted(&self.path().to_string_lossy())))
            .collect()
    }

    /// A hash of the zip file, or of the names and contents of a folder's files.
    pub(crate) fn digest<D: Digest>(&self) -> Result<String> {
        let mut digest = D::new();
        if self.is_zip() {
            files::digest_file(self.path(), &mut digest)?;
        } else {
            for (index, member) in self.container.members.iter().enumerate() {
                digest.update(format!("{}\0{}\0", member.name, member.size));
                if member.refusal.is_none() && member.size <= MAX_FILE_BYTES {
                    digest.update(self.container.read(index, MAX_FILE_BYTES)?);
                }
            }
        }
        Ok(text::hex(&digest.finalize()))
    }

    /// Reads every file once, to learn which are tests.
    pub(crate) fn scan(&self, stop: &Stop) -> Result<Tests<'_>> {
        let mut tests = Tests {
            suite: self,
            list: Vec::new(),
            skipped: Vec::new(),
            spool: Spool::default(),
        };
        let mut read_bytes = 0;
        for (index, member) in self.container.members.iter().enumerate() {
            stop.check()?;
            let base = base_name(&member.name);
            // `._*` is what macOS adds to archives.
            if matches!(base, "" | "metadata.xml") || base.starts_with("._") {
                continue;
            }
            let mut skip = |cause: String| {
                tests.skipped.push(Skipped {
                    name: member.name.to_string(),
                    cause,
                })
            };
            if let Some(refusal) = member.refusal {
                skip(refusal.to_owned());
                continue;
            }
            if !is_xml(base)
                && !self
                    .container
                    .read(index, 4096)
                    .is_ok_and(|head| testcase::looks_like_test(&head))
            {
                continue;
            }
            if member.size > MAX_FILE_BYTES {
                skip(format!(
                    "it is larger than the limit of {} MiB",
                    MAX_FILE_BYTES >> 20
                ));
                continue;
            }
            read_bytes += member.size;
            check_total(self.path(), read_bytes)?;
            let bytes = match self.container.read(index, MAX_FILE_BYTES) {
                Err(unreadable) if !self.is_zip() => {
                    skip(unreadable.to_string());
                    continue;
                }
                bytes => bytes?,
            };
            match testcase::parse(&bytes, testcase::Dtd::Ignore) {
                Err(cause) => skip(cause),
                Ok(None) => skip("its root element is not <testcase>".to_owned()),
                Ok(Some(test)) => {
                    let misnamed =
                        (!base.ends_with(".xml")).then_some("its name does not end in `.xml`");
                    tests.list.push(Test {
                        name: member.name.clone(),
                        inputs_given: test.inputs.len() as u32,
                        covers_error: test.covers_error,
                        dropped_by_testcov: misnamed.or(test.dropped_by_testcov),
                        member: index,
                        kept: tests.spool.put(test.inputs),
                    });
                }
            }
        }
        Ok(tests)
    }
}

fn check_total(path: &Path, bytes: u64) -> Result<()> {
    if bytes > MAX_TOTAL_BYTES {
        return Err(Error::input(
            path,
            format!(
                "unpacks to more than the limit of {} GiB",
                MAX_TOTAL_BYTES >> 30
            ),
        ));
    }
    Ok(())
}

impl Tests<'_> {
    /// The file of a test, byte for byte.
    pub fn bytes(&self, test: usize) -> Result<Vec<u8>> {
        self.suite
            .container
            .read(self.list[test].member, MAX_FILE_BYTES)
    }

    pub fn inputs(&self, test: usize) -> Result<Cow<'_, Inputs>> {
        if let Some(inputs) = self.spool.get(&self.list[test].kept) {
            return Ok(inputs);
        }
        match testcase::parse(&self.bytes(test)?, testcase::Dtd::Ignore) {
            Ok(Some(test)) => Ok(Cow::Owned(test.inputs)),
            _ => Err(Error::input(
                self.suite.path(),
                "changed while it was being read",
            )),
        }
    }

    /// Finds a test by its path in the suite, or by its file name with or without `.xml`.
    pub fn find(&self, wanted: &str) -> Result<usize> {
        let names = || self.list.iter().map(|test| &*test.name).enumerate();
        let short = |name: &str| {
            base_name(name) == wanted || base_name(name).strip_suffix(".xml") == Some(wanted)
        };
        let mut found: Vec<(usize, &str)> = names().filter(|(_, name)| *name == wanted).collect();
        if found.is_empty() {
            found.extend(names().filter(|(_, name)| short(name)));
        }
        let listed = |found: Vec<(usize, &str)>| {
            text::some_of(&found.iter().map(|(_, name)| name).collect::<Vec<_>>(), 5)
        };
        let skipped = self
            .skipped
            .iter()
            .find(|file| file.name == wanted || short(&file.name));
        let cause = match (&found[..], skipped) {
            ([(index, _)], _) => return Ok(*index),
            ([], Some(file)) => format!("{} is skipped: {}", text::quoted(&file.name), file.cause),
            ([], None) => {
                format!(
                    "has no test named {wanted}; its tests are: {}",
                    listed(names().collect())
                )
            }
            _ => format!("has several tests named {wanted}: {}", listed(found)),
        };
        Err(Error::input(self.suite.path(), cause))
    }
}
