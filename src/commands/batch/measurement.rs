//! Measures one suite after another on the builds of a task, and makes each report a result.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use instrument::{Anchor, Goal};
use model::cause::Cause;
use model::context::Context;
use model::coverage::{GoalSet, Scoring};
use model::error::{Error, Result};
use model::report::Report;
use model::suite::{Suite, Tests};
use model::task::Task;

use super::details::{self, Details};
use super::plan::PlannedTask;
use super::record::{SuiteResult, TaskGoals};
use super::timeline::Timeline;
use crate::engine::{BuiltTask, Extent, Machine, Options};
use crate::passes::Pass;
use crate::passes::mutation::{Sample, Schemata, Thoroughness};

/// The builds of a task, which serve all its suites.
pub struct Measurer {
    pub built: BuiltTask,
    options: Options,
    /// Whether each suite also gets a mutation score.
    mutates: bool,
    /// The goals that any backend keeps, in the order of the text. Results number goals by this list.
    goals: Vec<Goal>,
    /// The mutants, which are built when the first suite needs them.
    schemata: Option<Result<Schemata>>,
}

impl Measurer {
    /// Builds a task with every backend.
    pub fn new(
        machine: &Arc<Machine>,
        task: Task,
        options: &Options,
        mutates: bool,
        context: &Context,
    ) -> Self {
        let built = machine.build(task, &without_budget(options), &context.quiet());

        let of_all_backends = built.distinct().flat_map(|build| &build.goals.kept);
        let mut goals: Vec<Goal> = of_all_backends.cloned().collect();
        goals.sort_by(Goal::in_text_order);
        goals.dedup_by(|one, other| one.id == other.id);

        Measurer {
            built,
            options: options.clone(),
            mutates,
            goals,
            schemata: None,
        }
    }

    /// The goals as the journal keeps them.
    pub fn record(&self, planned: &PlannedTask, context_sha256: &str) -> TaskGoals {
        let anchors = Anchor::of_goals(&self.built.task.source, &self.goals);

        TaskGoals {
            task: planned.name.clone(),
            goal: planned.goal,
            ids: self.goals.iter().map(|goal| goal.id.clone()).collect(),
            anchors: Anchor::packed(&anchors),
            context_sha256: context_sha256.to_owned(),
        }
    }

    /// Replays a suite and fills in its result. Returns the report if it is wanted. A tester's suite comes
    /// with the `shares` of its time at which its tests appeared.
    pub fn measure(
        &mut self,
        suite: &Suite,
        shares: Option<&[f64]>,
        wants_report: bool,
        result: &mut SuiteResult,
    ) -> Result<Option<Report>> {
        for (_, error) in self.built.errors() {
            if !matches!(error, Error::NotInstalled(_)) {
                result.retry_if_transient(error);
            }
        }
        if let Some(error) = self.built.failure() {
            result.set_error(Cause::Build, &error);

            // The report has each compiler's whole message.
            let built = &self.built;
            let report = || built.measure(&suite.scan(built.stop())?, Extent::Score, &[]);
            return Ok(wants_report.then(report).and_then(Result::ok));
        }

        let (started, backends) = (Instant::now(), self.built.distinct().count() as u32);
        let budget = self.options.budget;
        let timed = (self.built).with_budget(budget.map(|each| each.saturating_mul(backends)));
        let tests = suite.scan(self.built.stop())?;

        // Mutants and timelines need the rows of all tests.
        let extent = if self.mutates || shares.is_some() {
            Extent::EveryTest
        } else {
            self.options.extent()
        };
        let passes = Vec::from_iter(wants_report.then_some(Pass::Places));
        let mut report = timed.measure(&tests, extent, &passes)?;

        result.set_report(&report);
        result.goals = self.packed_goals(&report);
        result.timeline = shares.map(|shares| Timeline::of(&report, shares));
        result.wall_seconds = started.elapsed().as_secs_f64();
        result.details = Some(details_of(&timed, &tests, &report)?);

        if let Some(time) = self.options.attainable {
            match self.built.try_pass(Pass::Proofs(time), &tests, &mut report) {
                Ok(()) => result.attainable = report.attainable.clone(),
                Err(error) => result.set_lacking("proofs", &error),
            }
        }
        if self.mutates {
            match self.mutation_score(&tests, &report) {
                Ok(percent) => result.mutation_percent = percent,
                Err(error) => result.set_lacking("mutation score", &error),
            }
        }

        if wants_report {
            self.built.add_pass(Pass::Excerpts, &tests, &mut report);
        }
        report.suite.sha256 = Some(result.suite_sha256.clone());
        Ok(wants_report.then_some(report))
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

    fn mutation_score(&mut self, tests: &Tests, report: &Report) -> Result<Option<f64>> {
        let make_schemata = || Schemata::new(&self.built, &Sample::default());
        let schemata = self.schemata.get_or_insert_with(make_schemata);
        let schemata = schemata.as_ref().map_err(Error::clone)?;

        let timed = self.built.with_budget(self.options.budget);
        let judgement = schemata.judge(&timed, tests, report, Thoroughness::FirstKill)?;
        Ok(judgement.mutants.percent)
    }
}

/// The budget of a batch is for each suite on each backend, so no build counts against it.
pub fn without_budget(options: &Options) -> Options {
    Options {
        budget: None,
        ..options.clone()
    }
}

/// The details of a report. If its run stopped too early to tell the score under the other rule, the
/// suite runs once more, in what is left of its budget.
fn details_of(built: &BuiltTask, tests: &Tests, report: &Report) -> Result<Details> {
    let other_rule = match report.scoring {
        Scoring::Reached => Scoring::Testcov,
        Scoring::Testcov => Scoring::Reached,
    };
    let under_other_rule = built.with_scoring(other_rule);
    let run_again = || under_other_rule.measure(tests, Extent::Score, &[]);
    let second = details::needs_second_run(report)
        .then(run_again)
        .transpose()?;

    Ok(Details::new(report, second.as_ref(), &built.task, tests))
}
