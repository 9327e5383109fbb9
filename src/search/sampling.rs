//! Random tests that know nothing of the program. They get a share of every search, so that it finds
//! what chance does, also where its own methods are stuck.

use fastrand::Rng;

use super::breeding::{FUEL, MOST_INPUTS, Offspring};
use super::genes::{Gene, Number};
use super::variation::{any_integer, any_real};

/// The lengths of the tests. Each is tried once a test of the one before has run out of inputs.
const LENGTHS: [usize; 6] = [16, 128, 1 << 10, 1 << 13, 1 << 16, MOST_INPUTS];
const MOST_TESTS: usize = 64;
/// A batch has more inputs than this only if it is one test.
const INPUTS_OF_A_BATCH: usize = 8192;
/// The rest of the search gets so many times the work of the batches that gain nothing.
const WORK_OF_THE_REST: f64 = 11.0;
const FREE_TESTS: usize = 2 * KINDS;
/// So many inputs cost about as much as one short run.
pub const INPUTS_OF_A_RUN: usize = 100;
/// The number of ways in which values are drawn. The last mixes the others.
const KINDS: usize = 7;

/// What the runs of a batch have shown.
#[derive(Default, Clone, Copy)]
pub struct Endings {
    /// A test asked for more inputs than it had.
    pub lacks_inputs: bool,
    /// The tests that a limit has ended.
    pub cut_off: u64,
}

/// The tests of one length.
#[derive(Default)]
struct LengthRecord {
    drawn: usize,
    spent: f64,
}

pub struct Sampler {
    random: Rng,
    levels: Vec<LengthRecord>,
    /// The level of the last batch.
    current: usize,
    /// The most tests in the next batch. They are few where a test may run into a limit.
    most_tests: usize,
    /// The work that the rest of the search gets before the next batch.
    debt: f64,
}

impl Sampler {
    pub fn new(seed: u64) -> Sampler {
        Sampler {
            random: Rng::with_seed(!seed),
            levels: vec![LengthRecord::default()],
            current: 0,
            most_tests: 1,
            debt: 0.0,
        }
    }

    pub fn is_due(&self) -> bool {
        self.debt <= 0.0
    }

    /// Takes in that the rest of the search has done some work.
    pub fn wait(&mut self, work: f64) {
        self.debt -= work;
    }

    /// At most `most` tests, of the length that has had least work.
    pub fn batch(&mut self, most: u64, has_reals: bool) -> Vec<Offspring> {
        let spent = |level: &usize| self.levels[*level].spent;
        let least = (0..self.levels.len()).min_by(|a, b| spent(a).total_cmp(&spent(b)));
        self.current = least.unwrap_or(0);

        let length = LENGTHS[self.current];
        let most_tests = self.most_tests.min(1 + self.levels[self.current].drawn);
        let count = (INPUTS_OF_A_BATCH / length).clamp(1, most_tests);
        let draw = |_| {
            let level = &mut self.levels[self.current];
            let kind = level.drawn % KINDS;
            level.drawn += 1;

            let genes = (0..length).map(|_| Gene::from(value(&mut self.random, kind, has_reals)));
            let genes = genes.collect();

            // A few tests may run for long.
            let doublings = (self.random.u32(..).trailing_zeros() * 2 / 3).min(14);
            let fuel = (FUEL + 64 * length as u32).max(FUEL << doublings);
            Offspring::new(genes, fuel)
        };
        (0..most.min(count as u64)).map(draw).collect()
    }

    /// Takes in how the last batch went. One that has covered a goal is free, and so are the first
    /// tests that are long enough for the program, unless they have the greatest length.
    pub fn record(&mut self, endings: Endings, work: f64, has_gained: bool) {
        let is_early = self.levels[self.current].drawn <= FREE_TESTS
            && self.current + 1 < LENGTHS.len()
            && !endings.lacks_inputs
            && endings.cut_off == 0;

        if !has_gained && !is_early {
            self.levels[self.current].spent += work;
            self.debt += WORK_OF_THE_REST * work;
        }
        if endings.lacks_inputs && self.current + 1 == self.levels.len().min(LENGTHS.len() - 1) {
            self.levels
                .resize_with(self.current + 2, LengthRecord::default);
        }

        self.most_tests = match endings.cut_off {
            0 => MOST_TESTS.min(2 * self.most_tests),
            _ => 1,
        };
    }
}

/// A test has values of one kind, as a program that rejects some inputs tends to reject them throughout.
fn value(random: &mut Rng, kind: usize, has_reals: bool) -> Number {
    Number::Integer(match kind {
        0 => random.i64(-2..10),
        1 => random.i64(0..2),
        2 => random.i64(0..256),
        3 => random.i64(-1000..1000),
        4 | 5 if has_reals && random.bool() => return any_real(random),
        4 => random.i32(..).into(),
        5 => return any_integer(random),
        _ => {
            let kind = random.usize(..KINDS - 1);
            return value(random, kind, has_reals);
        }
    })
}
