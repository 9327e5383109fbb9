//! Adds to the excerpts of a report where each input is read.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use model::coverage::{Frames, Matrix};
use model::error::Result;
use model::report::{Excerpts, InputSite, Report};

use super::excerpts::{SMALL_PROGRAM, tests_by_interest};
use super::places::source_map::SourceMap;
use crate::build::{Build, Purpose};
use crate::engine::BuiltTask;
use crate::replay::{Event, Mode, Observation, Subset, TestSource};

/// A slow test is traced for no longer than this, which shows its first inputs.
const TIME_LIMIT: Duration = Duration::from_millis(100);
/// The most tests that are traced, and the CPU time that they may take together.
const MOST_TESTS: usize = 300;
const MOST_SECONDS: f64 = 0.5;
/// Tests that sleep take no CPU time, so their tracing ends after this wall time.
const MOST_WALL_TIME: Duration = Duration::from_secs(5);

/// Runs some tests again, and looks up the calls in their traces. The build that gave the score mostly
/// tells where those are. If it does not, a small program is built for tracing.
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

    let mut traces = trace_shown_inputs(built, build, &chosen, excerpts)?;
    let calls = HashSet::from_iter(traces.values().flatten().map(|read| read.call));
    let origins = SourceMap::new(built, build).without_lines(&calls)?;

    let mut sites = None;
    if origins.len() < calls.len() && build.program.text().len() <= SMALL_PROGRAM {
        let traced = built.quiet().rebuild(build, Purpose::Trace)?;
        traces = trace_shown_inputs(built, &traced, &chosen, excerpts)?;
        sites = Some(traced.legend.sites);
    }
    let position_of = |read: &InputRead| match &sites {
        None => Some(&origins.get(&read.call)?.position),
        Some(sites) => Some(&sites.get(read.site?)?.position),
    };

    let mut numbers = HashMap::new();
    let mut number_of = |read: InputRead| {
        let site = InputSite {
            position: position_of(&read)?.clone(),
            r#type: read.c_type.to_owned(),
        };
        Some(*numbers.entry(site).or_insert_with_key(|site| {
            excerpts.sites.push(site.clone());
            excerpts.sites.len() - 1
        }))
    };
    for (test, reads) in traces {
        let numbered = reads.into_iter().map(&mut number_of).collect();
        excerpts.reads.insert(test, numbered);
    }
    Ok(())
}

/// The reading of one input. Only a build for tracing tells its site.
struct InputRead {
    call: Frames,
    site: Option<usize>,
    c_type: &'static str,
}

/// For each test, by its index, how the inputs that the excerpts show are read.
fn trace_shown_inputs(
    built: &BuiltTask,
    build: &Build,
    chosen: &Subset,
    excerpts: &Excerpts,
) -> Result<BTreeMap<usize, Vec<InputRead>>> {
    let built = built.with_budget(Some(MOST_WALL_TIME));
    let session = built.session(&[build], Mode::TRACED);
    let runs = session.with_time_limit(TIME_LIMIT).observe(chosen)?;

    let read_of = |event: Event| match event {
        Event::Input {
            site,
            call,
            function,
        } => Some(InputRead {
            call: Frames::of_call(call),
            site,
            c_type: function.c_type,
        }),
        Event::Slot(_) => None,
    };
    let reads_of = |(&test, run): (&usize, Option<Observation>)| {
        let shown = excerpts.inputs.get(&test).map_or(0, Vec::len);
        let reads = run?.trace.into_iter().filter_map(read_of);
        Some((test, reads.take(shown).collect()))
    };
    Ok(chosen.tests.iter().zip(runs).filter_map(reads_of).collect())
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
