//! New tests from old ones: random values, mutation and crossover.

use fastrand::Rng;

use super::genes::{Gene, Number};
use super::run::Operands;
use crate::protocol::{CLASS_BOOL, CLASS_FLOAT};

/// Operands that the search has seen replace each other beyond this many.
const SEEN: usize = 256;
const SPECIAL_REALS: [f64; 8] = [
    0.0,
    -0.0,
    0.5,
    f64::NAN,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f32::MIN_POSITIVE as f64,
    f64::MAX,
];

/// What is known of the comparison that a test is meant to turn.
#[derive(Debug, Clone, Copy, Default)]
pub struct Aim {
    pub distance: Option<f64>,
    pub operands: Option<Operands>,
}

pub struct Variation {
    pub random: Rng,
    constants: Vec<Number>,
    seen: Vec<Number>,
    has_reals: bool,
}

impl Variation {
    pub fn new(seed: u64, constants: Vec<Number>, has_reals: bool) -> Variation {
        Variation {
            random: Rng::with_seed(seed),
            constants,
            seen: Vec::new(),
            has_reals,
        }
    }

    pub fn chance(&mut self, one_in: u32) -> bool {
        self.random.u32(..one_in) == 0
    }

    fn sign(&mut self) -> f64 {
        if self.random.bool() { 1.0 } else { -1.0 }
    }

    pub fn remember(&mut self, number: Number) {
        if !self.seen.contains(&number) {
            self.seen.push(number);
        }
        if self.seen.len() > SEEN {
            self.seen.swap_remove(self.random.usize(..SEEN));
        }
    }

    /// Every magnitude is as likely as any other.
    fn any_integer(&mut self) -> Number {
        let width = if self.chance(4) { 64 } else { 33 };
        Number::Integer(self.random.i64(..) >> (64 - self.random.u32(1..=width)))
    }

    fn any_real(&mut self) -> Number {
        Number::Real(match self.random.u32(..8) {
            0 => SPECIAL_REALS[self.random.usize(..SPECIAL_REALS.len())],
            1 => f64::from(f32::from_bits(self.random.u32(..))),
            2 => f64::from_bits(self.random.u64(..)),
            _ => self.sign() * self.random.f64() * 2f64.powi(self.random.i32(-3..12)),
        })
    }

    fn constant(&mut self) -> Number {
        let pool = if self.seen.is_empty() || self.random.bool() {
            &self.constants
        } else {
            &self.seen
        };
        let Some(&number) = self.random.choice(pool) else {
            return self.any_integer();
        };
        match (self.random.u32(..8), number) {
            (0, Number::Integer(value)) => Number::Integer(value.wrapping_neg()),
            (0, Number::Real(value)) => Number::Real(-value),
            (1 | 2, _) => number.plus(self.sign()),
            _ => number,
        }
    }

    /// Values of one kind: a program that rejects some inputs tends to reject them throughout.
    pub fn fresh(&mut self, count: usize, like: &[Gene]) -> Vec<Gene> {
        let kinds = if like.is_empty() { 9 } else { 14 };
        let (kind, bound, repeated) = (
            self.random.u32(..kinds),
            self.random.i64(2..12),
            self.constant(),
        );
        let mut value = |nth: usize| match if kind == 8 {
            self.random.u32(..6)
        } else {
            kind
        } {
            0 => Number::Integer(self.random.i64(0..=1)),
            1 => Number::Integer(self.random.i64(0..bound)),
            2 => Number::Integer(self.random.i64(1..=bound)),
            3 => self.constant(),
            4 if self.has_reals => self.any_real(),
            4 => Number::Integer(self.random.i64(-10 * bound..10 * bound)),
            5 => self.any_integer(),
            6 => repeated,
            7 => Number::Integer(bound % 2),
            9 => {
                like[like.len().saturating_sub(bound as usize)
                    + nth % (bound as usize).min(like.len())]
                .value
            }
            // The last input may be the one that ended the test.
            _ => like[self.random.usize(..(like.len() - 1).max(1))].value,
        };
        (0..count).map(|nth| value(nth).into()).collect()
    }

    /// Often one of the last inputs before the comparison.
    pub fn place(&mut self, length: usize, aim: &Aim) -> usize {
        let used = aim
            .operands
            .map_or(length, |operands| operands.used)
            .clamp(1, length);
        match self.random.u32(..8) {
            0..4 => used - 1 - (self.random.u32(..).trailing_zeros() as usize).min(used - 1),
            4 => self.random.usize(..used.min(4)),
            _ => self.random.usize(..used),
        }
    }

    /// The next value up or down that the gene's type has.
    fn nudged(&mut self, gene: Gene, number: Number) -> Number {
        let up = self.random.bool();
        match (
            gene.value,
            gene.function
                .is_some_and(|function| function.class == CLASS_FLOAT),
        ) {
            (Number::Integer(_), _) => {
                Number::Integer(number.integer()).plus(if up { 1.0 } else { -1.0 })
            }
            (_, true) => Number::Real(f64::from(if up {
                (number.real() as f32).next_up()
            } else {
                (number.real() as f32).next_down()
            })),
            _ => Number::Real(if up {
                number.real().next_up()
            } else {
                number.real().next_down()
            }),
        }
    }

