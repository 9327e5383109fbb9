//! Opens a suite, and tells what is known of it before its tests are read.

use std::io;
use std::path::Path;

use sha2::Digest;

use super::Inputs;
use super::container::Container;
use super::metadata::{self, Metadata};
use super::testcase;
use crate::diagnostic::{Code, Diagnostic};
use crate::error::{Blame, Error, Result};
use crate::support::{files, text};
use crate::task::{DataModel, Task};

/// The size of the largest test file that is read.
pub const MAX_FILE_BYTES: u64 = 128 << 20;
/// The size of all test files together, beyond which a suite is taken for a zip bomb.
const MAX_TOTAL_BYTES: u64 = 4 << 30;
const MAX_METADATA_BYTES: u64 = 1 << 20;

const NO_METADATA: &str = "there is no metadata.xml";

/// A test suite: a zip file, a folder or the file of a single test.
pub struct Suite {
    pub(super) container: Container,
    /// The first `metadata.xml`, or why there is none.
    pub metadata: Result<Metadata, String>,
}

impl Suite {
    /// Opens a zip file, a folder or the file of a single test. The tests are read later, one by one.
    pub fn open(path: impl AsRef<Path>) -> Result<Suite> {
        let container = Container::open(path.as_ref())?;

        let members = container.members.iter();
        let to_read = members.filter(|member| member.is_xml() && member.size <= MAX_FILE_BYTES);
        check_total_size(&container.path, to_read.map(|member| member.size).sum())?;

        let metadata = match read_metadata(&container)? {
            Some(bytes) => Metadata::parse(&bytes).map_err(|cause| format!("metadata.xml {cause}")),
            None => Err(NO_METADATA.to_owned()),
        };

        Ok(Suite {
            container,
            metadata,
        })
    }

    /// Makes a suite in memory. Each test is a list of values, spelled as in a test file.
    pub fn from_tests<'v>(
        tests: impl IntoIterator<Item = impl IntoIterator<Item = &'v str>>,
    ) -> Result<Suite> {
        let file = |(test, number)| {
            testcase::to_xml(&Inputs::from_iter(test), false)
                .map(|bytes| (testcase::file_name(number), bytes))
        };
        let files: io::Result<Vec<_>> = tests.into_iter().zip(1..).map(file).collect();

        Ok(Suite {
            container: Container::in_memory(files.doing("write a test")?),
            metadata: Err(NO_METADATA.to_owned()),
        })
    }

    pub fn path(&self) -> &Path {
        &self.container.path
    }

    pub fn is_zip(&self) -> bool {
        self.container.is_zip()
    }

    /// Whether the zip has several members of one name.
    pub fn repeats_names(&self) -> bool {
        self.container.repeats_names
    }

    /// The text of an element of the metadata, if there is one.
    pub fn field(&self, name: &str) -> Option<&str> {
        self.metadata.as_ref().ok()?.get(name)
    }

    /// Returns the data model that the metadata names.
    pub fn data_model(&self) -> Option<DataModel> {
        self.metadata.as_ref().ok()?.data_model()
    }

    /// Says what is odd about the suite as a whole.
    pub fn warnings(&self, task: &Task) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        let mut warn = |cause: &str| {
            warnings.push(Diagnostic::warning(Code::Suite, cause).in_file(self.path()))
        };

        match &self.metadata {
            Ok(metadata) => {
                for fault in metadata.faults(task) {
                    warn(&format!("metadata.xml: {fault}"));
                }
            }
            Err(_) if self.container.is_single_test() || self.container.is_in_memory() => {}
            Err(cause) if cause != NO_METADATA && task.data_model.is_none() => warn(&format!(
                "{cause}; so its architecture is not known, and ILP32 is taken unless you give -64"
            )),
            Err(cause) => warn(cause),
        }
        let suites = self.container.metadata_files().count();
        if suites > 1 {
            warn(&format!(
                "holds {suites} suites, whose tests are run as one; give one of them, or use `suitecov batch`"
            ));
        }
        if self.repeats_names() {
            warn("several members have the same name, and only the last of each is read");
        }
        warnings
    }

    /// Returns a hash of the zip file, or of the names and contents of a folder's files.
    pub fn digest<D: Digest>(&self) -> Result<String> {
        let mut digest = D::new();

        if let Some(zip) = self.container.whole_zip() {
            files::digest_all(zip.about(self.path())?, &mut digest).about(self.path())?;
        } else {
            for (index, member) in self.container.members.iter().enumerate() {
                digest.update(format!("{}\0{}\0", member.name, member.size));
                if member.refusal.is_none() && member.size <= MAX_FILE_BYTES {
                    // A file that cannot be read, such as another user's log, gives no test either.
                    let bytes = self.container.read(index, MAX_FILE_BYTES);
                    digest.update(bytes.unwrap_or_default());
                }
            }
        }
        Ok(text::hex(&digest.finalize()))
    }
}

/// Reads the first `metadata.xml`. A single test has the one that lies beside it, and so keeps the
/// data model of its suite.
fn read_metadata(container: &Container) -> Result<Option<Vec<u8>>> {
    if container.is_single_test() {
        let beside = container.path.with_file_name(metadata::FILE_NAME);
        let read = || files::head(&beside, MAX_METADATA_BYTES);
        return (beside.is_file() && !beside.is_symlink())
            .then(read)
            .transpose();
    }

    let mut files = container.metadata_files();
    let index = files.find(|&index| container.members[index].refusal.is_none());
    let read = |index| container.read(index, MAX_METADATA_BYTES);
    index.map(read).transpose()
}

/// Fails if the suite at `path` unpacks to too many bytes.
pub fn check_total_size(path: &Path, bytes: u64) -> Result<()> {
    if bytes > MAX_TOTAL_BYTES {
        let limit = MAX_TOTAL_BYTES >> 30;
        let cause = format!("unpacks to more than the limit of {limit} GiB");
        return Err(Error::input(path, cause));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_has_a_hash_though_one_of_its_files_cannot_be_read() {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("generator.log");
        std::fs::write(&log, "text").unwrap();
        let suite = Suite::open(folder.path()).unwrap();
        let whole = suite.digest::<sha2::Sha256>().unwrap();

        std::fs::remove_file(log).unwrap();
        assert_ne!(suite.digest::<sha2::Sha256>().unwrap(), whole);
    }
}
