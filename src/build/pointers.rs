//! Tells the programs that compute with plain variables alone, in which no input can choose an address.
//!
//! Their tests need no second run (see `src/replay/confirmation.rs`). Whatever looks as if it might
//! follow a pointer counts as one that does.

use std::collections::HashSet;

use instrument::{INPUT_PREFIX, Program};

/// A `*` after one of these words dereferences, and a `(` calls nothing.
const KEYWORDS: &str = "if else while do for switch case return goto sizeof __extension__";
/// These functions write to no memory that their caller names.
const HARMLESS: &str = "abort exit __assert_fail reach_error __VERIFIER_error __VERIFIER_assume \
    _exit abs rand srand puts putchar sleep usleep alarm clock getpid";

/// Whether some function of the program may read, write or call through a pointer.
pub fn follows_pointers(program: &Program) -> bool {
    let is_harmless = |name: &str| {
        let is_input = name.starts_with(INPUT_PREFIX) && !name.ends_with("memory");
        is_input || is_among(HARMLESS, name.as_bytes()) || program.defines(name)
    };

    callees_without_pointers(program.text()).is_none_or(|callees| {
        !callees
            .iter()
            .all(|name| is_harmless(&String::from_utf8_lossy(name)))
    })
}

fn is_among(words: &str, word: &[u8]) -> bool {
    words.split(' ').any(|own| own.as_bytes() == word)
}

/// The names that the bodies of functions call, or `None` if an operator there may follow a pointer.
fn callees_without_pointers(text: &[u8]) -> Option<HashSet<&[u8]>> {
    let is_operand = |token: &[u8]| is_in_word(token[0]) && !is_among(KEYWORDS, token);
    let mut callees = HashSet::new();
    let (mut previous, mut depth, mut is_in_body): (&[u8], usize, bool) = (b";", 0, false);

    for token in tokens(text) {
        match token {
            b"{" | b"<%" => {
                // The parameters of an old-style definition end with a semicolon.
                is_in_body |= matches!(previous, b")" | b";");
                depth += 1;
            }
            b"}" | b"%>" => {
                depth = depth.checked_sub(1)?;
                is_in_body &= depth > 0;
            }
            _ if !is_in_body => {}
            b"[" | b"<:" | b"->" => return None,
            b"*" if !is_operand(previous) => return None,
            b"(" if previous == b")" => return None,
            b"(" if is_operand(previous) => _ = callees.insert(previous),
            _ => {}
        }
        previous = token;
    }
    Some(callees)
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// Splits preprocessed C into words, literals and punctuation, without comments and line markers.
fn tokens(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let all = std::iter::from_fn(move || {
        text = text.trim_ascii_start();
        let length = first_token_length(text).unwrap_or(text.len());
        text.split_off(..length).filter(|token| !token.is_empty())
    });

    all.filter(|token| !matches!(token, [b'#', ..] | [b'/', b'/' | b'*', ..]))
}

/// It is `None` if the token lasts to the end of the text.
fn first_token_length(text: &[u8]) -> Option<usize> {
    match *text {
        [b'#', ..] | [b'/', b'/', ..] => memchr::memchr(b'\n', text),
        [b'/', b'*', ..] => Some(memchr::memmem::find(&text[2..], b"*/")? + 4),
        [b'-' | b'%', b'>', ..] | [b'<', b':' | b'%', ..] => Some(2),
        [quote @ (b'"' | b'\''), ..] => {
            let mut at = 1;
            while *text.get(at)? != quote {
                at += if text[at] == b'\\' { 2 } else { 1 };
            }
            Some(at + 1)
        }
        [first, ..] if is_in_word(first) => text.iter().position(|&byte| !is_in_word(byte)),
        [_, ..] => Some(1),
        [] => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arithmetic_literals_and_declarations_follow_no_pointer() {
        let text = br#"void fail(const char *); struct s { int a[2]; };
            int f(int x) { /* a[1] */ if (x & 1) fail("*p\"["); return (x * 2) + '[' + g(x); }"#;

        let expected = HashSet::from([&b"fail"[..], b"g"]);
        assert_eq!(callees_without_pointers(text), Some(expected));
    }

    #[test]
    fn every_operator_that_may_follow_a_pointer_is_found() {
        for body in [
            "a[i] = 1",
            "a<:i:> = 1",
            "p->x = 1",
            "*p = 1",
            "if (x) *p = 1",
            "return *p",
            "goto *p",
            "((F)x)()",
            "c = '\"'; *p = 1",
        ] {
            for head in ["int f(void)", "int f(x) int x;\n# 2 \"p.c\"\n"] {
                let text = format!("{head} {{ {body}; }}");
                assert_eq!(callees_without_pointers(text.as_bytes()), None, "{text}");
            }
        }
    }
}
