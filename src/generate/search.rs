//! The loop of the search: run a generation, learn from it, and archive what covers a goal.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use super::breeding::{Breeder, FUEL, Offspring};
use super::genes::{self, Gene, Number, Sequence};
use super::minimising::minimise;
use super::population::{Individual, News, Population};
use super::run::Run;
use super::variation::Variation;
use crate::build::Build;
use crate::coverage::{GoalSet, Scoring};
use crate::engine::Engine;
use crate::replay::{Mode, Observation, Session};
use crate::suite::Inputs;
use crate::support::error::Result;
use crate::support::stop::Stop;

/// Fuel ends a test long before this time, unless it sleeps or spends its time in a library.
const TIME_LIMIT: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Strategy {
    /// Many-objective search, guided by branch distances
    Search,
    /// Random tests, as a baseline
    Random,
}

pub struct Search<'a> {
    ordinary_build: &'a Build,
    scoring: Scoring,
    /// On the build that reports distances.
    guided: Session<'a>,
    ordinary: Session<'a>,
    /// On the ordinary build, with other contents in uninitialised memory.
    poisoned: Session<'a>,
    population: Population<'a>,
    breeder: Breeder,
    /// For each goal, the best test that covers it on the ordinary build.
    archive: Vec<Option<Rc<Individual>>>,
    covered: GoalSet,
    executions: u64,
}

impl<'a> Search<'a> {
    /// `guided` is the `ordinary` build's program, built for distances.
    pub fn new(engine: &'a Engine, ordinary: &'a Build, guided: &'a Build, seed: u64) -> Self {
        let session = |build, mode| {
            let session = engine.session(&[build], mode).with_workers(1);
            session.with_time_limit(TIME_LIMIT)
        };

        let literals = ordinary.program.constants();
        let constants = literals.iter().filter_map(|text| Number::parse(text));
        let variation = Variation::new(
            seed,
            constants.collect(),
            guided.executable.input_functions(),
        );

        Search {
            ordinary_build: ordinary,
            scoring: engine.options.scoring,
            guided: session(guided, Mode::ORDINARY),
            ordinary: session(ordinary, Mode::ORDINARY),
            poisoned: session(ordinary, Mode::ORDINARY.poisoned(0xa5)),
            population: Population::new(&ordinary.goals, &guided.legend),
            breeder: Breeder::new(variation, 2 * guided.legend.choices.len()),
            archive: vec![None; ordinary.goals.kept.len()],
            covered: GoalSet::default(),
            executions: 0,
        }
    }

    /// The number of runs so far on the build with distances.
    pub fn executions(&self) -> u64 {
        self.executions
    }

    /// The number of goals that some test covers.
    pub fn covered(&self) -> usize {
        self.covered.len()
    }

    /// Whether every goal has a test that would count in the competition.
    pub fn is_done(&self) -> bool {
        let is_settled = |test: &Option<Rc<Individual>>| {
            test.as_ref().is_some_and(|test| !test.rank().is_doubtful)
        };
        self.executions > 0 && self.archive.iter().all(is_settled)
    }

    /// Takes in the tests of a suite.
    pub fn start_from(&mut self, tests: &[Inputs]) -> Result<()> {
        let offspring = |inputs: &Inputs| {
            let numbers = inputs
                .iter()
                .map(|text| Number::parse(text).unwrap_or(Number::Integer(0)));
            Offspring::new(numbers.map(Gene::from).collect(), 256 * FUEL)
        };

        for generation in tests.chunks(64) {
            self.evaluate(&Vec::from_iter(generation.iter().map(offspring)))?;
        }
        Ok(())
    }

    /// Runs one generation, of at most `most` tests.
    pub fn advance(&mut self, strategy: Strategy, most: u64) -> Result<()> {
        let mut generation = match strategy {
            Strategy::Search => self.breed(),
            Strategy::Random => self.breeder.random_generation(),
        };

        generation.truncate(most.try_into().unwrap_or(usize::MAX));
        self.evaluate(&generation).map(drop)
    }

    /// The tests of the next generation.
    pub(super) fn breed(&mut self) -> Vec<Offspring> {
        self.breeder.generation(&mut self.population)
    }

    /// The best test for each goal and for each outcome of a comparison.
    pub(super) fn best_tests(&self) -> Vec<Rc<Individual>> {
        let archived = self.archive.iter().flatten();
        distinct(archived.chain(self.population.stones()))
    }

