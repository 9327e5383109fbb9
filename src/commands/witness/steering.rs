//! Tells how far a run has kept to the branchings of a witness, which steers the guesses for the
//! inputs that the witness gives no value for.

use std::collections::BTreeMap;
use std::time::Duration;

use instrument::{Goal, GoalKind};
use model::error::Result;
use model::protocol::TRACE_EVERY_VISIT;
use model::suite::Inputs;

use super::automaton::{Automaton, ENTRY};
use super::labels::Labels;
use super::path::{Branching, Waypoint, Witness};
use crate::build::{Build, Goals};
use crate::engine::BuiltTask;
use crate::replay::{Event, Mode, Parameterised, Session};

/// The time for a run that only shows whether a guess keeps to the branchings.
const STEERING_TIME: Duration = Duration::from_millis(200);
/// The most paths of a witness that a run is compared with at once.
const MOST_PATHS: usize = 16;
/// A condition may begin so many lines after the keyword of its construct.
const MOST_LINES: u32 = 3;

/// How a run compares with a witness. More is better.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct Adherence {
    /// The number of steps up to the furthest branching that the run has followed.
    pub followed: usize,
    /// The run has not taken a branch that the witness rules out at that point.
    pub is_on_path: bool,
}

/// What a run must do at a decision. Goals are given by their indices.
enum Demand {
    /// The run must reach this goal next, and not the other one before.
    Reach(usize, Option<usize>),
    Avoid(usize),
}

/// The branchings of a witness, as branch goals of the program.
struct Course<'a> {
    goals: &'a Goals,
    paths: Automaton<Demand>,
    depths: Vec<Option<usize>>,
}

/// The goals of one decision, by its outcome. Some outcomes have none, as that of an `if` before `else if`.
type Outcomes = [Option<usize>; 2];

impl<'a> Course<'a> {
    /// `goals` are those of a build for branches.
    fn new(witness: &Witness, goals: &'a Goals, source: &[u8]) -> Self {
        let (decisions, labels) = (decisions(&goals.kept), Labels::new(goals, source));
        let outcomes_of = |step: &Waypoint| match step.branch? {
            Branching::Label(value) => labels.goals_of(&step.place, value),
            _ => decision_at(step, &decisions).copied(),
        };

        let mut branchings = witness.paths.without_edges();
        for (from, edge) in witness.paths.edges() {
            let label = edge
                .label
                .as_ref()
                .and_then(|step| Some((step, outcomes_of(step)?)));
            branchings.add_edge(from, label, edge.to);
        }

        let mut paths = witness.paths.without_edges();
        for (from, edge) in branchings.edges() {
            let next = || branchings.next(edge.to).map(|(&next, _)| next);
            let [wanted, other] = edge
                .label
                .map_or([None; 2], |own| wanted_and_other(own, next));

            paths.add_edge(from, wanted.map(|goal| Demand::Reach(goal, other)), edge.to);
            if let (None, Some(other)) = (wanted, other) {
                paths.add_edge(from, Some(Demand::Avoid(other)), from);
            }
        }

        let depths = paths.depths();
        Course {
            goals,
            paths,
            depths,
        }
    }

    /// Compares a trace that has every visit of each goal.
    fn progress(&self, trace: &[Event]) -> Adherence {
        let goal_of = |event: &Event| match *event {
            Event::Slot(slot) => self.goals.covered_by(slot),
            Event::Input { .. } => None,
        };

        let mut followed = 0;
        let (mut nodes, mut next) = (vec![ENTRY], Vec::new());
        for goal in trace.iter().filter_map(goal_of) {
            for node in nodes.drain(..) {
                self.add_nodes_after(node, goal, &mut next);
            }
            next.sort_unstable();
            next.dedup();
            nodes.extend(next.drain(..).take(MOST_PATHS));

            let depths = nodes.iter().filter_map(|&node| self.depths[node]);
            followed = depths.fold(followed, usize::max);
        }
        Adherence {
            followed,
            is_on_path: !nodes.is_empty(),
        }
    }

