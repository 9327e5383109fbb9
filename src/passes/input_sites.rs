//! Adds to the excerpts of a report where each input is read.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use model::coverage::{Frames, Matrix};
use model::error::Result;
use model::report::{InputSite, Report};

use super::excerpts::{SMALL_PROGRAM, tests_by_interest};
use super::places::source_map::SourceMap;
use crate::engine::BuiltTask;
use crate::replay::{Event, Mode, Observation, Subset, TestSource};

/// A slow test is traced for no longer than this, which shows its first inputs.
const TIME_LIMIT: Duration = Duration::from_millis(100);
/// The most tests that are traced, and the CPU time that they may take together.
const MOST_TESTS: usize = 300;
const MOST_SECONDS: f64 = 0.5;

/// A call that has read an input, and the C type that it asked for.
type InputCall = (Frames, &'static str);

/// Runs some tests again on the build that gave the score, and looks up the calls in their traces.
pub fn add_to_report(built: &BuiltTask, tests: &dyn TestSource, report: &mut Report) -> Result<()> {
    let Some((build, matrix)) = built.best(report) else {
        return Ok(());
    };
    let chosen = Subset {
        source: tests,
        tests: affordable_tests(report, matrix),
    };
    let Some(excerpts) = report.excerpts.as_mut().and_then(Arc::get_mut) else {
        return Ok(());
    };
    if chosen.tests.is_empty() || built.stop().requested() {
        return Ok(());
    }

    let session = built.session(&[build], Mode::TRACED);
    let runs = session.with_time_limit(TIME_LIMIT).observe(&chosen)?;
    let calls_of = |(test, run): (usize, Option<Observation>)| {
        let shown = excerpts.inputs.get(&test).map_or(0, Vec::len);
        Some((test, Vec::from_iter(input_calls(&run?).take(shown))))
    };
    let traces = Vec::from_iter(chosen.tests.into_iter().zip(runs).filter_map(calls_of));

    let calls = traces.iter().flat_map(|(_, calls)| calls);
    let mut open = HashSet::from_iter(calls.map(|&(call, _)| call));
    let source_map = SourceMap::new(built, build);
    let mut origins = source_map.without_lines(&open)?;
    if build.program.text().len() <= SMALL_PROGRAM {
        open.retain(|call| !origins.contains_key(call));
        origins.extend(source_map.by_lines(&open)?);
    }

    let mut numbers = HashMap::new();
    let mut number_of = |(call, c_type): InputCall| {
        let position = &origins.get(&call)?.position;
        Some(*numbers.entry((call, c_type)).or_insert_with(|| {
            excerpts.sites.push(InputSite {
                position: position.clone(),
                r#type: c_type.to_owned(),
            });
            excerpts.sites.len() - 1
        }))
    };
    for (test, calls) in traces {
        let sites = calls.into_iter().map(&mut number_of).collect();
        excerpts.reads.insert(test, sites);
    }
    Ok(())
}

fn input_calls(run: &Observation) -> impl Iterator<Item = InputCall> {
    run.trace.iter().filter_map(|event| match *event {
        Event::Input { call, function, .. } => Some((Frames::of_call(call), function.c_type)),
        Event::Slot(_) => None,
    })
}

/// The tests that a reader will look for first, of those that have read an input.
fn affordable_tests(report: &Report, matrix: &Matrix) -> Vec<usize> {
    let readers = matrix.tests().filter(|test| test.inputs_used > 0);
    let seconds: HashMap<usize, f64> = readers
        .map(|test| (test.index, test.cpu_seconds.min(TIME_LIMIT.as_secs_f64())))
        .collect();

    let mut left = MOST_SECONDS;
    let is_affordable = |test: &usize| {
        let cost = seconds.get(test).filter(|&&cost| cost <= left);
        cost.map(|cost| left -= cost).is_some()
    };
    let tests = tests_by_interest(report).into_iter();
    tests.filter(is_affordable).take(MOST_TESTS).collect()
}
