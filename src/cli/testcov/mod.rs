//! The `testcov` front end: TestCov's flags, log, files and exit codes on suitecov's engine.

mod arguments;
mod log;
mod outputs;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use crate::coverage::Score;
use crate::engine::Engine;
use crate::replay::Ending;
use crate::report::testcov::block;
use crate::report::{Report, Status, Stopped, Verdict};
use crate::suite::{Suite, Tests};
use crate::support::error::{Context, Error, Result};
use crate::support::stop::Stop;
use crate::support::text::quoted;
use crate::task::{Task, definition, property};
use arguments::Arguments;
use log::{Level, Log};
use outputs::Outputs;

/// Tests that are named one by one on standard error. The log file names them all.
const NAMED: usize = 20;

pub fn main() -> ExitCode {
    let arguments = Arguments::parse_from(super::arguments::command_line()).expanded();
    let (Some(program), Some(suite), false) =
        (&arguments.file, &arguments.test_suite, arguments.version)
    else {
        let _ = writeln!(std::io::stdout(), "{}", env!("CARGO_PKG_VERSION"));
        return ExitCode::SUCCESS;
    };
    super::end_on_panic(1);
    let mut log = Log::new(arguments.verbose);
    // As in TestCov, there is no result block if the arguments themselves are wrong.
    let (engine, task) = match set_up(&arguments, program, suite, &mut log) {
        Ok(ready) => ready,
        Err(error) => {
            log.write(Level::Error, &error.to_string());
            return ExitCode::FAILURE;
        }
    };
    let (text, success) = run(&arguments, &engine, task, suite, &mut log).unwrap_or_else(|error| {
        match error {
            Error::Stopped => log.write(Level::Info, "Execution interrupted before any test ran"),
            _ => log.write(Level::Error, &error.to_string()),
        }
        log.final_score(Score::default());
        if let Err(error) = outputs::write_results(&arguments, None, &[]) {
            log.write(Level::Error, &error.to_string());
        }
        (block(None, "ERROR"), false)
    });
    let _ = std::io::stdout().write_all(text.as_bytes());
    if success {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn set_up(
    arguments: &Arguments,
    program: &Path,
    suite: &Path,
    log: &mut Log,
) -> Result<(Engine, Task)> {
    let stop = Stop::on_signals()?;
    let mut options = arguments.options(property::from_argument(&arguments.goal)?);
    // The suite's metadata never chooses the data model here.
    let model = arguments
        .model
        .get()
        .or((!definition::is_definition(program)).then(Default::default));
    let mut task = Task::load(program, model)?;
    task.data_model = Some(task.model());
    std::fs::metadata(suite).about(suite)?;
    let output = &arguments.output;
    std::fs::create_dir_all(output)
        .and_then(|()| log.open(&output.join("testcov.log")))
        .about(output)?;
    let toolchain = options.toolchain();
    for backend in options
        .backends
        .iter_mut()
        .filter(|backend| toolchain.lacks(backend.plain()).is_none())
    {
        if let Some(missing) = toolchain.lacks(*backend) {
            log.write(
                Level::Warning,
                &format!("Going on without --format: {missing}"),
            );
            *backend = backend.plain();
        }
    }
    Ok((Engine::new(options, &stop), task))
}

/// Returns the result block, and whether the exit status is 0.
fn run(
    arguments: &Arguments,
    engine: &Engine,
    task: Task,
    suite: &Path,
    log: &mut Log,
) -> Result<(String, bool)> {
    let suite = Suite::open(suite)?;
    let (built, tests) = engine.prepare(task, &suite)?;
    audit_inputs(engine, &built.task, &tests, log)?;
    for build in built.distinct() {
        log.write(
            Level::Info,
            &format!(
                "Backend {}: {}",
                build.backend,
                quoted(&build.executable.facts.compiler)
            ),
        );
    }
    let mut last = None;
    let report = engine.measure_with_progress(&built, &tests, &mut |progress| {
        if last.replace(progress.score) != Some(progress.score) {
            log.score(progress.score);
        }
    })?;
    describe(&report, &tests, log);
    log.final_score(report.coverage.score);

    let written = Outputs {
        arguments,
        engine,
        built: &built,
        tests: &tests,
        report: &report,
    }
    .write(log);
    if let Err(error) = &written {
        log.write(Level::Error, &error.to_string());
    }
    let result = match (report.verdict, report.stopped) {
        (Verdict::True, Some(Stopped::Signal)) => "ERROR (TRUE)".to_owned(),
        (_, Some(Stopped::Signal)) => "ERROR".to_owned(),
        (verdict, _) => verdict.to_string(),
    };
    Ok((
        block(Some(&report), &result),
        written.is_ok() && !result.starts_with("ERROR"),
    ))
}

/// What organisers need to audit a score.
fn audit_inputs(engine: &Engine, task: &Task, tests: &Tests, log: &mut Log) -> Result<()> {
    let (options, suite) = (&engine.options, tests.suite);
    for line in [
        format!(
            "testcov (suitecov) {}, scoring rule: {}",
            env!("CARGO_PKG_VERSION"),
            options.scoring
        ),
        format!(
            "Goal: {}, data model: {}",
            property::specification(&options.criterion),
            task.model()
        ),
        format!(
            "Program {} has SHA-256 {}",
            quoted(&task.program.to_string_lossy()),
            task.digest::<sha2::Sha256>()
        ),
        format!(
            "Test suite {} has SHA-256 {}",
            quoted(&suite.path().to_string_lossy()),
            suite.digest::<sha2::Sha256>()?
        ),
    ] {
        log.write(Level::Info, &line);
    }
    log.write(
        Level::Debug,
        &format!("Tests in suite: {}", tests.list.len()),
    );
    Ok(())
}

fn describe(report: &Report, tests: &Tests, log: &mut Log) {
    for backend in &report.backends {
        match (backend.status, &backend.message) {
            // BenchExec takes a line that starts with ERROR for the verdict.
            (Status::Failed, Some(why)) if report.verdict == Verdict::Error => log.write(
                Level::Error,
                &format!("Backend {} failed: {why}", backend.name),
            ),
            (_, Some(why)) => log.write(
                Level::Warning,
                &format!("Backend {} is left out: {why}", backend.name),
            ),
            (Status::Reused, _) => log.write(
                Level::Info,
                &format!(
                    "Backend {} has the same tokens as {}",
                    backend.name,
                    backend.name.plain()
                ),
            ),
            _ => {}
        }
    }
    report
        .warnings
        .iter()
        .for_each(|warning| log.write(Level::Warning, warning));
    let (Some(matrix), Some(best)) = (report.matrix(), report.coverage.backend) else {
        return;
    };
    if let Some(isolation) = report.isolation {
        log.write(
            Level::Info,
            &format!("Result of backend {best}, isolation: {isolation}"),
        );
    }
    let whole_suite = match &tests.suite.metadata {
        Ok(metadata) if metadata.missing().is_empty() => {
            (!tests.suite.is_zip()).then_some("it is not a zip file")
        }
        _ => Some("its metadata is not valid"),
    };
    if let Some(why) = whole_suite {
        log.write(
            Level::Info,
            &format!("TestCov 3.7 would refuse this suite: {why}"),
        );
    }
    let lenient = matrix
        .counting(report.scoring)
        .filter(|row| row.test.lenient)
        .map(|row| {
            let why = tests.list[row.test.index]
                .dropped_by_testcov
                .unwrap_or("it has a value that TestCov 3.7 rejects");
            format!(
                "Counted only because more is read than in TestCov 3.7: {}: {why}",
                quoted(&row.test.name)
            )
        });
    name_some(lenient, log);
    let uncounted =
        matrix.rows.iter().map(|row| &row.test).filter(|test| {
            !report.scoring.counts(test.ending) && test.ending != Ending::Unfinished
        });
    name_some(
        uncounted.map(|test| {
            format!(
                "Aborted execution for test {}: {}",
                quoted(&test.name),
                quoted(&test.ending_in_words())
            )
        }),
        log,
    );
    match (report.stopped, matrix.error_test()) {
        (Some(Stopped::Signal), _) => log.write(Level::Info, "Execution interrupted by user"),
        (Some(Stopped::Budget), _) => log.write(Level::Info, "Stopping. The budget ran out"),
        (Some(Stopped::FullCoverage), _) => {
            log.write(Level::Info, "Stopping. Achieved full coverage")
        }
        (_, Some(test)) if report.is_call() => log.write(
            Level::Info,
            &format!("Stopping. Error found for test {}", quoted(&test.name)),
        ),
        _ => {}
    }
}

fn name_some(lines: impl Iterator<Item = String>, log: &mut Log) {
    let mut lines = lines.peekable();
    lines
        .by_ref()
        .take(NAMED)
        .for_each(|line| log.write(Level::Info, &line));
    if lines.peek().is_some() {
        log.write(Level::Info, "More such tests are named in testcov.log");
    }
    log.append(Level::Info, lines);
}
