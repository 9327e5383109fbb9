//! The calling convention of every command.

use std::io::{self, Write};

use model::context::Context;
use model::error::{Error, Result};
use model::report::{SCHEMA, json};
use serde::Serialize;

/// What a command is asked to do.
pub trait Request {
    /// What it finds.
    type Outcome: Outcome;

    /// Does the work. Warnings and progress go to the context, which can also cancel it.
    fn run(self, context: &Context) -> Result<Self::Outcome>;
}

/// What a command has found.
pub trait Outcome: Serialize {
    /// Whether the answer is no: the error is not hit, coverage is too low, or there are findings.
    fn is_negative(&self) -> bool {
        false
    }

    /// A failure in spite of which the outcome is worth showing.
    fn failure(&self) -> Option<&Error> {
        None
    }

    /// Writes the line that `--json` prints: the outcome's keys, the version of the format, and the
    /// context's warnings.
    fn write_json(&self, context: &Context, out: &mut dyn Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Envelope<'a, O: ?Sized> {
            schema: u32,
            #[serde(flatten)]
            outcome: &'a O,
            warnings: Vec<String>,
        }

        let document = Envelope {
            schema: SCHEMA,
            outcome: self,
            warnings: context.warnings(),
        };
        json::write_line(&document, out)
    }
}

impl Outcome for () {}
