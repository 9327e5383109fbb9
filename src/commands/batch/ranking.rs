//! Adds up the results of a batch: each tool's scores, and what has cost it the rest.

use model::context::Context;
use model::diagnostic::{Code, Diagnostic};
use model::error::Result;
use model::task::GoalName;
use serde::Serialize;

use super::causes::{Loss, Losses};
use super::finished::FinishedBatch;
use super::points::ToolPoints;
use super::repeated::Repeated;
use super::scheme::{Group, GroupLevel, Scheme, settled};
use super::tally::{Figures, GroupTally, ToolTally};

/// How one tool did in one group of tasks.
#[derive(Debug, Clone, Serialize)]
pub struct CategoryScore {
    pub category: String,
    /// The goal of the tasks, if the batch has several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<GoalName>,
    pub tasks: usize,
    /// The mean over the tool's repetitions.
    pub score: f64,
    /// The 95% interval of that mean, if there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<Interval>,
    /// The figures are unknown if some result is from a journal of version 1.
    #[serde(flatten)]
    pub figures: Option<Figures>,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    /// How far each end is from the mean.
    #[serde(skip)]
    pub margin: f64,
}

/// Spells a score for people, with its interval if it has one.
pub fn in_words(score: f64, interval: Option<Interval>) -> String {
    match interval {
        Some(Interval { margin, .. }) => format!("{score:.2} ± {margin:.2}"),
        None => format!("{score:.2}"),
    }
}

/// How one tool did in the whole batch.
#[derive(Debug, Clone, Serialize)]
pub struct Standing {
    pub tool: String,
    /// The overall score, normalised so that each category, and each track, weighs the same.
    /// It is the mean over the repetitions.
    pub score: f64,
    pub repetitions: usize,
    /// The 95% interval of that mean, if there are several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<Interval>,
    /// The number of its results that could not be measured.
    pub errors: usize,
    /// The number of its results that have no suite.
    pub missing: usize,
    pub categories: Vec<CategoryScore>,
    /// The score for each goal, if the batch has several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tracks: Vec<CategoryScore>,
    #[serde(flatten)]
    pub figures: Option<Figures>,
    /// What the overall score lacks, by cause, the costliest first.
    pub causes: Vec<Loss>,
    /// The mean coverage of the attainable goals, if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attainable_percent: Option<f64>,
    /// The score in each group of the scheme, in the scheme's order.
    #[serde(skip)]
    pub groups: Vec<CategoryScore>,
}

/// What follows from all results of a batch.
pub struct Ranking<'a> {
    pub batch: &'a FinishedBatch,
    pub scheme: Scheme,
    /// One for each tool of the plan, in the plan's order.
    pub tallies: Vec<ToolTally>,
    /// The tools, best first.
    pub standings: Vec<Standing>,
}

impl<'a> Ranking<'a> {
    /// Reads every result, and warns of each task whose proofs are withdrawn.
    pub fn new(batch: &'a FinishedBatch, context: &Context) -> Result<Ranking<'a>> {
        let plan = &batch.plan;
        let scheme = Scheme::new(&Vec::from_iter(plan.own_tasks()));

        let new_tally = |tool: &String| ToolTally::new(plan, tool, &scheme);
        let mut tallies = Vec::from_iter(plan.tools.iter().map(new_tally));
        for task in plan.own_tasks() {
            let results = batch.results(task)?;
            for (tally, repeated) in tallies.iter_mut().zip(&results) {
                tally.add(repeated, &scheme);
            }

            let proofs = results.iter().flat_map(Repeated::proofs).next();
            let withdrawal = proofs.and_then(|proofs| proofs.withdrawal(&task.name));
            context.emit_all(withdrawal.map(|words| Diagnostic::warning(Code::Proof, words)));
        }

        let tools = plan.tools.iter().zip(&tallies);
        let standings = tools.map(|(tool, tally)| standing(tool, tally, &scheme, plan.attainable));
        let mut standings = Vec::from_iter(standings);
        standings.sort_by(|one, other| other.score.total_cmp(&one.score));

        Ok(Ranking {
            batch,
            scheme,
            tallies,
            standings,
        })
    }

    /// The points of the plan's n-th tool.
    pub fn points(&self, tool: usize) -> &ToolPoints {
        &self.tallies[tool].points
    }

    /// The number of results that an earlier release has made, with compilers unknown.
    pub fn untraced(&self) -> usize {
        self.tallies.iter().map(|tally| tally.untraced).sum()
    }

    /// The name of each tester, with its mean score in a group at the start and after each step of its time.
    pub fn over_time(&self, group: usize) -> Vec<(&'a String, Vec<f64>)> {
        let plan = &self.batch.plan;
        let tools = plan.tools.iter().zip(&self.tallies);
        let testers = tools.filter(|(tool, _)| plan.testers.contains_key(*tool));
        testers
            .map(|(tool, tally)| (tool, tally.groups[group].gains.scores()))
            .collect()
    }

    /// What all tools together have lost, by cause, the costliest first.
    pub fn causes(&self) -> Vec<Loss> {
        let mut losses = Losses::default();
        for loss in self.standings.iter().flat_map(|standing| &standing.causes) {
            losses.add(loss, 1.0);
        }
        losses.costliest_first()
    }
}

fn standing(tool: &str, tally: &ToolTally, scheme: &Scheme, has_proofs: bool) -> Standing {
    let groups: Vec<CategoryScore> = (scheme.groups.iter().zip(&tally.groups))
        .map(|(group, sums)| score_in(group, &tally.points, sums))
        .collect();
    let of_level = |level| {
        let all = scheme.groups.iter().zip(&groups);
        let own = all.filter(|(group, _)| group.level == level);
        own.map(|(_, score)| score.clone()).collect()
    };

    let overall = groups.len() - 1;
    let results = tally.points.means.len() * tally.points.repetitions();
    Standing {
        tool: tool.to_owned(),
        score: groups[overall].score,
        repetitions: tally.points.repetitions(),
        interval: groups[overall].interval,
        errors: tally.errors,
        missing: tally.missing,
        categories: of_level(GroupLevel::Category),
        tracks: of_level(GroupLevel::Track),
        figures: groups[overall].figures.clone(),
        causes: tally.groups[overall].losses.costliest_first(),
        attainable_percent: has_proofs.then(|| tally.attainable_percents / results.max(1) as f64),
        groups,
    }
}

fn score_in(group: &Group, points: &ToolPoints, sums: &GroupTally) -> CategoryScore {
    let score = points.score(group);
    let interval = |margin: f64| Interval {
        low: settled(score - margin),
        high: settled(score + margin),
        margin,
    };
    let figures = Figures {
        score_reached: settled(sums.figures.score_reached),
        score_testcov: settled(sums.figures.score_testcov),
        ..sums.figures.clone()
    };

    CategoryScore {
        category: group.name.clone(),
        goal: group.goal,
        tasks: group.size,
        score,
        interval: points.margin(group).map(interval),
        figures: (!sums.lacks_details).then_some(figures),
    }
}
