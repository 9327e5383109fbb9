//! What keeps a whole program from CBMC alone: its front end reads these in another way than a
//! compiler, or they show an address or a layout where no statement does.

use std::collections::HashMap;
use std::ops::Range;

use super::literals::Integer;
use crate::model::callees::has_parameters;
use crate::model::constants::unsupplied_tokens;
use crate::syntax::tree::Function;
use crate::syntax::{Kind, NameUsage, Program, Tokens};

/// Says why CBMC cannot have a program, as the rest of a sentence about it.
pub(super) fn refusal(program: &Program, usage: &NameUsage) -> Option<&'static str> {
    let tokens = &program.tokens;
    let mut words = unsupplied_tokens(program, usage);
    let mut statics = usage.static_initialisers().into_iter();
    (words.find_map(|at| misread_word(tokens, at)))
        .or_else(|| statics.find_map(|declarators| misread_initialiser(program, declarators)))
        .or_else(|| misread_function(program))
}

fn misread_word(tokens: &Tokens, at: usize) -> Option<&'static str> {
    let word = tokens.spelling(at);
    let braces = |open: usize| open..tokens.partner(open);

    let reason = match word {
        b"union" => "uses a union",
        b"__auto_type" => "uses `__auto_type`",
        b"sizeof" | b"__builtin_offsetof" => "has a size that the compiler cannot be asked for",
        b"float" | b"double" => "has floating numbers",
        b"enum" if !has_plain_enumerators(tokens, at) => {
            "has an enumeration as a type, or beyond `int`"
        }
        b"struct"
            if (at + 1..=at + 2).any(|open| {
                tokens.is(open, "{") && braces(open).any(|own| tokens.is(own, ":"))
            }) =>
        {
            "has a bit-field"
        }
        b"[" if lacks_length(tokens, at) => "declares an array without its length",
        b"case" if has_wide_shift(tokens, at..tokens.find(at, &[":"])) => {
            "may shift a constant too far"
        }
        _ if word.starts_with(b"__CPROVER") => "uses one of CBMC's own names",
        _ if tokens.kind(at) == Some(Kind::Number) => return misread_number(tokens, at),
        _ => return None,
    };
    Some(reason)
}

fn misread_number(tokens: &Tokens, at: usize) -> Option<&'static str> {
    let Some(integer) = Integer::at(tokens, at) else {
        return Some("has floating numbers");
    };
    let spelling = tokens.spelling(at).to_ascii_lowercase();
    let is_signed_decimal = spelling[0] != b'0' && !spelling.contains(&b'u');
    (is_signed_decimal && i64::try_from(integer.value).is_err())
        .then_some("has a signed literal of more than 64 bits")
}

/// CBMC makes every enumeration signed. One that names no type and no variable is harmless, if its
/// values are `int`s.
fn has_plain_enumerators(tokens: &Tokens, keyword: usize) -> bool {
    let list = keyword + 1..tokens.after(keyword + 1);
    let is_int = |at| Integer::at(tokens, at).is_none_or(|integer| integer.value < 1 << 30);

    tokens.is(list.start, "{")
        && tokens.is(list.end, ";")
        && !has_wide_shift(tokens, list.clone())
        && list.into_iter().all(is_int)
}

/// CBMC checks no index of such an array. A parameter is a pointer, and an initialiser gives the length.
fn lacks_length(tokens: &Tokens, open: usize) -> bool {
    let mut end = open;
    while tokens.is(end, "[") {
        end = tokens.after(end);
    }
    tokens.is(open + 1, "]") && !matches!(tokens.spelling(end), b"=" | b")")
}

/// CBMC folds a constant expression without checking it.
fn has_wide_shift(tokens: &Tokens, constant: Range<usize>) -> bool {
    let is_short = |at: usize| {
        let goes_on = matches!(tokens.spelling(at + 1), b"+" | b"-" | b"*" | b"/" | b"%");
        Integer::at(tokens, at).is_some_and(|distance| distance.value < 31) && !goes_on
    };
    (constant.into_iter())
        .any(|at| matches!(tokens.spelling(at), b"<<" | b">>") && !is_short(at + 1))
}

/// `declarators` begin with the first initialiser of a declaration, and end with the declaration.
fn misread_initialiser(program: &Program, declarators: Range<usize>) -> Option<&'static str> {
    let tokens = &program.tokens;
    let may_be_address = |at: usize| {
        tokens.kind(at) == Some(Kind::String)
            || tokens.is(at, "&") && tokens.is(at + 1, "(")
            || tokens.is(at, "&&")
            || tokens.is_word(at) && tokens.keyword(at).is_none() && !is_constant(program, at)
    };

    let mut start = declarators.start;
    while start < declarators.end {
        let end = tokens.find(start, &[",", ";"]);
        if (start..end).any(may_be_address) {
            return Some("may have an address in a static initialiser");
        }
        start = tokens.find(end, &["=", ";"]) + 1;
    }
    has_wide_shift(tokens, declarators).then_some("may shift a constant too far")
}

/// Whether a name is a member, or is declared as no variable or function.
fn is_constant(program: &Program, at: usize) -> bool {
    let name = program.tokens.string(at);
    program.tokens.is(at - 1, ".")
        || !name.starts_with("__")
            && !program.is_declared_outside(&name)
            && !program.defines(&name)
            && !program.is_declared_in_block(&name)
}

fn misread_function(program: &Program) -> Option<&'static str> {
    let tokens = &program.tokens;
    let first_mentions: HashMap<&[u8], usize> = (0..tokens.len())
        .rev()
        .map(|at| (tokens.spelling(at), at))
        .collect();

    // A call before any prototype passes its arguments unconverted, and CBMC converts them.
    let lacks_prototype = |function: &Function| {
        let first = first_mentions[tokens.spelling(function.name)];
        let is_prototype = (first == function.name
            || program.first_declaration(first) == Some(first))
            && tokens.is(first + 1, "(")
            && !tokens.is(first + 2, ")");
        has_parameters(program, function) && !is_prototype
    };

    program.functions.iter().find_map(|function| {
        let mut head = function.name..function.body.span.first;
        let is_computed = |at| {
            tokens.is(at, "[")
                && (at + 1..tokens.partner(at)).any(|own| tokens.kind(own) != Some(Kind::Number))
        };

        if may_be_intrinsic(tokens.spelling(function.name)) {
            Some("defines a function whose name CBMC may know")
        } else if head.any(is_computed) {
            Some("computes the length of a parameter")
        } else {
            lacks_prototype(function).then_some("may call a function without a prototype")
        }
    })
}

/// CBMC replaces the calls of other compilers' intrinsics, such as `__popcnt`, whoever defines them.
/// Their names have a small letter within the first two after the underscores.
fn may_be_intrinsic(name: &[u8]) -> bool {
    let letters = name.iter().skip_while(|&&byte| byte == b'_');
    name.starts_with(b"_") && letters.take(2).any(u8::is_ascii_lowercase)
}
