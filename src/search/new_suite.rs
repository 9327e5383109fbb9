//! Makes a suite of tests that were found: confirms them, reduces them, and prefers the stable ones.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use model::context::Context;
use model::coverage::{Ending, Matrix, Scoring, TestResult};
use model::diagnostic::Code;
use model::error::{Error, Result};
use model::report::{Report, Verdict, json};
use model::stop::Stop;
use model::suite::write::{Contents, NewTest, Provenance};
use model::suite::{Inputs, Suite, Tests};
use model::support::text::count;
use model::task::Task;
use serde::Serialize;

use super::spelling;
use crate::engine::{BuiltTask, Extent, Options, suite_warnings};
use crate::output::{OutputSuite, Saved};
use crate::passes::Pass;
use crate::passes::audit::{Audit, FlakyCheck, Perturbations};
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
#[derive(Clone)]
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
    /// The goals that only flaky tests have reached. The suite covers them if such tests are kept.
    pub flaky_goals: usize,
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
            flaky_goals: 0,
        }
    }

    /// Whether the error is not reached, or the output holds an earlier suite and not this one.
    pub(crate) fn falls_short(&self) -> bool {
        self.report.verdict == Verdict::Unknown || !self.written
    }

    /// Adds the attainable coverage to the report, if there is a `time` for it.
    pub(crate) fn add_attainable(&mut self, built: &BuiltTask, time: Option<Duration>) {
        if let Some(time) = time {
            let no_tests: &[Inputs] = &[];
            built.add_pass(Pass::Proofs(time), &no_tests, &mut self.report);
        }
    }
}

/// The few tests that cover all that some candidates do, by their indices.
#[derive(Default)]
pub struct ChosenTests {
    /// These tests cover all that the stable candidates do.
    stable: Vec<usize>,
    /// These tests cover the goals that are left, which rest on chance.
    flaky: Vec<usize>,
    flaky_goals: usize,
}

impl ChosenTests {
    /// The tests, in their order.
    pub fn tests(&self, keep_flaky: bool) -> Vec<usize> {
        let flaky = self.flaky.iter().filter(|_| keep_flaky);
        let tests = BTreeSet::from_iter(self.stable.iter().chain(flaky).copied());
        tests.into_iter().collect()
    }
}

/// Measures tests in memory, and writes the best of them.
pub struct SuiteWriter {
    /// If its stop comes, the tests are written unconfirmed, so that none is lost.
    built: BuiltTask,
    perturbations: Arc<Perturbations>,
}

impl SuiteWriter {
    pub fn new(built: &BuiltTask, flaky_check: FlakyCheck) -> Self {
        SuiteWriter {
            built: built.with_stop(built.stop().with_grace(GRACE)),
            perturbations: Arc::new(Perturbations::new(flaky_check)),
        }
    }

    /// The same writer, with the builds that a search has made to tell flaky tests.
    pub fn sharing(self, perturbations: Arc<Perturbations>) -> Self {
        SuiteWriter {
            perturbations,
            ..self
        }
    }

    /// The same writer, with the deadline that `limit` adds to its stop.
    pub fn until(self, limit: impl FnOnce(&Stop) -> Stop) -> Self {
        let built = self.built.with_stop(limit(self.built.stop()));
        SuiteWriter { built, ..self }
    }

    /// Replays tests. One that does not end, or does not count, is left out of the report unless it is given.
    pub fn measure(&self, candidates: &Candidates) -> Result<Report> {
        let counts = |ending: Ending| !ending.is_cut_off() && self.built.scoring.counts(ending);

        let mut report = self.built.quiet().replay_all(&candidates.tests)?;
        report.retain_rows(|row| row.test.index < candidates.given || counts(row.test.ending));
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
        let mut candidates = candidates.clone();
        spelling::respell(&self.built.quiet(), &mut candidates.tests, candidates.given)?;

        let (context, started) = (&self.built.context, Instant::now());
        let mut report = self.measure(&candidates)?;

        // The suite that is written needs one more pass.
        let hurried = self
            .built
            .with_stop(self.built.stop().earlier_by(started.elapsed()));
        let choice = self.choose_within(&hurried, &candidates, &report)?;

        let erring = tests_where(&report, |test| test.error_hit);
        let new_test = |test: usize| NewTest {
            inputs: &candidates.tests[test],
            covers_error: erring.contains(&test),
        };
        let slow = slow_given_tests(&candidates, &report, context);
        let chosen = BTreeSet::from_iter(choice.tests(suite.keep_flaky).into_iter().chain(slow));
        let chosen = Vec::from_iter(chosen.into_iter().map(new_test));
        let mut written = Written::save(&self.built, &chosen, date, output)?;
        if !suite.keep_flaky {
            written.flaky_dropped = choice.flaky.len();
        }
        written.flaky_goals = choice.flaky_goals;

        // If there was no time to validate the file, the candidates have shown the same score.
        if written.report.stopped.is_some() && written.flaky_dropped == 0 {
            report.suite = written.report.suite;
            written.report = report;
        }
        if written.report.stopped.is_some() {
            let caveat = "there was no time to confirm every test, so the suite may cover more than is reported";
            context.warn(Code::Incomplete, caveat);
        }
        let caveats = [chance_caveat(&written), crash_caveat(&written.report)];
        for caveat in caveats.into_iter().flatten() {
            context.warn(Code::Test, caveat);
        }
        Ok(written)
    }

