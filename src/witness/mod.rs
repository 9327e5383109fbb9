//! Turns an SV-COMP violation witness into a test.
//!
//! A witness need not mention every input, so its values cannot just be listed. The program is run,
//! and each call that it makes is answered from the witness if the place fits.

mod constraint;
mod formats;

use std::time::Duration;

use fastrand::Rng;
use instrument::{ERROR_SLOT, INPUT_PREFIX, Site};

use crate::build::Variant;
use crate::engine::{Built, Engine};
use crate::protocol::{CLASS_BOOL, CLASS_DOUBLE, CLASS_FLOAT};
use crate::replay::{Ending, Event, Mode, Session};
use crate::suite::Inputs;
use crate::suite::value::InputFunction;
use crate::support::error::{Error, Result};
use crate::task::DataModel;
use constraint::Constraint;

/// The inputs that a test may have beyond those of the witness. Early attempts get fewer, as a wrong
/// guess may make the program ask for ever.
const SPARE_INPUTS: usize = 2000;

/// What one step of a witness says.
#[derive(Debug, Default)]
struct Step {
    lines: Option<(u32, u32)>,
    /// The constraints hold before the statement there, not after it.
    is_before: bool,
    /// The function that `\result` stands for.
    function: Option<String>,
    constraints: Vec<Constraint>,
}

#[derive(Debug, Default)]
pub struct Witness {
    steps: Vec<Step>,
    pub data_model: Option<DataModel>,
    /// The function that its property says is never called.
    pub error_function: Option<String>,
    pub program_hash: Option<String>,
}

/// A value that the witness has for a call.
struct Answer<'a> {
    /// Empty if the witness does not say which call, or no call is known there.
    sites: Vec<usize>,
    function: Option<&'a str>,
    constraints: Vec<&'a Constraint>,
}

pub struct Followed {
    pub inputs: Inputs,
    /// The inputs that the witness gave no value for.
    pub guessed: usize,
    pub reaches_error: bool,
}

type Call = (Option<usize>, &'static InputFunction);

impl Witness {
    fn answers(&self, sites: &[Site]) -> Vec<Answer<'_>> {
        let mut answers = Vec::new();
        for step in &self.steps {
            let is_within = |site: &Site| {
                step.lines
                    .is_some_and(|(first, last)| (first..=last).contains(&site.position.line))
            };
            let mut own: Vec<(Option<&str>, Answer)> = Vec::new();
            for constraint in &step.constraints {
                let variable = constraint.variable.as_deref();
                if let Some((_, answer)) = own.iter_mut().find(|(subject, _)| *subject == variable)
                {
                    answer.constraints.push(constraint);
                    continue;
                }
                let mut candidates = (0..sites.len()).filter(|&site| {
                    variable.is_none() || sites[site].variable.as_deref() == variable
                });
                let mut found: Vec<usize> = candidates
                    .clone()
                    .filter(|&site| {
                        is_within(&sites[site]) && (variable.is_none() || !step.is_before)
                    })
                    .collect();
                if variable.is_some() && step.is_before {
                    found.extend(candidates.rfind(|&site| {
                        step.lines
                            .is_some_and(|(line, _)| sites[site].position.line <= line)
                    }));
                }
                let function = step.function.as_deref().filter(|_| variable.is_none());
                if function.map_or(!found.is_empty(), |name| name.starts_with(INPUT_PREFIX)) {
                    own.push((
                        variable,
                        Answer {
                            sites: found,
                            function,
                            constraints: vec![constraint],
                        },
                    ));
                }
            }
            own.sort_by_key(|(_, answer)| answer.sites.first().copied());
            answers.extend(own.into_iter().map(|(_, answer)| answer));
        }
        answers
    }

    /// The first attempt takes zero for an input that the witness is silent on. If that misses the
    /// error, further ones try other values for those inputs alone, for as long as there is time.
    pub fn follow(
        &self,
        engine: &Engine,
        built: &Built,
        time: Duration,
        seed: u64,
    ) -> Result<Followed> {
        let build = engine
            .builder(&built.task)
            .rebuild(built.first()?, Variant::Traced)?;
        let (answers, deadline) = (
            self.answers(&build.sites),
            engine.stop.with_budget(Some(time)),
        );
        let mut replay = engine.replay(
            &[&build.executable],
            0,
            &|_| Ok(Default::default()),
            Mode {
                trace: true,
                ..Mode::default()
            },
        );
        replay.limits.time = replay.limits.time.into_iter().chain([time]).min();
        let constants: Vec<i64> = build
            .program
            .constants()
            .iter()
            .filter_map(|text| crate::suite::value::integer_of(text)?.try_into().ok())
            .collect();
        let (mut session, mut first) = (Session::new(replay), None);
        for attempt in 0.. {
            let mut guide = Guide {
                answers: &answers,
                constants: &constants,
                attempt,
                random: Rng::with_seed(seed.wrapping_add(attempt)),
                next: 0,
                values: Vec::new(),
                guessed: 0,
                has_doubt: false,
            };
            let reaches_error = loop {
                let inputs: Inputs = guide.values.iter().map(String::as_str).collect();
                let observation = session
                    .run(&[inputs])?
                    .pop()
                    .flatten()
                    .ok_or(Error::Stopped)?;
                let asked = observation
                    .trace
                    .iter()
                    .rev()
                    .find_map(|event| match *event {
                        Event::Input { site, function } => Some((site, function)),
                        Event::Slot(_) => None,
                    });
                let may_go_on = guide.guessed < SPARE_INPUTS.min(20 << (attempt / 4).min(7))
                    && (attempt == 0 || !deadline.requested());
                match asked.filter(|_| observation.ending == Ending::InputsExhausted && may_go_on) {
                    Some(call) => guide.answer(call),
                    None => break observation.hit(ERROR_SLOT as usize),
                }
            };
            let followed = Followed {
                inputs: guide.values.iter().map(String::as_str).collect(),
                guessed: guide.guessed,
                reaches_error,
            };
            if reaches_error {
                return Ok(followed);
            }
            first.get_or_insert(followed);
            if deadline.requested() || attempt == 0 && !guide.has_doubt {
                break;
            }
        }
        first.ok_or(Error::Stopped)
    }
}

