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

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use instrument::Criterion;
use model::context::Context;
use model::diagnostic::Code;
use model::error::{Error, Result};
use model::suite::store::{Named, Namesakes, Store};
use model::support::parallel::{self, lock};
use model::task::selection;

use super::request::Request;
use crate::engine::{Machine, Options};
use crate::prove;
use baseline::Baseline;
use changes::Changes;
pub use checked::CheckResults;
use checked::Checked;
use checker::Checker;
use definition::TaskFile;
use evidence::Evidence;
use sets::Sets;
use suites::StoredSuites;

/// Checks a repository's tasks. A fault of a task is a finding; only a fault of the request or of the
/// machine is an error.
#[derive(bon::Builder)]
pub struct Check<'a> {
    /// The task definitions, `.set` files, folders and benchmark definitions that name the tasks.
    paths: &'a [PathBuf],
    #[builder(default)]
    options: Options,
    /// A git revision. Only the tasks that changed since then are checked.
    changed_since: Option<&'a str>,
    /// The folders of suites to replay.
    #[builder(default)]
    suites: &'a [Named],
    baseline: Option<BaselineUse>,
    /// The CPU time for which tests are generated for each task, if any are.
    search_time: Option<Duration>,
    /// Every warning is an error.
    #[builder(default)]
    strict: bool,
    /// The folder for `junit.xml`, `summary.md` and the tests of findings.
    output: Option<&'a Path>,
}

/// What is done with the baseline at a path.
pub enum BaselineUse {
    /// A suite that does worse than the baseline says is a finding.
    Compare(PathBuf),
    /// What the suites achieve is written to the baseline, which need not exist yet.
    Update(PathBuf),
}

impl Request for Check<'_> {
    type Outcome = CheckResults;

    fn run(self, context: &Context) -> Result<CheckResults> {
        let selection = selection::list(self.paths, None, context)?;
        let listed = &selection.tasks;
        let suites = StoredSuites::new(
            Store::open_all(self.suites, context)?,
            Namesakes::new(listed),
        );
        context.emit_all(suites.unused(listed));
        if let (Some(path), []) = (self.paths.first(), listed.as_slice()) {
            return Err(Error::input(path, "holds no task definition"));
        }

        let sets = Sets::find(self.paths, &selection)?;
        let given = suites.names();
        let baseline = match &self.baseline {
            Some(BaselineUse::Compare(path)) => Baseline::load_for(path, &given)?,
            Some(BaselineUse::Update(path)) => Baseline::load_to_update(path, &suites)?,
            None => Baseline::default(),
        };

        let claim = |path| Evidence::claim(path, listed);
        let output = self.output.map(claim).transpose()?;

        let mut tasks: Vec<TaskFile> = listed.iter().map(TaskFile::load).collect();
        if let Some(revision) = &self.changed_since {
            let changes = Changes::since(revision, self.paths)?;
            tasks.retain(|task| {
                changes.touch_task(task) || changes.touch_suite_of(&task.path, &suites, &baseline)
            });
        }

        if let (Some(_), Some(advice)) = (self.search_time, prove::installation_advice()) {
            context.note(Code::Machine, advice);
        }

        let (workers, options) = for_checking(self.options).shared_out(tasks.len());
        let checker = Checker {
            machine: Machine::new(&options),
            options,
            suites: &suites,
            search_time: self.search_time,
            sets: &sets,
            context,
        };
        let mut results = CheckResults {
            tasks: check_all(&tasks, &checker, workers)?,
            other_findings: sets.unmatched_lines().collect(),
        };

        if let Some(usage) = &self.baseline {
            use_baseline(baseline, usage, &given, &mut results, context)?;
        }
        if self.strict {
            results.make_strict();
        }
        if let Some(output) = output {
            output.save(&mut results)?;
        }
        Ok(results)
    }
}

/// Compares the results with the baseline, or writes them to it. `given` names the folders of suites.
fn use_baseline(
    baseline: Baseline,
    usage: &BaselineUse,
    given: &[&str],
    results: &mut CheckResults,
    context: &Context,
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
        context.note(Code::Baseline, note);
    }
    Ok(())
}

/// A full replay for branches records error hits too, so it serves both goals.
fn for_checking(options: Options) -> Options {
    Options {
        criterion: Criterion::Branches,

        budget: None,
        ..options
    }
}

fn check_all(tasks: &[TaskFile], checker: &Checker, workers: usize) -> Result<Vec<Checked>> {
    let context = checker.context;

    let finished = Mutex::new(Vec::new());
    parallel::for_each(tasks, workers, |task| {
        let checked = checker.check(task)?;

        let mut finished = lock(&finished);
        finished.push(checked);
        context.progress("tasks", finished.len(), tasks.len(), None);
        context.stop.check()
    })?;

    context.emit_all(checker.machine.isolator.warnings());

    let mut checked = std::mem::take(&mut *lock(&finished));
    checked.sort_by(|one, other| one.task.cmp(&other.task));
    Ok(checked)
}
