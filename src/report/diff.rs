//! What changed between two reports.

use std::collections::HashSet;
use std::io::{self, Write};

use console::style;
use instrument::Goal;
use serde::Serialize;

use super::model::{Coverage, Report, SCHEMA};
use crate::build::Backend;
use crate::support::text::quoted;

/// A goal that only one of two reports covers.
#[derive(Serialize, Clone, Copy)]
pub struct Change<'a> {
    #[serde(flatten)]
    goal: &'a Goal,
    /// The first test that covers it, in the report where it is covered.
    test: &'a str,
}

/// The scores of two reports, and the goals that the later one gained and lost.
#[derive(Serialize)]
pub struct Diff<'a> {
    schema: u32,
    before: Coverage,
    after: Coverage,
    gained: Vec<Change<'a>>,
    pub lost: Vec<Change<'a>>,
    pub warnings: Vec<String>,
}

impl<'a> Diff<'a> {
    /// Compares two reports on the later one's best backend, if the earlier has that backend too.
    pub fn new(earlier: &'a Report, later: &'a Report) -> Self {
        let after = later.coverage;
        let before = coverage_with(earlier, after.backend).unwrap_or(earlier.coverage);

        let mut warnings = Vec::new();
        let mut warn = |what| warnings.push(format!("the reports are for different {what}"));
        if earlier.program.sha256 != later.program.sha256 {
            warn("programs, and goals are matched by position");
        }
        if earlier.goal != later.goal {
            warn("goals");
        }
        if earlier.scoring != later.scoring {
            warn("scoring rules");
        }
        if earlier.program.data_model != later.program.data_model {
            warn("data models");
        }
        if before.backend != after.backend {
            warn("backends");
        }

        let covered_before = covered_goals(earlier, before.backend);
        let covered_after = covered_goals(later, after.backend);
        Diff {
            schema: SCHEMA,
            before,
            after,
            gained: without(&covered_after, &covered_before),
            lost: without(&covered_before, &covered_after),
            warnings,
        }
    }

    /// Writes the difference for a terminal.
    pub fn write(&self, program: &str, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "{} -> {}", self.before.score, self.after.score)?;
        if let Some(backend) = self.after.backend {
            write!(out, " with {backend}")?;
        }
        writeln!(out)?;
        writeln!(
            out,
            "{} gained, {} lost",
            self.gained.len(),
            self.lost.len()
        )?;

        for Change { goal, test } in &self.gained {
            let goal = describe(goal, program);
            writeln!(out, "{} {goal}  (by {})", style("+").green(), quoted(test))?;
        }
        for Change { goal, test } in &self.lost {
            let goal = describe(goal, program);
            writeln!(
                out,
                "{} {goal}  (was by {})",
                style("-").red(),
                quoted(test)
            )?;
        }
        Ok(())
    }
}

fn describe(goal: &Goal, program: &str) -> String {
    let place = quoted(&goal.position.in_program(program));
    format!("{place}  {} in {}", goal.kind, quoted(&goal.function))
}

/// Returns what a backend covers in a report, if the report has that backend.
fn coverage_with(report: &Report, backend: Option<Backend>) -> Option<Coverage> {
    let score = report.matrix_of(backend?)?.score(report.scoring);
    Some(Coverage { score, backend })
}

/// Returns the goals that a backend covers, in order, each with its first test.
fn covered_goals(report: &Report, backend: Option<Backend>) -> Vec<Change<'_>> {
    let Some(matrix) = backend.and_then(|backend| report.matrix_of(backend)) else {
        return Vec::new();
    };

    let mut first_tests = vec![None; matrix.goals.len()];
    let steps = matrix.accumulated(report.scoring);
    for step in steps.filter(|step| step.gained > 0) {
        for goal in step.row.goals.iter() {
            first_tests[goal].get_or_insert(&*step.row.test.name);
        }
    }

    let mut covered = Vec::new();
    for (column, test) in matrix.goals.iter().zip(first_tests) {
        let goal = &column.goal;
        covered.extend(test.map(|test| Change { goal, test }));
    }
    covered
}

/// Returns those of `all` whose goal is not among `others`.
fn without<'a>(all: &[Change<'a>], others: &[Change]) -> Vec<Change<'a>> {
    let other_ids: HashSet<&String> = others.iter().map(|change| &change.goal.id).collect();
    let is_kept = |change: &Change| !other_ids.contains(&change.goal.id);
    all.iter().copied().filter(is_kept).collect()
}