/// One attempt to follow a witness.
struct Guide<'a> {
    answers: &'a [Answer<'a>],
    constants: &'a [i64],
    attempt: u64,
    random: Rng,
    /// The first answer that has not been passed.
    next: usize,
    values: Vec<String>,
    guessed: usize,
    /// Another attempt could give another test.
    has_doubt: bool,
}

impl Guide<'_> {
    fn answer(&mut self, (site, function): Call) {
        let fits = |answer: &Answer| {
            answer
                .function
                .is_none_or(|name| name.strip_prefix(INPUT_PREFIX) == Some(function.name))
                && (answer.sites.is_empty()
                    || site.map_or(answer.function.is_some(), |site| {
                        answer.sites.contains(&site)
                    }))
        };
        // An answer further on is either for a later call, or those before it were for none.
        let skips = self.attempt == 1 || self.attempt > 2 && self.random.bool();
        let found = self.answers[self.next..]
            .iter()
            .position(fits)
            .filter(|&ahead| ahead == 0 || skips);
        let is_real = matches!(function.class, CLASS_FLOAT | CLASS_DOUBLE);
        let guess = match self.attempt {
            0 | 1 => 0,
            2 => 1,
            _ if function.class == CLASS_BOOL || self.attempt % 4 == 1 => self.random.i64(0..2),
            _ if self.attempt % 4 > 1 => self.random.choice(self.constants).map_or(0, |constant| {
                constant.wrapping_add([0, 0, 1, -1][self.random.usize(..4)])
            }),
            _ => self.random.i64(..) >> self.random.u32(52..64),
        };
        let value = found.and_then(|ahead| {
            self.next += ahead + 1;
            let constraints = &self.answers[self.next - 1].constraints;
            self.has_doubt |= !constraints
                .iter()
                .any(|constraint| constraint.is_equality());
            constraint::solve(constraints, is_real, (self.attempt > 0).then_some(guess))
        });
        self.guessed += usize::from(value.is_none());
        self.has_doubt |= value.is_none();
        self.values.push(value.unwrap_or(guess.to_string()));
    }
}
