//! The best test for each goal. Only a run on the ordinary build puts a test here.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use model::coverage::{GoalSet, Proved, Scoring};
use model::error::Result;
use model::suite::Inputs;

use super::genes::{self, Gene};
use super::population::{Individual, Rank};
use crate::build::Build;
use crate::engine::{BuiltTask, stability};
use crate::replay::{Mode, Observation, Session};

/// Fuel ends a test long before this time, unless it sleeps or spends its time in a library.
pub const TIME_LIMIT: Duration = Duration::from_secs(3);

pub struct Archive<'a> {
    pub build: &'a Build,
    scoring: Scoring,
    ordinary: Session<'a>,
    /// On the same build, with other contents in uninitialised memory.
    poisoned: Session<'a>,
    best: Vec<Option<Rc<Individual>>>,
    covered: GoalSet,
    proved: Proved<usize>,
    /// The tests that were the first to cover some goal, and have not been asked for yet.
    news: Vec<Vec<Gene>>,
}

impl<'a> Archive<'a> {
    pub fn new(built: &'a BuiltTask, build: &'a Build) -> Self {
        let session = |mode| {
            let session = built.lone_session(build, mode);
            session.with_time_limit(TIME_LIMIT)
        };

        Archive {
            build,
            scoring: built.scoring,
            ordinary: session(Mode::ORDINARY),
            poisoned: session(stability::perturbed(Mode::ORDINARY)),
            best: vec![None; build.goals.kept.len()],
            covered: GoalSet::default(),
            proved: Proved::default(),
            news: Vec::new(),
        }
    }

    pub fn covered(&self) -> &GoalSet {
        &self.covered
    }

    pub fn unreachable(&self) -> GoalSet {
        self.proved.standing().collect()
    }

    pub fn add_unreachable(&mut self, goals: &GoalSet) {
        self.proved.add(goals.iter());
        self.proved.confront(|&goal| self.covered.contains(goal));
    }

    /// Whether every goal that can be reached has a test that would count in the competition.
    pub fn is_complete(&self) -> bool {
        let is_settled = |(goal, test): (usize, &Option<Rc<Individual>>)| match test {
            Some(test) => !test.rank().is_doubtful,
            None => self.proved.stands(&goal),
        };
        self.best.iter().enumerate().all(is_settled)
    }

    pub fn test_of(&self, goal: usize) -> Option<&Rc<Individual>> {
        self.best[goal].as_ref()
    }

    /// Whether a test of this rank would be the best for a goal.
    pub fn would_improve(&self, goal: usize, rank: Rank) -> bool {
        self.test_of(goal).is_none_or(|known| rank < known.rank())
    }

    /// Each of its tests once.
    pub fn tests(&self) -> Vec<Rc<Individual>> {
        distinct(self.best.iter().flatten())
    }

    pub fn take_news(&mut self) -> Vec<Vec<Gene>> {
        std::mem::take(&mut self.news)
    }

    /// Whether a run ends in a way in which its goals count.
    pub fn counts(&self, run: &Observation) -> bool {
        self.scoring.counts(run.ending) && !run.ending.is_cut_off()
    }

    /// Runs tests on the ordinary build, and keeps each for the goals that it is the best to cover.
    pub fn confirm(&mut self, tests: &[Rc<Individual>]) -> Result<()> {
        if tests.is_empty() {
            return Ok(());
        }
        let inputs: Vec<Inputs> = tests.iter().map(|test| genes::texts(&test.genes)).collect();
        let ordinary_runs = self.ordinary.observe(&inputs.as_slice())?;
        let poisoned_runs = self.poisoned.observe(&inputs.as_slice())?;

        let build = self.build;
        let goals_of = |run: &Observation| GoalSet::from_iter(run.goals(&build.goals));
        for ((test, ordinary), poisoned) in tests.iter().zip(ordinary_runs).zip(poisoned_runs) {
            let Some(ordinary) = ordinary.filter(|run| self.counts(run)) else {
                continue;
            };

            let goals = goals_of(&ordinary);
            let differs = |run: Observation| {
                run.has_ended() && stability::changed_goal(&goals, &goals_of(&run), false).is_some()
            };
            test.is_flaky.set(poisoned.is_some_and(differs));
            test.time.set(ordinary.wall);
            self.keep(test, &goals);
        }
        Ok(())
    }

    fn keep(&mut self, test: &Rc<Individual>, goals: &GoalSet) {
        for goal in goals.iter() {
            let best = &mut self.best[goal];
            if best
                .as_ref()
                .is_none_or(|known| test.rank() <= known.rank())
            {
                *best = Some(test.clone());
            }
        }

        if self.covered.add(goals) > 0 {
            self.news.push(test.genes.clone());
            self.proved.confront(|&goal| goals.contains(goal));
        }
    }
}

/// Each individual once, in the order of first appearance.
pub fn distinct<'a>(tests: impl Iterator<Item = &'a Rc<Individual>>) -> Vec<Rc<Individual>> {
    let mut seen = HashSet::new();
    tests
        .filter(|test| seen.insert(Rc::as_ptr(test)))
        .cloned()
        .collect()
}
