//! Has CBMC, where it is installed, suggest tests that may refute a true verdict.
//!
//! It solves conditions on which the generator gets no grip, such as a hash. Its tests are only
//! suspects, which run and are confirmed like any others.

use std::time::{Duration, Instant};

use instrument::Criterion;
use model::coverage::GoalSet;
use model::error::Result;
use model::suite::Inputs;

use super::effort::SearchEffort;
use crate::commands::check::definition::{Claims, Expected};
use crate::engine::BuiltTask;
use crate::search::model_checking::ModelChecker;

/// CBMC gets as long as the search, but it needs this much wall time to answer at all.
const LEAST_TIME: Duration = Duration::from_secs(2);
/// This is its time in a search that only a number of runs bounds.
const PATIENT_TIME: Duration = Duration::from_secs(30);

/// What the search has reached by itself.
pub struct SearchProgress<'a> {
    pub error: bool,
    pub goals: &'a GoalSet,
}

/// Asks for a test that reaches the error, and then for the open branches, behind which an overflow
/// or a bad access may lie.
pub fn suggestions(
    built: &BuiltTask,
    claims: &Claims,
    reached: SearchProgress,
    effort: SearchEffort,
) -> Result<Vec<Inputs>> {
    let holds = |verdict: Option<Expected>| verdict.is_some_and(|own| own.holds);
    let (build, mut tests) = (built.first()?, Vec::new());
    if !ModelChecker::is_installed() || build.executable.input_functions().next().is_none() {
        return Ok(tests);
    }

    let started = Instant::now();
    let most = effort
        .time
        .map_or(PATIENT_TIME, |time| time.max(LEAST_TIME));
    let ask = |built: &BuiltTask, open: &[usize]| {
        let left = most.saturating_sub(started.elapsed());
        let mut checker = ModelChecker::new(built, built.first()?);

        let found = checker.find(open, effort.scale() / 2, left);
        if let Some(trouble) = checker.trouble {
            log::debug!("CBMC suggests no test: {trouble}");
        }
        found
    };

    let error = Criterion::error();
    let is_called = build.program.first_use(error.error_function()).is_some();
    if holds(claims.unreach_call) && is_called && !reached.error {
        let for_error = built.build_variant(built.task.as_ref().clone(), error)?;
        let goals = Vec::from_iter(0..for_error.first()?.goals.kept.len());
        tests.extend(ask(&for_error, &goals)?);
    }

    if [claims.no_overflow, claims.valid_deref, claims.valid_free]
        .into_iter()
        .any(holds)
    {
        let open = reached.goals.complement(build.goals.kept.len());
        tests.extend(ask(built, &open)?);
    }
    Ok(tests)
}
