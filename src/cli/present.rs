//! The one way in which a command's outcome reaches the user.

use std::io::{self, Write};

use model::context::Context;
use model::error::Result;

use super::exit::Exit;
use super::terminal;
use crate::commands::{Outcome, Request};

/// Runs a request, prints its outcome as JSON or as `text`, and gives the exit status.
pub fn present<R: Request>(
    request: R,
    as_json: bool,
    context: &Context,
    text: impl FnOnce(&R::Outcome, &mut dyn Write) -> io::Result<()>,
) -> Result<Exit> {
    let outcome = request.run(context)?;
    terminal::print(|out| match as_json {
        true => outcome.write_json(context, out),
        false => text(&outcome, out),
    })?;

    match outcome.failure() {
        Some(error) => {
            terminal::error(&error.to_string());
            Ok(Exit::of(error))
        }
        None => Ok(Exit::unless(outcome.is_negative())),
    }
}
