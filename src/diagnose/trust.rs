//! Names the tests whose results rest on chance or on undefined behaviour.

use std::collections::BTreeMap;

use crate::build::{Build, Variant};
use crate::coverage::{GoalSet, Matrix, Row};
use crate::engine::recorder::goals_of;
use crate::engine::{Built, Engine};
use crate::replay::{Ending, Flow, Mode, Observation, Replay};
use crate::report::Suspect;
use crate::suite::Tests;
use crate::support::error::{Error, Result};
use crate::support::text;

/// Ordinary runs find zeros in fresh memory. These give a large positive number and a negative one.
const POISONS: [u8; 3] = [0x5a, 0xa5, 0x01];

/// The measured tests of one backend, to be run again in other ways.
pub struct Audit<'a> {
    engine: &'a Engine,
    built: &'a Built,
    tests: &'a Tests<'a>,
    build: &'a Build,
    rows: Vec<&'a Row>,
}

impl<'a> Audit<'a> {
    pub fn new(
        engine: &'a Engine,
        built: &'a Built,
        tests: &'a Tests,
        build: &'a Build,
        matrix: &'a Matrix,
    ) -> Self {
        Audit {
            engine,
            built,
            tests,
            build,
            rows: matrix
                .rows
                .iter()
                .filter(|row| !row.test.ending.is_cut_off())
                .collect(),
        }
    }

    /// Runs each test once, and notes the reasons that `judge` gives.
    fn pass(
        &self,
        build: &Build,
        mode: Mode,
        found: &mut BTreeMap<usize, String>,
        judge: impl Fn(&Row, &Observation) -> Option<String> + Sync,
    ) -> Result<()> {
        let inputs = |nth: usize| self.tests.inputs(self.rows[nth].test.index);
        let executables = [&build.executable];
        let replay: Replay = self
            .engine
            .replay(&executables, self.rows.len(), &inputs, mode);
        replay.run(&mut |_, nth, observation| {
            if let Some(reason) = (observation.ending != Ending::Unfinished)
                .then(|| judge(self.rows[nth], &observation))
                .flatten()
            {
                found.entry(nth).or_insert(reason);
            }
            Flow::Continue
        })?;
        self.engine.stop.check()
    }

    fn suspects(&self, found: BTreeMap<usize, String>) -> Vec<Suspect> {
        found
            .into_iter()
            .map(|(nth, reason)| Suspect {
                test: self.rows[nth].test.name.to_string(),
                reason,
            })
            .collect()
    }

    fn change(&self, before: &GoalSet, after: &GoalSet) -> Option<String> {
        let goal = before
            .iter()
            .chain(after.iter())
            .find(|&goal| before.contains(goal) != after.contains(goal))?;
        let (verb, goal) = (
            if before.contains(goal) {
                "loses"
            } else {
                "gains"
            },
            &self.build.goals.kept[goal],
        );
        Some(format!(
            "{verb} the {} at {}",
            goal.kind,
            goal.position
                .in_program(&self.built.task.program.to_string_lossy())
        ))
    }

    /// The tests whose coverage changes with the contents of uninitialised memory or with addresses.
    /// Local variables are sure to be filled only with `rebuilds`, which costs two compiles.
    pub fn flaky(&self, rebuilds: bool) -> Result<Vec<Suspect>> {
        // Older compilers cannot fill local variables. The stack is filled in any case.
        let mut filled = Vec::new();
        for variant in [Variant::Poisoned, Variant::Zeroed]
            .into_iter()
            .filter(|_| rebuilds)
        {
            match self
                .engine
                .builder(&self.built.task)
                .rebuild(self.build, variant)
            {
                Err(Error::Input(_)) => {}
                other => filled.push(other?),
            }
        }
        let mut found = BTreeMap::new();
        let passes = POISONS
            .iter()
            .map(|&byte| (self.build, byte))
            .chain(filled.iter().map(|build| (build, POISONS[1])));
        for (build, byte) in passes {
            self.pass(
                build,
                Mode {
                    poison: Some(byte),
                    ..Mode::default()
                },
                &mut found,
                |row, observation| {
                    // A crash takes the test's coverage with it in the competition.
                    let counts = |ending| crate::Scoring::Testcov.counts(ending);
                    let ending = (counts(row.test.ending) != counts(observation.ending))
                        .then(|| format!("ends with {}", observation.ending.words()));
                    let change = self
                        .change(&row.goals, &goals_of(self.build, observation))
                        .or(ending)?;
                    Some(format!(
                        "{change} with other addresses and other contents in uninitialised memory"
                    ))
                },
            )?;
        }
        Ok(self.suspects(found))
    }

    /// The tests on which AddressSanitizer or UndefinedBehaviorSanitizer reports.
    pub fn undefined_behaviour(&self) -> Result<Vec<Suspect>> {
        let build = self
            .engine
            .builder(&self.built.task)
            .rebuild(self.build, Variant::Sanitized)?;
        let mut found = BTreeMap::new();
        self.pass(
            &build,
            Mode {
                sanitize: true,
                capture: true,
                ..Mode::default()
            },
            &mut found,
            |_, observation| {
                // A sanitizer leaves through `_exit`; words that the program prints and survives are not its.
                matches!(observation.ending, Ending::ImmediateExit | Ending::Signal)
                    .then(|| finding(&String::from_utf8_lossy(&observation.output)))?
            },
        )?;
        Ok(self.suspects(found))
    }
}

fn finding(output: &str) -> Option<String> {
    output.lines().rev().find_map(|line| {
        if let Some((place, what)) = line.split_once(": runtime error: ") {
            // The column is that of the text with probes.
            let place = place.rsplit_once(':').map_or(place, |(place, _)| place);
            return Some(text::shortened(&format!("{what} at {place}"), 300));
        }
        let kind = line.split_once("ERROR: AddressSanitizer: ")?.1;
        Some(format!(
            "AddressSanitizer: {}",
            text::shortened(kind.split(" on ").next()?, 100)
        ))
    })
}
