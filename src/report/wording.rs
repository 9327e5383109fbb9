//! Sentences that several formats share.

use model::coverage::Matrix;
use model::report::{Report, Stopped};
use model::support::text::count;

/// Says how many tests ran, and why not all did.
pub fn tests_heading(report: &Report, matrix: &Matrix) -> String {
    let stopped = match report.stopped {
        None => "",
        Some(Stopped::FullCoverage) => ", stopped at full coverage (--no-stop runs all)",
        Some(Stopped::ErrorHit) => ", stopped at the error (--no-stop runs all)",
        Some(Stopped::ScoreSettled) => {
            ", ending long ones that could not change the score (--no-stop runs all)"
        }
        Some(Stopped::Budget) => ", stopped when the budget ran out",
        Some(_) => ", stopped by a signal",
    };
    let skipped = match report.suite.skipped.len() {
        0 => String::new(),
        files => format!(", {} skipped", count(files, "file")),
    };

    let in_suite = count(report.suite.tests, "test");
    format!("Ran {} of {in_suite}{stopped}{skipped}", matrix.rows.len())
}
