//! The sums of one tool's results, in every group of tasks.

use std::collections::BTreeMap;

use model::coverage::Scoring;
use model::report::Verdict;
use serde::Serialize;

use super::causes::{self, Loss, Losses};
use super::plan::Plan;
use super::points::ToolPoints;
use super::record::SuiteResult;
use super::repeated::Repeated;
use super::scheme::Scheme;
use super::timeline::Gains;

/// The results of one tool so far. Tasks are added in the order of the scheme.
pub struct ToolTally {
    pub scoring: Scoring,
    pub points: ToolPoints,
    pub errors: usize,
    pub missing: usize,
    /// The number of results that are from a journal of version 1, and lack details.
    pub untraced: usize,
    /// The sum of each result's coverage of the attainable goals.
    pub attainable_percents: f64,
    /// One for each group of the scheme.
    pub groups: Vec<GroupTally>,
}

#[derive(Clone, Default)]
pub struct GroupTally {
    pub figures: Figures,
    /// Whether some result is from a journal of version 1, which leaves the figures short.
    pub lacks_details: bool,
    /// What the score gains over time, if the tool is a tester.
    pub gains: Gains,
    pub losses: Losses,
}

/// The details of some results. Scores are means over the repetitions, and counts are sums.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Figures {
    pub score_reached: f64,
    pub score_testcov: f64,
    pub crashed: usize,
    pub timed_out: usize,
    pub skipped: usize,
    pub lint: BTreeMap<String, usize>,
}

impl ToolTally {
    pub fn new(plan: &Plan, tool: &str, scheme: &Scheme) -> ToolTally {
        ToolTally {
            scoring: plan.scoring,
            points: ToolPoints::new(plan.repetitions_of(tool)),
            errors: 0,
            missing: 0,
            untraced: 0,
            attainable_percents: 0.0,
            groups: vec![GroupTally::default(); scheme.groups.len()],
        }
    }

    /// Takes in the results on the next task.
    pub fn add(&mut self, repeated: &Repeated, scheme: &Scheme) {
        let task = self.points.means.len();
        self.points.push(&repeated.points());
        self.attainable_percents += repeated.proofs().map(|own| own.percent).sum::<f64>();

        for result in &repeated.0 {
            self.errors += usize::from(result.verdict == Some(Verdict::Error));
            self.missing += usize::from(result.verdict.is_none());
            self.untraced += usize::from(result.is_untraced());

            let losses = causes::losses(result, self.scoring).into_iter();
            let losses = Vec::from_iter(losses.map(|(cause, lost)| Loss::of(result, cause, lost)));
            for (tally, group) in self.groups.iter_mut().zip(&scheme.groups) {
                if let Some(weight) = group.weights.get(&task) {
                    tally.add(result, &losses, weight / repeated.0.len() as f64);
                }
            }
        }
    }
}

impl GroupTally {
    fn add(&mut self, result: &SuiteResult, losses: &[Loss], weight: f64) {
        self.lacks_details |= result.lacks_details();
        self.figures.add(result, weight);

        if let Some(timeline) = &result.timeline {
            timeline.add_to(&mut self.gains, weight);
        }
        for loss in losses {
            self.losses.add(loss, weight);
        }
    }
}

impl Figures {
    pub fn add(&mut self, result: &SuiteResult, weight: f64) {
        self.score_reached += weight * result.points_under(Scoring::Reached);
        self.score_testcov += weight * result.points_under(Scoring::Testcov);

        let Some(details) = &result.details else {
            return;
        };
        self.crashed = self.crashed.saturating_add(details.crashed);
        self.timed_out = self.timed_out.saturating_add(details.timed_out);
        self.skipped = self.skipped.saturating_add(details.skipped);
        for (kind, &count) in &details.lint {
            let sum = self.lint.entry(kind.clone()).or_default();
            *sum = sum.saturating_add(count);
        }
    }
}
