//! The initialisers that Frama-C may read in another way than a compiler.

use std::ops::Range;

use super::declarations::elements;
use super::literals::Integer;
use crate::model::conversions::Conversions;
use crate::syntax::{Keyword, NameUsage, Program, Tokens};

/// A `double` holds every integer up to this one.
const GREATEST_EXACT_INTEGER: u64 = 1 << 53;

/// Says what is unusual about an initialiser that the program uses, if anything is.
pub(super) fn unusual_initialiser(
    program: &Program,
    usage: &NameUsage,
    conversions: Conversions,
) -> Option<&'static str> {
    let tokens = &program.tokens;
    let statics = usage.static_initialisers();

    let opens_list = |&at: &usize| {
        tokens.is(at, "{") && (tokens.is(at - 1, "=") || program.opens_compound_literal(at))
    };
    let lists = usage.tokens().filter(opens_list);
    let all = (lists.map(|open| open..tokens.partner(open))).chain(statics.iter().cloned());
    let mut braces = all.flatten().filter(|&at| tokens.is(at, "{"));
    if !braces.all(|open| sets_each_part_once(tokens, open)) {
        return Some("has an initialiser that may set a part twice, or sets a range");
    }

    // The model cannot step into these, as it does into a conversion at run time.
    let may_differ = |value: &Range<usize>| {
        (conversions.may_round_twice && may_compute_64_bits(tokens, value.clone()))
            || (conversions.may_widen_pointers && may_widen_pointer(tokens, value.clone()))
    };
    (statics.iter().any(may_differ))
        .then_some("may convert to or from 64 bits in a static initialiser")
}

/// Whether a list has no designator at all, or gives every element a part of its own.
fn sets_each_part_once(tokens: &Tokens, open: usize) -> bool {
    let elements = elements(tokens, open);
    let is_designated = |element: &Range<usize>| {
        matches!(tokens.spelling(element.start), b"." | b"[") || tokens.is(element.start + 1, ":")
    };
    if !elements.iter().any(is_designated) {
        return true;
    }

    let paths = elements
        .iter()
        .map(|own| designated_path(tokens, own.start));
    let Some(mut paths) = paths.collect::<Option<Vec<_>>>() else {
        return false;
    };
    paths.sort();
    paths.windows(2).all(|pair| !pair[1].starts_with(&pair[0]))
}

/// The steps of a designator such as `.a[2].b =`, if each is a member or a literal index.
fn designated_path(tokens: &Tokens, mut at: usize) -> Option<Vec<String>> {
    let mut path = Vec::new();
    loop {
        match tokens.spelling(at) {
            b"." => {
                path.push(tokens.string(at + 1));
                at += 2;
            }
            b"[" if tokens.is(at + 2, "]") => {
                path.push(Integer::at(tokens, at + 1)?.value.to_string());
                at += 3;
            }
            b"=" => return Some(path),
            _ => return None,
        }
    }
}

/// Whether a constant expression may have an integer that no `double` holds.
fn may_compute_64_bits(tokens: &Tokens, value: Range<usize>) -> bool {
    value.into_iter().any(|at| {
        let Some(literal) = Integer::at(tokens, at) else {
            return ends_wide_cast(tokens, at);
        };

        let stands_alone = matches!(tokens.spelling(at - 1), b"=" | b"{" | b",")
            && matches!(tokens.spelling(at + 1), b";" | b"}" | b",");
        let is_wide = literal.is_long || literal.value > u32::MAX.into();
        literal.value > GREATEST_EXACT_INTEGER || (is_wide && !stands_alone)
    })
}

/// Whether a constant expression may cast to a pointer within a cast to 64 bits.
fn may_widen_pointer(tokens: &Tokens, value: Range<usize>) -> bool {
    let mut casts = value.filter(|&at| ends_wide_cast(tokens, at));

    casts.any(|close| {
        let operand = close + 1..tokens.find(close + 1, &[",", ";"]);
        operand
            .into_iter()
            .any(|at| tokens.is(at, ")") && (tokens.is(at - 1, "*") || tokens.is_word(at - 1)))
    })
}

/// Whether a token may close a cast to an integer of 64 bits, which a typedef name can stand for.
fn ends_wide_cast(tokens: &Tokens, close: usize) -> bool {
    let may_be_wide = |at: usize| match tokens.keyword(at) {
        Some(keyword) => tokens.is(at, "long") || keyword == Keyword::TypeOf,
        None => tokens.is_word(at) && at + 1 == close,
    };

    tokens.is(close, ")")
        && !tokens.is(close - 1, "*")
        && !matches!(tokens.spelling(close + 1), b";" | b"," | b"}" | b")")
        && (tokens.partner(close)..close).any(may_be_wide)
}
