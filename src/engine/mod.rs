//! The one way in: build a task for a purpose, open a session on the build, and give it tests.
//!
//! [`Engine::measure`] is one such session, whose observations are recorded in a report.

mod built;
mod long_tests;
mod options;
mod recorder;
mod reporting;
mod warnings;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use instrument::Criterion;

use crate::build::cache::Cache;
use crate::build::{Build, Builder, Purpose, Toolchain};
use crate::coverage::Score;
use crate::replay::{Confirm, Flow, Isolator, Mode, Session, TestSource, Watch};
use crate::report::{Report, SuiteInfo};
use crate::suite::{Suite, Tests};
use crate::support::error::Result;
use crate::support::observer::Observer;
use crate::support::parallel::join;
use crate::support::stop::Stop;
use crate::task::Task;
pub use built::Built;
use long_tests::LongTests;
pub use options::Options;
use recorder::Recorder;
pub use recorder::{columns, test_result};
use reporting::Measurement;
pub use warnings::{NO_TESTS, pass_on_warnings, program_warnings, stack_warning, suite_warnings};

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

/// The settings, and what is known of the machine, that all commands build and replay with.
///
/// A clone shares that knowledge, so one with other settings costs nothing.
#[derive(Clone)]
pub struct Engine {
    pub options: Options,
    pub stop: Stop,
    pub isolator: Arc<Isolator>,
    pub toolchain: Arc<Toolchain>,
    cache: Option<Cache>,
    /// How the tests of a measurement are watched.
    watch: Watch,
    /// Which of them are confirmed at a secret address.
    confirm: Confirm,
}

impl Engine {
    /// The budget of the options, if they have one, counts from now.
    pub fn new(options: Options, stop: &Stop) -> Engine {
        Engine {
            stop: stop.with_budget(options.budget),
            isolator: Arc::new(options.isolator()),
            toolchain: Arc::new(options.toolchain()),
            cache: options.build_cache(),
            options,
            watch: Watch::Nothing,
            confirm: Confirm::Gains,
        }
    }

    /// The same engine, whose measurements also note the frames at which tests end.
    pub fn watching(self) -> Engine {
        Engine {
            watch: Watch::Quietly,
            ..self
        }
    }

    /// The same engine, for work that chooses among tests, so that every row must be right by itself.
    pub fn confirming_all(&self) -> Engine {
        Engine {
            confirm: Confirm::All,
            ..self.clone()
        }
    }

    /// The same engine, for work that must end within `budget` from now.
    pub fn with_budget(&self, budget: Option<Duration>) -> Engine {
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

    /// The same engine, for work that ends on other terms.
    pub fn with_stop(&self, stop: Stop) -> Engine {
        Engine {
            stop,
            ..self.clone()
        }
    }

    /// The same engine, with other goals.
    pub fn with_criterion(&self, criterion: Criterion) -> Engine {
        let mut engine = self.clone();
        engine.options.criterion = criterion;
        engine
    }

    /// The steps of building, for a caller that needs one of them alone.
    pub fn builder<'a>(&'a self, task: &'a Task) -> Builder<'a> {
        let criterion = &self.options.criterion;
        Builder::new(
            task,
            criterion,
            &self.toolchain,
            self.cache.as_ref(),
            &self.stop,
        )
    }

    /// Builds a task for coverage, with every backend that the options ask for.
    pub fn build(&self, task: Task) -> Built {
        let backends = self.options.wanted_backends();
        let builds = self
            .builder(&task)
            .build_all(&backends, self.options.workers());

        Built {
            task,
            backends: builds,
            missing: self.toolchain.missing(&backends),
        }
    }

    /// Builds a task whose labels `GOAL_n`, if it has any, are its goals. A call goal stays as it
    /// is. Also returns the engine that has those goals.
    pub fn build_labelled(&self, task: Task) -> (Engine, Built) {
        let backends = self.options.wanted_backends();
        let mut builder = self.builder(&task);
        let mut engine = self.clone();

        let program = backends
            .first()
            .and_then(|&first| builder.program(first).ok());
        if program.is_some_and(|program| program.has_goal_labels())
            && !self.options.criterion.is_call()
        {
            builder = builder.with_goal_labels();
            engine = self.with_criterion(Criterion::Labels);
        }

        let builds = builder.build_all(&backends, self.options.workers());
        (
            engine,
            Built {
                task,
                backends: builds,
                missing: self.toolchain.missing(&backends),
            },
        )
    }

    /// Builds a task again, with the backend of one of its builds, for another purpose.
    pub fn rebuild(&self, task: &Task, build: &Build, purpose: Purpose) -> Result<Build> {
        self.builder(task).rebuild(build, purpose)
    }

    /// Builds a task while its suite is read. The suite's data model holds if the task has none.
    pub fn prepare<'s>(&self, mut task: Task, suite: &'s Suite) -> Result<(Built, Tests<'s>)> {
        task.data_model = task.data_model.or(suite.data_model());

        std::thread::scope(|scope| {
            let tests = scope.spawn(|| suite.scan(&self.stop));
            Ok((self.build(task), join(tests)?))
        })
    }

