//! Reads a text as one of the protocol's classes, which are the groups of types that read alike.

use super::float::{self, Precision};
use super::integer;
use super::integer::Signedness::*;
use super::literal::{Reading, is_suffix, string};
use crate::protocol::*;
use crate::task::DataModel;

/// The size of TestCov's buffer for a value. What does not fit spills into the next call.
const TESTCOV_LINE_BYTES: usize = 2999;

/// Reads a trimmed text as one of the `CLASS_*` classes.
#[inline]
pub fn read(text: &str, class: usize, model: DataModel) -> Option<Reading> {
    let long_bits = model.bits();
    let mut reading = match class {
        CLASS_STRING => Reading {
            lenient: text.is_empty() || text.contains('\n'),
            ..Reading::exact(0)
        },
        CLASS_FLOAT => float::read(text, Precision::Single)?,
        CLASS_DOUBLE => float::read(text, Precision::Double)?,
        CLASS_CHAR => quoted_byte(text).or_else(|| integer::read(text, Signed, long_bits))?,
        CLASS_BOOL => truth(integer::read(text, Signed, long_bits)?),
        CLASS_LONG => integer::read(text, Signed, long_bits)?,
        CLASS_ULONG => integer::read(text, Unsigned, long_bits)?,
        CLASS_LONGLONG => integer::read(text, Signed, 64)?,
        CLASS_ULONGLONG => integer::read(text, Unsigned, 64)?,
        CLASS_INT128 => integer::read(text, Signed, 128)?,
        _ => integer::read(text, Unsigned, 128)?,
    };

    reading.lenient |= text.len() > TESTCOV_LINE_BYTES;
    Some(reading)
}

/// Reads the one kind of character literal that TestCov knows, which has no escape.
fn quoted_byte(text: &str) -> Option<Reading> {
    if !text.starts_with('\'') {
        return None;
    }

    let (&byte, rest) = string(text).as_bytes().split_first()?;
    let is_escape = byte == b'\\' && !rest.is_empty();
    let is_alone = str::from_utf8(rest).is_ok_and(is_suffix);
    (is_alone && !is_escape).then(|| Reading::exact(byte as i8 as u128))
}

/// Converts a `long` to `_Bool` by way of `int`, as TestCov does.
fn truth(long: Reading) -> Reading {
    let is_true = long.bits as u32 != 0;
    Reading {
        bits: is_true.into(),
        lenient: long.lenient,
        saturated: !is_true && long.bits != 0,
    }
}

/// Returns the integer that a text spells, whatever function reads it.
pub fn integer_of(text: &str) -> Option<i128> {
    let class = if text.starts_with('\'') {
        CLASS_CHAR
    } else {
        CLASS_INT128
    };
    read(text, class, DataModel::Lp64).map(|reading| reading.bits as i128)
}

/// Returns the number that a text spells, whole or not.
pub fn number(text: &str) -> Option<f64> {
    if let Some(integer) = integer_of(text) {
        return Some(integer as f64);
    }
    let reading = read(text, CLASS_DOUBLE, DataModel::Lp64)?;
    Some(f64::from_bits(reading.bits as u64))
}
