//! Findings that only running a test can give.

use model::cause::Cause;
use model::coverage::{Ending, Scoring};
use model::diagnostic::{Code, Diagnostic};
use model::suite::{Inputs, Test};
use model::support::text::{count, quoted};
use signal_hook::low_level::signal_name;

use super::stops::is_assumed;
use super::values;
use crate::build::Build;
use crate::passes::trace::{self, Read};
use crate::replay::Observation;

/// One run of a test on a traced build.
pub struct LintedRun<'a> {
    pub program: &'a str,
    pub build: &'a Build,
    pub test: &'a Test,
    pub inputs: &'a Inputs,
    pub observation: &'a Observation,
}

impl LintedRun<'_> {
    pub fn findings(&self) -> Vec<Diagnostic> {
        let typed = self
            .reads()
            .filter_map(|read| values::typed(&read, self.program));
        let mut findings: Vec<Diagnostic> = typed.collect();
        findings.sort_by_key(|finding| !finding.is_error());
        findings.truncate(values::MOST_FINDINGS);

        findings.extend(self.ending());
        if self.test.covers_error && !self.observation.hit_error() {
            let message = "says coversError=\"true\", but does not reach the error";
            findings.push(Diagnostic::note(Code::FalseClaim, message));
        }
        findings
    }

    fn reads(&self) -> impl Iterator<Item = Read<'_>> {
        trace::reads(self.build, self.inputs, self.observation)
    }

    /// What is wrong with how the test ended.
    fn ending(&self) -> Option<Diagnostic> {
        let used = self.observation.inputs_used as usize;
        let given = count(self.inputs.len(), "input");

        match self.observation.ending {
            Ending::InputsExhausted => {
                let call = self.reads().last().map_or(String::new(), |read| {
                    let (c_type, place) = (read.function.c_type, read.place(self.program));
                    format!(" ({c_type} at {place})")
                });
                let message =
                    format!("has {given}, and ends where the program asks for another{call}");
                Some(Diagnostic::note(Cause::TooFewInputs, message).at_input(self.inputs.len() + 1))
            }
            ending if !Scoring::Testcov.counts(ending) => {
                let (ending, cause) = (ending.words(), self.cause());
                let message =
                    format!("ends with {ending}{cause}, so TestCov counts none of its goals");
                Some(Diagnostic::error(Cause::OtherEnding, message))
            }
            ending if is_assumed(ending, self.observation.hit_error()) => {
                let message =
                    format!("is stopped by an assumption or an abort, after {used} of {given}");
                Some(Diagnostic::note(Cause::Assumption, message))
            }
            // The value itself has a finding.
            Ending::UnreadableValue => None,
            _ => (used < self.inputs.len()).then(|| {
                let message = format!("the program reads only {used} of {given}");
                Diagnostic::note(Code::UnusedInputs, message).at_input(used + 1)
            }),
        }
    }

    /// The signal or the function that ended the test, in brackets.
    fn cause(&self) -> String {
        let signal = self.observation.signal.and_then(signal_name);

        match signal.or(self.observation.function.as_deref()) {
            Some(name) => format!(" ({})", quoted(name)),
            None => String::new(),
        }
    }
}
