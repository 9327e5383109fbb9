//! Makes a suite of tests that were found: confirms them, drops the flaky ones and reduces the rest.

use std::collections::BTreeSet;
use std::path::Path;

use crate::attainable::{self, TaskProofs};
use crate::diagnose::trust::{Audit, FlakyCheck};
use crate::engine::{Built, Engine, pass_on_warnings, suite_warnings};
use crate::reduction::{self, Strategy};
use crate::report::Report;
use crate::suite::write::{self, NewTest, Provenance};
use crate::suite::{Inputs, Suite, Tests};
use crate::support::error::Result;
use crate::support::observer::{Observer, Silent};
use crate::support::stop::Stop;
use crate::support::text::count;
use crate::task::Task;

/// Every test of a suite, in memory.
pub fn inputs_of(tests: &Tests) -> Result<Vec<Inputs>> {
    (0..tests.list.len())
        .map(|test| Ok(tests.inputs(test)?.into_owned()))
        .collect()
}

/// What the user asks of a new suite.
pub struct NewSuite<'a> {
    /// A suite to start from. The new one covers all that it does.
    pub from: Option<&'a Path>,
    pub output: &'a Path,
    /// Keep tests whose coverage depends on addresses or on uninitialised memory.
    pub keep_flaky: bool,
}

impl NewSuite<'_> {
    /// Reads the tests to start from, and takes their data model if the task has none. It also
    /// checks now, before any long work, that the output can be written.
    pub fn given_tests(
        &self,
        task: &mut Task,
        stop: &Stop,
        observer: &dyn Observer,
    ) -> Result<Vec<Inputs>> {
        let suite = self.from.map(Suite::open).transpose()?;
        let inputs: Vec<&Path> = [task.program.as_path()]
            .into_iter()
            .chain(self.from)
            .collect();
        write::check_place(self.output, &inputs)?;

        let Some(suite) = suite else {
            return Ok(Vec::new());
        };
        task.data_model = task.data_model.or(suite.data_model());

        let tests = suite.scan(stop)?;
        for warning in suite_warnings(task, &tests) {
            observer.warn(&warning);
        }
        inputs_of(&tests)
    }
}

/// The tests that a new suite is chosen from.
pub struct Candidates {
    pub tests: Vec<Inputs>,
    /// This many at the start are the user's own. They may stay even if they are flaky or endless.
    pub given: usize,
}

/// A suite that has been written.
pub struct Written {
    /// The result of validating it.
    pub report: Report,
    pub flaky_dropped: usize,
    /// The ids of the goals that any candidate reached, even one that was dropped.
    reached: BTreeSet<String>,
}

impl Written {
    /// Adds the attainable coverage to the report, if the engine's options ask for it.
    pub fn add_attainable(&mut self, engine: &Engine, built: &Built, observer: &dyn Observer) {
        let Some(time) = engine.options.attainable else {
            return;
        };
        let mut proofs = TaskProofs::new(time);
        proofs.confront(self.reached.iter().cloned());

        let told = self.report.warnings.len();
        proofs.add_to(engine, built, &mut self.report);
        for warning in &self.report.warnings[told..] {
            observer.warn(warning);
        }
    }
}

/// Measures tests in memory, and writes the best of them.
pub struct SuiteWriter<'a> {
    /// It runs every test, and no signal or budget stops it: what was found must not be lost.
    engine: Engine,
    built: &'a Built,
    flaky_check: FlakyCheck,
}

impl<'a> SuiteWriter<'a> {
    pub fn new(engine: &Engine, built: &'a Built, flaky_check: FlakyCheck) -> Self {
        let mut engine = engine.unstoppable();
        engine.options.stop_early = false;

        SuiteWriter {
            engine,
            built,
            flaky_check,
        }
    }

    /// Replays tests. One that does not end is left out of the report, unless it is given.
    pub fn measure(&self, candidates: &Candidates) -> Result<Report> {
        let tests = candidates.tests.as_slice();
        let mut report = self.engine.measure_tests(self.built, &tests, &mut |_| {})?;

        report
            .retain_rows(|row| row.test.index < candidates.given || !row.test.ending.is_cut_off());
        Ok(report)
    }

    /// Writes a reduced suite of the candidates. With a fixed `date` it is the same, byte for byte,
    /// whenever the tests are.
    pub fn write(
        &self,
        candidates: &Candidates,
        suite: &NewSuite,
        date: Option<jiff::Timestamp>,
        observer: &dyn Observer,
    ) -> Result<Written> {
        let mut report = self.measure(candidates)?;
        let reached = attainable::reached_goals(&report);
        let flaky = if suite.keep_flaky {
            Vec::new()
        } else {
            self.flaky_tests(candidates, &report)?
        };
        report.retain_rows(|row| !flaky.contains(&row.test.index));

        let criterion = &self.engine.options.criterion;
        let chosen = reduction::choose(&report, self.built, criterion, Strategy::Greedy);
        let new_test = |test: usize| NewTest {
            inputs: &candidates.tests[test],
            covers_error: hits_error(&report, test),
        };
        let chosen: Vec<NewTest> = chosen.into_iter().map(new_test).collect();
        let report = write_and_validate(&self.engine, self.built, &chosen, date, suite.output)?;

        pass_on_warnings(&report, observer);
        if !flaky.is_empty() {
            let dropped = count(flaky.len(), "flaky test");
            observer.warn(&format!("dropped {dropped}; --keep-flaky keeps them"));
        }
        Ok(Written {
            report,
            flaky_dropped: flaky.len(),
            reached,
        })
    }

    /// The flaky tests that are not the user's own.
    fn flaky_tests(&self, candidates: &Candidates, report: &Report) -> Result<Vec<usize>> {
        let Some((build, matrix)) = self.built.best(report) else {
            return Ok(Vec::new());
        };

        let tests = candidates.tests.as_slice();
        let audit = Audit::new(&self.engine, self.built, &tests, build, matrix);
        let flaky = audit.flaky(self.flaky_check)?.into_keys();
        Ok(flaky.filter(|&test| test >= candidates.given).collect())
    }
}

/// Whether a test enters the error function with any backend.
fn hits_error(report: &Report, test: usize) -> bool {
    let mut rows = report.measured().flat_map(|(_, matrix)| &matrix.rows);
    rows.any(|row| row.test.index == test && row.test.error_hit)
}

/// Writes a suite and validates the file, so that the report is what `suitecov run` will give.
pub fn write_and_validate(
    engine: &Engine,
    built: &Built,
    tests: &[NewTest],
    date: Option<jiff::Timestamp>,
    path: &Path,
) -> Result<Report> {
    let provenance = Provenance {
        producer: "suitecov",
        task: &built.task,
        criterion: &engine.options.criterion,
    };
    write::create(tests, &provenance, date, path)?;

    let suite = Suite::open(path)?;
    engine.measure(built, &suite.scan(&engine.stop)?, &Silent)
}
