//! Findings about single input values.

use model::cause::Cause;
use model::diagnostic::{Code, Diagnostic};
use model::protocol::*;
use model::suite::value::{self, Form, InputFunction, Value};
use model::support::text::{quoted, shortened};
use model::task::DataModel;

use crate::passes::trace::Read;

/// The most findings about values that one test may have. More of the same would hide the rest.
pub const MOST_FINDINGS: usize = 10;

fn shown(text: &str) -> String {
    quoted(&shortened(text, 60))
}

/// What is wrong with a value whichever function reads it.
pub fn untyped(text: &str, model: DataModel) -> Option<Diagnostic> {
    let shown = shown(text);
    let is_string = text.starts_with('"');

    let readings =
        [CLASS_CHAR, CLASS_INT128, CLASS_DOUBLE].map(|class| value::read(text, class, model));
    if !is_string && readings.iter().all(Option::is_none) {
        let message = format!(
            "`{shown}` is no number or character; unless it is read as a string, the test ends here"
        );
        return Some(Diagnostic::error(Cause::UnreadableValue, message));
    }
    if !is_string && readings.iter().flatten().all(|reading| reading.lenient) {
        let message = format!("TestCov rejects `{shown}`, and ends the test here");
        return Some(Diagnostic::error(Cause::Spelling, message));
    }
    if text.starts_with('\'') {
        let message = format!("TestCov reads {shown} as a character only for `char`");
        return Some(Diagnostic::note(Cause::Spelling, message));
    }

    let is_integer = !text.contains(['.', '\'', '"']);
    let saturates = |class| value::read(text, class, model).is_some_and(|read| read.saturated);
    (is_integer && saturates(CLASS_LONGLONG) && saturates(CLASS_ULONGLONG)).then(|| {
        let message =
            format!("`{shown}` fits no 64-bit integer, and saturates if it is read as one");
        Diagnostic::note(Cause::SaturatedValue, message)
    })
}

/// What is wrong with a value for the call that reads it.
pub fn typed(read: &Read, program: &str) -> Option<Diagnostic> {
    let text = read.text?;
    let shown = shown(text);
    let call = format!("{} at {}", read.function.c_type, read.place(program));

    let finding = match &read.value {
        None => {
            let message = format!("`{shown}` cannot be read as {call}, so the test ends here");
            Diagnostic::error(Cause::UnreadableValue, message)
        }
        Some((_, reading)) if reading.lenient => {
            let message = format!("TestCov rejects `{shown}` as {call}, and ends the test here");
            Diagnostic::error(Cause::Spelling, message)
        }
        Some((value, reading)) if reading.saturated => {
            let message = format!("`{shown}` is out of range for {call}, and saturates to {value}");
            Diagnostic::error(Cause::SaturatedValue, message)
        }
        Some((value, _)) if wraps_around(text, value, read.function) => {
            let message =
                format!("`{shown}` is out of range for {call}, and wraps around to {value}");
            Diagnostic::note(Code::Wrapped, message)
        }
        Some(_) => return None,
    };
    Some(finding.at_input(read.number))
}

/// Whether a function has made another number of an integer than the one that was meant.
fn wraps_around(text: &str, value: &Value, function: &InputFunction) -> bool {
    let Some(reading) = value::read(text, CLASS_INT128, DataModel::Lp64) else {
        return false;
    };
    let written = reading.bits as i128;

    // Hexadecimal is a bit pattern, and a byte of memory or a truth value has no sign to lose.
    let bits = function.bits(DataModel::Lp64);
    let fits_the_width = bits >= 128 || (-(1i128 << (bits - 1))..1 << bits).contains(&written);
    let is_pattern = (text.starts_with("0x") || function.form == Form::Bytes) && fits_the_width;
    if is_pattern || text.starts_with('\'') || function.class == CLASS_BOOL {
        return false;
    }

    match *value {
        Value::Signed(number) => number != written,
        Value::Unsigned(number) => {
            function.class != CLASS_UINT128 && i128::try_from(number) != Ok(written)
        }
        _ => false,
    }
}
