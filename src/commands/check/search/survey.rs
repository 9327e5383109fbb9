//! Runs the tests of a search under the sanitizers, and sorts them by what they may show.

use std::collections::BTreeMap;
use std::time::Duration;

use indexmap::IndexMap;
use model::coverage::GoalSet;
use model::error::Result;
use model::suite::Inputs;

use super::effort::{EffortMeter, SearchEffort};
use super::model_checking::{self, SearchProgress};
use super::runner::{REPORTED, Runner};
use crate::commands::check::definition::Claims;
use crate::passes::sanitizers::{Fault, FaultKind};
use crate::replay::{Mode, Observation, Session};
use crate::search::Exploration;

/// The effort is looked at after this many tests under the sanitizers.
const BATCH: usize = 8;
/// The survey ends after this many rounds in a row without a test that is new.
const IDLE_ROUNDS: usize = 6;
/// This many tests are kept for each suspicion, in case the first is not confirmed.
const SUSPECTS: usize = 3;
const FIRST_CLEAN_TESTS: usize = 24;

/// The suspicious tests of a task.
#[derive(Default)]
pub struct Survey {
    /// Whether any test reached the error function.
    pub reaches_error: bool,
    /// Tests that reached it under the sanitizers too, and so before any fault.
    pub error_tests: Vec<Inputs>,
    /// For each kind of fault, the tests by the [spot](Fault::spot) at which they have it. The
    /// spots are in the order of their discovery, which stays when lines move.
    pub faulty_tests: BTreeMap<FaultKind, IndexMap<String, Vec<Inputs>>>,
    /// Tests that ended without a fault, each with the goals that it reached under the sanitizers.
    /// They are the first few, and every later one that reached a new goal.
    pub clean_tests: Vec<(Inputs, GoalSet)>,
    goals_of_clean_tests: GoalSet,
}

impl Survey {
    /// Gives half of the `effort` to covering goals, and the rest to the sanitizers. CBMC comes on top,
    /// as do the `given` tests.
    pub fn take(
        runner: &Runner,
        exploration: &mut Exploration,
        claims: &Claims,
        effort: SearchEffort,
        given: &[Inputs],
    ) -> Result<Survey> {
        let mut surveyor = Surveyor {
            runner,
            ordinary: runner.built.lone_session(runner.ordinary, Mode::ORDINARY),
            sanitized: runner.built.lone_session(runner.sanitized, REPORTED),
            meter: EffortMeter::for_half_of(effort, exploration),
            survey: Survey::default(),
        };

        surveyor.try_each(given)?;

        loop {
            exploration.advance()?;
            runner.built.stop().check()?;

            let is_complete = exploration.covers_every_goal() || exploration.reads_nothing();
            if is_complete || surveyor.meter.is_used_up(exploration) {
                break;
            }
        }

        // The sanitizers get their half even if the last generation was slow.
        surveyor.meter = EffortMeter::for_half_of(effort, exploration);
        surveyor.try_all(exploration)?;
        surveyor.try_unfinished(exploration.unfinished(), effort.scale() / 10)?;

        let reached = SearchProgress {
            error: surveyor.survey.reaches_error,
            goals: &surveyor.survey.goals_of_clean_tests,
        };
        let suggested = model_checking::suggestions(runner.built, claims, reached, effort)?;
        surveyor.try_each(&suggested)?;
        Ok(surveyor.survey)
    }
}

struct Surveyor<'a> {
    runner: &'a Runner<'a>,
    ordinary: Session<'a>,
    sanitized: Session<'a>,
    meter: EffortMeter,
    survey: Survey,
}

