//! Makes a suite of tests that were found: confirms them, drops the flaky ones and reduces the rest.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::attainable::{self, TaskProofs};
use crate::diagnose::trust::{Audit, FlakyCheck};
use crate::engine::{Built, Engine, pass_on_warnings, suite_warnings};
use crate::output::{OutputSuite, Protected, Saved};
use crate::reduction::{self, Strategy};
use crate::report::{Report, Verdict};
use crate::suite::write::{Contents, NewTest, Provenance};
use crate::suite::{Inputs, Suite, Tests};
use crate::support::error::{Error, Result};
use crate::support::observer::{Observer, Silent};
use crate::support::stop::Stop;
use crate::support::text::count;
use crate::task::Task;

/// How long tests are still confirmed after a signal.
const GRACE: Duration = Duration::from_secs(2);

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
    pub fn claim(&self, task: &Task) -> Result<OutputSuite> {
        OutputSuite::claim(self.output, &Protected::new(task.paths()).and(self.from))
    }

    /// Reads the tests to start from, and takes their data model if the task has none. It also
    /// checks now, before any long work, that the output can be written.
    pub fn given_tests(
        &self,
        task: &mut Task,
        stop: &Stop,
        observer: &dyn Observer,
    ) -> Result<Vec<Inputs>> {
        let suite = self.from.map(Suite::open).transpose()?;
        self.claim(task)?;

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
    pub saved: Saved,
    pub flaky_dropped: usize,
    /// The ids of the goals that any candidate reached, even one that was dropped.
    reached: BTreeSet<String>,
}

impl Written {
    /// Whether the error is not reached, or the output holds an earlier suite and not this one.
    pub fn falls_short(&self) -> bool {
        self.report.verdict == Verdict::Unknown || self.saved == Saved::EarlierKept
    }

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
    /// It runs every test. If it is stopped, the tests are written unconfirmed, so none is lost.
    engine: Engine,
    built: &'a Built,
    flaky_check: FlakyCheck,
}

impl<'a> SuiteWriter<'a> {
    pub fn new(engine: &Engine, built: &'a Built, flaky_check: FlakyCheck) -> Self {
        let mut engine = engine.with_stop(engine.stop.with_grace(GRACE));
        engine.options.stop_early = false;

        SuiteWriter {
            engine,
            built,
            flaky_check,
        }
    }

    /// The same writer, with the deadline that `limit` adds to its stop.
    pub fn until(mut self, limit: impl FnOnce(&Stop) -> Stop) -> Self {
        self.engine.stop = limit(&self.engine.stop);
        self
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
        let started = Instant::now();
        let mut report = self.measure(candidates)?;
        let reached = attainable::reached_goals(&report);

        let flaky = match self.flaky_tests(candidates, &report, suite, started.elapsed()) {
            Err(Error::Stopped) => {
                observer.warn("there was no time to check the tests for flakiness");
                Vec::new()
            }
            checked => checked?,
        };
        report.retain_rows(|row| !flaky.contains(&row.test.index));

        let erring = tests_that_hit_the_error(&report);
        let new_test = |test: usize| NewTest {
            inputs: &candidates.tests[test],
            covers_error: erring.contains(&test),
        };
        let chosen: Vec<NewTest> = self.choose(&report).into_iter().map(new_test).collect();
        let output = suite.claim(&self.built.task)?;
        let (report, saved) =
            self.write_chosen(&chosen, report, flaky.is_empty(), date, &output)?;

        pass_on_warnings(&report, observer);
        if report.stopped.is_some() {
            observer.warn("there was no time to confirm every test, so the suite may cover more than is reported");
        }
        if !flaky.is_empty() {
            let dropped = count(flaky.len(), "flaky test");
            observer.warn(&format!("dropped {dropped}; --keep-flaky keeps them"));
        }
        Ok(Written {
            report,
            saved,
            flaky_dropped: flaky.len(),
            reached,
        })
    }

    /// The tests to keep. Without the row of every test, none can be left out.
    fn choose(&self, report: &Report) -> Vec<usize> {
        if report.stopped.is_some() {
            return (0..report.suite.tests).collect();
        }

        let criterion = &self.engine.options.criterion;
        reduction::choose(report, self.built, criterion, Strategy::Greedy)
    }

    /// Writes the suite, and returns the report of the file. If there is no time for that, the report
    /// of the candidates stands in for it, provided that no test with a part in its score was dropped.
    fn write_chosen(
        &self,
        chosen: &[NewTest],
        mut of_candidates: Report,
        is_score_kept: bool,
        date: Option<jiff::Timestamp>,
        output: &OutputSuite,
    ) -> Result<(Report, Saved)> {
        let (report, saved) = write_and_validate(&self.engine, self.built, chosen, date, output)?;
        if report.stopped.is_none() || !is_score_kept {
            return Ok((report, saved));
        }

        of_candidates.suite = report.suite;
        Ok((of_candidates, saved))
    }

    /// The flaky tests that are not the user's own. One pass over the tests takes about `replay`.
    fn flaky_tests(
        &self,
        candidates: &Candidates,
        report: &Report,
        suite: &NewSuite,
        replay: Duration,
    ) -> Result<Vec<usize>> {
        let Some((build, matrix)) = self.built.best(report).filter(|_| !suite.keep_flaky) else {
            return Ok(Vec::new());
        };

        // The suite that is written needs one more pass.
        let engine = self.engine.with_stop(self.engine.stop.earlier_by(replay));
        let tests = candidates.tests.as_slice();
        let audit = Audit::new(&engine, self.built, &tests, build, matrix);
        let flaky = audit.flaky(self.flaky_check)?.into_keys();
        Ok(flaky.filter(|&test| test >= candidates.given).collect())
    }
}

/// The tests that enter the error function with any backend.
fn tests_that_hit_the_error(report: &Report) -> BTreeSet<usize> {
    let tests = report.measured().flat_map(|(_, matrix)| matrix.tests());
    tests
        .filter(|test| test.error_hit)
        .map(|test| test.index)
        .collect()
}

/// Writes a suite and validates the file, so that the report is what `suitecov run` will give.
pub fn write_and_validate(
    engine: &Engine,
    built: &Built,
    tests: &[NewTest],
    date: Option<jiff::Timestamp>,
    output: &OutputSuite,
) -> Result<(Report, Saved)> {
    let provenance = Provenance::new(&built.task, &engine.options.criterion);
    let saved = output.save(Contents::new(tests, &provenance, date)?)?;

    if tests.is_empty() {
        let no_tests: &[Inputs] = &[];
        return Ok((engine.measure_tests(built, &no_tests, &mut |_| {})?, saved));
    }
    let suite = Suite::open(output.path())?;
    Ok((
        engine.measure(built, &suite.scan(&Stop::default())?, &Silent)?,
        saved,
    ))
}
