//! The pipeline: task and suite in, builds and replay, a report out.

mod options;
pub mod recorder;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use instrument::Detail;

use crate::build::cache::Cache;
use crate::build::{Backend, Build, Builder, Executable, Outcome, Toolchain};
use crate::coverage::{Matrix, Row, Score};
use crate::replay::{Ending, Isolator, Mode, Replay};
use crate::report::{
    BackendResult, Coverage, ProgramInfo, Report, SCHEMA, Status, Stopped, SuiteInfo, Verdict,
};
use crate::suite::{Inputs, Suite, Tests};
use crate::support::error::{Error, Result};
use crate::support::observer::{Observer, Silent};
use crate::support::parallel::join;
use crate::support::stop::Stop;
use crate::support::text;
use crate::task::Task;
pub use options::Options;
use recorder::Recorder;

/// Skipped files that get a warning of their own. The report lists them all.
const SKIPPED_WARNINGS: usize = 100;

/// Replays a suite against a task.
///
/// If no backend can build the program, the error is that of the first. If some can, the others are
/// rows of the report.
pub fn validate(task: &Task, suite: &Suite, options: &Options) -> Result<Report> {
    let engine = Engine::new(options.clone(), &Stop::default());
    let (built, tests) = engine.prepare(task.clone(), suite)?;
    let report = engine
        .within_rules(&built)
        .measure(&built, &tests, &Silent)?;
    built.failure().map_or(Ok(report), Err)
}

/// How far a replay has come.
pub struct Progress {
    pub finished: usize,
    pub total: usize,
    /// The best score of any backend so far.
    pub score: Score,
}

/// A suite that has been replayed in full.
pub struct Measured<'s> {
    pub built: Built,
    pub tests: Tests<'s>,
    pub report: Report,
}

/// Passes on the warnings of a report, and the words of the compilers that failed.
pub fn pass_on_warnings(report: &Report, observer: &dyn Observer) {
    for warning in &report.warnings {
        observer.warn(warning);
    }

    // If every backend failed, the command ends with that error instead.
    if report.verdict == Verdict::Error {
        return;
    }
    let mut said = BTreeSet::new();
    for backend in &report.backends {
        if backend.status == Status::Failed
            && let Some(message) = &backend.message
            && said.insert(message)
        {
            observer.warn(&format!("{}: {message}", backend.name));
        }
    }
}

/// A task with its builds. One can serve many suites.
pub struct Built {
    pub task: Task,
    pub outcomes: Vec<Outcome>,
    /// The backends that are not installed.
    pub missing: Vec<Backend>,
}

impl Built {
    pub fn get(&self, backend: Backend) -> Option<&Build> {
        self.outcomes
            .iter()
            .find(|(name, _)| *name == backend)?
            .1
            .as_deref()
            .ok()
    }

    /// The builds that are no other's twin.
    pub fn distinct(&self) -> impl Iterator<Item = &Build> {
        self.outcomes.iter().filter_map(|(name, build)| {
            build.as_deref().ok().filter(|build| build.backend == *name)
        })
    }

    /// The most telling error, if no backend has a build.
    pub fn failure(&self) -> Option<Error> {
        let errors = || {
            self.outcomes
                .iter()
                .filter_map(|(name, build)| Some((name, build.as_ref().err()?)))
        };
        let installed = errors().find(|(name, _)| !self.missing.contains(name));
        installed
            .or_else(|| errors().next())
            .filter(|_| self.distinct().next().is_none())
            .map(|(_, error)| error.clone())
    }

    /// The first build, or why there is none.
    pub fn first(&self) -> Result<&Build> {
        self.distinct()
            .next()
            .ok_or_else(|| self.failure().unwrap_or(Error::Stopped))
    }
}

/// The settings and the machine's state, which all commands build and replay with.
#[derive(Clone)]
pub struct Engine {
    pub options: Options,
    pub stop: Stop,
    pub isolator: Arc<Isolator>,
    pub toolchain: Arc<Toolchain>,
    cache: Option<Cache>,
    /// If absent, the least that the goals need.
    detail: Option<Detail>,
}

