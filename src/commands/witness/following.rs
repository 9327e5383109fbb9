//! Follows a witness: makes attempts until one reaches the error.

use std::time::{Duration, Instant};

use instrument::Criterion;
use model::error::Result;
use model::task::Task;

use super::answers::WitnessValues;
use super::attempt::{AttemptKind, Followed, Follower};
use super::cursor::{READINGS, WitnessReading};
use super::path::{Timing, Waypoint, Witness};
use super::plans::{AttemptPlan, Plans};
use super::sources::Sources;
use super::steering::{Adherence, Steering};
use crate::build::{Build, Purpose};
use crate::engine::BuiltTask;

/// Finds the test that a witness describes.
///
/// The first attempts read the witness in each way, on each backend. They take zero for an input that
/// the witness is silent on, unless another value keeps better to its branchings. Further attempts take
/// its other paths, and try other values for those inputs alone, for as long as there is time. If all
/// miss the error, the result is that of the first.
pub fn follow(witness: &Witness, built: &BuiltTask, time: Duration, seed: u64) -> Result<Followed> {
    let build = built.rebuild(built.first()?, Purpose::Trace)?;
    let for_branches = witness
        .has_branchings()
        .then(|| traced_branches(built))
        .transpose()?;
    let steering = (for_branches.as_ref()).map(|build| Steering::new(witness, built, build));
    let answers = answers(witness, built, &build);

    let started = Instant::now();
    let follower = Follower::new(witness, built, &build, steering, time, seed);
    let mut attempts = Attempts::new(follower, &answers);
    let first = attempts.first_attempts()?;
    if first.reaches_error {
        return Ok(first);
    }
    let left = time.saturating_sub(started.elapsed());

    // The verifier may have evaluated arguments in the order of another compiler.
    for other in built.distinct().skip(1) {
        let Some(other) = built.try_rebuild(other, Purpose::Trace)? else {
            continue;
        };
        let answers = self::answers(witness, built, &other);
        let follower = Follower::new(witness, built, &other, None, time, seed);

        let test = Attempts::new(follower, &answers).first_attempts()?;
        if test.reaches_error {
            return Ok(test);
        }
    }

    attempts.follower.deadline = built.stop().with_budget(Some(left));
    Ok(attempts.further_attempts()?.unwrap_or(first))
}

/// The program with a trace of its branches, by the backend of the first build.
fn traced_branches(built: &BuiltTask) -> Result<Build> {
    let for_branches = built.build_variant(Task::clone(&built.task), Criterion::Branches)?;
    for_branches.rebuild(for_branches.first()?, Purpose::Trace)
}

/// The values as the format defines them, and then as they are meant by a verifier that puts an
/// assumption at the very assignment.
fn answers<'a>(witness: &'a Witness, built: &BuiltTask, build: &Build) -> Vec<WitnessValues<'a>> {
    let sources = Sources::new(build, &built.task.source);
    let is_at_call = |step: &Waypoint| {
        step.timing == Timing::Before && !sources.at(&step.place, Timing::After).is_empty()
    };

    let mut all = vec![WitnessValues::new(witness, &sources, false)];
    if witness.steps().any(is_at_call) {
        all.push(WitnessValues::new(witness, &sources, true));
        all.sort_by_key(|answers| answers.count == 0);
    }
    all
}

/// The attempts on one build.
struct Attempts<'a> {
    follower: Follower<'a>,
    answers: &'a [WitnessValues<'a>],
    /// The other ways through the first of the answers.
    plans: Plans,
    /// Some attempt has guessed.
    has_doubt: bool,
    /// The guesses of the attempt that has kept to the branchings for longest.
    best: (Adherence, Vec<i64>),
}

impl<'a> Attempts<'a> {
    fn new(follower: Follower<'a>, answers: &'a [WitnessValues<'a>]) -> Self {
        Attempts {
            follower,
            answers,
            plans: Plans::default(),
            has_doubt: false,
            best: Default::default(),
        }
    }

    /// Makes one attempt, and learns from it.
    fn attempt(
        &mut self,
        nth_answers: usize,
        plan: &AttemptPlan,
        kind: AttemptKind,
    ) -> Result<Followed> {
        let has_plan = !matches!(kind, AttemptKind::Guessing { .. });
        let attempt = (self.follower).attempt(&self.answers[nth_answers], plan, kind)?;

        if nth_answers == 0 && has_plan && plan.reading == WitnessReading::InOrder {
            self.plans
                .branch_off(plan, &attempt.cursor.choices, attempt.cursor.repeats);
        }
        self.has_doubt |= attempt.has_doubt;
        if attempt.progress >= self.best.0 {
            self.best = (attempt.progress, attempt.guesses);
        }
        Ok(attempt.test)
    }

    /// Tries each reading. If all miss the error, the test is that of the first.
    fn first_attempts(&mut self) -> Result<Followed> {
        let mut first = None;

        for nth_answers in 0..self.answers.len() {
            for reading in READINGS {
                let test =
                    self.attempt(nth_answers, &AttemptPlan::new(reading), AttemptKind::First)?;
                if test.reaches_error {
                    return Ok(test);
                }
                first.get_or_insert(test);
            }
        }
        Ok(first.unwrap_or_default())
    }

    /// Takes other paths and makes other guesses, by turns.
    fn further_attempts(&mut self) -> Result<Option<Followed>> {
        let mut number = 0;

        while !self.follower.deadline.requested() && (self.has_doubt || !self.plans.is_empty()) {
            if let Some(plan) = self.plans.take() {
                let test = self.attempt(0, &plan, AttemptKind::OtherPath)?;
                if test.reaches_error {
                    return Ok(Some(test));
                }
            }
            if self.has_doubt {
                number += 1;
                let test = self.guess(number)?;
                if test.reaches_error {
                    return Ok(Some(test));
                }
            }
        }
        Ok(None)
    }

    /// Every other attempt starts as the best one did, and every other reads the witness in order.
    fn guess(&mut self, number: u64) -> Result<Followed> {
        let goes_on = (number / 4).is_multiple_of(2) && self.best.0.followed > 0 && number > 2;
        let earlier = if goes_on {
            self.best.1.clone()
        } else {
            Vec::new()
        };

        let mut random = fastrand::Rng::with_seed(number);
        let is_plain = number <= 2 || random.bool();
        let (nth_answers, reading) = match is_plain {
            true => (0, WitnessReading::InOrder),
            false => (
                random.usize(..self.answers.len()),
                READINGS[random.usize(..READINGS.len())],
            ),
        };
        let kind = AttemptKind::Guessing { number, earlier };
        self.attempt(nth_answers, &AttemptPlan::new(reading), kind)
    }
}