    /// Opens a session in which tests run on some builds.
    pub fn session<'a>(&'a self, builds: &[&'a Build], mode: Mode) -> Session<'a> {
        let executables = builds.iter().map(|build| &build.executable).collect();

        Session::new(
            executables,
            mode,
            self.options.limits,
            &self.isolator,
            &self.stop,
        )
        .with_workers(self.options.workers())
        .confirming(self.confirm)
    }

    /// Replays tests from any source on every build. If there is no build, the verdict is `ERROR`.
    pub fn measure_tests(
        &self,
        built: &Built,
        tests: &dyn TestSource,
        progress: &mut (dyn FnMut(Progress) + Send),
    ) -> Result<Report> {
        let builds: Vec<&Build> = built.distinct().collect();
        let mut recorders: Vec<Recorder> = builds
            .iter()
            .map(|build| Recorder::new(build, tests, &self.options))
            .collect();

        let mut long_tests = LongTests::new(&builds, tests, &self.options);

        let mut refuted = BTreeSet::new();

        let mut session = self.session(&builds, Mode::ORDINARY.watched(self.watch));
        session.run(tests, &mut |target, test, observation| {
            if observation.needs_known_address {
                refuted.insert(test);
            }

            let recorder = &mut recorders[target];
            let score_before = recorder.score();
            let is_slow = self.options.stop_early && long_tests.note(target, test, &observation);
            let mut flow = recorder.record(test, observation);

            let has_news =
                is_slow || recorder.score() != score_before || recorder.has_seen_every_test();
            if flow == Flow::Continue && has_news {
                flow = Flow::Advise(long_tests.advise(&recorders));
            }

            let scores = recorders.iter().map(Recorder::score);
            progress(Progress {
                finished: recorders.iter().map(Recorder::finished).sum(),
                total: builds.len() * tests.count(),
                score: scores.max_by(Score::compare).unwrap_or_default(),
            });
            flow
        })?;

        let backends = builds.iter().map(|build| build.backend);
        let matrices = recorders
            .into_iter()
            .map(|recorder| Arc::new(recorder.finish()));
        let measurement = Measurement {
            options: &self.options,
            toolchain: &self.toolchain,
            isolator: &self.isolator,
            stop: &self.stop,
            built,
            tests: tests.count(),
            matrices: backends.zip(matrices).collect(),
        };
        let mut report = measurement.report();
        report
            .warnings
            .extend(warnings::address_warning(tests, &refuted));
        Ok(report)
    }

    /// Replays a suite. The report also says what is wrong with the suite's files.
    pub fn measure_with_progress(
        &self,
        built: &Built,
        tests: &Tests,
        progress: &mut (dyn FnMut(Progress) + Send),
    ) -> Result<Report> {
        let mut report = self.measure_tests(built, tests, progress)?;

        report.suite = SuiteInfo {
            path: tests.suite.path().display().to_string(),
            tests: tests.list.len(),
            skipped: tests.skipped.clone(),
        };
        report
            .warnings
            .splice(..0, suite_warnings(&built.task, tests));
        Ok(report)
    }

    /// Replays a suite, and tells an observer of the progress.
    pub fn measure(&self, built: &Built, tests: &Tests, observer: &dyn Observer) -> Result<Report> {
        self.measure_with_progress(built, tests, &mut |progress| {
            let score = || progress.score.to_string();
            observer.progress("runs", progress.finished, progress.total, &score);
        })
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

        let report = self.confirming_all().measure(&built, &tests, observer)?;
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
}
