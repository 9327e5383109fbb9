//! The CSV tables of a batch.

use std::io::{self, Write};

use super::journal::Journal;
use super::plan::Plan;
use super::proofs;
use super::ranking::Standing;
use super::record::SuiteResult;
use crate::report::csv::cell;

const RESULT_COLUMNS: [&str; 12] = [
    "tool", "task", "category", "verdict", "covered", "total", "percent", "score", "backend",
    "tests", "suite", "message",
];
const ATTAINABLE_COLUMNS: [&str; 3] = ["unreachable", "attainable_total", "attainable_percent"];

/// Writes one row for each task, tool and category. The table has no times, so that it is the same
/// whenever the inputs are.
pub fn write_results(plan: &Plan, journal: &Journal, out: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    let mutation_column = plan.mutation.then_some("mutation_score");
    let proof_columns = ATTAINABLE_COLUMNS.into_iter().filter(|_| plan.attainable);
    let columns = RESULT_COLUMNS.into_iter().chain(mutation_column);
    table.write_record(columns.chain(proof_columns))?;

    for task in plan.own_tasks() {
        let results = proofs::settled_results(plan, journal, &task.name);
        for result in results.map_err(io::Error::other)? {
            for category in &task.categories {
                let cells = result_cells(&result, category);
                let mutation_cell = plan.mutation.then(|| mutation_cell(&result));
                let proof_cells = plan.attainable.then(|| attainable_cells(&result));
                let cells = cells.into_iter().chain(mutation_cell);
                table.write_record(cells.chain(proof_cells.into_iter().flatten()))?;
            }
        }
    }
    table.flush()
}

fn result_cells(result: &SuiteResult, category: &str) -> [String; RESULT_COLUMNS.len()] {
    let backend = result.backend.map(|backend| backend.to_string());
    [
        cell(&result.tool),
        cell(&result.task),
        cell(category),
        result.verdict_name(),
        result.coverage.covered.to_string(),
        result.coverage.total.to_string(),
        result.coverage.rounded(),
        format!("{:.4}", result.points()),
        backend.unwrap_or_default(),
        result.tests.to_string(),
        cell(&result.suite),
        cell(&result.message),
    ]
}

fn attainable_cells(result: &SuiteResult) -> [String; ATTAINABLE_COLUMNS.len()] {
    match &result.attainable {
        Some(attainable) => [
            attainable.unreachable.len().to_string(),
            attainable.total.to_string(),
            format!("{:.2}", attainable.percent),
        ],
        None => Default::default(),
    }
}

fn mutation_cell(result: &SuiteResult) -> String {
    match result.mutation_percent {
        Some(percent) => format!("{percent:.2}"),
        None => String::new(),
    }
}

/// Writes, for each tool, one row for each category and one for the overall score.
pub fn write_scores(ranking: &[Standing], out: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    table.write_record(["tool", "category", "tasks", "score", "normalised"])?;

    for standing in ranking {
        let overall = standing.overall();
        for category in standing.categories.iter().chain([&overall]) {
            let mean = category.score / category.tasks.max(1) as f64;
            table.serialize((
                cell(&standing.tool),
                cell(&category.category),
                category.tasks,
                format!("{:.4}", category.score),
                format!("{mean:.4}"),
            ))?;
        }
    }
    table.flush()
}
