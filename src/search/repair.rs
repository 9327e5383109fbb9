//! Solves conditions that tie several inputs together, by a random walk over the broken ones.
//!
//! To turn `a != b` behind `a == c`, two inputs must change at once. So when a change breaks a
//! condition on the way to its target, another input of that condition is moved by the distance,
//! and so on for what that breaks. `influences` says which inputs those are.

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;

use fastrand::Rng;
use model::protocol::CLASS_BOOL;

use super::genes::{Gene, Number};
use super::guided_run::GuidedRun;
use super::influences::Influences;
use super::population::Individual;

/// A new repair starts only while fewer tests than this are waiting.
const MOST_WAITING: usize = 48;
/// A repair gets the fewest runs, or twice as many with half the chance, and so on.
const FEWEST_RUNS: u32 = 6;
const MOST_DOUBLINGS: u32 = 7;

/// A test's place in a repair.
#[derive(Clone)]
pub struct Repair {
    /// The test that came to the target's comparison, and whose outcomes are to be kept.
    pub original: Rc<Individual>,
    /// The outcome that is to be taken.
    pub target: u32,
    /// The input that was changed last, and the outcome that this was meant to bring about.
    changed: usize,
    mended: Option<u32>,
    /// All tests of one repair share this.
    runs_left: Rc<Cell<u32>>,
}

impl Repair {
    /// The start of a repair, once one input of a test has been changed.
    pub fn new(original: &Rc<Individual>, changed: usize, target: u32, random: &mut Rng) -> Repair {
        let doublings = random.u32(..).trailing_zeros().min(MOST_DOUBLINGS);

        Repair {
            original: original.clone(),
            target,
            changed,
            mended: None,
            runs_left: Rc::new(Cell::new(FEWEST_RUNS << doublings)),
        }
    }
}

/// The repairs that are under way.
pub struct Repairs {
    influences: Influences,
    waiting: VecDeque<(Vec<Gene>, Repair)>,
}

impl Repairs {
    pub fn new(comparisons: usize) -> Repairs {
        Repairs {
            influences: Influences::new(comparisons),
            waiting: VecDeque::new(),
        }
    }

    /// Learns from the run of a test that differs from its parent in one input.
    pub fn learn(&mut self, parent: &Individual, changed: usize, run: &GuidedRun) {
        for &(comparison, before) in &parent.digests {
            if run.digest(comparison).is_some_and(|after| after != before) {
                self.influences.add(comparison, changed);
            }
        }
    }

    /// One of the inputs that an outcome is known to depend on.
    pub fn input_for(&self, outcome: u32, random: &mut Rng) -> Option<usize> {
        random.choice(self.influences.of(outcome)).copied()
    }

    /// At most so many of the waiting tests.
    pub fn take(&mut self, most: usize) -> impl Iterator<Item = (Vec<Gene>, Repair)> {
        self.waiting.drain(..most.min(self.waiting.len()))
    }

    /// Plans the next tests of a repair, after the run of the one with these genes.
    pub fn go_on(&mut self, repair: &Repair, genes: &[Gene], run: &GuidedRun, random: &mut Rng) {
        let is_missed = |outcome: u32| run.nearness(outcome).distance().is_some();
        let is_over = match repair.mended {
            // The first change has broken nothing, or there is no room for another repair.
            None => is_missed(repair.target) || self.waiting.len() >= MOST_WAITING,
            // The change went the wrong way, and its twin goes on.
            Some(mended) => is_missed(mended) && mended != repair.target,
        };
        if is_over || run.nearness(repair.target).is_taken() {
            return;
        }

        let outcome = if is_missed(repair.target) {
            Some(repair.target)
        } else {
            self.broken_outcome(repair, run, random)
        };
        let Some(outcome) = outcome else { return };
        let Some(at) = self.input_to_change(outcome, repair, genes.len(), random) else {
            return;
        };

        let distance = run.nearness(outcome).distance().unwrap_or(0.0);
        for value in values_to_try(genes[at], distance, random) {
            let Some(runs_left) = repair.runs_left.get().checked_sub(1) else {
                return;
            };
            repair.runs_left.set(runs_left);

            let mut genes = genes.to_vec();
            genes[at].value = value;
            let next = Repair {
                changed: at,
                mended: Some(outcome),
                ..repair.clone()
            };
            self.waiting.push_back((genes, next));
        }
    }

    /// An outcome that the original took and this run has missed. One with few inputs is more likely
    /// to be the cause, and one with many to be an effect.
    fn broken_outcome(&self, repair: &Repair, run: &GuidedRun, random: &mut Rng) -> Option<u32> {
        let is_broken = |&outcome: &u32| {
            run.nearness(outcome).distance().is_some() && !self.influences.of(outcome).is_empty()
        };
        let broken = Vec::from_iter(repair.original.taken.iter().copied().filter(is_broken));

        let few = (0..2).filter_map(|_| random.choice(&broken).copied());
        few.min_by_key(|&outcome| self.influences.of(outcome).len())
    }

    /// One of an outcome's inputs. The one that was just changed would only be changed back, so it
    /// is taken only if the repair is under way and there is no other.
    fn input_to_change(
        &self,
        outcome: u32,
        repair: &Repair,
        inputs: usize,
        random: &mut Rng,
    ) -> Option<usize> {
        let known = self.influences.of(outcome).iter().copied();
        let (just_changed, others): (Vec<usize>, Vec<usize>) = known
            .filter(|&at| at < inputs)
            .partition(|&at| at == repair.changed);

        let last_resort = just_changed.first().filter(|_| repair.mended.is_some());
        random.choice(others).or(last_resort.copied())
    }
}

/// The values of an input that might turn a comparison which was missed by a distance. The direction
/// is not known, so both are tried.
fn values_to_try(gene: Gene, distance: f64, random: &mut Rng) -> Vec<Number> {
    if gene.has_class(CLASS_BOOL) {
        return vec![Number::Integer(gene.value.integer() ^ 1)];
    }

    // A strict comparison turns only beyond its bound, and `!=` anywhere there.
    let beyond = if distance == 0.0 {
        random.u32(1..=4)
    } else {
        u32::from(random.u32(..4) == 0)
    };
    let shift = distance + f64::from(beyond);
    vec![gene.value.plus(shift), gene.value.plus(-shift)]
}
