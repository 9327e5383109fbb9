//! The guided search: run a generation on the build with distances, and learn from it.

use std::cell::OnceCell;
use std::rc::Rc;

use model::error::Result;
use model::stop::Stop;
use strum::{Display, EnumMessage, VariantArray};

use super::archive::{Archive, TIME_LIMIT, distinct};
use super::breeding::{Breeder, FUEL, Offspring};
use super::genes::{Gene, Sequence};
use super::guided_run::GuidedRun;
use super::minimising::minimise;
use super::population::{Individual, News, Population};
use super::variation::Variation;
use crate::build::Build;
use crate::engine::BuiltTask;
use crate::replay::{Mode, Observation, Session};

/// How tests are found.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Display, EnumMessage, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Strategy {
    /// Many-objective search, guided by branch distances
    #[default]
    Search,
    /// Random tests, as a baseline
    Random,
}

pub struct Search<'a> {
    session: Session<'a>,
    population: Population<'a>,
    breeder: Breeder,
    executions: u64,
}

impl<'a> Search<'a> {
    /// `guided` is the `ordinary` build's program, built for distances.
    pub fn new(built: &'a BuiltTask, ordinary: &'a Build, guided: &'a Build, seed: u64) -> Self {
        let session = built.lone_session(guided, Mode::ORDINARY);

        Search {
            session: session.with_time_limit(TIME_LIMIT),
            population: Population::new(&ordinary.goals, &guided.legend),
            breeder: Breeder::new(
                Variation::new(seed, ordinary),
                2 * guided.legend.choices.len(),
            ),
            executions: 0,
        }
    }

    /// The number of its runs so far.
    pub fn executions(&self) -> u64 {
        self.executions
    }

    /// Takes in tests from elsewhere.
    pub fn take_in(&mut self, tests: &[Vec<Gene>], archive: &mut Archive) -> Result<()> {
        let offspring = |genes: &Vec<Gene>| Offspring::new(genes.clone(), 256 * FUEL);

        for generation in tests.chunks(64) {
            self.evaluate(&Vec::from_iter(generation.iter().map(offspring)), archive)?;
        }
        Ok(())
    }

    /// Runs one generation, of at most `most` tests.
    pub fn advance(&mut self, strategy: Strategy, most: u64, archive: &mut Archive) -> Result<()> {
        let mut generation = match strategy {
            Strategy::Search => self.breed(archive),
            Strategy::Random => self.breeder.random_generation(),
        };

        generation.truncate(most.try_into().unwrap_or(usize::MAX));
        self.evaluate(&generation, archive).map(drop)
    }

    /// The tests of the next generation.
    pub fn breed(&mut self, archive: &Archive) -> Vec<Offspring> {
        self.population
            .update_objectives(archive.covered(), &archive.unreachable());
        self.breeder.generation(&mut self.population)
    }

    /// The best test for each outcome of a comparison.
    pub fn elites(&self) -> impl Iterator<Item = &Rc<Individual>> {
        self.population.elites()
    }

    /// Makes the archive's tests as short as there is time for before `hurry`.
    pub fn shorten(&mut self, archive: &mut Archive, hurry: &Stop) -> Result<()> {
        let is_quick = |test: &Rc<Individual>| test.steps <= 4 * FUEL && test.genes.len() <= 4096;

        // An elite may have become shorter since its goals were archived.
        let mut elites = distinct(self.elites());
        elites.retain(is_quick);
        for some in elites.chunks(64).take_while(|_| !hurry.requested()) {
            archive.confirm(some)?;
        }

        // A test that has not run on this build has no outcomes to keep.
        let model = archive.build.executable.model;
        for test in archive.tests() {
            if is_quick(&test) && !test.taken.is_empty() && !hurry.requested() {
                let shorter = minimise(test, model, |tries| run(&mut self.session, tries))?;
                archive.confirm(&[shorter])?;
            }
        }
        Ok(())
    }

    /// Runs tests, learns from them, and returns their runs.
    pub fn evaluate(
        &mut self,
        generation: &[Offspring],
        archive: &mut Archive,
    ) -> Result<Vec<Option<GuidedRun>>> {
        let model = archive.build.executable.model;
        let mut new_tests = Vec::new();

        let runs = run(&mut self.session, generation)?;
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

        archive.confirm(&new_tests)?;
        Ok(runs)
    }
}

/// Runs tests on the build with distances.
fn run(guided: &mut Session, tests: &[Offspring]) -> Result<Vec<Option<GuidedRun>>> {
    let sequences: Vec<Sequence> = tests.iter().map(Offspring::sequence).collect();
    let observations = guided.observe(&sequences.as_slice())?.into_iter();

    let as_run = |(observation, test): (Option<Observation>, &Offspring)| {
        Some(GuidedRun::new(observation?, test.fuel))
    };
    Ok(observations.zip(tests).map(as_run).collect())
}
