//! Chooses what to run next: offspring of good tests, and what earlier offspring suggest.

use std::collections::VecDeque;
use std::rc::Rc;

use super::genes::{Gene, Number};
use super::population::{Individual, Population};
use super::run::Run;
use super::variation::{Aim, Variation};

/// The steps that a test may take unless its parent took more.
pub const FUEL: u32 = 20_000;
/// Each level gives a test four times the fuel or the inputs of the one before.
const LEVELS: usize = 8;
const MOST_FUEL: u32 = FUEL << (2 * (LEVELS - 1));
const MOST_INPUTS: usize = 1 << 19;
const GENERATION: usize = 96;
/// What a fork costs, in steps.
const START_WORK: u64 = 20_000;

/// Work is counted and not timed, so that a search repeats exactly.
pub fn work(steps: u32, inputs: usize) -> u64 {
    START_WORK + u64::from(steps) + 20 * inputs as u64
}

/// A test to run.
#[derive(Clone)]
pub struct Offspring {
    pub genes: Vec<Gene>,
    pub fuel: u32,
    /// The outcome that it is meant to take.
    pub focus: Option<u32>,
    step: Option<Step>,
    /// Above zero, it is a longer run of a test that was cut short.
    level: usize,
}

/// How a test differs from the one that it was made from, in a single value.
#[derive(Clone)]
struct Step {
    at: usize,
    from: Number,
    /// The distance to the focus before the change.
    distance: f64,
    /// Absent for a follow-up.
    parent: Option<Rc<Individual>>,
    /// How many follow-ups in a row have led here.
    depth: u32,
}

impl Offspring {
    pub fn new(genes: Vec<Gene>, fuel: u32) -> Offspring {
        Offspring {
            genes,
            fuel,
            focus: None,
            step: None,
            level: 0,
        }
    }

    fn stepped(&self, at: usize, value: Number, distance: f64, depth: u32) -> Offspring {
        let mut next = Offspring {
            step: Some(Step {
                at,
                from: self.genes[at].value,
                distance,
                parent: None,
                depth,
            }),
            ..self.clone()
        };
        next.genes[at].value = value;
        next
    }
}

pub struct Breeder {
    pub variation: Variation,
    follow_ups: VecDeque<Offspring>,
    /// For each level, the tests that wait for it and the work that it has had.
    longer: [(VecDeque<Offspring>, u64); LEVELS],
    /// For each outcome, how many runs took it that never ended.
    glimpses: Vec<u8>,
    work: u64,
}

impl Breeder {
    pub fn new(variation: Variation, outcomes: usize) -> Breeder {
        Breeder {
            variation,
            follow_ups: VecDeque::new(),
            longer: Default::default(),
            glimpses: vec![0; outcomes],
            work: 0,
        }
    }

    pub fn generation(&mut self, population: &mut Population) -> Vec<Offspring> {
        let mut next: Vec<Offspring> = self
            .follow_ups
            .drain(..self.follow_ups.len().min(GENERATION / 2))
            .collect();
        // Long runs get a quarter of the work, shared evenly between the levels.
        let allowed = self.work / 4 > self.longer.iter().map(|(_, spent)| spent).sum();
        let waiting = self
            .longer
            .iter_mut()
            .filter(|(queue, _)| allowed && !queue.is_empty());
        next.extend(
            waiting
                .min_by_key(|(_, spent)| *spent)
                .and_then(|(queue, _)| queue.pop_front()),
        );
        let mut planned = 0;
        while next.len() < GENERATION && planned < 4 * GENERATION as u64 * START_WORK {
            let child = self.breed(population);
            planned += work(child.fuel / 4, child.genes.len());
            next.push(child);
        }
        next
    }

    fn breed(&mut self, population: &mut Population) -> Offspring {
        let variation = &mut self.variation;
        let cost = |test: &Individual| work(test.steps, test.genes.len());
        let (choice, mate) = (
            variation.random.u32(..20),
            population.pick_stone(&mut variation.random),
        );
        let leader = (choice >= 7)
            .then(|| population.pick_leader(&mut variation.random, cost))
            .flatten();
        let stone = || {
            population
                .pick_stone(&mut variation.random)
                .inspect(|stone| stone.spent.set(stone.spent.get() + cost(stone)))
        };
        let parent = leader
            .as_ref()
            .map(|leader| leader.test.clone())
            .or_else(stone);
        let Some(parent) = parent.filter(|_| choice > 0) else {
            let length = 8 << variation.random.u32(..5);
            return Offspring::new(variation.fresh(length, &[]), FUEL);
        };
        let (focus, aim) =
            leader.map_or((None, Aim::default()), |leader| (leader.focus, leader.aim));
        let mut child = Offspring {
            focus,
            ..Offspring::new(
                parent.genes.clone(),
                parent.steps.saturating_mul(4).clamp(FUEL, MOST_FUEL),
            )
        };
        if parent.wants_more_inputs && variation.chance(4) {
            // It only grows.
        } else if variation.random.u32(..10) < if focus.is_some() { 6 } else { 3 } {
            let changed = variation
                .change_one(&mut child.genes, &aim)
                .zip(aim.distance);
            child.step = changed.map(|(at, distance)| Step {
                at,
                from: parent.genes[at].value,
                distance,
                parent: Some(parent.clone()),
                depth: 0,
            });
        } else {
            variation.reshape(
                &mut child.genes,
                &aim,
                mate.as_ref().map_or(&[], |mate| &mate.genes),
            );
        }
        // Inputs that the program does not ask for cost next to nothing.
        let spare =
            (8 << variation.random.u32(..4)) + parent.genes.len().saturating_sub(child.genes.len());
        child.genes.extend(variation.fresh(spare, &parent.genes));
        child.genes.truncate(MOST_INPUTS);
        child
    }

