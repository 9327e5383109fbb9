//! Runs a search. Each thread is an island that searches on its own, and the islands exchange the tests
//! that cover something new.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use model::diagnostic::Code;
use model::error::{Error, Result};
use model::suite::Inputs;
use model::suite::value::InputFunction;
use model::support::parallel::{join, lock};

use super::archive::Archive;
use super::genes::{self, Gene};
use super::guided::{Search, Strategy};
use super::islands::Islands;
use super::population::{Individual, Rank};
use super::sampling::{Endings, INPUTS_OF_A_RUN, Sampler};
use super::turns::{Method, Turns};
use super::walk::Walk;
use crate::build::Build;

/// An island audits its tests after so many runs, and then whenever its runs have doubled.
const FIRST_AUDIT: u64 = 512;

/// An island's best test for each goal. A test that serves several goals is shared.
type Finds = Vec<Option<Arc<(Rank, Inputs)>>>;

impl Islands<'_> {
    /// Runs `count` islands from some given tests, and returns their best tests.
    pub fn search(&self, count: usize, seed: u64, given: &[Inputs]) -> Result<Vec<Inputs>> {
        let run = |number: usize| {
            let seed = seed.wrapping_add((number as u64) << 32);
            Island::new(number, seed, self).run(given)
        };
        let finds: Result<Vec<Finds>> = std::thread::scope(|scope| {
            let threads = Vec::from_iter((0..count).map(|number| scope.spawn(move || run(number))));
            threads.into_iter().map(join).collect()
        });
        let found = best_of(&finds?);

        let is_interrupted = self.searching.stop().signal().is_some();
        if found.is_empty() && self.lacks_guided_build() && !is_interrupted {
            let advice = "the build for the search alone needs more than --time, so nothing was found; give more";
            self.searching.context.warn(Code::Incomplete, advice);
        }
        Ok(found)
    }
}

/// The best test of any island for each goal, each once.
fn best_of(all: &[Finds]) -> Vec<Inputs> {
    let best_for = |goal: usize| {
        let tests = all.iter().filter_map(|finds| finds[goal].as_ref());
        tests.min_by_key(|test| test.0)
    };

    let mut seen = HashSet::new();
    let best = (0..all.first().map_or(0, Vec::len)).filter_map(best_for);
    best.filter(|test| seen.insert(Arc::as_ptr(test)))
        .map(|test| test.1.clone())
        .collect()
}

/// What one generation was.
enum Generation {
    Of(Method),
    Random { inputs: usize, endings: Endings },
}

struct Island<'a> {
    /// The first island also builds and proves for all.
    number: usize,
    seed: u64,
    shared: &'a Islands<'a>,
    archive: Archive<'a>,
    walk: Option<Walk<'a>>,
    search: Option<Search<'a>>,
    turns: Turns,
    sampler: Sampler,
    /// It runs the random tests where the guided search cannot. Their timeouts say nothing of the walk's.
    blind: Walk<'a>,
    /// The number of runs at which the next audit is due.
    next_audit: u64,
    /// The number of the exchange's tests that it has seen.
    received: usize,
    last_gain: Instant,
    was_relieved: bool,
    /// The number of the archive's tests and the time that they take, as of the last gain.
    suite_cost: (usize, Duration),
}

impl<'a> Island<'a> {
    fn new(number: usize, seed: u64, shared: &'a Islands<'a>) -> Self {
        let walks = Walk::suits(shared.ordinary) || !shared.schedule.affords_guided_build(0.7);

        Island {
            number,
            seed,
            shared,
            archive: Archive::new(&shared.archiving, shared.ordinary),
            walk: walks.then(|| Walk::new(&shared.searching, shared.ordinary, seed)),
            search: None,
            turns: Turns::default(),
            sampler: Sampler::new(seed),
            blind: Walk::new(&shared.searching, shared.ordinary, seed),
            next_audit: FIRST_AUDIT,
            received: 0,
            last_gain: Instant::now(),
            was_relieved: false,
            suite_cost: (0, Duration::ZERO),
        }
    }

    /// Searches from some given tests until nothing is left to find, or no time or run is left.
    fn run(mut self, given: &[Inputs]) -> Result<Finds> {
        self.sample_before_slow_build()?;
        self.prepare()?;
        self.take_in(&Vec::from_iter(given.iter().map(genes::of_texts)))?;

        // Even a search that starts too late makes a few runs.
        loop {
            self.advance()?;
            self.exchange()?;
            self.audit_if_due()?;
            if self.is_over() {
                return self.finish();
            }
            self.ask_for_relief()?;
            self.prepare()?;
        }
    }