    /// The archive's tests, made as short as there is time for before `hurry`.
    pub fn finish(mut self, hurry: &Stop) -> Result<Vec<Inputs>> {
        let is_quick = |test: &Rc<Individual>| test.steps <= 4 * FUEL && test.genes.len() <= 4096;

        // A stepping stone may have become shorter since its goals were archived.
        let mut stones = distinct(self.population.stones());
        stones.retain(is_quick);
        self.confirm(&stones)?;

        let model = self.ordinary_build.executable.model;
        for test in distinct(self.archive.iter().flatten()) {
            if is_quick(&test) && !hurry.requested() {
                let shorter = minimise(test, model, |tries| run(&mut self.guided, tries))?;
                self.confirm(&[shorter])?;
            }
        }

        let mut tests = distinct(self.archive.iter().flatten());
        if self.archive.is_empty() {
            // A program without goals is covered by any test, but not by none.
            tests.extend(self.population.stones().next().cloned());
        }
        Ok(tests.iter().map(|test| genes::texts(&test.genes)).collect())
    }

    /// Runs tests, learns from them, and returns their runs.
    pub(super) fn evaluate(&mut self, generation: &[Offspring]) -> Result<Vec<Option<Run>>> {
        let model = self.ordinary_build.executable.model;
        let mut new_tests = Vec::new();

        let runs = run(&mut self.guided, generation)?;
        for (run, child) in runs.iter().zip(generation) {
            let Some(run) = run else { continue };
            self.executions += 1;

            // Most runs are of no use, so the individual is made only when it is needed.
            let made = OnceCell::new();
            let individual =
                || Rc::clone(made.get_or_init(|| Individual::of(&child.genes, run, model)));

            let length = run.used().min(child.genes.len());
            let random = &mut self.breeder.variation.random;
            let news = self
                .population
                .admit(run, child.focus, &individual, length, random);
            if news == News::Something {
                new_tests.push(individual());
            }
            self.breeder.learn(child, run, news, &self.population);
        }

        self.confirm(&new_tests)?;
        Ok(runs)
    }

    /// Runs tests on the ordinary build, and archives them for the goals that they cover there.
    fn confirm(&mut self, tests: &[Rc<Individual>]) -> Result<()> {
        if tests.is_empty() {
            return Ok(());
        }
        let inputs: Vec<Inputs> = tests.iter().map(|test| genes::texts(&test.genes)).collect();
        let poisoned_runs = self.poisoned.observe(&inputs.as_slice())?;
        let ordinary_runs = self.ordinary.observe(&inputs.as_slice())?;

        let goals_of =
            |run: &Observation| GoalSet::from_iter(run.goals(&self.ordinary_build.goals));
        let counts =
            |run: &Observation| self.scoring.counts(run.ending) && !run.ending.is_cut_off();
        for ((test, ordinary), poisoned) in tests.iter().zip(ordinary_runs).zip(poisoned_runs) {
            let Some(ordinary) = ordinary.filter(counts) else {
                continue;
            };
            let goals = goals_of(&ordinary);
            test.is_flaky
                .set(poisoned.is_some_and(|run| goals_of(&run) != goals));

            for goal in goals.iter() {
                let archived = &mut self.archive[goal];
                if archived
                    .as_ref()
                    .is_none_or(|known| test.rank() <= known.rank())
                {
                    *archived = Some(test.clone());
                }
            }
            self.covered.add(&goals);
        }

        self.population.update_objectives(&self.covered);
        Ok(())
    }
}

/// Runs tests on the build with distances.
fn run(guided: &mut Session, tests: &[Offspring]) -> Result<Vec<Option<Run>>> {
    let sequences: Vec<Sequence> = tests.iter().map(Offspring::sequence).collect();
    let observations = guided.observe(&sequences.as_slice())?.into_iter();

    let as_run = |(observation, test): (Option<Observation>, &Offspring)| {
        Some(Run::new(observation?, test.fuel))
    };
    Ok(observations.zip(tests).map(as_run).collect())
}

/// Each individual once, in the order of first appearance.
fn distinct<'a>(tests: impl Iterator<Item = &'a Rc<Individual>>) -> Vec<Rc<Individual>> {
    let mut seen = HashSet::new();
    tests
        .filter(|test| seen.insert(Rc::as_ptr(test)))
        .cloned()
        .collect()
}
