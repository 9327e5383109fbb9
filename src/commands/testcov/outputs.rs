//! The files that TestCov writes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use model::coverage::{Matrix, TestResult};
use model::error::{Blame, Result};
use model::report::Report;
use model::suite::Tests;
use model::suite::write::{Contents, Provenance};
use model::support::{files, text};
use model::task::{Task, property};

use super::log::Log;
use super::settings::{ResultsFormat, Testcov};
use crate::build::Build;
use crate::engine::BuiltTask;
use crate::output::{OutputFolder, OutputSuite, Protected, Update, layouts};
use crate::passes::reduction;
use crate::report::testcov::{self, Columns};
use crate::report::{LineLayout, plot, reproducer};

/// The time for info files once a signal has come. Everything must then be done within a second,
/// and a suite can have very many tests.
const INFO_FILES_AFTER_SIGNAL: Duration = Duration::from_millis(200);
/// The most bytes of a test's name that go into the name of its info file.
const STEM_BYTES: usize = 200;

const PLOT: &str = "coverage.svg";
const COVERING_TEST: &str = "covering-test.c";

/// The places to which a run writes.
pub struct Destinations {
    folder: OutputFolder,
    reduced_suite: Option<OutputSuite>,
}

impl Destinations {
    pub fn claim(settings: &Testcov, task: &Task) -> Result<Destinations> {
        let goal_files = settings
            .goals
            .iter()
            .filter(|goal| !property::is_name(goal));
        let inputs = Protected::new(task.paths())
            .and([settings.suite])
            .and(goal_files);

        let mut names = vec![results_name(settings).into(), instrumented_name(task)];
        names.extend(settings.plots.then(|| PLOT.into()));
        if settings.info_files && settings.individual_coverage {
            let earlier = OutputFolder::at(settings.output, layouts::TESTCOV);
            names.extend(earlier.matching("info_files/*.info"));
        }
        names.push(COVERING_TEST.into());

        let reduced = settings.output.join(settings.reduction_output);
        let is_reduced = settings.reduction.is_some();
        Ok(Destinations {
            folder: OutputFolder::claim(settings.output, layouts::TESTCOV, names, inputs.clone())?,
            reduced_suite: (is_reduced.then(|| OutputSuite::claim(&reduced, &inputs)))
                .transpose()?,
        })
    }

    /// Writes a table without rows, unless the folder has an earlier run's results.
    pub fn write_nothing(&self, settings: &Testcov) -> Result<()> {
        let update = self.folder.update();
        if self.folder.own_files().is_empty() {
            write_results(&update, settings, None, &[])?;
        }
        update.commit()
    }
}

fn results_name(settings: &Testcov) -> &'static str {
    match settings.results_format {
        ResultsFormat::Json => "results.json",
        ResultsFormat::Csv => "results.csv",
    }
}

fn instrumented_name(task: &Task) -> PathBuf {
    format!("instrumented_{}", task.file_name()).into()
}

/// Writes the table of results. `reduced` are the tests of the reduced suite.
fn write_results(
    update: &Update,
    settings: &Testcov,
    report: Option<&Report>,
    reduced: &[usize],
) -> Result<()> {
    let columns = Columns {
        individual: settings.individual_coverage,
        reduced,
        measured: settings.resources,
    };

    let write = match settings.results_format {
        ResultsFormat::Json => testcov::write_json,
        ResultsFormat::Csv => testcov::write_csv,
    };
    update.write(results_name(settings), |out| write(report, &columns, out))
}

/// A finished validation, whose files are to be written.
pub struct Outputs<'a> {
    pub settings: &'a Testcov<'a>,
    pub places: &'a Destinations,
    pub built: &'a BuiltTask,
    pub tests: &'a Tests<'a>,
    pub report: &'a Report,
}

