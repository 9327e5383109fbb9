//! The result of a mutation analysis, as it is stored and printed.

use instrument::{Operator, Position};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::text::count;

/// What the tests did to a mutant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Killed,
    TimedOut,
    Survived,
    NotReached,
}

/// One change to the program, and whether a test noticed it.
#[derive(Debug, Clone, Serialize, JsonSchema, Deserialize)]
pub struct MutantResult {
    pub id: u32,
    pub operator: Operator,
    pub function: String,
    #[serde(flatten)]
    pub position: Position,
    pub before: String,
    pub after: String,
    pub fate: Fate,
    /// The first test that told it from the original.
    pub test: Option<String>,
}

/// All mutants of a program, and their totals.
#[derive(Debug, Clone, Serialize, JsonSchema, Deserialize)]
pub struct Mutants {
    pub total: usize,
    pub killed: usize,
    pub timed_out: usize,
    pub survived: usize,
    pub not_reached: usize,
    /// The share that was killed or timed out. It is `None` if there are no mutants.
    pub percent: Option<f64>,
    /// The tests that were left out.
    pub unstable: Vec<String>,
    pub list: Vec<MutantResult>,
}

impl Mutants {
    pub fn new(list: Vec<MutantResult>, unstable: Vec<String>) -> Mutants {
        let number_of = |fate| list.iter().filter(|mutant| mutant.fate == fate).count();
        let total = list.len();
        let killed = number_of(Fate::Killed);
        let timed_out = number_of(Fate::TimedOut);

        Mutants {
            total,
            killed,
            timed_out,
            survived: number_of(Fate::Survived),
            not_reached: number_of(Fate::NotReached),
            percent: (total > 0).then(|| (killed + timed_out) as f64 / total as f64 * 100.0),
            unstable,
            list,
        }
    }

    /// States the result in one sentence.
    pub fn headline(&self) -> String {
        let Some(percent) = self.percent else {
            return "The program has no mutants".to_owned();
        };

        let total = count(self.total, "mutant");
        let fates = format!(
            "{} killed, {} timed out, {} survived, {} not reached",
            self.killed, self.timed_out, self.survived, self.not_reached
        );
        format!("Mutation score {percent:.1}% of {total}: {fates}")
    }
}
