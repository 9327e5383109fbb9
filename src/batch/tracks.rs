//! Lists the tasks for each goal of a batch, and says so if tasks and suites do not meet.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use instrument::Criterion;

use super::plan::{Plan, Track};
use crate::suite::store::Store;
use crate::support::error::{Error, Result};
use crate::support::observer::Observer;
use crate::support::text;
use crate::task::definition::Definition;
use crate::task::{property, selection};

/// Makes one track for each goal. `paths` name the tasks. A goal that is given twice counts once, in
/// its last spelling.
pub fn list(goals: &[PathBuf], paths: &[PathBuf], observer: &dyn Observer) -> Result<Vec<Track>> {
    let mut tracks: Vec<Track> = Vec::new();
    let mut warnings = BTreeSet::new();
    let mut unmatched = BTreeSet::new();

    for argument in goals {
        let criterion = property::from_argument(argument)?;
        warnings.extend(property::surplus_lines(argument));
        tracks.retain(|earlier| earlier.criterion != criterion);
        refuse_second_call(&tracks, argument, &criterion)?;

        let selection = selection::list(paths, Some(&criterion))?;
        unmatched.extend(selection.unmatched);
        warnings.extend(selection.warnings);
        tracks.push(Track {
            argument: argument.clone(),
            criterion,
            listed: selection.tasks,
        });
    }

    for warning in unmatched.iter().map(ToString::to_string).chain(warnings) {
        observer.warn(&warning);
    }
    warn_of_unknown_keys(&tracks, observer);
    Ok(tracks)
}

/// A mistyped key can drop a task from the batch, or give it another data model.
fn warn_of_unknown_keys(tracks: &[Track], observer: &dyn Observer) {
    const MOST_WARNINGS: usize = 10;

    let listed = tracks.iter().flat_map(|track| &track.listed);
    let paths: BTreeSet<&Path> = listed.map(|task| task.path.as_path()).collect();
    let of_task = |path| Definition::load(path).map_or(Vec::new(), |task| task.warnings());
    let warnings: Vec<String> = paths.into_iter().flat_map(of_task).collect();

    for warning in warnings.iter().take(MOST_WARNINGS) {
        observer.warn(warning);
    }
    if warnings.len() > MOST_WARNINGS {
        let more = warnings.len() - MOST_WARNINGS;
        observer.warn(&format!(
            "{more} more keys are unknown; `suitecov check` lists them all"
        ));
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
            return Err(Error::Input(format!(
                "--tasks names no task for the goal {}; give task definitions, their folder, a .set file, \
                 or a benchmark definition with <tasks> for that goal",
                track.argument.display()
            )));
        }
        if !plan.tasks.iter().any(|task| task.goal == *goal) {
            return Err(Error::Input(format!(
                "none of the {} that --tasks names has the property {}; choose another --goal, or add it to the task definitions",
                text::count(track.listed.len(), "task"),
                track.argument.display()
            )));
        }
    }
    Ok(())
}

/// Warns of each generator that has no suite for any task of a track.
pub fn warn_of_unused_suites(
    tracks: &[Track],
    plan: &Plan,
    stores: &[Store],
    observer: &dyn Observer,
) {
    for (track, goal) in tracks.iter().zip(&plan.goals) {
        let own = plan.tasks.iter().filter(|task| task.goal == *goal);
        let tasks: Vec<&Path> = own.map(|task| task.path.as_path()).collect();

        for store in stores {
            if let Some(warning) = store.mismatch(&tasks, &track.criterion) {
                observer.warn(&warning);
            }
        }
    }
}
