//! Writes a choice of a suite's tests as a new suite, with valid metadata.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use instrument::Criterion;
use sha2::Digest;
use zip::write::SimpleFileOptions;

use super::Tests;
use crate::error::{Context, Error, Result};
use crate::task::{Task, property};
use crate::{files, text};

/// Where a suite comes from and what it is for.
pub struct Provenance<'a> {
    pub producer: &'a str,
    pub task: &'a Task,
    pub criterion: &'a Criterion,
}

fn metadata(tests: &Tests, about: &Provenance) -> Result<String> {
    let suite = tests.suite;
    let entry = suite.metadata.as_ref().ok().and_then(|metadata| metadata.get("entryfunction"));
    let fields = [
        ("sourcecodelang", "C".to_owned()),
        ("producer", format!("{} {}", about.producer, env!("CARGO_PKG_VERSION"))),
        ("specification", property::specification(about.criterion)),
        ("programfile", about.task.program.display().to_string()),
        ("programhash", text::hex(&sha1::Sha1::digest(&about.task.source))),
        ("entryfunction", entry.filter(|name| !name.is_empty()).unwrap_or("main").to_owned()),
        ("architecture", format!("{}bit", about.task.model().bits())),
        ("inputtestsuitefile", suite.path().display().to_string()),
        ("inputtestsuitehash", suite.digest::<sha1::Sha1>()?),
        ("creationtime", format!("{:.0}", jiff::Timestamp::now())),
    ];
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

/// Copies the chosen tests, byte for byte and in the given order, to a zip if `path` ends in
/// `.zip` and to a folder otherwise. An earlier suite at `path` is replaced; nothing else is.
pub fn copy(tests: &Tests, chosen: &[usize], about: &Provenance, path: &Path) -> Result<()> {
    let within = |inner: &Path| matches!((inner.canonicalize(), path.canonicalize()), (Ok(inner), Ok(outer)) if inner.starts_with(&outer));
    if within(tests.suite.path()) || within(&about.task.program) {
        return Err(Error::input(
            path,
            "holds the input, which is not overwritten; choose another output",
        ));
    }
    let head = ("metadata.xml", Ok(metadata(tests, about)?.into_bytes()));
    let members = chosen.iter().map(|&test| (&*tests.list[test].name, tests.bytes(test)));
    let members = [head].into_iter().chain(members);
    if path.extension().is_some_and(|ending| ending == "zip") {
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
    let is_empty = fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none());
    if path.exists() && !is_empty && !path.join("metadata.xml").is_file() {
        return Err(Error::input(path, "exists and is not a suite, so it is not replaced"));
    }
    let parent = files::folder_of(path);
    fs::create_dir_all(parent).about(parent)?;
    let drafts = tempfile::Builder::new().prefix(".suitecov-").tempdir_in(parent).about(parent)?;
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