    /// A run stays at a node if some path from there says nothing of the goal.
    fn add_nodes_after(&self, node: usize, goal: usize, nodes: &mut Vec<usize>) {
        let (mut is_avoided, mut may_stay) = (false, self.paths.may_end(node));

        for (demand, to) in self.paths.next(node) {
            match *demand {
                Demand::Reach(wanted, _) if wanted == goal => nodes.push(to),
                Demand::Reach(_, other) => may_stay |= other != Some(goal),
                Demand::Avoid(avoided) => is_avoided |= avoided == goal,
            }
        }
        nodes.extend((may_stay && !is_avoided).then_some(node));
    }
}

/// The goal that a branching demands, and the goal that it rules out. `next` gives the branchings
/// that may follow it.
fn wanted_and_other<'w, I: Iterator<Item = (&'w Waypoint, Outcomes)>>(
    (step, outcomes): (&Waypoint, Outcomes),
    next: impl Fn() -> I,
) -> [Option<usize>; 2] {
    // The next operand of the same condition stands further on in the text.
    let start = |step: &Waypoint| step.place.offsets.as_ref().map(|offsets| *offsets.start());
    let goes_on =
        |(next, same): (&Waypoint, Outcomes)| same == outcomes && start(next) > start(step);

    let outcome = match step.branch {
        Some(Branching::Operand(_)) if next().any(goes_on) => return [None; 2],
        Some(Branching::Whole(outcome) | Branching::Operand(outcome)) => outcome != step.is_avoided,
        _ => !step.is_avoided,
    };
    let wanted = outcomes[usize::from(outcome)].filter(|_| !step.is_avoided);
    [wanted, outcomes[usize::from(!outcome)]]
}

/// Runs tests on a build for branches, and compares them with a course.
pub struct Steering<'a> {
    session: Session<'a>,
    course: Course<'a>,
}

impl<'a> Steering<'a> {
    /// `build` traces branches.
    pub fn new(witness: &Witness, built: &'a BuiltTask, build: &'a Build) -> Self {
        Steering {
            session: built
                .lone_session(build, Mode::TRACED)
                .with_time_limit(STEERING_TIME),
            course: Course::new(witness, &build.goals, &built.task.source),
        }
    }

    /// Tries each text as the next input of a test. Gives the index of the first that keeps best to the
    /// branchings, and how well the test then does.
    pub fn choose(
        &mut self,
        test: &Inputs,
        texts: &[String],
        before: Adherence,
    ) -> Result<(usize, Adherence)> {
        // A guess that has led on and is still on the path needs no rival.
        let mut progress = self.progress(test, &texts[..1])?;
        if !progress[0].is_on_path || progress[0].followed <= before.followed {
            progress.extend(self.progress(test, &texts[1..])?);
        }

        let key = |&nth: &usize| (progress[nth].is_on_path, progress[nth].followed);
        let best = (0..progress.len()).rev().max_by_key(key).unwrap_or(0);
        Ok((best, progress[best]))
    }

    fn progress(&mut self, test: &Inputs, texts: &[String]) -> Result<Vec<Adherence>> {
        let with_input = |text: &String| {
            let mut inputs = test.clone();
            inputs.push(text);
            inputs
        };
        let tests = Vec::from_iter(texts.iter().map(with_input));
        let fully_traced = Parameterised {
            source: &tests.as_slice(),
            parameter_of: &|_| TRACE_EVERY_VISIT,
            fuel: 0,
        };

        let mut progress = vec![Adherence::default(); tests.len()];
        let course = &self.course;
        self.session.run_to_end(&fully_traced, |test, run| {
            progress[test] = course.progress(&run.trace)
        })?;
        Ok(progress)
    }
}

/// The decisions of `if` statements, loops and `?:`, by their line and column.
fn decisions(goals: &[Goal]) -> BTreeMap<(u32, u32), Outcomes> {
    let mut decisions: BTreeMap<_, Outcomes> = BTreeMap::new();

    for (index, goal) in goals.iter().enumerate() {
        let outcome = match goal.kind {
            _ if goal.position.file.is_some() => continue,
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

    // Without a column, a waypoint means the first decision of its line, and an edge must have just one.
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
        (None, Some(first), _) if matches!(step.branch, Some(Branching::Whole(_))) => {
            Some(first).filter(|_| step.place.column.is_none())
        }
        (None, None, _) => before(),
        (None, Some(_), Some(_)) => None,
    }
}
