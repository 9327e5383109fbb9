//! One attempt to follow a witness: runs the program again and again, and answers the calls that it makes.

use std::borrow::Cow;
use std::rc::Rc;
use std::time::Duration;

use model::error::Result;
use model::stop::Stop;
use model::suite::Inputs;
use model::suite::value::InputFunction;
use model::task::DataModel;
use serde::Serialize;

use super::answers::{Call, WitnessValue, WitnessValues};
use super::constraint;
use super::cursor::Cursor;
use super::gaps::Gaps;
use super::guessing::{self, Guesser};
use super::path::Witness;
use super::plans::AttemptPlan;
use super::steering::{Adherence, Steering};
use crate::build::Build;
use crate::engine::BuiltTask;
use crate::replay::{Event, Mode, Observation, Session};
use crate::search::spelling;

/// The most guesses in a row.
const MOST_GUESSES: usize = 2000;
/// Up to so many inputs, each has a run of its own. Later ones are foreseen, or the work would be quadratic.
const SHORT_TEST: usize = 32;

/// The test that a witness leads to.
#[derive(Default, Serialize)]
pub struct Followed {
    pub inputs: Inputs,
    /// The inputs that the witness gave no value for.
    pub guessed: usize,
    /// The values that the witness has for input calls, and those of them that the test reads.
    pub values: usize,
    pub values_used: usize,
    #[serde(skip)]
    pub reaches_error: bool,
}

/// How far an attempt departs from the plainest.
pub enum AttemptKind {
    /// As long as the witness gives every value, the attempt takes what time it needs.
    First,
    OtherPath,
    /// The attempt makes the guesses of its `number`, from 1. Up to some point they are those of an `earlier` attempt.
    Guessing {
        number: u64,
        earlier: Vec<i64>,
    },
}

pub struct Attempt<'a> {
    pub cursor: Cursor<'a>,
    pub test: Followed,
    /// The value that was guessed, or that was preferred among those allowed, for each input.
    pub guesses: Vec<i64>,
    pub progress: Adherence,
    /// Other guesses could give another test.
    pub has_doubt: bool,
    guesser: Guesser,
    gaps: Gaps,
    /// The guesses since the attempt last came further along the witness, by a value or by a branching.
    idle_guesses: usize,
}

impl<'a> Attempt<'a> {
    fn new(answers: &'a WitnessValues<'a>, plan: &AttemptPlan, mut guesser: Guesser) -> Self {
        let chance = guesser.chance();

        Attempt {
            cursor: Cursor::new(answers, plan.reading, plan.choices(), chance),
            test: Followed {
                values: answers.count,
                ..Followed::default()
            },
            guesses: Vec::new(),
            progress: Adherence::default(),
            has_doubt: false,
            guesser,
            gaps: Gaps::default(),
            idle_guesses: 0,
        }
    }

    /// Adds an input. If it is from the witness, `value` has that and says whether it is its first use.
    fn push(&mut self, text: &str, value: Option<(&WitnessValue, bool)>) {
        self.test.inputs.push(text);

        match value {
            Some((value, is_first_use)) => {
                self.gaps.note_value(value.first_site());
                self.test.values_used += usize::from(is_first_use);
                self.idle_guesses = 0;
            }
            None => {
                self.gaps.note_guess(text);
                self.test.guessed += 1;
                self.idle_guesses += 1;
            }
        }
    }
}

/// What all attempts on one build share.
pub struct Follower<'a> {
    session: Session<'a>,
    /// Only a witness with branchings can steer the guesses.
    steering: Option<Steering<'a>>,
    constants: Rc<[i64]>,
    model: DataModel,
    pub deadline: Stop,
    seed: u64,
}

impl<'a> Follower<'a> {
    /// `build` is for tracing.
    pub fn new(
        witness: &Witness,
        built: &'a BuiltTask,
        build: &'a Build,
        steering: Option<Steering<'a>>,
        time: Duration,
        seed: u64,
    ) -> Self {
        Follower {
            session: built
                .lone_session(build, Mode::TRACED)
                .with_time_limit(time),
            steering,
            constants: guessing::constants(build, witness),
            model: built.task.model(),
            deadline: built.stop().with_budget(Some(time)),
            seed,
        }
    }

    /// Adds inputs for as long as the program asks for more.
    pub fn attempt(
        &mut self,
        answers: &'a WitnessValues<'a>,
        plan: &AttemptPlan,
        kind: AttemptKind,
    ) -> Result<Attempt<'a>> {
        let (number, earlier) = match &kind {
            AttemptKind::Guessing { number, earlier } => (*number, &earlier[..]),
            AttemptKind::First | AttemptKind::OtherPath => (0, &[][..]),
        };
        let mut guesser = Guesser::new(number, self.seed, self.constants.clone());
        let changed = guesser.random.usize(..=earlier.len());
        let mut attempt = Attempt::new(answers, plan, guesser);

        // Early attempts get few guesses, as a wrong one may make the program ask for ever.
        let most_guesses = MOST_GUESSES.min(20 << (number / 4).min(7));