impl Engine {
    pub fn new(options: Options, stop: &Stop) -> Engine {
        Engine {
            stop: stop.with_budget(options.budget),
            isolator: Arc::new(options.isolator()),
            toolchain: Arc::new(options.toolchain()),
            cache: options.build_cache(),
            detail: None,
            options,
        }
    }

    /// The same engine, for work that must end within `budget` from now.
    pub fn with_budget(&self, budget: Option<std::time::Duration>) -> Engine {
        Engine {
            stop: self.stop.with_budget(budget),
            ..self.clone()
        }
    }

    /// The same engine, with the time that the rules give a suite, unless it has a budget already.
    pub fn within_rules(&self, built: &Built) -> Engine {
        let rules = self.options.rules.filter(|_| self.options.budget.is_none());
        let backends = built.distinct().count().max(1) as u32;
        self.with_budget(rules.map(|rules| rules.budget() * backends))
    }

    pub fn builder<'a>(&'a self, task: &'a Task) -> Builder<'a> {
        let detail = self.detail.unwrap_or(Detail::of(&self.options.criterion));
        Builder::new(
            task,
            &self.options.criterion,
            detail,
            &self.toolchain,
            self.cache.as_ref(),
            &self.stop,
        )
    }

    /// For work that rewrites expressions.
    pub fn parsing_operators(self) -> Engine {
        Engine {
            detail: Some(Detail::Operators),
            ..self
        }
    }

    pub fn build(&self, task: Task) -> Built {
        let outcomes = self
            .builder(&task)
            .build_all(&self.options.wanted_backends(), self.options.workers() > 1);
        let mut missing = self.options.wanted_backends();
        missing.retain(|&backend| self.toolchain.is_missing(backend));
        Built {
            task,
            outcomes,
            missing,
        }
    }

