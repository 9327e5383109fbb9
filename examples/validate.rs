//! Validates a suite through the library: `cargo run --example validate -- PROGRAM SUITE`.

use suitecov::{Options, Scoring, Suite, Task, validate};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [program, suite] = &arguments[..] else {
        return Err("usage: PROGRAM SUITE".into());
    };

    let mut options = Options::default();
    options.scoring = Scoring::Testcov;
    let report = validate(&Task::load(program, None)?, &Suite::open(suite)?, &options)?;
    println!("{}: {}", report.verdict, report.coverage.score);

    if let Some(matrix) = report.matrix() {
        let covered = matrix.covered(report.scoring);
        for (index, column) in matrix.goals.iter().enumerate() {
            if !covered.contains(index) {
                println!("missed: {}", column.goal.id);
            }
        }
    }
    Ok(())
}
