//! The guided search: run a generation on the build with distances, and learn from it.

use std::cell::OnceCell;
use std::rc::Rc;

use model::coverage::GoalSet;
use model::error::Result;
use model::stop::Stop;
use strum::{Display, EnumMessage, VariantArray};

use super::archive::{Archive, TIME_LIMIT, distinct};
use super::breeding::{Breeder, FUEL, Offspring};
use super::doubts::Doubts;
use super::genes::{Gene, Sequence};
use super::guided_run::GuidedRun;
use super::minimising::minimise;
use super::population::{Individual, Population};
use super::sampling::Endings;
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
    sessions: Sessions<'a>,
    population: Population<'a>,
    breeder: Breeder,
    /// For each outcome, whether a test that is known to be stable takes it.
    is_trusted: Vec<bool>,
    doubts: Doubts,
    executions: u64,
}

impl<'a> Search<'a> {
    /// `guided` is the `ordinary` build's program, built for distances.
    pub fn new(built: &'a BuiltTask, ordinary: &'a Build, guided: &'a Build, seed: u64) -> Self {
        let session = |mode| built.lone_session(guided, mode).with_time_limit(TIME_LIMIT);
        let outcomes = 2 * guided.legend.choices.len();

        Search {
            sessions: Sessions {
                ordinary: session(Mode::ORDINARY),
                traced: session(Mode::TRACED),
            },
            population: Population::new(guided),
            breeder: Breeder::new(Variation::new(seed, ordinary), outcomes),
            is_trusted: vec![false; outcomes],
            doubts: Doubts::new(outcomes),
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
    pub fn advance(&mut self, most: u64, archive: &mut Archive) -> Result<()> {
        let mut generation = self.breed(archive);
        generation.truncate(most.try_into().unwrap_or(usize::MAX));
        self.evaluate(&generation, archive).map(drop)
    }

    /// Runs a batch of random tests.
    pub fn sample(&mut self, batch: &[Offspring], archive: &mut Archive) -> Result<Endings> {
        let runs = self.evaluate(batch, archive)?;
        let runs = || runs.iter().flatten();

        Ok(Endings {
            lacks_inputs: runs().any(GuidedRun::wants_more_inputs),
            cut_off: runs().filter(|run| !run.has_ended()).count() as u64,
        })
    }

    /// Learns which elites are stable, now that the archive has become wary.
    pub fn audit_elites(&mut self, archive: &mut Archive) -> Result<()> {
        let elites = distinct(self.elites());
        elites
            .chunks(64)
            .try_for_each(|some| self.confirm(some, archive))
    }

    fn confirm(&mut self, tests: &[Rc<Individual>], archive: &mut Archive) -> Result<()> {
        archive.confirm(tests)?;

        for test in tests.iter().filter(|test| test.rank().is_doubtful) {
            self.breeder.plan_shorter_runs(test);
        }

        // A flaky test that comes here has fewer doubts than the elites, so the search goes on from it.
        for test in tests
            .iter()
            .filter(|test| test.is_audited.get() && test.is_clean)
        {
            self.population.replace_flaky_elites(test);
            for &outcome in test.taken.iter().filter(|_| !test.is_flaky.get()) {
                self.is_trusted[outcome as usize] = true;
            }
        }
        Ok(())
    }

    /// Whether a run is worth an audit, as it takes outcomes for which no stable test is known.
    fn may_be_stable(&mut self, run: &GuidedRun) -> bool {
        let outcomes = run.taken().map(|outcome| outcome as usize);
        let doubts = Vec::from_iter(outcomes.filter(|&outcome| !self.is_trusted[outcome]));
        run.is_clean() && self.doubts.is_worth_trying(&doubts)
    }

    /// The tests of the next generation.
    pub fn breed(&mut self, archive: &Archive) -> Vec<Offspring> {
        self.aim(archive.covered(), &archive.unreachable());
        self.offspring()
    }

    /// Aims at the goals that are neither `covered` nor `ignored`.
    pub fn aim(&mut self, covered: &GoalSet, ignored: &GoalSet) {
        self.population.update_objectives(covered, ignored);
    }

    /// The tests of the next generation, for the goals that are aimed at.
    pub fn offspring(&mut self) -> Vec<Offspring> {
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
                let shorter = minimise(test, model, |tries| self.sessions.run(tries))?;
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

        let runs = self.sessions.run(generation)?;
        for (run, child) in runs.iter().zip(generation) {
            let Some(run) = run else { continue };
            self.executions += 1;

            // Most runs are of no use, so the individual is made only when it is needed.
            let made = OnceCell::new();
            let individual =
                || Rc::clone(made.get_or_init(|| Individual::of(&child.genes, run, model)));

            let length = run.used().min(child.genes.len());
            let random = &mut self.breeder.variation.random;
            let is_news = self
                .population
                .admit(run, child.focus, &individual, length, random);
            if archive.is_wary() && self.may_be_stable(run) || is_news {
                new_tests.push(individual());
            }
            self.breeder.learn(child, run, is_news, &self.population);
        }

        self.confirm(&new_tests, archive)?;
        Ok(runs)
    }
}

/// The sessions on the build with distances.
struct Sessions<'a> {
    ordinary: Session<'a>,
    /// A traced session runs one test at a time, so it gets only the tests that need a trace.
    traced: Session<'a>,
}

impl Sessions<'_> {
    fn run(&mut self, tests: &[Offspring]) -> Result<Vec<Option<GuidedRun>>> {
        let mut runs = run(&mut self.ordinary, tests)?;

        for (first, test) in runs.iter_mut().zip(tests.chunks(1)) {
            if first.as_ref().is_some_and(GuidedRun::needs_trace) {
                *first = run(&mut self.traced, test)?.pop().flatten();
            }
        }
        Ok(runs)
    }
}

fn run(guided: &mut Session, tests: &[Offspring]) -> Result<Vec<Option<GuidedRun>>> {
    let sequences: Vec<Sequence> = tests.iter().map(Offspring::sequence).collect();
    let observations = guided.observe(&sequences.as_slice())?.into_iter();

    let as_run = |(observation, test): (Option<Observation>, &Offspring)| {
        Some(GuidedRun::new(observation?, test.fuel))
    };
    Ok(observations.zip(tests).map(as_run).collect())
}
