//! The tests that can judge mutants: those that behave the same every time.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use model::coverage::{GoalSet, Matrix};
use model::error::Result;

use crate::build::Build;
use crate::engine::{BuiltTask, stability};
use crate::replay::{Mode, Observation, Subset, TestSource};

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

/// Finds the tests that behave on the `mutated` build as they do on the `ordinary` one, whose
/// `matrix` this is, also with other addresses and other contents in uninitialised memory.
pub fn find(
    built: &BuiltTask,
    ordinary: &Build,
    mutated: &Build,
    tests: &dyn TestSource,
    matrix: &Matrix,
) -> Result<Vec<Reference>> {
    let results = matrix.rows.iter().map(|row| &row.test);
    let ended: Vec<_> = results.filter(|test| !test.ending.is_cut_off()).collect();
    let tests = Subset {
        source: tests,
        tests: ended.iter().map(|test| test.index).collect(),
    };
    let mut references: Vec<Option<Reference>> = ended.iter().map(|_| None).collect();

    built
        .session(&[mutated], Mode::CAPTURED)
        .run_to_end(&tests, |nth, observation| {
            let before = ended[nth];
            let ends_alike = observation.ending == before.ending
                && observation.exit_status == before.exit_status;
            references[nth] = ends_alike.then(|| Reference::new(before.index, &observation));
        })?;

    for (build, mode) in [
        (ordinary, Mode::CAPTURED),
        (mutated, stability::perturbed(Mode::CAPTURED)),
    ] {
        built
            .session(&[build], mode)
            .run_to_end(&tests, |nth, observation| {
                references[nth].take_if(|known| known.behaviour != Behaviour::of(&observation));
            })?;
    }
    Ok(references.into_iter().flatten().collect())
}
