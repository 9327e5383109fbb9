//! Validates the suites of a plan on this machine. A task is built at most once, and a result that
//! the journal already has is not computed again.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;
use std::time::Instant;

use super::fingerprint;
use super::journal::Journal;
use super::plan::{Plan, PlannedTask};
use super::record::{Record, SuiteResult};
use crate::attainable::TaskProofs;
use crate::coverage::GoalSet;
use crate::engine::{Built, Engine};
use crate::mutation::{Sample, Schemata, Thoroughness};
use crate::report::Report;
use crate::suite::store::{Namesakes, Store};
use crate::suite::{Suite, Tests};
use crate::support::error::{Error, Result};
use crate::support::observer::{Observer, Silent};
use crate::support::parallel::{self, lock};
use crate::support::text;
use crate::task::Task;

/// One run of a plan.
pub struct Validation<'a> {
    engine: &'a Engine,
    plan: &'a Plan,
    stores: &'a [Store],
    namesakes: &'a Namesakes,
    journal: Mutex<&'a mut Journal>,
}

/// A task whose suites are being validated.
struct LoadedTask {
    task: Task,
    fingerprint: String,
    /// The builds, which are made when the first suite needs replaying.
    built: Option<BuiltTask>,
}

/// The builds of a task, which serve all its suites.
struct BuiltTask {
    built: Built,
    /// The sorted ids of the goals that any backend keeps. Results number goals by this list.
    goal_ids: Vec<String>,
    /// The mutants, which are built when the first suite needs them.
    schemata: Option<Result<Schemata>>,
    /// The proofs, if they are asked for.
    proofs: Option<TaskProofs>,
}

/// Where a result of this run came from.
#[derive(PartialEq)]
enum Origin {
    Computed,
    EarlierRun,
}

/// The numbers of results so far.
#[derive(Default)]
struct Counts {
    done: usize,
    computed: usize,
}

impl<'a> Validation<'a> {
    pub fn new(
        engine: &'a Engine,
        plan: &'a Plan,
        stores: &'a [Store],
        namesakes: &'a Namesakes,
        journal: &'a mut Journal,
    ) -> Self {
        Validation {
            engine,
            plan,
            stores,
            namesakes,
            journal: Mutex::new(journal),
        }
    }

    /// Brings every result in the journal up to date, with `workers` tasks at once. Returns how many
    /// results had to be computed.
    pub fn run(self, workers: usize, observer: &dyn Observer) -> Result<usize> {
        let tasks: Vec<&PlannedTask> = self.plan.own_tasks().collect();
        let total = tasks.len() * self.stores.len();
        let counts = Mutex::new(Counts::default());

        parallel::for_each(&tasks, workers, |planned| {
            let mut task = self.load(planned);
            for store in self.stores {
                let origin = self.update_result(planned, &mut task, store)?;

                let mut counts = lock(&counts);
                counts.done += 1;
                counts.computed += usize::from(origin == Origin::Computed);
                observer.progress("suites", counts.done, total, &String::new);
            }
            Ok(())
        })?;

        lock(&self.journal).append(&Record::Complete)?;
        Ok(lock(&counts).computed)
    }

    fn load(&self, planned: &PlannedTask) -> Result<LoadedTask> {
        if let Some(error) = &planned.error {
            return Err(error.clone());
        }

        let task = Task::load(&planned.path, None)?;
        Ok(LoadedTask {
            fingerprint: fingerprint::of_task(&task, self.plan, self.engine),
            task,
            built: None,
        })
    }

    /// Makes sure that the journal has the present result of one generator on one task.
    fn update_result(
        &self,
        planned: &PlannedTask,
        task: &mut Result<LoadedTask>,
        store: &Store,
    ) -> Result<Origin> {
        self.engine.stop.check()?;
        let earlier = lock(&self.journal).result(&planned.name, &store.name)?;

        let mut result = SuiteResult::missing(&planned.name, &store.name);
        let criterion = &self.engine.options.criterion;
        match task {
            Err(error) => result.set_error(error),
            Ok(task) => match store.find(&planned.path, self.namesakes, criterion) {
                Ok(None) => {}
                Ok(Some(suite)) => result = self.result_of(task, suite, result, earlier.as_ref()),
                Err(error) => result.set_error(&error),
            },
        }

        // A result that a signal has cut short must not be kept.
        self.engine.stop.check()?;
        if earlier.as_ref() == Some(&result) {
            return Ok(Origin::EarlierRun);
        }

        lock(&self.journal).append(&Record::Result(Box::new(result)))?;
        Ok(Origin::Computed)
    }