    /// Builds the task while the suite is read.
    pub fn prepare<'s>(&self, mut task: Task, suite: &'s Suite) -> Result<(Built, Tests<'s>)> {
        task.data_model = task.data_model.or(suite.data_model());
        std::thread::scope(|scope| {
            let tests = scope.spawn(|| suite.scan(&self.stop));
            Ok((self.build(task), join(tests)?))
        })
    }

    /// A replay of some tests, to be run or collected.
    pub fn replay<'a>(
        &'a self,
        executables: &[&'a Executable],
        tests: usize,
        inputs: &'a (dyn Fn(usize) -> Result<std::borrow::Cow<'a, Inputs>> + Sync),
        mode: Mode,
    ) -> Replay<'a> {
        let Engine {
            options,
            stop,
            isolator,
            ..
        } = self;
        Replay {
            executables: executables.to_vec(),
            tests,
            feed: Box::new(|test, encoder, out| {
                inputs(test).map(|inputs| encoder.encode(&inputs, 0, out))
            }),
            limits: options.limits,
            mode,
            isolator,
            jobs: options.workers(),
            stop,
        }
    }

    /// Replays every test on every build. If there is no build, the verdict is `ERROR`.
    pub fn measure(&self, built: &Built, tests: &Tests, observer: &dyn Observer) -> Result<Report> {
        self.measure_with_progress(
            built,
            tests,
            &mut |Progress {
                      finished,
                      total,
                      score,
                  }| {
                observer.progress("runs", finished, total, &|| score.to_string())
            },
        )
    }

    /// The same as [`Engine::measure`], for a caller that follows the score as it grows.
    pub fn measure_with_progress(
        &self,
        built: &Built,
        tests: &Tests,
        progress: &mut (dyn FnMut(Progress) + Send),
    ) -> Result<Report> {
        let builds: Vec<&Build> = built.distinct().collect();
        let executables: Vec<&Executable> = builds.iter().map(|build| &build.executable).collect();
        let mut recorders: Vec<Recorder> = builds
            .iter()
            .map(|build| Recorder::new(build, tests, &self.options))
            .collect();
        let total = builds.len() * tests.list.len();
        let inputs = |test| tests.inputs(test);
        self.replay(&executables, tests.list.len(), &inputs, Mode::default())
            .run(&mut |target, test, observation| {
                let flow = recorders[target].record(test, observation);
                let score = recorders
                    .iter()
                    .map(|recorder| recorder.score)
                    .max_by(Score::compare)
                    .unwrap_or_default();
                let finished = recorders.iter().map(|recorder| recorder.finished).sum();
                progress(Progress {
                    finished,
                    total,
                    score,
                });
                flow
            })?;
        let matrices = builds
            .iter()
            .zip(recorders)
            .map(|(build, recorder)| (build.backend, Arc::new(recorder.finish())));
        Ok(self.report(built, tests, &matrices.collect::<Vec<_>>()))
    }

    /// Builds a task and replays a suite, for work that needs the row of every test.
    pub fn measure_all<'s>(
        &self,
        task: Task,
        suite: &'s Suite,
        observer: &dyn Observer,
    ) -> Result<Measured<'s>> {
        let (built, tests) = self.prepare(task, suite)?;
        built.first()?;

        let report = self.measure(&built, &tests, observer)?;
        pass_on_warnings(&report, observer);
        if report.stopped.is_some() {
            self.stop.check()?;
        }
        Ok(Measured {
            built,
            tests,
            report,
        })
    }

    fn backend_result(
        &self,
        (name, build): &Outcome,
        matrices: &[(Backend, Arc<Matrix>)],
    ) -> BackendResult {
        let own = build.as_ref().ok();
        let matrix = matrices
            .iter()
            .find(|(backend, _)| own.is_some_and(|build| build.backend == *backend))
            .map(|(_, matrix)| matrix);
        let status = match own {
            Some(build) if build.backend == *name => Status::Measured,
            Some(_) => Status::Reused,
            None if self.options.backends.is_empty() && self.toolchain.is_missing(*name) => {
                Status::Skipped
            }
            None => Status::Failed,
        };
        BackendResult {
            name: *name,
            status,
            message: build.as_ref().err().map(Error::to_string),
            score: matrix
                .map(|matrix| matrix.score(self.options.scoring))
                .unwrap_or_default(),
            error_hit: matrix.is_some_and(|matrix| matrix.error_test().is_some()),
            tests_run: matrix.map_or(0, |matrix| matrix.rows.len()),
            compiler: own.map(|build| build.executable.facts.compiler.clone()),
            cached: own.is_some_and(|build| build.executable.from_cache),
            undefined: own
                .map(|build| build.executable.facts.undefined.clone())
                .unwrap_or_default(),
            matrix: matrix.filter(|_| status == Status::Measured).cloned(),
        }
    }

    fn report(&self, built: &Built, tests: &Tests, matrices: &[(Backend, Arc<Matrix>)]) -> Report {
        let (options, task) = (&self.options, &built.task);
        let is_call = options.criterion.is_call();
        let backends: Vec<BackendResult> = built
            .outcomes
            .iter()
            .map(|outcome| self.backend_result(outcome, matrices))
            .collect();
        let measured = backends
            .iter()
            .rev()
            .filter(|result| result.status == Status::Measured);
        let hit = |result: &BackendResult| is_call && result.error_hit;
        let best = measured.max_by(|a, b| hit(a).cmp(&hit(b)).then(a.score.compare(&b.score)));
        let verdict = match best {
            None => Verdict::Error,
            Some(best) if hit(best) => Verdict::True,
            Some(_) if is_call => Verdict::Unknown,
            Some(_) => Verdict::Done,
        };
        let all_ran = |matrix: &Matrix| {
            matrix
                .rows
                .iter()
                .filter(|row| row.test.ending != Ending::Unfinished)
                .count()
                == tests.list.len()
        };
        let cut_short = matrices.iter().any(|(_, matrix)| !all_ran(matrix))
            || built
                .outcomes
                .iter()
                .any(|(_, build)| matches!(build, Err(Error::Stopped)));
        let stopped = cut_short.then(|| match best {
            Some(best) if options.stop_early && hit(best) => Stopped::ErrorHit,
            Some(best) if options.stop_early && !is_call && best.score.is_full() => {
                Stopped::FullCoverage
            }
            _ if self.stop.signal().is_some() => Stopped::Signal,
            _ => Stopped::Budget,
        });
        let found = self.isolator.found();
        Report {
            schema: SCHEMA,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            verdict,
            goal: options.criterion.to_string(),
            error_function: options.criterion.error_function().to_owned(),
            scoring: options.scoring,
            rules: options.rules,
            coverage: best
                .map(|best| Coverage {
                    score: best.score,
                    backend: Some(best.name),
                })
                .unwrap_or_default(),
            program: ProgramInfo {
                path: task.program.display().to_string(),
                sha256: task.digest::<sha2::Sha256>(),
                data_model: task.model(),
                source: Some(String::from_utf8_lossy(&task.source).into()),
            },
            suite: SuiteInfo {
                path: tests.suite.path().display().to_string(),
                tests: tests.list.len(),
                skipped: tests.skipped.clone(),
            },
            limits: options.limits,
            isolation: found.as_ref().map(|found| found.level),
            address_randomisation: found.is_some_and(|found| !found.fixed_addresses),
            stopped,
            warnings: [
                suite_warnings(task, tests),
                self.program_warnings(built),
                Vec::from_iter(recorder::map_warning(
                    matrices.iter().map(|(_, matrix)| &**matrix),
                )),
                options.missing_backend_warnings(&self.toolchain),
                self.isolator.warnings(),
                refusal_warnings(matrices),
            ]
            .concat(),
            disagreement: None,
            flaky: None,
            undefined_behaviour: None,
            mutants: None,
            backends,
        }
    }

    fn program_warnings(&self, built: &Built) -> Vec<String> {
        let program = text::quoted(&built.task.program.to_string_lossy());
        let criterion = &self.options.criterion;
        let undefined = built
            .distinct()
            .flat_map(|build| &build.executable.facts.undefined);
        let mut names: Vec<&str> = undefined.map(|symbol| symbol.name.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        let mut warnings = Vec::new();
        if !names.is_empty() {
            let names = text::some_of(&names, 50);
            warnings.push(format!("{program}: nothing defines {names}; a call ends its test, and a variable starts as zero"));
        }
        if criterion.is_call()
            && built.failure().is_none()
            && built.distinct().all(|build| build.goals.kept.is_empty())
        {
            warnings.push(format!(
                "{program}: never calls {}",
                criterion.error_function()
            ));
        }
        let hard_stack = rustix::process::getrlimit(rustix::process::Resource::Stack).maximum;
        if let Some(hard) = hard_stack.filter(|&hard| hard < self.options.limits.stack_bytes) {
            warnings.push(format!(
                "tests get a stack of only {} MiB, the hard limit here (ulimit -Hs)",
                hard >> 20
            ));
        }
        warnings
    }
}