    fn changed(&mut self, genes: &[Gene], at: usize, aim: &Aim) -> Number {
        let (gene, sign) = (genes[at], self.sign());
        if gene
            .function
            .is_some_and(|function| function.class == CLASS_BOOL)
        {
            return Number::Integer(gene.value.integer() ^ 1);
        }
        let exact = match (
            self.random.u32(..16),
            gene.value,
            aim.distance,
            aim.operands,
        ) {
            (0..3, value, Some(distance), _) => value.plus(sign * distance),
            (3..5, _, _, Some(operands)) => operands.sides[self.random.usize(..2)],
            (5..7, ..) => return self.constant(),
            (7, ..) => genes[self.random.usize(..genes.len())].value,
            (8, Number::Integer(value), ..) => {
                return Number::Integer(
                    value
                        ^ 1 << self.random.u32(
                            ..gene.function.map_or(32, |function| {
                                function.bits(crate::DataModel::Lp64).min(64)
                            }),
                        ),
                );
            }
            (9 | 10, Number::Integer(_), ..) => return self.any_integer(),
            (11 | 12, Number::Integer(_), ..) => return Number::Integer(self.random.i64(-1..8)),
            (13, Number::Integer(_), ..) => {
                return gene
                    .value
                    .plus(sign * self.random.f64() * 2f64.powi(self.random.i32(0..24)));
            }
            (_, Number::Integer(_), ..) => {
                return gene.value.plus(sign * f64::from(self.random.u32(1..4)));
            }
            (8..11, ..) => return self.any_real(),
            (11, Number::Real(value), ..) => {
                return Number::Real(value * [-1.0, 0.5, 2.0][self.random.usize(..3)]);
            }
            (_, Number::Real(value), ..) => {
                return gene.value.plus(
                    sign * self.random.f64()
                        * value.abs().max(1e-3)
                        * 2f64.powi(-self.random.i32(0..24)),
                );
            }
        };
        // A strict comparison turns only just beyond its bound.
        if self.random.bool() {
            exact
        } else {
            self.nudged(gene, exact)
        }
    }

    /// Puts one operand of the comparison in the place of an input that equals the other.
    fn swap_operand(&mut self, genes: &[Gene], operands: &Operands) -> Option<(usize, Number)> {
        let side = self.random.usize(..2);
        let equal = (0..operands.used.min(genes.len()))
            .rev()
            .filter(|&at| genes[at].value.real() == operands.sides[side].real());
        let equal: Vec<usize> = equal
            .take(if self.random.bool() { 1 } else { 64 })
            .collect();
        let (at, other) = (self.random.choice(equal)?, operands.sides[1 - side]);
        Some((
            at,
            if self.random.bool() {
                other
            } else {
                self.nudged(genes[at], other)
            },
        ))
    }

    /// Changes one value, and says which.
    pub fn change_one(&mut self, genes: &mut [Gene], aim: &Aim) -> Option<usize> {
        let swapped = aim
            .operands
            .filter(|_| self.chance(5))
            .and_then(|operands| self.swap_operand(genes, &operands));
        let (at, value) = match swapped {
            Some(change) => change,
            None if genes.is_empty() => return None,
            None => {
                let at = self.place(genes.len(), aim);
                (at, self.changed(genes, at, aim))
            }
        };
        genes[at].value = match genes[at].value {
            Number::Integer(_) => Number::Integer(value.integer()),
            Number::Real(_) => Number::Real(value.real()),
        };
        Some(at)
    }

    /// Changes several values, or the order and the number of them. `mate` is another good test.
    pub fn reshape(&mut self, genes: &mut Vec<Gene>, aim: &Aim, mate: &[Gene]) {
        if genes.is_empty() {
            return;
        }
        let at = self.place(genes.len(), aim);
        let longest = 2 << self.random.u32(..4);
        let end = genes.len().min(at + self.random.usize(1..longest));
        match self.random.u32(..12) {
            0..3 => (0..self.random.u32(2..6)).for_each(|_| _ = self.change_one(genes, aim)),
            3 => _ = genes.drain(at..end),
            4 => _ = genes.splice(at..at, self.fresh(end - at, genes)),
            5 => _ = genes.splice(at..end, self.fresh(end - at, genes)),
            6 => _ = genes.splice(at..at, genes[at..end].repeat(1 << self.random.u32(..5))),
            7 => {
                let value = self.changed(genes, at, aim);
                let (old, everywhere) = (genes[at].value, self.random.bool());
                genes
                    .iter_mut()
                    .skip(if everywhere { 0 } else { at })
                    .filter(|gene| gene.value == old)
                    .for_each(|gene| gene.value = value);
            }
            8 if !mate.is_empty() => {
                let from = if self.random.bool() {
                    at.min(mate.len())
                } else {
                    self.random.usize(..mate.len())
                };
                genes.splice(at.., mate[from..].iter().copied());
            }
            9 => {
                let other = self.random.usize(..genes.len());
                genes.swap(at, other);
            }
            // What follows is drawn afresh.
            _ => genes.truncate(at + self.random.usize(..2)),
        }
    }

    /// For the baseline: no knowledge of the program at all.
    pub fn blind(&mut self) -> Vec<Gene> {
        let (kind, length) = (self.random.u32(..4), 8 << self.random.u32(..7));
        let mut value = || match if kind == 3 {
            self.random.u32(..3)
        } else {
            kind
        } {
            0 => Number::Integer(self.random.i64(0..2)),
            1 => Number::Integer(self.random.i64(-2..10)),
            _ if self.has_reals && self.random.bool() => self.any_real(),
            _ => self.any_integer(),
        };
        (0..length).map(|_| value().into()).collect()
    }
}
