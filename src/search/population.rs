//! What the search keeps: the best test for each objective, and the shortest for each outcome.
//!
//! As in DynaMOSA, an open goal is an objective once the goal above it is covered. Each outcome of
//! a comparison that has run is one too, until some test takes it: that test is its *elite*.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use instrument::Formula;
use model::coverage::{Ending, GoalSet, Scoring};
use model::suite::Inputs;
use model::task::DataModel;

use super::genes::{self, Gene};
use super::guided_run::{GuidedRun, formulas};
use super::variation::Aim;
use crate::build::{Build, Goals};
use crate::replay::Observation;

/// How often a doubtful elite is replaced. In some programs every test is flaky, and each
/// one that might not be costs two more runs.
const RETRIES: u8 = 30;

/// A test that has run.
#[derive(Default)]
pub struct Individual {
    pub genes: Vec<Gene>,
    /// The outcomes that it takes.
    pub taken: Vec<u32>,
    /// The comparisons that it makes, each with a digest of how it went.
    pub digests: Vec<(u32, u32)>,
    pub steps: u32,
    /// The test ends in a way that counts in the competition.
    pub is_clean: bool,
    pub is_flaky: Cell<bool>,
    /// The test has been run in every way that tells a flaky test.
    pub is_audited: Cell<bool>,
    pub wants_more_inputs: bool,
    /// The work that has gone into its offspring.
    pub spent: Cell<u64>,
    /// How long it takes on the ordinary build, once that is known.
    pub time: Cell<Duration>,
}

/// How good a test is, apart from what it reaches. Less is better.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    /// The test might not count in the competition.
    pub is_doubtful: bool,
    pub length: usize,
}

impl Individual {
    pub fn of(genes: &[Gene], run: &GuidedRun, model: DataModel) -> Rc<Individual> {
        Rc::new(Individual {
            genes: run.typed(genes, model),
            taken: run.taken().collect(),
            digests: run.digests(),
            steps: run.steps(),
            is_clean: run.is_clean(),
            wants_more_inputs: run.wants_more_inputs(),
            ..Individual::default()
        })
    }

    /// A test that has run on the ordinary build alone, which tells neither outcomes nor types.
    pub fn unguided(genes: &[Gene], run: &Observation) -> Rc<Individual> {
        Rc::new(Individual {
            genes: genes.to_vec(),
            is_clean: Scoring::Testcov.counts(run.ending),
            wants_more_inputs: run.ending == Ending::InputsExhausted,
            ..Individual::default()
        })
    }

    pub fn inputs(&self) -> Inputs {
        genes::texts(&self.genes)
    }

    pub fn rank(&self) -> Rank {
        Rank {
            is_doubtful: !self.is_clean || self.is_flaky.get(),
            length: self.genes.len(),
        }
    }
}

/// What the search tries to achieve.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Objective {
    Goal(usize),
    Outcome(u32),
    /// To take an outcome once more, as a loop that checks its inputs one by one demands.
    Again(u32),
}

/// How well a run does on one objective.
struct Contender {
    objective: Objective,
    /// Less is better.
    fitness: f64,
    /// The outcome that is next in its way.
    next: Option<u32>,
}

/// The best test for an objective.
#[derive(Clone)]
pub struct Leader {
    pub test: Rc<Individual>,
    fitness: f64,
    /// The outcome that is next in its way.
    pub focus: Option<u32>,
    pub aim: Aim,
    /// The work that has gone into this objective.
    spent: u64,
}

/// The leader of each objective that has one. Every run looks up thousands, so they have fixed places.
struct Leaders {
    of_goals: Vec<Option<Leader>>,
    of_outcomes: Vec<Option<Leader>>,
    of_repeats: Vec<Option<Leader>>,
}

impl Leaders {
    fn of(&mut self, objective: Objective) -> &mut Option<Leader> {
        match objective {
            Objective::Goal(goal) => &mut self.of_goals[goal],
            Objective::Outcome(outcome) => &mut self.of_outcomes[outcome as usize],
            Objective::Again(outcome) => &mut self.of_repeats[outcome as usize],
        }
    }
}

