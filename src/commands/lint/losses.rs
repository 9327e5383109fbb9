//! Counts the findings that lose coverage from the rows of an ordinary run, with no traced build.

use std::collections::BTreeMap;

use model::cause::Cause;
use model::coverage::{Ending, Matrix, Scoring, TestResult};
use model::diagnostic::{Code, Diagnostic};
use model::suite::Tests;
use model::task::Task;

use super::container;

/// Why TestCov would count less of a test than it reaches, if it would.
pub fn flaw(tests: &Tests, test: &TestResult) -> Option<Cause> {
    match test.ending {
        Ending::Signal => Some(Cause::Crash),
        Ending::Timeout | Ending::Unfinished => Some(Cause::Timeout),
        ending if !Scoring::Testcov.counts(ending) => Some(Cause::OtherEnding),
        _ if is_dropped(tests, test.index) => Some(Cause::DroppedFile),
        _ => test.lenient.then_some(Cause::Spelling),
    }
}

/// The finding for which TestCov would give a suite no score at all, if there is one.
pub fn refusal(tests: &Tests) -> Option<Diagnostic> {
    let is_refusal = |finding: &Diagnostic| match finding.code {
        Code::Loss(Cause::Container) => !finding.is_error(),
        Code::Loss(cause) => finding.is_error() && Cause::REFUSALS.contains(&cause),
        _ => false,
    };
    container::findings(tests, None)
        .into_iter()
        .find(is_refusal)
}

/// Returns, for each kind, the number of files that have such a finding. What only running a test
/// can show is counted for the tests that the matrix has.
pub fn count_losses(task: &Task, tests: &Tests, matrix: &Matrix) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    let mut count = |code: Code, holds: bool| {
        if holds {
            *counts.entry(code.name().to_owned()).or_default() += 1;
        }
    };

    for finding in container::findings(tests, Some(task)) {
        count(finding.code, finding.is_error());
    }
    for index in 0..tests.list.len() {
        let has_empty_input =
            (tests.inputs(index)).is_ok_and(|inputs| inputs.iter().any(str::is_empty));
        count(Cause::DroppedFile.into(), is_dropped(tests, index));
        count(Cause::EmptyInput.into(), has_empty_input);
    }
    for test in matrix.tests() {
        let ends_badly = !Scoring::Testcov.counts(test.ending) && test.ending != Ending::Unfinished;
        let is_unreadable = test.ending == Ending::UnreadableValue;
        let is_rejected = test.lenient && !is_dropped(tests, test.index);
        count(Cause::OtherEnding.into(), ends_badly);
        count(Cause::UnreadableValue.into(), is_unreadable);
        count(Cause::Spelling.into(), is_rejected);
        count(Cause::SaturatedValue.into(), test.read_saturated_value);
    }
    counts
}

fn is_dropped(tests: &Tests, index: usize) -> bool {
    tests.list[index].dropped_by_testcov.is_some()
}
