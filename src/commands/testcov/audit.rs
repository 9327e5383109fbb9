//! The lines of the log that let organisers audit a score.

use model::coverage::{Ending, Matrix, Row, Scoring};
use model::error::Result;
use model::report::{Report, Status, Stopped, Verdict};
use model::suite::Tests;
use model::support::text::{count, one_line, quoted};
use model::task::property;
use sha2::Sha256;

use super::log::{Log, LogLevel};
use crate::commands::lint;
use crate::engine::BuiltTask;

/// The most tests of one kind that are named on standard error. The log file names them all.
const MOST_NAMED: usize = 20;

/// Logs the shell command that repeats the run.
pub fn log_command(command: &str, log: &Log) {
    let folder = std::env::current_dir().unwrap_or_default();
    let folder = folder.to_string_lossy();
    let folder = shlex::try_quote(&folder).unwrap_or_default();
    let line = format!("To repeat this run: cd {folder} && {command}");
    log.info(&one_line(&line));
}

/// Logs what is about to be measured, and with what.
pub fn log_inputs(built: &BuiltTask, tests: &Tests, log: &Log) -> Result<()> {
    let (task, suite) = (&built.task, tests.suite);
    let suite_hash = suite.digest::<Sha256>()?;

    let (version, scoring) = (env!("CARGO_PKG_VERSION"), built.scoring);
    log.info(&format!(
        "testcov (suitecov) {version}, scoring rule: {scoring}"
    ));
    let goal = property::specification(&built.criterion);
    log.info(&format!("Goal: {goal}, data model: {}", task.model()));

    let program = quoted(&task.program.to_string_lossy());
    let program_hash = task.digest::<Sha256>();
    log.info(&format!("Program {program} has SHA-256 {program_hash}"));
    let suite = quoted(&suite.path().to_string_lossy());
    log.info(&format!("Test suite {suite} has SHA-256 {suite_hash}"));
    log.debug(&format!("Tests in suite: {}", tests.list.len()));

    for build in built.distinct() {
        let compiler = quoted(&build.executable.facts.compiler);
        log.info(&format!("Backend {}: {compiler}", build.backend));
    }
    Ok(())
}

/// Logs how the result came about, and where TestCov 3.7 would have judged otherwise.
pub fn log_report(report: &Report, tests: &Tests, log: &Log) {
    log_backends(report, log);

    let (Some(matrix), Some(best)) = (report.matrix(), report.coverage.backend) else {
        return;
    };

    if let Some(isolation) = report.isolation {
        log.info(&format!("Result of backend {best}, isolation: {isolation}"));
    }
    if let Some(why) = lint::refusal(tests) {
        log.info(&format!("TestCov 3.7 would refuse this suite: {why}"));
    }
    log_tests(report, matrix, tests, log);

    match (report.stopped, matrix.error_test()) {
        (Some(Stopped::Signal), _) => log.info("Execution interrupted by user"),
        (Some(Stopped::Budget), _) => log.info("Stopping. The budget ran out"),
        (Some(Stopped::ScoreSettled), _) => log.info("Stopping. No test can change the result"),
        (Some(Stopped::FullCoverage), _) => log.info("Stopping. Achieved full coverage"),
        (_, Some(test)) if report.is_call() => {
            let name = quoted(&test.name);
            log.info(&format!("Stopping. Error found for test {name}"));
        }
        _ => {}
    }
}

fn log_backends(report: &Report, log: &Log) {
    for backend in &report.backends {
        let name = backend.name;
        match (backend.status, &backend.message) {
            // BenchExec takes a line that starts with ERROR for the verdict.
            (Status::Failed, Some(why)) if report.verdict == Verdict::Error => {
                log.error(&format!("Backend {name} failed: {why}"));
            }
            (_, Some(why)) => log.warning(&format!("Backend {name} is left out: {why}")),
            (Status::Reused, _) => {
                let twin = name.plain();
                log.info(&format!("Backend {name} has the same tokens as {twin}"));
            }
            _ => {}
        }
    }
}

/// Names the tests that count only here, and those that do not count.
fn log_tests(report: &Report, matrix: &Matrix, tests: &Tests, log: &Log) {
    let counted_leniently = |Row { test, .. }: &Row| {
        let dropped = tests.list[test.index].dropped_by_testcov;
        let why = dropped.unwrap_or("it has a value that TestCov 3.7 rejects");
        let name = quoted(&test.name);
        format!("Counted only because more is read than in TestCov 3.7: {name}: {why}")
    };
    let lenient = matrix
        .counting(report.scoring)
        .filter(|row| row.test.lenient);
    name_some(lenient.map(counted_leniently), log);

    let is_uncounted = |row: &&Row| {
        !report.scoring.counts(row.test.ending) && row.test.ending != Ending::Unfinished
    };
    let aborted = |Row { test, .. }: &Row| {
        let (name, ending) = (quoted(&test.name), quoted(&test.ending_in_words()));
        format!("Aborted execution for test {name}: {ending}")
    };
    let uncounted = Vec::from_iter(matrix.rows.iter().filter(is_uncounted));
    name_some(uncounted.iter().copied().map(aborted), log);

    if !uncounted.is_empty() {
        let (tests, rule) = (count(uncounted.len(), "test"), report.scoring);
        log.info(&format!(
            "Not counted under the rule {rule}: {tests}, named above as aborted. {}",
            result_with_every_test(report)
        ));
    }
}

/// Says what the result would be if every test counted.
fn result_with_every_test(report: &Report) -> String {
    // A test that has entered the error function counts however it ends.
    if report.is_call() {
        return "With them the result would be the same".to_owned();
    }

    let best = report.best_score(Scoring::Reached);
    let may_be_more = report.stopped.is_some() && !best.is_full();
    let bound = if may_be_more { "at least " } else { "" };
    format!("With them (--scoring reached) coverage would be {bound}{best}")
}

fn name_some(lines: impl Iterator<Item = String>, log: &Log) {
    let mut lines = lines.peekable();
    for line in lines.by_ref().take(MOST_NAMED) {
        log.info(&line);
    }

    if lines.peek().is_some() {
        log.info("More such tests are named in testcov.log");
    }
    log.append(LogLevel::Info, lines);
}
