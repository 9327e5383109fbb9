//! Chooses what to run next: offspring of good tests, and what earlier offspring suggest.

use std::collections::VecDeque;
use std::rc::Rc;

use model::protocol::GUIDE_MISSES;

use super::genes::{Gene, Number, Sequence};
use super::guided_run::GuidedRun;
use super::patching::{self, RELATIONS, Relation};
use super::population::{Individual, Population};
use super::repair::{Repair, Repairs};
use super::variation::{Aim, Variation};

/// The steps that a test may take unless its parent took more.
pub const FUEL: u32 = 20_000;
/// Each level gives a test four times the fuel or the inputs of the one before.
const LEVELS: usize = 8;
const MOST_FUEL: u32 = FUEL << (2 * (LEVELS - 1));
pub const MOST_INPUTS: usize = 1 << 19;
/// The most follow-ups in a row on one value.
const MOST_STEPS: u32 = 24;
/// The most tests in a generation.
const GENERATION: usize = 96;
/// What a fork costs, in steps.
const START_WORK: u64 = 20_000;

/// What a run costs. Work is counted and not timed, so that a search repeats exactly.
fn work(steps: u32, inputs: usize) -> u64 {
    START_WORK + u64::from(steps) + 20 * inputs as u64
}

/// The steps that a test may take which was made from this one.
fn fuel_after(parent: &Individual) -> u32 {
    parent.steps.saturating_mul(4).clamp(FUEL, MOST_FUEL)
}

/// A test to run.
#[derive(Clone, Default)]
pub struct Offspring {
    pub genes: Vec<Gene>,
    pub fuel: u32,
    /// The outcome that it is meant to take.
    pub focus: Option<u32>,
    step: Option<ValueChange>,
    patch: Option<GenePatch>,
    repair: Option<Repair>,
    /// Above zero, this is a longer run of a test that was cut short.
    level: usize,
}

/// How a test differs from the one that it was made from, in a single value.
#[derive(Clone)]
struct ValueChange {
    at: usize,
    from: Number,
    /// The distance to the focus before the change.
    distance: f64,
    /// Absent for a follow-up.
    parent: Option<Rc<Individual>>,
    /// How many follow-ups in a row have led here.
    depth: u32,
}

/// A patch of a test, which is to take the outcome in focus wherever the parent missed that outcome.
#[derive(Clone)]
struct GenePatch {
    relation: Relation,
    /// How many patches in a row have led here.
    times: u32,
    /// The parent had more misses than the harness lists.
    may_go_on: bool,
}

impl Offspring {
    pub fn new(genes: Vec<Gene>, fuel: u32) -> Offspring {
        Offspring {
            genes,
            fuel,
            ..Offspring::default()
        }
    }

    fn of_repair((genes, repair): (Vec<Gene>, Repair)) -> Offspring {
        let fuel = fuel_after(&repair.original);
        Offspring {
            focus: Some(repair.target),
            repair: Some(repair),
            ..Offspring::new(genes, fuel)
        }
    }

    /// A variant of a test, which may run for twice as long.
    pub fn variant_of(test: &Individual, genes: Vec<Gene>) -> Offspring {
        Offspring::new(genes, test.steps.saturating_mul(2).max(FUEL))
    }

