//! Lists the tasks for each goal of a batch, and says so if tasks and suites do not meet.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use instrument::Criterion;
use model::context::Context;
use model::diagnostic::{Code, Diagnostic};
use model::error::{Error, Result};
use model::support::text;
use model::task::definition::Definition;
use model::task::{GoalName, property, selection};

use super::entry::Entry;
use super::plan::{Plan, Track};
use super::supply::{SuiteSource, Supply};

/// Makes one track for each goal. `paths` name the tasks. A goal that is given twice counts once, in
/// its last spelling.
pub fn list(goals: &[PathBuf], paths: &[PathBuf], context: &Context) -> Result<Vec<Track>> {
    let mut tracks: Vec<Track> = Vec::new();

    for argument in goals {
        let criterion = property::from_argument(argument)?;
        context.emit_all(property::surplus_warning(std::slice::from_ref(argument)));
        tracks.retain(|earlier| earlier.criterion != criterion);
        refuse_second_call(&tracks, argument, &criterion)?;

        let selection = selection::list(paths, Some(&criterion), context)?;
        for line in &selection.unmatched {
            context.warn(Code::Set, line.to_string());
        }
        tracks.push(Track {
            argument: argument.clone(),
            criterion,
            listed: selection.tasks,
        });
    }

    warn_of_unknown_keys(&tracks, context);
    Ok(tracks)
}

/// A mistyped key can drop a task from the batch, or give it another data model.
fn warn_of_unknown_keys(tracks: &[Track], context: &Context) {
    const MOST_WARNINGS: usize = 10;

    let listed = tracks.iter().flat_map(|track| &track.listed);
    let paths: BTreeSet<&Path> = listed.map(|task| task.path.as_path()).collect();
    let of_task = |path| Definition::load(path).map_or(Vec::new(), |task| task.warnings());
    let warnings: Vec<Diagnostic> = paths.into_iter().flat_map(of_task).collect();

    context.emit_all(warnings.iter().take(MOST_WARNINGS).cloned());
    if warnings.len() > MOST_WARNINGS {
        let more = warnings.len() - MOST_WARNINGS;
        let message = format!("{more} more keys are unknown; `suitecov check` lists them all");
        context.warn(Code::Usage, message);
    }
}

/// Every call goal is named `error`, so the tables could not tell two of them apart.
fn refuse_second_call(tracks: &[Track], argument: &Path, criterion: &Criterion) -> Result<()> {
    let is_also_call = |track: &&Track| track.criterion.is_call() && criterion.is_call();
    let Some(first) = tracks.iter().find(is_also_call) else {
        return Ok(());
    };

    let (one, other) = (first.criterion.error_function(), criterion.error_function());
    let cause = format!(
        "asks for a call of {other}, and an earlier --goal for one of {one}; give each its own batch"
    );
    Err(Error::input(argument, cause))
}

/// Fails if no task has the property of some track.
pub fn require_tasks(tracks: &[Track], plan: &Plan) -> Result<()> {
    for (track, goal) in tracks.iter().zip(&plan.goals) {
        if track.listed.is_empty() {
            return Err(Error::usage(format!(
                "--tasks names no task for the goal {}; give task definitions, their folder, a .set file, \
                 or a benchmark definition with <tasks> for that goal",
                track.argument.display()
            )));
        }
        if !plan.tasks.iter().any(|task| task.goal == *goal) {
            return Err(Error::usage(format!(
                "none of the {} that --tasks names has the property {}; choose another --goal, or add it to the task definitions",
                text::count(track.listed.len(), "task"),
                track.argument.display()
            )));
        }
    }
    Ok(())
}

/// Warns of each folder that has no suite for any task of a track. Returns the entries whose folders
/// have none for any track.
pub fn entries_without_suites<'a>(
    tracks: &[Track],
    plan: &Plan,
    supplies: &'a [Supply],
    context: &Context,
) -> Vec<&'a Entry> {
    let mut without_suites = Vec::new();

    for Supply { entry, source } in supplies {
        let SuiteSource::Folder(store) = source else {
            continue;
        };
        let mismatch = |(track, goal): (&Track, &GoalName)| {
            let own = plan.tasks.iter().filter(|task| task.goal == *goal);
            let tasks: Vec<&Path> = own.map(|task| task.path.as_path()).collect();
            store.mismatch(&tasks, &track.criterion)
        };

        let warnings = Vec::from_iter(tracks.iter().zip(&plan.goals).filter_map(mismatch));
        if warnings.len() == tracks.len() {
            without_suites.push(entry);
        }
        for warning in warnings {
            context.warn(Code::Usage, warning);
        }
    }
    without_suites
}
