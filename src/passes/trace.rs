//! The steps of one test: each input that it read and each goal that it reached, in order.

use instrument::{Goal, Position};
use model::error::Result;
use model::suite::Inputs;
use model::suite::value::{InputFunction, Reading, Value};
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use crate::build::Build;
use crate::engine::BuiltTask;
use crate::replay::{Event, Mode, Observation, Watch};

/// One call of an input function, or one byte of `__VERIFIER_nondet_memory`.
pub struct Read<'a> {
    /// The place of the input in its test, from 1.
    pub number: usize,
    pub site: Option<&'a Position>,
    pub function: &'static InputFunction,
    /// The input as it is written; `None` past the end of the inputs.
    pub text: Option<&'a str>,
    /// What the program got; `None` if the text is unreadable.
    pub value: Option<(Value<'a>, Reading)>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TraceStep<'a> {
    #[serde(rename = "input")]
    Read(#[schemars(with = "ShownRead")] Read<'a>),
    Goal(&'a Goal),
}

/// A read as JSON has it.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Read")]
struct ShownRead<'a> {
    /// The place of the input in its test, from 1.
    number: usize,
    /// Where the call is, if that is known.
    site: Option<&'a Position>,
    /// The C type that the program asked for.
    r#type: &'a str,
    /// Null if no input was left.
    text: Option<&'a str>,
    /// Null if the program got none.
    value: Option<String>,
}

impl Serialize for Read<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Read {
            number, site, text, ..
        } = *self;
        let value = self.value.as_ref().map(|(value, _)| value.to_string());
        ShownRead {
            number,
            site,
            r#type: self.function.c_type,
            text,
            value,
        }
        .serialize(to)
    }
}

impl Read<'_> {
    /// Where the call is, or else just the name of the program.
    pub fn place(&self, program: &str) -> String {
        self.site
            .map_or_else(|| program.to_owned(), |site| site.in_program(program))
    }
}

/// The mode in which a test keeps its trace and its output.
pub const MODE: Mode = Mode {
    capture: true,
    watch: Watch::Quietly,
    ..Mode::TRACED
};

/// Runs one test, and keeps its trace and its output.
pub fn observe(built: &BuiltTask, build: &Build, inputs: &Inputs) -> Result<Observation> {
    let observation = built.session(&[build], MODE).observe_one(inputs)?;

    built.stop().check()?;
    Ok(observation)
}

/// The steps of a traced run. Sites and goals are known only if the build is for tracing.
pub fn steps<'a>(
    build: &'a Build,
    inputs: &'a Inputs,
    observation: &'a Observation,
) -> impl Iterator<Item = TraceStep<'a>> {
    let mut number = 0;

    let step = move |event: &Event| match *event {
        Event::Slot(slot) => {
            let goal = build.goals.covered_by(slot)?;
            Some(TraceStep::Goal(&build.goals.kept[goal]))
        }
        Event::Input { site, function, .. } => {
            let text = inputs.get(number);
            number += 1;

            let site = site.and_then(|site| build.legend.sites.get(site));
            Some(TraceStep::Read(Read {
                number,
                site: site.map(|site| &site.position),
                function,
                text,
                value: text.and_then(|text| function.value(text, build.executable.model)),
            }))
        }
    };
    observation.trace.iter().filter_map(step)
}

/// The steps that read an input.
pub fn reads<'a>(
    build: &'a Build,
    inputs: &'a Inputs,
    observation: &'a Observation,
) -> impl Iterator<Item = Read<'a>> {
    steps(build, inputs, observation).filter_map(|step| match step {
        TraceStep::Read(read) => Some(read),
        TraceStep::Goal(_) => None,
    })
}
