//! Asks the prover about what the search has not reached.

use std::time::Duration;

use instrument::Criterion;

use crate::attainable;
use crate::check::definition::Claims;
use crate::check::finding;
use crate::coverage::GoalSet;
use crate::engine::{Built, Engine};
use crate::support::diagnostic::{Code, Diagnostic};
use crate::support::error::Result;

/// The prover gets as long as the search, but it needs this much to prove anything.
const LEAST_TIME: Duration = Duration::from_secs(5);

/// The prover, for one task.
pub struct Prover<'a> {
    engine: &'a Engine,
    built: &'a Built,
    time: Duration,
}

impl<'a> Prover<'a> {
    pub fn new(engine: &'a Engine, built: &'a Built, search_time: Duration) -> Self {
        let time = search_time.clamp(LEAST_TIME, attainable::DEFAULT_TIME);
        Prover {
            engine,
            built,
            time,
        }
    }

    /// Finds that the task asks for a test that reaches the error, although there is none.
    pub fn unreachable_error(&self, claims: &Claims) -> Result<Option<Diagnostic>> {
        let error = Criterion::error();
        let Some(claim) = claims.coverage.iter().find(|own| own.criterion == error) else {
            return Ok(None);
        };

        // A program that never calls the function has a finding of its own.
        let is_called = self
            .built
            .first()?
            .program
            .first_use(error.error_function())
            .is_some();
        if !is_called || !attainable::is_error_unreachable(self.engine, self.built, self.time)? {
            return Ok(None);
        }

        let message = "coverage-error-call is asked for, but reach_error is proved unreachable";
        Ok(Some(finding::at(
            &claims.path,
            claim.line,
            Code::Verdict,
            message,
        )))
    }

    /// Whether the goals that are proved unreachable in the first build are exactly those that are not
    /// among the `reached` ones. A goal that is both reached and proved refutes every proof.
    pub fn rules_out_all_but(&self, reached: &GoalSet) -> Result<bool> {
        let build = self.built.first()?;
        let mut goals = 0..build.goals.kept.len();
        if goals.clone().all(|goal| reached.contains(goal)) {
            return Ok(false);
        }

        let task = &self.built.task;
        let proved = attainable::unreachable_goals(self.engine, task, build, Some(self.time))?;
        Ok(goals.all(|goal| proved.contains(goal) != reached.contains(goal)))
    }
}
