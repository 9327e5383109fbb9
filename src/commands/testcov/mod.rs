//! A run as TestCov does it: its log, its files and its result block, on suitecov's engine.

mod audit;
mod log;
mod outputs;
mod settings;

use std::sync::Arc;

use model::context::{Context, Observer};
use model::coverage::{Score, Scoring};
use model::error::{Blame, Error, Result};
use model::report::{Stopped, Verdict};
use model::suite::Suite;
use model::task::{Task, definition, property};
use serde::Serialize;

use super::request::{Outcome, Request};
use crate::engine::{Extent, Machine, Options};
use crate::report::testcov::block;
use log::Log;
use outputs::{Destinations, Outputs};
pub use settings::{ResultsFormat, Testcov};

/// How a run has ended.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Conclusion {
    /// The text for standard output. As in TestCov, it is empty if the arguments are wrong.
    pub result_block: String,
    /// TestCov would exit with 0.
    pub is_success: bool,
}

impl Outcome for Conclusion {
    fn is_negative(&self) -> bool {
        !self.is_success
    }
}

/// Whatever fails is written to TestCov's log, which takes the place of the context's observer.
impl Request for Testcov<'_> {
    type Outcome = Conclusion;

    fn run(mut self, context: &Context) -> Result<Conclusion> {
        // The log starts with what the caller has warned of, such as an idle flag.
        let earlier_warnings = context.warnings();
        let log = Arc::new(Log::new(self.verbose));
        let context = Context::new(log.clone()).with_stop(context.stop.clone());
        let failed = |result_block| Conclusion {
            result_block,
            is_success: false,
        };

        let (task, places) = match set_up(&mut self, &log, &earlier_warnings) {
            Ok(ready) => ready,
            Err(error) => {
                log.error(&error.to_string());
                return Ok(failed(String::new()));
            }
        };

        match validate(&self, &places, task, &log, &context) {
            Ok(conclusion) => return Ok(conclusion),
            Err(Error::Stopped) => log.info("Execution interrupted before any test ran"),
            Err(error) => log.error(&error.to_string()),
        }
        log.final_score(Score::default());

        if let Err(error) = places.write_nothing(&self) {
            log.error(&error.to_string());
        }
        Ok(failed(block(None, "ERROR")))
    }
}

fn set_up(
    settings: &mut Testcov,
    log: &Log,
    earlier_warnings: &[String],
) -> Result<(Task, Destinations)> {
    if !settings.goals.is_empty() {
        settings.options.criterion = property::from_argument(property::last_of(settings.goals))?;
    }

    // The suite's metadata never chooses the data model here.
    let is_c_file = !definition::is_definition(settings.program);
    let model = settings.model.or(is_c_file.then(Default::default));
    let mut task = Task::load(settings.program, model)?;
    task.data_model = Some(task.model());

    std::fs::metadata(settings.suite).about(settings.suite)?;
    let places = Destinations::claim(settings, &task)?;
    let log_file = settings.output.join("testcov.log");
    log.open(&log_file).about(&log_file)?;

    for warning in earlier_warnings {
        log.warning(warning);
    }
    if let Some(warning) = property::surplus_warning(settings.goals) {
        log.diagnostic(&warning);
    }
    drop_missing_formatter(&mut settings.options, log);
    Ok((task, places))
}

/// How many tests must run for the score and for the reduced suite.
fn extent(settings: &Testcov) -> Extent {
    let options = &settings.options;

    // Crashing tests could end the run before those that keep the reduced suite's score under TestCov's rule.
    let may_stop = options.scoring == Scoring::Testcov || options.criterion.is_call();

    match settings.reduction {
        Some(_) if !(may_stop && options.stop_early) => Extent::EveryRow,
        _ => options.extent(),
    }
}

/// Replaces a formatted backend by its plain twin if only `clang-format` is missing.
fn drop_missing_formatter(options: &mut Options, log: &Log) {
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
    settings: &Testcov,
    places: &Destinations,
    task: Task,
    log: &Log,
    context: &Context,
) -> Result<Conclusion> {
    let (suite, options) = (Suite::open(settings.suite)?, &settings.options);
    let (built, tests) = Machine::new(options).build_for(task, &suite, options, context)?;
    if let Some(command) = &settings.command_line {
        audit::log_command(command, log);
    }
    audit::log_inputs(&built, &tests, log)?;

    let report = built.measure(&tests, extent(settings), &[])?;
    audit::log_report(&report, &tests, log);
    log.final_score(report.coverage.score);

    let outputs = Outputs {
        settings,
        places,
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
