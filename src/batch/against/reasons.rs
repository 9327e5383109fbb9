//! Why another validator has come to another score, as far as our own result tells.

use std::fmt;

use serde::Serialize;

use super::run_sets::TheirResult;
use crate::batch::details::{Details, Flaw};
use crate::batch::record::{SuiteResult, points_of_percent};
use crate::coverage::Scoring;
use crate::diagnose::lint::kind;
use crate::report::Verdict;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    NoSuiteHere,
    ErrorHere,
    /// TestCov 3.7 refuses the whole suite.
    RefusedSuite,
    ErrorThere,
    LimitThere,
    Backend,
    NumberOfGoals,
    DroppedFile,
    Spelling,
    Crash,
    Timeout,
    OtherEnding,
    SkippedHere,
    BudgetHere,
    Unknown,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Reason {
    pub fn words(self) -> &'static str {
        match self {
            Reason::NoSuiteHere => "no suite was found here",
            Reason::ErrorHere => "the validation failed here",
            Reason::RefusedSuite => "TestCov refuses the suite's metadata or an empty input",
            Reason::ErrorThere => "the other validator failed",
            Reason::LimitThere => "the other validator ran out of time or memory",
            Reason::Backend => "another of our backends gives its score",
            Reason::NumberOfGoals => "the number of goals differs",
            Reason::DroppedFile => "TestCov drops a file whose test gains goals",
            Reason::Spelling => "TestCov rejects the spelling of a value",
            Reason::Crash => "a test that gains goals crashes",
            Reason::Timeout => "a test that gains goals times out",
            Reason::OtherEnding => {
                "a test that gains goals ends in a way that TestCov does not count"
            }
            Reason::SkippedHere => "files were skipped here",
            Reason::BudgetHere => "the budget ran out here",
            Reason::Unknown => "the cause is not known",
        }
    }
}

/// The reasons for which two results of one suite differ. There is at least one.
pub fn of(ours: &SuiteResult, theirs: &TheirResult, scoring: Scoring) -> Vec<Reason> {
    let no_details = Details::default();
    let details = ours.details.as_ref().unwrap_or(&no_details);
    if let Some(reason) = failure(ours, theirs, details).or_else(|| backend(theirs, details)) {
        return vec![reason];
    }

    // TestCov states 0 goals if no test counts, and none at all for a call.
    let mut reasons = Vec::new();
    let their_total = theirs
        .total
        .filter(|&total| total > 0 && ours.verdict == Some(Verdict::Done));
    if their_total.is_some_and(|total| total != ours.coverage.total) {
        reasons.push(Reason::NumberOfGoals);
    }

    let is_ours_higher = ours.points() > theirs.points;
    let mut flaws = Vec::new();
    if is_ours_higher {
        flaws.extend([
            (Flaw::DroppedFile, Reason::DroppedFile),
            (Flaw::Spelling, Reason::Spelling),
        ]);
    }

    // A bad ending explains a higher score if we count it, and a lower one if we do not.
    if is_ours_higher == (scoring == Scoring::Reached) {
        flaws.extend([
            (Flaw::Crash, Reason::Crash),
            (Flaw::Timeout, Reason::Timeout),
            (Flaw::OtherEnding, Reason::OtherEnding),
        ]);
    }
    let that_gain = flaws
        .into_iter()
        .filter(|&(flaw, _)| details.goals_of(flaw) > 0);
    reasons.extend(that_gain.map(|(_, reason)| reason));

    if !is_ours_higher {
        reasons.extend((details.skipped > 0).then_some(Reason::SkippedHere));
        reasons.extend(details.ran_out_of_budget.then_some(Reason::BudgetHere));
    }
    if reasons.is_empty() {
        reasons.push(Reason::Unknown);
    }
    reasons
}

/// The reason if one of the two has not come to the end of the suite.
fn failure(ours: &SuiteResult, theirs: &TheirResult, details: &Details) -> Option<Reason> {
    match ours.verdict {
        None => return Some(Reason::NoSuiteHere),
        Some(Verdict::Error) => return Some(Reason::ErrorHere),
        Some(_) if ours.points() < theirs.points => return None,
        Some(_) => {}
    }

    let status = theirs.status.to_lowercase();
    if status.starts_with("timeout") || status.starts_with("out of") {
        return Some(Reason::LimitThere);
    }

    let refusals = [kind::METADATA, kind::EMPTY_INPUT, kind::DATA_MODEL];
    if theirs.points == 0.0 && refusals.iter().any(|kind| details.has_finding(kind)) {
        return Some(Reason::RefusedSuite);
    }

    let has_ended_well = ["done", "true", "unknown"].contains(&status.as_str());
    (!has_ended_well).then_some(Reason::ErrorThere)
}

/// We report the best of our backends, and the other validator may have run just one.
fn backend(theirs: &TheirResult, details: &Details) -> Option<Reason> {
    let mut scores = details.other_backends.values();
    let has_their_score = scores.any(|score| {
        let has_their_total = theirs.total.is_none_or(|total| total == score.total);
        has_their_total && points_of_percent(score.percent) == theirs.points
    });
    has_their_score.then_some(Reason::Backend)
}
