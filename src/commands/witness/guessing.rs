//! Values for the inputs that a witness is silent on.

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use fastrand::Rng;
use model::protocol::CLASS_BOOL;
use model::suite::value::InputFunction;

use super::path::Witness;
use crate::build::Build;
use crate::search::dictionary;

/// The most values that are tried for one input, to see which keeps to the branchings.
const MOST_CANDIDATES: usize = 48;

/// More of a witness's numbers would crowd out the program's.
const MOST_OF_WITNESS: usize = 32;

/// The integers in a program and the first in its witness, from the smallest.
pub fn constants(build: &Build, witness: &Witness) -> Rc<[i64]> {
    let constraints = witness
        .steps()
        .flat_map(|step| step.alternatives.iter().flatten());
    let stated = constraints
        .map(|own| own.constant.integer() as i64)
        .take(MOST_OF_WITNESS);

    let all = BTreeSet::from_iter(stated.chain(dictionary::integers(build)));
    all.into_iter().collect()
}

/// The guesses of one attempt.
pub struct Guesser {
    attempt: u64,
    pub random: Rng,
    constants: Rc<[i64]>,
}

impl Guesser {
    pub fn new(attempt: u64, seed: u64, constants: Rc<[i64]>) -> Self {
        Guesser {
            attempt,
            random: Rng::with_seed(seed.wrapping_add(attempt)),
            constants,
        }
    }

    /// Whether these are the guesses of the first attempts, which take the plainest value that is allowed.
    pub fn is_plain(&self) -> bool {
        self.attempt == 0
    }

    /// What chooses among the paths of a witness, in half of the attempts that guess at random.
    pub fn chance(&mut self) -> Option<Rng> {
        (self.attempt > 2 && self.random.bool()).then(|| self.random.fork())
    }

    /// Zeros come first, then ones, then ones that keep a loop going until the witness has no more
    /// values. Then come by turns small numbers, truth values and constants.
    pub fn guess(&mut self, function: &InputFunction, has_values_ahead: bool) -> i64 {
        match self.attempt {
            0 => 0,
            1 => 1,
            2 => has_values_ahead.into(),
            _ if function.class == CLASS_BOOL || self.attempt % 4 == 1 => self.random.i64(0..2),
            _ if self.attempt % 4 > 1 => self.near_constant(),
            _ => self.random.i64(..) >> self.random.u32(52..64),
        }
    }

    fn near_constant(&mut self) -> i64 {
        let constant = self.random.choice(&*self.constants).copied().unwrap_or(0);
        let near = constant.wrapping_add([0, 0, 1, -1][self.random.usize(..4)]);
        if self.random.u32(..8) == 0 {
            near.wrapping_neg()
        } else {
            near
        }
    }

    /// Different values to try for one input, of which `first` wins if no other does better.
    pub fn candidates(&mut self, first: i64, function: &InputFunction) -> Vec<i64> {
        let mut all = vec![first, 0, 1];
        if function.class != CLASS_BOOL {
            let small = self.constants.iter().take(MOST_CANDIDATES / 4);
            all.extend(small.flat_map(|&constant| [constant, constant.wrapping_add(1)]));
            all.push(-1);
            all.extend((0..MOST_CANDIDATES / 2).map(|_| self.near_constant()));
        }

        let mut seen = HashSet::new();
        all.retain(|&value| seen.insert(value));
        all.truncate(MOST_CANDIDATES);
        all
    }
}
