//! What the literals of every type have in common: quotes, digits, suffixes and the result.

/// The result of reading a text as one type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reading {
    /// An integer, sign-extended and not yet cut to the caller's type; or the bits of a float.
    pub bits: u128,
    /// TestCov 3.7 would have rejected the text.
    pub lenient: bool,
    /// The number that the text spells lies outside the range of the conversion.
    pub saturated: bool,
}

impl Reading {
    /// Returns a reading that is neither lenient nor saturated.
    pub(super) fn exact(bits: u128) -> Reading {
        Reading {
            bits,
            lenient: false,
            saturated: false,
        }
    }
}

/// Returns a text without its quotes. As in TestCov, the closing one is not checked.
pub fn string(text: &str) -> &str {
    let Some(rest) = text.strip_prefix(['\'', '"']) else {
        return text;
    };
    let mut characters = rest.chars();
    characters.next_back();
    characters.as_str()
}

/// Whether `rest` may follow a number, as `ULL` and `f` may.
pub fn is_suffix(rest: &str) -> bool {
    rest.len() <= 3 && rest.bytes().all(|byte| b"lLuUfF".contains(&byte))
}

/// Returns a text without its leading `+` or `-`.
pub fn strip_sign(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

/// Splits a text into its leading digits and the rest.
pub fn split_digits(text: &str, radix: u32) -> (&str, &str) {
    let is_digit = |byte: &u8| char::from(*byte).is_digit(radix);
    text.split_at(text.bytes().take_while(is_digit).count())
}
