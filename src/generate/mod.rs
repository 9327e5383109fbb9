//! The generator: a many-objective search for tests that cover the open goals.

mod breeding;
mod genes;
mod population;
mod run;
mod variation;

use std::cell::OnceCell;
use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use instrument::Guided;

use crate::build::{Build, Executable};
use crate::coverage::{GoalSet, Scoring};
use crate::engine::recorder::goals_of;
use crate::engine::{Built, Engine};
use crate::protocol::{CLASS_DOUBLE, CLASS_FLOAT};
use crate::replay::{Mode, Session};
use crate::suite::Inputs;
use crate::support::error::Result;
use crate::support::stop::Stop;
use breeding::{Breeder, FUEL, Offspring};
use genes::Number;
use population::{Individual, Population};
use run::Run;
use variation::Variation;

/// Fuel ends a test long before this, unless it sleeps or spends its time in a library.
const TIME_LIMIT: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Strategy {
    /// Many-objective search, guided by branch distances
    Search,
    /// Random tests, as a baseline
    Random,
}

/// A task, built to report distances.
pub struct Subject<'a> {
    build: &'a Build,
    guided: Guided,
    executable: Executable,
}

impl<'a> Subject<'a> {
    pub fn new(engine: &Engine, built: &'a Built) -> Result<Self> {
        let build = built.first()?;
        let guided = build.program.guide(&engine.options.criterion);
        let executable = engine.builder(&built.task).rewritten(
            build,
            &guided.text,
            1,
            run::guide_bytes(guided.choices.len()),
        )?;
        Ok(Subject {
            build,
            guided,
            executable,
        })
    }
}

pub struct Search<'a> {
    subject: &'a Subject<'a>,
    scoring: Scoring,
    guided: Session<'a>,
    plain: Session<'a>,
    /// The ordinary build, with other contents in uninitialised memory.
    poisoned: Session<'a>,
    population: Population<'a>,
    breeder: Breeder,
    /// For each goal, the shortest test that covers it on the ordinary build.
    archive: Vec<Option<Rc<Individual>>>,
    pub covered: GoalSet,
    pub executions: u64,
}

impl<'a> Search<'a> {
    pub fn new(engine: &'a Engine, subject: &'a Subject, seed: u64) -> Self {
        let Subject {
            build,
            guided,
            executable,
        } = subject;
        let session = |executable, poison| {
            let mut replay = engine.replay(
                &[executable],
                0,
                &|_| Ok(Default::default()),
                Mode {
                    poison,
                    ..Mode::default()
                },
            );
            replay.limits.time = replay.limits.time.into_iter().chain([TIME_LIMIT]).min();
            Session::new(replay)
        };
        let constants = build
            .program
            .constants()
            .iter()
            .filter_map(|text| Number::parse(text))
            .collect();
        let has_reals = executable
            .input_functions()
            .any(|function| matches!(function.class, CLASS_FLOAT | CLASS_DOUBLE));
        Search {
            subject,
            scoring: engine.options.scoring,
            guided: session(executable, None),
            plain: session(&build.executable, None),
            poisoned: session(&build.executable, Some(0xa5)),
            population: Population::new(&build.goals, guided),
            breeder: Breeder::new(
                Variation::new(seed, constants, has_reals),
                2 * guided.choices.len(),
            ),
            archive: vec![None; build.goals.kept.len()],
            covered: GoalSet::default(),
            executions: 0,
        }
    }

    /// Every goal has a test that would count in the competition.
    pub fn is_done(&self) -> bool {
        self.executions > 0
            && self
                .archive
                .iter()
                .all(|test| test.as_ref().is_some_and(|test| !test.rank().0))
    }

    /// Starts from the tests of a suite.
    pub fn seed(&mut self, tests: &[Inputs]) -> Result<()> {
        let genes = |inputs: &Inputs| {
            inputs
                .iter()
                .map(|text| Number::parse(text).unwrap_or(Number::Integer(0)).into())
                .collect()
        };
        tests.chunks(64).try_for_each(|tests| {
            self.evaluate(
                tests
                    .iter()
                    .map(|inputs| Offspring::new(genes(inputs), 256 * FUEL))
                    .collect(),
            )
        })
    }

    /// One generation, of at most `most` tests.
    pub fn advance(&mut self, strategy: Strategy, most: u64) -> Result<()> {
        let mut generation = match strategy {
            Strategy::Search => self.breeder.generation(&mut self.population),
            Strategy::Random => {
                let variation = &mut self.breeder.variation;
                // A few may run for long.
                (0..96)
                    .map(|_| {
                        Offspring::new(
                            variation.blind(),
                            FUEL << (variation.random.u32(..).trailing_zeros() * 2 / 3).min(14),
                        )
                    })
                    .collect()
            }
        };
        generation.truncate(most.try_into().unwrap_or(usize::MAX));
        self.evaluate(generation)
    }

    fn run(&mut self, tests: &[Offspring]) -> Result<Vec<Option<Run>>> {
        let observations = self.guided.run_encoded(
            tests
                .iter()
                .map(|test| genes::encode(&test.genes, test.focus, test.fuel))
                .collect(),
        )?;
        Ok(observations
            .into_iter()
            .zip(tests)
            .map(|(observation, test)| Some(Run::new(observation?, test.fuel)))
            .collect())
    }

