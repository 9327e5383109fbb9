//! A task with what each backend has made of it, and the terms on which its tests run.

use std::collections::HashSet;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use instrument::Criterion;
use model::backend::Backend;
use model::context::Context;
use model::coverage::{GoalSet, Matrix, Rules, Scoring};
use model::diagnostic::{Code, Diagnostic};
use model::error::{Error, Result};
use model::limits::Limits;
use model::report::Report;
use model::stop::Stop;
use model::suite::{Suite, Tests};
use model::support::parallel::{join, lock};
use model::support::text;
use model::task::Task;

use super::proofs::Ledger;
use super::warnings;
use super::{Machine, Options};
use crate::build::{BackendBuild, Build, Builder, Purpose};
use crate::prove::{self, Proofs};
use crate::replay::{Confirm, Mode, Session};

/// A task that is ready for any number of suites. A clone shares the builds and the proofs, so one
/// with other terms costs nothing.
#[derive(Clone)]
pub struct BuiltTask {
    pub machine: Arc<Machine>,
    pub task: Arc<Task>,
    pub criterion: Criterion,
    pub backends: Arc<[BackendBuild]>,
    /// The backends that are not installed, and that the user has not asked for by name.
    pub skipped: Vec<Backend>,
    pub(super) ledger: Arc<Mutex<Ledger>>,

    pub scoring: Scoring,
    pub rules: Option<Rules>,
    pub limits: Limits,
    pub workers: usize,
    pub context: Context,
}

/// Building.
impl Machine {
    /// Builds a task for coverage, with every backend that the options ask for. Their budget, if
    /// they have one, counts from now.
    pub fn build(self: &Arc<Self>, task: Task, options: &Options, context: &Context) -> BuiltTask {
        self.build_with(task, options, context, |builder| builder)
    }

    /// Builds a task whose labels `GOAL_n`, if it has any, are its goals. A call goal stays as it is.
    pub fn build_labelled(
        self: &Arc<Self>,
        task: Task,
        options: &Options,
        context: &Context,
    ) -> BuiltTask {
        self.build_with(task, options, context, |builder| {
            let first = options
                .wanted_backends()
                .first()
                .map(|&first| builder.program(first));
            let has_labels = matches!(first, Some(Ok(program)) if program.has_goal_labels());

            if has_labels && !options.criterion.is_call() {
                builder.with_goal_labels()
            } else {
                builder
            }
        })
    }

    /// Builds a task while its suite is read. The suite's data model holds if the task has none.
    pub fn build_for<'s>(
        self: &Arc<Self>,
        mut task: Task,
        suite: &'s Suite,
        options: &Options,
        context: &Context,
    ) -> Result<(BuiltTask, Tests<'s>)> {
        task.data_model = task.data_model.or(suite.data_model());
        let stop = context.stop.with_budget(options.budget);

        std::thread::scope(|scope| {
            let tests = scope.spawn(|| suite.scan(&stop));
            Ok((self.build(task, options, context), join(tests)?))
        })
    }

    fn build_with(
        self: &Arc<Self>,
        task: Task,
        options: &Options,
        context: &Context,
        choose_goals: impl FnOnce(Builder) -> Builder,
    ) -> BuiltTask {
        let (context, wanted) = (
            context.with_budget(options.budget),
            options.wanted_backends(),
        );
        let builder = choose_goals(self.builder(&task, &options.criterion, &context.stop));
        let backends = context.showing_progress("builds", wanted.len(), |done| {
            builder.build_all(&wanted, options.workers(), done).into()
        });
        let criterion = builder.criterion.clone();
        drop(builder);

        let optional = if options.backends.is_empty() {
            &wanted[..]
        } else {
            &[]
        };
        let built = BuiltTask {
            machine: self.clone(),
            task: Arc::new(task),
            criterion,
            backends,
            skipped: self.toolchain.missing(optional),
            ledger: Arc::default(),
            scoring: options.scoring,
            rules: options.rules,
            limits: options.limits,
            workers: options.workers(),
            context,
        };
        built.context.emit_all(built.warnings());
        built.context.emit_all(built.failures());
        built
    }
}

