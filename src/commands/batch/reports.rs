//! The reports that `batch --reports` keeps: `reports/TOOL/GOAL/TASK/` in the output folder.
//!
//! Beside each report lies the fingerprint of its result. Several journals may share a folder, so
//! only that tells whether the report belongs to a given result.

use std::fs;
use std::path::{Path, PathBuf};

use model::error::{Blame, Result};
use model::report::Report;
use model::support::files;

use super::plan::PlannedTask;
use super::record::SuiteResult;
use crate::output::{Protected, ReportFolder};
use crate::report::Format;

const FOLDER: &str = "reports";
const FORMATS: [Format; 2] = [Format::Html, Format::Json];
/// It is written last and removed first, so the report is whole if it is there.
const FINGERPRINT: &str = ".fingerprint";

/// The reports in one output folder.
pub struct Reports<'a> {
    output: &'a Path,
    /// A batch without reports need not ask the file system about each result.
    may_have_any: bool,
}

impl<'a> Reports<'a> {
    /// The reports that a folder holds now.
    pub fn in_folder(output: &'a Path) -> Self {
        Reports {
            output,
            may_have_any: output.join(FOLDER).is_dir(),
        }
    }

    /// The path of a result's `report.json` from the output folder, if it has one.
    pub fn find(&self, result: &SuiteResult) -> Option<PathBuf> {
        if !self.may_have_any {
            return None;
        }

        let folder = folder_of(result);
        let fingerprint = fs::read_to_string(self.output.join(&folder).join(FINGERPRINT)).ok()?;
        let path = folder.join(Format::Json.file_name());
        (fingerprint == result.fingerprint && self.output.join(&path).is_file()).then_some(path)
    }

    pub fn save(&self, result: &SuiteResult, report: &Report) -> Result<()> {
        self.remove(result)?;

        let folder = self.output.join(folder_of(result));
        ReportFolder::claim(&folder, &FORMATS, Protected::default())?.save(report)?;
        files::write(&folder.join(FINGERPRINT), &result.fingerprint)
    }

    /// Removes the report in a result's place. Its folder stays, as another worker may be about to
    /// write beside it.
    pub fn remove(&self, result: &SuiteResult) -> Result<()> {
        let folder = self.output.join(folder_of(result));
        if !self.may_have_any || !folder.is_dir() {
            return Ok(());
        }

        let _ = fs::remove_file(folder.join(FINGERPRINT));
        ReportFolder::clear(&folder)
    }

    /// Removes the report of a pair that the batch no longer has, and the folders that this leaves empty.
    pub fn remove_with_folders(&self, task: &PlannedTask, tool: &str) -> Result<()> {
        let place = SuiteResult::missing(task, tool);
        self.remove(&place)?;

        let folder = folder_of(&place);
        let own_folders = folder.ancestors().filter(|_| self.may_have_any);
        for above in own_folders.take(folder.iter().count()) {
            let _ = fs::remove_dir(self.output.join(above));
        }
        Ok(())
    }

    /// Copies a result's report from another folder, unless this folder has that report already.
    pub fn take_from(&self, other: &Reports, result: &SuiteResult) -> Result<()> {
        if self.find(result).is_some() {
            return Ok(());
        }
        self.remove(result)?;
        if other.find(result).is_none() {
            return Ok(());
        }

        let [from, to] = [other, self].map(|side| side.output.join(folder_of(result)));
        ReportFolder::claim(&to, &FORMATS, Protected::default())?;
        for name in file_names() {
            // A report is replaced and never changed, so two folders can share it.
            let (from, to) = (from.join(name), to.join(name));
            if from.is_file() && fs::hard_link(&from, &to).is_err() {
                fs::copy(&from, &to).about(&to)?;
            }
        }
        Ok(())
    }
}

fn file_names() -> impl Iterator<Item = &'static str> {
    FORMATS
        .map(Format::file_name)
        .into_iter()
        .chain([FINGERPRINT])
}

/// The folder of a report, from the output folder. No name in a journal can lead out of it.
fn folder_of(result: &SuiteResult) -> PathBuf {
    let names = [FOLDER, &result.tool, result.goal.as_str()]
        .into_iter()
        .chain(result.task.split('/'));
    names.map(files::plain_name).collect()
}
