//! Every goal of a program, with the backends that drop it.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use instrument::Goal;
use model::backend::Backend;
use model::context::Context;
use model::coverage::Score;
use model::error::Result;
use model::report::Prover;
use model::task::Task;
use serde::Serialize;

use super::request::{Outcome, Request};
use crate::build::Build;
use crate::engine::{BuiltTask, Machine, Options};

/// Builds a task, and lists the goals of all backends that can build it.
#[derive(bon::Builder)]
pub struct ListGoals {
    task: Task,
    #[builder(default)]
    options: Options,
    /// Also list the places that every backend drops, which count nowhere.
    #[builder(default)]
    all: bool,
}

#[derive(Serialize)]
pub struct ListedGoal {
    #[serde(flatten)]
    pub goal: Goal,
    /// The backends whose compilers remove it as dead code.
    pub dropped_by: Vec<Backend>,
}

/// The goals of a program.
#[derive(Serialize)]
#[non_exhaustive]
pub struct GoalList {
    /// The path of the program.
    #[serde(skip)]
    pub program: String,
    /// The number of places that every backend drops, and that are not listed.
    #[serde(skip)]
    pub left_out: usize,
    /// The number of goals that each backend keeps.
    pub totals: BTreeMap<Backend, usize>,
    /// In the order of the text.
    pub goals: Vec<ListedGoal>,
    /// The goals that are proved unreachable, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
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

impl Outcome for GoalList {}

impl Request for ListGoals {
    type Outcome = GoalList;

    fn run(self, context: &Context) -> Result<GoalList> {
        let built = Machine::new(&self.options).build(self.task, &self.options, context);
        built.first()?;

        let with_build = |backend| Some((backend, built.get(backend)?));
        let builds = BTreeMap::from_iter(Backend::ALL.into_iter().filter_map(with_build));
        let totals = builds
            .iter()
            .map(|(&backend, build)| (backend, build.goals.kept.len()));

        let mut goals = list(&builds);
        let places = goals.len();
        goals.retain(|listed| self.all || listed.dropped_by.len() < builds.len());

        let prove = |time| proved_goals(&built, &goals, time);
        Ok(GoalList {
            program: built.task.program.display().to_string(),
            left_out: places - goals.len(),
            totals: totals.collect(),
            attainable: self.options.attainable.map(prove).transpose()?,
            goals,
        })
    }
}

fn proved_goals(built: &BuiltTask, goals: &[ListedGoal], time: Duration) -> Result<ProvedGoals> {
    let (mut proved, mut open) = (HashSet::new(), HashSet::new());
    let (mut prover, mut note) = (Prover::EvaAndCbmc, None);

    for build in built.distinct() {
        let proofs = built.proofs(build, Some(time))?;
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
        let ids = build.goals.kept.iter().map(|goal| goal.id.as_str());
        kept.extend(ids.map(|id| (backend, id)));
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
