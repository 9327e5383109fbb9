//! Floating-point values in glibc's syntax, rounded once to the type that reads them.

use super::literal::{Reading, is_suffix, split_digits, string, strip_sign};

/// The type that reads a value: `float` or `double`.
#[derive(Clone, Copy)]
pub enum Precision {
    Single,
    Double,
}

/// The numbers that are spelled as words. `infinity` stands before `inf`, with which it begins.
const WORDS: [(&str, f64); 3] = [
    ("infinity", f64::INFINITY),
    ("inf", f64::INFINITY),
    ("nan", f64::NAN),
];

pub fn read(text: &str, precision: Precision) -> Option<Reading> {
    let text = string(text).trim_start();
    let (mut number, rest) = split_number(text, precision)?;
    let saturated = number.is_infinite() && text.contains(|c: char| c.is_ascii_digit());

    let lenient = !is_suffix(rest);
    let is_nan_payload = number.is_nan() && rest.starts_with('(') && rest.ends_with(')');
    if lenient && !is_nan_payload {
        number /= zero_divisor(rest, precision)?;
    }

    let bits = match precision {
        Precision::Single => u128::from((number as f32).to_bits()),
        Precision::Double => u128::from(number.to_bits()),
    };
    Some(Reading {
        bits,
        lenient,
        saturated,
    })
}

/// Reads the `/0.0` after a number. CPAchecker writes infinity and NaN as divisions by zero.
fn zero_divisor(text: &str, precision: Precision) -> Option<f64> {
    let (dividend_suffix, divisor) = text.split_once('/')?;
    let (divisor, divisor_suffix) = split_number(divisor.trim_start(), precision)?;

    let is_whole = is_suffix(dividend_suffix.trim_end()) && is_suffix(divisor_suffix);
    (is_whole && divisor == 0.0).then_some(divisor)
}

/// Returns the number that a text begins with, and the rest.
fn split_number(text: &str, precision: Precision) -> Option<(f64, &str)> {
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let text = strip_sign(text);

    for (word, value) in WORDS {
        if let Some(rest) = strip_word(text, word) {
            return Some((value.copysign(sign), rest));
        }
    }

    let (magnitude, rest) = match strip_word(text, "0x") {
        Some(digits) => {
            let numeral = Numeral::parse(digits, 16, "p")?;
            (hexadecimal(&numeral, precision), numeral.rest)
        }
        None => {
            let numeral = Numeral::parse(text, 10, "e")?;
            (decimal(&numeral, precision)?, numeral.rest)
        }
    };
    Some((magnitude.copysign(sign), rest))
}

/// Returns the text after a word, which may be in either case.
fn strip_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(word.len())?;
    head.eq_ignore_ascii_case(word).then_some(rest)
}

/// The parts of a number such as `12.5e3`.
struct Numeral<'a> {
    /// The whole number, without an exponent that has no digits.
    text: &'a str,
    whole: &'a str,
    fraction: &'a str,
    exponent: i64,
    /// The text after the number.
    rest: &'a str,
}

impl<'a> Numeral<'a> {
    fn parse(text: &'a str, radix: u32, exponent_letter: &str) -> Option<Numeral<'a>> {
        let (whole, rest) = split_digits(text, radix);
        let (fraction, rest) = match rest.strip_prefix('.') {
            Some(after_point) => split_digits(after_point, radix),
            None => ("", rest),
        };
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }

        let before = |rest: &str| &text[..text.len() - rest.len()];
        let mut numeral = Numeral {
            text: before(rest),
            whole,
            fraction,
            exponent: 0,
            rest,
        };

        if let Some(exponent) = strip_word(rest, exponent_letter) {
            let (digits, rest) = split_digits(strip_sign(exponent), 10);
            numeral.rest = rest;
            // `sscanf` takes an exponent without digits as none.
            if !digits.is_empty() {
                let sign = if exponent.starts_with('-') { -1 } else { 1 };
                numeral.exponent = sign * i64::from(digits.parse().unwrap_or(i32::MAX));
                numeral.text = before(rest);
            }
        }
        Some(numeral)
    }
}

fn decimal(numeral: &Numeral, precision: Precision) -> Option<f64> {
    match precision {
        Precision::Single => numeral.text.parse::<f32>().ok().map(f64::from),
        Precision::Double => numeral.text.parse().ok(),
    }
}

fn hexadecimal(numeral: &Numeral, precision: Precision) -> f64 {
    let mut binary = Binary::of_hexadecimal(numeral);
    binary.round(precision);

    match precision {
        Precision::Single => f64::from(binary.value() as f32),
        Precision::Double => binary.value(),
    }
}

/// The number `mantissa * 2^exponent`.
struct Binary {
    mantissa: u128,
    exponent: i64,
}

impl Binary {
    fn of_hexadecimal(numeral: &Numeral) -> Binary {
        let mut mantissa = 0u128;
        let mut exponent = numeral.exponent - 4 * numeral.fraction.len() as i64;

        let digits = numeral.whole.chars().chain(numeral.fraction.chars());
        for digit in digits.filter_map(|c| c.to_digit(16)) {
            if mantissa >> 100 == 0 {
                mantissa = mantissa << 4 | u128::from(digit);
            } else {
                // Digits this far beyond any precision only break ties.
                mantissa |= u128::from(digit != 0);
                exponent += 4;
            }
        }
        Binary { mantissa, exponent }
    }

    /// Rounds to the nearest number of a type, and to the even one in a tie.
    fn round(&mut self, precision: Precision) {
        let (mantissa_bits, least_exponent) = match precision {
            Precision::Single => (24, -149),
            Precision::Double => (53, -1074),
        };
        let length = i64::from(128 - self.mantissa.leading_zeros());
        let excess_bits = (length - mantissa_bits).max(least_exponent - self.exponent);
        let excess_bits = excess_bits.clamp(0, 127);
        if excess_bits == 0 {
            return;
        }

        let kept = self.mantissa >> excess_bits;
        let dropped = self.mantissa & ((1 << excess_bits) - 1);
        let half = 1 << (excess_bits - 1);
        let rounds_up = dropped > half || (dropped == half && kept & 1 == 1);

        self.mantissa = kept + u128::from(rounds_up);
        self.exponent += excess_bits;
    }

    fn value(&self) -> f64 {
        // The power is applied in two halves, as the whole may be out of range where the product
        // is not.
        let power_of_two = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
        let exponent = self.exponent.clamp(-2000, 2000);
        let half = exponent / 2;
        self.mantissa as f64 * power_of_two(half) * power_of_two(exponent - half)
    }
}
