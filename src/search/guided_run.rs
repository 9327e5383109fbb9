//! What one run of a build with distances tells (see `Guide` in `harness/protocol.rs`).

use std::time::Duration;

use instrument::{Formula, OperandType};
use model::coverage::{Ending, Scoring};
use model::protocol::*;
use model::suite::value::INPUT_FUNCTIONS;
use model::task::DataModel;

use super::genes::{Gene, Number};
use crate::build::Build;
use crate::replay::{Event, Observation};

const GUIDE_WORDS: usize = size_of::<Guide>() / size_of::<u64>();

/// How near a run came to an outcome, as `harness/guide.c` encodes it.
///
/// Zero means that the comparison never ran. With the top bit set, the outcome was missed, and the
/// inverted bits are the least distance. Otherwise the top byte counts how often it was taken, and
/// the rest holds the least distance of the misses since.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct Nearness(u64);

impl Nearness {
    pub fn is_taken(self) -> bool {
        self.0 != 0 && self.0 >> 63 == 0
    }

    /// The least distance. `None` if the outcome came about, or its comparison never ran.
    pub fn distance(self) -> Option<f64> {
        (self.0 != 0 && !self.is_taken()).then(|| f64::from_bits(!self.0))
    }

    /// The least distance since the outcome last came about, if it has been missed since.
    pub fn miss(self) -> Option<f64> {
        self.distance()
            .or_else(|| (self.0 << 8 != 0).then(|| f64::from_bits(!(self.0 << 8 | 0xff) >> 1)))
    }

    /// The fitness for taking the outcome once more. It is less if the outcome came about more often,
    /// or nearly did. `None` if that is no objective.
    pub fn cost_of_more(self) -> Option<f64> {
        let has_room = self.is_taken() && self.0 >> 56 < GUIDE_MOST_TIMES as u64;
        self.miss().filter(|_| has_room).map(|_| -(self.0 as f64))
    }

    /// The normalised branch distance: 0 if taken, 1 if the comparison never ran. The bits of a
    /// double grow with its logarithm, which keeps small and large distances apart alike.
    pub fn cost(self) -> f64 {
        match self.distance() {
            Some(distance) => 0.01 + 0.98 * distance.to_bits() as f64 / i64::MAX as f64,
            None if self.is_taken() => 0.0,
            None => 1.0,
        }
    }
}

/// The operands with which an outcome was missed most narrowly.
#[derive(Debug, Clone, Copy)]
pub struct Operands {
    pub sides: [Number; 2],
    /// The inputs that had been read by then.
    pub used: usize,
}

/// For each goal of a build with distances, the outcomes that lead to it.
pub fn formulas(guided: &Build) -> Vec<Option<&Formula>> {
    let (goals, formulas) = (guided.goals.kept.iter(), &guided.legend.formulas);
    goals.map(|goal| formulas.get(&goal.id)).collect()
}

/// One run on the build with distances.
pub struct GuidedRun {
    observation: Observation,
    fuel: u32,
}

impl GuidedRun {
    pub fn new(observation: Observation, fuel: u32) -> GuidedRun {
        GuidedRun { observation, fuel }
    }

    fn guide(&self) -> &Guide {
        bytemuck::from_bytes(bytemuck::cast_slice(&self.observation.guide[..GUIDE_WORDS]))
    }

    /// The nearness of each outcome.
    fn cells(&self) -> &[u64] {
        &self.observation.guide[GUIDE_WORDS..]
    }

    pub fn steps(&self) -> u32 {
        self.guide().steps
    }

    pub fn cpu(&self) -> Duration {
        self.observation.cpu
    }

    /// Whether the run was not cut off, by fuel or by any other limit.
    pub fn has_ended(&self) -> bool {
        !self.is_out_of_fuel() && !self.observation.ending.is_cut_off()
    }

    pub fn is_out_of_fuel(&self) -> bool {
        self.steps() > self.fuel
    }

    pub fn wants_more_inputs(&self) -> bool {
        self.has_ended() && self.observation.ending == Ending::InputsExhausted
    }

    /// Whether its goals would count in the competition.
    pub fn is_clean(&self) -> bool {
        self.has_ended() && Scoring::Testcov.counts(self.observation.ending)
    }

    /// The number of inputs that the run asked for.
    pub fn used(&self) -> usize {
        self.observation.inputs_used as usize
    }

    pub fn nearness(&self, outcome: u32) -> Nearness {
        Nearness(self.cells()[outcome as usize])
    }

