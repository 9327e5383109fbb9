//! The grammar of input values.
//!
//! Whatever TestCov accepts keeps TestCov's value, which is that of glibc's `sscanf`. Other
//! spellings with one clear meaning are accepted too, and marked as lenient.

use super::float;
use crate::protocol::*;
use crate::task::DataModel;

/// TestCov reads a value into a buffer of this size, and the rest spills into the next call.
const TESTCOV_LINE: usize = 2999;

/// One way to read a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reading {
    /// An integer, sign-extended and not yet cut to the caller's type; or the bits of a float.
    pub bits: u128,
    /// TestCov 3.7 would have rejected the text.
    pub lenient: bool,
    /// The number that the text spells lies outside the range of the conversion.
    pub saturated: bool,
}

/// A `__VERIFIER_nondet_*` function that the harness provides.
#[derive(Debug, PartialEq, Eq)]
pub struct InputFunction {
    /// The name after the common prefix.
    pub name: &'static str,
    pub c_type: &'static str,
    /// Its macro in `harness/inputs.def`.
    pub form: &'static str,
    pub class: usize,
}

/// In the order in which the harness numbers them.
pub const INPUT_FUNCTIONS: &[InputFunction] = include!(concat!(env!("OUT_DIR"), "/inputs.rs"));

/// What a call returns.
#[derive(Debug, Clone, PartialEq)]
pub enum Value<'a> {
    Signed(i128),
    Unsigned(u128),
    Float(f32),
    Double(f64),
    String(&'a str),
}

impl std::fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Value::Signed(number) => write!(f, "{number}"),
            Value::Unsigned(number) => write!(f, "{number}"),
            Value::Float(number) => write!(f, "{number:?}"),
            Value::Double(number) => write!(f, "{number:?}"),
            Value::String(text) => write!(f, "{text:?}"),
        }
    }
}

impl InputFunction {
    const fn new(
        name: &'static str,
        c_type: &'static str,
        form: &'static str,
        class: usize,
    ) -> Self {
        InputFunction {
            name,
            c_type,
            form,
            class,
        }
    }

    /// Looks up a full name, such as `__VERIFIER_nondet_int`.
    pub fn named(symbol: &str) -> Option<&'static InputFunction> {
        let name = symbol.strip_prefix(instrument::INPUT_PREFIX)?;
        INPUT_FUNCTIONS
            .iter()
            .find(|function| function.name == name)
    }

    pub fn takes_strings(&self) -> bool {
        self.form.ends_with("STRING")
    }

    /// The width of its type.
    pub fn bits(&self, model: DataModel) -> u32 {
        match self
            .c_type
            .trim_start_matches("unsigned ")
            .trim_start_matches("signed ")
        {
            "_Bool" => 1,
            "char" => 8,
            "short" => 16,
            "int" | "float" => 32,
            "long long" | "double" | "long double" => 64,
            "__int128" => 128,
            _ => model.bits(),
        }
    }

    pub fn is_signed(&self) -> bool {
        matches!(
            self.class,
            CLASS_CHAR | CLASS_LONG | CLASS_LONGLONG | CLASS_INT128
        )
    }

    /// What the function returns for a text, and how that was read.
    pub fn value<'a>(&self, text: &'a str, model: DataModel) -> Option<(Value<'a>, Reading)> {
        let reading = read(text, self.class, model);
        if self.class == CLASS_STRING || (reading.is_none() && self.takes_strings()) {
            return Some((
                Value::String(string(text)),
                read(text, CLASS_STRING, model)?,
            ));
        }
        let reading = reading?;
        let spare = 128 - self.bits(model);
        let value = match self.class {
            CLASS_FLOAT => Value::Float(f32::from_bits(reading.bits as u32)),
            CLASS_DOUBLE => Value::Double(f64::from_bits(reading.bits as u64)),
            _ if self.is_signed() => Value::Signed((reading.bits << spare) as i128 >> spare),
            _ => Value::Unsigned(reading.bits << spare >> spare),
        };
        Some((value, reading))
    }
}

/// A text without its quotes. As in TestCov, the closing one is not checked.
pub fn string(text: &str) -> &str {
    match text.strip_prefix(['\'', '"']) {
        Some(rest) => rest
            .char_indices()
            .last()
            .map_or("", |(last, _)| &rest[..last]),
        None => text,
    }
}

/// The integer that a text spells, whatever reads it.
pub fn integer_of(text: &str) -> Option<i128> {
    let class = if text.starts_with('\'') {
        CLASS_CHAR
    } else {
        CLASS_INT128
    };
    read(text, class, DataModel::Lp64).map(|reading| reading.bits as i128)
}

