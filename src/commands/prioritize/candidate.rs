//! Tests as the strategies see them.

use std::collections::HashMap;
use std::sync::Arc;

use model::coverage::{Ending, GoalSet, Matrix, Row};
use model::error::Result;
use model::suite::{Inputs, Tests};

/// The least cost of a test in CPU seconds. It keeps a division by the cost finite.
pub const LEAST_COST: f64 = 1e-6;

/// A test to be ordered. It does not tell how the test ended, which a strategy must not know.
#[derive(Debug, Clone, Default)]
pub struct Candidate {
    pub name: Arc<str>,
    pub inputs: Inputs,
    pub goals: GoalSet,
    /// The CPU seconds that the test took.
    pub cost: f64,
}

/// A test that a strategy may learn from.
pub struct TrainingTest {
    pub test: Candidate,
    /// The number of faults that the test showed.
    pub faults: usize,
}

impl Candidate {
    /// The test of a row, without its inputs, which a matrix does not hold.
    pub fn of_row(row: &Row) -> Candidate {
        Candidate {
            name: row.test.name.clone(),
            inputs: Inputs::default(),
            goals: row.goals.clone(),
            cost: row.test.cpu_seconds.max(LEAST_COST),
        }
    }
}

/// Returns every test of a suite, with the goals and the cost in the row of its name. A test without
/// a row has neither.
pub fn of_suite(tests: &Tests, matrix: &Matrix) -> Result<Vec<Candidate>> {
    let named_rows = matrix.rows.iter().map(|row| (&*row.test.name, row));
    let rows_by_name: HashMap<&str, &Row> = named_rows.collect();

    let mut candidates = Vec::with_capacity(tests.list.len());
    for (index, test) in tests.list.iter().enumerate() {
        let row = rows_by_name.get(&*test.name).copied();
        candidates.push(Candidate {
            name: test.name.clone(),
            inputs: tests.inputs(index)?.into_owned(),
            ..row.map(Candidate::of_row).unwrap_or_default()
        });
    }
    Ok(candidates)
}

/// Whether the test of a row reached the error or crashed.
pub fn fails(row: &Row) -> bool {
    row.test.error_hit || row.test.ending == Ending::Signal
}
