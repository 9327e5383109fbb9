//! The output folder of a check: its two summaries, and the test of each finding as a suite of its
//! own, which `run` and `replay` take.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use instrument::Criterion;
use model::error::Result;
use model::suite::Inputs;
use model::suite::write::{Contents, NewTest, Provenance};
use model::support::files::{self, Descent};
use model::task::Task;
use model::task::definition::is_definition;
use model::task::selection::Listed;

use super::checked::{CheckResults, Checked};
use super::render;
use crate::output::{OutputFolder, OutputSuite, Protected, layouts};

const JUNIT: &str = "junit.xml";
const SUMMARY: &str = "summary.md";

pub struct Evidence {
    folder: OutputFolder,
    /// The deepest folder that holds every task. Paths from there tell tasks of one name apart.
    tasks_folder: PathBuf,
}

impl Evidence {
    pub fn claim(output: &Path, tasks: &[Listed]) -> Result<Evidence> {
        let folders = tasks.iter().map(|task| files::folder_of(&task.path));
        let common = folders.reduce(|common, folder| {
            let mut above = common.ancestors();
            above
                .find(|above| folder.starts_with(above))
                .unwrap_or(common)
        });

        let names = [JUNIT, SUMMARY];
        Ok(Evidence {
            folder: OutputFolder::claim(output, layouts::CHECK, names, Protected::default())?,
            tasks_folder: common.map(Path::to_owned).unwrap_or_default(),
        })
    }

    /// Writes the results in place of the earlier ones, and notes in each finding where its test is.
    pub fn save(&self, results: &mut CheckResults) -> Result<()> {
        let update = self.folder.update();

        let mut stale = self.earlier_suites();
        for checked in &mut results.tasks {
            for suite in self.write_tests(checked)? {
                stale.remove(&suite);
            }
        }
        for suite in stale {
            OutputSuite::remove(&suite);
        }

        update.write(JUNIT, |out| render::junit(results, out))?;
        update.write(SUMMARY, |out| render::markdown(results, out))?;
        update.commit()
    }

    fn suites_folder(&self) -> PathBuf {
        self.folder.path().join("tests")
    }

    /// The folders that are named as the suite of a finding is.
    fn earlier_suites(&self) -> HashSet<PathBuf> {
        let mut found = HashSet::new();
        let _ = files::walk(&self.suites_folder(), |entry| {
            let name = files::file_name(entry.path());
            let number = name
                .rsplit_once('-')
                .map(|(_, number)| number.parse::<u32>());

            if is_definition(files::folder_of(entry.path())) && matches!(number, Some(Ok(_))) {
                found.insert(entry.path().to_owned());
            }
            Descent::Enter
        });
        found
    }

    /// Writes the tests of a task's findings, and returns their suites.
    fn write_tests(&self, checked: &mut Checked) -> Result<Vec<PathBuf>> {
        let name = checked.task.strip_prefix(&self.tasks_folder).ok();
        let name = name.map_or(files::file_name(&checked.task).into(), Path::to_owned);
        let folder = self.suites_folder().join(name);

        let (mut kinds, mut suites) = (Vec::new(), Vec::new());
        for finding in &mut checked.findings {
            let Some(values) = &finding.inputs else {
                continue;
            };
            kinds.push(finding.code);
            let number = kinds.iter().filter(|&&kind| kind == finding.code).count();
            let path = folder.join(format!("{}-{number}", finding.code.name()));

            let task = Task::load(&checked.task, None)?;
            let inputs: Inputs = values.iter().map(String::as_str).collect();
            let tests = [NewTest {
                inputs: &inputs,
                covers_error: false,
            }];
            let contents =
                Contents::new(&tests, &Provenance::new(&task, &Criterion::Branches), None)?;
            OutputSuite::claim(&path, &Protected::default())?.replace(contents)?;

            finding.test = Some(files::shown(&path));
            suites.push(path);
        }
        Ok(suites)
    }
}
