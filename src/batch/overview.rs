//! The HTML overview of a batch.

use std::io::{self, Write};

use serde::Serialize;

use super::journal::Journal;
use super::output::figures;
use super::plan::Plan;
use super::ranking::{Ranking, Standing};
use super::record::SuiteResult;
use super::scheme::Level;
use crate::coverage::GoalSet;
use crate::report::html;
use crate::support::error::Result;
use crate::support::text;

/// The data of the page, in the shape that `assets/overview.js` reads.
#[derive(Serialize)]
pub struct Overview<'a> {
    /// The line under the title.
    facts: String,
    ranking: &'a [Standing],
    tools: &'a [String],
    tasks: Vec<TaskPoints<'a>>,
    /// The name of each category with its plot as SVG.
    quantiles: Vec<(String, String)>,
    unique: Vec<UniqueGoals<'a>>,
}

/// The name of a task, with the points of each tool on it.
type TaskPoints<'a> = (&'a str, Vec<f64>);

/// The goals that only one tool reached in one task.
#[derive(Serialize)]
struct UniqueGoals<'a> {
    task: &'a str,
    tool: &'a str,
    count: usize,
    /// The ids of the first few.
    goals: String,
}

impl<'a> Overview<'a> {
    pub fn new(plan: &'a Plan, journal: &Journal, ranking: &'a Ranking) -> Result<Self> {
        let mut tasks = Vec::new();
        let mut unique = Vec::new();
        for task in plan.own_tasks() {
            let results = journal.results(task, &plan.tools)?;
            let goal_ids = journal.goals(task)?.ids;

            let points = results.iter().map(SuiteResult::points).collect();
            tasks.push((task.name.as_str(), points));
            unique.extend(unique_goals(&task.name, &plan.tools, &results, &goal_ids));
        }

        Ok(Overview {
            facts: facts(plan),
            ranking: &ranking.standings,
            tools: &plan.tools,
            quantiles: quantile_plots(plan, ranking),
            tasks,
            unique,
        })
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        html::page(
            "suitecov batch",
            include_str!("assets/overview.html"),
            include_str!("assets/overview.js"),
            self,
            out,
        )
    }
}

fn facts(plan: &Plan) -> String {
    let mut facts = vec![
        text::count(plan.own_tasks().count(), "task"),
        format!("goal: {}", plan.goals.join(", ")),
        format!("scoring: {}", plan.scoring),
    ];
    facts.extend(plan.shard.map(|shard| format!("shard {shard}")));
    facts.join(" · ")
}

/// Finds, for each tool, the goals of a task that no other tool reached.
fn unique_goals<'a>(
    task: &'a str,
    tools: &'a [String],
    results: &[SuiteResult],
    goal_ids: &[String],
) -> Vec<UniqueGoals<'a>> {
    // A tool that has no rival would have all its goals listed.
    if tools.len() < 2 {
        return Vec::new();
    }

    let unpack = |result: &SuiteResult| GoalSet::unpacked(&result.goals);
    let covered: Vec<GoalSet> = results.iter().map(unpack).collect();
    let mut tools_that_reach = vec![0; covered.iter().map(GoalSet::end).max().unwrap_or(0)];
    for goal in covered.iter().flat_map(GoalSet::iter) {
        tools_that_reach[goal] += 1;
    }

    let mut unique = Vec::new();
    for (tool, goals) in tools.iter().zip(&covered) {
        let own = goals.iter().filter(|&goal| tools_that_reach[goal] == 1);
        let ids: Vec<&String> = own.filter_map(|goal| goal_ids.get(goal)).collect();

        if !ids.is_empty() {
            unique.push(UniqueGoals {
                task,
                tool,
                count: ids.len(),
                goals: text::some_of(&ids, 12),
            });
        }
    }
    unique
}

/// Draws one plot of all tasks, and one for each category.
fn quantile_plots(plan: &Plan, ranking: &Ranking) -> Vec<(String, String)> {
    let scheme = &ranking.scheme;
    let categories = scheme
        .groups
        .iter()
        .filter(|group| group.level == Level::Category);

    let groups = [scheme.overall()].into_iter().chain(categories);
    groups
        .map(|group| (group.label(), figures::quantiles(plan, ranking, group)))
        .collect()
}
