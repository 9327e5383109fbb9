//! Generates tests for a task, and finds those that show a defect.
//!
//! The [`survey`] runs many tests and notes the suspicious ones. Each suspicion then has a module
//! that shrinks its test and confirms it in fresh runs. Only what is confirmed is a finding.

mod faults;
mod proofs;
mod runner;
mod shrinking;
mod survey;
mod triviality;
mod uninitialised;

use std::time::{Duration, Instant};

use model::coverage::Scoring;
use model::diagnostic::{Code, Diagnostic};
use model::error::{Error, Result};

use super::definition::Claims;
use super::finding;
use crate::build::{Build, Purpose};
use crate::engine::BuiltTask;
use crate::search::Exploration;
use proofs::SearchProofs;
use runner::Runner;
use survey::Survey;

/// A test may take as long as the search, within these bounds.
const LEAST_TEST_TIME: Duration = Duration::from_millis(100);
const MOST_TEST_TIME: Duration = Duration::from_secs(3);
/// Many tests recurse without end or ask for a huge array, and a small stack ends them soon.
const MOST_STACK_BYTES: u64 = 16 << 20;

/// Tests that sleep use no CPU time. So a search is given up after this much wall time, plus
/// [`PATIENCE`] times its own time and that of its builds.
const LEAST_WALL_TIME: Duration = Duration::from_secs(30);
const PATIENCE: u32 = 10;

/// Searches with the first backend that built the task, for about `time` of CPU time. If this task
/// cannot be searched, that is a finding.
pub fn run(built: &BuiltTask, claims: &Claims, time: Duration) -> Result<Vec<Diagnostic>> {
    let program = &built.task.program;
    let not_searched = |cause: &str| {
        let message = format!("cannot be searched: {cause}");
        Ok(vec![finding::at(program, 1, Code::NotSearched, message)])
    };

    let started = Instant::now();
    let builds = match Builds::new(built) {
        Err(error @ Error::Input(_)) => return not_searched(&error.seen_from(program)),
        builds => builds?,
    };

    let expected_time = time.saturating_add(started.elapsed());
    let wall_time = LEAST_WALL_TIME.saturating_add(expected_time.saturating_mul(PATIENCE));
    let hurried = for_short_tests(built, time).with_budget(Some(wall_time));
    let runner = Runner::new(&hurried, built.first()?, &builds.sanitized);
    let mut exploration = Exploration::new(&hurried, runner.ordinary, &builds.guided);
    let prover = SearchProofs::new(built, time);
    let findings = find(&runner, &mut exploration, &prover, claims, time);

    // Tests that a signal has cut short would make the task look sound.
    built.stop().check()?;
    match findings {
        Err(Error::Stopped) => not_searched("its tests take too long"),
        Err(error) => not_searched(&error.seen_from(program)),
        findings => findings,
    }
}

/// The builds that every search needs, besides the ordinary one.
struct Builds {
    guided: Build,
    sanitized: Build,
}

impl Builds {
    fn new(built: &BuiltTask) -> Result<Builds> {
        let ordinary = built.first()?;
        let rebuild = |purpose| built.rebuild(ordinary, purpose);

        Ok(Builds {
            guided: rebuild(Purpose::Distances)?,
            sanitized: match rebuild(Purpose::Faults) {
                // An older compiler cannot fill local variables.
                Err(Error::Input(_)) => rebuild(Purpose::Sanitizers)?,
                build => build?,
            },
        })
    }
}

fn find(
    runner: &Runner,
    exploration: &mut Exploration,
    prover: &SearchProofs,
    claims: &Claims,
    time: Duration,
) -> Result<Vec<Diagnostic>> {
    let survey = Survey::take(runner, exploration, time)?;

    let mut findings = Vec::new();
    findings.extend(faults::reached_error(runner, &survey, claims)?);
    findings.extend(faults::sanitizer_reports(runner, &survey, claims)?);
    findings.extend(uninitialised::find(runner, &survey, claims)?);
    findings.extend(triviality::find(runner, exploration, prover, claims)?);
    if !survey.reaches_error {
        findings.extend(prover.unreachable_error(claims)?);
    }
    Ok(findings)
}

fn for_short_tests(built: &BuiltTask, search_time: Duration) -> BuiltTask {
    let mut limits = built.limits;
    let test_time = search_time.clamp(LEAST_TEST_TIME, MOST_TEST_TIME);
    limits.time = Some(limits.time.map_or(test_time, |own| own.min(test_time)));
    limits.stack_bytes = limits.stack_bytes.min(MOST_STACK_BYTES);

    // A test that crashes is of interest here.
    built.with_limits(limits).with_scoring(Scoring::Reached)
}