impl Surveyor<'_> {
    /// Tries the best tests, and then variants and further generations by turns.
    fn try_all(&mut self, exploration: &mut Exploration) -> Result<()> {
        let mut others = Vec::new();
        let mut idle_rounds = 0;

        for round in 0.. {
            let tests = exploration.only_new([exploration.best_tests(), others].concat());
            idle_rounds = if tests.is_empty() { idle_rounds + 1 } else { 0 };
            self.try_tests(tests, exploration)?;

            let is_complete = exploration.reads_nothing() || idle_rounds == IDLE_ROUNDS;
            if is_complete || self.meter.is_used_up(exploration) {
                break;
            }

            others = match round % 3 {
                2 => exploration.advance()?,
                _ => exploration.vary()?,
            };
        }
        Ok(())
    }

    /// Runs tests under the sanitizers while there is time, first those that crash or reach the
    /// error without them.
    fn try_tests(&mut self, tests: Vec<Inputs>, exploration: &Exploration) -> Result<()> {
        let runs = self.ordinary.observe(&tests.as_slice())?;
        self.runner.built.stop().check()?;

        let mut ranked = Vec::new();
        for (test, run) in tests.into_iter().zip(runs.into_iter().flatten()) {
            self.meter.count(&run);
            self.survey.reaches_error |= run.hit_error();
            if !run.ending.is_cut_off() {
                ranked.push((!run.hit_error() && !Fault::may_have_ended(&run), test));
            }
        }
        ranked.sort_by_key(|(is_plain, _)| *is_plain);
        let tests: Vec<Inputs> = ranked.into_iter().map(|(_, test)| test).collect();

        for batch in tests.chunks(BATCH) {
            let runs = self.sanitized.observe(&batch)?;
            self.runner.built.stop().check()?;

            for (test, run) in batch.iter().zip(runs.iter().flatten()) {
                self.meter.count(run);
                self.survey.record(test, run, self.runner);
            }
            if self.meter.is_used_up(exploration) {
                break;
            }
        }
        Ok(())
    }

    /// Runs tests under the sanitizers, however much of the effort is left.
    fn try_each(&mut self, tests: &[Inputs]) -> Result<()> {
        for test in tests {
            let run = self.sanitized.observe_one(test)?;
            self.survey.record(test, &run, self.runner);
        }
        Ok(())
    }

    /// Gives tests that may never end a short time, as a fault may come early in an endless loop.
    fn try_unfinished(&mut self, tests: &[Inputs], time: Duration) -> Result<()> {
        let session = self
            .runner
            .built
            .lone_session(self.runner.sanitized, REPORTED);
        let mut session = session.with_time_limit(time / tests.len().max(1) as u32);

        for test in tests {
            let run = session.observe_one(test)?;
            self.survey.record(test, &run, self.runner);
        }
        Ok(())
    }
}

impl Survey {
    /// Takes in what a test did under the sanitizers.
    fn record(&mut self, test: &Inputs, run: &Observation, runner: &Runner) {
        if run.hit_error() {
            self.reaches_error = true;
            keep_shortest(&mut self.error_tests, test);
        }

        if let Some(fault) = runner.fault_of(test, run) {
            let by_spot = self.faulty_tests.entry(fault.kind).or_default();
            keep_shortest(by_spot.entry(fault.spot).or_default(), test);
        } else if !run.ending.is_cut_off() && !Fault::may_have_ended(run) {
            self.record_clean(test, runner.goals(run));
        }
    }

    fn record_clean(&mut self, test: &Inputs, goals: GoalSet) {
        let known = self.goals_of_clean_tests.len();
        self.goals_of_clean_tests.add(&goals);

        if self.clean_tests.len() < FIRST_CLEAN_TESTS || self.goals_of_clean_tests.len() > known {
            self.clean_tests.push((test.clone(), goals));
        }
    }
}

/// Small values count as short, as huge ones often show only the limits of the machine.
fn keep_shortest(suspects: &mut Vec<Inputs>, test: &Inputs) {
    suspects.push(test.clone());
    suspects.sort_by_key(|test| test.iter().map(str::len).sum::<usize>());
    suspects.truncate(SUSPECTS);
}
