//! Validates the suites of a plan on this machine. A task is built at most once for each goal, and a
//! result that the journal already has is not computed again.

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use instrument::Criterion;
use model::cause::Cause;
use model::context::Context;
use model::error::{Error, Result};
use model::isolation::Isolation;
use model::report::Report;
use model::suite::Suite;
use model::suite::store::{Namesakes, Store};
use model::support::parallel::{self, lock};
use model::task::{GoalName, Task};
use sha2::Sha256;

use super::fingerprint::TaskFingerprint;
use super::journal::Journal;
use super::measurement::{Measurer, without_budget};
use super::plan::{Plan, PlannedTask};
use super::record::{Record, SuiteResult};
use super::reports::Reports;
use super::supply::{SuiteSource, Supply};
use super::testers::RunFolder;
use crate::commands::cond::alone::LoneTester;
use crate::engine::{Machine, Options};

/// One run of a plan.
pub struct Validation<'a> {
    pub machine: &'a Arc<Machine>,
    pub options: &'a Options,
    /// The criterion of each of the plan's goals.
    pub criteria: &'a [Criterion],
    pub context: &'a Context,
    pub plan: &'a Plan,
    pub supplies: &'a [Supply],
    pub namesakes: &'a Namesakes,
    /// The folder that keeps the suites of testers.
    pub output: &'a Path,
    pub journal: Mutex<&'a mut Journal>,
    pub reports: Reports<'a>,
    /// Whether each result is to have its report.
    pub keeps_reports: bool,
    /// The strongest isolation that this machine allows, once it had to be tried.
    pub isolation: OnceLock<Option<Isolation>>,
}

/// A task whose suites are being validated.
struct LoadedTask<'a, 'v> {
    run: &'a Validation<'v>,
    planned: &'a PlannedTask,
    /// The options of the run, with the criterion of this task's goal.
    options: Options,
    task: Task,
    sha256: String,
    fingerprint: TaskFingerprint,
    /// The builds, which are made when the first suite needs replaying.
    measurer: Option<Measurer>,
}

/// The numbers of results so far.
#[derive(Default)]
struct Counts {
    done: usize,
    computed: usize,
}

impl Validation<'_> {
    /// Brings every result in the journal up to date, with `workers` tasks at once. Returns how many
    /// results had to be computed.
    pub fn run(self, workers: usize) -> Result<usize> {
        let criterion_of = |goal| self.criteria.iter().find(|own| GoalName::of(own) == goal);
        let tasks = self.plan.own_tasks();
        let tasks = Vec::from_iter(tasks.filter_map(|task| Some((task, criterion_of(task.goal)?))));
        let total = self.plan.result_count();
        let counts = Mutex::new(Counts::default());

        let validated = parallel::for_each(&tasks, workers, |&(planned, criterion)| {
            let mut task = LoadedTask::new(&self, planned, criterion);
            for supply in self.supplies {
                self.context.stop.check()?;
                let is_computed = self.update_result(planned, &mut task, supply)?;

                let mut counts = lock(&counts);
                counts.done += 1;
                counts.computed += usize::from(is_computed);
                self.context.progress("suites", counts.done, total, None);
            }
            Ok(())
        });
        self.context.emit_all(self.machine.isolator.warnings());
        validated?;

        lock(&self.journal).append(&Record::Complete)?;
        Ok(lock(&counts).computed)
    }

    /// Makes sure that the journal has the present result of one entry on one task. Returns whether that
    /// took a new record.
    fn update_result(
        &self,
        planned: &PlannedTask,
        task: &mut Result<LoadedTask>,
        supply: &Supply,
    ) -> Result<bool> {
        let earlier = self.earlier_result(planned, supply)?;
        let earlier = earlier.as_ref();

        let mut result = SuiteResult::missing(planned, &supply.entry);
        let report = match (task, &supply.source) {
            (Err(error), _) => {
                result.set_error(Cause::UnreadableTask, error);
                None
            }
            (Ok(task), SuiteSource::Folder(store)) => task.fill_in(&mut result, store, earlier),
            (Ok(task), SuiteSource::Tester(tester)) => {
                task.fill_in_from_tester(&mut result, tester.as_deref(), earlier)?
            }
        };

        // A result that a signal has cut short must not be kept.
        self.context.stop.check()?;

        match report {
            Some(report) => self.reports.save(&result, report)?,
            None if earlier == Some(&result) => return Ok(false),
            // The report is that of another journal in this folder, and fits this result too.
            None if earlier.is_none() && self.reports.find(&result).is_some() => {}
            None => self.reports.remove(&result)?,
        }
        lock(&self.journal).append(&Record::Result(Box::new(result)))?;
        Ok(true)
    }

    /// The journal's result. If the task has had other goals since, it lacks its fingerprint, and so is not reused.
    fn earlier_result(
        &self,
        planned: &PlannedTask,
        supply: &Supply,
    ) -> Result<Option<SuiteResult>> {
        let journal = lock(&self.journal);
        let mut earlier = journal.result(planned, &supply.entry)?;

        if journal.has_other_goals(planned, &supply.entry) {
            earlier.iter_mut().for_each(|own| own.fingerprint.clear());
        }
        Ok(earlier)
    }

    /// Whether an earlier result can stand for a new one, of which only the fingerprint is known.
    fn can_reuse(&self, earlier: &SuiteResult, fingerprint: &str) -> bool {
        !fingerprint.is_empty()
            && earlier.fingerprint == fingerprint
            && (earlier.isolation()).is_none_or(|level| self.would_isolate_at(level))
            && (!self.keeps_reports || self.reports.find(earlier).is_some())
    }

    /// Whether tests would get this sandbox now. A machine may have allowed less than was asked for, and
    /// tests behave differently in a weaker one.
    fn would_isolate_at(&self, level: Isolation) -> bool {
        let options = without_budget(self.options);
        let find_out = || self.machine.isolation(&options, self.context);
        let available = || *self.isolation.get_or_init(find_out);

        level >= options.required_isolation
            && (level == options.isolation || available() == Some(level))
    }
}

