//! Opens a stored report, in either of the two formats that hold all of it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use super::format::Format;
use super::model::{Report, SCHEMA};
use super::{compact, json};
use crate::support::error::{Context, Error, Result};
use crate::support::files;

impl Report {
    /// Reads a `report.json` or a compact report, as this or any earlier release wrote it. Of a
    /// folder it reads the one that was written last.
    pub fn load(path: impl AsRef<Path>) -> Result<Report> {
        let mut path = path.as_ref().to_owned();
        if path.is_dir() {
            path = latest_in(&path)?;
        }

        let mut file = BufReader::new(File::open(&path).about(&path)?);
        let report = if file.fill_buf().about(&path)?.starts_with(compact::MAGIC) {
            compact::read(file, &path)?
        } else {
            json::read(file, &path)?
        };
        json::check_schema(&path, report.schema, SCHEMA)?;

        if report.coverage.backend.is_some() && report.matrix().is_none() {
            let cause =
                "has no matrix; use the report.json that --output writes, not what --json prints";
            return Err(Error::input(&path, cause));
        }
        if !report.measured().all(|(_, matrix)| matrix.is_consistent()) {
            let cause = "is damaged: it refers to goals that it does not have";
            return Err(Error::input(&path, cause));
        }
        Ok(report)
    }

    /// Writes the whole report as JSON.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        files::write_with(path.as_ref(), |out| json::write(self, out))
    }
}

/// Finds the report in an output folder, where an earlier run may have left the other format.
fn latest_in(folder: &Path) -> Result<PathBuf> {
    let [json, compact] = [Format::Json, Format::Compact].map(Format::file_name);
    let dated = |name| {
        let path = folder.join(name);
        let written = fs::metadata(&path).and_then(|status| status.modified());
        Some((written.ok()?, path))
    };

    match [json, compact].into_iter().filter_map(dated).max() {
        Some((_, path)) => Ok(path),
        None => Err(Error::input(
            folder,
            format!(
                "holds neither {json} nor {compact}; `run --output` writes a report, and `batch --reports` one for each result"
            ),
        )),
    }
}