    /// The build with distances may take longer than was foreseen, and must not leave the suite empty.
    fn sample_before_slow_build(&mut self) -> Result<()> {
        let schedule = self.shared.schedule;
        if self.walk.is_none() && !schedule.affords_guided_build(0.1) {
            let hurry = schedule.brief_stop(self.shared.searching.stop());
            while !hurry.requested() && self.shared.runs_left() > 0 {
                self.advance()?;
            }
        }
        Ok(())
    }

    /// Flaky tests must be known while there is time to replace them, and before the search takes
    /// itself for complete.
    fn audit_if_due(&mut self) -> Result<()> {
        let is_due = self.executions() >= self.next_audit || self.archive.is_complete();
        if !is_due || self.archive.is_wary() {
            return Ok(());
        }
        self.next_audit = 2 * self.executions();

        let tests = self.archive.unaudited();
        let replay = tests.iter().map(|test| test.time.get()).sum();
        if tests.is_empty() || !self.shared.schedule.affords_audit(replay) {
            return Ok(());
        }

        let audited = self.archive.audit(&self.shared.perturbations);
        match (audited, &mut self.search) {
            (Err(Error::Stopped), _) => Ok(()),
            (Ok(()), Some(search)) if self.archive.is_wary() => {
                search.audit_elites(&mut self.archive)
            }
            (audited, _) => audited,
        }
    }

    fn is_over(&self) -> bool {
        let shared = self.shared;
        if self.archive.is_complete() {
            shared.exchange.is_complete.store(true, Ordering::Relaxed);
        }

        let (tests, replay) = self.suite_cost;
        let is_prepared = shared.perturbations.is_ready_for(shared.ordinary);
        shared.exchange.is_complete.load(Ordering::Relaxed)
            || shared.runs_left() == 0
            || shared.searching.stop().requested()
            || shared.schedule.is_search_over(tests, replay, is_prepared)
            || self.walk.is_none() && shared.lacks_guided_build()
    }

    /// Only the first island looks out for a stall.
    fn has_stalled(&self) -> bool {
        self.number == 0 && self.shared.schedule.has_stalled(self.last_gain)
    }

    /// Lets other testers step in if the search has stalled. The first of them comes before the
    /// proofs, which cover nothing, and the others after them.
    fn ask_for_relief(&mut self) -> Result<()> {
        let has_proofs = self.shared.exchange.unreachable.get().is_some();
        let is_due = self.has_stalled() && (!self.was_relieved || has_proofs);
        let Some(relief) = self.shared.relief.filter(|_| is_due) else {
            return Ok(());
        };

        self.was_relieved = true;
        if let Some(seeds) = relief(&self.archive)? {
            let seeds = Vec::from_iter(seeds.iter().map(genes::of_texts));
            self.take_in(&seeds)?;
            self.publish(seeds);
            self.last_gain = Instant::now();
        }
        Ok(())
    }

    /// Makes or takes up the build with distances and the proofs, once they are due.
    fn prepare(&mut self) -> Result<()> {
        let (exchange, schedule) = (&self.shared.exchange, self.shared.schedule);
        self.walk.take_if(|walk| walk.has_given_up());
        let has_stalled = self.has_stalled();

        // A slow build waits for as long as the walk gains without it.
        let is_worth_it =
            schedule.affords_guided_build(0.1) || has_stalled && schedule.affords_guided_build(0.7);
        if exchange.guided.get().is_none()
            && (self.walk.is_none() || self.number == 0 && is_worth_it)
        {
            self.shared.build_guided()?;
        } else if has_stalled {
            self.shared.prove(schedule.time_for_proofs());
        }

        if let Some(unreachable) = exchange.unreachable.get() {
            self.archive.add_unreachable(unreachable);
        }
        match (&self.search, exchange.guided.get()) {
            (None, Some(Some(guided))) => self.start_guided_search(guided),
            _ => Ok(()),
        }
    }

    fn start_guided_search(&mut self, guided: &'a Build) -> Result<()> {
        let searching = &self.shared.searching;

        // Where a function reports no distances, only the walk sees which goals a test reaches.
        if self.walk.is_none() && !guided.legend.plain_functions.is_empty() {
            self.walk = Some(Walk::new(searching, self.shared.ordinary, self.seed));
        }

        let mut search = Search::new(searching, self.shared.ordinary, guided, self.seed);
        let known = Vec::from_iter(self.archive.tests().iter().map(|test| test.genes.clone()));
        search.take_in(&known, &mut self.archive)?;

        self.search = Some(search);
        self.last_gain = Instant::now();
        Ok(())
    }

    fn executions(&self) -> u64 {
        let of_walk = self.walk.as_ref().map_or(0, Walk::executions);
        self.blind.executions() + of_walk + self.search.as_ref().map_or(0, Search::executions)
    }