    /// Learns from a run. `is_new` says that it took an outcome for the first time.
    pub fn learn(&mut self, child: &Offspring, run: &Run, is_new: bool, population: &Population) {
        let cost = work(run.steps(), child.genes.len());
        self.work += cost;
        self.longer[child.level].1 += if child.level > 0 { cost } else { 0 };
        run.operands()
            .iter()
            .flat_map(|operands| operands.sides)
            .for_each(|side| self.variation.remember(side));

        if run.is_out_of_fuel() {
            let mut is_promising = false;
            for (outcome, _) in run
                .outcomes()
                .filter(|(outcome, nearness)| nearness.is_taken() && population.is_new(*outcome))
            {
                let glimpses = &mut self.glimpses[outcome as usize];
                is_promising |= *glimpses < 3;
                *glimpses = glimpses.saturating_add(1);
            }
            // Without its last input it ends there, and keeps what it has reached.
            if is_promising && run.used() > 0 {
                self.follow_ups.push_back(Offspring::new(
                    child.genes[..(run.used() - 1).min(child.genes.len())].to_vec(),
                    child.fuel,
                ));
            }
            if child.fuel < MOST_FUEL {
                self.lengthen(child, is_promising, |_, longer| {
                    longer.fuel = longer.fuel.saturating_mul(4).min(MOST_FUEL)
                });
            }
        } else if run.wants_more_inputs()
            && run.used() > child.genes.len()
            && child.genes.len() < MOST_INPUTS
        {
            self.lengthen(child, is_new, |variation, longer| {
                longer
                    .genes
                    .extend(variation.fresh(3 * longer.genes.len() + 8, &child.genes));
                longer.genes.truncate(MOST_INPUTS);
                longer.fuel = longer
                    .fuel
                    .max(run.steps().saturating_mul(8))
                    .min(MOST_FUEL);
            });
        }
        if let (Some(step), Some(focus), true) = (
            &child.step,
            child.focus,
            self.follow_ups.len() < 2 * GENERATION,
        ) {
            self.follow_up(child, step, focus, run);
        }
    }

    fn lengthen(
        &mut self,
        child: &Offspring,
        is_promising: bool,
        change: impl FnOnce(&mut Variation, &mut Offspring),
    ) {
        let level = (child.level + 1).min(LEVELS - 1);
        let queue = &mut self.longer[level].0;
        if queue.len() < if is_promising { 8 } else { 2 } {
            let mut longer = Offspring {
                level,
                step: None,
                ..child.clone()
            };
            change(&mut self.variation, &mut longer);
            queue.insert(if is_promising { 0 } else { queue.len() }, longer);
        }
    }

    fn follow_up(&mut self, child: &Offspring, step: &Step, focus: u32, run: &Run) {
        let value = child.genes[step.at].value;
        let moved = value.real() - step.from.real();
        match (run.nearness(focus).miss(), &step.parent) {
            // Two distances give a slope, and that says where the distance is zero.
            (Some(distance), _)
                if distance != step.distance
                    && (step.depth == 0 || distance < step.distance)
                    && step.depth < 24 =>
            {
                let same_side = distance * moved / (step.distance - distance);
                let between = -distance * moved / (step.distance + distance);
                let is_integer = matches!(value, Number::Integer(_));
                let beyond = same_side
                    + same_side.signum()
                        * if is_integer {
                            1.0
                        } else {
                            same_side.abs() * 1e-7
                        };
                let shifts = [same_side, beyond, between]
                    .into_iter()
                    .filter(|shift| shift.is_finite());
                self.follow_ups.extend(shifts.map(|shift| {
                    child.stepped(step.at, value.plus(shift), distance, step.depth + 1)
                }));
            }
            // The change broke a condition on the way. Another input may make up for it.
            (None, Some(parent)) if !run.nearness(focus).is_taken() && self.variation.chance(2) => {
                let broken = parent
                    .taken
                    .iter()
                    .filter_map(|&outcome| Some((outcome, run.nearness(outcome).distance()?)));
                let Some((outcome, distance)) =
                    self.variation.random.choice(broken.collect::<Vec<_>>())
                else {
                    return;
                };
                let read = run.used().min(child.genes.len());
                let at = if self.variation.random.bool() {
                    self.variation.place(read.max(1), &Aim::default())
                } else {
                    (step.at + 1).min(read.max(1) - 1)
                };
                let mender = Offspring {
                    focus: Some(outcome),
                    ..child.clone()
                };
                let signs = [1.0, -1.0].into_iter().filter(|_| at != step.at);
                self.follow_ups.extend(signs.map(|sign| {
                    mender.stepped(at, child.genes[at].value.plus(sign * distance), distance, 0)
                }));
            }
            _ => {}
        }
    }
}
