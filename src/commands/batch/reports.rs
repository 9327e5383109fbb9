//! The reports that `batch --reports` keeps: `reports/TOOL/GOAL/TASK/` in the output folder.
//!
//! Beside each report lies the fingerprint of its result. Several journals may share a folder, so
//! only that tells whether the report belongs to a given result.
//!
//! The pages' scripts lie once in `report-parts/`, and each program's text in `report-parts/TASK/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use model::error::Result;
use model::report::{Report, json, shared_source};
use model::support::{files, text};
use model::task::patterns;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::entry::Entry;
use super::places::{self, carry, remove_empty_folders};
use super::plan::{Plan, PlannedTask};
use super::record::SuiteResult;
use crate::output::{OutputFolder, Protected, ReportFolder, layouts};
use crate::report::Format;
use crate::report::html::{self, linked::Links};

const FOLDER: &str = "reports";
const PARTS: &str = "report-parts";
const SCRIPTS: &str = "page-*.js";
const FORMATS: [Format; 2] = [Format::Html, Format::Json];
/// This file is written last and removed first, so a report that has it is whole.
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

        let folder = result.place_below(FOLDER);
        let fingerprint = fs::read_to_string(self.output.join(&folder).join(FINGERPRINT)).ok()?;
        let path = folder.join(Format::Json.file_name());
        (fingerprint == result.fingerprint && self.output.join(&path).is_file()).then_some(path)
    }

    pub fn save(&self, result: &SuiteResult, mut report: Report) -> Result<()> {
        static SCRIPT: LazyLock<(PathBuf, String)> = LazyLock::new(|| {
            let script = html::shared_script().unwrap_or_default();
            let name = SCRIPTS.replace('*', &text::sha256(script.as_bytes())[..8]);
            (Path::new(PARTS).join(name), script)
        });
        self.remove(result)?;

        let (script, source) = (&SCRIPT.0, source_of(&result.task));
        self.share(script, &SCRIPT.1)?;
        self.share(&source, &shared_source::script(&report.program))?;

        let place = result.place_below(FOLDER);
        let way_up: PathBuf = place.iter().map(|_| "..").collect();
        let address = |path: &Path| encoded(&way_up.join(path).to_string_lossy());
        let (task, tool) = (encoded(&result.task), encoded(&result.tool));
        let selection = format!("view=tasks&task={task}&goal={}&one={tool}", result.goal);
        let links = Links {
            script: address(script),
            source: address(&source),
            overview: format!("{}#{selection}", address(Path::new("index.html"))),
        };

        let (path, names) = (self.output.join(&place), FORMATS.map(Format::file_name));
        let folder = OutputFolder::claim(&path, layouts::REPORT, names, Protected::default())?;
        let update = folder.update();
        update.write(Format::Html.file_name(), |out| {
            html::write_linked(&report, &links, out)
        })?;

        report.program.source = None;
        report.program.source_file = Some(way_up.join(&source).display().to_string());
        update.write(Format::Json.file_name(), |out| json::write(&report, out))?;
        update.commit()?;
        files::write(&path.join(FINGERPRINT), &result.fingerprint)
    }

    /// Writes a part that reports share, unless it is there.
    fn share(&self, name: &Path, content: &str) -> Result<()> {
        let path = self.output.join(name);
        if fs::read(&path).is_ok_and(|present| present == content.as_bytes()) {
            return Ok(());
        }
        OutputFolder::at(self.output, layouts::BATCH).check(name)?;
        files::write(&path, content)
    }

    /// Removes the report in a result's place. Its folder stays, as another worker may be about to
    /// write beside it.
    pub fn remove(&self, result: &SuiteResult) -> Result<()> {
        let folder = self.output.join(result.place_below(FOLDER));
        if !self.may_have_any || !folder.is_dir() {
            return Ok(());
        }

        let _ = fs::remove_file(folder.join(FINGERPRINT));
        ReportFolder::clear(&folder)
    }

    /// Removes the report of a pair that the batch no longer has, and the folders that this leaves empty.
    pub fn remove_with_folders(&self, task: &PlannedTask, entry: &Entry) -> Result<()> {
        let place = SuiteResult::missing(task, entry);
        self.remove(&place)?;

        if self.may_have_any {
            remove_empty_folders(self.output, &place.place_below(FOLDER));
        }
        Ok(())
    }

    /// Removes the text of a task's program, unless a tool of the plan has a report on that task.
    pub fn remove_unused_source(&self, task: &str, plan: &Plan) -> Result<()> {
        let is_kept = |entry: Entry, goal| {
            let place = places::below(FOLDER, &entry, goal, task);
            self.output.join(place).is_dir()
        };
        let has_report = |&goal| plan.entries().any(|entry| is_kept(entry, goal));
        if !self.may_have_any || plan.goals.iter().any(has_report) {
            return Ok(());
        }
        let folder = OutputFolder::at(self.output, layouts::BATCH);
        let source = source_of(task);

        let update = folder.update();
        update.remove([&source]);
        update.commit()?;
        remove_empty_folders(self.output, files::folder_of(&source));
        Ok(())
    }

    /// Copies the pages' scripts from another folder.
    pub fn take_scripts_from(&self, other: &Reports) -> Result<()> {
        for script in patterns::expand(&other.output.join(PARTS), SCRIPTS) {
            self.take_part(other, &Path::new(PARTS).join(files::file_name(&script)))?;
        }
        Ok(())
    }

    fn take_part(&self, other: &Reports, name: &Path) -> Result<()> {
        OutputFolder::at(self.output, layouts::BATCH).check(name)?;
        carry(&other.output.join(name), &self.output.join(name))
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

        let [from, to] = [other, self].map(|side| side.output.join(result.place_below(FOLDER)));
        ReportFolder::claim(&to, &FORMATS, Protected::default())?;
        for name in FORMATS
            .map(Format::file_name)
            .into_iter()
            .chain([FINGERPRINT])
        {
            carry(&from.join(name), &to.join(name))?;
        }
        self.take_part(other, &source_of(&result.task))
    }
}

/// The file with the text of a task's program, from the output folder.
fn source_of(task: &str) -> PathBuf {
    let names = [PARTS].into_iter().chain(task.split('/'));
    names.chain(["source.js"]).map(files::plain_name).collect()
}

/// Spells a path or a name for an address.
fn encoded(text: &str) -> String {
    const SPECIAL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-');
    utf8_percent_encode(text, SPECIAL).to_string()
}
