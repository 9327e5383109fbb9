//! One build with the mutants in it, and the verdict on each.

use instrument::Mutant;
use model::error::{Error, Result};
use model::report::Report;
use model::report::mutants::{Fate, MutantResult, Mutants};
use model::suite::Tests;
use model::support::text;

use super::references;
use super::trials::{MutantTrial, Thoroughness, Trials};
use crate::build::{Build, Purpose, Sample};
use crate::engine::BuiltTask;
use crate::passes::audit::Audit;

/// How many mutants are built beyond those that are wanted, as the compiler may drop some.
const SPARE_MUTANTS: usize = 32;
/// The factor by which a sample grows if the compiler has kept too few of it.
const GROWTH: usize = 8;

/// What a suite did to the mutants.
pub struct Judgement {
    pub mutants: Mutants,
    /// For each mutant, the tests that were seen to kill it.
    pub killers: Vec<Vec<usize>>,
}

/// One program with the mutants in it. It can serve many suites.
pub struct Schemata {
    build: Build,
    /// The mutants to try, in the order of the text.
    mutants: Vec<Mutant>,
}

impl Schemata {
    /// Builds the mutants with the task's first backend.
    pub fn new(built: &BuiltTask, sample: &Sample) -> Result<Schemata> {
        let wanted = sample.most.unwrap_or(usize::MAX);
        let mut most = sample
            .most
            .map(|most| most.saturating_add(most / 4 + SPARE_MUTANTS));

        loop {
            let purpose = Purpose::Mutants(Sample { most, ..*sample });
            let mut build = built.rebuild(built.first()?, purpose)?;
            let mut mutants = std::mem::take(&mut build.legend.mutants);

            // The compiler drops the mutants in dead code, and those on the arithmetic of pointers.
            let kept_slots = &build.executable.facts.kept_slots;
            mutants.retain(|mutant| kept_slots.binary_search(&mutant.slot).is_ok());

            if mutants.len() >= wanted || most.is_none_or(|most| most >= build.legend.mutant_count)
            {
                mutants.sort_by_key(|mutant| mutant.slot);
                mutants.truncate(wanted);
                mutants.sort_by_key(|mutant| (mutant.position.clone(), mutant.id));
                return Ok(Schemata { build, mutants });
            }
            most = most.map(|most| most.saturating_mul(GROWTH));
        }
    }

    /// Tries a suite on the mutants. `report` is the suite's own on `built`.
    pub fn judge(
        &self,
        built: &BuiltTask,
        tests: &Tests,
        report: &Report,
        thoroughness: Thoroughness,
    ) -> Result<Judgement> {
        let ordinary = built.first()?;
        let matrix = report.matrix_of(ordinary.backend).ok_or(Error::Stopped)?;
        let audit = Audit::new(built, tests, ordinary, matrix);
        let references = references::find(&audit, ordinary, &self.build)?;

        let slots = self.mutants.iter().map(|mutant| mutant.slot);
        let trials = Trials {
            built,
            build: &self.build,
            tests,
            references: &references,
            thoroughness,
        };
        let trials = trials.run(slots)?;

        let name = |test: usize| tests.list[test].name.to_string();
        let is_reference = |test: &usize| {
            references
                .binary_search_by_key(test, |known| known.test)
                .is_ok()
        };
        let unstable = (0..tests.list.len()).filter(|test| !is_reference(test));
        let results = self
            .mutants
            .iter()
            .zip(&trials)
            .map(|(mutant, trial)| self.result(mutant, trial, &name));

        Ok(Judgement {
            mutants: Mutants::new(results.collect(), unstable.map(name).collect()),
            killers: trials
                .iter()
                .map(|trial| trial.killers(thoroughness))
                .collect(),
        })
    }

    fn result(
        &self,
        mutant: &Mutant,
        trial: &MutantTrial,
        name: &dyn Fn(usize) -> String,
    ) -> MutantResult {
        let lines = self.build.program.diff(mutant);
        let [before, after] = lines.map(|line| text::shortened(&line, 200));

        let (fate, test) = match trial.first_kill() {
            Some((test, fate)) => (fate, Some(name(test))),
            None if trial.was_reached() => (Fate::Survived, None),
            None => (Fate::NotReached, None),
        };
        MutantResult {
            id: mutant.id,
            operator: mutant.operator,
            function: mutant.function.clone(),
            position: mutant.position.clone(),
            before,
            after,
            fate,
            test,
        }
    }
}
