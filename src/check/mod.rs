//! Guards a benchmark repository: its tasks are consistent, build, and keep their coverage.
//!
//! [`checker`] takes one task through the checks of its [`definition`], its [`program`] and its
//! stored [`suites`], and on request through a [`search`] for defects.
//! What the suites achieve is then compared with the [`baseline`].

mod baseline;
pub mod baseline_file;
mod changes;
mod checked;
mod checker;
mod definition;
mod evidence;
mod finding;
mod git;
mod input_types;
mod preprocessed;
mod program;
pub mod render;
mod search;
mod sets;
mod suites;

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use instrument::Criterion;

use crate::attainable;
use crate::engine::{Engine, Options};
use crate::suite::store::{Named, Namesakes, Store};
use crate::support::error::{Error, Result};
use crate::support::observer::Observer;
use crate::support::parallel::{self, lock};
use crate::support::stop::Stop;
use crate::task::selection;
use baseline::Baseline;
use changes::Changes;
pub use checked::{Checked, Results};
use checker::Checker;
use definition::TaskFile;
use evidence::Evidence;
use sets::Sets;
use suites::StoredSuites;

/// What a check is asked to do.
pub struct Request {
    /// The task definitions, `.set` files, folders and benchmark definitions that name the tasks.
    pub paths: Vec<PathBuf>,
    /// A git revision. Only the tasks that changed since then are checked.
    pub changed_since: Option<String>,
    /// The folders of suites to replay.
    pub suites: Vec<Named>,
    pub baseline: Option<BaselineUse>,
    /// The CPU time for which tests are generated for each task, if any are.
    pub search_time: Option<Duration>,
    pub warnings: Warnings,
    /// The folder for `junit.xml`, `summary.md` and the tests of findings.
    pub output: Option<PathBuf>,
}

/// What becomes of the findings that are warnings.
#[derive(PartialEq)]
pub enum Warnings {
    Allowed,
    /// They are errors.
    Rejected,
}

/// What is done with the baseline at a path.
pub enum BaselineUse {
    /// A suite that does worse than the baseline says is a finding.
    Compare(PathBuf),
    /// What the suites achieve is written to the baseline, which need not exist yet.
    Update(PathBuf),
}

/// Checks tasks. A fault of a task is a finding; only a fault of the request or of the machine is an
/// error.
pub fn run(
    request: &Request,
    options: Options,
    stop: &Stop,
    observer: &dyn Observer,
) -> Result<Results> {
    let selection = selection::list(&request.paths, None)?;
    let listed = &selection.tasks;
    let suites = StoredSuites::new(Store::open_all(&request.suites)?, Namesakes::new(listed));
    for warning in selection.warnings.iter().chain(&suites.warnings(listed)) {
        observer.warn(warning);
    }
    if let (Some(path), []) = (request.paths.first(), listed.as_slice()) {
        return Err(Error::input(path, "holds no task definition"));
    }

    let sets = Sets::find(&request.paths, &selection)?;
    let given = suites.names();
    let baseline = match &request.baseline {
        Some(BaselineUse::Compare(path)) => Baseline::load_for(path, &given)?,
        Some(BaselineUse::Update(path)) => Baseline::load_to_update(path, &suites)?,
        None => Baseline::default(),
    };

    let claim = |path| Evidence::claim(path, listed);
    let output = request.output.as_deref().map(claim).transpose()?;

    let mut tasks: Vec<TaskFile> = listed.iter().map(TaskFile::load).collect();
    if let Some(revision) = &request.changed_since {
        let changes = Changes::since(revision, &request.paths)?;
        tasks.retain(|task| {
            changes.touch_task(task) || changes.touch_suite_of(&task.path, &suites, &baseline)
        });
    }

    if let (Some(_), Some(advice)) = (request.search_time, attainable::installation_advice()) {
        observer.note(advice);
    }

    let (workers, options) = for_checking(options).shared_out(tasks.len());
    let checker = Checker {
        engine: Engine::new(options, stop),
        suites: &suites,
        search_time: request.search_time,
        sets: &sets,
        observer,
    };
    let mut results = Results {
        tasks: check_all(&tasks, &checker, workers)?,
        other_findings: sets.unmatched_lines().collect(),
    };

    if let Some(usage) = &request.baseline {
        use_baseline(baseline, usage, &given, &mut results, observer)?;
    }
    if request.warnings == Warnings::Rejected {
        results.make_strict();
    }
    if let Some(output) = output {
        output.save(&mut results)?;
    }
    Ok(results)
}

/// Compares the results with the baseline, or writes them to it. `given` names the folders of suites.
fn use_baseline(
    baseline: Baseline,
    usage: &BaselineUse,
    given: &[&str],
    results: &mut Results,
    observer: &dyn Observer,
) -> Result<()> {
    let note = match usage {
        BaselineUse::Compare(_) => {
            baseline.report_regressions(&mut results.tasks, given);
            results.other_findings.extend(baseline.findings());
            baseline.note_on_other_suites(given)
        }
        BaselineUse::Update(path) => Baseline::update(path, &results.tasks, given)?,
    };

    if let Some(note) = note {
        observer.note(&note);
    }
    Ok(())
}

/// A full replay for branches records error hits too, so it serves both goals.
fn for_checking(options: Options) -> Options {
    Options {
        criterion: Criterion::Branches,
        stop_early: false,
        budget: None,
        ..options
    }
}

fn check_all(tasks: &[TaskFile], checker: &Checker, workers: usize) -> Result<Vec<Checked>> {
    let (engine, observer) = (&checker.engine, checker.observer);

    let finished = Mutex::new(Vec::new());
    parallel::for_each(tasks, workers, |task| {
        let checked = checker.check(task)?;

        let mut finished = lock(&finished);
        finished.push(checked);
        observer.progress("tasks", finished.len(), tasks.len(), &String::new);
        engine.stop.check()
    })?;

    for warning in engine.isolator.warnings() {
        observer.warn(&warning);
    }

    let mut checked = std::mem::take(&mut *lock(&finished));
    checked.sort_by(|one, other| one.task.cmp(&other.task));
    Ok(checked)
}
