//! The files that TestCov writes.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use super::log::Log;
use super::settings::{Reduction, ResultsFormat, Settings};
use crate::build::Build;
use crate::coverage::{Matrix, TestResult};
use crate::diagnose::reproducer;
use crate::engine::{Built, Engine};
use crate::reduction::{self, Strategy};
use crate::report::testcov::{self, Columns};
use crate::report::{Report, lcov, plot};
use crate::suite::Tests;
use crate::suite::write::{self, Provenance};
use crate::support::error::{Context, Result};
use crate::support::{files, text};

/// The time for info files once a signal has come. Everything must then be done within a second,
/// and a suite can have very many tests.
const INFO_FILES_AFTER_SIGNAL: Duration = Duration::from_millis(200);
/// The most bytes of a test's name that go into the name of its info file.
const STEM_BYTES: usize = 200;

/// Writes the table of results. `reduced` are the tests of the reduced suite.
pub fn write_results(
    settings: &Settings,
    report: Option<&Report>,
    reduced: &[usize],
) -> Result<()> {
    let columns = Columns {
        individual: settings.individual_coverage,
        reduced,
        measured: settings.resources,
    };

    match settings.results_format {
        ResultsFormat::Json => files::write_with(&settings.output.join("results.json"), |out| {
            testcov::write_json(report, &columns, out)
        }),
        ResultsFormat::Csv => files::write_with(&settings.output.join("results.csv"), |out| {
            testcov::write_csv(report, &columns, out)
        }),
    }
}

/// A finished validation, whose files are to be written.
pub struct Outputs<'a> {
    pub settings: &'a Settings<'a>,
    pub engine: &'a Engine,
    pub built: &'a Built,
    pub tests: &'a Tests<'a>,
    pub report: &'a Report,
}

impl Outputs<'_> {
    pub fn write(&self, log: &mut Log) -> Result<()> {
        let Outputs {
            settings,
            built,
            report,
            ..
        } = *self;
        let Some((build, matrix)) = built.best(report) else {
            return write_results(settings, Some(report), &[]);
        };

        let chosen = self.chosen_tests(matrix);
        let marked: &[usize] = if self.can_reduce(matrix) {
            &chosen
        } else {
            &[]
        };
        write_results(settings, Some(report), marked)?;

        let instrumented = format!("instrumented_{}", built.task.file_name());
        files::write(&settings.output.join(instrumented), &build.text)?;

        if !chosen.is_empty() {
            self.write_reduced_suite(&chosen)?;
            if let Some(test) = matrix.error_test().filter(|_| report.is_call()) {
                self.write_covering_test(build, test, log)?;
            }
        }
        if settings.plots && !matrix.rows.is_empty() {
            self.write_plot(matrix)?;
        }
        if settings.info_files && settings.individual_coverage {
            self.write_info_files(matrix, log)?;
        }
        Ok(())
    }

    /// Whether TestCov would know enough to reduce: what each test covers, and of at least one.
    fn can_reduce(&self, matrix: &Matrix) -> bool {
        self.settings.individual_coverage && matrix.counting(self.report.scoring).next().is_some()
    }

    /// The tests of the reduced suite.
    fn chosen_tests(&self, matrix: &Matrix) -> Vec<usize> {
        let criterion = &self.engine.options.criterion;
        let strategy = match self.settings.reduction {
            Reduction::None => return Vec::new(),
            Reduction::ByOrder => Strategy::ByOrder,
            Reduction::Diff => Strategy::Diff,
        };
        if self.can_reduce(matrix) {
            return reduction::choose(self.report, self.built, criterion, strategy);
        }

        let tests = matrix.rows.iter().map(|row| &row.test);
        let useful = tests.filter(|test| test.error_hit || !criterion.is_call());
        useful.map(|test| test.index).collect()
    }

    fn write_reduced_suite(&self, chosen: &[usize]) -> Result<()> {
        let name = self.settings.reduction_output;
        let path = self.settings.output.join(name);
        files::protect(&path, &[self.tests.suite.path(), &self.built.task.program])?;

        // As in TestCov, whatever has that name within the output folder is removed.
        let is_plain_name = name.file_name() == Some(name.as_os_str());
        if is_plain_name && write::check_place(&path, &[]).is_err() {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }

        let provenance = Provenance {
            producer: "testcov (suitecov)",
            task: &self.built.task,
            criterion: &self.engine.options.criterion,
        };
        write::copy(self.tests, chosen, &provenance, &path)
    }

    fn write_covering_test(&self, build: &Build, test: &TestResult, log: &mut Log) -> Result<()> {
        let (task, criterion) = (&self.built.task, &self.engine.options.criterion);
        let (inputs, used) = (self.tests.inputs(test.index)?, test.inputs_used as usize);
        let text = reproducer::write(task, build, criterion, &test.name, &inputs, used);

        let path = self.settings.output.join("covering-test.c");
        files::write(&path, text)?;
        log.info(&format!(
            "Function-covering test case written to {}",
            path.display()
        ));
        Ok(())
    }

    fn write_plot(&self, matrix: &Matrix) -> Result<()> {
        let noun = match self.engine.options.criterion {
            instrument::Criterion::Statements => "Line",
            _ => self.report.criterion_noun(),
        };
        let series = if self.settings.individual_coverage {
            plot::Series::IndividualAndAccumulated
        } else {
            plot::Series::Accumulated
        };

        let title = format!("{noun} Coverage (%)");
        let svg = plot::coverage(matrix, self.report.scoring, &title, series);
        files::write(&self.settings.output.join("coverage.svg"), svg)
    }

    /// Writes an lcov file for each test that counts.
    fn write_info_files(&self, matrix: &Matrix, log: &mut Log) -> Result<()> {
        let folder = self.settings.output.join("info_files");
        fs::create_dir_all(&folder).about(&folder)?;

        let layout = lcov::Layout::new(self.report, Some(matrix));
        let mut taken_names = HashSet::new();
        let mut signalled_at = None;
        let (mut text, mut goals_of_text) = (Vec::new(), None);

        for (nth, row) in matrix.counting(self.report.scoring).enumerate() {
            if self.engine.stop.signal().is_some() {
                signalled_at.get_or_insert_with(Instant::now);
            }
            if signalled_at.is_some_and(|since| since.elapsed() > INFO_FILES_AFTER_SIGNAL) {
                log.warning("No time was left to write the info files of all tests");
                break;
            }

            // Tests that follow each other often cover the same goals.
            if goals_of_text.replace(&row.goals) != Some(&row.goals) {
                text.clear();
                let hits = |goal| usize::from(row.goals.contains(goal));
                layout.write(&hits, &mut text).about(&folder)?;
            }

            let path = folder.join(info_file_name(&row.test.name, nth, &mut taken_names));
            fs::write(&path, &text).about(&path)?;
        }
        Ok(())
    }
}

/// A name for the info file of the `nth` test that is not `taken`.
fn info_file_name(test: &str, nth: usize, taken: &mut HashSet<String>) -> String {
    let name = files::file_name(Path::new(test));
    let mut stem = text::one_line(name.strip_suffix(".xml").unwrap_or(&name));
    while stem.len() > STEM_BYTES {
        stem.pop();
    }

    // Many folders may hold the same name, and counting up from 1 each time would be quadratic.
    let numbered = (1..10)
        .chain(nth..)
        .map(|number| format!("{stem}-{number}"));
    let mut candidates = [stem.clone()].into_iter().chain(numbered);
    let free = candidates.find(|name| taken.insert(name.clone()));
    free.unwrap_or_default() + ".info"
}