    /// The result of the suite at `path`. An error becomes a result too, but one without a
    /// fingerprint, so that the next run tries again.
    fn result_of(
        &self,
        task: &mut LoadedTask,
        path: &Path,
        mut blank: SuiteResult,
        earlier: Option<&SuiteResult>,
    ) -> SuiteResult {
        blank.suite = path.display().to_string();

        match self.reuse_or_replay(task, path, blank.clone(), earlier) {
            Ok(result) => result,
            Err(error) => {
                blank.set_error(&error);
                blank
            }
        }
    }

    /// Returns the earlier result if it is for these very inputs, and otherwise fills in `result`.
    fn reuse_or_replay(
        &self,
        task: &mut LoadedTask,
        path: &Path,
        mut result: SuiteResult,
        earlier: Option<&SuiteResult>,
    ) -> Result<SuiteResult> {
        let suite = Suite::open(path)?;
        result.fingerprint = fingerprint::of_result(&task.fingerprint, path, &suite)?;
        if let Some(earlier) = earlier
            && earlier.fingerprint == result.fingerprint
        {
            return Ok(earlier.clone());
        }

        let task = match &mut task.built {
            Some(built) => built,
            unbuilt => unbuilt.insert(self.build(&task.task, &result.task)?),
        };
        for error in errors_of_installed_backends(&task.built) {
            result.retry_if_transient(error);
        }

        match task.built.failure() {
            Some(error) => result.set_error(&error),
            None => self.replay(task, &suite, &mut result)?,
        }
        Ok(result)
    }

    /// Builds a task, and records its goals in the journal.
    fn build(&self, task: &Task, name: &str) -> Result<BuiltTask> {
        let built = self.engine.build(task.clone());
        self.engine.stop.check()?;

        let goals = built.distinct().flat_map(|build| &build.goals.kept);
        let sorted_ids: BTreeSet<&String> = goals.map(|goal| &goal.id).collect();
        let goal_ids: Vec<String> = sorted_ids.into_iter().cloned().collect();

        lock(&self.journal).append(&Record::Goals {
            task: name.to_owned(),
            ids: goal_ids.clone(),
        })?;
        Ok(BuiltTask {
            built,
            goal_ids,
            schemata: None,
            proofs: self.engine.options.attainable.map(TaskProofs::new),
        })
    }

    fn replay(&self, task: &mut BuiltTask, suite: &Suite, result: &mut SuiteResult) -> Result<()> {
        let started = Instant::now();
        let backends = task.built.distinct().count() as u32;
        let budget = self.plan.budget.map(|each| each.saturating_mul(backends));
        let engine = self.engine.with_budget(budget);

        let tests = suite.scan(&self.engine.stop)?;
        let report = engine.measure(&task.built, &tests, &Silent)?;

        result.set_report(&report);
        result.goals = packed_goals(&report, &task.goal_ids);
        result.wall_seconds = started.elapsed().as_secs_f64();

        if let Some(proofs) = &mut task.proofs {
            match proofs.assess(self.engine, &task.built, &report) {
                Ok(attainable) => result.attainable = attainable,
                Err(error) => {
                    result.retry_if_transient(&error);
                    let cause = text::shortened(&error.to_string(), 300);
                    result.add_remark(&format!("no proofs: {cause}"));
                }
            }
        }
        if self.plan.mutation {
            match self.mutation_score(task, &tests, &report) {
                Ok(percent) => result.mutation_percent = percent,
                Err(error) => result.set_mutation_error(&error),
            }
        }
        Ok(())
    }

    fn mutation_score(
        &self,
        task: &mut BuiltTask,
        tests: &Tests,
        report: &Report,
    ) -> Result<Option<f64>> {
        let all = Sample {
            most: None,
            seed: 0,
        };
        let make_schemata = || Schemata::new(self.engine, &task.built, &all);
        let schemata = task.schemata.get_or_insert_with(make_schemata);
        let schemata = schemata.as_ref().map_err(Error::clone)?;

        let engine = self.engine.with_budget(self.plan.budget);
        let judgement = schemata.judge(
            &engine,
            &task.built,
            tests,
            report,
            Thoroughness::FirstKill,
            &Silent,
        )?;
        Ok(judgement.mutants.percent)
    }
}

fn errors_of_installed_backends(built: &Built) -> impl Iterator<Item = &Error> {
    let builds = built.backends.iter();
    let installed = builds.filter(|(backend, _)| !built.missing.contains(backend));
    installed.filter_map(|(_, build)| build.as_ref().err())
}

/// The goals that the best backend covered, in the form of [`SuiteResult::goals`].
fn packed_goals(report: &Report, goal_ids: &[String]) -> String {
    let Some(matrix) = report.matrix() else {
        return String::new();
    };

    let index_of = |goal: usize| goal_ids.binary_search(&matrix.goals[goal].goal.id).ok();
    let covered = matrix.covered(report.scoring);
    let indices: GoalSet = covered.iter().filter_map(index_of).collect();
    indices.packed()
}
