//! One thread's part of a generation. Each thread searches on its own, and they exchange the tests that
//! cover something new.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use model::coverage::GoalSet;
use model::error::{Error, Result};
use model::suite::Inputs;
use model::support::parallel::lock;

use super::archive::Archive;
use super::genes::{self, Gene};
use super::guided::{Search, Strategy};
use super::population::Rank;
use super::schedule::Schedule;
use super::turns::{Method, Turns};
use super::walk::Walk;
use crate::build::{Build, Purpose};
use crate::engine::BuiltTask;

/// What all islands share.
pub struct SearchState<'a> {
    /// The task, with a stop at the end of the search.
    pub searching: BuiltTask,
    /// The task, with a slightly later stop, so that the last tests are still archived.
    pub archiving: BuiltTask,
    pub ordinary: &'a Build,
    pub schedule: &'a Schedule,
    pub strategy: Strategy,
    /// The most runs of all islands together.
    pub most_executions: Option<u64>,
    pub exchange: Exchange,
}

/// What one island makes, and the others use.
#[derive(Default)]
pub struct Exchange {
    /// The build with distances. `None` means that there was no time to build.
    pub guided: OnceLock<Option<Build>>,
    pub unreachable: OnceLock<GoalSet>,
    /// The tests that have covered something new, each with the number of its island.
    tests: Mutex<Vec<(usize, Vec<Gene>)>>,
    pub executions: AtomicU64,
    is_complete: AtomicBool,
}

/// An island's best tests.
pub struct Finds {
    pub tests: Vec<(Rank, Inputs)>,
    /// For each goal, the index of its test.
    pub test_of_goal: Vec<Option<usize>>,
}

pub struct Island<'a> {
    /// The first island also builds and proves for all.
    number: usize,
    seed: u64,
    shared: &'a SearchState<'a>,
    archive: Archive<'a>,
    walk: Option<Walk<'a>>,
    search: Option<Search<'a>>,
    turns: Turns,
    /// The number of the exchange's tests that it has seen.
    received: usize,
    last_gain: Instant,
    /// The number of the archive's tests and the time that they take, as of the last gain.
    suite_cost: (usize, Duration),
}

impl<'a> Island<'a> {
    pub fn new(number: usize, seed: u64, shared: &'a SearchState<'a>) -> Self {
        let walks = Walk::suits(shared.ordinary) || !shared.schedule.affords_guided_build(0.7);

        Island {
            number,
            seed,
            shared,
            archive: Archive::new(&shared.archiving, shared.ordinary),
            walk: walks.then(|| Walk::new(&shared.searching, shared.ordinary, seed)),
            search: None,
            turns: Turns::default(),
            received: 0,
            last_gain: Instant::now(),
            suite_cost: (0, Duration::ZERO),
        }
    }

    /// Searches from some given tests until nothing is left to find, or no time or run is left.
    pub fn run(mut self, given: &[Inputs]) -> Result<Finds> {
        self.prepare()?;
        self.take_in(&Vec::from_iter(given.iter().map(genes::of_texts)))?;

        // Even a search that starts too late makes a few runs.
        loop {
            self.advance()?;
            self.exchange()?;
            if self.is_over() {
                return self.finish();
            }
            self.prepare()?;
        }
    }

    fn runs_left(&self) -> u64 {
        let made = self.shared.exchange.executions.load(Ordering::Relaxed);
        self.shared
            .most_executions
            .map_or(u64::MAX, |most| most.saturating_sub(made))
    }

    fn is_over(&self) -> bool {
        let SearchState {
            exchange,
            schedule,
            searching,
            ..
        } = self.shared;
        if self.archive.is_complete() {
            exchange.is_complete.store(true, Ordering::Relaxed);
        }

        let (tests, replay) = self.suite_cost;
        exchange.is_complete.load(Ordering::Relaxed)
            || self.runs_left() == 0
            || searching.context.stop.requested()
            || schedule.is_search_over(tests, replay)
            || self.walk.is_none() && matches!(exchange.guided.get(), Some(None))
    }