    /// Each outcome whose comparison ran.
    pub fn outcomes(&self) -> impl Iterator<Item = (u32, Nearness)> {
        let cells = self.cells().iter();
        (0..)
            .zip(cells.map(|cell| Nearness(*cell)))
            .filter(|(_, nearness)| nearness.0 != 0)
    }

    /// The outcomes that came about.
    pub fn taken(&self) -> impl Iterator<Item = u32> {
        let taken = self.outcomes().filter(|(_, nearness)| nearness.is_taken());
        taken.map(|(outcome, _)| outcome)
    }

    /// A digest of how near a comparison came to its two outcomes, or `None` if it never ran.
    pub fn digest(&self, comparison: u32) -> Option<u32> {
        let [no, yes] = [0, 1].map(|side| self.nearness(2 * comparison + side).0);
        let mixed = (no ^ yes.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (no | yes != 0).then_some((mixed >> 32) as u32)
    }

    /// Each comparison that ran, with its digest.
    pub fn digests(&self) -> Vec<(u32, u32)> {
        let comparisons = 0..self.cells().len() as u32 / 2;
        comparisons
            .filter_map(|comparison| Some((comparison, self.digest(comparison)?)))
            .collect()
    }

    pub fn operands(&self) -> Option<Operands> {
        let number = |bits: u64| match self.guide().operand_kind {
            GUIDE_INTEGERS => Some(Number::Integer(bits as i64)),
            GUIDE_REALS => Some(Number::Real(f64::from_bits(bits))),
            _ => None,
        };

        Some(Operands {
            sides: [number(self.guide().left)?, number(self.guide().right)?],
            used: self.guide().inputs_used as usize,
        })
    }

    /// How the reported operands are to be read, if the build tells.
    pub fn operand_type(&self) -> OperandType {
        OperandType::of_number(self.guide().operand_type)
    }

    /// The integer operands of the first misses of the outcome in focus, in their order.
    pub fn misses(&self) -> Vec<Operands> {
        let guide = self.guide();
        let miss = |nth: usize| Operands {
            sides: [guide.missed_left[nth], guide.missed_right[nth]]
                .map(|bits| Number::Integer(bits as i64)),
            used: guide.missed_inputs[nth] as usize,
        };
        (0..GUIDE_MISSES.min(guide.misses as usize))
            .map(miss)
            .collect()
    }

    /// The branch distance of a formula, and the outcome that is next in its way.
    pub fn cost(&self, formula: &Formula) -> (f64, Option<u32>) {
        match formula {
            Formula::Outcome(outcome) => {
                let nearness = self.nearness(*outcome);
                (nearness.cost(), nearness.distance().map(|_| *outcome))
            }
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

    /// Whether the types of its inputs have changed too often for a run without a trace.
    pub fn needs_trace(&self) -> bool {
        self.guide().type_runs as usize >= GUIDE_TYPE_RUNS
    }

    /// The genes that were read, each as it was read.
    pub fn typed(&self, genes: &[Gene], model: DataModel) -> Vec<Gene> {
        let mut traced = self
            .observation
            .trace
            .iter()
            .filter_map(|event| match event {
                Event::Input { function, .. } => Some(*function),
                Event::Slot(_) => None,
            });

        // Each entry has the index of an input, and in its low byte the function that reads from there on.
        let runs = self
            .guide()
            .types
            .iter()
            .take(self.guide().type_runs as usize);
        let mut changes = runs.map(|&run| run as usize).peekable();
        let mut function = None;

        let read = |(index, gene): (usize, &Gene)| {
            while let Some(change) = changes.next_if(|change| change >> 8 <= index) {
                function = INPUT_FUNCTIONS.get(change & 0xff);
            }
            let function = traced.next().or(function);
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

#[cfg(test)]
mod tests {
    use super::*;

    fn missed_by(distance: f64) -> Nearness {
        Nearness(!distance.to_bits())
    }

    #[test]
    fn the_cost_grows_with_the_distance_from_taken_to_never_run() {
        let taken = Nearness(1 << 56);
        let in_order = [
            taken,
            missed_by(1e-300),
            missed_by(1.0),
            missed_by(2.0),
            missed_by(1e300),
            Nearness(0),
        ];
        let costs = in_order.map(Nearness::cost);

        assert!(costs.is_sorted_by(|near, far| near < far), "{costs:?}");
        assert_eq!((costs[0], costs[5]), (0.0, 1.0));
        assert_eq!(missed_by(2.0).distance(), Some(2.0));
        assert_eq!((taken.distance(), taken.miss()), (None, None));
    }
}
