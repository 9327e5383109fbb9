//! Makes a suite of tests that were found: confirms them, drops the flaky ones and reduces the rest.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use model::context::Context;
use model::diagnostic::Code;
use model::error::{Error, Result};
use model::report::{Report, Verdict, json};
use model::stop::Stop;
use model::suite::write::{Contents, NewTest, Provenance};
use model::suite::{Inputs, Suite, Tests};
use model::support::text::count;
use model::task::Task;
use serde::Serialize;

use crate::engine::{BuiltTask, Extent, Options, suite_warnings};
use crate::output::{OutputSuite, Saved};
use crate::passes::Pass;
use crate::passes::audit::{Audit, FlakyCheck};
use crate::passes::reduction::{self, Reduction};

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
    /// The new suite: a zip if the name ends in `.zip`, and otherwise a folder.
    pub output: &'a Path,
    /// Keep tests whose coverage depends on addresses or on uninitialised memory.
    pub keep_flaky: bool,
}

impl<'a> NewSuite<'a> {
    /// A suite at `output` that starts from nothing, and has no flaky tests.
    pub fn at(output: &'a Path) -> Self {
        NewSuite {
            from: None,
            output,
            keep_flaky: false,
        }
    }

    pub(crate) fn claim(&self, task: &Task, options: &Options) -> Result<OutputSuite> {
        OutputSuite::claim(self.output, &options.inputs(task).and(self.from))
    }

    /// Reads the tests to start from, and takes their data model if the task has none.
    pub(crate) fn given_tests(&self, task: &mut Task, context: &Context) -> Result<Vec<Inputs>> {
        let Some(suite) = self.from.map(Suite::open).transpose()? else {
            return Ok(Vec::new());
        };
        task.data_model = task.data_model.or(suite.data_model());

        let tests = suite.scan(&context.stop)?;
        context.emit_all(suite_warnings(task, &tests));
        inputs_of(&tests)
    }
}

/// The tests that a new suite is chosen from.
pub struct Candidates {
    pub tests: Vec<Inputs>,
    /// This many at the start are the user's own. They may stay even if they are flaky or endless.
    pub given: usize,
}

/// A new suite, and what it achieves.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Written {
    /// The result of validating it.
    #[serde(flatten, serialize_with = "json::serialize_result")]
    pub report: Report,
    /// Where it belongs.
    pub output: String,
    /// It is false if an earlier suite was worth more, and has stayed there.
    pub written: bool,
    /// The number of tests that were left out as flaky.
    pub flaky_dropped: usize,
}

impl Written {
    /// Writes a suite and validates the file, so that the report is what `suitecov run` will give.
    pub(crate) fn save(
        built: &BuiltTask,
        tests: &[NewTest],
        date: Option<Timestamp>,
        output: &OutputSuite,
    ) -> Result<Written> {
        let provenance = Provenance::new(&built.task, &built.criterion);
        let saved = output.save(Contents::new(tests, &provenance, date)?)?;

        let report = if tests.is_empty() {
            built.replay_all(&[])?
        } else {
            let suite = Suite::open(output.path())?;
            built.measure(&suite.scan(&Stop::default())?, Extent::EveryTest, &[])?
        };
        Ok(Written {
            written: saved == Saved::Written,
            ..Written::withheld(report, output)
        })
    }

    /// A suite that does not take the place of the earlier one.
    pub(crate) fn withheld(report: Report, output: &OutputSuite) -> Written {
        let output = output.path().display().to_string();
        Written {
            report,
            output,
            written: false,
            flaky_dropped: 0,
        }
    }

    /// Whether the error is not reached, or the output holds an earlier suite and not this one.
    pub(crate) fn falls_short(&self) -> bool {
        self.report.verdict == Verdict::Unknown || !self.written
    }

    /// Adds the attainable coverage to the report, if there is a `time` for it.
    pub(crate) fn add_attainable(&mut self, built: &BuiltTask, time: Option<Duration>) {
        if let Some(time) = time {
            built.add_pass(
                Pass::Proofs(time),
                &<&[Inputs]>::default(),
                &mut self.report,
            );
        }
    }
}

/// Measures tests in memory, and writes the best of them.
pub struct SuiteWriter {
    /// If its stop comes, the tests are written unconfirmed, so that none is lost.
    built: BuiltTask,
    flaky_check: FlakyCheck,
}

impl SuiteWriter {
    pub fn new(built: &BuiltTask, flaky_check: FlakyCheck) -> Self {
        let built = built.with_stop(built.stop().with_grace(GRACE));
        SuiteWriter { built, flaky_check }
    }

    /// The same writer, with the deadline that `limit` adds to its stop.
    pub fn until(self, limit: impl FnOnce(&Stop) -> Stop) -> Self {
        let built = self.built.with_stop(limit(self.built.stop()));
        SuiteWriter { built, ..self }
    }

    /// Replays tests. One that does not end is left out of the report, unless it is given.
    pub fn measure(&self, candidates: &Candidates) -> Result<Report> {
        let mut report = self.built.quiet().replay_all(&candidates.tests)?;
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
        output: &OutputSuite,
        date: Option<Timestamp>,
    ) -> Result<Written> {
        let (context, started) = (&self.built.context, Instant::now());
        let mut report = self.measure(candidates)?;

        let flaky = match self.flaky_tests(candidates, &report, suite, started.elapsed()) {
            Err(Error::Stopped) => {
                context.warn(
                    Code::Incomplete,
                    "there was no time to check the tests for flakiness",
                );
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
        let mut written = Written::save(&self.built, &chosen, date, output)?;
        written.flaky_dropped = flaky.len();

        // If there was no time to validate the file, the candidates have shown the same score.
        if written.report.stopped.is_some() && flaky.is_empty() {
            report.suite = written.report.suite;
            written.report = report;
        }
        if written.report.stopped.is_some() {
            let caveat = "there was no time to confirm every test, so the suite may cover more than is reported";
            context.warn(Code::Incomplete, caveat);
        }
        if !flaky.is_empty() {
            let dropped = count(flaky.len(), "flaky test");
            context.warn(
                Code::Test,
                format!("dropped {dropped}; --keep-flaky keeps them"),
            );
        }
        Ok(written)
    }

    /// The tests to keep. Without the row of every test, none can be left out.
    fn choose(&self, report: &Report) -> Vec<usize> {
        match report.stopped {
            Some(_) => (0..report.suite.tests).collect(),
            None => reduction::choose(report, &self.built, Reduction::Greedy),
        }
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
        let hurried = self.built.with_stop(self.built.stop().earlier_by(replay));
        let tests = candidates.tests.as_slice();
        let flaky = Audit::new(&hurried, &tests, build, matrix).flaky(self.flaky_check)?;
        Ok(flaky
            .into_keys()
            .filter(|&test| test >= candidates.given)
            .collect())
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
