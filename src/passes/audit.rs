//! Names the tests whose results rest on chance or on undefined behaviour.

use std::collections::BTreeMap;

use model::coverage::{GoalSet, Matrix, Row, Scoring};
use model::error::Result;
use model::report::Suspect;

use super::sanitizers::Fault;
use crate::build::{Build, Purpose};
use crate::engine::{BuiltTask, stability};
use crate::replay::{Mode, Observation, Subset, TestSource};

/// How hard to look for flaky tests.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FlakyCheck {
    /// Fill the stack and the heap before the test starts. Earlier calls may overwrite that.
    Quick,
    /// Also have the compiler fill each local variable, which costs two more builds.
    Thorough,
}

/// The suspicious tests by their index, each with the reason.
pub type Suspicions = BTreeMap<usize, String>;

/// The measured tests of one backend, to be run again in other ways.
pub struct Audit<'a> {
    built: &'a BuiltTask,
    build: &'a Build,
    /// The rows of the tests that came to their end, and those tests.
    rows: Vec<&'a Row>,
    tests: Subset<'a>,
}

impl<'a> Audit<'a> {
    /// `matrix` is what `tests` did on `build`.
    pub fn new(
        built: &'a BuiltTask,
        tests: &'a dyn TestSource,
        build: &'a Build,
        matrix: &'a Matrix,
    ) -> Self {
        let ended = matrix
            .rows
            .iter()
            .filter(|row| !row.test.ending.is_cut_off());
        let rows: Vec<&Row> = ended.collect();
        let tests = Subset {
            source: tests,
            tests: rows.iter().map(|row| row.test.index).collect(),
        };

        Audit {
            built,
            build,
            rows,
            tests,
        }
    }

    /// The suspicions as a report has them.
    pub fn suspects(&self, suspicions: Suspicions) -> Vec<Suspect> {
        let suspect = |(test, reason)| Suspect {
            test: self.tests.source.name(test).to_string(),
            reason,
        };
        suspicions.into_iter().map(suspect).collect()
    }

    /// The tests whose coverage changes with the contents of uninitialised memory or with addresses.
    pub fn flaky(&self, check: FlakyCheck) -> Result<Suspicions> {
        let mut filled = Vec::new();
        if check == FlakyCheck::Thorough {
            for purpose in [Purpose::PatternInLocals, Purpose::ZeroInLocals] {
                filled.extend(self.built.try_rebuild(self.build, purpose)?);
            }
        }

        // Random addresses add combinations of bits that the perturbations lack.
        let ordinary_passes = stability::perturbations().map(|mode| (self.build, mode));
        let filled_passes = filled
            .iter()
            .map(|build| (build, stability::perturbed(Mode::ORDINARY)));

        let mut suspicions = Suspicions::new();
        for (build, mode) in ordinary_passes.chain(filled_passes) {
            self.run_again(build, mode, &mut suspicions, |row, observation| {
                let change = self.change(row, observation)?;
                Some(format!(
                    "{change} with other addresses and other contents in uninitialised memory"
                ))
            })?;
        }
        Ok(suspicions)
    }

    /// The tests on which AddressSanitizer or UndefinedBehaviorSanitizer reports.
    pub fn undefined_behaviour(&self) -> Result<Suspicions> {
        let build = self.built.rebuild(self.build, Purpose::Sanitizers)?;

        let mut suspicions = Suspicions::new();
        self.run_again(&build, Mode::CAPTURED, &mut suspicions, |_, observation| {
            Fault::of(observation).map(describe)
        })?;
        Ok(suspicions)
    }

    /// Runs each test once, and notes the first reason that `judge` gives for it.
    fn run_again(
        &self,
        build: &Build,
        mode: Mode,
        suspicions: &mut Suspicions,
        judge: impl Fn(&Row, &Observation) -> Option<String> + Sync,
    ) -> Result<()> {
        let mut session = self.built.session(&[build], mode);

        session.run_to_end(&self.tests, |nth, observation| {
            let row = self.rows[nth];
            if let Some(reason) = judge(row, &observation) {
                suspicions.entry(row.test.index).or_insert(reason);
            }
        })
    }

    /// How a second run differs from the first in what it would score, if it does.
    fn change(&self, first: &Row, second: &Observation) -> Option<String> {
        let (before, after) = (
            &first.goals,
            GoalSet::from_iter(second.goals(&self.build.goals)),
        );

        if let Some(changed) = stability::changed_goal(before, &after, false) {
            let verb = if before.contains(changed) {
                "loses"
            } else {
                "gains"
            };
            let goal = &self.build.goals.kept[changed];
            let place = goal
                .position
                .in_program(&self.built.task.program.to_string_lossy());
            return Some(format!("{verb} the {} at {place}", goal.kind));
        }

        // In the competition, a crash takes the test's coverage with it.
        let counts = |ending| Scoring::Testcov.counts(ending);
        (counts(first.test.ending) != counts(second.ending))
            .then(|| format!("ends with {}", second.ending.words()))
    }
}

/// What a sanitizer has found, with the place if it names one.
fn describe(fault: Fault) -> String {
    match fault.stack.first() {
        Some(place) => format!("{} at {}:{}", fault.description, place.file, place.line),
        None => fault.description,
    }
}