    fn evaluate(&mut self, generation: Vec<Offspring>) -> Result<()> {
        let mut news = Vec::new();
        for (run, child) in self.run(&generation)?.into_iter().zip(&generation) {
            let Some(run) = run else { continue };
            self.executions += 1;
            let (made, model) = (OnceCell::new(), self.subject.executable.model);
            let test = || {
                made.get_or_init(|| Individual::of(&child.genes, &run, model))
                    .clone()
            };
            let length = run.used().min(child.genes.len());
            let is_new = run.has_ended()
                && self.population.admit(
                    &run,
                    child.focus,
                    &test,
                    length,
                    &mut self.breeder.variation.random,
                );
            news.extend(is_new.then(test));
            self.breeder.learn(child, &run, is_new, &self.population);
        }
        self.confirm(&news)
    }

    /// Only the ordinary build says what a test covers.
    fn confirm(&mut self, tests: &[Rc<Individual>]) -> Result<()> {
        if tests.is_empty() {
            return Ok(());
        }
        let texts: Vec<Inputs> = tests.iter().map(|test| genes::texts(&test.genes)).collect();
        let again = self.poisoned.run(&texts)?;
        for ((observation, again), test) in
            self.plain.run(&texts)?.into_iter().zip(again).zip(tests)
        {
            let counts =
                |ending: crate::Ending| self.scoring.counts(ending) && !ending.is_cut_off();
            let Some(observation) = observation.filter(|observation| counts(observation.ending))
            else {
                continue;
            };
            let goals = goals_of(self.subject.build, &observation);
            test.is_flaky
                .set(again.is_some_and(|again| goals_of(self.subject.build, &again) != goals));
            for goal in goals.iter() {
                if self.archive[goal]
                    .as_ref()
                    .is_none_or(|known| test.rank() <= known.rank())
                {
                    self.archive[goal] = Some(test.clone());
                }
            }
            self.covered.add(&goals);
        }
        self.population.update_objectives(&self.covered);
        Ok(())
    }

    /// Takes out inputs, then makes values zero, for as long as the test takes the same outcomes.
    fn minimised(&mut self, mut test: Rc<Individual>) -> Result<Rc<Individual>> {
        for round in 0..10 {
            let (length, removes) = (test.genes.len(), round < 8);
            let sizes = std::iter::successors(Some(length.div_ceil(2)), |size| {
                (*size > 1).then_some(size / 2)
            })
            .filter(|&size| size > 0 && removes);
            let chunks = sizes.flat_map(|size| {
                (0..length)
                    .step_by(size)
                    .rev()
                    .map(move |start| start..length.min(start + size))
            });
            let shorter =
                chunks.map(|chunk| [&test.genes[..chunk.start], &test.genes[chunk.end..]].concat());
            let zeroed = (0..length)
                .rev()
                .filter(|&at| !removes && test.genes[at].value.real() != 0.0)
                .map(|at| {
                    let mut genes = test.genes.clone();
                    genes[at..]
                        .iter_mut()
                        .take(if round == 8 { length } else { 1 })
                        .for_each(|gene| gene.value = Number::Integer(0));
                    genes
                });
            let tries: Vec<Offspring> = shorter
                .chain(zeroed)
                .take(24)
                .map(|genes| Offspring::new(genes, test.steps.saturating_mul(2).max(FUEL)))
                .collect();
            let keeps = |run: &Run| {
                run.is_clean() >= test.is_clean
                    && run.has_ended()
                    && test
                        .taken
                        .iter()
                        .all(|&outcome| run.nearness(outcome).is_taken())
            };
            let runs = self.run(&tries)?;
            let kept = runs.iter().zip(&tries).filter_map(|(run, shorter)| {
                Some(Individual::of(
                    &shorter.genes,
                    run.as_ref().filter(|run| keeps(run))?,
                    self.subject.executable.model,
                ))
            });
            let zeros = |test: &Individual| {
                test.genes
                    .iter()
                    .filter(|gene| gene.value.real() == 0.0)
                    .count()
            };
            if let Some(best) =
                kept.min_by_key(|test| (test.rank(), std::cmp::Reverse(zeros(test))))
            {
                test = best;
            }
        }
        Ok(test)
    }

    /// The archive's tests, made as short as there is time for.
    pub fn finish(mut self, hurry: &Stop) -> Result<Vec<Inputs>> {
        fn distinct<'a>(tests: impl Iterator<Item = &'a Rc<Individual>>) -> Vec<Rc<Individual>> {
            let mut seen = HashSet::new();
            tests
                .filter(|test| seen.insert(Rc::as_ptr(test)))
                .cloned()
                .collect()
        }
        let is_quick = |test: &Rc<Individual>| test.steps <= 4 * FUEL && test.genes.len() <= 4096;
        let mut stones = distinct(self.population.stones());
        stones.retain(is_quick);
        self.confirm(&stones)?;
        for test in distinct(self.archive.iter().flatten())
            .into_iter()
            .filter(is_quick)
            .take_while(|_| !hurry.requested())
        {
            let shorter = self.minimised(test)?;
            self.confirm(&[shorter])?;
        }
        // A program without goals is covered by any test, but not by none.
        let tests = distinct(
            self.archive.iter().flatten().chain(
                self.population
                    .stones()
                    .take(usize::from(self.archive.is_empty())),
            ),
        );
        Ok(tests.iter().map(|test| genes::texts(&test.genes)).collect())
    }
}
