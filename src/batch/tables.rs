//! The tables of a batch: results, scores and BenchExec's XML. They follow from the journal alone.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;

use super::journal::{Journal, Outcome};
use super::overview;
use super::plan::Plan;
use crate::report::Verdict;
use crate::report::csv::cell;
use crate::support::error::Result;
use crate::support::files;
use crate::support::text::markup;

pub const OVERALL: &str = "Overall";

#[derive(Debug, Clone, Serialize)]
pub struct CategoryScore {
    pub category: String,
    pub tasks: usize,
    pub score: f64,
}

#[derive(Debug, Clone, Serialize)]
pub struct Standing {
    pub tool: String,
    /// Normalised, so that each category weighs the same.
    pub score: f64,
    pub errors: usize,
    pub missing: usize,
    pub categories: Vec<CategoryScore>,
}

/// The competition's formula: the mean of the categories' means, times the number of tasks.
fn normalised(categories: &[CategoryScore]) -> f64 {
    let means = categories.iter().fold(0.0, |sum, category| {
        sum + category.score / category.tasks as f64
    });
    means
        * categories
            .iter()
            .map(|category| category.tasks)
            .sum::<usize>() as f64
        / categories.len().max(1) as f64
}

/// The tools, best first.
fn ranking(plan: &Plan, journal: &Journal) -> Result<Vec<Standing>> {
    let mut ranking = Vec::new();
    for tool in &plan.tools {
        let (mut sums, mut errors, mut missing) = (BTreeMap::<&String, (usize, f64)>::new(), 0, 0);
        for task in plan.own_tasks() {
            let outcome = journal.outcome(&task.name, tool)?.unwrap_or_default();
            errors += usize::from(outcome.verdict == Some(Verdict::Error));
            missing += usize::from(outcome.verdict.is_none());
            for category in &task.categories {
                let (tasks, score) = sums.entry(category).or_default();
                (*tasks, *score) = (*tasks + 1, *score + outcome.points());
            }
        }
        let categories: Vec<CategoryScore> = sums
            .into_iter()
            .map(|(name, (tasks, score))| CategoryScore {
                category: name.clone(),
                tasks,
                score,
            })
            .collect();
        ranking.push(Standing {
            tool: tool.clone(),
            score: normalised(&categories),
            errors,
            missing,
            categories,
        });
    }
    ranking.sort_by(|one, other| other.score.total_cmp(&one.score));
    Ok(ranking)
}

/// Writes every table to a folder, and returns the ranking.
pub fn write(plan: &Plan, journal: &Journal, folder: &Path) -> Result<Vec<Standing>> {
    let ranking = ranking(plan, journal)?;
    files::write_with(&folder.join("results.csv"), |out| {
        results(plan, journal, out)
    })?;
    files::write_with(&folder.join("scores.csv"), |out| scores(&ranking, out))?;
    for tool in &plan.tools {
        files::write_with(&folder.join(format!("{tool}.results.xml")), |out| {
            benchexec(plan, journal, tool, out)
        })?;
    }
    let page = overview::Overview::new(plan, journal, &ranking)?;
    files::write_with(&folder.join("index.html"), |out| page.write(out))?;
    Ok(ranking)
}

/// It has no times, so that it is the same whenever the inputs are.
fn results(plan: &Plan, journal: &Journal, out: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    let titles =
        "tool task category verdict covered total percent score backend tests suite message";
    table.write_record(
        titles
            .split(' ')
            .chain(plan.mutation.then_some("mutation_score")),
    )?;
    for task in plan.own_tasks() {
        for outcome in journal
            .outcomes(&task.name, &plan.tools)
            .map_err(io::Error::other)?
        {
            let Outcome {
                coverage,
                backend,
                tests,
                ..
            } = outcome;
            let mutation = outcome
                .mutation_percent
                .map_or(String::new(), |percent| format!("{percent:.2}"));
            for category in &task.categories {
                table.serialize((
                    (
                        cell(&outcome.tool),
                        cell(&task.name),
                        cell(category),
                        outcome.verdict_name(),
                    ),
                    (
                        coverage.covered,
                        coverage.total,
                        coverage.rounded(),
                        format!("{:.4}", outcome.points()),
                    ),
                    (backend, tests, cell(&outcome.suite), cell(&outcome.message)),
                    Vec::from_iter(plan.mutation.then_some(&mutation)),
                ))?;
            }
        }
    }
    table.flush()
}

fn scores(ranking: &[Standing], out: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    table.write_record(["tool", "category", "tasks", "score", "normalised"])?;
    for Standing {
        tool,
        score,
        categories,
        ..
    } in ranking
    {
        let overall = CategoryScore {
            category: OVERALL.to_owned(),
            tasks: categories.iter().map(|category| category.tasks).sum(),
            score: *score,
        };
        for CategoryScore {
            category,
            tasks,
            score,
        } in categories.iter().chain([&overall])
        {
            table.serialize((
                cell(tool),
                cell(category),
                tasks,
                format!("{score:.4}"),
                format!("{:.4}", score / (*tasks).max(1) as f64),
            ))?;
        }
    }
    table.flush()
}

fn benchexec(plan: &Plan, journal: &Journal, tool: &str, out: &mut dyn Write) -> io::Result<()> {
    let (name, goal, now) = (markup(tool), &plan.goal, jiff::Timestamp::now());
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(
        out,
        r#"<result benchmarkname="{name}" name="{goal}" date="{}" starttime="{now:.0}" tool="{name}" toolmodule="benchexec.tools.testcov" version="" generator="suitecov {}">"#,
        now.strftime("%Y-%m-%d %H:%M:%S UTC"),
        env!("CARGO_PKG_VERSION"),
    )?;
    for task in plan.own_tasks() {
        let outcome = journal
            .outcome(&task.name, tool)
            .map_err(io::Error::other)?
            .unwrap_or_default();
        let (status, category) = match outcome.verdict {
            Some(Verdict::Done) => ("done", "correct"),
            Some(Verdict::True) => ("true", "correct"),
            Some(Verdict::Unknown) => ("unknown", "unknown"),
            Some(Verdict::Error) => ("ERROR", "error"),
            None => ("ERROR (no suite)", "error"),
        };
        writeln!(out, r#"<run name="{}">"#, markup(&task.name))?;
        writeln!(
            out,
            r#"<column title="category" value="{category}" hidden="true"/>"#
        )?;
        for (title, value) in [
            ("status", status.to_owned()),
            ("cputime", format!("{:.6}s", outcome.cpu_seconds)),
            ("walltime", format!("{:.6}s", outcome.wall_seconds)),
            ("score", format!("{:.4}", outcome.points())),
            (
                "branches_covered",
                format!("{}%", outcome.coverage.rounded()),
            ),
            ("branches_total", outcome.coverage.total.to_string()),
        ] {
            writeln!(out, r#"<column title="{title}" value="{value}"/>"#)?;
        }
        writeln!(out, "</run>")?;
    }
    writeln!(out, "</result>")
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
