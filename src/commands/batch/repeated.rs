//! The results of all repetitions of one tool on one task.

use std::collections::BTreeSet;

use model::coverage::GoalSet;
use model::report::Attainable;

use super::record::SuiteResult;
use super::statistics;

/// One result for each repetition, in their order. There is at least one.
#[derive(Debug, Clone, PartialEq)]
pub struct Repeated(pub Vec<SuiteResult>);

impl Repeated {
    /// The points of each repetition.
    pub fn points(&self) -> Vec<f64> {
        self.0.iter().map(SuiteResult::points).collect()
    }

    pub fn mean(&self) -> f64 {
        statistics::mean(&self.points())
    }

    /// The goals that any repetition covers.
    pub fn covered(&self) -> GoalSet {
        let mut covered = GoalSet::default();
        for result in &self.0 {
            covered.add(&GoalSet::unpacked(&result.goals));
        }
        covered
    }

    /// The attainable coverage of each repetition that has one.
    pub fn proofs(&self) -> impl Iterator<Item = &Attainable> {
        self.0.iter().flat_map(|result| &result.attainable)
    }

    /// The first of the results with the most points.
    pub fn best(&self) -> &SuiteResult {
        let by_points =
            |one: &&SuiteResult, other: &&SuiteResult| one.points().total_cmp(&other.points());
        self.0.iter().rev().max_by(by_points).unwrap_or(&self.0[0])
    }

    /// Whether two tools' results are about different texts, if that is known.
    pub fn has_other_program(&self, other: &Repeated) -> Option<bool> {
        self.has_other_hashes(other, |result| &result.program_sha256)
    }

    /// Whether they are about different suites, if that is known.
    pub fn has_other_suite(&self, other: &Repeated) -> Option<bool> {
        self.has_other_hashes(other, |result| &result.suite_sha256)
    }

    fn has_other_hashes(
        &self,
        other: &Repeated,
        hash: fn(&SuiteResult) -> &String,
    ) -> Option<bool> {
        let [own, others] = [self, other].map(|side| {
            let known = side.0.iter().map(hash).filter(|hash| !hash.is_empty());
            BTreeSet::from_iter(known)
        });
        (!own.is_empty() && !others.is_empty()).then_some(own != others)
    }
}
