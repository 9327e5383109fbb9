//! Writes suites with valid metadata: of new tests, or of some of another suite's.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use instrument::Criterion;
use jiff::Timestamp;
use zip::write::SimpleFileOptions;

use super::inputs::Inputs;
use super::metadata::{self, Metadata};
use super::open::Suite;
use super::scan::Tests;
use super::testcase;
use crate::support::error::{Context, Error, Result};
use crate::support::{files, text};
use crate::task::{Task, property};

/// Where a suite comes from and what it is for.
pub struct Provenance<'a> {
    pub producer: &'a str,
    pub task: &'a Task,
    pub criterion: &'a Criterion,
}

/// A test that has no file yet.
pub struct NewTest<'a> {
    pub inputs: &'a Inputs,
    pub covers_error: bool,
}

/// A file that is to be part of a suite.
struct NewFile {
    name: String,
    bytes: Vec<u8>,
}

/// Copies the chosen tests, byte for byte and in the given order, to a zip if `path` ends in
/// `.zip` and to a folder otherwise.
pub fn copy(tests: &Tests, chosen: &[usize], about: &Provenance, path: &Path) -> Result<()> {
    check_place(path, &[tests.suite.path(), &about.task.program])?;

    let metadata = describe(about, Some(tests.suite), None)?;
    let test_files = chosen.iter().map(|&test| {
        Ok(NewFile {
            name: tests.list[test].name.to_string(),
            bytes: tests.bytes(test)?,
        })
    });
    save(&metadata, test_files, path)
}

/// Writes new tests, in the form that TestCov insists on. The date is now unless one is given.
pub fn create(
    tests: &[NewTest],
    about: &Provenance,
    date: Option<Timestamp>,
    path: &Path,
) -> Result<()> {
    check_place(path, &[&about.task.program])?;

    let metadata = describe(about, None, date)?;
    let test_files = tests.iter().zip(1..).map(|(test, number)| {
        Ok(NewFile {
            name: format!("test-{number}.xml"),
            bytes: test_to_xml(test).doing("write a test")?,
        })
    });
    save(&metadata, test_files, path)
}

fn test_to_xml(test: &NewTest) -> io::Result<Vec<u8>> {
    let claim = test.covers_error.then_some(("coversError", &true as _));

    let mut bytes = Vec::new();
    crate::support::xml::document(&mut bytes, |xml| {
        xml.doctype(testcase::DOCTYPE)?;
        xml.element("testcase", claim.as_slice(), |xml| {
            let mut values = test.inputs.iter();
            values.try_for_each(|value| xml.verbatim("input", &[], value))
        })
    })?;
    Ok(bytes)
}

/// Returns the metadata of a new suite, whose tests are taken from `origin` if there is one.
fn describe(
    about: &Provenance,
    origin: Option<&Suite>,
    date: Option<Timestamp>,
) -> Result<Metadata> {
    let task = about.task;
    let producer = format!("{} {}", about.producer, env!("CARGO_PKG_VERSION"));
    let entry_function = origin
        .and_then(|suite| suite.metadata.as_ref().ok()?.get("entryfunction"))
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
    Ok(metadata)
}

/// Whether a suite at `path` is written as a zip, and not as a folder.
pub fn is_zip(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("zip"))
}

/// Fails unless a suite may be written at `path`. An earlier suite is replaced; nothing else is.
pub fn check_place(path: &Path, inputs: &[&Path]) -> Result<()> {
    files::protect(path, inputs)?;

    let is_replaceable = if path.is_dir() {
        !is_zip(path) && holds_only_a_suite(path)
    } else {
        is_zip(path) && is_zip_of_only_a_suite(path)
    };
    if path.exists() && !is_replaceable {
        let cause = "exists and is not a suite alone, so it is not replaced; remove it, or choose another --output";
        return Err(Error::input(path, cause));
    }

    fs::create_dir_all(files::folder_of(path)).about(path)
}

fn holds_only_a_suite(folder: &Path) -> bool {
    let mut entries = walkdir::WalkDir::new(folder).into_iter();
    entries.all(|entry| entry.is_ok_and(|entry| is_part_of_suite(&entry)))
}

fn is_part_of_suite(entry: &walkdir::DirEntry) -> bool {
    if !entry.file_type().is_file() {
        return entry.file_type().is_dir();
    }
    if entry.file_name() == metadata::FILE_NAME {
        return true;
    }

    let head = files::head(entry.path(), testcase::HEAD_BYTES);
    head.is_ok_and(|head| testcase::looks_like_test(&head))
}

/// An empty file or a device holds nothing to lose, and counts too.
fn is_zip_of_only_a_suite(path: &Path) -> bool {
    if !fs::metadata(path).is_ok_and(|status| status.is_file() && status.len() > 0) {
        return true;
    }
    let Ok(Suite { container, .. }) = Suite::open(path) else {
        return false;
    };

    container.members.iter().enumerate().all(|(index, member)| {
        let head = || container.read(index, testcase::HEAD_BYTES);
        member.file_name() == metadata::FILE_NAME
            || member.is_added_by_macos()
            || head().is_ok_and(|head| testcase::looks_like_test(&head))
    })
}

/// Writes the files of a suite. The tests come one by one, as together they may not fit in memory.
fn save(
    metadata: &Metadata,
    tests: impl Iterator<Item = Result<NewFile>>,
    path: &Path,
) -> Result<()> {
    let metadata = NewFile {
        name: metadata::FILE_NAME.to_owned(),
        bytes: metadata.to_xml().doing("write the metadata")?,
    };
    let members = [Ok(metadata)].into_iter().chain(tests);

    if is_zip(path) {
        save_zip(members, path)
    } else {
        save_folder(members, path)
    }
}

fn save_zip(members: impl Iterator<Item = Result<NewFile>>, path: &Path) -> Result<()> {
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);

    files::write_with(path, |out| {
        let mut zip = zip::ZipWriter::new(out);
        for member in members {
            let member = member.map_err(io::Error::other)?;
            zip.start_file(member.name, options)?;
            zip.write_all(&member.bytes)?;
        }
        zip.finish().map(drop).map_err(io::Error::other)
    })
}

/// Fills a draft beside `path`, and renames it when it is whole.
fn save_folder(members: impl Iterator<Item = Result<NewFile>>, path: &Path) -> Result<()> {
    let parent = files::folder_of(path);
    let staging = tempfile::Builder::new()
        .prefix(".suitecov-")
        .tempdir_in(parent)
        .about(parent)?;
    let draft = staging.path().join("new");

    for member in members {
        let member = member?;
        // The reader has refused every name that could lead outside.
        let file = draft.join(&member.name);
        fs::create_dir_all(files::folder_of(&file))
            .and_then(|()| fs::write(&file, member.bytes))
            .about(&path.join(text::quoted(&member.name)))?;
    }

    replace_folder(path, &draft, staging.path()).about(path)
}

/// Moves what is at `path` into `trash`, and `draft` into its place. It tries several times,
/// because a parallel run may put its own result there between the two steps.
fn replace_folder(path: &Path, draft: &Path, trash: &Path) -> io::Result<()> {
    const ATTEMPTS: u32 = 10;

    let mut attempt = 1;
    loop {
        let _ = fs::rename(path, trash.join(attempt.to_string()));
        match fs::rename(draft, path) {
            Err(_) if attempt < ATTEMPTS => attempt += 1,
            result => return result,
        }
    }
}