/// The builds.
impl BuiltTask {
    /// The build of a backend, which may be its twin's.
    pub fn get(&self, backend: Backend) -> Option<&Build> {
        let (_, build) = self.backends.iter().find(|(name, _)| *name == backend)?;
        build.as_deref().ok()
    }

    /// Each build once: twins that share one are left out.
    pub fn distinct(&self) -> impl Iterator<Item = &Build> {
        self.backends.iter().filter_map(|(name, build)| {
            build.as_deref().ok().filter(|build| build.backend == *name)
        })
    }

    /// The first build, or why there is none.
    pub fn first(&self) -> Result<&Build> {
        let first = self.distinct().next();
        first.ok_or_else(|| self.failure().unwrap_or(Error::Stopped))
    }

    /// The build that gave a report its score, with its matrix.
    pub fn best<'r>(&self, report: &'r Report) -> Option<(&Build, &'r Matrix)> {
        self.get(report.coverage.backend?).zip(report.matrix())
    }

    /// The backends that have no build, each with the reason.
    pub fn errors(&self) -> impl Iterator<Item = (Backend, &Error)> {
        let builds = self.backends.iter();
        builds.filter_map(|(name, build)| Some((*name, build.as_ref().err()?)))
    }

    /// Why there is no build, if there is none. A backend that is installed says more than one that is not.
    pub fn failure(&self) -> Option<Error> {
        let errors = self.errors().map(|(_, error)| error);
        let error = errors.min_by_key(|error| matches!(error, Error::NotInstalled(_)));
        error.filter(|_| self.distinct().next().is_none()).cloned()
    }

    pub fn builder(&self) -> Builder<'_> {
        self.machine
            .builder(&self.task, &self.criterion, &self.context.stop)
    }

    /// The headers that are the task's, and not the system's.
    pub fn own_headers(&self) -> Vec<PathBuf> {
        self.builder().own_headers(&self.wanted_backends())
    }

    fn wanted_backends(&self) -> Vec<Backend> {
        self.backends.iter().map(|(name, _)| *name).collect()
    }

    /// Builds the task again, with the backend of one of its builds, for another purpose. A warning
    /// names the functions that could not be rewritten in full.
    pub fn rebuild(&self, build: &Build, purpose: Purpose) -> Result<Build> {
        let rebuilt = self.builder().rebuild(build, purpose)?;

        let functions = &rebuilt.legend.plain_functions;
        if let Some(additions) = purpose.additions().filter(|_| !functions.is_empty()) {
            let (backend, names) = (build.backend, text::some_of(functions, 10));
            let message = format!(
                "{backend} cannot compile {additions} in {names}, so some or all are left out there"
            );
            self.context.warn(Code::Incomplete, message);
        }
        Ok(rebuilt)
    }

    /// The same for a purpose that older compilers cannot serve, which then gives no build.
    pub fn try_rebuild(&self, build: &Build, purpose: Purpose) -> Result<Option<Build>> {
        match self.rebuild(build, purpose) {
            Err(Error::Input(_)) => Ok(None),
            build => build.map(Some),
        }
    }

    /// Builds another text, or for other goals, on the same terms and with the first backend alone.
    pub fn build_variant(&self, task: Task, criterion: Criterion) -> Result<BuiltTask> {
        let options = Options {
            criterion,
            backends: vec![self.first()?.backend],
            scoring: self.scoring,
            limits: self.limits,
            jobs: NonZero::new(self.workers),
            ..Options::default()
        };
        Ok(self.machine.build(task, &options, &self.context.quiet()))
    }

    /// What the user should know of the task and the machine, whatever the tests are.
    pub(super) fn warnings(&self) -> Vec<Diagnostic> {
        let builds = Vec::from_iter(self.distinct());

        let mut all = self.task.diagnostics.clone();
        all.extend(warnings::program_warnings(
            &self.task,
            &self.criterion,
            &builds,
        ));
        all.extend(warnings::limit_warnings(&self.limits));
        all.extend(warnings::missing_backend_warnings(
            self.rules,
            &self.machine.toolchain,
            &self.wanted_backends(),
        ));
        all
    }

    /// The words of the compilers that failed. If all did, the command ends with that error instead.
    fn failures(&self) -> Vec<Diagnostic> {
        let mut said = HashSet::new();
        let failed = self.errors().filter(|(backend, error)| {
            self.first().is_ok()
                && !self.skipped.contains(backend)
                && said.insert(error.to_string())
        });

        let warning =
            |(backend, error)| Diagnostic::warning(Code::Build, format!("{backend}: {error}"));
        failed.map(warning).collect()
    }
}

