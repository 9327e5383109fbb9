//! Turns an SV-COMP violation witness into a test.
//!
//! A witness need not mention every input, so its values cannot just be listed. The program is run,
//! and each call that it makes is answered from the witness if the place fits. `formats` reads the
//! witness as an `automaton`, and `answers` finds the values in it for the program's `sources` of inputs.
//! In each `attempt` a `cursor` walks along those values, with `guessing` and `steering` where some are
//! missing. `following` makes attempts, by `plans` where the witness has several paths.

mod answers;
mod attempt;
mod automaton;
pub mod constraint;
mod cursor;
mod expression;
mod following;
mod formats;
mod gaps;
mod graphml;
mod guessing;
mod labels;
mod members;
mod path;
mod plans;
mod sources;
mod steering;
mod subject;
mod yaml;

use std::path::Path;
use std::time::Duration;

use instrument::Criterion;
use model::context::Context;
use model::diagnostic::{Code, Diagnostic};
use model::error::{Error, Result};
use model::report::Verdict;
use model::suite::write::NewTest;
use model::task::Task;
use serde::Serialize;

use super::request::{Outcome, Request};
use crate::engine::{Machine, Options};
use crate::output::OutputSuite;
use crate::search::new_suite::Written;
pub use attempt::Followed;
pub use following::follow;
pub use formats::load;
use path::Witness;

/// Writes a suite of the one test that a violation witness describes. A test that misses the error
/// replaces no earlier suite.
#[derive(bon::Builder)]
pub struct FollowWitness<'a> {
    task: Task,
    /// A violation witness, in GraphML or YAML 2.x.
    witness: &'a Path,
    output: &'a Path,
    #[builder(default)]
    options: Options,
    /// The options' criterion, which must be a call, is the goal. Otherwise the witness's function is.
    #[builder(default)]
    keeps_goal: bool,
    /// The time for guessing the inputs that the witness is silent on.
    #[builder(default = Duration::from_secs(5))]
    time: Duration,
    #[builder(default)]
    seed: u64,
}

/// The test of a witness.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Converted {
    /// The test, and how much of it the witness gave.
    #[serde(flatten)]
    pub test: Followed,
    /// The suite of that test.
    #[serde(flatten)]
    pub suite: Written,
}

impl Outcome for Converted {
    fn is_negative(&self) -> bool {
        self.suite.falls_short()
    }
}

impl Request for FollowWitness<'_> {
    type Outcome = Converted;

    fn run(mut self, context: &Context) -> Result<Converted> {
        if self.keeps_goal && !self.options.criterion.is_call() {
            let goal = self
                .options
                .goal_file
                .unwrap_or(self.options.criterion.to_string().into());
            return Err(Error::input(
                &goal,
                "is not a call goal, which a witness needs",
            ));
        }
        let Some(witness) = load(self.witness)? else {
            let cause = "is not a violation witness, and holds no test: it is a correctness witness, or marks no violation";
            return Err(Error::input(self.witness, cause));
        };
        let output = OutputSuite::claim(
            self.output,
            &self.options.inputs(&self.task).and([self.witness]),
        )?;
        let warn = |path: &Path, cause| {
            context.emit(Diagnostic::warning(Code::Witness, cause).in_file(path))
        };

        if is_for_another_program(&witness, &self.task) {
            warn(self.witness, "is for a program with another hash");
        }
        self.task.data_model = self.task.data_model.or(witness.data_model);
        if !self.keeps_goal {
            let named = error_function(&witness, &self.task);
            self.options.criterion = named.map_or_else(Criterion::error, Criterion::Call);
        }

        let built = Machine::new(&self.options).build(self.task, &self.options, context);
        let test = follow(&witness, &built, self.time, self.seed)?;
        if test.values == 0 && test.guessed > 0 && !witness.has_branchings() {
            warn(
                self.witness,
                "has no value that fits an input of this program, so all are guessed",
            );
        }

        if !test.reaches_error {
            warn(self.witness, "following it does not lead to the error");

            let report = built.replay_all(std::slice::from_ref(&test.inputs))?;
            if report.verdict != Verdict::True && output.has_tests() {
                warn(
                    self.output,
                    "is not replaced by a test that misses the error",
                );
                return Ok(Converted {
                    test,
                    suite: Written::withheld(report, &output),
                });
            }
        }

        let tests = [NewTest {
            inputs: &test.inputs,
            covers_error: test.reaches_error,
        }];
        Ok(Converted {
            suite: Written::save(&built, &tests, None, &output)?,
            test,
        })
    }
}

/// The function that a witness names. If it names none, an older task's is `__VERIFIER_error`.
fn error_function(witness: &Witness, task: &Task) -> Option<String> {
    const OLD_NAME: &str = "__VERIFIER_error";

    let source = String::from_utf8_lossy(&task.source);
    let is_old = source.contains(OLD_NAME) && !source.contains("reach_error");
    let named = witness.error_function.clone();
    named.or_else(|| is_old.then(|| OLD_NAME.to_owned()))
}

/// Only a SHA-256 hash is compared. Older witnesses have SHA-1.
fn is_for_another_program(witness: &Witness, task: &Task) -> bool {
    let hash = witness
        .program_hash
        .as_ref()
        .filter(|hash| hash.len() == 64);
    hash.is_some_and(|hash| !hash.eq_ignore_ascii_case(&task.digest::<sha2::Sha256>()))
}
