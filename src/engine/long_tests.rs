//! Finds the long tests that can no longer change the score, so that a run need not wait for them.
//!
//! There are three such kinds:
//!
//! - a test that can reach no goal which its backend still lacks;
//! - the tests of a backend that stays behind another, even if they reach all that they can;
//! - a test that has read the same inputs as one that has ended, and so does the same.
//!
//! Quick tests are never left out, so no analysis decides on the goals of a test that ends soon.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};

use instrument::{Criterion, ProbeOptions, Reachability};
use model::coverage::{GoalSet, Score};
use sha2::{Digest, Sha256};

use super::recorder::Recorder;
use crate::build::Build;
use crate::replay::{Advice, Observation, TestSource};

/// A test is long once it has outlasted so many slices, which is about a quarter of a second.
const LONG_SLICES: u32 = 2;
/// A larger program would take too long to analyse while tests are running.
const MOST_ANALYSED_BYTES: usize = 1 << 20;

/// A hash of the inputs that a test has read.
type InputsRead = [u8; 32];

/// A test that has been seen in the middle of its run.
#[derive(Default)]
struct Slow {
    slices: u32,
    inputs_read: Option<InputsRead>,
    /// The goals that it has reached or may still reach. `None` stands for all.
    possible: Option<GoalSet>,
}

impl Slow {
    fn is_long(&self) -> bool {
        self.slices >= LONG_SLICES
    }
}

/// The slow tests of one build.
struct SlowTests<'a> {
    build: &'a Build,
    reachability: OnceCell<Option<Reachability>>,
    running: BTreeMap<usize, Slow>,
    dismissed: HashSet<usize>,
    /// What the long tests that have ended had read by then.
    ended: HashSet<InputsRead>,
}

impl SlowTests<'_> {
    fn possible_goals(&self, observation: &Observation, criterion: &Criterion) -> Option<GoalSet> {
        let Build { program, goals, .. } = self.build;
        if criterion.is_call()
            || goals.kept.is_empty()
            || program.text().len() > MOST_ANALYSED_BYTES
        {
            return None;
        }

        let reachability = self.reachability.get_or_init(|| {
            let options = ProbeOptions::new(criterion.clone(), self.build.backend.dialect());
            Reachability::new(program, program.probe(&options).probes)
        });
        let ahead = reachability
            .as_ref()?
            .ahead(|probe| observation.hit(probe.slot as usize));

        let goals_ahead = ahead
            .iter()
            .filter_map(|probe| goals.covered_by(probe.slot as usize));
        Some(goals_ahead.chain(observation.goals(goals)).collect())
    }

    /// The best score that this build can still come to.
    fn bound(&self, recorder: &Recorder) -> Option<Score> {
        let mut possible = recorder
            .has_seen_every_test()
            .then(|| recorder.covered().clone())?;
        for test in self.running.values() {
            possible.add(test.possible.as_ref()?);
        }
        Some(Score::new(possible.len(), recorder.score().total))
    }

    /// Whether a test can add nothing to what this build has covered.
    fn is_futile(&self, test: &Slow, covered: &GoalSet) -> bool {
        let is_covered = |goals: &GoalSet| goals.iter().all(|goal| covered.contains(goal));
        let is_repeat = test
            .inputs_read
            .is_some_and(|read| self.ended.contains(&read));

        is_repeat || test.possible.as_ref().is_some_and(is_covered)
    }
}

/// Follows the slow tests of one run.
pub struct LongTests<'a> {
    tests: &'a dyn TestSource,
    criterion: &'a Criterion,
    targets: Vec<SlowTests<'a>>,
}

impl<'a> LongTests<'a> {
    pub fn new(builds: &[&'a Build], tests: &'a dyn TestSource, criterion: &'a Criterion) -> Self {
        let target = |&build| SlowTests {
            build,
            reachability: OnceCell::new(),
            running: BTreeMap::new(),
            dismissed: HashSet::new(),
            ended: HashSet::new(),
        };

        LongTests {
            tests,
            criterion,
            targets: builds.iter().map(target).collect(),
        }
    }

    /// Takes in an observation. Says whether it is of a slow test.
    pub fn note(&mut self, target: usize, test: usize, observation: &Observation) -> bool {
        let target = &mut self.targets[target];
        let is_known = target.running.contains_key(&test);
        if observation.has_ended() && !is_known || target.dismissed.contains(&test) {
            return false;
        }

        // Threads may do something else with the same inputs.
        let repeats = !target.build.executable.uses_threads();
        let mut slow = target.running.remove(&test).unwrap_or_default();
        slow.inputs_read = inputs_read(self.tests, test, observation).filter(|_| repeats);

        if observation.has_ended() {
            target
                .ended
                .extend(slow.inputs_read.filter(|_| slow.is_long()));
        } else {
            slow.slices += 1;
            if slow.is_long() {
                slow.possible = target.possible_goals(observation, self.criterion);
            }
            target.running.insert(test, slow);
        }
        true
    }

    /// Says which tests are to be ended, and which can wait. There is a recorder for each build.
    pub fn advise(&mut self, recorders: &[Recorder]) -> Vec<Advice> {
        let mut advice = Vec::new();

        for (number, target) in self.targets.iter_mut().enumerate() {
            let bound = target.bound(&recorders[number]);
            let has_lost = bound.is_some_and(|bound| is_beaten(number, bound, recorders));
            let mut being_read = HashSet::new();

            for (&test, slow) in &target.running {
                if has_lost && slow.is_long() || target.is_futile(slow, recorders[number].covered())
                {
                    target.dismissed.insert(test);
                    advice.push(Advice::Dismiss {
                        target: number,
                        test,
                    });
                } else if slow
                    .inputs_read
                    .is_some_and(|read| !being_read.insert(read))
                {
                    // So far it does what an earlier test does, whose end may make it futile.
                    advice.push(Advice::Defer {
                        target: number,
                        test,
                    });
                }
            }
            target
                .running
                .retain(|test, _| !target.dismissed.contains(test));
        }
        advice
    }
}

/// Whether another backend is ahead of any score up to `bound`. Of equal ones, the first counts.
fn is_beaten(own: usize, bound: Score, recorders: &[Recorder]) -> bool {
    recorders.iter().enumerate().any(|(other, recorder)| {
        recorder
            .score()
            .compare(&bound)
            .then(own.cmp(&other))
            .is_gt()
    })
}

fn inputs_read(
    tests: &dyn TestSource,
    test: usize,
    observation: &Observation,
) -> Option<InputsRead> {
    let inputs = tests.inputs(test).ok()?;
    let mut hash = Sha256::new_with_prefix(observation.inputs_used.to_ne_bytes());

    for input in inputs.iter().take(observation.inputs_used as usize) {
        hash.update(input.len().to_ne_bytes());
        hash.update(input);
    }
    Some(hash.finalize().into())
}