impl<'a, 'v> LoadedTask<'a, 'v> {
    fn new(
        run: &'a Validation<'v>,
        planned: &'a PlannedTask,
        criterion: &Criterion,
    ) -> Result<Self> {
        if let Some(error) = &planned.error {
            return Err(error.clone());
        }

        let task = Task::load(&planned.path, None)?;
        let options = Options {
            criterion: criterion.clone(),
            ..run.options.clone()
        };
        let builder = run.machine.builder(&task, criterion, &run.context.stop);

        Ok(LoadedTask {
            run,
            planned,
            sha256: task.digest::<Sha256>(),
            fingerprint: TaskFingerprint::new(&builder, run.plan, &options),
            options,
            task,
            measurer: None,
        })
    }

    /// Fills in the result of a generator's suite, if it has one. Returns the report if the suite was
    /// replayed and the batch keeps reports.
    fn fill_in(
        &mut self,
        result: &mut SuiteResult,
        store: &Store,
        earlier: Option<&SuiteResult>,
    ) -> Option<Report> {
        let criterion = &self.options.criterion;
        let path = match store.find(&self.planned.path, self.run.namesakes, criterion) {
            Ok(path) => path?,
            Err(error) => {
                result.set_error(Cause::AmbiguousSuite, &error);
                return None;
            }
        };
        result.suite = path.display().to_string();
        result.program_sha256 = self.sha256.clone();

        self.validate(result, path, None, earlier)
    }

    /// Does the same for a tester's suite. The tester runs unless the output has its run already.
    fn fill_in_from_tester(
        &mut self,
        result: &mut SuiteResult,
        tester: Option<&LoneTester>,
        mut earlier: Option<&SuiteResult>,
    ) -> Result<Option<Report>> {
        let folder = RunFolder::of(result, self.run.output);
        result.program_sha256 = self.sha256.clone();

        let key = tester.map(|tester| self.fingerprint.of_run(result, &tester.info, &self.options));
        let kept = match &key {
            Some(key) => folder.finished_run(key),
            None => folder.record(),
        };
        let record = match kept {
            Some(record) => record,
            None => {
                let built = &self.measurer()?.built;
                if let Some(error) = built.failure() {
                    result.set_error(Cause::Build, &error);
                    return Ok(None);
                }
                let Some((tester, key)) = tester.zip(key) else {
                    return Ok(None);
                };
                earlier = None;
                folder.run(tester, result.repetition as u64, key, built)?
            }
        };

        let failure = (record.failure.as_ref()).map(|failure| folder.failure_message(failure));
        if let Some(message) = failure.as_ref().filter(|_| record.has_no_suite()) {
            result.set_error(Cause::Tester, &Error::usage(message.clone()));
            return Ok(None);
        }

        let seconds = self.run.plan.tester_seconds().unwrap_or(1.0);
        let shares = Vec::from_iter(record.tests.iter().map(|test| test.seconds / seconds));
        result.suite = folder.suite_name();

        // The same tests may have appeared at other times in an earlier run.
        let earlier = earlier.filter(|earlier| earlier.run == record.key);
        let report = self.validate(result, &folder.suite(), Some(&shares), earlier);
        if earlier != Some(result) {
            result.run = record.key;

            let was_too_slow = record.tests.is_empty() && record.seconds >= seconds;
            let remark = was_too_slow.then(|| "the tester wrote no test in its time".to_owned());
            if let Some(remark) = failure.or(remark) {
                result.add_remark(&remark);
            }
        }
        Ok(report)
    }

    /// Takes over the earlier result if it is for these very inputs, and otherwise replays the suite.
    fn validate(
        &mut self,
        result: &mut SuiteResult,
        path: &Path,
        shares: Option<&[f64]>,
        earlier: Option<&SuiteResult>,
    ) -> Option<Report> {
        let run = self.run;
        let validated = Suite::open(path).and_then(|suite| {
            result.suite_sha256 = suite.digest::<Sha256>()?;
            result.fingerprint = self.fingerprint.of_result(result);

            if let Some(earlier) = earlier.filter(|own| run.can_reuse(own, &result.fingerprint)) {
                result.clone_from(earlier);
                return Ok(None);
            }
            (self.measurer()?).measure(&suite, shares, run.keeps_reports, result)
        });

        validated.unwrap_or_else(|error| {
            // Without a fingerprint, the next run tries again.
            result.fingerprint.clear();
            result.set_error(Cause::UnreadableSuite, &error);
            None
        })
    }

    /// The builds of the task, which are made now if nothing has needed them yet.
    fn measurer(&mut self) -> Result<&mut Measurer> {
        let run = self.run;
        Ok(match &mut self.measurer {
            Some(measurer) => measurer,
            unbuilt => {
                let (task, mutates) = (self.task.clone(), run.plan.mutation);
                let measurer =
                    Measurer::new(run.machine, task, &self.options, mutates, run.context);
                run.context.stop.check()?;

                let goals = measurer.record(self.planned, &self.fingerprint.context_sha256);
                lock(&run.journal).append(&Record::Goals(goals))?;
                unbuilt.insert(measurer)
            }
        })
    }
}