pub struct Population<'a> {
    goals: &'a Goals,
    /// For each comparison, whether it has two outcomes.
    choices: &'a [bool],
    /// For each goal, the outcomes that lead to it.
    formulas: Vec<Option<&'a Formula>>,
    /// The open goals that are objectives.
    active: Vec<usize>,
    /// The numbers of covered and of unreachable goals for which `active` was made.
    settled: Option<(usize, usize)>,
    /// For each outcome, whether it would lead straight to an unreachable goal, and so never comes about.
    is_impossible: Vec<bool>,
    leaders: Leaders,
    /// The objectives of `leaders`, to pick from. Some of the first list may have been reached since.
    first_time: Vec<Objective>,
    again: Vec<Objective>,
    /// For each outcome, its elite.
    elites: Vec<Option<Rc<Individual>>>,
    /// For each outcome, how many of its elites have been flaky or have crashed.
    retries: Vec<u8>,
    /// The outcomes that have an elite.
    reached: Vec<u32>,
}

impl<'a> Population<'a> {
    /// `guided` is the build with distances.
    pub fn new(guided: &'a Build) -> Self {
        let (goals, choices) = (&guided.goals, &guided.legend.choices);
        let outcomes = 2 * choices.len();

        let mut population = Population {
            goals,
            choices,
            formulas: formulas(guided),
            active: Vec::new(),
            settled: None,
            is_impossible: vec![false; outcomes],
            leaders: Leaders {
                of_goals: vec![None; goals.kept.len()],
                of_outcomes: vec![None; outcomes],
                of_repeats: vec![None; outcomes],
            },
            first_time: Vec::new(),
            again: Vec::new(),
            elites: vec![None; outcomes],
            retries: vec![0; outcomes],
            reached: Vec::new(),
        };
        population.update_objectives(&GoalSet::default(), &GoalSet::default());
        population
    }

    /// Drops the objectives that are reached or cannot be, and takes up the goals below covered ones.
    pub fn update_objectives(&mut self, covered: &GoalSet, unreachable: &GoalSet) {
        let settled = Some((covered.len(), unreachable.len()));
        if std::mem::replace(&mut self.settled, settled) != settled {
            self.update_goals(covered, unreachable);
        }

        let leaders = &mut self.leaders;
        self.first_time
            .retain(|&objective| leaders.of(objective).is_some());
    }

    fn update_goals(&mut self, covered: &GoalSet, unreachable: &GoalSet) {
        let is_settled = |goal: usize| covered.contains(goal) || unreachable.contains(goal);
        let is_due = |&goal: &usize| {
            let parent = self.goals.parents[goal];
            !is_settled(goal)
                && self.formulas[goal].is_some()
                && parent.is_none_or(|parent| covered.contains(parent as usize))
        };
        self.active = (0..self.formulas.len()).filter(is_due).collect();

        for goal in covered.iter().chain(unreachable.iter()) {
            *self.leaders.of(Objective::Goal(goal)) = None;
        }

        self.is_impossible.fill(false);
        for formula in unreachable.iter().filter_map(|goal| self.formulas[goal]) {
            for outcome in sufficient_outcomes(formula) {
                self.is_impossible[outcome as usize] = true;
                *self.leaders.of(Objective::Outcome(outcome)) = None;
            }
        }
    }

    /// Whether no test that ends has taken an outcome.
    pub fn is_new(&self, outcome: u32) -> bool {
        self.elites[outcome as usize].is_none()
    }

    pub fn elites(&self) -> impl Iterator<Item = &Rc<Individual>> {
        self.elites.iter().flatten()
    }

    /// Takes in a run that read `length` inputs and was meant to take the outcome `focus`. `test`
    /// makes its individual. Says whether the run may have covered something that no test did before.
    pub fn admit(
        &mut self,
        run: &GuidedRun,
        focus: Option<u32>,
        test: &dyn Fn() -> Rc<Individual>,
        length: usize,
        random: &mut Rng,
    ) -> bool {
        if !run.has_ended() {
            return false;
        }
        let rank = Rank {
            is_doubtful: !run.is_clean(),
            length,
        };
        let is_news = self.update_elites(run, rank, test);

        // Now and then an equal test takes the lead, so that the search drifts across plateaus.
        let drifts = random.u32(..16) == 0;
        let wins_tie = |leader: &Leader, next: Option<u32>| {
            let leader_length = leader.test.genes.len();
            let leader_rank = Rank {
                is_doubtful: !leader.test.is_clean,
                length: leader_length,
            };
            let has_operands = next == focus;

            rank < leader_rank
                || has_operands && leader.aim.operands.is_none() && length <= leader_length
                || has_operands && drifts && length <= leader_length + 16
        };

        for Contender {
            objective,
            fitness,
            next,
        } in self.contenders(run)
        {
            let spent = match &*self.leaders.of(objective) {
                None => {
                    match objective {
                        Objective::Again(_) => self.again.push(objective),
                        _ => self.first_time.push(objective),
                    }
                    0
                }
                // Progress earns the objective more work.
                Some(leader) if fitness < leader.fitness => leader.spent - leader.spent / 8,
                Some(leader) if fitness > leader.fitness || !wins_tie(leader, next) => continue,
                Some(leader) => leader.spent,
            };

            let aim = Aim {
                distance: next.and_then(|next| run.nearness(next).miss()),
                operands: run.operands().filter(|_| next == focus),
            };
            *self.leaders.of(objective) = Some(Leader {
                test: test(),
                fitness,
                focus: next,
                aim,
                spent,
            });
        }
        is_news
    }

