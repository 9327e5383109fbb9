//! Writes the tests of a suite to a new suite, in the order that a strategy gives.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use model::context::Context;
use model::coverage::Matrix;
use model::diagnostic::{Code, Diagnostic};
use model::error::{Error, Result};
use model::report::Report;
use model::suite::write::{Contents, Provenance};
use model::suite::{Suite, Tests};
use model::task::{Task, property};
use serde::Serialize;

use super::candidate::{self, Candidate, TrainingTest};
use super::external::OrderFailure;
use super::prioritiser::Prioritiser;
use super::strategy::Ordering;
use crate::commands::request::{Outcome, Request};
use crate::engine::{Machine, Options, suite_warnings};
use crate::output::OutputSuite;

/// Writes the tests of a suite to a new suite, in an order that shows faults early.
#[derive(bon::Builder)]
pub struct Prioritize<'a> {
    task: Task,
    suite: &'a Suite,
    /// The zip file for the new suite.
    output: &'a Path,
    #[builder(default)]
    options: Options,
    #[builder(default = Ordering::Additional)]
    strategy: Ordering,
    /// The earlier reports that the strategy may learn from.
    #[builder(default)]
    history: &'a [PathBuf],
    /// A report of this very suite. If there is one, its coverage is used and no test is run.
    matrix: Option<&'a Path>,
    #[builder(default)]
    seed: u64,
    /// The wall time for each phase of an external strategy.
    #[builder(default = Duration::from_secs(60))]
    strategy_timeout: Duration,
}

/// What the strategy made of the suite.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Reordered {
    /// The name of the strategy.
    pub strategy: String,
    /// The names of the tests in their new order. If the strategy failed, nothing was written.
    pub order: Option<Vec<Arc<str>>>,
    /// The wall time of the strategy, training included.
    pub seconds: f64,
    /// Why the strategy gave no order.
    pub failure: Option<String>,
}

impl Outcome for Reordered {
    fn is_negative(&self) -> bool {
        self.order.is_none()
    }
}

impl Request for Prioritize<'_> {
    type Outcome = Reordered;

    fn run(mut self, context: &Context) -> Result<Reordered> {
        self.task.data_model = self.task.data_model.or(self.suite.data_model());
        let inputs = self.options.inputs(&self.task).and([self.suite.path()]);
        let inputs = inputs.and(self.history).and(self.matrix);
        let output = OutputSuite::claim(self.output, &inputs)?;
        if !output.is_zip() {
            let cause = "must end in .zip, as a folder keeps no order";
            return Err(Error::input(self.output, cause));
        }

        self.strategy.check_isolation(&self.options)?;

        let learns = matches!(self.strategy, Ordering::History | Ordering::External(_));
        if !learns && !self.history.is_empty() {
            let advice = "--history changes nothing here; only --strategy history and cmd:COMMAND learn from it";
            context.warn(Code::Usage, advice);
        }
        let history = self.history.iter().map(Report::load);
        let history = history.collect::<Result<Vec<Report>>>()?;

        let (tests, report) = self.scan(context)?;
        let no_coverage = Matrix::default();
        let matrix = report.as_ref().and_then(Report::matrix);
        let matrix = matrix.unwrap_or(&no_coverage);
        let candidates = candidate::of_suite(&tests, matrix)?;
        let training = training_tests(&history, matrix);

        let started = Instant::now();
        let (timeout, stop) = (self.strategy_timeout, &context.stop);
        let order = Prioritiser::initialise(&self.strategy, &training, self.seed, timeout, stop)
            .and_then(|mut prioritiser| prioritiser.order(&Vec::from_iter(&candidates)));
        let (strategy, seconds) = (self.strategy.to_string(), started.elapsed().as_secs_f64());
        context.stop.check()?;

        match &order {
            Ok(order) => {
                // The tests stay the same, and so does what they are for.
                let stated = self.suite.field("specification").and_then(property::parse);
                let criterion = stated.as_ref().unwrap_or(&self.options.criterion);
                let provenance = Provenance::new(&self.task, criterion);
                output.replace(Contents::copied(&tests, order, &provenance)?)?;
            }
            Err(failure) => {
                let message = format!("the prioritiser {strategy} failed: {failure}");
                context.emit(Diagnostic::error(Code::Incomplete, message));
            }
        }

        let name_of = |test: usize| candidates[test].name.clone();
        Ok(Reordered {
            strategy,
            seconds,
            failure: order.as_ref().err().map(OrderFailure::to_string),
            order: order
                .ok()
                .map(|order| order.into_iter().map(name_of).collect()),
        })
    }
}

impl<'a> Prioritize<'a> {
    /// Reads the suite, and runs it only if the strategy needs coverage that no saved report gives.
    fn scan(&self, context: &Context) -> Result<(Tests<'a>, Option<Report>)> {
        let (task, suite) = (&self.task, self.suite);
        if self.matrix.is_none() && self.strategy.needs_coverage() {
            let options = self.options.clone().with_one_backend();
            let (built, tests) =
                Machine::new(&options).build_for(task.clone(), suite, &options, context)?;
            let report = built.measure_whole(&tests, &[])?;
            return Ok((tests, Some(report)));
        }

        let tests = suite.scan(&context.stop)?;
        context.emit_all(task.diagnostics.iter().cloned());
        context.emit_all(suite_warnings(task, &tests));

        let report = self
            .matrix
            .map(|path| load_report_of(path, task, &tests, context));
        Ok((tests, report.transpose()?))
    }
}

/// Loads a saved report, which must be of this very program and have a row for each of these tests.
fn load_report_of(path: &Path, task: &Task, tests: &Tests, context: &Context) -> Result<Report> {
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

    // The hash differs too if the same tests have only been packed again.
    if let Some(hash) = &report.suite.sha256
        && *hash != tests.suite.digest::<sha2::Sha256>()?
    {
        let caveat =
            "is of a suite with another hash, so the order is wrong unless its tests were the same";
        context.emit(Diagnostic::warning(Code::Suite, caveat).in_file(path));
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
