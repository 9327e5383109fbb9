//! The tests as a table for spreadsheets.

use std::io::{self, Write};

use model::report::Report;
use model::support::text;

const COLUMNS: [&str; 14] = [
    "test",
    "ending",
    "counts",
    "goals_reached",
    "goals_gained",
    "accumulated_percent",
    "error_hit",
    "inputs_used",
    "inputs_given",
    "exit_status",
    "signal",
    "cpu_seconds",
    "wall_seconds",
    "memory_bytes",
];

/// Returns a text in a form that a spreadsheet will not take for a formula.
pub fn cell(text: &str) -> String {
    let text = text::one_line(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) {
        format!("'{text}")
    } else {
        text
    }
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    table.write_record(COLUMNS)?;

    let matrix = report.matrix().into_iter();
    for step in matrix.flat_map(|matrix| matrix.accumulated(report.scoring)) {
        let test = &step.row.test;
        table.serialize((
            cell(&test.name),
            test.ending,
            report.scoring.counts(test.ending),
            step.row.goals.len(),
            step.gained,
            step.score.rounded(),
            test.error_hit,
            test.inputs_used,
            test.inputs_given,
            test.exit_status,
            test.signal,
            test.cpu_seconds,
            test.wall_seconds,
            test.memory_bytes,
        ))?;
    }
    table.flush()
}
