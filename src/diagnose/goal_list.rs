//! Every goal of a program, with the backends that drop it.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use instrument::Goal;
use serde::Serialize;

use crate::attainable;
use crate::build::{Backend, Build};
use crate::coverage::Score;
use crate::engine::{Built, Engine, Options};
use crate::report::Prover;
use crate::support::error::Result;
use crate::support::observer::Observer;
use crate::support::stop::Stop;
use crate::task::Task;

#[derive(Serialize)]
pub struct ListedGoal {
    #[serde(flatten)]
    pub goal: Goal,
    /// The backends whose compilers remove it as dead code.
    pub dropped_by: Vec<Backend>,
}

pub struct GoalList {
    /// The number of goals that each backend keeps.
    pub totals: BTreeMap<Backend, usize>,
    /// In the order of the text.
    pub goals: Vec<ListedGoal>,
    /// The goals that are proved unreachable, if that was asked for.
    pub attainable: Option<ProvedGoals>,
}

/// What is proved of the goals that any backend keeps.
#[derive(Serialize)]
pub struct ProvedGoals {
    /// The ids of those that are unreachable with every backend that keeps them.
    pub unreachable: Vec<String>,
    /// The number of all others.
    pub total: usize,
    /// Their share of all goals, which no suite can exceed.
    pub percent: f64,
    pub prover: Prover,
    pub note: Option<String>,
}

impl GoalList {
    /// Builds a task, and lists the goals of all backends that can build it.
    pub fn of(
        task: Task,
        options: Options,
        stop: &Stop,
        observer: &dyn Observer,
    ) -> Result<GoalList> {
        let engine = Engine::new(options, stop);
        let built = engine.build(task);
        built.first()?;

        let mut builds: BTreeMap<Backend, &Build> = BTreeMap::new();
        for (backend, build) in &built.backends {
            match build {
                Ok(build) => _ = builds.insert(*backend, build),
                Err(error) => observer.warn(&format!("{backend}: {error}")),
            }
        }

        let totals = builds
            .iter()
            .map(|(&backend, build)| (backend, build.goals.kept.len()));
        let goals = list(&builds);
        let prove = |time| proved_goals(&engine, &built, &goals, time);
        Ok(GoalList {
            totals: totals.collect(),
            attainable: engine.options.attainable.map(prove).transpose()?,
            goals,
        })
    }

    /// Removes the places that every backend drops, and returns their number.
    pub fn remove_dead(&mut self) -> usize {
        let before = self.goals.len();
        self.goals
            .retain(|listed| listed.dropped_by.len() < self.totals.len());
        before - self.goals.len()
    }
}

fn proved_goals(
    engine: &Engine,
    built: &Built,
    goals: &[ListedGoal],
    time: Duration,
) -> Result<ProvedGoals> {
    let (mut proved, mut open) = (HashSet::new(), HashSet::new());
    let (mut prover, mut note) = (Prover::Eva, None);

    for build in built.distinct() {
        let proofs = attainable::prove(engine, &built.task, build, time)?;
        let ids = build.goals.kept.iter().map(|goal| &goal.id);
        open.extend(ids.filter(|id| !proofs.unreachable.contains(*id)));

        proved.extend(proofs.unreachable);
        prover = prover.min(proofs.prover);
        note = note.or(proofs.note);
    }

    let ids = goals.iter().map(|listed| &listed.goal.id);
    let unreachable = ids.filter(|id| proved.contains(*id) && !open.contains(id));
    let unreachable: Vec<String> = unreachable.cloned().collect();
    Ok(ProvedGoals {
        total: open.len(),
        percent: Score::new(open.len(), open.len() + unreachable.len()).percent,
        unreachable,
        prover,
        note,
    })
}

fn list(builds: &BTreeMap<Backend, &Build>) -> Vec<ListedGoal> {
    let mut kept = HashSet::new();
    for (&backend, build) in builds {
        kept.extend(
            build
                .goals
                .kept
                .iter()
                .map(|goal| (backend, goal.id.as_str())),
        );
    }

    let mut seen = HashSet::new();
    let mut listed = Vec::new();
    for goal in builds.values().flat_map(|build| &build.goals.all) {
        if seen.insert(&goal.id) {
            let drops = |backend: &Backend| !kept.contains(&(*backend, goal.id.as_str()));
            listed.push(ListedGoal {
                goal: goal.clone(),
                dropped_by: builds.keys().copied().filter(drops).collect(),
            });
        }
    }

    listed.sort_by(|one, other| one.goal.position.cmp(&other.goal.position));
    listed
}