/// Running tests, and the same task on other terms.
impl BuiltTask {
    /// Opens a session in which tests run on some builds.
    pub fn session<'a>(&'a self, builds: &[&'a Build], mode: Mode) -> Session<'a> {
        let executables = builds.iter().map(|build| &build.executable).collect();
        let (isolator, stop) = (&self.machine.isolator, &self.context.stop);

        Session::new(executables, mode, self.limits, isolator, stop)
            .with_workers(self.workers)
            .confirming(Confirm::Gains)
    }

    /// Opens a session with one worker, which keeps its sandbox from one test to the next.
    pub fn lone_session<'a>(&'a self, build: &'a Build, mode: Mode) -> Session<'a> {
        self.session(&[build], mode).with_workers(1)
    }

    pub fn stop(&self) -> &Stop {
        &self.context.stop
    }

    pub fn with_stop(&self, stop: Stop) -> BuiltTask {
        self.with_context(self.context.with_stop(stop))
    }

    /// The same task, for work that must end within `budget` from now.
    pub fn with_budget(&self, budget: Option<Duration>) -> BuiltTask {
        self.with_context(self.context.with_budget(budget))
    }

    /// The same task, for a step of which the user need not hear.
    pub fn quiet(&self) -> BuiltTask {
        self.with_context(self.context.quiet())
    }

    pub fn with_limits(&self, limits: Limits) -> BuiltTask {
        BuiltTask {
            limits,
            ..self.clone()
        }
    }

    pub fn with_time_limit(&self, time: Option<Duration>) -> BuiltTask {
        let mut limits = self.limits;
        limits.time = time;
        self.with_limits(limits)
    }

    pub fn with_scoring(&self, scoring: Scoring) -> BuiltTask {
        BuiltTask {
            scoring,
            ..self.clone()
        }
    }

    fn with_context(&self, context: Context) -> BuiltTask {
        BuiltTask {
            context,
            ..self.clone()
        }
    }
}

/// Proving. Every goal that a replay reaches is held against the proofs.
impl BuiltTask {
    /// The proofs about a build. Without a `time` for Eva, the flow graph alone is asked.
    pub fn proofs(&self, build: &Build, time: Option<Duration>) -> Result<Proofs> {
        let known = lock(&self.ledger).get(build.backend, time);
        let prove = || prove::prove(&self.builder(), build, time);
        let proofs = known.map_or_else(prove, Ok)?;

        Ok(lock(&self.ledger).enter(build.backend, time, proofs))
    }

    /// The indices of a build's goals that are proved unreachable, for work that would be wasted on them.
    pub fn unreachable(&self, build: &Build, time: Option<Duration>) -> Result<GoalSet> {
        let proofs = self.proofs(build, time)?;

        let goals = build.goals.kept.iter().enumerate();
        let proved = goals.filter(|(_, goal)| proofs.unreachable.contains(&goal.id));
        Ok(proved.map(|(index, _)| index).collect())
    }

    /// The ids of the goals that were proved unreachable and have been reached.
    pub fn refuted(&self) -> Vec<String> {
        lock(&self.ledger).refuted()
    }
}