pub fn number(text: &str) -> Option<f64> {
    let real = || {
        read(text, CLASS_DOUBLE, DataModel::Lp64).map(|reading| f64::from_bits(reading.bits as u64))
    };
    integer_of(text).map(|integer| integer as f64).or_else(real)
}

/// Whether `rest` may follow a number.
pub(super) fn is_suffix(rest: &str) -> bool {
    rest.len() <= 3 && rest.bytes().all(|byte| b"lLuUfF".contains(&byte))
}

/// Reads a trimmed text as one of the classes of `harness/protocol.h`.
pub fn read(text: &str, class: usize, model: DataModel) -> Option<Reading> {
    let mut reading = match class {
        CLASS_STRING => Reading {
            bits: 0,
            lenient: text.is_empty() || text.contains('\n'),
            saturated: false,
        },
        CLASS_FLOAT | CLASS_DOUBLE => float::read(string(text).trim_start(), class == CLASS_FLOAT)?,
        CLASS_CHAR => match string(text).as_bytes() {
            [byte, rest @ ..]
                if text.starts_with('\'')
                    && str::from_utf8(rest).is_ok_and(is_suffix)
                    && (*byte != b'\\' || rest.is_empty()) =>
            {
                Reading {
                    bits: *byte as i8 as u128,
                    lenient: false,
                    saturated: false,
                }
            }
            _ => integer(text, true, model.bits())?,
        },
        CLASS_BOOL => {
            let int = integer(text, true, model.bits())?;
            let bits = u128::from(int.bits as u32 != 0);
            Reading {
                bits,
                saturated: bits == 0 && int.bits != 0,
                ..int
            }
        }
        CLASS_LONG | CLASS_ULONG => integer(text, class == CLASS_LONG, model.bits())?,
        CLASS_LONGLONG | CLASS_ULONGLONG => integer(text, class == CLASS_LONGLONG, 64)?,
        _ => integer(text, class == CLASS_INT128, 128)?,
    };
    reading.lenient |= text.len() > TESTCOV_LINE;
    Some(reading)
}

/// The leading digits as a magnitude, `None` if that needs more than 128 bits, and the rest.
fn digits(text: &str, radix: u32) -> (Option<u128>, &str) {
    let length = text
        .bytes()
        .take_while(|&byte| char::from(byte).is_digit(radix))
        .count();
    let (number, rest) = text.split_at(length);
    let magnitude = match length {
        0 => Some(0),
        1..=15 => u64::from_str_radix(number, radix).ok().map(u128::from),
        _ => u128::from_str_radix(number, radix).ok(),
    };
    (magnitude, rest)
}

/// Converts at `width` bits as `strtol` and `strtoul` do.
fn integer(text: &str, signed: bool, width: u32) -> Option<Reading> {
    let inner = string(text).trim_start();
    let negative = inner.starts_with('-');
    let unsigned = inner.strip_prefix(['-', '+']).unwrap_or(inner);
    let (radix, number) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        _ => (10, unsigned),
    };
    let (magnitude, rest) = digits(number, radix);
    let plain_hex = text.starts_with("0x");
    if !is_suffix(rest) || (rest.len() == number.len() && !plain_hex) {
        let bits = named_integer(text)? as u128;
        return Some(Reading {
            bits,
            lenient: true,
            saturated: false,
        });
    }
    // Without a minus, other bases spell a bit pattern.
    let as_signed = signed && (radix == 10 || negative);
    let all_ones = u128::MAX >> (128 - width);
    let largest = if as_signed {
        (all_ones >> 1) + u128::from(negative)
    } else {
        all_ones
    };
    let fitting = magnitude.filter(|&magnitude| magnitude <= largest);
    let magnitude = fitting.unwrap_or(largest);
    let negate = negative && (as_signed || fitting.is_some());
    Some(Reading {
        bits: if negate {
            magnitude.wrapping_neg()
        } else {
            magnitude
        },
        lenient: radix != 10 && !plain_hex,
        saturated: fitting.is_none(),
    })
}

