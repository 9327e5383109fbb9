//! A suite that the user has named as an output: a zip if the name ends in `.zip`, or else a folder.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use model::error::{Blame, Error, Result};
use model::suite::Suite;
use model::suite::write::Contents;
use model::support::{files, text};
use zip::write::SimpleFileOptions;

use super::lock::lock_folder;
use super::protected::Protected;

pub struct OutputSuite(PathBuf);

/// What became of a new suite.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub enum Saved {
    Written,
    /// It has no test, so the earlier suite stays.
    EarlierKept,
}

impl OutputSuite {
    /// A zip may hold any one suite. A folder may hold only one that suitecov wrote.
    pub fn claim(path: &Path, inputs: &Protected) -> Result<OutputSuite> {
        let output = OutputSuite(path.to_owned());
        inputs.refuse_holder(path)?;
        if !output.is_zip() {
            inputs.refuse_member(path)?;
        }

        output.earlier()?;
        files::make_folder(files::folder_of(path))?;
        Ok(output)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn is_zip(&self) -> bool {
        (self.0.extension()).is_some_and(|ending| ending.eq_ignore_ascii_case("zip"))
    }

    /// Whether it holds tests, which an empty suite would not replace.
    pub fn has_tests(&self) -> bool {
        (self.earlier().ok().flatten()).is_some_and(|earlier| earlier.has_test_files())
    }

    pub fn save(&self, contents: Contents) -> Result<Saved> {
        if contents.is_empty() && self.has_tests() {
            return Ok(Saved::EarlierKept);
        }

        if self.is_zip() {
            self.earlier()?;
            self.save_zip(contents)?;
        } else {
            self.save_folder(contents)?;
        }
        Ok(Saved::Written)
    }

    /// Saves a suite, for a command to which an empty one means a mistake in its input.
    pub fn replace(&self, contents: Contents) -> Result<()> {
        match self.save(contents)? {
            Saved::Written => Ok(()),
            Saved::EarlierKept => {
                let cause = "is left as it was, as the new suite has no test";
                Err(Error::input(&self.0, cause))
            }
        }
    }

    /// Removes the suite at a path, if suitecov wrote it.
    pub fn remove(path: &Path) {
        let earlier = OutputSuite(path.to_owned()).earlier().ok().flatten();
        if earlier.is_some_and(|earlier| earlier.is_from_suitecov()) {
            let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
        }
    }

    /// The suite that would be replaced. Anything else that would be lost is an error.
    fn earlier(&self) -> Result<Option<Suite>> {
        let holds_nothing = match fs::metadata(&self.0) {
            Err(_) => true,
            Ok(_) if !self.is_zip() => {
                fs::read_dir(&self.0).is_ok_and(|mut all| all.next().is_none())
            }
            // A device has no length either.
            Ok(status) => !status.is_dir() && status.len() == 0,
        };
        if holds_nothing {
            return Ok(None);
        }

        let is_replaceable = |suite: &Suite| match self.is_zip() {
            true => suite.is_zip() && suite.is_one_suite_alone(),
            false => self.0.is_dir() && suite.is_as_written(),
        };
        let cause = match self.is_zip() {
            true => "exists and is not a suite alone",
            false => "exists and is not a suite alone, as suitecov wrote it",
        };
        let cause =
            format!("{cause}, so it is not replaced; remove it, or choose another --output");

        let suite = Suite::open(&self.0).ok().filter(is_replaceable);
        suite.map(Some).ok_or_else(|| Error::input(&self.0, cause))
    }

    fn save_zip(&self, contents: Contents) -> Result<()> {
        let options =
            SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);

        files::write_with(&self.0, |out| {
            let mut zip = zip::ZipWriter::new(out);
            for member in contents.into_files() {
                let member = member.map_err(io::Error::other)?;
                zip.start_file(member.name, options)?;
                zip.write_all(&member.bytes)?;
            }
            zip.finish().map(drop).map_err(io::Error::other)
        })
    }

    /// Fills a draft beside the folder, and puts it in the folder's place when it is whole.
    fn save_folder(&self, contents: Contents) -> Result<()> {
        let (path, place) = (&self.0, files::resolved(&self.0));
        let staging = tempfile::Builder::new()
            .prefix(files::DRAFT_PREFIX)
            .tempdir_in(files::folder_of(&place))
            .about(path)?;
        let draft = staging.path().join("new");

        for member in contents.sealed()?.into_files() {
            let member = member?;
            // The reader has refused every name that could lead outside.
            let file = draft.join(&member.name);
            fs::create_dir_all(files::folder_of(&file))
                .and_then(|()| fs::write(&file, member.bytes))
                .about(&path.join(text::quoted(&member.name)))?;
        }

        // The folder itself is exchanged, so the lock is that of its parent.
        let _lock = lock_folder(files::folder_of(&place));
        self.earlier()?;

        let trash = staging.path().join("old");
        let _ = fs::rename(&place, &trash);
        let published = fs::rename(&draft, &place);
        published
            .inspect_err(|_| _ = fs::rename(&trash, &place))
            .about(path)
    }
}