    /// Makes or takes up the build with distances and the proofs, once they are due.
    fn prepare(&mut self) -> Result<()> {
        let SearchState {
            exchange, schedule, ..
        } = self.shared;
        self.walk.take_if(|walk| walk.has_given_up());
        let has_stalled = self.number == 0 && schedule.has_stalled(self.last_gain);

        // A slow build waits for as long as the walk gains without it.
        let is_worth_it =
            schedule.affords_guided_build(0.1) || has_stalled && schedule.affords_guided_build(0.7);
        if exchange.guided.get().is_none()
            && (self.walk.is_none() || self.number == 0 && is_worth_it)
        {
            self.build_guided()?;
        } else if has_stalled && exchange.unreachable.get().is_none() {
            let unreachable = self.shared.prove(schedule.time_for_proofs());
            exchange.unreachable.get_or_init(|| unreachable);
        }

        if let Some(unreachable) = exchange.unreachable.get() {
            self.archive.add_unreachable(unreachable);
        }
        if let (None, Some(Some(guided))) = (&self.search, exchange.guided.get()) {
            // Where a function reports no distances, only the walk sees which goals a test reaches.
            if self.walk.is_none() && !guided.legend.plain_functions.is_empty() {
                let SearchState {
                    searching,
                    ordinary,
                    ..
                } = self.shared;
                self.walk = Some(Walk::new(searching, ordinary, self.seed));
            }

            let mut search = Search::new(
                &self.shared.searching,
                self.shared.ordinary,
                guided,
                self.seed,
            );
            let known = self
                .archive
                .tests()
                .into_iter()
                .map(|test| test.genes.clone());
            search.take_in(&Vec::from_iter(known), &mut self.archive)?;

            self.search = Some(search);
            self.last_gain = Instant::now();
        }
        Ok(())
    }

    /// Islands that need the build meanwhile wait for it.
    fn build_guided(&self) -> Result<()> {
        let SearchState {
            searching,
            ordinary,
            exchange,
            ..
        } = self.shared;
        let mut failure = None;

        exchange.guided.get_or_init(|| {
            let build = searching.rebuild(ordinary, Purpose::Distances);
            build.map_err(|error| failure = Some(error)).ok()
        });
        match failure {
            None | Some(Error::Stopped) => Ok(()),
            Some(error) => Err(error),
        }
    }

    fn executions(&self) -> u64 {
        let of_walk = self.walk.as_ref().map_or(0, Walk::executions);
        of_walk + self.search.as_ref().map_or(0, Search::executions)
    }

    /// Runs one generation, of the method whose turn it is.
    fn advance(&mut self) -> Result<()> {
        let (started, most) = (Instant::now(), self.runs_left());
        let (executions, covered) = (self.executions(), self.archive.covered().len());

        let method = match (&mut self.walk, &mut self.search) {
            (Some(walk), search) if search.is_none() || self.turns.next() == Method::Walk => {
                walk.advance(self.shared.strategy, most, &mut self.archive)?;
                Method::Walk
            }
            (_, Some(search)) => {
                search.advance(self.shared.strategy, most, &mut self.archive)?;
                Method::Guided
            }
            (_, None) => return Ok(()),
        };

        // A search that must repeat measures its work in runs, and any other by the clock.
        let runs = self.executions() - executions;
        let work = match self.shared.most_executions {
            Some(_) => runs as f64,
            None => started.elapsed().as_secs_f64(),
        };
        let gain = self.archive.covered().len() - covered;
        if self.search.is_some() {
            self.turns.record(method, work, gain);
        }

        self.shared
            .exchange
            .executions
            .fetch_add(runs, Ordering::Relaxed);
        if self.number == 0 {
            let (covered, total) = (
                self.archive.covered().len(),
                self.shared.ordinary.goals.kept.len(),
            );
            self.shared
                .searching
                .context
                .progress("goals", covered, total, None);
        }

        // What the walk has found is an elite for the guided search too.
        let news = self.archive.take_news();
        if let (Method::Walk, Some(search)) = (method, &mut self.search) {
            search.take_in(&news, &mut self.archive)?;
        }
        self.publish(news);
        Ok(())
    }

