//! Generates tests for a task, and finds those that show a defect.
//!
//! The [`survey`] runs many tests and notes the suspicious ones. Each suspicion then has a module
//! that shrinks its test and confirms it in fresh runs. Only what is confirmed is a finding.

mod faults;
mod runner;
mod shrinking;
mod survey;
mod triviality;
mod uninitialised;

use std::time::Duration;

use super::definition::Claims;
use super::finding::Finding;
use crate::build::Purpose;
use crate::coverage::Scoring;
use crate::engine::{Built, Engine};
use crate::generate::Exploration;
use crate::support::error::Result;
use runner::Runner;
use survey::Survey;

/// A test may take as long as the search, within these bounds.
const LEAST_TEST_TIME: Duration = Duration::from_millis(100);
const MOST_TEST_TIME: Duration = Duration::from_secs(3);
/// Many tests recurse without end or ask for a huge array, and a small stack ends them soon.
const MOST_STACK_BYTES: u64 = 16 << 20;

/// Searches with the first backend that built the task, for about `time` of CPU time.
pub fn run(
    built: &Built,
    claims: &Claims,
    engine: &Engine,
    time: Duration,
) -> Result<Vec<Finding>> {
    let engine = for_short_tests(engine, time);
    let ordinary = built.first()?;
    let guided = engine.rebuild(&built.task, ordinary, Purpose::Distances)?;
    let runner = Runner::new(&engine, &built.task, ordinary)?;

    let mut exploration = Exploration::new(&engine, ordinary, &guided);
    let survey = Survey::take(&runner, &mut exploration, time)?;

    let mut findings = Vec::new();
    findings.extend(faults::reached_error(&runner, &survey, claims)?);
    findings.extend(faults::sanitizer_reports(&runner, &survey, claims)?);
    findings.extend(uninitialised::find(&runner, &survey, claims)?);
    findings.extend(triviality::find(&runner, &mut exploration, claims)?);

    // Tests that a signal has cut short would make the task look sound.
    engine.stop.check()?;
    Ok(findings)
}

fn for_short_tests(engine: &Engine, search_time: Duration) -> Engine {
    let mut engine = engine.clone();
    // A test that crashes is of interest here.
    engine.options.scoring = Scoring::Reached;

    let limits = &mut engine.options.limits;
    let test_time = search_time.clamp(LEAST_TEST_TIME, MOST_TEST_TIME);
    limits.time = Some(limits.time.map_or(test_time, |own| own.min(test_time)));
    limits.stack_bytes = limits.stack_bytes.min(MOST_STACK_BYTES);
    engine
}