    /// Runs a batch of random tests.
    fn sample(&mut self) -> Result<Generation> {
        let guided = self.shared.exchange.guided.get().and_then(Option::as_ref);
        let sees_all = guided.is_some_and(|build| build.legend.plain_functions.is_empty());
        let most = self.shared.runs_left();

        // Only the build with distances converts a real number for a call that wants an integer.
        let search = self.search.as_mut().filter(|_| sees_all);
        let mut functions = self.shared.ordinary.executable.input_functions();
        let has_reals = match search {
            Some(_) => functions.any(InputFunction::is_real),
            None => functions.all(InputFunction::is_real),
        };
        let batch = self.sampler.batch(most, has_reals);
        let inputs = batch.iter().map(|test| test.genes.len()).sum();

        let endings = match search {
            Some(search) => search.sample(&batch, &mut self.archive)?,
            None => {
                let tests = Vec::from_iter(batch.into_iter().map(|test| test.genes));
                self.blind.evaluate(&tests, &mut self.archive)?
            }
        };
        Ok(Generation::Random { inputs, endings })
    }

    /// Runs one generation, of the method whose turn it is.
    fn advance(&mut self) -> Result<()> {
        let (started, most) = (Instant::now(), self.shared.runs_left());
        let (executions, covered) = (self.executions(), self.archive.covered().len());
        let guided_runs = |island: &Self| island.search.as_ref().map(Search::executions);
        let guided_runs_before = guided_runs(self);
        let outcomes = |island: &Self| island.search.as_ref().map(|search| search.elites().count());
        let outcomes_before = outcomes(self);

        let searches = self.shared.strategy == Strategy::Search && !self.sampler.is_due();
        let turn = match (&mut self.walk, &mut self.search) {
            (Some(walk), search)
                if searches && (search.is_none() || self.turns.next() == Method::Walk) =>
            {
                walk.advance(most, &mut self.archive)?;
                Generation::Of(Method::Walk)
            }
            (_, Some(search)) if searches => {
                search.advance(most, &mut self.archive)?;
                Generation::Of(Method::Guided)
            }
            _ => self.sample()?,
        };

        // A search that must repeat measures its work in runs, and any other by the clock.
        let runs = self.executions() - executions;
        let work = |inputs: usize| match self.shared.most_executions {
            Some(_) => runs as f64 + (inputs / INPUTS_OF_A_RUN) as f64,
            None => started.elapsed().as_secs_f64(),
        };
        let gain = self.archive.covered().len() - covered;
        match turn {
            Generation::Random { inputs, endings } => {
                self.sampler.record(endings, work(inputs), gain > 0)
            }
            Generation::Of(method) => {
                self.sampler.wait(work(0));
                if self.search.is_some() {
                    self.turns.record(method, work(0), gain);
                }
            }
        }

        let shared = self.shared;
        (shared.exchange.executions).fetch_add(runs, Ordering::Relaxed);
        if self.number == 0 {
            let (covered, total) = (covered + gain, shared.ordinary.goals.kept.len());
            (shared.searching.context).progress("goals", covered, total, None);
        }

        // A search that passes one assumption after another has not stalled, though it covers no goal.
        // On the way to a call such progress hardly ever ends, and CBMC must not wait for that.
        if outcomes(self) > outcomes_before && !self.shared.searching.criterion.is_call() {
            self.last_gain = Instant::now();
        }

        // What was found on the ordinary build is an elite for the guided search too.
        let news = self.archive.take_news();
        if guided_runs(self) == guided_runs_before
            && let Some(search) = &mut self.search
        {
            search.take_in(&news, &mut self.archive)?;
        }
        if let Some(watcher) = self.shared.watcher {
            news.iter()
                .try_for_each(|test| watcher(&genes::texts(test)))?;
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
            (None, Some(walk)) => _ = walk.evaluate(tests, &mut self.archive)?,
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
        let stop = self.shared.searching.stop();
        let hurry = match self.shared.runs_left() {
            0 => stop.clone(),
            _ => self.shared.schedule.brief_stop(stop),
        };
        if let Some(search) = &mut self.search {
            search.shorten(&mut self.archive, &hurry)?;
        }

        let goals = 0..self.shared.ordinary.goals.kept.len();
        let mut tests = Vec::from_iter(goals.map(|goal| self.archive.test_of(goal)));
        if tests.is_empty() {
            // A program without goals is covered by any test, but not by none.
            tests.push(self.search.iter().flat_map(Search::elites).next());
        }

        let mut written = HashMap::new();
        let mut write = |test: &Rc<Individual>| {
            let find = written.entry(Rc::as_ptr(test));
            Arc::clone(find.or_insert_with(|| Arc::new((test.rank(), test.inputs()))))
        };
        Ok(tests.into_iter().map(|test| test.map(&mut write)).collect())
    }
}
