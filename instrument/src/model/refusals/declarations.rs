//! The structures, unions and enumerations that Frama-C may lay out, type or scope in another way than
//! a compiler.

use std::collections::HashSet;
use std::ops::Range;

use super::literals::Integer;
use crate::syntax::{Keyword, Kind, NameUsage, Tokens};

/// Says what is unusual about a type that the program uses, if anything is.
pub(super) fn unusual_type(tokens: &Tokens, usage: &NameUsage) -> Option<&'static str> {
    let mut open_brackets: Vec<usize> = Vec::new();
    let mut enumerators = Vec::new();

    for at in usage.tokens() {
        if tokens.partner(at) > at {
            open_brackets.push(at);
        } else if tokens.partner(at) < at {
            open_brackets.pop();
        }
        if tokens.keyword(at) != Some(Keyword::Tag) {
            continue;
        }

        let around = open_brackets.last().copied();
        let after_tag = end_of_tag(tokens, at);
        if tokens.is(after_tag, ";") && around.is_some() {
            return Some("declares a tag without a member or a variable");
        }
        if !tokens.is(after_tag, "{") {
            continue;
        }

        // Frama-C lets such a definition outlive the statement or the prototype that it belongs to.
        if around.is_some_and(|open| !tokens.is(open, "{")) {
            return Some("defines a type within an expression or among parameters");
        }
        if tokens.is(at, "enum") {
            enumerators.extend(elements(tokens, after_tag));
        } else if let Some(oddity) = unusual_member(tokens, after_tag) {
            return Some(oddity);
        }
    }

    (!are_plain_enumerators(tokens, &enumerators))
        .then_some("computes an enumerator in a type other than `int`")
}

/// The token after `struct`, its attributes and its tag.
fn end_of_tag(tokens: &Tokens, keyword: usize) -> usize {
    let mut at = keyword + 1;
    while tokens.keyword(at) == Some(Keyword::Attribute) {
        at = tokens.after(at + 1);
    }
    at + usize::from(tokens.is_word(at))
}

/// The parts between the commas of a list in braces.
pub(super) fn elements(tokens: &Tokens, open: usize) -> Vec<Range<usize>> {
    let mut elements = Vec::new();

    let mut start = open + 1;
    while start < tokens.partner(open) {
        let end = tokens.find(start, &[","]);
        elements.push(start..end);
        start = end + 1;
    }
    elements
}

fn unusual_member(tokens: &Tokens, open: usize) -> Option<&'static str> {
    let is_name = |at: usize| tokens.is_word(at) && tokens.keyword(at).is_none();
    // A word is a member's name only if it follows a type. Otherwise it is a typedef name or a tag.
    let is_member = |at: usize| {
        let follows_type = is_name(at - 1)
            || tokens.keyword(at - 1) == Some(Keyword::Type)
            || matches!(tokens.spelling(at - 1), b"," | b"}");
        is_name(at) && follows_type
    };

    // Where a list leaves out inner braces, Frama-C skips a part without a size. A compiler does not.
    let has_empty_array = (open..tokens.partner(open))
        .any(|at| tokens.is(at, "[") && tokens.is(at + 1, "0") && tokens.is(at + 2, "]"));
    if has_empty_array || tokens.is(open + 1, "}") {
        return Some("has an empty structure, or a member of length 0");
    }

    let mut at = open + 1;
    while at < tokens.partner(open) {
        if tokens.is(at, ":") {
            // Frama-C aligns the structure for such a field, and a compiler does not.
            if !is_member(at - 1) {
                return Some("has a bit-field without a name");
            }
            // gcc computes with a wider field in its own width, and no other tool does.
            let is_narrow = Integer::at(tokens, at + 1).is_some_and(|width| width.value <= 32);
            if !is_narrow
                || !(tokens.is_word(at + 2) || matches!(tokens.spelling(at + 2), b"," | b";"))
            {
                return Some("has a bit-field that may have more than 32 bits");
            }
        }

        // A compiler ignores a lone typedef name, and Frama-C makes a member of it.
        let begins_member = matches!(tokens.spelling(at - 1), b"{" | b";")
            || matches!(
                tokens.keyword(at - 1),
                Some(Keyword::Qualifier | Keyword::Extension)
            ) && matches!(tokens.spelling(at - 2), b"{" | b";");
        if begins_member && is_name(at) && tokens.is(at + 1, ";") {
            return Some("has a member without a name");
        }
        at = tokens.after(at);
    }
    None
}

/// An enumerator is an `int` if its value fits one, but Frama-C gives it the type of its expression.
/// So either all values are computed from `int`s, or all are literals.
fn are_plain_enumerators(tokens: &Tokens, enumerators: &[Range<usize>]) -> bool {
    let values = enumerators
        .iter()
        .map(|all| tokens.find(all.start, &["=", ","]) + 1..all.end);

    let names: HashSet<&[u8]> = enumerators
        .iter()
        .map(|all| tokens.spelling(all.start))
        .collect();

    let is_int = |at: usize| match tokens.kind(at) {
        Some(Kind::Number) => Integer::at(tokens, at).is_some_and(|literal| literal.is_int()),
        Some(Kind::Word) => names.contains(tokens.spelling(at)),
        _ => true,
    };
    let is_plain_literal = |value: Range<usize>| {
        let is_unsigned_only = Integer::at(tokens, value.start).is_some_and(|literal| {
            !literal.is_long && u32::try_from(literal.value).is_ok_and(|own| own > i32::MAX as u32)
        });
        value.len() == 1 && is_unsigned_only
            || value
                .into_iter()
                .all(|at| !tokens.is_word(at) && is_int(at))
    };

    values.clone().flatten().all(is_int) || values.clone().all(is_plain_literal)
}
