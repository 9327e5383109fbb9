//! What one run of a build with distances tells (see the `GUIDE_*` words of `protocol.h`).

use instrument::Formula;

use super::genes::{Gene, Number};
use crate::coverage::Scoring;
use crate::protocol::*;
use crate::replay::{Ending, Observation};
use crate::suite::value::INPUT_FUNCTIONS;
use crate::task::DataModel;

/// The size of the map for a number of comparisons.
pub fn map_bytes(comparisons: usize) -> u32 {
    (4 * GUIDE_DISTANCES + 16 * comparisons) as u32
}

/// How near a run came to an outcome. Greater is nearer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct Nearness(u64);

impl Nearness {
    pub fn is_taken(self) -> bool {
        self.0 != 0 && self.0 >> 63 == 0
    }

    /// `None` if the outcome came about, or its comparison never ran.
    pub fn distance(self) -> Option<f64> {
        (self.0 != 0 && !self.is_taken()).then(|| f64::from_bits(!self.0))
    }

    /// The least distance since the outcome last came about, if it has been missed since.
    pub fn miss(self) -> Option<f64> {
        self.distance()
            .or_else(|| (self.0 << 8 != 0).then(|| f64::from_bits(!(self.0 << 8 | 0xff) >> 1)))
    }

    /// Less is better: it came about more often, or nearly did. `None` if that is no aim.
    pub fn cost_of_more(self) -> Option<f64> {
        let has_room = self.is_taken() && self.0 >> 56 < GUIDE_MOST_TIMES as u64;
        self.miss().filter(|_| has_room).map(|_| -(self.0 as f64))
    }

    /// The normalised branch distance: 0 if taken, 1 if the comparison never ran. The bits of a
    /// double grow with its logarithm, which keeps small and large distances apart alike.
    pub fn cost(self) -> f64 {
        self.distance()
            .map_or(f64::from(u8::from(!self.is_taken())), |distance| {
                0.01 + 0.98 * distance.to_bits() as f64 / i64::MAX as f64
            })
    }
}

/// The operands with which an outcome was missed most narrowly.
#[derive(Debug, Clone, Copy)]
pub struct Operands {
    pub sides: [Number; 2],
    /// The inputs that had been read by then.
    pub used: usize,
}

pub struct Run {
    observation: Observation,
    fuel: u32,
}

impl Run {
    pub fn new(observation: Observation, fuel: u32) -> Run {
        Run { observation, fuel }
    }

    fn word(&self, index: usize) -> u32 {
        u32::from_le_bytes(self.observation.map.as_chunks().0[index])
    }

    fn pair(&self, word: usize) -> u64 {
        u64::from_le_bytes(self.observation.map.as_chunks().0[word / 2])
    }

    pub fn steps(&self) -> u32 {
        self.word(GUIDE_STEPS)
    }

    /// It was not cut off, by fuel or by any other limit.
    pub fn has_ended(&self) -> bool {
        !self.is_out_of_fuel() && !self.observation.ending.is_cut_off()
    }

    pub fn is_out_of_fuel(&self) -> bool {
        self.steps() > self.fuel
    }

    pub fn wants_more_inputs(&self) -> bool {
        self.has_ended() && self.observation.ending == Ending::InputsExhausted
    }

    /// Its goals would count in the competition.
    pub fn is_clean(&self) -> bool {
        self.has_ended() && Scoring::Testcov.counts(self.observation.ending)
    }

    pub fn used(&self) -> usize {
        self.observation.inputs_used as usize
    }

    pub fn nearness(&self, outcome: u32) -> Nearness {
        Nearness(self.pair(GUIDE_DISTANCES + 2 * outcome as usize))
    }

    /// Each outcome whose comparison ran.
    pub fn outcomes(&self) -> impl Iterator<Item = (u32, Nearness)> {
        let cells = self.observation.map[4 * GUIDE_DISTANCES..]
            .as_chunks()
            .0
            .iter();
        (0..)
            .zip(cells.map(|cell| Nearness(u64::from_le_bytes(*cell))))
            .filter(|(_, nearness)| nearness.0 != 0)
    }

    pub fn operands(&self) -> Option<Operands> {
        let number = |word| match self.word(GUIDE_KIND) {
            1 => Some(Number::Integer(self.pair(word) as i64)),
            2 => Some(Number::Real(f64::from_bits(self.pair(word)))),
            _ => None,
        };
        Some(Operands {
            sides: [number(GUIDE_LEFT)?, number(GUIDE_RIGHT)?],
            used: self.word(GUIDE_USED) as usize,
        })
    }

    /// The branch distance of a formula, and the outcome that is next in its way.
    pub fn cost(&self, formula: &Formula) -> (f64, Option<u32>) {
        match formula {
            Formula::Outcome(outcome) => (
                self.nearness(*outcome).cost(),
                self.nearness(*outcome).distance().map(|_| *outcome),
            ),
            Formula::All(parts) => {
                let costs = parts.iter().map(|part| self.cost(part));
                costs.fold((0.0, None), |(sum, next), (cost, own)| {
                    (sum + cost / parts.len() as f64, next.or(own))
                })
            }
            Formula::Any(parts) => parts
                .iter()
                .map(|part| self.cost(part))
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .unwrap_or((1.0, None)),
        }
    }

    /// The genes that were read, each as it was read.
    pub fn typed(&self, genes: &[Gene], model: DataModel) -> Vec<Gene> {
        let count = (self.word(GUIDE_RUNS) as usize).min(GUIDE_DISTANCES - GUIDE_TYPES);
        let mut changes = (0..count)
            .map(|nth| self.word(GUIDE_TYPES + nth) as usize)
            .peekable();
        let mut function = None;
        let read = |(index, gene): (usize, &Gene)| {
            while let Some(change) = changes.next_if(|change| change >> 8 <= index) {
                function = INPUT_FUNCTIONS.get(change & 0xff);
            }
            function.map_or(*gene, |function| gene.read_by(function, model))
        };
        genes
            .iter()
            .take(self.used())
            .enumerate()
            .map(read)
            .collect()
    }
}
