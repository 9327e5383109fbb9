//! A run as TestCov does it: its log, its files and its result block, on suitecov's engine.

mod audit;
mod log;
mod outputs;
mod settings;

use crate::coverage::{Score, Scoring};
use crate::engine::{Engine, Options};
use crate::report::testcov::block;
use crate::report::{Stopped, Verdict};
use crate::suite::Suite;
use crate::support::error::{Context, Error, Result};
use crate::support::stop::Stop;
use crate::task::{Task, definition, property};
use log::{Level, Log};
use outputs::{Outputs, Places};
pub use settings::{Reduction, ResultsFormat, Settings};

/// How a run has ended.
pub struct Conclusion {
    /// The text for standard output.
    pub result_block: String,
    pub is_success: bool,
}

/// Validates a suite. Whatever fails is written to the log.
pub fn run(settings: &Settings) -> Conclusion {
    let mut log = Log::new(if settings.verbose {
        Level::Debug
    } else {
        Level::Info
    });

    // As in TestCov, there is no result block if the arguments themselves are wrong.
    let (engine, task, places) = match set_up(settings, &mut log) {
        Ok(ready) => ready,
        Err(error) => {
            log.error(&error.to_string());
            return Conclusion {
                result_block: String::new(),
                is_success: false,
            };
        }
    };

    validate(settings, &places, &engine, task, &mut log).unwrap_or_else(|error| {
        match error {
            Error::Stopped => log.info("Execution interrupted before any test ran"),
            _ => log.error(&error.to_string()),
        }
        log.final_score(Score::default());

        if let Err(error) = places.write_nothing(settings) {
            log.error(&error.to_string());
        }
        Conclusion {
            result_block: block(None, "ERROR"),
            is_success: false,
        }
    })
}

fn set_up(settings: &Settings, log: &mut Log) -> Result<(Engine, Task, Places)> {
    let stop = Stop::on_signals()?;
    let mut options = Options {
        criterion: property::from_argument(property::last_of(settings.goals))?,
        ..settings.options.clone()
    };

    // The suite's metadata never chooses the data model here.
    let is_c_file = !definition::is_definition(settings.program);
    let model = settings.model.or(is_c_file.then(Default::default));
    let mut task = Task::load(settings.program, model)?;
    task.data_model = Some(task.model());

    std::fs::metadata(settings.suite).about(settings.suite)?;
    let places = Places::claim(settings, &task)?;
    let log_file = settings.output.join("testcov.log");
    log.open(&log_file).about(&log_file)?;

    if let Some(warning) = property::surplus_warning(settings.goals) {
        log.warning(&warning);
    }
    drop_missing_formatter(&mut options, log);

    // Crashing tests could end the run before those that keep the reduced suite's score under TestCov's rule.
    options.stop_early &= options.scoring == Scoring::Testcov
        || options.criterion.is_call()
        || settings.reduction == Reduction::None;
    Ok((Engine::new(options, &stop), task, places))
}

/// Replaces a formatted backend by its plain twin if only `clang-format` is missing.
fn drop_missing_formatter(options: &mut Options, log: &mut Log) {
    let toolchain = options.toolchain();

    for backend in &mut options.backends {
        if toolchain.lacks(backend.plain()).is_none()
            && let Some(missing) = toolchain.lacks(*backend)
        {
            log.warning(&format!("Going on without --format: {missing}"));
            *backend = backend.plain();
        }
    }
}

fn validate(
    settings: &Settings,
    places: &Places,
    engine: &Engine,
    task: Task,
    log: &mut Log,
) -> Result<Conclusion> {
    let suite = Suite::open(settings.suite)?;
    let (built, tests) = engine.prepare(task, &suite)?;
    audit::log_inputs(&engine.options, &built, &tests, log)?;

    let mut last_score = None;
    let report = engine.measure_with_progress(&built, &tests, &mut |progress| {
        if last_score.replace(progress.score) != Some(progress.score) {
            log.score(progress.score);
        }
    })?;
    audit::log_report(&report, &tests, log);
    log.final_score(report.coverage.score);

    let outputs = Outputs {
        settings,
        places,
        engine,
        built: &built,
        tests: &tests,
        report: &report,
    };
    let written = outputs.write(log);
    if let Err(error) = &written {
        log.error(&error.to_string());
    }

    let was_signalled = report.stopped == Some(Stopped::Signal);
    let result = match report.verdict {
        Verdict::True if was_signalled => "ERROR (TRUE)".to_owned(),
        _ if was_signalled => "ERROR".to_owned(),
        verdict => verdict.to_string(),
    };
    Ok(Conclusion {
        result_block: block(Some(&report), &result),
        is_success: written.is_ok() && !was_signalled && report.verdict != Verdict::Error,
    })
}