    /// Chooses among candidates that `report` has measured. A flaky test never takes the place of a
    /// stable one.
    pub fn choose(&self, candidates: &Candidates, report: &Report) -> Result<ChosenTests> {
        self.choose_within(&self.built.quiet(), candidates, report)
    }

    /// The same, within the time that `built` has.
    fn choose_within(
        &self,
        built: &BuiltTask,
        candidates: &Candidates,
        report: &Report,
    ) -> Result<ChosenTests> {
        // Without the row of every test, none can be left out.
        let cover = |report: &Report| match report.stopped {
            Some(_) => Vec::from_iter(0..report.suite.tests),
            None => reduction::choose(report, built, Reduction::Greedy),
        };
        let best = BTreeSet::from_iter(cover(report));
        let mut choice = ChosenTests::default();

        // The other tests need a check only if one of the best is flaky.
        let mut flaky = self.flaky_tests(built, candidates, report, |test| best.contains(&test))?;
        if flaky.is_empty() {
            choice.stable.extend(best);
            return Ok(choice);
        }
        flaky.extend(self.flaky_tests(built, candidates, report, |test| !best.contains(&test))?);

        let mut of_stable = report.clone();
        of_stable.retain_rows(|row| !flaky.contains(&row.test.index));
        choice.stable = cover(&of_stable);
        choice.stable.retain(|test| !flaky.contains(test));

        if let Some((all, stable)) = report.matrix().zip(of_stable.matrix()) {
            let certain = stable.covered(report.scoring);
            let adding = all
                .counting(report.scoring)
                .filter(|row| row.goals.gain_over(&certain) > 0);
            choice.flaky = adding
                .map(|row| row.test.index)
                .filter(|test| best.contains(test))
                .collect();
            choice.flaky_goals = all.covered(report.scoring).gain_over(&certain);
        }
        Ok(choice)
    }

    /// Those of some tests that are flaky, and not the user's own.
    fn flaky_tests(
        &self,
        built: &BuiltTask,
        candidates: &Candidates,
        report: &Report,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Result<BTreeSet<usize>> {
        let mut report = report.clone();
        report.retain_rows(|row| row.test.index >= candidates.given && is_wanted(row.test.index));
        let has_rows = |(_, matrix): &(_, &Matrix)| !matrix.rows.is_empty();
        let Some((build, matrix)) = built.best(&report).filter(has_rows) else {
            return Ok(BTreeSet::new());
        };

        let tests = candidates.tests.as_slice();
        match Audit::new(built, &tests, build, matrix).flaky(&self.perturbations) {
            Err(Error::Stopped) => {
                let caveat = "there was no time to check the tests for flakiness";
                built.context.warn(Code::Incomplete, caveat);
                Ok(BTreeSet::new())
            }
            flaky => Ok(flaky?.into_keys().collect()),
        }
    }
}

/// The user's own tests that ran into the time limit. They all stay, as under another limit each may
/// cover more.
fn slow_given_tests(
    candidates: &Candidates,
    report: &Report,
    context: &Context,
) -> BTreeSet<usize> {
    let slow = tests_where(report, |test| {
        test.index < candidates.given && test.ending == Ending::Timeout && !test.proved_endless
    });

    if !slow.is_empty() {
        let tests = count(slow.len(), "test");
        let caveat = format!(
            "kept {tests} of --from that ran into the limit; with a longer --timeout the suite may cover more"
        );
        context.warn(Code::Test, caveat);
    }
    slow
}

/// Says how many goals rest on chance, if any do.
fn chance_caveat(written: &Written) -> Option<String> {
    let goals = match written.flaky_goals {
        0 => return None,
        1 => "1 goal rests on chance, as only flaky tests were found for it".to_owned(),
        many => format!("{many} goals rest on chance, as only flaky tests were found for them"),
    };

    Some(match written.flaky_dropped {
        0 => goals,
        tests => format!(
            "dropped {}: {goals}; --keep-flaky keeps them",
            count(tests, "flaky test")
        ),
    })
}

/// Says how many goals count only under our own rule, since `lint` objects to their tests.
fn crash_caveat(report: &Report) -> Option<String> {
    let matrix = report.matrix()?;
    let goals = (matrix.covered(report.scoring)).gain_over(&matrix.covered(Scoring::Testcov));

    (goals > 0).then(|| {
        format!(
            "for {}, no test was found whose ending counts with TestCov, so `lint` names those that crash or \
             do not end; --scoring testcov adds no such test",
            count(goals, "goal")
        )
    })
}

/// The tests of which something holds with any backend.
fn tests_where(report: &Report, holds: impl Fn(&TestResult) -> bool) -> BTreeSet<usize> {
    let tests = report.measured().flat_map(|(_, matrix)| matrix.tests());
    tests
        .filter(|test| holds(test))
        .map(|test| test.index)
        .collect()
}
