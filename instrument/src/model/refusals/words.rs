//! The keywords, literals and attributes that Frama-C may read in another way than a compiler.

use crate::model::constants::{is_plain_literal, unsupplied_tokens};
use crate::syntax::{Effect, Kind, NameUsage, Program, Tokens};

/// The keywords and builtins that the model does not follow, and the variables that the C library
/// sets behind the program's back.
const WORDS: [&str; 32] = [
    "__int128",
    "__int128_t",
    "__uint128_t",
    "_Alignas",
    "_Alignof",
    "__alignof",
    "__alignof__",
    "_Atomic",
    "_Complex",
    "__complex",
    "__complex__",
    "__real",
    "__real__",
    "__imag",
    "__imag__",
    "__builtin_choose_expr",
    "__builtin_classify_type",
    "__builtin_constant_p",
    "__builtin_dynamic_object_size",
    "__builtin_has_attribute",
    "__builtin_object_size",
    "__builtin_types_compatible_p",
    "__builtin_ms_va_list",
    "__builtin_sysv_va_list",
    "__builtin_va_list",
    "errno",
    "environ",
    "__environ",
    "_environ",
    "__progname",
    "program_invocation_name",
    "program_invocation_short_name",
];

/// The first such thing that the program uses, other than in a constant that the compiler supplies.
pub(super) fn unusual_word(program: &Program, usage: &NameUsage) -> Option<String> {
    let tokens = &program.tokens;

    let is_unusual = |&at: &usize| match (tokens.kind(at), tokens.spelling(at)) {
        (Some(Kind::String | Kind::Character), _) => !is_plain_literal(tokens, at),
        (_, b"sizeof" | b"typeof" | b"__typeof" | b"__typeof__") => !has_plain_operand(tokens, at),
        // clang puts the function's type into this string, which `assert` only prints.
        (_, b"__PRETTY_FUNCTION__") => {
            let callee = tokens.partner(at + 1).saturating_sub(1);
            !(tokens.is(at + 1, ")") && tokens.spelling(callee).starts_with(b"__assert_"))
        }
        (_, word) => WORDS.iter().any(|own| own.as_bytes() == word),
    };
    let word = unsupplied_tokens(program, usage).find(is_unusual);

    // A token on two lines would shift the lines of the model, wherever it stands.
    let is_on_two_lines = |&at: &usize| tokens.spelling(at).contains(&b'\n');
    let word = word.or_else(|| (0..tokens.len()).find(is_on_two_lines));

    word.map(|at| with_operand(tokens, at))
        .or_else(|| unusual_attribute(tokens, usage))
        .or_else(|| unusual_pragma(tokens))
}

fn with_operand(tokens: &Tokens, word: usize) -> String {
    if tokens.is(word + 1, "(") {
        tokens.joined(word..tokens.after(word + 1))
    } else {
        tokens.string(word)
    }
}

/// Whether `sizeof` or `typeof` is given a type or an object. Frama-C has other types than a compiler
/// for the results of some operators.
fn has_plain_operand(tokens: &Tokens, keyword: usize) -> bool {
    let start = (keyword + 1..tokens.len()).find(|&at| !tokens.is(at, "*"));
    let Some(start) = start else {
        return false;
    };

    (start..tokens.after(start)).all(|at| {
        tokens.kind(at) != Some(Kind::Punctuation)
            || matches!(
                tokens.spelling(at),
                b"(" | b")" | b"[" | b"]" | b"*" | b"." | b"->"
            )
    })
}

fn unusual_attribute(tokens: &Tokens, usage: &NameUsage) -> Option<String> {
    let mut used = tokens.attributes().filter(|own| usage.includes(own.token));
    Some(used.find(|own| own.effect() != Some(Effect::Advice))?.name)
}

fn unusual_pragma(tokens: &Tokens) -> Option<String> {
    let mut pragmas = tokens.pragmas();
    let unusual = pragmas.find(|pragma| pragma.effect_of_pragma() != Some(Effect::Advice))?;
    Some(format!("#pragma {}", unusual.words.join(" ")))
}