    fn publish(&mut self, news: Vec<Vec<Gene>>) {
        if !news.is_empty() {
            self.note_gain();
            let mut all = lock(&self.shared.exchange.tests);
            all.extend(news.into_iter().map(|genes| (self.number, genes)));
        }
    }

    fn note_gain(&mut self) {
        let tests = self.archive.tests();
        self.suite_cost = (tests.len(), tests.iter().map(|test| test.time.get()).sum());
        self.last_gain = Instant::now();
    }

    /// Takes in what the other islands have found since the last time.
    fn exchange(&mut self) -> Result<()> {
        let all = lock(&self.shared.exchange.tests);
        let of_others = all[self.received..]
            .iter()
            .filter(|(island, _)| *island != self.number);
        let tests: Vec<Vec<Gene>> = of_others.map(|(_, genes)| genes.clone()).collect();
        self.received = all.len();
        drop(all);

        self.take_in(&tests)
    }

    fn take_in(&mut self, tests: &[Vec<Gene>]) -> Result<()> {
        match (&mut self.search, &mut self.walk) {
            _ if tests.is_empty() => {}
            (Some(search), _) => search.take_in(tests, &mut self.archive)?,
            (None, Some(walk)) => walk.evaluate(tests, &mut self.archive)?,
            (None, None) => {}
        }

        // The others have these tests already.
        if !self.archive.take_news().is_empty() {
            self.note_gain();
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Finds> {
        // If the runs ended the search, a bound on the time would make the result depend on the machine.
        let hurry = match self.runs_left() {
            0 => self.shared.searching.context.stop.clone(),
            _ => self
                .shared
                .schedule
                .stop_for_shortening(&self.shared.searching.context.stop),
        };
        if let Some(search) = &mut self.search {
            search.shorten(&mut self.archive, &hurry)?;
        }

        let mut tests = self.archive.tests();
        let goals = 0..self.shared.ordinary.goals.kept.len();
        if goals.is_empty() {
            // A program without goals is covered by any test, but not by none.
            tests.extend(self.search.iter().flat_map(Search::elites).next().cloned());
        }

        let index_of: HashMap<_, usize> = tests.iter().map(Rc::as_ptr).zip(0..).collect();
        let test_of = |goal| {
            index_of
                .get(&Rc::as_ptr(self.archive.test_of(goal)?))
                .copied()
        };
        Ok(Finds {
            test_of_goal: goals.map(test_of).collect(),
            tests: tests
                .iter()
                .map(|test| (test.rank(), genes::texts(&test.genes)))
                .collect(),
        })
    }
}

impl SearchState<'_> {
    /// The goals that are proved unreachable, by the flow graph alone if Frama-C gets no time. The
    /// proofs only save work, so a failure just gives none.
    pub fn prove(&self, time: Option<Duration>) -> GoalSet {
        self.searching
            .unreachable(self.ordinary, time)
            .unwrap_or_default()
    }
}

/// The best test of any island for each goal, each once.
pub fn best_of(mut all: Vec<Finds>) -> Vec<Inputs> {
    let goals = all.first().map_or(0, |finds| finds.test_of_goal.len());
    if all.len() == 1 || goals == 0 {
        return all
            .swap_remove(0)
            .tests
            .into_iter()
            .map(|(_, inputs)| inputs)
            .collect();
    }

    let best_for = |goal: usize| {
        let of_island =
            |(island, finds): (usize, &Finds)| Some((island, finds.test_of_goal[goal]?));
        let each = all.iter().enumerate().filter_map(of_island);
        each.min_by_key(|&(island, test)| all[island].tests[test].0)
    };
    let chosen: BTreeSet<(usize, usize)> = (0..goals).filter_map(best_for).collect();
    chosen
        .into_iter()
        .map(|(island, test)| all[island].tests[test].1.clone())
        .collect()
}