    /// Makes a test the elite of each outcome that it is the first or the best to take.
    fn update_elites(
        &mut self,
        run: &GuidedRun,
        rank: Rank,
        test: &dyn Fn() -> Rc<Individual>,
    ) -> bool {
        let mut is_news = false;

        for outcome in run.taken() {
            let elite = &mut self.elites[outcome as usize];
            let retries = &mut self.retries[outcome as usize];
            match elite.as_ref().map(|known| known.rank()) {
                None => {
                    is_news = true;
                    self.reached.push(outcome);
                    *self.leaders.of(Objective::Outcome(outcome)) = None;
                }
                Some(known) if rank >= known || *retries >= RETRIES => continue,
                Some(known) if rank.is_doubtful != known.is_doubtful => {
                    is_news = true;
                    *retries += 1;
                }
                Some(_) => {}
            }
            *elite = Some(test());
        }
        is_news
    }

    /// Makes a test the elite of those of its outcomes whose elite is flaky.
    pub fn replace_flaky_elites(&mut self, test: &Rc<Individual>) {
        for &outcome in &test.taken {
            let elite = self.elites[outcome as usize].as_mut();
            if let Some(elite) = elite.filter(|elite| elite.is_flaky.get()) {
                *elite = test.clone();
            }
        }
    }

    /// The objectives that a run comes near, with its fitness for each.
    fn contenders(&self, run: &GuidedRun) -> Vec<Contender> {
        let mut contenders = Vec::new();
        let mut add = |objective, fitness, next| {
            contenders.push(Contender {
                objective,
                fitness,
                next,
            })
        };

        let is_choice = |&(outcome, _): &(u32, _)| self.choices[outcome as usize / 2];
        for (outcome, nearness) in run.outcomes().filter(is_choice) {
            if let Some(fitness) = nearness.cost_of_more() {
                add(Objective::Again(outcome), fitness, Some(outcome));
            }
            if self.is_new(outcome) && !self.is_impossible[outcome as usize] {
                add(Objective::Outcome(outcome), nearness.cost(), Some(outcome));
            }
        }

        // A run that does not come to a goal's decision has the cost 1. It leads nothing: the test
        // that covers the goal above does.
        for &goal in &self.active {
            if let Some((fitness, next)) = self.formulas[goal].map(|formula| run.cost(formula))
                && fitness < 1.0
            {
                add(Objective::Goal(goal), fitness, next);
            }
        }
        contenders
    }

    /// Of a few random objectives, picks the one that has had least work, and charges it `cost`.
    pub fn pick_leader(
        &mut self,
        random: &mut Rng,
        cost: impl Fn(&Individual) -> u64,
    ) -> Option<Leader> {
        let objectives = if self.first_time.is_empty() || random.u32(..5) == 0 {
            &self.again
        } else {
            &self.first_time
        };

        let few = (0..3).filter_map(|_| random.choice(objectives));
        let spent = |&&objective: &&Objective| Some(self.leaders.of(objective).as_ref()?.spent);
        let objective = *few.min_by_key(spent)?;

        let leader = self.leaders.of(objective).as_mut()?;
        leader.spent += cost(&leader.test);
        Some(leader.clone())
    }

    /// Of a few random elites, picks the one that has had least work.
    pub fn pick_elite(&self, random: &mut Rng) -> Option<Rc<Individual>> {
        let few =
            (0..3).filter_map(|_| self.elites[*random.choice(&self.reached)? as usize].as_ref());
        few.min_by_key(|elite| elite.spent.get()).cloned()
    }
}

/// The outcomes of which each alone makes a formula hold.
fn sufficient_outcomes(formula: &Formula) -> Vec<u32> {
    match formula {
        Formula::Outcome(outcome) => vec![*outcome],
        Formula::Any(parts) => parts.iter().flat_map(sufficient_outcomes).collect(),
        Formula::All(_) => Vec::new(),
    }
}
