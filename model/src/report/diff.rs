//! What changed between two reports.

use instrument::{Anchor, Goal};
use serde::Serialize;

use super::{Coverage, Report};
use crate::backend::Backend;
use crate::context::Context;
use crate::coverage::GoalSet;
use crate::coverage::alignment::{self, GoalChanges};
use crate::diagnostic::Code;

/// A goal that only one of two reports covers.
#[derive(Serialize)]
pub struct ChangedGoal {
    /// The goal as the later report has it, if it does.
    #[serde(flatten)]
    pub goal: Goal,
    /// The first test that covers it, in the report where it is covered.
    pub test: String,
}

/// The scores of two reports, and the goals that the later one gained and lost.
#[derive(Serialize)]
pub struct ReportDiff {
    /// The path of the later program.
    #[serde(skip)]
    pub program: String,
    pub before: Coverage,
    pub after: Coverage,
    pub gained: Vec<ChangedGoal>,
    pub lost: Vec<ChangedGoal>,
    /// The covered goals that an edit has taken out of the program.
    pub removed: Vec<ChangedGoal>,
}

impl ReportDiff {
    /// Compares two reports on the later one's best backend, if the earlier has that backend too.
    pub fn new(earlier: &Report, later: &Report, context: &Context) -> Self {
        let after = later.coverage;
        let before = coverage_with(earlier, after.backend).unwrap_or(earlier.coverage);
        let (old, new) = (
            ReportSide::new(earlier, before.backend),
            ReportSide::new(later, after.backend),
        );

        let is_edited = earlier.program.sha256 != later.program.sha256;
        let across_edit = is_edited
            .then(|| old.anchors().zip(new.anchors()))
            .flatten();
        let partners = match &across_edit {
            Some((old, new)) => alignment::by_anchor(old, new),
            None => alignment::by_id(&old.ids(), &new.ids()),
        };
        let changes = GoalChanges::new(&old.covered(), &new.covered(), &partners);

        let lost = changes.lost.iter().map(|&(then, now)| ChangedGoal {
            goal: new.goals[now].0.clone(),
            ..old.change(then)
        });
        let mut lost: Vec<ChangedGoal> = lost.collect();
        let mut removed: Vec<ChangedGoal> = changes
            .unmatched
            .iter()
            .map(|&goal| old.change(goal))
            .collect();

        let mut warnings = other_conditions(earlier, later, before.backend == after.backend);
        if across_edit.is_none() || earlier.goal != later.goal {
            lost.append(&mut removed);
        }
        if is_edited {
            let how = if across_edit.is_some() {
                "across the edit"
            } else {
                "by position"
            };
            warnings.insert(
                0,
                different(&format!("programs, and goals are matched {how}")),
            );
        }

        for warning in warnings {
            context.warn(Code::Comparison, warning);
        }

        ReportDiff {
            program: later.program.path.clone(),
            before,
            after,
            gained: changes
                .gained
                .iter()
                .map(|&goal| new.change(goal))
                .collect(),
            lost,
            removed,
        }
    }
}

fn different(what: &str) -> String {
    format!("the reports are for different {what}")
}

/// Warns of what may have changed the coverage although neither suite nor program has changed.
fn other_conditions(earlier: &Report, later: &Report, is_same_backend: bool) -> Vec<String> {
    let conditions = [
        ("goals", earlier.goal == later.goal),
        ("scoring rules", earlier.scoring == later.scoring),
        (
            "data models",
            earlier.program.data_model == later.program.data_model,
        ),
        ("backends", is_same_backend),
    ];

    let differing = conditions.into_iter().filter(|(_, is_same)| !is_same);
    differing.map(|(what, _)| different(what)).collect()
}

/// Returns what a backend covers in a report, if the report has that backend.
fn coverage_with(report: &Report, backend: Option<Backend>) -> Option<Coverage> {
    let score = report.matrix_of(backend?)?.score(report.scoring);
    Some(Coverage { score, backend })
}

/// The goals of one backend in one report.
struct ReportSide<'a> {
    /// The program's text, unless the report lacks it or has measured nothing.
    source: Option<&'a str>,
    /// The goals in the order of the text, each with the first test that covers it.
    goals: Vec<(&'a Goal, Option<&'a str>)>,
}

impl<'a> ReportSide<'a> {
    fn new(report: &'a Report, backend: Option<Backend>) -> Self {
        let Some(matrix) = backend.and_then(|backend| report.matrix_of(backend)) else {
            return ReportSide {
                source: None,
                goals: Vec::new(),
            };
        };

        let mut goals: Vec<_> = matrix
            .goals
            .iter()
            .map(|column| (&column.goal, None))
            .collect();
        let steps = matrix.accumulated(report.scoring);
        for step in steps.filter(|step| step.gained > 0) {
            for goal in step.row.goals.iter() {
                goals[goal].1.get_or_insert(&*step.row.test.name);
            }
        }
        goals.sort_by(|(one, _), (other, _)| one.in_text_order(other));

        ReportSide {
            source: report.program.source.as_deref(),
            goals,
        }
    }

    fn ids(&self) -> Vec<&String> {
        self.goals.iter().map(|(goal, _)| &goal.id).collect()
    }

    fn anchors(&self) -> Option<Vec<Anchor>> {
        let goals = self.goals.iter().map(|&(goal, _)| goal);
        Some(Anchor::of_goals(self.source?.as_bytes(), goals))
    }

    fn covered(&self) -> GoalSet {
        (0..self.goals.len())
            .filter(|&goal| self.goals[goal].1.is_some())
            .collect()
    }

    /// The entry of a goal that this side covers.
    fn change(&self, goal: usize) -> ChangedGoal {
        let (goal, test) = self.goals[goal];
        ChangedGoal {
            goal: goal.clone(),
            test: test.unwrap_or_default().to_owned(),
        }
    }
}
