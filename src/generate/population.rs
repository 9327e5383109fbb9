//! What the search keeps: the best test for each objective, and the shortest for each outcome.
//!
//! As in DynaMOSA, an open goal is an objective once the goal above it is covered. Each outcome of
//! a comparison that has run is one too, until some test takes it: that test is a stepping stone.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use fastrand::Rng;
use instrument::{Formula, Guided};

use super::genes::Gene;
use super::run::Run;
use super::variation::Aim;
use crate::build::Goals;
use crate::coverage::GoalSet;

/// In some programs every test is flaky, and each one that might not be costs two more runs.
const RETRIES: u8 = 30;

/// A test that has run.
pub struct Individual {
    pub genes: Vec<Gene>,
    pub taken: Vec<u32>,
    pub steps: u32,
    pub is_clean: bool,
    pub is_flaky: Cell<bool>,
    pub wants_more_inputs: bool,
    /// The work that has gone into its offspring.
    pub spent: Cell<u64>,
}

impl Individual {
    pub fn of(genes: &[Gene], run: &Run, model: crate::DataModel) -> Rc<Individual> {
        Rc::new(Individual {
            genes: run.typed(genes, model),
            taken: run
                .outcomes()
                .filter(|(_, nearness)| nearness.is_taken())
                .map(|(outcome, _)| outcome)
                .collect(),
            steps: run.steps(),
            is_clean: run.is_clean(),
            wants_more_inputs: run.wants_more_inputs(),
            is_flaky: Cell::new(false),
            spent: Cell::new(0),
        })
    }

    /// Less is better.
    pub fn rank(&self) -> (bool, usize) {
        (!self.is_clean || self.is_flaky.get(), self.genes.len())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Goal(usize),
    Outcome(u32),
    /// To take an outcome once more, as a loop that checks its inputs one by one demands.
    Again(u32),
}

/// The best test for an objective.
#[derive(Clone)]
pub struct Leader {
    pub test: Rc<Individual>,
    fitness: f64,
    /// The outcome that is next in its way.
    pub focus: Option<u32>,
    pub aim: Aim,
    spent: u64,
}

pub struct Population<'a> {
    goals: &'a Goals,
    choices: &'a [bool],
    formulas: Vec<Option<&'a Formula>>,
    /// The open goals whose turn has come.
    active: Vec<usize>,
    leaders: BTreeMap<Target, Leader>,
    /// The keys of `leaders` and some that have since been reached; those to take again apart.
    targets: [Vec<Target>; 2],
    /// By outcome: how many of its stones have been flaky or have crashed.
    retries: Vec<u8>,
    /// By outcome.
    stones: Vec<Option<Rc<Individual>>>,
    reached: Vec<u32>,
}

impl<'a> Population<'a> {
    pub fn new(goals: &'a Goals, guided: &'a Guided) -> Self {
        let mut population = Population {
            goals,
            choices: &guided.choices,
            formulas: goals
                .kept
                .iter()
                .map(|goal| guided.formulas.get(&goal.id))
                .collect(),
            active: Vec::new(),
            leaders: BTreeMap::new(),
            targets: Default::default(),
            retries: vec![0; 2 * guided.choices.len()],
            stones: vec![None; 2 * guided.choices.len()],
            reached: Vec::new(),
        };
        population.update_objectives(&GoalSet::default());
        population
    }

    pub fn update_objectives(&mut self, covered: &GoalSet) {
        let is_due = |&goal: &usize| {
            !covered.contains(goal)
                && self.goals.parents[goal].is_none_or(|parent| covered.contains(parent as usize))
        };
        self.active = (0..self.formulas.len())
            .filter(is_due)
            .filter(|&goal| self.formulas[goal].is_some())
            .collect();
        self.leaders
            .retain(|target, _| !matches!(target, Target::Goal(goal) if covered.contains(*goal)));
    }

    pub fn is_new(&self, outcome: u32) -> bool {
        self.stones[outcome as usize].is_none()
    }

    pub fn stones(&self) -> impl Iterator<Item = &Rc<Individual>> {
        self.stones.iter().flatten()
    }

