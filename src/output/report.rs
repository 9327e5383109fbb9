//! A folder that holds the report of one run, in some formats.

use std::path::{Path, PathBuf};

use model::error::{Error, Result};
use model::report::Report;

use super::folder::OutputFolder;
use super::layouts;
use super::protected::Protected;
use crate::report::Format;

pub struct ReportFolder {
    folder: OutputFolder,
    formats: Vec<Format>,
}

impl ReportFolder {
    pub fn claim(path: &Path, formats: &[Format], inputs: Protected) -> Result<ReportFolder> {
        let names = formats.iter().map(|format| format.file_name());
        Ok(ReportFolder {
            folder: OutputFolder::claim(path, layouts::REPORT, names, inputs)?,
            formats: formats.to_vec(),
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Writes the report of a new run in place of the earlier one.
    pub fn save(&self, report: &Report) -> Result<()> {
        self.write(report, |_| true)
    }

    /// Writes further formats of the report that was loaded from `source`. Those that the folder has
    /// of the same run stay.
    pub fn add_formats(
        path: &Path,
        formats: &[Format],
        report: &Report,
        source: &Path,
    ) -> Result<()> {
        let inputs = Protected::new(Report::files_at(source));
        let is_source = |format: &Format| inputs.contains(&path.join(format.file_name()));
        let is_own_folder = [Format::Json, Format::Compact].iter().any(is_source);

        let mut formats = formats.to_vec();
        formats.retain(|format| !is_source(format));

        let output = ReportFolder::claim(path, &formats, inputs)?;
        output.write(report, |name| !is_own_folder && !output.shows(name, report))
    }

    /// Removes the report in a folder, in every format.
    pub fn clear(path: &Path) -> Result<()> {
        let folder = OutputFolder::at(path, layouts::REPORT);
        let update = folder.update();
        update.remove(earlier_report(&folder));
        update.commit()
    }

    fn write(&self, report: &Report, is_stale: impl Fn(&Path) -> bool) -> Result<()> {
        let update = self.folder.update();

        let mut stale = earlier_report(&self.folder);
        stale.retain(|name| is_stale(name));
        if report.tests().next().is_none() && !stale.is_empty() && self.holds_tests() {
            let cause = "keeps the earlier report, as no test has run";
            return Err(Error::input(self.folder.path(), cause));
        }

        for format in &self.formats {
            update.write(format.file_name(), |out| format.render(report, out))?;
        }
        update.remove(stale);
        update.commit()
    }

    /// Whether the earlier report may be worth more than one without tests.
    fn holds_tests(&self) -> bool {
        Report::load(self.folder.path()).map_or(true, |earlier| earlier.tests().next().is_some())
    }

    /// Whether a file in the folder is this very report.
    fn shows(&self, name: &Path, report: &Report) -> bool {
        let mut rendered = Vec::new();
        let format = Format::named(&name.to_string_lossy());

        format.is_some_and(|format| format.render(report, &mut rendered).is_ok())
            && std::fs::read(self.folder.path().join(name)).is_ok_and(|bytes| bytes == rendered)
    }
}

fn earlier_report(folder: &OutputFolder) -> Vec<PathBuf> {
    let mut names = folder.own_files();
    names.retain(|name| !layouts::CHECK_CASES.fits(&folder.path().join(name)));
    names
}
