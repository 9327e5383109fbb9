//! Writes the tests of a suite to a new suite, in the order that a strategy gives.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::candidate::{self, Candidate, TrainingTest};
use super::external::Failure;
use super::prioritiser::Prioritiser;
use super::strategy::Strategy;
use crate::coverage::Matrix;
use crate::engine::{self, Engine, Options};
use crate::output::{OutputSuite, Protected};
use crate::report::Report;
use crate::suite::write::{Contents, Provenance};
use crate::suite::{Suite, Tests};
use crate::support::error::{Error, Result};
use crate::support::observer::Observer;
use crate::support::stop::Stop;
use crate::task::Task;

/// Which suite is to be ordered, and how.
pub struct Request {
    pub task: Task,
    pub suite: PathBuf,
    pub strategy: Strategy,
    /// The zip file for the new suite.
    pub output: PathBuf,
    /// The earlier reports that the strategy may learn from.
    pub history: Vec<PathBuf>,
    /// A report of this very suite. If there is one, its coverage is used and no test is run.
    pub matrix: Option<PathBuf>,
    pub seed: u64,
    /// The wall time for each phase of an external strategy.
    pub strategy_timeout: Duration,
}

/// What the strategy made of the suite.
pub struct Reordered {
    /// The names of the tests in their new order. If the strategy failed, nothing was written.
    pub order: Result<Vec<Arc<str>>, Failure>,
    /// The wall time of the strategy, training included.
    pub seconds: f64,
}

/// The tests of the suite, and the report with their coverage if the request calls for one.
struct Scanned<'s> {
    tests: Tests<'s>,
    report: Option<Report>,
}

/// Orders a suite, and writes the new one.
pub fn run(
    request: &Request,
    options: Options,
    stop: &Stop,
    observer: &dyn Observer,
) -> Result<Reordered> {
    let suite = Suite::open(&request.suite)?;
    let mut task = request.task.clone();
    task.data_model = task.data_model.or(suite.data_model());

    let inputs = Protected::new(task.paths()).and([suite.path()]);
    let output = OutputSuite::claim(&request.output, &inputs)?;
    if !output.is_zip() {
        let cause = "must end in .zip, as a folder keeps no order";
        return Err(Error::input(&request.output, cause));
    }

    let learns = matches!(request.strategy, Strategy::History | Strategy::External(_));
    if !learns && !request.history.is_empty() {
        observer.warn(
            "--history changes nothing here; only --strategy history and cmd:COMMAND learn from it",
        );
    }
    let history = request.history.iter().map(Report::load);
    let history = history.collect::<Result<Vec<_>>>()?;

    let options = options.with_one_backend().for_every_test();
    let engine = Engine::new(options, stop);
    let Scanned { tests, report } = scan(request, &task, &suite, &engine, stop, observer)?;

    let no_coverage = Matrix::default();
    let matrix = report.as_ref().and_then(Report::matrix);
    let matrix = matrix.unwrap_or(&no_coverage);
    let candidates = candidate::of_suite(&tests, matrix)?;
    let training = training_tests(&history, matrix);

    let started = Instant::now();
    let order = find_order(request, &candidates, &training, stop);
    let seconds = started.elapsed().as_secs_f64();
    stop.check()?;

    if let Ok(order) = &order {
        let provenance = Provenance::new(&task, &engine.options.criterion);
        output.replace(Contents::copied(&tests, order, &provenance)?)?;
    }

    let name_of = |test: usize| candidates[test].name.clone();
    let order = order.map(|order| order.into_iter().map(name_of).collect());
    Ok(Reordered { order, seconds })
}

/// Reads the suite, and runs it only if the strategy needs coverage that no saved report gives.
fn scan<'s>(
    request: &Request,
    task: &Task,
    suite: &'s Suite,
    engine: &Engine,
    stop: &Stop,
    observer: &dyn Observer,
) -> Result<Scanned<'s>> {
    if request.matrix.is_none() && request.strategy.needs_coverage() {
        let measured = engine.measure_all(task.clone(), suite, observer)?;
        return Ok(Scanned {
            tests: measured.tests,
            report: Some(measured.report),
        });
    }

    let tests = suite.scan(stop)?;
    for warning in engine::suite_warnings(task, &tests) {
        observer.warn(&warning);
    }

    let report = match &request.matrix {
        Some(path) => Some(load_report_of(path, task, &tests)?),
        None => None,
    };
    Ok(Scanned { tests, report })
}

/// Loads a saved report, which must be of this very program and have a row for each of these tests.
fn load_report_of(path: &Path, task: &Task, tests: &Tests) -> Result<Report> {
    let report = Report::load(path)?;
    if report.program.sha256 != task.digest::<sha2::Sha256>() {
        return Err(Error::input(path, "is the report of another program"));
    }

    let rows = report.matrix().into_iter().flat_map(|matrix| &matrix.rows);
    let in_report = rows.map(|row| (&row.test.name, row.test.inputs_given));
    let in_suite = tests.list.iter();
    if !in_report.eq(in_suite.map(|test| (&test.name, test.inputs_given))) {
        let cause = "has other tests than the suite; make it from this suite, with --no-stop";
        return Err(Error::input(path, cause));
    }
    Ok(report)
}

/// Returns the tests of earlier reports, with their goals numbered as in `present`.
fn training_tests(history: &[Report], present: &Matrix) -> Vec<TrainingTest> {
    let mut training = Vec::new();
    for earlier in history.iter().filter_map(Report::matrix) {
        let present_numbers = earlier.counterparts(present);

        for row in &earlier.rows {
            let goals = row.goals.iter().filter_map(|goal| present_numbers[goal]);
            let test = Candidate {
                goals: goals.collect(),
                ..Candidate::of_row(row)
            };
            let faults = usize::from(candidate::fails(row));
            training.push(TrainingTest { test, faults });
        }
    }
    training
}

fn find_order(
    request: &Request,
    candidates: &[Candidate],
    training: &[TrainingTest],
    stop: &Stop,
) -> Result<Vec<usize>, Failure> {
    let timeout = request.strategy_timeout;
    let mut prioritiser =
        Prioritiser::initialise(&request.strategy, training, request.seed, timeout, stop)?;

    let tests: Vec<&Candidate> = candidates.iter().collect();
    prioritiser.order(&tests)
}
