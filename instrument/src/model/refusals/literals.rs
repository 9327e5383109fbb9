//! Reads integer literals.

use crate::syntax::{Kind, Tokens};

pub(super) struct Integer {
    pub value: u64,
    pub is_long: bool,
    is_unsigned: bool,
}

impl Integer {
    /// Gives `None` for any token but an integer literal.
    pub fn at(tokens: &Tokens, token: usize) -> Option<Integer> {
        if tokens.kind(token) != Some(Kind::Number) {
            return None;
        }

        let spelling = tokens.string(token).to_ascii_lowercase();
        let number = spelling.trim_end_matches(['u', 'l']);
        let (digits, radix) = match number.as_bytes() {
            [b'0', b'x', ..] => (&number[2..], 16),
            [b'0', b'b', ..] => (&number[2..], 2),
            [b'0', ..] => (number, 8),
            _ => (number, 10),
        };

        Some(Integer {
            value: u64::from_str_radix(digits, radix).ok()?,
            is_long: spelling.contains('l'),
            is_unsigned: spelling.contains('u'),
        })
    }

    pub fn is_int(&self) -> bool {
        !self.is_long && !self.is_unsigned && i32::try_from(self.value).is_ok()
    }
}
