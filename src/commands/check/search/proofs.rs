//! Asks the prover about what the search has not reached.

use std::cell::Cell;
use std::time::Duration;

use instrument::Criterion;
use model::coverage::GoalSet;
use model::diagnostic::{Code, Diagnostic};
use model::error::Result;

use crate::build::Build;
use crate::commands::check::definition::{Claims, Expected};
use crate::commands::check::finding;
use crate::engine::BuiltTask;
use crate::prove::{self, Proofs};

/// The prover gets as long as the search, but it needs this much to prove anything.
const LEAST_TIME: Duration = Duration::from_secs(5);

// The findings that may rest on a proof start with these words.
const ERROR_IS_ASKED_FOR: &str = "coverage-error-call is asked for";
const ERROR_IS_EXPECTED: &str = "unreach-call is said to be violated";
pub const EVERY_TEST: &str = "every test";

/// The prover, for one task.
pub struct SearchProofs<'a> {
    built: &'a BuiltTask,
    time: Duration,
    /// Something kept the provers from proving more, such as a missing analyser.
    was_hindered: Cell<bool>,
}

impl<'a> SearchProofs<'a> {
    pub fn new(built: &'a BuiltTask, search_time: Option<Duration>) -> Self {
        let time = search_time.unwrap_or(Duration::MAX);
        SearchProofs {
            built,
            time: time.clamp(LEAST_TIME, prove::DEFAULT_TIME),
            was_hindered: Cell::new(false),
        }
    }

    /// Finds that the error is said to be reachable, although it is not.
    pub fn unreachable_error(&self, claims: &Claims) -> Result<Option<Diagnostic>> {
        let (error, first) = (Criterion::error(), self.built.first()?);
        let coverage = claims.coverage.iter().find(|own| own.criterion == error);

        // A call of an undefined function ends a test, but a verifier lets it return any value.
        let undefined = &first.executable.facts.undefined;
        let is_whole = undefined
            .iter()
            .all(|own| own.name == error.error_function());
        let (line, claim) = match (coverage, claims.unreach_call) {
            (Some(claim), _) => (claim.line, ERROR_IS_ASKED_FOR),
            (None, Some(Expected { holds: false, line })) if is_whole => (line, ERROR_IS_EXPECTED),
            _ => return Ok(None),
        };

        // A program that never calls the function has a finding of its own.
        if first.program.first_use(error.error_function()).is_none() {
            return Ok(None);
        }
        for build in self.built.distinct() {
            if !self.proofs(build)?.is_error_unreachable {
                return Ok(None);
            }
        }

        let message = format!("{claim}, but reach_error is proved unreachable");
        let finding = finding::at(&claims.path, line, Code::Verdict, message);
        Ok(Some(finding))
    }

    /// Whether the goals that are proved unreachable in the first build are exactly those that are not
    /// among the `reached` ones. A goal that is both reached and proved refutes every proof.
    pub fn rules_out_all_but(&self, reached: &GoalSet) -> Result<bool> {
        let build = self.built.first()?;
        if reached.len() == build.goals.kept.len() {
            return Ok(false);
        }

        let proved = self.proofs(build)?.unreachable;
        let mut goals = build.goals.kept.iter().enumerate();
        Ok(goals.all(|(index, goal)| proved.contains(&goal.id) != reached.contains(index)))
    }

    /// The findings that a better prover might have made, by their kind and their first words.
    pub fn out_of_reach(&self) -> impl Iterator<Item = (Code, String)> {
        let findings = [
            (Code::Verdict, ERROR_IS_ASKED_FOR),
            (Code::Verdict, ERROR_IS_EXPECTED),
            (Code::Trivial, EVERY_TEST),
        ];
        let findings = findings.into_iter().filter(|_| self.was_hindered.get());
        findings.map(|(code, words)| (code, words.to_owned()))
    }

    fn proofs(&self, build: &Build) -> Result<Proofs> {
        let proofs = self.built.proofs(build, Some(self.time))?;
        self.was_hindered.update(|was| was || proofs.note.is_some());
        Ok(proofs)
    }
}
