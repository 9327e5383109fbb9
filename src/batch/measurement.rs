//! Measures one suite after another on the builds of a task, and makes each report a result.

use std::collections::HashMap;
use std::time::Instant;

use instrument::{Anchor, Goal};

use super::details::{self, Details};
use super::plan::{Plan, PlannedTask};
use super::record::{SuiteResult, TaskGoals};
use crate::attainable::TaskProofs;
use crate::coverage::{GoalSet, Scoring};
use crate::diagnose::{excerpts, places};
use crate::engine::{Built, Engine};
use crate::mutation::{Sample, Schemata, Thoroughness};
use crate::report::Report;
use crate::suite::{Suite, Tests};
use crate::support::cause::Cause;
use crate::support::error::{Error, Result};
use crate::support::observer::Silent;
use crate::support::text;
use crate::task::Task;

/// The builds of a task, which serve all its suites.
pub struct BuiltTask<'a> {
    engine: &'a Engine,
    built: Built,
    /// The goals that any backend keeps, in the order of the text. Results number goals by this list.
    goals: Vec<Goal>,
    /// The mutants, which are built when the first suite needs them.
    schemata: Option<Result<Schemata>>,
    /// The proofs, if they are asked for.
    proofs: Option<TaskProofs>,
}

impl<'a> BuiltTask<'a> {
    pub fn new(engine: &'a Engine, task: Task) -> Result<Self> {
        let built = engine.build(task);
        engine.stop.check()?;

        let of_all_backends = built.distinct().flat_map(|build| &build.goals.kept);
        let mut goals: Vec<Goal> = of_all_backends.cloned().collect();
        goals.sort_by(Goal::in_text_order);
        goals.dedup_by(|one, other| one.id == other.id);

        Ok(BuiltTask {
            engine,
            built,
            goals,
            schemata: None,
            proofs: engine.options.attainable.map(TaskProofs::new),
        })
    }

    /// The goals as the journal keeps them.
    pub fn record(&self, planned: &PlannedTask) -> TaskGoals {
        let anchors = Anchor::of_goals(&self.built.task.source, &self.goals);

        TaskGoals {
            task: planned.name.clone(),
            goal: planned.goal,
            ids: self.goals.iter().map(|goal| goal.id.clone()).collect(),
            anchors: Anchor::packed(&anchors),
        }
    }

    /// Replays a suite and fills in its result. Returns the report if it is wanted.
    pub fn measure(
        &mut self,
        suite: &Suite,
        plan: &Plan,
        wants_report: bool,
        result: &mut SuiteResult,
    ) -> Result<Option<Report>> {
        for error in self.errors_of_installed_backends() {
            result.retry_if_transient(error);
        }
        if let Some(error) = self.built.failure() {
            result.set_error(Cause::Build, &error);

            // The report has each compiler's whole message.
            let report = || {
                self.engine
                    .measure(&self.built, &suite.scan(&self.engine.stop)?, &Silent)
            };
            return Ok(wants_report.then(report).and_then(Result::ok));
        }

        let started = Instant::now();
        let engine = self.engine_for_one_suite(plan, wants_report);
        let tests = suite.scan(&self.engine.stop)?;
        let mut report = engine.measure(&self.built, &tests, &Silent)?;

        result.set_report(&report);
        result.goals = self.packed_goals(&report);
        result.wall_seconds = started.elapsed().as_secs_f64();
        result.details = Some(self.details(&engine, &tests, &report)?);

        self.add_proofs(&mut report, result);
        if plan.mutation {
            match self.mutation_score(plan, &tests, &report) {
                Ok(percent) => result.mutation_percent = percent,
                Err(error) => result.set_mutation_error(&error),
            }
        }

        if !wants_report {
            return Ok(None);
        }
        places::add_to_report(&engine, &self.built, &tests, &mut report);
        excerpts::add_to_report(&engine, &self.built.task, &tests, &mut report);
        Ok(Some(report))
    }

    fn errors_of_installed_backends(&self) -> impl Iterator<Item = &Error> {
        let builds = self.built.backends.iter();
        let installed = builds.filter(|(backend, _)| !self.built.missing.contains(backend));
        installed.filter_map(|(_, build)| build.as_ref().err())
    }

    /// The engine with the budget of one suite. Only a report shows where tests end.
    fn engine_for_one_suite(&self, plan: &Plan, notes_places: bool) -> Engine {
        let backends = self.built.distinct().count() as u32;
        let budget = plan.budget.map(|each| each.saturating_mul(backends));

        let engine = self.engine.with_budget(budget);
        if notes_places {
            engine.watching()
        } else {
            engine
        }
    }

    /// The goals that the best backend covered, in the form of [`SuiteResult::goals`].
    fn packed_goals(&self, report: &Report) -> String {
        let Some(matrix) = report.matrix() else {
            return String::new();
        };

        let ids = self.goals.iter().map(|goal| &goal.id);
        let index_by_id: HashMap<&String, usize> = ids.zip(0..).collect();
        let index_of = |goal: usize| index_by_id.get(&matrix.goals[goal].goal.id).copied();

        let covered = matrix.covered(report.scoring);
        let indices: GoalSet = covered.iter().filter_map(index_of).collect();
        indices.packed()
    }

    /// The details of a report. If its run stopped too early to tell the score under the other
    /// rule, the suite runs once more, in what is left of its budget.
    fn details(&self, engine: &Engine, tests: &Tests, report: &Report) -> Result<Details> {
        let mut second = None;
        if details::needs_second_run(report) {
            let mut engine = engine.clone();
            engine.options.scoring = match report.scoring {
                Scoring::Reached => Scoring::Testcov,
                Scoring::Testcov => Scoring::Reached,
            };
            second = Some(engine.measure(&self.built, tests, &Silent)?);
        }
        Ok(Details::new(
            report,
            second.as_ref(),
            &self.built.task,
            tests,
        ))
    }

    fn add_proofs(&mut self, report: &mut Report, result: &mut SuiteResult) {
        let Some(proofs) = &mut self.proofs else {
            return;
        };

        match proofs.assess(self.engine, &self.built, report) {
            Ok(attainable) => {
                report.attainable = attainable.clone();
                result.attainable = attainable;
            }
            Err(error) => {
                result.retry_if_transient(&error);
                let cause = text::shortened(&error.to_string(), 300);
                result.add_remark(&format!("no proofs: {cause}"));
            }
        }
    }

    fn mutation_score(
        &mut self,
        plan: &Plan,
        tests: &Tests,
        report: &Report,
    ) -> Result<Option<f64>> {
        let all = Sample {
            most: None,
            seed: 0,
        };
        let make_schemata = || Schemata::new(self.engine, &self.built, &all);
        let schemata = self.schemata.get_or_insert_with(make_schemata);
        let schemata = schemata.as_ref().map_err(Error::clone)?;

        let engine = self.engine.with_budget(plan.budget);
        let judgement = schemata.judge(
            &engine,
            &self.built,
            tests,
            report,
            Thoroughness::FirstKill,
            &Silent,
        )?;
        Ok(judgement.mutants.percent)
    }
}
