//! Writes suites with valid metadata: of new tests, or of some of another suite's.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use instrument::Criterion;
use zip::write::SimpleFileOptions;

use super::{Inputs, Suite, Tests};
use crate::support::error::{Context, Error, Result};
use crate::support::{files, text};
use crate::task::{Task, property};

/// Where a suite comes from and what it is for.
pub struct Provenance<'a> {
    pub producer: &'a str,
    pub task: &'a Task,
    pub criterion: &'a Criterion,
}

fn metadata(
    source: Option<&Suite>,
    about: &Provenance,
    date: Option<jiff::Timestamp>,
) -> Result<String> {
    let entry = source.and_then(|suite| suite.metadata.as_ref().ok()?.get("entryfunction"));
    let mut fields = vec![
        ("sourcecodelang", "C".to_owned()),
        (
            "producer",
            format!("{} {}", about.producer, env!("CARGO_PKG_VERSION")),
        ),
        ("specification", property::specification(about.criterion)),
        ("programfile", about.task.program.display().to_string()),
        ("programhash", about.task.digest::<sha1::Sha1>()),
        (
            "entryfunction",
            entry
                .filter(|name| !name.is_empty())
                .unwrap_or("main")
                .to_owned(),
        ),
        ("architecture", format!("{}bit", about.task.model().bits())),
    ];
    if let Some(suite) = source {
        fields.push(("inputtestsuitefile", suite.path().display().to_string()));
        fields.push(("inputtestsuitehash", suite.digest::<sha1::Sha1>()?));
    }
    fields.push((
        "creationtime",
        format!("{:.0}", date.unwrap_or_else(jiff::Timestamp::now)),
    ));
    let elements: String = fields
        .iter()
        .map(|(name, value)| format!("  <{name}>{}</{name}>\n", text::markup(value)))
        .collect();
    Ok(format!(
        "<?xml version='1.0' encoding='UTF-8'?>\n<!DOCTYPE test-metadata PUBLIC \
         \"+//IDN sosy-lab.org//DTD test-format test-metadata 1.1//EN\" \
         \"https://sosy-lab.org/test-format/test-metadata-1.1.dtd\">\n\
         <test-metadata>\n{elements}</test-metadata>\n"
    ))
}

pub fn is_zip(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("zip"))
}

fn holds_only_a_suite(folder: &Path) -> bool {
    let is_suites = |entry: &walkdir::DirEntry| {
        let head = || {
            files::head(entry.path(), 4096)
                .is_ok_and(|head| super::testcase::looks_like_test(&head))
        };
        entry.file_type().is_dir()
            || entry.file_type().is_file() && (entry.file_name() == "metadata.xml" || head())
    };
    walkdir::WalkDir::new(folder)
        .into_iter()
        .all(|entry| entry.is_ok_and(|entry| is_suites(&entry)))
}

fn is_other_zip(path: &Path) -> bool {
    let is_foreign = |suite: Suite| {
        !suite
            .container
            .members
            .iter()
            .any(|member| super::is_xml(&member.name))
    };
    path.is_file() && Suite::open(path).is_ok_and(is_foreign)
}

/// Fails unless a suite may be written at `path`. An earlier suite is replaced; nothing else is.
pub fn check_place(path: &Path, inputs: &[&Path]) -> Result<()> {
    files::protect(path, inputs)?;
    let is_replaceable = if path.is_dir() {
        !is_zip(path) && holds_only_a_suite(path)
    } else {
        is_zip(path) && !is_other_zip(path)
    };
    if path.exists() && !is_replaceable {
        return Err(Error::input(
            path,
            "exists and is not a suite alone, so it is not replaced",
        ));
    }
    fs::create_dir_all(files::folder_of(path)).about(path)
}

/// Copies the chosen tests, byte for byte and in the given order, to a zip if `path` ends in
/// `.zip` and to a folder otherwise.
pub fn copy(tests: &Tests, chosen: &[usize], about: &Provenance, path: &Path) -> Result<()> {
    check_place(path, &[tests.suite.path(), &about.task.program])?;
    let members = chosen
        .iter()
        .map(|&test| (&*tests.list[test].name, tests.bytes(test)));
    store(metadata(Some(tests.suite), about, None)?, members, path)
}

pub struct NewTest<'a> {
    pub inputs: &'a Inputs,
    pub covers_error: bool,
}

/// Writes new tests, in the form that TestCov insists on.
pub fn create(
    tests: &[NewTest],
    about: &Provenance,
    date: Option<jiff::Timestamp>,
    path: &Path,
) -> Result<()> {
    check_place(path, &[&about.task.program])?;
    let file = |test: &NewTest| {
        let claim = if test.covers_error {
            " coversError=\"true\""
        } else {
            ""
        };
        let inputs: String = test
            .inputs
            .iter()
            .map(|value| {
                format!(
                    "  <input>{}</input>\n",
                    quick_xml::escape::partial_escape(value)
                )
            })
            .collect();
        let prolog = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE testcase PUBLIC \
            \"+//IDN sosy-lab.org//DTD test-format testcase 1.1//EN\" \"https://sosy-lab.org/test-format/testcase-1.1.dtd\">";
        Ok(format!("{prolog}\n<testcase{claim}>\n{inputs}</testcase>\n").into_bytes())
    };
    let names: Vec<String> = (1..=tests.len())
        .map(|number| format!("test-{number}.xml"))
        .collect();
    store(
        metadata(None, about, date)?,
        names.iter().map(String::as_str).zip(tests.iter().map(file)),
        path,
    )
}

fn store<'a>(
    metadata: String,
    tests: impl Iterator<Item = (&'a str, Result<Vec<u8>>)>,
    path: &Path,
) -> Result<()> {
    let members = [("metadata.xml", Ok(metadata.into_bytes()))]
        .into_iter()
        .chain(tests);
    if is_zip(path) {
        to_zip(members, path)
    } else {
        to_folder(members, path)
    }
}

fn to_zip<'a>(
    members: impl Iterator<Item = (&'a str, Result<Vec<u8>>)>,
    path: &Path,
) -> Result<()> {
    files::write_with(path, |out| {
        let mut zip = zip::ZipWriter::new(out);
        for (name, bytes) in members {
            zip.start_file(
                name,
                SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored),
            )?;
            zip.write_all(&bytes.map_err(io::Error::other)?)?;
        }
        zip.finish().map(drop).map_err(io::Error::other)
    })
}

fn to_folder<'a>(
    members: impl Iterator<Item = (&'a str, Result<Vec<u8>>)>,
    path: &Path,
) -> Result<()> {
    let parent = files::folder_of(path);
    let drafts = tempfile::Builder::new()
        .prefix(".suitecov-")
        .tempdir_in(parent)
        .about(parent)?;
    let draft = drafts.path().join("new");
    // The reader has refused every name that could lead outside.
    for (name, bytes) in members {
        let (file, bytes) = (draft.join(name), bytes?);
        fs::create_dir_all(files::folder_of(&file))
            .and_then(|()| fs::write(&file, bytes))
            .about(&path.join(text::quoted(name)))?;
    }
    // A parallel run may put its own result there at any moment.
    let mut outcome = Ok(());
    for attempt in 0..10 {
        let _ = fs::rename(path, drafts.path().join(attempt.to_string()));
        outcome = fs::rename(&draft, path);
        if outcome.is_ok() {
            break;
        }
    }
    outcome.about(path)
}
