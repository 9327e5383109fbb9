//! Names the tests whose results rest on chance or on undefined behaviour.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use model::backend::Backend;
use model::coverage::{GoalSet, Matrix, Row};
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

/// The ways in which tests are run again to tell the flaky ones. Their builds are made once.
pub struct Perturbations {
    check: FlakyCheck,
    /// For each backend, the builds that fill local variables.
    filled: [OnceLock<Vec<Build>>; Backend::ALL.len()],
}

impl Perturbations {
    pub fn new(check: FlakyCheck) -> Perturbations {
        let filled = Default::default();
        Perturbations { check, filled }
    }

    /// Whether [`Perturbations::of`] has nothing more to build.
    pub fn is_ready_for(&self, build: &Build) -> bool {
        self.check == FlakyCheck::Quick || self.filled[build.backend as usize].get().is_some()
    }

    /// Each way for the tests of a build, as a build and a mode.
    pub fn of<'a>(&'a self, built: &BuiltTask, build: &'a Build) -> Result<Vec<(&'a Build, Mode)>> {
        let filled = &self.filled[build.backend as usize];
        if !self.is_ready_for(build) {
            let mut builds = Vec::new();
            for purpose in [Purpose::PatternInLocals, Purpose::ZeroInLocals] {
                builds.extend(built.try_rebuild(build, purpose)?);
            }
            filled.get_or_init(|| builds);
        }

        // Random addresses add combinations of bits that the perturbations lack.
        let filled = filled.get().into_iter().flatten();
        let with_filled = filled.map(|build| (build, stability::perturbed(Mode::ORDINARY)));
        let with_ordinary = stability::perturbations().map(|mode| (build, mode));
        Ok(with_ordinary.chain(with_filled).collect())
    }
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
    pub fn flaky(&self, perturbations: &Perturbations) -> Result<Suspicions> {
        let mut suspicions = Suspicions::new();
        for (build, mode) in perturbations.of(self.built, self.build)? {
            self.run_again(build, mode, |row, observation| {
                if let Some(change) = self.change(row, &observation) {
                    let reason = format!(
                        "{change} with other addresses and other contents in uninitialised memory"
                    );
                    suspicions.entry(row.test.index).or_insert(reason);
                }
            })?;
        }
        Ok(suspicions)
    }

    /// The tests on which AddressSanitizer or UndefinedBehaviorSanitizer reports.
    pub fn undefined_behaviour(&self) -> Result<Suspicions> {
        let build = self.built.rebuild(self.build, Purpose::Sanitizers)?;

        let mut suspicions = Suspicions::new();
        self.run_again(&build, Mode::CAPTURED, |row, observation| {
            if let Some(fault) = Fault::of(&observation) {
                suspicions.insert(row.test.index, describe(fault));
            }
        })?;
        Ok(suspicions)
    }

    /// Runs each test once, and hands over what it does beside its earlier row.
    pub fn run_again(
        &self,
        build: &Build,
        mode: Mode,
        mut receive: impl FnMut(&Row, Observation) + Send,
    ) -> Result<()> {
        let mut session = self.built.session(&[build], mode);
        session.run_to_end(&self.tests, |nth, again| receive(self.rows[nth], again))
    }

    /// How a second run differs from the first in what it would score, if it does.
    fn change(&self, first: &Row, second: &Observation) -> Option<String> {
        let goals = GoalSet::from_iter(second.goals(&self.build.goals));
        if let Some(changed) = stability::changed_goal(&first.goals, &goals, false) {
            let is_gained = goals.contains(changed);
            let verb = if is_gained { "gains" } else { "loses" };
            let goal = &self.build.goals.kept[changed];
            let program = self.built.task.program.to_string_lossy();
            let place = goal.position.in_program(&program);
            return Some(format!("{verb} the {} at {place}", goal.kind));
        }

        stability::changed_ending(first.test.ending, second.ending)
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