impl Outputs<'_> {
    pub fn write(&self, log: &Log) -> Result<()> {
        let (settings, places, report) = (self.settings, self.places, self.report);
        let has_rows = |(_, matrix): &(_, &Matrix)| !matrix.rows.is_empty();
        let Some((build, matrix)) = self.built.best(report).filter(has_rows) else {
            return places.write_nothing(settings);
        };

        let chosen = self.chosen_tests(matrix);
        let marked = Some(&chosen[..]).filter(|_| self.can_reduce(matrix));
        let has_reduced_suite = self.write_reduced_suite(&chosen)?;

        let update = places.folder.update();
        write_results(&update, settings, Some(report), marked.unwrap_or_default())?;
        update.write(instrumented_name(&self.built.task), |out| {
            out.write_all(&build.text)
        })?;

        let has_covering_test = report.is_call() && !chosen.is_empty();
        if let Some(test) = matrix.error_test().filter(|_| has_covering_test) {
            self.write_covering_test(&update, build, test, log)?;
        }
        if settings.plots {
            self.write_plot(&update, matrix)?;
        }
        if settings.info_files && settings.individual_coverage {
            self.write_info_files(&update, matrix, log)?;
        }

        let mut stale = places.folder.own_files();
        stale.retain(|name| !has_reduced_suite || !settings.reduction_output.ends_with(name));
        update.remove(stale);
        update.commit()
    }

    /// Whether TestCov would know enough to reduce: what each test covers, and of at least one.
    fn can_reduce(&self, matrix: &Matrix) -> bool {
        self.settings.individual_coverage && matrix.counting(self.report.scoring).next().is_some()
    }

    /// The tests of the reduced suite.
    fn chosen_tests(&self, matrix: &Matrix) -> Vec<usize> {
        let criterion = &self.built.criterion;
        let Some(strategy) = self.settings.reduction else {
            return Vec::new();
        };

        if self.can_reduce(matrix) {
            return reduction::choose(self.report, self.built, strategy);
        }

        let tests = matrix.rows.iter().map(|row| &row.test);
        let useful = tests.filter(|test| test.error_hit || !criterion.is_call());
        useful.map(|test| test.index).collect()
    }

    /// Returns whether there is a reduced suite. That of an earlier run does not stay in either case.
    fn write_reduced_suite(&self, chosen: &[usize]) -> Result<bool> {
        let Some(output) = &self.places.reduced_suite else {
            return Ok(false);
        };
        if chosen.is_empty() {
            OutputSuite::remove(output.path());
            return Ok(false);
        }

        let provenance = Provenance {
            producer: "testcov (suitecov)",
            ..Provenance::new(&self.built.task, &self.built.criterion)
        };
        output.replace(Contents::copied(self.tests, chosen, &provenance)?)?;
        Ok(true)
    }

    fn write_covering_test(
        &self,
        update: &Update,
        build: &Build,
        test: &TestResult,
        log: &Log,
    ) -> Result<()> {
        let (inputs, used) = (self.tests.inputs(test.index)?, test.inputs_used as usize);
        let text = reproducer::write(&self.built.builder(), build, &test.name, &inputs, used);

        let path = self.settings.output.join(COVERING_TEST);
        update.write(COVERING_TEST, |out| out.write_all(&text))?;
        let path = path.display();
        log.info(&format!("Function-covering test case written to {path}"));
        Ok(())
    }

    fn write_plot(&self, update: &Update, matrix: &Matrix) -> Result<()> {
        let noun = match self.built.criterion {
            instrument::Criterion::Statements => "Line",
            _ => self.report.criterion_noun(),
        };

        let has_bars = self.settings.individual_coverage;
        let title = format!("{noun} Coverage (%)");
        let svg = plot::coverage(matrix, self.report.scoring, &title, has_bars);
        update.write(PLOT, |out| out.write_all(svg.as_bytes()))
    }

    /// Writes an lcov file for each test that counts.
    fn write_info_files(&self, update: &Update, matrix: &Matrix, log: &Log) -> Result<()> {
        let folder = self.settings.output.join("info_files");
        files::make_folder(&folder)?;

        let layout = LineLayout::new(self.report);
        let mut taken_names = HashSet::new();
        let mut signalled_at = None;
        let (mut text, mut goals_of_text) = (Vec::new(), None);

        for (nth, row) in matrix.counting(self.report.scoring).enumerate() {
            if self.built.stop().signal().is_some() {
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

            let name = info_file_name(&row.test.name, nth, &mut taken_names);
            update.write(Path::new("info_files").join(name), |out| {
                out.write_all(&text)
            })?;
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
