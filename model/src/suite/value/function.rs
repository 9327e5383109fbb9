//! The input functions, and the values that they return.

use super::class::read;
use super::literal::{Reading, string};
use crate::protocol::*;
use crate::task::DataModel;

/// A `__VERIFIER_nondet_*` function that the harness provides.
#[derive(Debug, PartialEq, Eq)]
pub struct InputFunction {
    /// The name after the common prefix.
    pub name: &'static str,
    pub c_type: &'static str,
    /// Its macro in `harness/inputs.def`.
    pub form: Form,
    /// The `CLASS_*` constant that says how its values are read.
    pub class: usize,
}

/// What kind of value an input function gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Integer,
    /// An integer of 128 bits.
    Wide,
    Real,
    Address,
    /// A pointer to the input's text, unless that is a number.
    AddressOrString,
    String,
    /// A block of memory, with one input for each byte.
    Bytes,
}

/// All input functions, in the order in which the harness numbers them.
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
    /// Whether it returns a floating-point number.
    pub fn is_real(&self) -> bool {
        matches!(self.class, CLASS_FLOAT | CLASS_DOUBLE)
    }

    const fn new(name: &'static str, c_type: &'static str, form: Form, class: usize) -> Self {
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
        matches!(self.form, Form::String | Form::AddressOrString)
    }

    /// Returns the width of the function's type.
    pub fn bits(&self, model: DataModel) -> u32 {
        let base_type = self
            .c_type
            .trim_start_matches("unsigned ")
            .trim_start_matches("signed ");

        match base_type {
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

    /// Returns what the function returns for a text, and how that was read.
    pub fn value<'a>(&self, text: &'a str, model: DataModel) -> Option<(Value<'a>, Reading)> {
        let reading = read(text, self.class, model);
        if self.class == CLASS_STRING || (reading.is_none() && self.takes_strings()) {
            let reading = read(text, CLASS_STRING, model)?;
            return Some((Value::String(string(text)), reading));
        }

        reading.map(|reading| (self.value_of_bits(reading.bits, model), reading))
    }

    /// Returns the number that the low bits stand for in the function's type.
    pub fn value_of_bits(&self, bits: u128, model: DataModel) -> Value<'static> {
        let integer = wrapped(bits as i128, self.bits(model), self.is_signed());

        match self.class {
            CLASS_FLOAT => Value::Float(f32::from_bits(bits as u32)),
            CLASS_DOUBLE => Value::Double(f64::from_bits(bits as u64)),
            _ if self.is_signed() => Value::Signed(integer),
            _ => Value::Unsigned(integer as u128),
        }
    }
}

/// Returns an integer as a type of so many bits holds it.
pub fn wrapped(value: i128, bits: u32, is_signed: bool) -> i128 {
    let spare = 128 - bits;
    if is_signed {
        value << spare >> spare
    } else {
        ((value as u128) << spare >> spare) as i128
    }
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