        // A run is the attempt's own up to the first input that was not foreseen.
        let (mut inputs, mut foresight) = (Inputs::default(), SHORT_TEST);
        'runs: loop {
            let run = self.session.observe_one(&inputs)?;
            let known = attempt.test.inputs.len();
            let mut calls = calls(&run).skip(known);

            while let Some(call) = calls.next() {
                let is_sure = matches!(kind, AttemptKind::First)
                    && !attempt.has_doubt
                    && attempt.cursor.repeats == 0;
                if attempt.idle_guesses > most_guesses
                    || attempt.cursor.repeats >= plan.most_repeats
                    || !is_sure && self.deadline.requested()
                {
                    return Ok(attempt);
                }

                let nth = attempt.test.inputs.len();
                let guess = earlier.get(nth).copied().filter(|_| nth != changed);
                self.answer(&mut attempt, call, guess)?;
                if attempt.test.inputs.get(nth) != inputs.get(nth) {
                    // A wrong input that has made a run endless must not do so again.
                    foresight = match foresight == 0 || run.ending.is_cut_off() {
                        true => 0,
                        false => (4 * (nth + 1 - known)).max(foresight / 2),
                    };
                    let count = if nth < SHORT_TEST { 0 } else { foresight };
                    inputs = self.foresee(&attempt, calls, count);
                    continue 'runs;
                }
            }
            attempt.test.reaches_error = run.hit_error();
            return Ok(attempt);
        }
    }

    /// An attempt's inputs, and up to `count` that are likely to follow: those for the further `calls` of
    /// its last run, and then the witness's next values with the usual guesses between them.
    fn foresee(
        &self,
        attempt: &Attempt<'a>,
        calls: impl Iterator<Item = Call>,
        count: usize,
    ) -> Inputs {
        let mut inputs = attempt.test.inputs.clone();
        if count == 0 {
            return inputs;
        }
        let (mut cursor, mut gaps) = (attempt.cursor.clone(), attempt.gaps.clone());

        for call in calls.map(Some).chain(std::iter::repeat(None)).take(count) {
            let value = match call {
                Some(call) => cursor.take(call).map(|(value, _)| value),
                None if gaps.expected().is_some() => None,
                None => cursor.take_any(),
            };

            if let Some(value) = value {
                let solved = call.and_then(|(_, function)| self.solve(value, function, None));
                inputs.push(&solved.unwrap_or_else(|| value.constraints[0].constant.to_string()));
                gaps.note_value(value.first_site());
            } else if let Some(guess) = gaps.expected().or(call.map(|_| "0".to_owned())) {
                inputs.push(&guess);
                gaps.note_guess(&guess);
            } else {
                break;
            }
        }
        inputs
    }

    fn solve(
        &self,
        value: &WitnessValue,
        function: &InputFunction,
        preferred: Option<i64>,
    ) -> Option<String> {
        constraint::solve(&value.constraints, function, self.model, preferred)
    }

    /// Adds the input for a call: the witness's value if it has one, or else a guess.
    fn answer(
        &mut self,
        attempt: &mut Attempt<'a>,
        call: Call,
        earlier: Option<i64>,
    ) -> Result<()> {
        let function = call.1;
        let taken = attempt.cursor.take(call);
        let answer = taken.and_then(|(value, _)| Some((value, self.solve(value, function, None)?)));
        let is_exact = answer.as_ref().is_some_and(|(value, _)| value.is_exact());

        let has_values_ahead = attempt.cursor.has_values_ahead();
        let guess = earlier.unwrap_or_else(|| attempt.guesser.guess(function, has_values_ahead));
        let guesses = match self.steering {
            Some(_) if !is_exact => attempt.guesser.candidates(guess, function),
            _ => vec![guess],
        };

        // The first attempts stay at the bounds that the witness gives.
        let text_for = |(nth, &guess): (usize, &i64)| {
            let text = match &answer {
                Some((_, at_bound)) if is_exact || attempt.guesser.is_plain() && nth == 0 => {
                    at_bound.clone()
                }
                Some((value, at_bound)) => self
                    .solve(value, function, Some(guess))
                    .unwrap_or(at_bound.clone()),
                None => guess.to_string(),
            };
            spelling::plain(&text, function, self.model).map_or(text.clone(), Cow::into_owned)
        };
        let texts: Vec<String> = guesses.iter().enumerate().map(text_for).collect();

        let mut chosen = 0;
        if let Some(steering) = self.steering.as_mut().filter(|_| !is_exact) {
            let before = attempt.progress;
            (chosen, attempt.progress) = steering.choose(&attempt.test.inputs, &texts, before)?;
            if attempt.progress.followed > before.followed {
                attempt.idle_guesses = 0;
            }
        }

        attempt.has_doubt |= !is_exact;
        attempt.push(&texts[chosen], taken.filter(|_| answer.is_some()));
        attempt.guesses.push(guesses[chosen]);
        Ok(())
    }
}

/// The calls of a run. The last one may have found no input left.
fn calls(run: &Observation) -> impl Iterator<Item = Call> {
    run.trace.iter().filter_map(|event| match *event {
        Event::Input { site, function, .. } => Some((site, function)),
        Event::Slot(_) => None,
    })
}
