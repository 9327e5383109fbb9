//! Compares a batch with the results that another validator has for the same suites: the pairs of
//! tool and task on which they differ, why, and whether that changes the ranking.

mod attribution;
mod other_validator;
mod reasons;
mod result_file;
mod run_sets;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use model::cause::Cause;
use model::error::Result;
use model::task::GoalName;
use serde::{Serialize, Serializer};

use super::finished::FinishedBatch;
use super::plan::Plan;
use super::points::ToolPoints;
use super::ranking::Ranking;
use super::scheme::{Group, GroupLevel};
use crate::report::csv::cell;
pub use other_validator::OtherValidator;
pub use run_sets::ResultFile;

const COLUMNS: [&str; 11] = [
    "tool",
    "task",
    "goal",
    "score",
    "their_score",
    "total",
    "their_total",
    "their_status",
    "causes",
    "description",
    "file",
];

/// How a batch compares with another validator.
#[derive(Serialize)]
pub struct Comparison {
    /// The number of pairs that both have a result for.
    pub compared: usize,
    /// The number of pairs that only the batch has. They keep our score in both rankings.
    pub not_compared: usize,
    /// The number of differences that each cause has a part in.
    #[serde(serialize_with = "counts_by_name")]
    pub causes: BTreeMap<Cause, usize>,
    /// The tools in the order of our ranking.
    pub ranking: Vec<Ranks>,
    /// Whether some tool has another place overall or in a track.
    pub ranking_changes: bool,
    /// The categories and tracks in which some tool has another place.
    pub reordered: Vec<String>,
    /// The differences, the largest first.
    pub differences: Vec<ScoreDifference>,
}

/// A tool's overall score and place by both validators. Equal scores share a place.
#[derive(Serialize)]
pub struct Ranks {
    pub tool: String,
    /// The number of its results that were compared.
    pub compared: usize,
    pub score: f64,
    pub rank: usize,
    pub their_score: f64,
    pub their_rank: usize,
}

/// A pair on which the two validators differ.
#[derive(Serialize)]
pub struct ScoreDifference {
    pub tool: Arc<str>,
    pub task: Arc<str>,
    pub goal: GoalName,
    pub score: f64,
    pub their_score: f64,
    pub total: usize,
    pub their_total: Option<usize>,
    pub their_status: String,
    #[serde(serialize_with = "names")]
    pub causes: Vec<Cause>,
    /// The result file with their score.
    pub file: Arc<str>,
}

fn names<S: Serializer>(causes: &[Cause], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(causes.iter().map(|cause| cause.name_in_comparison()))
}

fn counts_by_name<S: Serializer>(
    counts: &BTreeMap<Cause, usize>,
    to: S,
) -> Result<S::Ok, S::Error> {
    let names = counts.keys().map(|cause| cause.name_in_comparison());
    to.collect_map(names.zip(counts.values()))
}

impl ScoreDifference {
    pub fn description(&self) -> String {
        Vec::from_iter(self.causes.iter().map(|reason| reason.words())).join("; ")
    }
}

impl Comparison {
    pub fn new(ranking: &Ranking, other: &OtherValidator) -> Result<Comparison> {
        let mut differences = differences(ranking, other)?;
        let size = |difference: &ScoreDifference| (difference.score - difference.their_score).abs();
        differences.sort_by(|one, other| size(other).total_cmp(&size(one)));

        let mut causes = BTreeMap::new();
        for &reason in differences.iter().flat_map(|difference| &difference.causes) {
            *causes.entry(reason).or_default() += 1;
        }

        let ours = Vec::from_iter(ranking.tallies.iter().map(|tally| tally.points.clone()));
        let theirs = their_points(&ours, other);
        let is_reordered =
            |group: &&Group| ranks(&scores(group, &ours)) != ranks(&scores(group, &theirs));
        let reordered: Vec<&Group> = ranking.scheme.groups.iter().filter(is_reordered).collect();

        let overall = ranking.scheme.overall();
        let plan = &ranking.batch.plan;
        let places = places(
            plan,
            &scores(overall, &ours),
            &scores(overall, &theirs),
            other,
        );
        let compared = places.iter().map(|tool| tool.compared).sum();
        Ok(Comparison {
            compared,
            not_compared: plan.result_count() - compared,
            causes,
            ranking: places,
            ranking_changes: reordered
                .iter()
                .any(|group| group.level != GroupLevel::Category),
            reordered: reordered.into_iter().map(Group::label).collect(),
            differences,
        })
    }

