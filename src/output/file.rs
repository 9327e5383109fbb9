//! A file that the user has named as an output.

use std::path::{Path, PathBuf};

use model::backend::Backend;
use model::error::{Error, Result};
use model::support::files;

use super::protected::Protected;
use crate::build::Builder;

pub struct OutputFile(PathBuf);

impl OutputFile {
    /// The files of the task that `builder` builds are inputs too.
    pub fn claim(path: &Path, builder: &Builder, inputs: Protected) -> Result<OutputFile> {
        let mut inputs = inputs.and(builder.task.paths());
        if path.is_file() {
            inputs = inputs.and(builder.own_headers(&Backend::ALL));
        }

        inputs.refuse_holder(path)?;
        if path.is_dir() {
            return Err(Error::input(path, "is a folder, and the output is a file"));
        }

        // Only the XML files in a suite's folder are read.
        let ending = path.extension().unwrap_or_default();
        if path.exists() && ending.eq_ignore_ascii_case("xml") {
            inputs.refuse_member(path)?;
        }
        files::make_folder(files::folder_of(path))?;
        Ok(OutputFile(path.to_owned()))
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        files::write(&self.0, bytes)
    }
}
