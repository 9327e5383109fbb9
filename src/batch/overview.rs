//! The HTML overview of a batch.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::Serialize;

use super::journal::Journal;
use super::plan::Plan;
use super::tables::{OVERALL, Standing};
use crate::coverage::GoalSet;
use crate::report::html;
use crate::report::plot::{self, Plot};
use crate::support::error::Result;
use crate::support::text;

/// The goals that only one tool reached in one task.
#[derive(Serialize)]
struct Unique<'a> {
    task: &'a str,
    tool: &'a str,
    count: usize,
    goals: String,
}

#[derive(Serialize)]
pub struct Overview<'a> {
    facts: String,
    ranking: &'a [Standing],
    tools: &'a [String],
    /// Each task with the points of each tool.
    tasks: Vec<(&'a str, Vec<f64>)>,
    /// Each category with its plot.
    quantiles: Vec<(&'a str, String)>,
    unique: Vec<Unique<'a>>,
}

impl<'a> Overview<'a> {
    pub fn new(plan: &'a Plan, journal: &Journal, ranking: &'a [Standing]) -> Result<Self> {
        let (mut tasks, mut unique) = (Vec::new(), Vec::new());
        for task in plan.own_tasks() {
            let (outcomes, ids) = (
                journal.outcomes(&task.name, &plan.tools)?,
                journal.goal_ids(&task.name)?,
            );
            let sets: Vec<GoalSet> = outcomes
                .iter()
                .map(|outcome| GoalSet::unpacked(&outcome.goals))
                .collect();
            for (tool, own) in plan.tools.iter().zip(&sets).filter(|_| sets.len() > 1) {
                let is_unique =
                    |&goal: &usize| sets.iter().filter(|set| set.contains(goal)).count() == 1;
                let goals: Vec<&String> = own
                    .iter()
                    .filter(is_unique)
                    .filter_map(|goal| ids.get(goal))
                    .collect();
                if !goals.is_empty() {
                    unique.push(Unique {
                        task: &task.name,
                        tool,
                        count: goals.len(),
                        goals: text::some_of(&goals, 12),
                    });
                }
            }
            tasks.push((
                task.name.as_str(),
                outcomes.iter().map(|outcome| outcome.points()).collect(),
            ));
        }
        let shard = plan
            .shard
            .map_or(String::new(), |shard| format!(" · shard {shard}"));
        let facts = format!(
            "{} · goal: {} · scoring: {}{shard}",
            text::count(tasks.len(), "task"),
            plan.goal,
            plan.scoring
        );
        let mut overview = Overview {
            facts,
            ranking,
            tools: &plan.tools,
            tasks,
            quantiles: Vec::new(),
            unique,
        };
        let categories: BTreeSet<&String> =
            plan.own_tasks().flat_map(|task| &task.categories).collect();
        for category in [None].into_iter().chain(categories.into_iter().map(Some)) {
            let plot = overview.quantile_plot(plan, category);
            overview
                .quantiles
                .push((category.map_or(OVERALL, String::as_str), plot));
        }
        Ok(overview)
    }

    fn quantile_plot(&self, plan: &Plan, category: Option<&String>) -> String {
        let members = || {
            plan.own_tasks()
                .zip(&self.tasks)
                .filter(|(task, _)| category.is_none_or(|name| task.categories.contains(name)))
        };
        let mut plot = Plot::new(
            ("n-th best task", members().count() as f64),
            ("Score on that task (%)", 100.0),
        );
        for (nth, tool) in self.tools.iter().enumerate() {
            let percents = members()
                .map(|(_, (_, points))| 100.0 * points[nth])
                .collect();
            plot.quantiles(tool, &plot::colour(nth), percents);
        }
        plot.finish("Quantile plot")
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
