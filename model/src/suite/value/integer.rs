//! Integer values, converted as `strtol` and `strtoul` convert them.

use super::literal::{Reading, is_suffix, split_digits, string, strip_sign};

#[derive(Clone, Copy, PartialEq)]
pub enum Signedness {
    Signed,
    Unsigned,
}

/// Reads an integer of `width` bits. A number that does not fit becomes the nearest that does.
#[inline]
pub fn read(text: &str, signedness: Signedness, width: u32) -> Option<Reading> {
    // Most values are a few digits, which mean the same at every width.
    if matches!(text.len(), 1..=9) && text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(Reading::exact(text.parse::<u32>().ok()?.into()));
    }
    read_any(text, signedness, width)
}

fn read_any(text: &str, signedness: Signedness, width: u32) -> Option<Reading> {
    let unquoted = string(text).trim_start();
    let is_negative = unquoted.starts_with('-');
    let (radix, number) = split_radix(strip_sign(unquoted));
    let (digits, rest) = split_digits(number, radix);

    // TestCov reads other bases only in this spelling, and takes a bare `0x` as zero.
    let is_plain_hex = text.starts_with("0x");
    if !is_suffix(rest) || (digits.is_empty() && !is_plain_hex) {
        return Some(Reading {
            lenient: true,
            ..Reading::exact(named_integer(text)? as u128)
        });
    }

    // Without a minus, other bases spell a bit pattern.
    let has_sign_bit = signedness == Signedness::Signed && (radix == 10 || is_negative);
    let all_ones = u128::MAX >> (128 - width);
    let largest = if has_sign_bit {
        (all_ones >> 1) + u128::from(is_negative)
    } else {
        all_ones
    };

    let fitting = magnitude(digits, radix).filter(|&magnitude| magnitude <= largest);
    let mut bits = fitting.unwrap_or(largest);
    // When `strtoul` overflows, it returns its largest value whatever the sign.
    if is_negative && (has_sign_bit || fitting.is_some()) {
        bits = bits.wrapping_neg();
    }

    Some(Reading {
        bits,
        lenient: radix != 10 && !is_plain_hex,
        saturated: fitting.is_none(),
    })
}

/// Returns the base that a number's prefix names, and the text after the prefix.
fn split_radix(text: &str) -> (u32, &str) {
    match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        _ => (10, text),
    }
}

/// Returns the value of some digits, or `None` if it needs more than 128 bits.
fn magnitude(digits: &str, radix: u32) -> Option<u128> {
    match digits.len() {
        0 => Some(0),
        // Most numbers are short, and 64 bits are faster.
        1..=15 => u64::from_str_radix(digits, radix).ok().map(u128::from),
        _ => u128::from_str_radix(digits, radix).ok(),
    }
}

/// Reads `true`, `false` and character literals.
fn named_integer(text: &str) -> Option<i8> {
    if text.eq_ignore_ascii_case("false") {
        return Some(0);
    }
    if text.eq_ignore_ascii_case("true") {
        return Some(1);
    }

    let inner = text.strip_prefix('\'')?.strip_suffix('\'')?;
    let byte = match inner.as_bytes() {
        [byte] => *byte,
        [b'\\', b'x', digit, ..] if digit.is_ascii_hexdigit() => {
            u8::from_str_radix(&inner[2..], 16).ok()?
        }
        [b'\\', b'0'..=b'7', ..] if inner.len() <= 4 => u8::from_str_radix(&inner[1..], 8).ok()?,
        [b'\\', letter] => escaped_byte(*letter)?,
        _ => return None,
    };
    Some(byte as i8)
}

/// Returns the byte that a backslash and a letter stand for in GNU C.
fn escaped_byte(letter: u8) -> Option<u8> {
    match letter {
        b'a' => Some(0x07),
        b'b' => Some(0x08),
        b'e' => Some(0x1b),
        b'f' => Some(0x0c),
        b'n' => Some(b'\n'),
        b'r' => Some(b'\r'),
        b't' => Some(b'\t'),
        b'v' => Some(0x0b),
        b'\\' | b'\'' | b'"' | b'?' => Some(letter),
        _ => None,
    }
}
