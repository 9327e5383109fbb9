//! The main job: measure a suite, diagnose the result, and save the report.

use std::path::Path;

use crate::attainable;
use crate::diagnose::trust::{Audit, FlakyCheck};
use crate::diagnose::{disagreement, excerpts, places};
use crate::engine::{Built, Engine, Options, pass_on_warnings};
use crate::output::{Protected, ReportFolder};
use crate::report::{Format, Report};
use crate::suite::{Suite, Tests};
use crate::support::error::{Error, Result};
use crate::support::observer::{Observer, Silent};
use crate::support::stop::Stop;
use crate::task::Task;

/// The size of `report.json` from which the compact report is suggested.
const LARGE_JSON_MEGABYTES: u64 = 100;

/// Replays a suite against a task.
///
/// If no backend can build the program, the error is that of the first. If some can, the others are
/// rows of the report.
pub fn validate(task: &Task, suite: &Suite, options: &Options) -> Result<Report> {
    let engine = Engine::new(options.clone(), &Stop::default()).watching();
    let (built, tests) = engine.prepare(task.clone(), suite)?;

    let mut report = measure(&engine, &built, &tests, &Silent)?;
    attainable::add_to_report(&engine, &built, &mut report);
    built.failure().map_or(Ok(report), Err)
}

/// Replays the tests and finds their places, both within the time that the rules give.
fn measure(
    engine: &Engine,
    built: &Built,
    tests: &Tests,
    observer: &dyn Observer,
) -> Result<Report> {
    let engine = engine.within_rules(built);
    let mut report = engine.measure(built, tests, observer)?;

    places::add_to_report(&engine, built, tests, &mut report);
    Ok(report)
}

/// A validation as `suitecov run` does it.
pub struct Validation<'a> {
    pub options: Options,
    pub task: Task,
    pub suite: &'a Suite,
    /// Also name the tests whose coverage rests on chance.
    pub check_flaky: bool,
    /// Also name the tests with undefined behaviour.
    pub sanitize: bool,
    /// The folder for the default formats and the further `formats`.
    pub output: Option<&'a Path>,
    pub formats: &'a [Format],
}

/// A report, which is worth showing even if something failed.
pub struct Validated {
    pub report: Report,
    /// Why nothing could be built, or why the report could not be saved.
    pub failure: Option<Error>,
}

impl Validation<'_> {
    pub fn run(mut self, stop: &Stop, observer: &dyn Observer) -> Result<Validated> {
        let is_audited = self.check_flaky || self.sanitize;
        let lists_tests = self.formats.iter().any(|format| format.needs_every_test());
        self.options.stop_early &= !is_audited && !lists_tests;

        let engine = Engine::new(self.options.clone(), stop).watching();
        let inputs = Protected::new(self.task.paths()).and([self.suite.path()]);
        let claim = |path| ReportFolder::claim(path, &Format::with_defaults(self.formats), inputs);
        let output = self.output.map(claim).transpose()?;

        let (built, tests) = engine.prepare(self.task.clone(), self.suite)?;
        let mut report = measure(&engine, &built, &tests, observer)?;
        self.diagnose(&engine, &built, &tests, &mut report);
        attainable::add_to_report(&engine, &built, &mut report);
        pass_on_warnings(&report, observer);

        if self.output.is_some() {
            excerpts::add_to_report(&engine, &built.task, &tests, &mut report);
        }
        let saved = self.save(output, &report, observer);
        let failure = built.failure().or(saved.err());

        // The process is about to end, and freeing a large syntax tree node by node is slow.
        std::mem::forget(built);
        Ok(Validated { report, failure })
    }

    /// Adds the diagnoses to a report.
    fn diagnose(&self, engine: &Engine, built: &Built, tests: &Tests, report: &mut Report) {
        let found = disagreement::find(engine, built, tests, report);
        report.disagreement =
            or_warn(found, "tracing where the backends disagree", report).flatten();

        let Some((build, matrix)) = built.best(report) else {
            return;
        };
        let audit = Audit::new(engine, built, tests, build, matrix);
        let flaky = self
            .check_flaky
            .then(|| Ok(audit.suspects(audit.flaky(FlakyCheck::Thorough)?)));
        let undefined = self
            .sanitize
            .then(|| Ok(audit.suspects(audit.undefined_behaviour()?)));

        report.flaky = flaky.and_then(|found| or_warn(found, "--check-flaky", report));
        report.undefined_behaviour =
            undefined.and_then(|found| or_warn(found, "--sanitize", report));
    }

    fn save(
        &self,
        output: Option<ReportFolder>,
        report: &Report,
        observer: &dyn Observer,
    ) -> Result<()> {
        let Some((output, folder)) = output.zip(self.output) else {
            return Ok(());
        };
        output.save(report)?;

        let json = folder.join(Format::Json.file_name());
        let megabytes = json.metadata().map_or(0, |status| status.len() / 1_000_000);
        if megabytes >= LARGE_JSON_MEGABYTES && !self.formats.contains(&Format::Compact) {
            observer.warn(&format!(
                "{} takes {megabytes} MB; --report compact stores the same in far less",
                json.display()
            ));
        }
        Ok(())
    }
}

/// Turns the failure of a diagnosis into a warning, as it takes nothing from the result.
fn or_warn<T>(diagnosis: Result<T>, what: &str, report: &mut Report) -> Option<T> {
    diagnosis
        .map_err(|error| report.warnings.push(format!("{what} failed: {error}")))
        .ok()
}
