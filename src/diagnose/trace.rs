//! The steps of one test: each input that it read and each goal that it reached, in order.

use std::borrow::Cow;

use instrument::{Goal, Position};

use crate::build::Build;
use crate::engine::Engine;
use crate::replay::{Event, Mode, Observation};
use crate::suite::Inputs;
use crate::suite::value::{InputFunction, Reading, Value};
use crate::support::error::Result;

/// One call of an input function, or one byte of `__VERIFIER_nondet_memory`.
pub struct Read<'a> {
    /// From 1.
    pub number: usize,
    pub site: Option<&'a Position>,
    pub function: &'static InputFunction,
    /// `None` past the end of the inputs.
    pub text: Option<&'a str>,
    /// `None` if the text is unreadable.
    pub value: Option<(Value<'a>, Reading)>,
}

pub enum Step<'a> {
    Read(Read<'a>),
    Goal(&'a Goal),
}

impl Read<'_> {
    pub fn place(&self, program: &str) -> String {
        self.site
            .map_or_else(|| program.to_owned(), |site| site.in_program(program))
    }
}

/// Runs one test and keeps its trace and output.
pub fn observe(engine: &Engine, build: &Build, inputs: &Inputs) -> Result<Observation> {
    let mode = Mode {
        trace: true,
        capture: true,
        ..Mode::default()
    };
    let mut all = engine
        .replay(
            &[&build.executable],
            1,
            &|_| Ok(Cow::Borrowed(inputs)),
            mode,
        )
        .collect()?;
    all.pop().ok_or(crate::Error::Stopped)
}

/// Sites and goals are known only for a traced build.
pub fn steps<'a>(
    build: &'a Build,
    inputs: &'a Inputs,
    observation: &'a Observation,
) -> impl Iterator<Item = Step<'a>> {
    let mut number = 0;
    observation
        .trace
        .iter()
        .filter_map(move |event| match *event {
            Event::Slot(slot) => Some(Step::Goal(
                &build.goals.kept[(*build.goals.of_slot.get(slot)?)? as usize],
            )),
            Event::Input { site, function } => {
                let text = inputs.get(number);
                number += 1;
                let site = site
                    .and_then(|site| build.sites.get(site))
                    .map(|site| &site.position);
                let value = text.and_then(|text| function.value(text, build.executable.model));
                Some(Step::Read(Read {
                    number,
                    site,
                    function,
                    text,
                    value,
                }))
            }
        })
}

pub fn reads<'a>(
    build: &'a Build,
    inputs: &'a Inputs,
    observation: &'a Observation,
) -> impl Iterator<Item = Read<'a>> {
    steps(build, inputs, observation).filter_map(|step| match step {
        Step::Read(read) => Some(read),
        Step::Goal(_) => None,
    })
}