    /// The approach level, which is 1 for a run that does not come to the goal's decision, plus the
    /// branch distance there. Such a run leads nothing: the test that covers the goal above does.
    fn fitness(&self, goal: usize, run: &Run) -> Option<(f64, Option<u32>)> {
        Some(run.cost(self.formulas[goal]?)).filter(|(cost, _)| *cost < 1.0)
    }

    /// Takes in a run that has ended, and says whether it may have covered something new. `test`
    /// makes its individual, which most runs never need.
    pub fn admit(
        &mut self,
        run: &Run,
        focus: Option<u32>,
        test: &dyn Fn() -> Rc<Individual>,
        length: usize,
        random: &mut Rng,
    ) -> bool {
        let (rank, mut is_new) = ((!run.is_clean(), length), false);
        let mut contenders = Vec::new();
        for (outcome, nearness) in run.outcomes() {
            let more = nearness
                .cost_of_more()
                .filter(|_| self.choices[outcome as usize / 2]);
            contenders.extend(more.map(|cost| (Target::Again(outcome), cost, Some(outcome))));
            let retries = &mut self.retries[outcome as usize];
            match &mut self.stones[outcome as usize] {
                Some(known) if nearness.is_taken() && rank < known.rank() && *retries < RETRIES => {
                    is_new |= rank.0 != known.rank().0;
                    *retries += u8::from(rank.0 != known.rank().0);
                    *known = test();
                }
                stone @ None if nearness.is_taken() => {
                    (*stone, is_new) = (Some(test()), true);
                    self.reached.push(outcome);
                    self.leaders.remove(&Target::Outcome(outcome));
                }
                None if self.choices[outcome as usize / 2] => {
                    contenders.push((Target::Outcome(outcome), nearness.cost(), Some(outcome)))
                }
                _ => {}
            }
        }
        let goals = self
            .active
            .iter()
            .filter_map(|&goal| Some((goal, self.fitness(goal, run)?)));
        contenders.extend(goals.map(|(goal, (fitness, next))| (Target::Goal(goal), fitness, next)));

        // Now and then an equal test takes the lead, so that the search drifts across plateaus.
        let drifts = random.u32(..16) == 0;
        for (target, fitness, next) in contenders {
            let spent = match self.leaders.get(&target) {
                None => {
                    self.targets[usize::from(matches!(target, Target::Again(_)))].push(target);
                    0
                }
                Some(leader) if fitness < leader.fitness => leader.spent - leader.spent / 8,
                Some(leader) if fitness > leader.fitness => continue,
                Some(leader)
                    if next == focus
                        && leader.aim.operands.is_none()
                        && length <= leader.test.genes.len() =>
                {
                    leader.spent
                }
                Some(leader)
                    if rank < (!leader.test.is_clean, leader.test.genes.len())
                        || drifts && next == focus && length <= leader.test.genes.len() + 16 =>
                {
                    leader.spent
                }
                Some(_) => continue,
            };
            let aim = Aim {
                distance: next.and_then(|next| run.nearness(next).miss()),
                operands: run.operands().filter(|_| next == focus),
            };
            self.leaders.insert(
                target,
                Leader {
                    test: test(),
                    fitness,
                    focus: next,
                    aim,
                    spent,
                },
            );
        }
        is_new
    }

    /// Of a few objectives, the one that has had least work. `cost` says what more it is to get.
    pub fn pick_leader(
        &mut self,
        random: &mut Rng,
        cost: impl Fn(&Individual) -> u64,
    ) -> Option<Leader> {
        let [first, again] = &mut self.targets;
        if first.len() + again.len() > self.leaders.len() {
            first.retain(|target| self.leaders.contains_key(target));
        }
        let targets = if first.is_empty() || random.u32(..5) == 0 {
            &*again
        } else {
            &*first
        };
        let target = *(0..3)
            .filter_map(|_| random.choice(targets))
            .min_by_key(|target| self.leaders[target].spent)?;
        let leader = self.leaders.get_mut(&target)?;
        leader.spent += cost(&leader.test);
        Some(leader.clone())
    }

    pub fn pick_stone(&self, random: &mut Rng) -> Option<Rc<Individual>> {
        let stones =
            (0..3).filter_map(|_| self.stones[*random.choice(&self.reached)? as usize].as_ref());
        stones.min_by_key(|stone| stone.spent.get()).cloned()
    }
}
