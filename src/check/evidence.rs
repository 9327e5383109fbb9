//! Writes the test of each finding as a suite of its own, which `run` and `replay` take.

use std::path::{Path, PathBuf};

use instrument::Criterion;

use super::finding::Finding;
use crate::suite::Inputs;
use crate::suite::write::{self, NewTest, Provenance};
use crate::support::error::Result;
use crate::support::files;
use crate::task::Task;
use crate::task::selection::Listed;

/// The folder for the tests of all tasks of a check.
pub struct Evidence {
    folder: PathBuf,
    /// The deepest folder that holds every task. Paths from there tell tasks of one name apart.
    tasks_folder: PathBuf,
}

impl Evidence {
    pub fn new(output: &Path, tasks: &[Listed]) -> Evidence {
        let folders = tasks.iter().map(|task| files::folder_of(&task.path));
        let common = folders.reduce(|common, folder| {
            let mut above = common.ancestors();
            above
                .find(|above| folder.starts_with(above))
                .unwrap_or(common)
        });

        Evidence {
            folder: output.join("tests"),
            tasks_folder: common.map(Path::to_owned).unwrap_or_default(),
        }
    }

    /// Writes the tests of a task's findings, and notes in each finding where its test is.
    pub fn write(&self, definition: &Path, task: &Task, findings: &mut [Finding]) -> Result<()> {
        let name = definition.strip_prefix(&self.tasks_folder).ok();
        let name = name.map_or(files::file_name(definition).into(), Path::to_owned);
        let provenance = Provenance {
            producer: "suitecov",
            task,
            criterion: &Criterion::Branches,
        };

        let mut kinds = Vec::new();
        for finding in findings {
            let Some(values) = &finding.inputs else {
                continue;
            };
            kinds.push(finding.kind);
            let number = kinds.iter().filter(|&&kind| kind == finding.kind).count();
            let suite = self
                .folder
                .join(&name)
                .join(format!("{}-{number}", finding.kind));

            let inputs: Inputs = values.iter().map(String::as_str).collect();
            let test = NewTest {
                inputs: &inputs,
                covers_error: false,
            };
            write::create(&[test], &provenance, None, &suite)?;
            finding.test = Some(files::shown(&suite));
        }
        Ok(())
    }
}
