//! CondTest's tools: the instrumenter, the extractor and the reducers.
//!
//! Each builds with one backend. If the program has labels `GOAL_n`, they are its goals, unless the
//! goal is a call.

use std::path::Path;

use instrument::Source;

use super::goals::{Goals, Reducer};
use crate::coverage::GoalSet;
use crate::engine::{Built, Engine, Options, pass_on_warnings};
use crate::suite::Suite;
use crate::support::error::Result;
use crate::support::observer::Observer;
use crate::support::stop::Stop;
use crate::support::text;
use crate::task::Task;

/// The program with a label at each goal.
pub fn instrument(
    task: Task,
    options: Options,
    stop: &Stop,
    observer: &dyn Observer,
) -> Result<Vec<u8>> {
    let (engine, built) = build(task, options, stop);
    let labelled = Goals::new(&engine, &built)?.instrument()?;

    warn_of_expansion(&built.task, &labelled, observer);
    Ok(labelled)
}

/// The residual program for the goals that the file `covered` does not list, and that are not proved
/// unreachable if the options ask for proofs.
pub fn reduce(
    task: Task,
    reducer: Reducer,
    covered: Option<&Path>,
    options: Options,
    stop: &Stop,
    observer: &dyn Observer,
) -> Result<Vec<u8>> {
    let (engine, built) = build(task, options, stop);
    let goals = Goals::new(&engine, &built)?;

    let mut listed = GoalSet::default();
    if let Some(path) = covered {
        let unknown;
        (listed, unknown) = goals.read(path)?;
        if !unknown.is_empty() {
            let (path, names) = (path.display(), text::some_of(&unknown, 5));
            observer.warn(&format!("{path}: the program has no goal {names}"));
        }
    }

    if engine.options.attainable.is_some() {
        listed.add(&goals.unreachable(engine.options.attainable)?);
    }

    let residual = goals.reduce(reducer, &goals.open(&listed))?;
    warn_of_expansion(&built.task, &residual, observer);
    Ok(residual)
}

/// The goal file that lists what a suite covers.
pub fn extract(
    mut task: Task,
    suite: &Suite,
    options: Options,
    stop: &Stop,
    observer: &dyn Observer,
) -> Result<String> {
    task.data_model = task.data_model.or(suite.data_model());
    let (engine, built) = build(task, options, stop);
    let goals = Goals::new(&engine, &built)?;

    let report = engine.measure(&built, &suite.scan(stop)?, observer)?;
    pass_on_warnings(&report, observer);
    if report.stopped.is_some() {
        engine.stop.check()?;
    }

    let covered = report.matrix().map(|matrix| matrix.covered(report.scoring));
    Ok(goals.list(&covered.unwrap_or_default()))
}

fn build(task: Task, options: Options, stop: &Stop) -> (Engine, Built) {
    Engine::new(options.for_every_test().with_one_backend(), stop).build_labelled(task)
}

/// Says so if a rewriting has expanded macros for a data model that the user has not chosen.
fn warn_of_expansion(task: &Task, rewritten: &[u8], observer: &dyn Observer) {
    let has_macros = || Source::new(&task.source, "").needs_preprocessor();

    if task.data_model.is_none() && rewritten != task.source && has_macros() {
        let program = task.program.display();
        observer.warn(&format!(
            "{program}: its macros are expanded for ILP32; give -32 or -64 to choose"
        ));
    }
}
