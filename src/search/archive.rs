//! The best test for each goal. Only a run on the ordinary build puts a test here.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use model::coverage::{GoalSet, Proved};
use model::error::Result;
use model::suite::Inputs;

use super::genes::Gene;
use super::population::{Individual, Rank};
use crate::build::Build;
use crate::engine::{BuiltTask, stability};
use crate::passes::audit::Perturbations;
use crate::replay::{Mode, Observation, Session, Subset};

/// Fuel ends a test long before this time, unless it sleeps or spends its time in a library.
pub const TIME_LIMIT: Duration = Duration::from_secs(3);

pub struct Archive<'a> {
    pub build: &'a Build,
    built: &'a BuiltTask,
    ordinary: Session<'a>,
    /// With other contents in uninitialised memory. An audit adds the sessions after the first.
    perturbed: Vec<Session<'a>>,
    has_met_flaky: bool,
    is_wary: bool,
    best: Vec<Option<Rc<Individual>>>,
    covered: GoalSet,
    proved: Proved<usize>,
    /// The tests that were the first to cover some goal, and have not been asked for yet.
    news: Vec<Vec<Gene>>,
}

fn session<'a>(built: &'a BuiltTask, build: &'a Build, mode: Mode) -> Session<'a> {
    built.lone_session(build, mode).with_time_limit(TIME_LIMIT)
}

impl<'a> Archive<'a> {
    pub fn new(built: &'a BuiltTask, build: &'a Build) -> Self {
        Archive {
            build,
            built,
            ordinary: session(built, build, Mode::ORDINARY),
            perturbed: vec![session(built, build, stability::perturbed(Mode::ORDINARY))],
            has_met_flaky: false,
            is_wary: false,
            best: vec![None; build.goals.kept.len()],
            covered: GoalSet::default(),
            proved: Proved::default(),
            news: Vec::new(),
        }
    }

    pub fn covered(&self) -> &GoalSet {
        &self.covered
    }

    pub fn unreachable(&self) -> GoalSet {
        self.proved.standing().collect()
    }

    pub fn add_unreachable(&mut self, goals: &GoalSet) {
        self.proved.add(goals.iter());
        self.proved.confront(|&goal| self.covered.contains(goal));
    }

    /// Whether every goal that can be reached has a test that would count in the competition.
    pub fn is_complete(&self) -> bool {
        let is_settled = |(goal, test): (usize, &Option<Rc<Individual>>)| match test {
            Some(test) => !test.rank().is_doubtful,
            None => self.proved.stands(&goal),
        };
        self.best.iter().enumerate().all(is_settled)
    }

    pub fn test_of(&self, goal: usize) -> Option<&Rc<Individual>> {
        self.best[goal].as_ref()
    }

    /// Whether a test of this rank would be the best for a goal.
    pub fn would_improve(&self, goal: usize, rank: Rank) -> bool {
        self.test_of(goal).is_none_or(|known| rank < known.rank())
    }

    /// Each of its tests once.
    pub fn tests(&self) -> Vec<Rc<Individual>> {
        distinct(self.best.iter().flatten())
    }

    pub fn take_news(&mut self) -> Vec<Vec<Gene>> {
        std::mem::take(&mut self.news)
    }

    /// Whether a run ends in a way in which its goals count.
    pub fn counts(&self, run: &Observation) -> bool {
        self.built.scoring.counts(run.ending) && !run.ending.is_cut_off()
    }

    /// Whether an audit has been made in a program with flaky tests. Each new test then gets one.
    pub fn is_wary(&self) -> bool {
        self.is_wary
    }

    /// The tests that have had only the one quick check for flakiness.
    pub fn unaudited(&self) -> Vec<Rc<Individual>> {
        let tests = self.best.iter().flatten();
        distinct(tests.filter(|test| !test.is_audited.get()))
    }

    /// Checks the tests as those of the finished suite will be, so that there is time to replace flaky ones.
    pub fn audit(&mut self, perturbations: &'a Perturbations) -> Result<()> {
        if self.perturbed.len() == 1 {
            for (build, mode) in perturbations.of(self.built, self.build)? {
                self.perturbed.push(session(self.built, build, mode));
            }
        }

        // A stable test may cover a goal for which a shorter, flaky one was kept.
        let tests = self.tests();
        self.check(&self.unaudited(), true)?;
        self.is_wary = self.has_met_flaky;
        if self.is_wary {
            self.confirm(&tests)?;
        }
        Ok(())
    }

    /// Runs tests on the ordinary build, and keeps each for the goals that it is the best to cover.
    pub fn confirm(&mut self, tests: &[Rc<Individual>]) -> Result<()> {
        self.check(tests, self.is_wary)
    }

    fn check(&mut self, tests: &[Rc<Individual>], is_audit: bool) -> Result<()> {
        if tests.is_empty() {
            return Ok(());
        }
        let (inputs, writing): (Vec<Inputs>, Vec<Duration>) = tests.iter().map(written).unzip();
        let mut runs = self.ordinary.observe(&inputs.as_slice())?;
        for run in &mut runs {
            run.take_if(|run| !self.counts(run));
        }

        let sessions = if is_audit { self.perturbed.len() } else { 1 };
        let mut stable = Subset {
            source: &inputs.as_slice(),
            tests: Vec::from_iter((0..tests.len()).filter(|&test| runs[test].is_some())),
        };
        for session in &mut self.perturbed[..sessions] {
            let mut again = session.observe(&stable)?.into_iter();
            stable.tests.retain(|&test| {
                let both = runs[test].as_ref().zip(again.next().flatten());
                both.is_none_or(|(first, second)| !differ(self.build, first, &second))
            });
        }

        for (nth, (test, run)) in tests.iter().zip(&runs).enumerate() {
            let Some(run) = run else { continue };
            if stable.tests.binary_search(&nth).is_err() {
                test.is_flaky.set(true);
                self.has_met_flaky = true;
            }
            test.is_audited.set(test.is_audited.get() || is_audit);
            // Reading a test's inputs for a run takes about twice as long as writing them.
            test.time.set(run.wall + 2 * writing[nth]);
            self.keep(test, &goals_of(self.build, run));
        }
        Ok(())
    }

    fn keep(&mut self, test: &Rc<Individual>, goals: &GoalSet) {
        for goal in goals.iter() {
            let is_no_better = |known: &Rc<Individual>| test.rank() <= known.rank();
            if self.test_of(goal).is_none_or(is_no_better) {
                self.best[goal] = Some(test.clone());
            }
        }

        if self.covered.add(goals) > 0 {
            self.news.push(test.genes.clone());
            self.proved.confront(|&goal| goals.contains(goal));
        }
    }
}

/// The inputs of a test, and the time that it took to write them.
fn written(test: &Rc<Individual>) -> (Inputs, Duration) {
    let started = Instant::now();
    (test.inputs(), started.elapsed())
}

fn goals_of(build: &Build, run: &Observation) -> GoalSet {
    run.goals(&build.goals).collect()
}

/// Whether a second run shows that a test is flaky.
fn differ(build: &Build, first: &Observation, second: &Observation) -> bool {
    let [before, after] = [first, second].map(|run| goals_of(build, run));

    second.has_ended()
        && (stability::changed_goal(&before, &after, false).is_some()
            || stability::changed_ending(first.ending, second.ending))
}

/// Each individual once, in the order of first appearance.
pub fn distinct<'a>(tests: impl Iterator<Item = &'a Rc<Individual>>) -> Vec<Rc<Individual>> {
    let mut seen = HashSet::new();
    tests
        .filter(|test| seen.insert(Rc::as_ptr(test)))
        .cloned()
        .collect()
}
