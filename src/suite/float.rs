//! Floating-point values in glibc's syntax, rounded once to the type that reads them.

use super::value::{Reading, is_suffix};

/// Reads a `float` if `single`, otherwise a `double`.
pub fn read(text: &str, single: bool) -> Option<Reading> {
    let (mut number, rest) = prefix(text, single)?;
    let saturated = number.is_infinite() && text.contains(|c: char| c.is_ascii_digit());
    let lenient = !is_suffix(rest);
    if lenient && !(number.is_nan() && rest.starts_with('(') && rest.ends_with(')')) {
        // CPAchecker writes infinity and NaN as divisions by zero.
        let (suffix, divisor) = rest.split_once('/')?;
        let (zero, rest) = prefix(divisor.trim_start(), single)?;
        if zero != 0.0 || !is_suffix(suffix.trim_end()) || !is_suffix(rest) {
            return None;
        }
        number /= zero;
    }
    let bits = if single {
        u128::from((number as f32).to_bits())
    } else {
        u128::from(number.to_bits())
    };
    Some(Reading {
        bits,
        lenient,
        saturated,
    })
}

fn strip_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    text.split_at_checked(word.len())
        .filter(|(head, _)| head.eq_ignore_ascii_case(word))
        .map(|(_, rest)| rest)
}

fn split_digits(text: &str, radix: u32) -> (&str, &str) {
    text.split_at(
        text.bytes()
            .take_while(|&byte| char::from(byte).is_digit(radix))
            .count(),
    )
}

/// The number that a text begins with, and the rest.
fn prefix(text: &str, single: bool) -> Option<(f64, &str)> {
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let text = text.strip_prefix(['-', '+']).unwrap_or(text);
    for (word, value) in [
        ("infinity", f64::INFINITY),
        ("inf", f64::INFINITY),
        ("nan", f64::NAN),
    ] {
        if let Some(rest) = strip_word(text, word) {
            return Some((value.copysign(sign), rest));
        }
    }
    let (radix, marker, body) =
        strip_word(text, "0x").map_or((10, "e", text), |body| (16, "p", body));
    let (whole, rest) = split_digits(body, radix);
    let (fraction, mut rest) = rest
        .strip_prefix('.')
        .map_or(("", rest), |rest| split_digits(rest, radix));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut number = &text[..text.len() - rest.len()];
    let mut exponent = 0;
    if let Some(signed) = strip_word(rest, marker) {
        // `sscanf` takes an exponent without digits as none.
        let digits;
        (digits, rest) = split_digits(signed.strip_prefix(['-', '+']).unwrap_or(signed), 10);
        if !digits.is_empty() {
            number = &text[..text.len() - rest.len()];
            exponent = i64::from(digits.parse().unwrap_or(i32::MAX))
                * if signed.starts_with('-') { -1 } else { 1 };
        }
    }
    let magnitude = match (radix, single) {
        (16, _) => hexadecimal(whole, fraction, exponent, single),
        (_, true) => f64::from(number.parse::<f32>().ok()?),
        (_, false) => number.parse().ok()?,
    };
    Some((magnitude.copysign(sign), rest))
}

fn hexadecimal(whole: &str, fraction: &str, exponent: i64, single: bool) -> f64 {
    let mut exponent = exponent - 4 * fraction.len() as i64;
    let mut mantissa = 0u128;
    for digit in whole
        .chars()
        .chain(fraction.chars())
        .filter_map(|c| c.to_digit(16))
    {
        if mantissa >> 100 == 0 {
            mantissa = mantissa << 4 | u128::from(digit);
        } else {
            // Far digits only break ties.
            mantissa |= u128::from(digit != 0);
            exponent += 4;
        }
    }
    let (precision, least) = if single { (24, -149) } else { (53, -1074) };
    let length = i64::from(128 - mantissa.leading_zeros());
    let excess = (length - precision).max(least - exponent).clamp(0, 127);
    if excess > 0 {
        let (kept, dropped, half) = (
            mantissa >> excess,
            mantissa & ((1 << excess) - 1),
            1 << (excess - 1),
        );
        mantissa = kept + u128::from(dropped > half || (dropped == half && kept & 1 == 1));
        exponent += excess;
    }
    if mantissa == 0 {
        return 0.0;
    }
    // Two steps, as the whole power of two may be out of range where the product is not.
    let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
    let exponent = exponent.clamp(-2000, 2000);
    let value = mantissa as f64 * power(exponent / 2) * power(exponent - exponent / 2);
    if single {
        f64::from(value as f32)
    } else {
        value
    }
}