/// `true`, `false` and character literals.
fn named_integer(text: &str) -> Option<i8> {
    if let Some(truth) = ["false", "true"]
        .iter()
        .position(|name| text.eq_ignore_ascii_case(name))
    {
        return Some(truth as i8);
    }
    let inner = text.strip_prefix('\'')?.strip_suffix('\'')?;
    let byte = match inner.as_bytes() {
        [byte] => *byte,
        [b'\\', b'x', digit, ..] if digit.is_ascii_hexdigit() => {
            u8::from_str_radix(&inner[2..], 16).ok()?
        }
        [b'\\', b'0'..=b'7', ..] if inner.len() <= 4 => u8::from_str_radix(&inner[1..], 8).ok()?,
        [b'\\', letter] => {
            b"\x07\x08\x1b\x0c\n\r\t\x0b\\'\"?"
                [b"abefnrtv\\'\"?".iter().position(|known| known == letter)?]
        }
        _ => return None,
    };
    Some(byte as i8)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value under ILP32 and LP64; `!` marks a lenient reading.
    fn both(function: &str, text: &str) -> String {
        let function = InputFunction::named(&format!("__VERIFIER_nondet_{function}")).unwrap();
        let [narrow, wide] =
            [DataModel::Ilp32, DataModel::Lp64].map(|model| match function.value(text, model) {
                Some((value, reading)) => {
                    format!("{value}{}", if reading.lenient { "!" } else { "" })
                }
                None => "rejected".to_owned(),
            });
        if narrow == wide {
            narrow
        } else {
            format!("{narrow} / {wide}")
        }
    }

    #[test]
    fn values_are_those_of_testcov() {
        for (function, text, expected) in [
            ("uchar", "-1", "255"),
            ("uint", "-1", "4294967295"),
            ("char", "300", "44"),
            ("int", "2147483648", "2147483647 / -2147483648"),
            ("int", "4294967295", "2147483647 / -1"),
            ("uint", "4294967296", "4294967295 / 0"),
            ("bool", "4294967296", "1 / 0"),
            ("int", "-2147483649", "-2147483648 / 2147483647"),
            ("uint", "18446744073709551615", "4294967295"),
            ("longlong", "18446744073709551615", "9223372036854775807"),
            ("int", "0xffffffff", "-1"),
            ("int", "0x100000001", "-1 / 1"),
            ("longlong", "0xffffffffffffffff", "-1"),
            ("int", "010", "10"),
            ("int", "+5ULL", "5"),
            ("int", "\"5\"", "5"),
            ("int", "0x", "0"),
            ("int", "'5'", "5"),
            ("char", "'5'", "53"),
            ("char", "\"5\"", "5"),
            ("char", "'a'", "97"),
            ("float", "1.5f", "1.5"),
            ("float", "1e", "1.0"),
            ("float", ".5", "0.5"),
            ("float", "-0.0", "-0.0"),
            ("float", "inff", "inf"),
            ("float", "1e99", "inf"),
            ("float", "1.00000005960464477539062500001", "1.0000001"),
            ("double", "-0x1.8p1", "-3.0"),
            ("double", "0x3f800000", "1065353216.0"),
            ("double", "0x1p-1074", "5e-324"),
            (
                "double",
                "0x1.00000000000008000000000000000000000001p0",
                "1.0000000000000002",
            ),
            ("float", "0x1.000001p0", "1.0"),
            ("float", "0x1p99999999999", "inf"),
            ("double", "+NAN", "NaN"),
            ("string", "\"a b\"", "\"a b\""),
        ] {
            assert_eq!(both(function, text), expected, "{function} {text}");
        }
    }

    #[test]
    fn other_clear_spellings_are_lenient() {
        for (function, text, expected) in [
            ("int", "-0x10", "-16!"),
            ("int", "0X10", "16!"),
            ("int", "0b101", "5!"),
            ("uchar", "'a'", "97!"),
            ("uchar", "'\\xff'", "255!"),
            ("char", "'\\n'", "10!"),
            ("char", "'\\f'", "12!"),
            ("char", "'\\0'", "0!"),
            ("char", "'\\''", "39!"),
            ("bool", "true", "1!"),
            ("double", "-1.0/0.0", "-inf!"),
            ("double", "0.0/0.0", "NaN!"),
            ("double", "nan(0x1)", "NaN!"),
            (
                "int128",
                "-170141183460469231731687303715884105729",
                "-170141183460469231731687303715884105728",
            ),
            ("size_t", "5000000000", "4294967295 / 5000000000"),
            ("pchar", "\"hi\"", "\"hi\""),
        ] {
            assert_eq!(both(function, text), expected, "{function} {text}");
        }
    }

    #[test]
    fn unclear_spellings_are_rejected() {
        for text in [
            "", "banana", "5.0", "1e3", "5ULLL", "(5)", "-", "''", "'ab'", "1 2", "0b", "'é'",
        ] {
            assert_eq!(both("int", text), "rejected", "{text}");
        }
        for text in ["", ".", "1.5d", "1,5", "e5", "1.0/3.0", "0x", "in"] {
            assert_eq!(both("double", text), "rejected", "{text}");
        }
    }
}
