//! Tells how far a run has kept to the branchings of a witness, which steers the guesses for the
//! inputs that it gives no value for.

use std::collections::{BTreeMap, HashSet};

use instrument::{Goal, GoalKind};

use super::labels::Labels;
use super::path::{Branching, Waypoint, Witness};
use crate::build::Goals;
use crate::replay::Event;

/// A condition may begin so many lines after the keyword of its construct.
const MOST_LINES: u32 = 3;

/// How a run compares with a witness. More is better.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct Adherence {
    /// The branchings that it has followed, in their order.
    pub followed: usize,
    /// It has not taken a branch that the witness rules out at that point.
    pub is_on_path: bool,
}

/// What a run must do next, and must not do before. Goals are given by their indices.
#[derive(Default)]
struct Segment {
    /// It is `None` after the last branching.
    goal: Option<usize>,
    forbidden: HashSet<usize>,
}

/// The branchings of a witness, as branch goals of the program.
pub struct Course<'a> {
    goals: &'a Goals,
    segments: Vec<Segment>,
}

/// The goals of one decision, by its outcome. Some outcomes have none, as that of an `if` before `else if`.
type Outcomes = [Option<usize>; 2];

impl<'a> Course<'a> {
    /// Whether a witness says anything of branches.
    pub fn is_in(witness: &Witness) -> bool {
        witness.steps.iter().any(|step| step.branch.is_some())
    }

    /// `goals` are those of a build for branches.
    pub fn new<'w>(witness: &'w Witness, goals: &'a Goals, source: &[u8]) -> Self {
        let (decisions, labels) = (decisions(&goals.kept), Labels::new(goals, source));
        let with_outcomes = |step: &'w Waypoint| {
            let branch = step.branch?;
            let outcomes = match branch {
                Branching::Label(value) => labels.goals_of(&step.place, value)?,
                _ => *decision_at(step, &decisions)?,
            };
            Some((step, branch, outcomes))
        };
        let mut branchings = witness.steps.iter().filter_map(with_outcomes).peekable();

        let mut segments = Vec::new();
        let mut segment = Segment::default();
        while let Some((step, branch, outcomes)) = branchings.next() {
            // The next operand of the same condition stands further on in the text.
            let start =
                |step: &Waypoint| step.place.offsets.as_ref().map(|offsets| *offsets.start());
            let goes_on = |(next, _, same): &(&Waypoint, Branching, Outcomes)| {
                *same == outcomes && start(next) > start(step)
            };
            let outcome = match branch {
                Branching::Operand(_) if branchings.peek().is_some_and(goes_on) => continue,
                Branching::Whole(outcome) | Branching::Operand(outcome) => {
                    outcome != step.is_avoided
                }
                Branching::Label(_) => !step.is_avoided,
            };

            segment.forbidden.extend(outcomes[usize::from(!outcome)]);
            if let Some(goal) = outcomes[usize::from(outcome)].filter(|_| !step.is_avoided) {
                segment.goal = Some(goal);
                segments.push(std::mem::take(&mut segment));
            }
        }

        segments.push(segment);
        Course { goals, segments }
    }

    /// Compares a trace that has every visit of each goal.
    pub fn progress(&self, trace: &[Event]) -> Adherence {
        let goal_of = |event: &Event| match *event {
            Event::Slot(slot) => self.goals.covered_by(slot),
            Event::Input { .. } => None,
        };

        let mut followed = 0;
        for goal in trace.iter().filter_map(goal_of) {
            let segment = &self.segments[followed];
            if segment.goal == Some(goal) {
                followed += 1;
            } else if segment.forbidden.contains(&goal) {
                return Adherence {
                    followed,
                    is_on_path: false,
                };
            }
        }
        Adherence {
            followed,
            is_on_path: true,
        }
    }
}

/// The decisions of `if` statements, loops and `?:`, by their line and column.
fn decisions(goals: &[Goal]) -> BTreeMap<(u32, u32), Outcomes> {
    let mut decisions: BTreeMap<_, Outcomes> = BTreeMap::new();

    for (index, goal) in goals
        .iter()
        .enumerate()
        .filter(|(_, goal)| goal.position.file.is_none())
    {
        let outcome = match goal.kind {
            GoalKind::Then | GoalKind::LoopBody | GoalKind::TernaryThen => true,
            GoalKind::Else | GoalKind::LoopExit | GoalKind::TernaryElse => false,
            _ => continue,
        };
        let place = (goal.position.line, goal.position.column);
        decisions.entry(place).or_default()[usize::from(outcome)] = Some(index);
    }
    decisions
}

fn decision_at<'d>(
    step: &Waypoint,
    decisions: &'d BTreeMap<(u32, u32), Outcomes>,
) -> Option<&'d Outcomes> {
    let line = *step.place.lines.as_ref()?.start();
    let exact = step
        .place
        .column
        .and_then(|column| decisions.get(&(line, column)));

    // Without a column, the line must have just one decision.
    let mut on_line = decisions
        .range((line, 0)..=(line, u32::MAX))
        .map(|(_, outcomes)| outcomes);
    let before = || {
        let is_operand =
            matches!(step.branch, Some(Branching::Operand(_))) && step.place.offsets.is_some();
        let mut earlier = decisions.range((line.saturating_sub(MOST_LINES), 0)..(line, 0));
        earlier
            .next_back()
            .map(|(_, outcomes)| outcomes)
            .filter(|_| is_operand)
    };
    match (exact, on_line.next(), on_line.next()) {
        (Some(exact), ..) => Some(exact),
        (None, Some(only), None) => Some(only),
        (None, None, _) => before(),
        (None, Some(_), Some(_)) => None,
    }
}
