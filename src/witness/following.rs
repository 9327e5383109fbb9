//! Follows a witness: runs the program again and again, each time with one more input.

use std::time::Duration;

use fastrand::Rng;

use super::answers::{Answer, answers};
use super::constraint;
use super::formats::Witness;
use crate::build::Purpose;
use crate::engine::{Built, Engine};
use crate::protocol::CLASS_BOOL;
use crate::replay::{Ending, Event, Mode, Observation, Session};
use crate::suite::Inputs;
use crate::suite::value::{self, InputFunction};
use crate::support::error::Result;
use crate::support::stop::Stop;

/// The most inputs that a test may have beyond those of the witness.
const MOST_GUESSES: usize = 2000;

/// The test that a witness leads to.
pub struct Followed {
    pub inputs: Inputs,
    /// The inputs that the witness gave no value for.
    pub guessed: usize,
    pub reaches_error: bool,
}

/// Finds the test that a witness describes.
///
/// The first attempt takes zero for an input that the witness is silent on. If that misses the
/// error, further ones try other values for those inputs alone, for as long as there is time. If
/// all miss, the result is that of the first.
pub fn follow(
    witness: &Witness,
    engine: &Engine,
    built: &Built,
    time: Duration,
    seed: u64,
) -> Result<Followed> {
    let build = engine.rebuild(&built.task, built.first()?, Purpose::Trace)?;
    let answers = answers(witness, &build.legend.sites);
    let as_integer = |text: &String| value::integer_of(text)?.try_into().ok();
    let constants: Vec<i64> = build
        .program
        .constants()
        .iter()
        .filter_map(as_integer)
        .collect();

    let deadline = engine.stop.with_budget(Some(time));
    let mut session = engine
        .session(&[&build], Mode::TRACED)
        .with_time_limit(time);
    let new_attempt = |number| Attempt::new(number, seed, &answers, &constants);

    let mut first = new_attempt(0);
    first.run(&mut session, &Stop::default())?;
    if first.test.reaches_error || !first.has_doubt {
        return Ok(first.test);
    }

    for number in (1..).take_while(|_| !deadline.requested()) {
        let mut attempt = new_attempt(number);
        attempt.run(&mut session, &deadline)?;
        if attempt.test.reaches_error {
            return Ok(attempt.test);
        }
    }
    Ok(first.test)
}

/// One attempt to follow a witness.
struct Attempt<'a> {
    number: u64,
    random: Rng,
    /// The answers that have not been passed.
    answers: &'a [Answer<'a>],
    /// The integers in the program's text.
    constants: &'a [i64],
    test: Followed,
    /// Another attempt could give another test.
    has_doubt: bool,
}

impl<'a> Attempt<'a> {
    fn new(number: u64, seed: u64, answers: &'a [Answer<'a>], constants: &'a [i64]) -> Self {
        Attempt {
            number,
            random: Rng::with_seed(seed.wrapping_add(number)),
            answers,
            constants,
            test: Followed {
                inputs: Inputs::default(),
                guessed: 0,
                reaches_error: false,
            },
            has_doubt: false,
        }
    }

    /// Adds inputs for as long as the program asks for more.
    fn run(&mut self, session: &mut Session, deadline: &Stop) -> Result<()> {
        // Early attempts get few guesses, as a wrong one may make the program ask for ever.
        let most_guesses = MOST_GUESSES.min(20 << (self.number / 4).min(7));

        loop {
            let observation = session.observe_one(&self.test.inputs)?;
            self.test.reaches_error = observation.hit_error();

            match unanswered_call(&observation) {
                Some((site, function))
                    if self.test.guessed < most_guesses && !deadline.requested() =>
                {
                    self.answer(site, function)
                }
                _ => return Ok(()),
            }
        }
    }

    /// Adds the input for a call: the witness's value if it has one, or else a guess.
    fn answer(&mut self, site: Option<usize>, function: &InputFunction) {
        // An answer further on is either for a later call, or those before it were for none.
        let may_skip = self.number == 1 || self.number > 2 && self.random.bool();
        let ahead = self
            .answers
            .iter()
            .position(|answer| answer.fits(site, function));
        let guess = self.guess(function);

        let mut value = None;
        if let Some(ahead) = ahead.filter(|&ahead| ahead == 0 || may_skip) {
            let constraints = &self.answers[ahead].constraints;
            self.answers = &self.answers[ahead + 1..];
            self.has_doubt |= !constraints
                .iter()
                .any(|constraint| constraint.is_equality());

            let preferred = (self.number > 0).then_some(guess);
            value = if function.is_real() {
                constraint::solve_real(constraints, preferred)
            } else {
                constraint::solve_integer(constraints, preferred)
            };
        }

        if value.is_none() {
            self.test.guessed += 1;
            self.has_doubt = true;
        }
        self.test.inputs.push(&value.unwrap_or(guess.to_string()));
    }

    /// Zeros come first, then ones, then by turns small numbers, truth values and the program's constants.
    fn guess(&mut self, function: &InputFunction) -> i64 {
        let random = &mut self.random;

        match self.number {
            0 | 1 => 0,
            2 => 1,
            _ if function.class == CLASS_BOOL || self.number % 4 == 1 => random.i64(0..2),
            _ if self.number % 4 > 1 => match random.choice(self.constants) {
                Some(constant) => constant.wrapping_add([0, 0, 1, -1][random.usize(..4)]),
                None => 0,
            },
            _ => random.i64(..) >> random.u32(52..64),
        }
    }
}

/// The call at which a run found no input left, with its site if that is known.
fn unanswered_call(observation: &Observation) -> Option<(Option<usize>, &'static InputFunction)> {
    if observation.ending != Ending::InputsExhausted {
        return None;
    }

    observation
        .trace
        .iter()
        .rev()
        .find_map(|event| match *event {
            Event::Input { site, function } => Some((site, function)),
            Event::Slot(_) => None,
        })
}
