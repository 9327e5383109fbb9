//! Scores the generators of a batch as the competition does.

use std::collections::BTreeMap;

use serde::Serialize;

use super::journal::Journal;
use super::plan::Plan;
use super::proofs::Totals;
use crate::report::Verdict;
use crate::support::error::Result;

/// The name under which all categories together are shown.
pub const OVERALL: &str = "Overall";

/// The points of one tool in one category.
#[derive(Debug, Clone, Serialize)]
pub struct CategoryScore {
    pub category: String,
    pub tasks: usize,
    pub score: f64,
}

/// How one tool did in the whole batch.
#[derive(Debug, Clone, Serialize)]
pub struct Standing {
    pub tool: String,
    /// The overall score, normalised so that each category weighs the same.
    pub score: f64,
    /// The number of tasks on which the tool's suite could not be measured.
    pub errors: usize,
    /// The number of tasks for which the tool has no suite.
    pub missing: usize,
    pub categories: Vec<CategoryScore>,
    /// The mean coverage of the attainable goals, if it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attainable_percent: Option<f64>,
}

impl Standing {
    /// The overall score as a category that holds the tasks of all others.
    pub fn overall(&self) -> CategoryScore {
        CategoryScore {
            category: OVERALL.to_owned(),
            tasks: task_count(&self.categories),
            score: self.score,
        }
    }
}

/// Returns the standing of every tool, best first.
pub fn rank(plan: &Plan, journal: &Journal, proofs: &Totals) -> Result<Vec<Standing>> {
    let mut ranking = Vec::new();
    for (nth, tool) in plan.tools.iter().enumerate() {
        ranking.push(Standing {
            attainable_percent: proofs.mean_percents.get(nth).copied(),
            ..standing(tool, plan, journal)?
        });
    }
    ranking.sort_by(|one, other| other.score.total_cmp(&one.score));
    Ok(ranking)
}

fn standing(tool: &str, plan: &Plan, journal: &Journal) -> Result<Standing> {
    let mut by_name = BTreeMap::new();
    let mut errors = 0;
    let mut missing = 0;

    for task in plan.own_tasks() {
        let result = journal.result(&task.name, tool)?.unwrap_or_default();
        match result.verdict {
            Some(Verdict::Error) => errors += 1,
            None => missing += 1,
            Some(_) => {}
        }

        for name in &task.categories {
            let category = by_name.entry(name).or_insert_with(|| CategoryScore {
                category: name.clone(),
                tasks: 0,
                score: 0.0,
            });
            category.tasks += 1;
            category.score += result.points();
        }
    }

    let categories: Vec<CategoryScore> = by_name.into_values().collect();
    Ok(Standing {
        tool: tool.to_owned(),
        score: normalised(&categories),
        errors,
        missing,
        categories,
        attainable_percent: None,
    })
}

/// The competition's overall score: the mean of the categories' means, times the number of tasks.
fn normalised(categories: &[CategoryScore]) -> f64 {
    let mut sum_of_means = 0.0;
    for category in categories {
        sum_of_means += category.score / category.tasks as f64;
    }
    sum_of_means * task_count(categories) as f64 / categories.len().max(1) as f64
}

fn task_count(categories: &[CategoryScore]) -> usize {
    categories.iter().map(|category| category.tasks).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_category_weighs_as_much_as_a_large_one() {
        let category = |tasks, score| CategoryScore {
            category: String::new(),
            tasks,
            score,
        };
        assert_eq!(normalised(&[category(2, 2.0), category(8, 0.0)]), 5.0);
        assert_eq!(normalised(&[]), 0.0);
    }
}
