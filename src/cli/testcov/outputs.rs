//! The files that TestCov writes.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use super::arguments::{Arguments, Reduction, ResultsFormat};
use super::log::{Level, Log};
use crate::coverage::Matrix;
use crate::diagnose::reproducer;
use crate::engine::{Built, Engine};
use crate::reduction::{self, Strategy};
use crate::report::testcov::{self, Columns};
use crate::report::{Report, lcov, plot};
use crate::suite::Tests;
use crate::suite::write::{self, Provenance};
use crate::support::error::{Context, Result};
use crate::support::{files, text};

/// After a signal everything must be done within a second, and a suite can have very many tests.
const INFO_FILES_AFTER_SIGNAL: Duration = Duration::from_millis(200);

pub fn write_results(
    arguments: &Arguments,
    report: Option<&Report>,
    reduced: &[usize],
) -> Result<()> {
    let columns = Columns {
        individual: !arguments.no_individual_test_coverage,
        reduced,
        measured: !arguments.no_runexec,
    };
    match arguments.results_format {
        ResultsFormat::Json => files::write_with(&arguments.output.join("results.json"), |out| {
            testcov::write_json(report, &columns, out)
        }),
        ResultsFormat::Csv => files::write_with(&arguments.output.join("results.csv"), |out| {
            testcov::write_csv(report, &columns, out)
        }),
    }
}

pub struct Outputs<'a> {
    pub arguments: &'a Arguments,
    pub engine: &'a Engine,
    pub built: &'a Built,
    pub tests: &'a Tests<'a>,
    pub report: &'a Report,
}

impl Outputs<'_> {
    pub fn write(&self, log: &mut Log) -> Result<()> {
        let Outputs {
            arguments,
            built,
            report,
            ..
        } = *self;
        let (output, criterion) = (&arguments.output, &self.engine.options.criterion);
        let (Some(matrix), Some(build)) = (
            report.matrix(),
            report
                .coverage
                .backend
                .and_then(|backend| built.get(backend)),
        ) else {
            return write_results(arguments, Some(report), &[]);
        };
        let reduces = !arguments.no_individual_test_coverage
            && matrix.counting(report.scoring).next().is_some();
        let chosen = match arguments.reduction {
            Reduction::None => Vec::new(),
            _ if !reduces => matrix
                .rows
                .iter()
                .map(|row| &row.test)
                .filter(|test| test.error_hit || !criterion.is_call())
                .map(|test| test.index)
                .collect(),
            Reduction::ByOrder => reduction::choose(report, built, criterion, Strategy::ByOrder),
            Reduction::Diff => reduction::choose(report, built, criterion, Strategy::Diff),
        };
        write_results(arguments, Some(report), if reduces { &chosen } else { &[] })?;
        files::write(
            &output.join(format!("instrumented_{}", built.task.file_name())),
            &build.text,
        )?;
        if !chosen.is_empty() {
            let about = Provenance {
                producer: "testcov (suitecov)",
                task: &built.task,
                criterion,
            };
            let (name, path) = (
                &arguments.reduction_output,
                output.join(&arguments.reduction_output),
            );
            files::protect(&path, &[self.tests.suite.path(), &built.task.program])?;
            // As in TestCov, whatever has that name within the output folder makes way.
            if name.file_name() == Some(name.as_os_str()) && write::check_place(&path, &[]).is_err()
            {
                let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
            }
            write::copy(self.tests, &chosen, &about, &path)?;
        }
        if let Some(test) = matrix
            .error_test()
            .filter(|_| criterion.is_call() && !chosen.is_empty())
        {
            let (path, inputs) = (
                output.join("covering-test.c"),
                self.tests.inputs(test.index)?,
            );
            files::write(
                &path,
                reproducer::write(
                    &built.task,
                    build,
                    criterion,
                    &test.name,
                    &inputs,
                    test.inputs_used as usize,
                ),
            )?;
            log.write(
                Level::Info,
                &format!("Function-covering test case written to {}", path.display()),
            );
        }
        if !arguments.no_plots && !matrix.rows.is_empty() {
            let noun = if report.goal == "statements" {
                "Line"
            } else {
                report.criterion_noun()
            };
            let series = if arguments.no_individual_test_coverage {
                plot::Series::Accumulated
            } else {
                plot::Series::IndividualAndAccumulated
            };
            let svg = plot::coverage(
                matrix,
                report.scoring,
                &format!("{noun} Coverage (%)"),
                series,
            );
            files::write(&output.join("coverage.svg"), svg)?;
        }
        if !arguments.disable_info_files && !arguments.no_individual_test_coverage {
            self.info_files(matrix, &output.join("info_files"), log)?;
        }
        Ok(())
    }

    fn info_files(&self, matrix: &Matrix, folder: &Path, log: &mut Log) -> Result<()> {
        let layout = lcov::Layout::new(self.report, Some(matrix));
        fs::create_dir_all(folder).about(folder)?;
        let (mut taken, mut signalled) = (HashSet::new(), None);
        let (mut text, mut written_for) = (Vec::new(), None);
        for (nth, row) in matrix.counting(self.report.scoring).enumerate() {
            signalled = signalled.or_else(|| self.engine.stop.signal().map(|_| Instant::now()));
            if signalled.is_some_and(|since| since.elapsed() > INFO_FILES_AFTER_SIGNAL) {
                log.write(
                    Level::Warning,
                    "No time was left to write the info files of all tests",
                );
                break;
            }
            if written_for.replace(&row.goals) != Some(&row.goals) {
                text.clear();
                layout
                    .write(&|goal| usize::from(row.goals.contains(goal)), &mut text)
                    .about(folder)?;
            }
            let name = files::file_name(Path::new(&*row.test.name));
            let mut stem = text::one_line(name.strip_suffix(".xml").unwrap_or(&name));
            stem.truncate(
                (0..=200)
                    .rev()
                    .find(|&end| stem.is_char_boundary(end))
                    .unwrap_or(0),
            );
            // Many folders may hold the same name; counting up from 1 each time would be quadratic.
            let mut names = [stem.clone()].into_iter().chain(
                (1..10)
                    .chain(nth..)
                    .map(|number| format!("{stem}-{number}")),
            );
            let path = folder.join(
                names
                    .find(|name| taken.insert(name.clone()))
                    .unwrap_or_default()
                    + ".info",
            );
            fs::write(&path, &text).about(&path)?;
        }
        Ok(())
    }
}
