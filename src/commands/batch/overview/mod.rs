//! The HTML overview of a batch, or of the difference between two.
//!
//! Both are one page: a table of tasks by *entrants*. An entrant is a tool, or a tool in one of the two
//! batches. `assets/data.js` describes the shape of the page's data.

mod details;
mod results;
mod rows;

use std::io::{self, Write};
use std::path::Path;

use model::error::{Blame, Result};
use model::support::text;
use model::task::GoalName;
use rayon::prelude::*;
use serde::Serialize;

use super::diff::BatchDiff;
use super::output::DIFF;
use super::plan::{Plan, PlannedTask};
use super::provenance::Host;
use super::ranking::Ranking;
use super::scheme::{Group, GroupLevel, Scheme};
use super::tally::ToolTally;
use crate::engine::Options;
use crate::output::{OutputFolder, Protected, layouts};
use crate::report::html::{Template, modules};
use details::PackedDetails;
use results::{ReportLinks, TaskResults};
use rows::{CauseRow, TaskRow};

const TEMPLATE: Template = Template {
    body: include_str!("../assets/overview.html"),
    style: include_str!("../assets/overview.css"),
    libraries: "",
    modules: modules!("batch" in "../assets":
        "main", "causes", "data", "detail", "plots", "ranking", "scores", "selection", "tasks",
    ),
};

/// Everything that the page shows.
#[derive(Serialize)]
struct Overview<'a> {
    #[serde(flatten)]
    heading: Heading,
    /// In a comparison, each tool has two in a row: before, and after.
    entrants: Vec<Entrant>,
    /// The categories and the tracks, and last all tasks together.
    groups: Vec<GroupScores>,
    tasks: Vec<TaskRow<'a>>,
    causes: Vec<CauseRow>,
    details: PackedDetails,
    /// The scores over time, if the batch has run testers.
    over_time: Option<OverTime<'a>>,
}

#[derive(Serialize)]
struct OverTime<'a> {
    seconds: f64,
    /// For each group, each tester's name with its scores at equal steps.
    groups: Vec<Vec<(&'a String, Vec<f64>)>>,
}

