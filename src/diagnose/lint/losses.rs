//! Counts the findings that lose coverage from the rows of an ordinary run, with no traced build.

use std::collections::BTreeMap;

use super::{container, kind};
use crate::coverage::{Matrix, Scoring, TestResult};
use crate::replay::Ending;
use crate::suite::Tests;
use crate::task::Task;

/// Returns, for each kind, the number of files that have such a finding. What only running a test
/// can show is counted for the tests that the matrix has.
pub fn count_losses(task: &Task, tests: &Tests, matrix: &Matrix) -> BTreeMap<&'static str, usize> {
    let of_suite = container::findings(tests, Some(task)).into_iter();
    let of_suite = of_suite
        .filter(|finding| finding.loses_coverage)
        .map(|finding| finding.kind);
    let of_files = (0..tests.list.len()).flat_map(|index| kinds_of_file(tests, index));
    let of_runs = matrix.tests().flat_map(|test| kinds_of_run(tests, test));

    let mut counts = BTreeMap::new();
    for kind in of_suite.chain(of_files).chain(of_runs) {
        *counts.entry(kind).or_default() += 1;
    }
    counts
}

fn kinds_of_file(tests: &Tests, index: usize) -> impl Iterator<Item = &'static str> {
    let is_dropped = tests.list[index].dropped_by_testcov.is_some();
    let has_empty_input =
        (tests.inputs(index)).is_ok_and(|inputs| inputs.iter().any(str::is_empty));

    that_hold([
        (kind::DROPPED, is_dropped),
        (kind::EMPTY_INPUT, has_empty_input),
    ])
}

fn kinds_of_run(tests: &Tests, test: &TestResult) -> impl Iterator<Item = &'static str> + use<> {
    let is_dropped = tests.list[test.index].dropped_by_testcov.is_some();
    let ends_badly = !Scoring::Testcov.counts(test.ending) && test.ending != Ending::Unfinished;

    that_hold([
        (kind::ENDING, ends_badly),
        (kind::UNREADABLE, test.ending == Ending::UnreadableValue),
        (kind::REJECTED, test.lenient && !is_dropped),
        (kind::SATURATED, test.read_saturated_value),
    ])
}

fn that_hold<const N: usize>(
    kinds: [(&'static str, bool); N],
) -> impl Iterator<Item = &'static str> {
    kinds
        .into_iter()
        .filter_map(|(kind, holds)| holds.then_some(kind))
}
