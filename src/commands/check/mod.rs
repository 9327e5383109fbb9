//! Guards a benchmark repository: its tasks are consistent, build, and keep their coverage.
//!
//! [`checker`] takes one task through the checks of its [`definition`], its [`program`] and its
//! stored [`suites`], and on request through a [`search`] for defects.
//! The [`baseline`] then says what the suites must achieve, and which findings are [`known`].

mod annotations;
mod baseline;
pub mod baseline_file;
mod changes;
mod checked;
mod checker;
mod config;
mod definition;
mod evidence;
mod finding;
mod git;
mod includes;
mod inheritance;
mod input_types;
mod judge;
mod known;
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
use rayon::prelude::*;

use super::request::Request;
use crate::engine::{Machine, Options, missing_backend_warnings};
use crate::prove;
use baseline::Baseline;
use changes::ChangeEffects;
pub use checked::CheckResults;
use checked::Checked;
use checker::Checker;
use config::RepositoryConfig;
use definition::TaskFile;
use evidence::Evidence;
use git::Changes;
use includes::Includes;
use inheritance::Inheritance;
pub use judge::BaselineUse;
use judge::Judge;
use search::SearchEffort;
use sets::Sets;
use suites::StoredSuites;

/// Checks a repository's tasks. A fault of a task is a finding; only a fault of the request or of the
/// machine is an error.
///
/// Where the request says nothing, the repository's `suitecov.toml` decides.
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
    /// The file that says what the suites must achieve, and which findings are known.
    baseline: Option<&'a Path>,
    #[builder(default = BaselineUse::Compare)]
    baseline_use: BaselineUse,
    /// The settings, if they are not in the nearest `suitecov.toml`.
    config: Option<&'a Path>,
    /// The CPU time for which tests are generated for each task, if any are.
    search_time: Option<Duration>,
    /// The most runs in the search of each task. With this bound alone, it does not depend on the machine.
    executions: Option<u64>,
    /// Every warning is an error.
    #[builder(default)]
    strict: bool,
    /// The folder for the reports, the tests of findings and the proposed suites.
    output: Option<&'a Path>,
}

impl Request for Check<'_> {
    type Outcome = CheckResults;

    fn run(self, context: &Context) -> Result<CheckResults> {
        let config = self.settings(context)?;
        let selection = selection::list(self.paths, None, context)?;
        let listed = &selection.tasks;
        let suites = StoredSuites::new(
            Store::open_all(&config.suites, context)?,
            Namesakes::new(listed),
        );
        // The repository's suites need not serve the few tasks that a contributor checks.
        if !self.suites.is_empty() || config.is_within(self.paths) {
            context.emit_all(suites.unused(listed));
        }
        if let (Some(path), []) = (self.paths.first(), listed.as_slice()) {
            return Err(Error::input(path, "holds no task definition"));
        }

        let sets = Sets::find(self.paths, &selection)?;
        let baseline = self.load_baseline(&config, &suites)?;
        let claim = |path| Evidence::claim(path, listed);
        let output = self.output.map(claim).transpose()?;

        let options = self.options_under(&config);
        let (machine, backends) = (Machine::new(&options), options.wanted_backends());
        context.emit_all(missing_backend_warnings(
            options.rules,
            &machine.toolchain,
            &backends,
        ));

        let mut tasks: Vec<TaskFile> = listed.par_iter().map(TaskFile::load).collect();
        let since = |revision| Changes::since(revision, self.paths);
        let changes = self.changed_since.map(since).transpose()?;
        let earlier_baseline = changes
            .as_ref()
            .map(|own| baseline.before(own, &suites.names()));
        let mut inheritance = None;
        if let (Some(changes), Some(earlier_baseline)) = (&changes, &earlier_baseline) {
            let effects = ChangeEffects {
                changes,
                includes: Includes {
                    changes,
                    machine: &machine,
                    backends,
                    stop: &context.stop,
                },
                paths: self.paths,
                config: &config,
                sets: &sets,
                suites: &suites,
                baseline: &baseline,
                earlier_baseline,
            };
            tasks = effects.select(tasks);

            let is_gate = baseline.path().is_some() && self.baseline_use == BaselineUse::Compare;
            inheritance = is_gate.then_some(Inheritance {
                changes,
                baseline: &baseline,
                earlier_baseline,
            });
        }

        let effort = SearchEffort::new(config.search_time, config.executions);
        if let (Some(_), Some(advice)) = (effort, prove::installation_advice()) {
            context.note(Code::Machine, advice);
        }
        let (workers, options) = options.shared_out(tasks.len());
        let checker = Checker {
            machine,
            options,
            suites: &suites,
            effort,
            sets: &sets,
            context,
        };

        let judge = Judge {
            config: &config,
            baseline: &baseline,
            usage: self.baseline_use,
            given: suites.names(),
        };
        let checked = check_all(&tasks, &checker, inheritance, workers)?;
        let mut results = judge.results(checked, sets.results(), context)?;
        if let Some(output) = output {
            output.save(&mut results)?;
        }
        Ok(results)
    }
}

impl Check<'_> {
    /// The settings of the repository, with what the request says in their place.
    fn settings(&self, context: &Context) -> Result<RepositoryConfig> {
        if self.options.criterion != Criterion::Branches || self.options.budget.is_some() {
            let cause =
                "a check takes neither a goal nor a budget, as it replays every suite in full";
            return Err(Error::usage(cause));
        }

        let mut config = RepositoryConfig::find(self.config, self.paths, context)?;
        config.strict |= self.strict;
        config.baseline = self.baseline.map(Path::to_owned).or(config.baseline);
        if !self.suites.is_empty() {
            config.suites = self.suites.to_vec();
        }
        if !self.options.backends.is_empty() {
            config.backends = self.options.backends.clone();
        }
        if self.search_time.is_some() || self.executions.is_some() {
            (config.search_time, config.executions) = (self.search_time, self.executions);
        }
        Ok(config)
    }

    /// The goal stays branches: a full replay for them records error hits too, so it serves both goals.
    fn options_under(&self, config: &RepositoryConfig) -> Options {
        Options {
            backends: config.backends.clone(),
            ..self.options.clone()
        }
    }

    fn load_baseline(&self, config: &RepositoryConfig, suites: &StoredSuites) -> Result<Baseline> {
        match (&config.baseline, self.baseline_use) {
            (Some(path), BaselineUse::Compare) => Baseline::load_for(path, &suites.names()),
            (Some(path), _) => Baseline::load_to_update(path, suites),
            (None, BaselineUse::Compare) => Ok(Baseline::default()),
            (None, _) => Err(Error::usage(
                "there is no baseline to write; give --baseline FILE, or name it in suitecov.toml",
            )),
        }
    }
}

fn check_all(
    tasks: &[TaskFile],
    checker: &Checker,
    inheritance: Option<Inheritance>,
    workers: usize,
) -> Result<Vec<Checked>> {
    let context = checker.context;

    let finished = Mutex::new(Vec::new());
    parallel::for_each(tasks, workers, |task| {
        let mut checked = checker.check(task)?;
        if let Some(inheritance) = &inheritance {
            inheritance.add_to(&mut checked, checker)?;
        }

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