/// One warning for each system call that the sandbox refused, with the tests that made it.
fn refusal_warnings(matrices: &[(Backend, Arc<Matrix>)]) -> Vec<String> {
    let mut callers: BTreeMap<&str, BTreeSet<(usize, &str)>> = BTreeMap::new();
    for Row { test, .. } in matrices.iter().flat_map(|(_, matrix)| &matrix.rows) {
        for call in &test.refused_calls {
            callers
                .entry(call)
                .or_default()
                .insert((test.index, &test.name));
        }
    }

    let warning = |(call, tests): (&str, BTreeSet<(usize, &str)>)| {
        let names: Vec<&str> = tests.into_iter().map(|(_, name)| name).collect();
        let names = text::some_of(&names, 5);
        format!(
            "the sandbox refused the system call `{call}` in {names}; the program may take other branches outside it"
        )
    };
    callers.into_iter().map(warning).collect()
}

pub fn suite_warnings(task: &Task, tests: &Tests) -> Vec<String> {
    let suite = text::quoted(&tests.suite.path().to_string_lossy());
    let mut warnings = tests.suite.warnings(task);
    let skipped = tests.skipped.iter().take(SKIPPED_WARNINGS);
    warnings.extend(skipped.map(|file| {
        format!(
            "{suite}: skipped {}: {}",
            text::quoted(&file.name),
            file.cause
        )
    }));
    if tests.skipped.len() > SKIPPED_WARNINGS {
        warnings.push(format!(
            "{suite}: skipped {} more files",
            tests.skipped.len() - SKIPPED_WARNINGS
        ));
    }
    if tests.list.is_empty() {
        warnings.push(format!("{suite}: has no test in the exchange format"));
    }
    warnings
}