    pub fn sequence(&self) -> Sequence<'_> {
        Sequence {
            genes: &self.genes,
            focus: self.focus,
            fuel: self.fuel,
        }
    }

    /// A copy with one value changed, which had this distance before.
    fn stepped(&self, at: usize, value: Number, distance: f64, depth: u32) -> Offspring {
        let mut next = Offspring {
            step: Some(ValueChange {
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

/// The longer runs of one level.
#[derive(Default)]
struct FuelLevel {
    waiting: VecDeque<Offspring>,
    /// The work that the level has had.
    spent: u64,
}

pub struct Breeder {
    pub variation: Variation,
    /// Tests that earlier runs have suggested.
    follow_ups: VecDeque<Offspring>,
    repairs: Repairs,
    longer: [FuelLevel; LEVELS],
    /// For each outcome, how many runs took it and then ran out of fuel.
    taken_by_endless_runs: Vec<u8>,
    /// The work of all runs so far.
    work: u64,
}

impl Breeder {
    pub fn new(variation: Variation, outcomes: usize) -> Breeder {
        Breeder {
            variation,
            follow_ups: VecDeque::new(),
            repairs: Repairs::new(outcomes / 2),
            longer: Default::default(),
            taken_by_endless_runs: vec![0; outcomes],
            work: 0,
        }
    }

    /// The next tests of the search: follow-ups, repairs, one longer run, and offspring of good tests.
    pub fn generation(&mut self, population: &mut Population) -> Vec<Offspring> {
        let follow_ups = self.follow_ups.len().min(GENERATION / 2);
        let mut next: Vec<Offspring> = self.follow_ups.drain(..follow_ups).collect();
        let repairs = self.repairs.take((GENERATION - follow_ups) / 2);
        next.extend(repairs.map(Offspring::of_repair));
        next.extend(self.next_longer_run());

        let mut planned_work = 0;
        while next.len() < GENERATION && planned_work < 4 * GENERATION as u64 * START_WORK {
            let child = self.breed(population);
            planned_work += work(child.fuel / 4, child.genes.len());
            next.push(child);
        }
        next
    }

    /// Longer runs get a quarter of the work, shared evenly between the levels.
    fn next_longer_run(&mut self) -> Option<Offspring> {
        if self.longer.iter().map(|level| level.spent).sum::<u64>() >= self.work / 4 {
            return None;
        }

        let levels = self
            .longer
            .iter_mut()
            .filter(|level| !level.waiting.is_empty());
        levels.min_by_key(|level| level.spent)?.waiting.pop_front()
    }

    /// Makes one test: mostly from a leader, often from an elite, and seldom from nothing.
    fn breed(&mut self, population: &mut Population) -> Offspring {
        let random = &mut self.variation.random;
        let cost = |test: &Individual| work(test.steps, test.genes.len());
        let choice = random.u32(..20);
        let mate = population.pick_elite(random);

        let leader = (choice >= 7)
            .then(|| population.pick_leader(random, cost))
            .flatten();
        let (parent, focus, aim) = match leader {
            Some(leader) => (Some(leader.test), leader.focus, leader.aim),
            None => {
                let elite = population.pick_elite(random);
                if let Some(elite) = &elite {
                    elite.spent.set(elite.spent.get() + cost(elite));
                }
                (elite, None, Aim::default())
            }
        };

        match parent {
            Some(parent) if choice > 0 => self.child_of(&parent, mate.as_deref(), focus, &aim),
            _ => {
                let length = 8 << random.u32(..5);
                Offspring::new(self.variation.fresh(length, &[]), FUEL)
            }
        }
    }

    fn child_of(
        &mut self,
        parent: &Rc<Individual>,
        mate: Option<&Individual>,
        focus: Option<u32>,
        aim: &Aim,
    ) -> Offspring {
        let variation = &mut self.variation;
        let mut child = Offspring {
            focus,
            ..Offspring::new(parent.genes.clone(), fuel_after(parent))
        };

        let single_changes_in_ten = if focus.is_some() { 6 } else { 3 };
        if parent.wants_more_inputs && variation.chance(4) {
            // The child only gets the further inputs below.
        } else if variation.random.u32(..10) < single_changes_in_ten {
            let influence = focus
                .and_then(|focus| self.repairs.input_for(focus, &mut variation.random))
                .filter(|&at| at < child.genes.len() && variation.chance(2));
            let changed = match influence {
                Some(at) => Some(variation.change_at(&mut child.genes, at, aim)),
                None => variation.change_one(&mut child.genes, aim),
            };
            child.step = changed.zip(aim.distance).map(|(at, distance)| ValueChange {
                at,
                from: parent.genes[at].value,
                distance,
                parent: Some(parent.clone()),
                depth: 0,
            });
        } else {
            let mate = mate.map_or(&[][..], |mate| &mate.genes);
            variation.reshape(&mut child.genes, aim, mate);
        }

        // Inputs that the program does not ask for cost next to nothing.
        let lost = parent.genes.len().saturating_sub(child.genes.len());
        let spare = lost + (8 << variation.random.u32(..4));
        child.genes.extend(variation.fresh(spare, &parent.genes));
        child.genes.truncate(MOST_INPUTS);
        child
    }

    /// Learns from a run, and plans the tests that it suggests.
    pub fn learn(
        &mut self,
        child: &Offspring,
        run: &GuidedRun,
        is_news: bool,
        population: &Population,
    ) {
        let cost = work(run.steps(), child.genes.len());
        self.work += cost;
        if child.level > 0 {
            self.longer[child.level].spent += cost;
        }
        for side in run.operands().iter().flat_map(|operands| operands.sides) {
            self.variation.remember(side);
        }

        let lacks_inputs = run.wants_more_inputs() && run.used() > child.genes.len();
        if run.is_out_of_fuel() {
            self.plan_more_fuel(child, run, population);
        } else if lacks_inputs && child.genes.len() < MOST_INPUTS {
            self.plan_longer_run(child, is_news, |variation, longer| {
                let more = variation.fresh(3 * longer.genes.len() + 8, &child.genes);
                longer.genes.extend(more);
                longer.genes.truncate(MOST_INPUTS);
                longer.fuel = longer
                    .fuel
                    .max(run.steps().saturating_mul(8))
                    .min(MOST_FUEL);
            });
        }

        if let (Some(step), Some(focus)) = (&child.step, child.focus)
            && self.has_room()
        {
            self.follow_up(child, step, focus, run);
        }
        if child.focus.is_some() && child.repair.is_none() && self.has_room() {
            self.plan_patches(child, run);
        }
        self.plan_repairs(child, run);
    }

    /// Whether further follow-ups would run soon.
    fn has_room(&self) -> bool {
        self.follow_ups.len() < 2 * GENERATION
    }

    /// A change may have broken a condition on the way to the focus, which another can make up for.
    fn plan_repairs(&mut self, child: &Offspring, run: &GuidedRun) {
        let random = &mut self.variation.random;

        if let Some(repair) = &child.repair {
            self.repairs.go_on(repair, &child.genes, run, random);
        } else if let (Some(step), Some(focus)) = (&child.step, child.focus)
            && let Some(parent) = &step.parent
        {
            self.repairs.learn(parent, step.at, run);
            let repair = Repair::new(parent, step.at, focus, random);
            self.repairs.go_on(&repair, &child.genes, run, random);
        }
    }

    /// Now and then tries to turn the focus wherever a run has missed it.
    fn plan_patches(&mut self, child: &Offspring, run: &GuidedRun) {
        let (relations, times) = match &child.patch {
            None if self.variation.chance(12) => (&RELATIONS[..], 0),
            Some(patch) if patch.may_go_on => (std::slice::from_ref(&patch.relation), patch.times),
            _ => return,
        };
        let misses = run.misses();
        if misses.len() < 2 {
            return;
        }

        let mut genes = run.typed(&child.genes, self.variation.model);
        genes.extend(&child.genes[genes.len()..]);
        for &relation in relations {
            if let Some(genes) = patching::patched(&genes, &misses, relation) {
                self.follow_ups.push_back(Offspring {
                    focus: child.focus,
                    patch: Some(GenePatch {
                        relation,
                        times: times + 1,
                        may_go_on: misses.len() == GUIDE_MISSES && times < MOST_STEPS,
                    }),
                    ..Offspring::new(genes, child.fuel)
                });
            }
        }
    }

    /// A test that is flaky or crashes may do neither if it ends earlier, for want of an input.
    pub fn plan_shorter_runs(&mut self, test: &Individual) {
        let length = test.genes.len();
        let mut lengths = vec![length.saturating_sub(1), length * 3 / 4, length / 2];
        lengths.dedup();

        if length > 0 && self.has_room() {
            let start = |length| Offspring::new(test.genes[..length].to_vec(), fuel_after(test));
            self.follow_ups.extend(lengths.into_iter().map(start));
        }
    }

    /// Deals with a test that ran out of fuel.
    fn plan_more_fuel(&mut self, child: &Offspring, run: &GuidedRun, population: &Population) {
        let mut is_news = false;
        for outcome in run.taken().filter(|&outcome| population.is_new(outcome)) {
            let times = &mut self.taken_by_endless_runs[outcome as usize];
            is_news |= *times < 3;
            *times = times.saturating_add(1);
        }

        // Without its last input the test ends there, and keeps what it has reached.
        if is_news && run.used() > 0 {
            let length = (run.used() - 1).min(child.genes.len());
            let cut_short = Offspring::new(child.genes[..length].to_vec(), child.fuel);
            self.follow_ups.push_back(cut_short);
        }

        if child.fuel < MOST_FUEL {
            self.plan_longer_run(child, is_news, |_, longer| {
                longer.fuel = longer.fuel.saturating_mul(4).min(MOST_FUEL);
            });
        }
    }

    /// Puts a test on the next level, if there is room. One that brought news goes first.
    fn plan_longer_run(
        &mut self,
        child: &Offspring,
        is_news: bool,
        lengthen: impl FnOnce(&mut Variation, &mut Offspring),
    ) {
        let level = (child.level + 1).min(LEVELS - 1);
        let waiting = &mut self.longer[level].waiting;
        let (room, place) = if is_news { (8, 0) } else { (2, waiting.len()) };

        if waiting.len() < room {
            let mut longer = Offspring {
                level,
                step: None,
                repair: None,
                ..child.clone()
            };
            lengthen(&mut self.variation, &mut longer);
            waiting.insert(place, longer);
        }
    }

    /// Plans what a change of one value suggests.
    fn follow_up(&mut self, child: &Offspring, step: &ValueChange, focus: u32, run: &GuidedRun) {
        let nearness = run.nearness(focus);

        match (nearness.miss(), &step.parent) {
            (Some(distance), _) => self.follow_ups.extend(along_slope(child, step, distance)),
            (None, Some(parent)) if !nearness.is_taken() && self.variation.chance(2) => {
                self.plan_compensation(child, step, parent, run)
            }
            _ => {}
        }
    }

    /// A change has broken a condition on the way to the focus, so any other input is moved by the
    /// distance. Unlike a repair, this also mends a condition on very many inputs, such as their sum.
    fn plan_compensation(
        &mut self,
        child: &Offspring,
        step: &ValueChange,
        parent: &Individual,
        run: &GuidedRun,
    ) {
        let with_distance = |&outcome: &u32| Some((outcome, run.nearness(outcome).distance()?));
        let broken: Vec<(u32, f64)> = parent.taken.iter().filter_map(with_distance).collect();
        let Some((outcome, distance)) = self.variation.random.choice(broken) else {
            return;
        };

        let read = run.used().min(child.genes.len()).max(1);
        let at = if self.variation.random.bool() {
            self.variation.place(read, &Aim::default())
        } else {
            (step.at + 1).min(read - 1)
        };
        if at == step.at {
            return;
        }

        let aimed = Offspring {
            focus: Some(outcome),
            ..child.clone()
        };
        for shift in [distance, -distance] {
            let value = child.genes[at].value.plus(shift);
            self.follow_ups
                .push_back(aimed.stepped(at, value, distance, 0));
        }
    }
}

/// The secant method: the distances before and after a step give a slope, and that says where the
/// distance is zero.
fn along_slope(child: &Offspring, step: &ValueChange, distance: f64) -> Vec<Offspring> {
    let is_converging = step.depth == 0 || distance < step.distance;
    if distance == step.distance || !is_converging || step.depth >= MOST_STEPS {
        return Vec::new();
    }
    let value = child.genes[step.at].value;
    let moved = value.real() - step.from.real();

    // The zero lies further on, or between the two values. A strict comparison turns just beyond it.
    let further = distance * moved / (step.distance - distance);
    let between = -distance * moved / (step.distance + distance);
    let least_step = match value {
        Number::Integer(_) => 1.0,
        Number::Real(_) => further.abs() * 1e-7,
    };
    let beyond = further + further.signum() * least_step;

    let shifts = [further, beyond, between]
        .into_iter()
        .filter(|shift| shift.is_finite());
    shifts
        .map(|shift| child.stepped(step.at, value.plus(shift), distance, step.depth + 1))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is tried after a move from 10 to 20 has changed the distance.
    fn next_values(before: f64, after: f64, depth: u32) -> Vec<i64> {
        let child = Offspring::new(vec![Number::Integer(20).into()], FUEL);
        let step = ValueChange {
            at: 0,
            from: Number::Integer(10),
            distance: before,
            parent: None,
            depth,
        };

        let tries = along_slope(&child, &step, after).into_iter();
        tries.map(|test| test.genes[0].value.integer()).collect()
    }

    #[test]
    fn two_distances_lead_to_the_solution_of_a_linear_condition() {
        // 3x == 300 is missed by 270 and by 240, and x == 14 by 4 and by 6.
        assert_eq!(next_values(270.0, 240.0, 0)[..2], [100, 101]);
        assert_eq!(next_values(4.0, 6.0, 0)[2], 14);
    }

    #[test]
    fn a_slope_is_not_followed_for_ever() {
        assert!(next_values(5.0, 5.0, 0).is_empty());
        assert!(next_values(4.0, 6.0, 1).is_empty());
        assert!(next_values(6.0, 4.0, MOST_STEPS).is_empty());
    }
}
