//! Writes each input as the value that its call gets, so that every validator reads it alike.
//!
//! A test from the walk or from another tester may have 4294967295 for a `char`, or a spelling that
//! TestCov rejects.

use std::borrow::Cow;

use model::error::Result;
use model::suite::Inputs;
use model::suite::value::{self, InputFunction, Value};
use model::task::DataModel;

use super::archive::TIME_LIMIT;
use crate::build::Build;
use crate::engine::BuiltTask;
use crate::passes::trace;
use crate::replay::{Flow, Mode, Subset};

/// A text as it is best written for a function. `None` if the function cannot read it.
pub fn plain<'t>(
    text: &'t str,
    function: &InputFunction,
    model: DataModel,
) -> Option<Cow<'t, str>> {
    let (value, reading) = function.value(text, model)?;
    let is_as_written = match value {
        Value::String("") => return Some("\"\"".into()),
        Value::String(_) => return Some(text.into()),
        Value::Signed(number) => value::integer_of(text) == Some(number),
        Value::Unsigned(number) => value::integer_of(text) == i128::try_from(number).ok(),
        Value::Float(_) | Value::Double(_) => true,
    };

    Some(if is_as_written && !reading.lenient && !reading.saturated {
        text.into()
    } else {
        value.to_string().into()
    })
}

/// The calls that read a test's inputs on one build.
type InputCalls = Vec<&'static InputFunction>;

/// Rewrites the tests that need it. Backends may read an input by different calls, so one of the first
/// `given` tests, which must keep all that they cover, changes only where they agree. After a stop, some
/// tests stay as they are.
pub fn respell(built: &BuiltTask, tests: &mut [Inputs], given: usize) -> Result<()> {
    let builds = Vec::from_iter(built.distinct());
    let Some(first) = builds.first() else {
        return Ok(());
    };
    let model = first.executable.model;

    let functions = Vec::from_iter(first.executable.input_functions());
    let is_plain = |text: &str| {
        let is_plain_for = |function| plain(text, function, model).as_deref() == Some(text);
        !text.is_empty() && functions.iter().copied().all(is_plain_for)
    };
    let odd = Vec::from_iter((0..tests.len()).filter(|&test| !tests[test].iter().all(is_plain)));
    if odd.is_empty() {
        return Ok(());
    }

    let calls = builds.iter().map(|build| calls(built, build, tests, &odd));
    let calls: Vec<Vec<Option<InputCalls>>> = calls.collect::<Result<_>>()?;
    for (nth, &test) in odd.iter().enumerate() {
        let of_builds: Vec<&InputCalls> =
            calls.iter().filter_map(|all| all[nth].as_ref()).collect();
        if !of_builds.is_empty() {
            tests[test] = respelled(&tests[test], &of_builds, model, test < given);
        }
    }
    Ok(())
}

/// The calls of each chosen test that comes to its end.
fn calls(
    built: &BuiltTask,
    build: &Build,
    tests: &[Inputs],
    chosen: &[usize],
) -> Result<Vec<Option<InputCalls>>> {
    let subset = Subset {
        source: &tests,
        tests: chosen.to_vec(),
    };
    let mut calls = vec![None; chosen.len()];

    let mut session = built
        .session(&[build], Mode::TRACED)
        .with_time_limit(TIME_LIMIT);
    session.run(&subset, &mut |_, nth, run| {
        let reads = trace::reads(build, &tests[chosen[nth]], &run);
        let own: InputCalls = reads.map(|read| read.function).collect();

        let is_whole = !run.ending.is_cut_off() && own.len() >= run.inputs_used as usize;
        calls[nth] = is_whole.then_some(own);
        Flow::Continue
    })?;
    Ok(calls)
}

/// A test ends before the first input that no build reads.
fn respelled(
    test: &Inputs,
    of_builds: &[&InputCalls],
    model: DataModel,
    must_agree: bool,
) -> Inputs {
    let mut inputs = Inputs::default();

    for (at, text) in test.iter().enumerate() {
        let functions = of_builds.iter().filter_map(|calls| calls.get(at));
        let mut spellings = functions.filter_map(|function| plain(text, function, model));
        let Some(first) = spellings.next() else {
            break;
        };

        let is_disputed = must_agree && spellings.any(|other| other != first);
        inputs.push(if is_disputed { text } else { &first });
    }
    inputs
}
