//! The result of a mutation analysis, as it is stored and told.

use std::io::{self, Write};

use console::style;
use instrument::{Operator, Position};
use serde::{Deserialize, Serialize};

use crate::support::text::{count, quoted, some_of};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Killed,
    TimedOut,
    Survived,
    NotReached,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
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

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Mutants {
    pub total: usize,
    pub killed: usize,
    pub timed_out: usize,
    pub survived: usize,
    pub not_reached: usize,
    /// Killed or timed out, of all. `None` if there are no mutants.
    pub percent: Option<f64>,
    /// The tests that were left out.
    pub unstable: Vec<String>,
    pub list: Vec<MutantResult>,
}

impl Mutants {
    pub fn new(list: Vec<MutantResult>, unstable: Vec<String>) -> Mutants {
        let fates = [
            Fate::Killed,
            Fate::TimedOut,
            Fate::Survived,
            Fate::NotReached,
        ];
        let [killed, timed_out, survived, not_reached] =
            fates.map(|fate| list.iter().filter(|mutant| mutant.fate == fate).count());
        let percent =
            (!list.is_empty()).then(|| (killed + timed_out) as f64 / list.len() as f64 * 100.0);
        Mutants {
            total: list.len(),
            killed,
            timed_out,
            survived,
            not_reached,
            percent,
            unstable,
            list,
        }
    }

    pub fn headline(&self) -> String {
        let Mutants {
            killed,
            timed_out,
            survived,
            not_reached,
            ..
        } = self;
        let Some(percent) = self.percent else {
            return "The program has no mutants".to_owned();
        };
        format!(
            "Mutation score {percent:.1}% of {}: {killed} killed, {timed_out} timed out, {survived} survived, {not_reached} not reached",
            count(self.total, "mutant")
        )
    }

    pub fn write(&self, program: &str, out: &mut dyn Write) -> io::Result<()> {
        for mutant in self
            .list
            .iter()
            .filter(|mutant| mutant.fate == Fate::Survived)
        {
            let place = style(quoted(&mutant.position.in_program(program))).cyan();
            let (before, after) = (
                style(quoted(&mutant.before)).red(),
                style(quoted(&mutant.after)).green(),
            );
            writeln!(out, "{place}  survived:  {before}  =>  {after}")?;
        }
        if !self.unstable.is_empty() {
            writeln!(
                out,
                "Left out as unstable or endless on the original: {}",
                some_of(&self.unstable, 20)
            )?;
        }
        writeln!(out, "{}", style(self.headline()).bold())
    }
}
