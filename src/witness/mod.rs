//! Turns an SV-COMP violation witness into a test.
//!
//! A witness need not mention every input, so its values cannot just be listed. The program is run,
//! and each call that it makes is answered from the witness if the place fits. `formats` reads the
//! witness's `path`, `answers` finds the values in it, and `following` makes the test, with `guessing`
//! and `steering` where values are missing.

mod answers;
pub mod constraint;
mod expression;
mod following;
mod formats;
mod graphml;
mod guessing;
mod labels;
mod path;
mod steering;
mod subject;
mod yaml;

use std::path::Path;
use std::time::Duration;

use instrument::Criterion;

use crate::engine::{Engine, Options};
use crate::new_suite;
use crate::output::{OutputSuite, Protected};
use crate::report::Report;
use crate::suite::write::NewTest;
use crate::support::error::Result;
use crate::support::observer::Observer;
use crate::support::stop::Stop;

use crate::task::Task;
pub use following::{Followed, follow};
pub use formats::load;
use path::Witness;

/// The job of `suitecov witness`.
pub struct Conversion<'a> {
    /// Their criterion is a call.
    pub options: Options,
    /// If the witness names a function, that is the goal instead.
    pub prefers_witness_goal: bool,
    pub task: Task,
    pub witness: &'a Path,
    pub output: &'a Path,
    /// The time for guessing the inputs that the witness is silent on.
    pub time: Duration,
    pub seed: u64,
}

impl Conversion<'_> {
    /// Writes a suite of one test, and returns the test with its report. A test that misses the error
    /// replaces no existing suite, and then there is no report.
    pub fn run(
        mut self,
        stop: &Stop,
        observer: &dyn Observer,
    ) -> Result<(Followed, Option<Report>)> {
        let witness = load(self.witness)?;
        let warn =
            |path: &Path, cause: &str| observer.warn(&format!("{}: {cause}", path.display()));
        let inputs = Protected::new(self.task.paths()).and([self.witness]);
        let output = OutputSuite::claim(self.output, &inputs)?;

        if is_for_another_program(&witness, &self.task) {
            warn(self.witness, "is for a program with another hash");
        }
        self.task.data_model = self.task.data_model.or(witness.data_model);
        if let Some(name) =
            error_function(&witness, &self.task).filter(|_| self.prefers_witness_goal)
        {
            self.options.criterion = Criterion::Call(name);
        }

        let engine = Engine::new(self.options, stop);
        let built = engine.build(self.task);
        let test = follow(&witness, &engine, &built, self.time, self.seed)?;

        if test.values == 0 && test.guessed > 0 && !steering::Course::is_in(&witness) {
            warn(
                self.witness,
                "has no value that fits an input of this program, so all are guessed",
            );
        }
        if !test.reaches_error {
            warn(self.witness, "following it does not lead to the error");
            if output.has_tests() {
                warn(
                    self.output,
                    "is not replaced by a test that misses the error",
                );
                return Ok((test, None));
            }
        }

        let tests = [NewTest {
            inputs: &test.inputs,
            covers_error: test.reaches_error,
        }];
        let (report, _) = new_suite::write_and_validate(&engine, &built, &tests, None, &output)?;
        Ok((test, Some(report)))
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
