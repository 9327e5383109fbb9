//! Names the tests whose results rest on chance or on undefined behaviour.

use std::collections::BTreeMap;

use super::sanitizers::Fault;
use crate::build::{Build, Purpose};
use crate::coverage::{GoalSet, Matrix, Row, Scoring};
use crate::engine::{Built, Engine};
use crate::replay::{Addresses, Layout, Mode, Observation, Subset, TestSource};
use crate::report::Suspect;
use crate::support::error::{Error, Result};

/// The bytes that uninitialised memory is filled with. Ordinary runs find zeros there, and these
/// give a large positive number, a negative one and a small one.
const POISONS: [u8; 3] = [0x5a, 0xa5, 0x01];

/// How hard to look for flaky tests.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FlakyCheck {
    /// Fill the stack and the heap before the test starts. Earlier calls may overwrite that.
    Quick,
    /// Also have the compiler fill each local variable, which costs two more builds.
    Thorough,
}

/// The suspicious tests by their index, each with the reason.
pub type Findings = BTreeMap<usize, String>;

/// The measured tests of one backend, to be run again in other ways.
pub struct Audit<'a> {
    engine: &'a Engine,
    built: &'a Built,
    build: &'a Build,
    /// The rows of the tests that came to their end, and those tests.
    rows: Vec<&'a Row>,
    tests: Subset<'a>,
}

impl<'a> Audit<'a> {
    /// `matrix` is what `tests` did on `build`.
    pub fn new(
        engine: &'a Engine,
        built: &'a Built,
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
            engine,
            built,
            build,
            rows,
            tests,
        }
    }

    /// Findings as a report has them.
    pub fn suspects(&self, findings: Findings) -> Vec<Suspect> {
        let suspect = |(test, reason)| Suspect {
            test: self.tests.source.name(test).to_string(),
            reason,
        };
        findings.into_iter().map(suspect).collect()
    }

    /// The tests whose coverage changes with the contents of uninitialised memory or with addresses.
    pub fn flaky(&self, check: FlakyCheck) -> Result<Findings> {
        let filled = match check {
            FlakyCheck::Quick => Vec::new(),
            FlakyCheck::Thorough => self.builds_with_filled_locals()?,
        };

        // The layouts change every single bit of an address, and chance adds other combinations.
        let poisoned = |byte| Mode::ORDINARY.poisoned(byte);
        let layouts = POISONS.into_iter().zip(Layout::ALL);
        let ordinary_passes =
            layouts.map(|(byte, layout)| (self.build, poisoned(byte).at(Addresses::Moved(layout))));
        let filled_passes = filled.iter().map(|build| (build, poisoned(POISONS[1])));

        let mut findings = Findings::new();
        for (build, mode) in ordinary_passes.chain(filled_passes) {
            self.run_again(build, mode, &mut findings, |row, observation| {
                let change = self.change(row, observation)?;
                Some(format!(
                    "{change} with other addresses and other contents in uninitialised memory"
                ))
            })?;
        }
        Ok(findings)
    }

    /// The tests on which AddressSanitizer or UndefinedBehaviorSanitizer reports.
    pub fn undefined_behaviour(&self) -> Result<Findings> {
        let build = self
            .engine
            .rebuild(&self.built.task, self.build, Purpose::Sanitizers)?;

        let mut findings = Findings::new();
        self.run_again(&build, Mode::CAPTURED, &mut findings, |_, observation| {
            Fault::of(observation).map(describe)
        })?;
        Ok(findings)
    }

    /// Older compilers cannot fill local variables, and give no such build.
    fn builds_with_filled_locals(&self) -> Result<Vec<Build>> {
        let mut builds = Vec::new();
        for purpose in [Purpose::PatternInLocals, Purpose::ZeroInLocals] {
            match self.engine.rebuild(&self.built.task, self.build, purpose) {
                Err(Error::Input(_)) => {}
                build => builds.push(build?),
            }
        }
        Ok(builds)
    }

    /// Runs each test once, and notes the first reason that `judge` gives for it.
    fn run_again(
        &self,
        build: &Build,
        mode: Mode,
        findings: &mut Findings,
        judge: impl Fn(&Row, &Observation) -> Option<String> + Sync,
    ) -> Result<()> {
        let mut session = self.engine.session(&[build], mode);

        session.run_to_end(&self.tests, |nth, observation| {
            let row = self.rows[nth];
            if let Some(reason) = judge(row, &observation) {
                findings.entry(row.test.index).or_insert(reason);
            }
        })
    }

    /// How a second run differs from the first in what it would score, if it does.
    fn change(&self, first: &Row, second: &Observation) -> Option<String> {
        let (before, after) = (
            &first.goals,
            GoalSet::from_iter(second.goals(&self.build.goals)),
        );

        let mut either = before.iter().chain(after.iter());
        if let Some(changed) = either.find(|&goal| before.contains(goal) != after.contains(goal)) {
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