#[derive(Serialize)]
struct Heading {
    title: String,
    facts: String,
    /// When, where and with what the results were made, a line for each batch.
    origins: Vec<String>,
    is_comparison: bool,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Entrant {
    name: String,
    tool: String,
    repetitions: usize,
    attainable_percent: Option<f64>,
}

#[derive(Serialize)]
struct GroupScores {
    name: String,
    /// Its name within its track.
    own_name: String,
    is_category: bool,
    maximum: usize,
    /// The indices of its tasks.
    tasks: Vec<usize>,
    /// The mean score of each entrant, and how far its 95% interval reaches.
    scores: Vec<f64>,
    margins: Vec<Option<f64>>,
}

/// Writes the page of a batch, for its folder.
pub(super) fn write_batch(ranking: &Ranking, out: &mut dyn Write) -> io::Result<()> {
    let (plan, folder) = (&ranking.batch.plan, ranking.batch.journal.folder());
    let tasks: Vec<&PlannedTask> = plan.own_tasks().collect();
    let heading = Heading {
        title: format!("Batch of {}", extent(plan.tools.len(), tasks.len())),
        facts: facts(plan),
        origins: Vec::from_iter(origin(plan)),
        is_comparison: false,
        warnings: Vec::new(),
    };

    let entrant = |tool: &String| {
        let mut standings = ranking.standings.iter();
        let standing = standings.find(|standing| standing.tool == *tool);
        let entrant = Entrant {
            name: tool.clone(),
            tool: tool.clone(),
            repetitions: plan.repetitions_of(tool),
            attainable_percent: standing.and_then(|standing| standing.attainable_percent),
        };
        (entrant, ToolTally::new(plan, tool, &ranking.scheme))
    };
    let entrants = plan.tools.iter().map(entrant).collect();

    let links = ReportLinks::new(folder, folder);
    let read = |task: usize| TaskResults::of_batch(ranking.batch, tasks[task], &links);
    let overview = Overview::new(heading, entrants, &tasks, &ranking.scheme, read);
    let mut overview = overview.map_err(io::Error::other)?;

    let groups = (0..ranking.scheme.groups.len()).map(|group| ranking.over_time(group));
    overview.over_time = plan.tester_seconds().map(|seconds| OverTime {
        seconds,
        groups: groups.collect(),
    });
    overview.write(out)
}

/// Writes `diff.html` to a folder, which may be that of either batch.
pub fn of_diff(diff: &BatchDiff, warnings: Vec<String>, folder: &Path) -> Result<()> {
    let output = OutputFolder::claim(folder, layouts::BATCH, [DIFF], Protected::default())?;

    let tasks = diff.later_tasks();
    let [before, after] = diff.batches();
    let [from, to] = [before, after].map(|batch| batch.journal.folder());
    let heading = Heading {
        title: format!("Change from {} to {}", from.display(), to.display()),
        facts: [extent(diff.tools.len(), tasks.len()), facts(&after.plan)].join(" · "),
        origins: [("Before", before), ("After", after)]
            .iter()
            .filter_map(|(side, batch)| Some(format!("{side}: {}", origin(&batch.plan)?)))
            .collect(),
        is_comparison: true,
        warnings,
    };

    let scheme = Scheme::new(&tasks);
    let mut entrants = Vec::new();
    for change in &diff.tools {
        let sides = [
            (&change.tool_before, "before", before),
            (&change.tool, "after", after),
        ];
        for (name, side, batch) in sides {
            let entrant = Entrant {
                name: format!("{name} {side}"),
                tool: change.tool.clone(),
                repetitions: batch.plan.repetitions_of(name),
                attainable_percent: None,
            };
            entrants.push((entrant, ToolTally::new(&batch.plan, name, &scheme)));
        }
    }

    let links = [from, to].map(|batch| ReportLinks::new(batch, folder));
    let read = |task: usize| TaskResults::of_diff(diff, task, &links);
    let overview = Overview::new(heading, entrants, &tasks, &scheme, read)?;

    let update = output.update();
    update.write(DIFF, |out| overview.write(out))?;
    update.commit()
}

impl<'a> Overview<'a> {
    /// `read` gives the results on a task by its index. Those of all tasks need not fit in memory.
    fn new(
        heading: Heading,
        entrants: Vec<(Entrant, ToolTally)>,
        tasks: &[&'a PlannedTask],
        scheme: &Scheme,
        read: impl Fn(usize) -> Result<TaskResults> + Sync,
    ) -> Result<Overview<'a>> {
        let (entrants, mut tallies): (Vec<Entrant>, Vec<ToolTally>) = entrants.into_iter().unzip();
        let mut rows = Vec::new();
        let mut details = PackedDetails::new(tasks.len(), details::ROOM);

        for first in (0..tasks.len()).step_by(details::TASKS_IN_PART) {
            let part = first..tasks.len().min(first + details::TASKS_IN_PART);
            let all: Result<Vec<TaskResults>> = part.clone().into_par_iter().map(&read).collect();
            let all = all?;

            for (index, results) in part.zip(&all) {
                rows.push(TaskRow::new(tasks[index], results, &tallies));
                for (tally, cell) in tallies.iter_mut().zip(&results.entries) {
                    tally.add(&cell.repeated, scheme);
                }
            }
            details.add_part(&all).doing("pack the tasks' details")?;
        }

        let points = || tallies.iter().map(|tally| &tally.points);
        let scores_in = |group: &Group| GroupScores {
            name: group.label(),
            own_name: group.name.clone(),
            is_category: group.level == GroupLevel::Category,
            maximum: group.size,
            tasks: group.weights.keys().copied().collect(),
            scores: points().map(|all| all.score(group)).collect(),
            margins: points().map(|all| all.margin(group)).collect(),
        };
        Ok(Overview {
            heading,
            entrants,
            groups: scheme.groups.iter().map(scores_in).collect(),
            causes: rows::cause_rows(&tallies, scheme.groups.len()),
            tasks: rows,
            details,
            over_time: None,
        })
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        TEMPLATE.write(&self.heading.title, self, out)
    }
}

fn extent(tools: usize, tasks: usize) -> String {
    let (tools, tasks) = (text::count(tools, "tool"), text::count(tasks, "task"));
    format!("{tools} on {tasks}")
}

fn facts(plan: &Plan) -> String {
    let mut facts = vec![
        format!("goal: {}", GoalName::join(&plan.goals, ", ")),
        format!("scoring: {}", plan.scoring),
    ];
    let (known, seconds) = (plan.provenance.as_ref(), plan.tester_seconds());
    facts.extend(known.map(|known| format!("rules: {}", known.rules_in_words())));
    facts.extend(limits(plan));
    facts.extend(seconds.map(|seconds| format!("{seconds} CPU seconds for a tester")));
    facts.extend(plan.shard.map(|shard| format!("shard {shard}")));
    facts.join(" · ")
}

fn limits(plan: &Plan) -> Option<String> {
    let limits = plan.recorded_options(&Options::default())?.0.limits;
    let (seconds, gigabytes) = (limits.time?.as_secs_f64(), limits.memory_bytes as f64 / 1e9);
    Some(format!("{seconds} s and {gigabytes} GB for a test"))
}

/// Says when, where and with what a batch ran, as far as its journal knows.
fn origin(plan: &Plan) -> Option<String> {
    let known = plan.provenance.as_ref()?;
    let minute = |date: &String| {
        let date: jiff::Timestamp = date.parse().ok()?;
        Some(date.strftime("%Y-%m-%d %H:%M UTC").to_string())
    };
    let mut dates = Vec::from_iter(known.dates.iter().filter_map(minute));
    dates.dedup();

    let describe = |host: &Host| format!("{} ({})", host.hostname, host.processor);
    let machines = Vec::from_iter(known.machines.iter().map(describe));

    let mut parts = Vec::from_iter((!dates.is_empty()).then(|| dates.join(" to ")));
    parts.push(format!("on {}", text::some_of(&machines, 2)));
    parts.push(format!("suitecov {}", known.suitecov));
    let compilers = (known.compilers.iter()).filter(|tool| matches!(&*tool.name, "gcc" | "clang"));
    parts.extend(compilers.map(|compiler| compiler.version.clone()));
    Some(parts.join(" · "))
}
