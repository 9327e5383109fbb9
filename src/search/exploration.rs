//! The search as a source of many different tests, for a caller that looks for faults.
//!
//! Faults lie at boundaries and at extreme values more often than behind new branches. So the tests
//! that cover something are followed by those that come nearest to turning a comparison, and then
//! by variants with extreme values.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use model::error::Result;
use model::suite::Inputs;

use super::archive::{Archive, distinct};
use super::breeding::Offspring;
use super::dictionary;
use super::genes::{Gene, Number};
use super::guided::Search;
use super::guided_run::GuidedRun;
use super::population::Individual;
use crate::build::Build;
use crate::engine::BuiltTask;

/// The same seed every time lets a check of an unchanged task try the same tests.
const SEED: u64 = 0;
const EXTREMES: [i64; 7] = [
    i32::MAX as i64,
    i32::MIN as i64,
    -1,
    0,
    1,
    i64::MAX,
    i64::MIN,
];
/// The number of variants that one call of [`Exploration::vary`] runs.
const VARIANTS: usize = 48;
const MOST_UNFINISHED: usize = 3;

/// The runs in which one outcome of a comparison was missed.
struct Misses {
    least_distance: f64,
    /// The test that had the least distance.
    nearest: Rc<Individual>,
    distance_varies: bool,
}

/// A search whose tests are handed out as it goes, each once.
pub struct Exploration<'a> {
    search: Search<'a>,
    archive: Archive<'a>,
    constants: Vec<Number>,
    random: Rng,
    misses: BTreeMap<u32, Misses>,
    taken: HashSet<u32>,
    handed_out: HashSet<Inputs>,
    unfinished: Vec<Inputs>,
    /// A run came to its end without asking for an input, so every run is the same.
    reads_nothing: bool,
    test_time: Duration,
}

impl<'a> Exploration<'a> {
    /// `guided` is the `ordinary` build's program, built for distances.
    pub fn new(built: &'a BuiltTask, ordinary: &'a Build, guided: &'a Build) -> Self {
        Exploration {
            search: Search::new(built, ordinary, guided, SEED),
            archive: Archive::new(built, ordinary),
            constants: dictionary::numbers(ordinary),
            random: Rng::with_seed(SEED),
            misses: BTreeMap::new(),
            taken: HashSet::new(),
            handed_out: HashSet::new(),
            unfinished: Vec::new(),
            reads_nothing: false,
            test_time: Duration::ZERO,
        }
    }

    /// The number of runs so far.
    pub fn executions(&self) -> u64 {
        self.search.executions()
    }

    /// The CPU time that those runs took.
    pub fn test_time(&self) -> Duration {
        self.test_time
    }

    /// Whether the program ends without reading an input.
    pub fn reads_nothing(&self) -> bool {
        self.reads_nothing
    }

    pub fn covers_every_goal(&self) -> bool {
        self.executions() > 0 && self.archive.is_complete()
    }

    /// A few tests that were cut off, and may never end.
    pub fn unfinished(&self) -> &[Inputs] {
        &self.unfinished
    }

    /// Whether some outcome was never taken, although the inputs change how near it is. Inputs that
    /// the search has not found may then take it.
    pub fn may_have_missed_an_outcome(&self) -> bool {
        let mut misses = self.misses.iter();
        misses.any(|(outcome, misses)| misses.distance_varies && !self.taken.contains(outcome))
    }

    /// Runs one generation of the search, and returns its tests that came to their end.
    pub fn advance(&mut self) -> Result<Vec<Inputs>> {
        let mut generation = self.search.breed(&self.archive);
        if self
            .archive
            .build
            .executable
            .input_functions()
            .next()
            .is_none()
        {
            // The first test is the one that gets more fuel, if the last had too little.
            generation.truncate(1);
        }
        self.run(&generation)
    }

    /// Runs variants of the best tests, and returns those that came to their end.
    pub fn vary(&mut self) -> Result<Vec<Inputs>> {
        let mut parents = self.covering_tests();
        parents.retain(|test| !test.genes.is_empty());

        let mut variants = Vec::new();
        while variants.len() < VARIANTS
            && let Some(parent) = self.random.choice(&parents)
        {
            variants.push(self.variant_of(parent));
        }
        self.run(&variants)
    }

    /// The tests that cover something, and then those at the boundaries of comparisons.
    pub fn best_tests(&self) -> Vec<Inputs> {
        let mut covering = self.covering_tests();
        covering.sort_by_key(|test| test.steps);

        let at_boundaries = self.misses.values().map(|misses| &misses.nearest);
        let tests = covering.iter().chain(at_boundaries);
        tests.map(|test| test.inputs()).collect()
    }

    /// The best test for each goal and for each outcome of a comparison.
    fn covering_tests(&self) -> Vec<Rc<Individual>> {
        distinct(self.archive.tests().iter().chain(self.search.elites()))
    }

    /// Keeps the tests that this function has not been given before.
    pub fn only_new(&mut self, mut tests: Vec<Inputs>) -> Vec<Inputs> {
        tests.retain(|test| self.handed_out.insert(test.clone()));
        tests
    }

    /// Gives one input of a test, or several, an extreme value or one next to a constant.
    fn variant_of(&mut self, parent: &Individual) -> Offspring {
        let random = &mut self.random;
        let extreme = Number::Integer(EXTREMES[random.usize(..EXTREMES.len())]);
        let value = match random.choice(&self.constants) {
            Some(&constant) if random.u32(..3) == 0 => match random.i32(-1..=1) {
                0 => constant,
                step => constant.plus(step.into()),
            },
            _ => extreme,
        };

        // Early inputs are often sizes, so they are changed most.
        let mut genes = parent.genes.clone();
        let reach = if random.bool() { 4 } else { genes.len() };
        let first = random.usize(..reach.min(genes.len()));
        let count = [1, 1, 2, genes.len()][random.usize(..4)];
        for gene in genes.iter_mut().skip(first).take(count) {
            gene.value = value;
        }

        genes.extend([Gene::from(value); 16]);
        Offspring::variant_of(parent, genes)
    }

    fn run(&mut self, generation: &[Offspring]) -> Result<Vec<Inputs>> {
        let model = self.archive.build.executable.model;
        let runs = self.search.evaluate(generation, &mut self.archive)?;

        let mut ended = Vec::new();
        for (run, child) in runs.iter().zip(generation) {
            let Some(run) = run else { continue };
            self.test_time += run.cpu();
            let test = Individual::of(&child.genes, run, model);
            let inputs = test.inputs();

            if run.has_ended() {
                self.reads_nothing |= run.used() == 0 && !run.wants_more_inputs();
                self.note_outcomes(run, &test);
                ended.push(inputs);
            } else if self.unfinished.len() < MOST_UNFINISHED && !self.unfinished.contains(&inputs)
            {
                self.unfinished.push(inputs);
            }
        }
        Ok(ended)
    }

    fn note_outcomes(&mut self, run: &GuidedRun, test: &Rc<Individual>) {
        for (outcome, nearness) in run.outcomes() {
            let Some(distance) = nearness.distance() else {
                self.taken.insert(outcome);
                continue;
            };

            let misses = self.misses.entry(outcome).or_insert_with(|| Misses {
                least_distance: distance,
                nearest: test.clone(),
                distance_varies: false,
            });
            misses.distance_varies |= distance != misses.least_distance;
            if distance < misses.least_distance {
                misses.least_distance = distance;
                misses.nearest = test.clone();
            }
        }
    }
}