    /// Writes one row for each difference.
    pub fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut table = csv::Writer::from_writer(out);
        table.write_record(COLUMNS)?;

        for difference in &self.differences {
            let causes = difference.causes.iter();
            let names = causes.map(|cause| cause.name_in_comparison());
            table.serialize((
                cell(&difference.tool),
                cell(&difference.task),
                difference.goal,
                format!("{:.4}", difference.score),
                format!("{:.4}", difference.their_score),
                difference.total,
                difference.their_total,
                cell(&difference.their_status),
                Vec::from_iter(names).join(" "),
                difference.description(),
                cell(&difference.file),
            ))?;
        }
        table.flush()
    }
}

fn differences(ranking: &Ranking, other: &OtherValidator) -> Result<Vec<ScoreDifference>> {
    let FinishedBatch { plan, journal } = ranking.batch;
    let entries = Vec::from_iter(plan.entries());
    let tools = Vec::from_iter(plan.entry_names().into_iter().map(Arc::<str>::from));

    let mut differences = Vec::new();
    for (index, task) in plan.own_tasks().enumerate() {
        let name = Arc::<str>::from(task.name.as_str());

        let scores = ranking.tallies.iter().flat_map(|own| own.points.on(index));
        for (nth, (tool, &score)) in tools.iter().zip(scores).enumerate() {
            let theirs = other.results[nth][index].as_ref();
            let Some(theirs) = theirs.filter(|theirs| theirs.points != score) else {
                continue;
            };

            let ours = journal.required_result(task, &entries[nth])?;
            differences.push(ScoreDifference {
                tool: tool.clone(),
                task: name.clone(),
                goal: task.goal,
                score,
                their_score: theirs.points,
                total: ours.coverage.total,
                their_total: theirs.total,
                their_status: theirs.status.clone(),
                causes: reasons::of(&ours, theirs, plan.scoring),
                file: theirs.file.clone(),
            });
        }
    }
    Ok(differences)
}

/// Our points, with the other validator's in their place wherever it has some.
fn their_points(ours: &[ToolPoints], other: &OtherValidator) -> Vec<ToolPoints> {
    let mut of_entries = other.results.iter();

    let of_tool = |ours: &ToolPoints| {
        let repetitions = Vec::from_iter(of_entries.by_ref().take(ours.repetitions()));
        let mut points = ToolPoints::new(ours.repetitions());
        for task in 0..ours.means.len() {
            let theirs = repetitions.iter().map(|results| results[task].as_ref());
            let both = theirs.zip(ours.on(task));
            let mixed = both.map(|(theirs, &own)| theirs.map_or(own, |theirs| theirs.points));
            points.push(&Vec::from_iter(mixed));
        }
        points
    };
    ours.iter().map(of_tool).collect()
}

/// Ranks the tools of a plan by their overall scores from both validators.
fn places(plan: &Plan, ours: &[f64], theirs: &[f64], other: &OtherValidator) -> Vec<Ranks> {
    let (our_ranks, their_ranks) = (ranks(ours), ranks(theirs));

    let compared = |tool: &String| {
        let entries = plan.entries().zip(&other.results);
        let own = entries.filter(|(entry, _)| entry.tool == *tool);
        own.flat_map(|(_, results)| results).flatten().count()
    };
    let of_tool = |(nth, tool): (usize, &String)| Ranks {
        tool: tool.clone(),
        compared: compared(tool),
        score: ours[nth],
        rank: our_ranks[nth],
        their_score: theirs[nth],
        their_rank: their_ranks[nth],
    };
    let mut places: Vec<Ranks> = plan.tools.iter().enumerate().map(of_tool).collect();
    places.sort_by_key(|tool| tool.rank);
    places
}

/// Each tool's score in a group.
fn scores(group: &Group, points: &[ToolPoints]) -> Vec<f64> {
    points.iter().map(|of_tool| of_tool.score(group)).collect()
}

/// The place of each score, from 1.
fn ranks(scores: &[f64]) -> Vec<usize> {
    let rank = |own: &f64| 1 + scores.iter().filter(|&other| other > own).count();
    scores.iter().map(rank).collect()
}
