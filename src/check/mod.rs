//! Guards a benchmark repository: its tasks are consistent, build, and keep their coverage.
//!
//! [`checker`] takes one task through the checks of its [`definition`], its [`program`] and its
//! stored [`suites`]. What the suites achieve is then compared with the [`baseline`].

mod baseline;
mod changes;
mod checked;
mod checker;
mod definition;
mod finding;
mod git;
mod input_types;
mod program;
pub mod render;
mod suites;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use instrument::Criterion;

use crate::engine::{Engine, Options};
use crate::suite::store::{Named, Namesakes, Store};
use crate::support::error::{Error, Result};
use crate::support::files;
use crate::support::observer::Observer;
use crate::support::parallel::{self, lock};
use crate::support::stop::Stop;
use crate::task::selection;
use baseline::Baseline;
use changes::Changes;
pub use checked::{Checked, rejected};
use definition::TaskFile;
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
    /// The folder for `junit.xml` and `summary.md`.
    pub output: Option<PathBuf>,
}

/// What is done with the baseline at a path.
pub enum BaselineUse {
    /// A suite that does worse than the baseline says is a finding.
    Compare(PathBuf),
    /// What the suites achieve is written to the baseline, which need not exist yet.
    Update(PathBuf),
}

/// Checks tasks, and returns them in the order of their paths. A fault of a task is a finding; only
/// a fault of the request or of the machine is an error.
pub fn run(
    request: &Request,
    options: Options,
    stop: &Stop,
    observer: &dyn Observer,
) -> Result<Vec<Checked>> {
    let listed = selection::list(&request.paths, None)?;
    let suites = StoredSuites::new(Store::open_all(&request.suites)?, Namesakes::new(&listed));
    if let (Some(path), []) = (request.paths.first(), listed.as_slice()) {
        return Err(Error::input(path, "holds no task definition"));
    }

    let given = suites.names();
    let baseline = match &request.baseline {
        Some(BaselineUse::Compare(path)) => Baseline::load_for(path, &given)?,
        Some(BaselineUse::Update(path)) => Baseline::load_or_start(path)?,
        None => Baseline::default(),
    };

    let mut tasks: Vec<TaskFile> = listed.iter().map(TaskFile::load).collect();
    if let Some(revision) = &request.changed_since {
        let changes = Changes::since(revision, &request.paths)?;
        tasks.retain(|task| {
            changes.touch_task(task) || changes.touch_suite_of(&task.path, &suites, &baseline)
        });
    }

    let mut checked = check_all(&tasks, &suites, options, stop, observer)?;
    match &request.baseline {
        Some(BaselineUse::Compare(_)) => baseline.report_regressions(&mut checked, &given),
        Some(BaselineUse::Update(_)) => baseline.update(&checked, &given)?,
        None => {}
    }

    if let Some(folder) = &request.output {
        write_files(&checked, folder)?;
    }
    Ok(checked)
}

fn check_all(
    tasks: &[TaskFile],
    suites: &StoredSuites,
    options: Options,
    stop: &Stop,
    observer: &dyn Observer,
) -> Result<Vec<Checked>> {
    // A full replay for branches records error hits too, so it serves both goals.
    let options = Options {
        criterion: Criterion::Branches,
        stop_early: false,
        budget: None,
        ..options
    };
    let (workers, options) = options.shared_out(tasks.len());
    let engine = Engine::new(options, stop);

    let finished = Mutex::new(Vec::new());
    parallel::for_each(tasks, workers, |task| {
        let checked = checker::check(task, suites, &engine)?;

        let mut finished = lock(&finished);
        finished.push(checked);
        observer.progress("tasks", finished.len(), tasks.len(), &String::new);
        stop.check()
    })?;

    for warning in engine.isolator.warnings() {
        observer.warn(&warning);
    }

    let mut checked = std::mem::take(&mut *lock(&finished));
    checked.sort_by(|one, other| one.task.cmp(&other.task));
    Ok(checked)
}

fn write_files(checked: &[Checked], folder: &Path) -> Result<()> {
    files::write_with(&folder.join("junit.xml"), |out| render::junit(checked, out))?;
    files::write_with(&folder.join("summary.md"), |out| {
        render::markdown(checked, out)
    })
}
