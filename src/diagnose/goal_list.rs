//! Every goal of a program, with the backends that drop it.

use std::collections::{BTreeMap, HashSet};

use instrument::Goal;
use serde::Serialize;

use crate::build::{Backend, Build};
use crate::engine::{Engine, Options};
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
}

impl GoalList {
    /// Builds a task, and lists the goals of all backends that can build it.
    pub fn of(
        task: Task,
        options: Options,
        stop: &Stop,
        observer: &dyn Observer,
    ) -> Result<GoalList> {
        let built = Engine::new(options, stop).build(task);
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
        Ok(GoalList {
            totals: totals.collect(),
            goals: list(&builds),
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
