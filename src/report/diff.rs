//! What changed between two reports.

use std::collections::HashSet;
use std::io::{self, Write};

use console::style;
use instrument::Goal;
use serde::Serialize;

use super::{Coverage, Report, SCHEMA};
use crate::support::text::quoted;

#[derive(Serialize)]
pub struct Change<'a> {
    #[serde(flatten)]
    goal: &'a Goal,
    /// The first test that covers it, in the report where it is covered.
    test: &'a str,
}

#[derive(Serialize)]
pub struct Diff<'a> {
    schema: u32,
    before: Coverage,
    after: Coverage,
    gained: Vec<Change<'a>>,
    pub lost: Vec<Change<'a>>,
    pub warnings: Vec<String>,
}

/// The covered goals, in order, each with its first test.
fn covered<'a>(report: &'a Report, coverage: &Coverage) -> Vec<Change<'a>> {
    let Some(matrix) = coverage
        .backend
        .and_then(|backend| report.matrix_of(backend))
    else {
        return Vec::new();
    };
    let mut first = vec![None; matrix.goals.len()];
    for (row, ..) in matrix
        .accumulated(report.scoring)
        .filter(|(_, gained, _)| *gained > 0)
    {
        row.goals
            .iter()
            .for_each(|goal| _ = first[goal].get_or_insert(&*row.test.name));
    }
    matrix
        .goals
        .iter()
        .zip(first)
        .filter_map(|(column, test)| {
            Some(Change {
                goal: &column.goal,
                test: test?,
            })
        })
        .collect()
}

fn without<'a>(all: Vec<Change<'a>>, others: &[Change]) -> Vec<Change<'a>> {
    let others: HashSet<&str> = others
        .iter()
        .map(|change| change.goal.id.as_str())
        .collect();
    all.into_iter()
        .filter(|change| !others.contains(change.goal.id.as_str()))
        .collect()
}

impl<'a> Diff<'a> {
    /// Compares like with like: the later report's best backend, if the earlier has it too.
    pub fn new(earlier: &'a Report, later: &'a Report) -> Self {
        let after = later.coverage;
        let same_backend = after
            .backend
            .and_then(|backend| Some((backend, earlier.matrix_of(backend)?)));
        let before = same_backend.map_or(earlier.coverage, |(backend, matrix)| Coverage {
            score: matrix.score(earlier.scoring),
            backend: Some(backend),
        });
        let differences = [
            (
                earlier.program.sha256 != later.program.sha256,
                "programs, and goals are matched by position",
            ),
            (earlier.goal != later.goal, "goals"),
            (earlier.scoring != later.scoring, "scoring rules"),
            (
                earlier.program.data_model != later.program.data_model,
                "data models",
            ),
            (before.backend != after.backend, "backends"),
        ];
        let warnings = differences
            .iter()
            .filter(|(differ, _)| *differ)
            .map(|(_, what)| format!("the reports are for different {what}"));
        Diff {
            schema: SCHEMA,
            before,
            after,
            gained: without(covered(later, &after), &covered(earlier, &before)),
            lost: without(covered(earlier, &before), &covered(later, &after)),
            warnings: warnings.collect(),
        }
    }

    pub fn write(&self, program: &str, out: &mut dyn Write) -> io::Result<()> {
        let backend = self
            .after
            .backend
            .map_or(String::new(), |backend| format!(" with {backend}"));
        writeln!(
            out,
            "{} -> {}{backend}",
            self.before.score, self.after.score
        )?;
        writeln!(
            out,
            "{} gained, {} lost",
            self.gained.len(),
            self.lost.len()
        )?;
        for (changes, sign, how) in [
            (&self.gained, style("+").green(), "by"),
            (&self.lost, style("-").red(), "was by"),
        ] {
            for Change { goal, test } in changes {
                let place = quoted(&goal.position.in_program(program));
                writeln!(
                    out,
                    "{sign} {place}  {} in {}  ({how} {})",
                    goal.kind,
                    quoted(&goal.function),
                    quoted(test)
                )?;
            }
        }
        Ok(())
    }
}
