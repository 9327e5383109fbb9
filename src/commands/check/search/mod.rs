//! Generates tests for a task, and finds those that show a defect.
//!
//! The [`survey`] runs many tests and notes the suspicious ones. Each suspicion then has a module
//! that shrinks its test and confirms it in fresh runs. Only what is confirmed is a finding.

mod builds;
mod effort;
mod faults;
mod memory_sanitizer;
mod model_checking;
mod proofs;
mod proposals;
mod runner;
mod shrinking;
mod survey;
mod triviality;
mod uninitialised;

use std::thread::Scope;
use std::time::{Duration, Instant};

use model::context::Context;
use model::coverage::Scoring;
use model::diagnostic::Code;
use model::error::{Error, Result};
use model::suite::Inputs;

use super::checked::Checked;
use super::definition::{Claims, CoverageClaim};
use super::finding::{self, Stage};
use crate::engine::BuiltTask;
use crate::search::Exploration;
use builds::Builds;
pub use effort::SearchEffort;
use proofs::SearchProofs;
use runner::Runner;
use survey::Survey;

/// A test may take as long as the search, within these bounds.
const LEAST_TEST_TIME: Duration = Duration::from_millis(100);
const MOST_TEST_TIME: Duration = Duration::from_secs(3);
/// Many tests recurse without end or ask for a huge array, and a small stack ends them soon.
const MOST_STACK_BYTES: u64 = 16 << 20;

/// Tests that sleep use no CPU time. So a search is given up after this much wall time, plus
/// [`PATIENCE`] times its own time and that of its builds.
const LEAST_WALL_TIME: Duration = Duration::from_secs(30);
const PATIENCE: u32 = 10;

/// Searches with the first backend that built the task, starting with the `given` tests, and adds what it
/// finds to `checked`. If this task cannot be searched, that is a finding. Warnings about the machine go to
/// the `user`.
pub fn run(
    built: &BuiltTask,
    claims: &Claims,
    effort: SearchEffort,
    given: &[Inputs],
    checked: &mut Checked,
    user: &Context,
) -> Result<()> {
    let builds = Builds::new(built, effort.time.is_some());
    let searched = std::thread::scope(|scope| {
        if built.workers > 1 {
            build_ahead(scope, &builds, built, claims);
        }

        let started = Instant::now();
        let guided = match builds
            .guided()
            .and_then(|guided| builds.sanitized().and(Ok(guided)))
        {
            // Any other error of a build is the machine's, and ends the check.
            Err(error @ Error::Input(_)) => return Ok(Err(error)),
            guided => guided?,
        };

        let patience = |time: Duration| LEAST_WALL_TIME + (time + started.elapsed()) * PATIENCE;
        let hurried = for_short_tests(built, effort.scale()).with_budget(effort.time.map(patience));
        let runner = Runner::new(&hurried, &builds, user)?;
        let mut search = TaskSearch {
            exploration: Exploration::new(&hurried, runner.ordinary, guided),
            runner,
            prover: SearchProofs::new(built, effort.time),
            claims,
        };
        Ok::<_, Error>(search.add_to(checked, effort, given, built.scoring))
    });

    // Tests that a signal has cut short would make the task look sound.
    built.stop().check()?;
    if let Err(error) = searched? {
        let program = &built.task.program;
        let message = match error {
            Error::Stopped => "cannot be searched: its tests take too long".to_owned(),
            error => format!("cannot be searched: {}", error.seen_from(program)),
        };
        let finding = finding::at(program, 1, Code::NotSearched, message);
        checked.findings.push(finding);
    }
    Ok(())
}

/// Starts the builds that are needed after the guided one. Their errors show when they are asked for.
fn build_ahead<'s>(
    scope: &'s Scope<'s, '_>,
    builds: &'s Builds,
    built: &'s BuiltTask,
    claims: &Claims,
) {
    scope.spawn(|| _ = builds.sanitized());
    if !claims.admits_undefined_behaviour() {
        scope.spawn(|| _ = builds.with_pattern());
        if built.first().is_ok_and(memory_sanitizer::suits) {
            scope.spawn(|| _ = builds.watched());
        }
    }
}

/// The search of one task.
struct TaskSearch<'a> {
    runner: Runner<'a>,
    exploration: Exploration<'a>,
    prover: SearchProofs<'a>,
    claims: &'a Claims,
}

impl TaskSearch<'_> {
    /// Adds the defects, and the properties that the task lacks. `scoring` is the user's.
    fn add_to(
        &mut self,
        checked: &mut Checked,
        effort: SearchEffort,
        given: &[Inputs],
        scoring: Scoring,
    ) -> Result<()> {
        let TaskSearch {
            runner,
            exploration,
            prover,
            claims,
        } = self;
        let survey = Survey::take(runner, exploration, claims, effort, given)?;

        let mut findings = Vec::new();
        findings.extend(faults::reached_error(runner, &survey, claims)?);
        findings.extend(faults::sanitizer_reports(runner, &survey, claims)?);
        findings.extend(uninitialised::find(runner, &survey, claims)?);
        for claim in &claims.coverage {
            findings.extend(triviality::find(
                runner,
                exploration,
                prover,
                claim,
                claims,
            )?);
        }
        if !survey.reaches_error && !checked.has_suite_that_reaches_error() {
            findings.extend(prover.unreachable_error(claims)?);
        }
        checked.findings.extend(findings);

        for criterion in proposals::lacking(runner, claims, &checked.findings) {
            // A property that would make the task trivial is not worth having.
            let claim = CoverageClaim { criterion, line: 1 };
            if triviality::find(runner, exploration, prover, &claim, claims)?.is_none() {
                // The survey has run the best tests, so they need no replay to miss the error again.
                let mut tests = survey.error_tests.clone();
                if survey.reaches_error || !claim.criterion.is_call() {
                    tests.extend(exploration.best_tests());
                }
                let measuring = runner.built.with_scoring(scoring);
                let proposal = proposals::propose(&measuring, claim.criterion, tests, claims)?;
                checked.findings.push(proposal.note.clone());
                checked.proposals.push(proposal);
            }
        }

        checked.stage = Stage::Searched;
        checked.out_of_reach.extend(prover.out_of_reach());
        checked
            .out_of_reach
            .extend(uninitialised::out_of_reach(runner));
        Ok(())
    }
}

fn for_short_tests(built: &BuiltTask, search_time: Duration) -> BuiltTask {
    let mut limits = built.limits;
    let test_time = search_time.clamp(LEAST_TEST_TIME, MOST_TEST_TIME);
    limits.time = Some(limits.time.map_or(test_time, |own| own.min(test_time)));
    limits.stack_bytes = limits.stack_bytes.min(MOST_STACK_BYTES);

    // A test that crashes is of interest here.
    built.with_limits(limits).with_scoring(Scoring::Reached)
}
