//! The CSV tables of a batch. They hold no times, so that they are the same whenever the inputs are.

use std::io::{self, Write};
use std::path::Path;
use std::slice;

use model::task::GoalName;

use crate::commands::batch::finished::FinishedBatch;
use crate::commands::batch::plan::Plan;
use crate::commands::batch::ranking::{CategoryScore, Ranking, Standing};
use crate::commands::batch::record::SuiteResult;
use crate::commands::batch::reports::Reports;
use crate::commands::batch::tally::Figures;
use crate::commands::batch::timeline::STEPS;
use crate::report::csv::cell;

const CAUSE_COLUMNS: [&str; 8] = [
    "tool",
    "cause",
    "description",
    "points",
    "at_most",
    "results",
    "worst_task",
    "worst_goal",
];

/// The cells of a row, each with the title of its column.
type TitledCells = Vec<(&'static str, String)>;

/// Writes one row for each task, tool, repetition and category.
pub fn write_results(batch: &FinishedBatch, out: &mut dyn Write) -> io::Result<()> {
    let (plan, reports) = (&batch.plan, Reports::in_folder(batch.journal.folder()));
    let mut table = csv::Writer::from_writer(out);
    let any_row = result_row(plan, &SuiteResult::default(), "", Path::new(""));
    table.write_record(any_row.iter().map(|(title, _)| title))?;

    for task in plan.own_tasks() {
        let results = batch.results(task).map_err(io::Error::other)?;
        for result in results.iter().flat_map(|repeated| &repeated.0) {
            let report = reports.find(result).unwrap_or_default();
            for category in &task.categories {
                let row = result_row(plan, result, category, &report);
                table.write_record(row.iter().map(|(_, cell)| cell))?;
            }
        }
    }
    table.flush()
}

fn result_row(plan: &Plan, result: &SuiteResult, category: &str, report: &Path) -> TitledCells {
    let mut row = vec![
        ("tool", cell(&result.tool)),
        ("task", cell(&result.task)),
        ("category", cell(category)),
        ("verdict", result.verdict_name()),
        ("covered", result.coverage.covered.to_string()),
        ("total", result.coverage.total.to_string()),
        ("percent", result.coverage.rounded()),
        ("score", points(result.points())),
        ("backend", optional(result.backend)),
        ("tests", result.tests.to_string()),
        ("suite", cell(&result.suite)),
        ("message", cell(&result.message)),
    ];

    let percent = |value: Option<f64>| optional(value.map(|value| format!("{value:.2}")));
    if plan.mutation {
        row.push(("mutation_score", percent(result.mutation_percent)));
    }
    if plan.attainable {
        let proofs = result.attainable.as_ref();
        let unreachable = proofs.map(|own| own.unreachable.len());
        row.extend([
            ("unreachable", optional(unreachable)),
            ("attainable_total", optional(proofs.map(|own| own.total))),
            ("attainable_percent", percent(proofs.map(|own| own.percent))),
        ]);
    }

    row.push(("goal", result.goal.to_string()));
    row.extend(detail_cells(result));

    let stops = result.details.as_ref().and_then(|details| details.stops);
    let out_of_inputs = stops.map(|own| own.out_of_inputs);
    row.extend([
        ("isolation", optional(result.isolation())),
        ("program_sha256", cell(&result.program_sha256)),
        ("suite_sha256", cell(&result.suite_sha256)),
        ("report", cell(&report.to_string_lossy())),
        ("repetition", result.repetition.to_string()),
        ("out_of_inputs", optional(out_of_inputs)),
        ("assumed", optional(stops.map(|own| own.assumed))),
    ]);
    row
}

/// The figures of one result. One that was not measured has scores of 0, and no counts.
pub fn detail_cells(result: &SuiteResult) -> TitledCells {
    let mut figures = Figures::default();
    figures.add(result, 1.0);

    let scores = (!result.lacks_details()).then_some(&figures);
    figure_cells(scores, result.details.is_some().then_some(&figures))
}

/// The columns that the tables of results and of scores share.
fn figure_cells(scores: Option<&Figures>, counts: Option<&Figures>) -> TitledCells {
    let reached = scores.map(|own| points(own.score_reached));
    let testcov = scores.map(|own| points(own.score_testcov));

    // Findings are listed as in `ending=2 skipped=1`.
    let findings = counts.into_iter().flat_map(|own| &own.lint);
    let findings = Vec::from_iter(findings.map(|(kind, count)| format!("{kind}={count}")));

    vec![
        ("score_reached", optional(reached)),
        ("score_testcov", optional(testcov)),
        ("crashed", optional(counts.map(|own| own.crashed))),
        ("timed_out", optional(counts.map(|own| own.timed_out))),
        ("skipped", optional(counts.map(|own| own.skipped))),
        ("lint", cell(&findings.join(" "))),
    ]
}

/// Writes, for each tool, one row for each category, for each track and for the overall score.
pub fn write_scores(ranking: &Ranking, out: &mut dyn Write) -> io::Result<()> {
    let mut rows = Vec::new();
    for standing in &ranking.standings {
        let groups = standing.groups.iter();
        rows.extend(groups.map(|group| score_row(&ranking.batch.plan, standing, group)));
    }

    let mut table = csv::Writer::from_writer(out);
    table.write_record(rows.first().into_iter().flatten().map(|(title, _)| title))?;
    for row in &rows {
        table.write_record(row.iter().map(|(_, cell)| cell))?;
    }
    table.flush()
}

fn score_row(plan: &Plan, standing: &Standing, group: &CategoryScore) -> TitledCells {
    let goals = group.goal.as_ref().map_or(&plan.goals[..], slice::from_ref);
    let (figures, interval) = (group.figures.as_ref(), group.interval);

    let mut row = vec![
        ("tool", cell(&standing.tool)),
        ("category", cell(&group.category)),
        ("tasks", group.tasks.to_string()),
        ("score", points(group.score)),
        (
            "normalised",
            points(group.score / group.tasks.max(1) as f64),
        ),
        ("goal", GoalName::join(goals, " ")),
    ];
    row.extend(figure_cells(figures, figures));
    row.extend([
        ("repetitions", standing.repetitions.to_string()),
        ("ci_low", optional(interval.map(|ends| points(ends.low)))),
        ("ci_high", optional(interval.map(|ends| points(ends.high)))),
    ]);
    row
}

/// Writes, for each tool, one row for each cause that has lowered its overall score.
pub fn write_causes(ranking: &Ranking, out: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    table.write_record(CAUSE_COLUMNS)?;

    for standing in &ranking.standings {
        for loss in &standing.causes {
            table.serialize((
                cell(&standing.tool),
                loss.cause.name(),
                loss.cause.words(),
                points(loss.points),
                loss.at_most,
                loss.results,
                cell(&loss.worst.task),
                loss.worst.goal,
            ))?;
        }
    }
    table.flush()
}

/// Writes, for each group and tester, the mean score at the start and after each step of its time.
pub fn write_timeline(ranking: &Ranking, out: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    table.write_record(["tool", "category", "seconds", "score"])?;
    let step_seconds = ranking.batch.plan.tester_seconds().unwrap_or(0.0) / STEPS as f64;

    for (nth, group) in ranking.scheme.groups.iter().enumerate() {
        for (tool, scores) in ranking.over_time(nth) {
            for (step, score) in scores.iter().enumerate() {
                let seconds = format!("{:.3}", step as f64 * step_seconds);
                table.write_record([cell(tool), cell(&group.label()), seconds, points(*score)])?;
            }
        }
    }
    table.flush()
}

/// Spells points as exactly as the competition counts them.
fn points(value: f64) -> String {
    format!("{value:.4}")
}

fn optional(value: Option<impl ToString>) -> String {
    value.map_or(String::new(), |value| value.to_string())
}
