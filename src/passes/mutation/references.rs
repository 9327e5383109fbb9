//! The tests that can judge mutants: those that behave the same every time.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use model::coverage::GoalSet;
use model::error::Result;

use crate::build::Build;
use crate::engine::stability;
use crate::passes::audit::Audit;
use crate::replay::{Mode, Observation};

/// The factor by which a mutant may be slower than the original.
const SLOWDOWN: u32 = 10;
/// The time that a mutant always gets.
const LEAST_TIME: Duration = Duration::from_millis(50);

/// A hash of all that can be seen of a run from outside.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Behaviour(u64);

impl Behaviour {
    pub fn of(observation: &Observation) -> Behaviour {
        let mut hasher = DefaultHasher::new();
        observation.ending.hash(&mut hasher);
        observation.exit_status.hash(&mut hasher);
        observation.signal.hash(&mut hasher);
        observation.output.hash(&mut hasher);
        observation.hit_error().hash(&mut hasher);

        Behaviour(hasher.finish())
    }
}

/// A test, with what it does when no mutant is switched on.
pub struct Reference {
    pub test: usize,
    pub behaviour: Behaviour,
    /// The time that it may take with a mutant.
    pub limit: Duration,
    /// The slots of the mutants that it comes to.
    pub reached: GoalSet,
}

impl Reference {
    fn new(test: usize, observation: &Observation) -> Reference {
        // Each limit needs a session of its own, so they are rounded up to a few.
        let multiple = (observation.cpu * SLOWDOWN).div_duration_f64(LEAST_TIME);
        let limit = LEAST_TIME * (multiple.ceil() as u32).next_power_of_two();

        Reference {
            test,
            behaviour: Behaviour::of(observation),
            limit,
            reached: observation.slots_hit().collect(),
        }
    }
}

/// Finds the tests that behave on the `mutated` build as they do on the `ordinary` one, which the
/// audit is of, also with other addresses and other contents in uninitialised memory.
pub fn find(audit: &Audit, ordinary: &Build, mutated: &Build) -> Result<Vec<Reference>> {
    let mut references = BTreeMap::new();
    audit.run_again(mutated, Mode::CAPTURED, |row, again| {
        let first = &row.test;
        if again.ending == first.ending && again.exit_status == first.exit_status {
            references.insert(first.index, Reference::new(first.index, &again));
        }
    })?;

    for (build, mode) in [
        (ordinary, Mode::CAPTURED),
        (mutated, stability::perturbed(Mode::CAPTURED)),
    ] {
        audit.run_again(build, mode, |row, again| {
            let known = references.get(&row.test.index);
            if known.is_some_and(|known| known.behaviour != Behaviour::of(&again)) {
                references.remove(&row.test.index);
            }
        })?;
    }
    Ok(references.into_values().collect())
}
