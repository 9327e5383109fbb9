//! The constants in a function's code whose values the model takes from the compiler, as Frama-C's
//! front end has its own idea of sizes, alignments and unusual characters.

use crate::syntax::tree::{Expr, ExprKind, Part, Span, StmtKind};
use crate::syntax::{Kind, NameUsage, Program, Tokens};

const SIZE_TYPE: &str = "__typeof__(sizeof 0)";

/// The type of an expression, if it is a constant whose value the compiler is asked for.
pub(super) fn supplied_type(tokens: &Tokens, expression: &Expr) -> Option<&'static str> {
    let ExprKind::Constant(token) = expression.kind else {
        return None;
    };

    match tokens.spelling(token) {
        b"sizeof" | b"_Alignof" | b"__alignof" | b"__alignof__" | b"__builtin_offsetof" => {
            Some(SIZE_TYPE)
        }
        b"__builtin_types_compatible_p" | [b'L', b'\'', ..] | [b'u', b'\'', ..] => Some("int"),
        [b'U', b'\'', ..] => Some("unsigned"),
        [b'\'', ..] if !is_plain_literal(tokens, token) => Some("int"),
        _ => None,
    }
}

/// The spans of all such constants, in the order of the text.
pub(super) fn supplied_spans(program: &Program) -> Vec<Span> {
    let bodies = program.functions.iter();
    let mut pending: Vec<Part> = bodies.map(|function| Part::Stmt(&function.body)).collect();

    let mut spans = Vec::new();
    while let Some(part) = pending.pop() {
        match part {
            Part::Expr(constant) if supplied_type(&program.tokens, constant).is_some() => {
                spans.push(constant.span);
            }
            // An operand of `asm` may have to stay a constant, so no question can stand in it.
            Part::Stmt(statement) if matches!(statement.kind, StmtKind::Asm(_)) => {}
            _ => pending.extend(part.parts()),
        }
    }
    spans.sort_by_key(|span| span.first);
    spans
}

/// The tokens in use that an analyser reads itself, as they stand in no such constant.
pub(super) fn unsupplied_tokens(
    program: &Program,
    usage: &NameUsage,
) -> impl Iterator<Item = usize> {
    let supplied = supplied_spans(program);

    usage.tokens().filter(move |&at| {
        let next = supplied.partition_point(|span| span.last < at);
        supplied.get(next).is_none_or(|span| at < span.first)
    })
}

/// Whether a string is made of bytes, or a character constant is one byte.
pub(super) fn is_plain_literal(tokens: &Tokens, token: usize) -> bool {
    let spelling = tokens.spelling(token);
    let has_universal_character = (spelling.windows(2)).any(|pair| matches!(pair, b"\\u" | b"\\U"));
    if tokens.kind(token) == Some(Kind::String) {
        return spelling.starts_with(b"\"") && !has_universal_character;
    }

    match spelling {
        [b'\'', _, b'\''] => true,
        [b'\'', b'\\', escape, b'\''] => b"abfnrtv\\'\"?01234567".contains(escape),
        [b'\'', b'\\', b'x', digits @ .., b'\''] => {
            digits.len() <= 2 && digits.iter().all(u8::is_ascii_hexdigit)
        }
        [b'\'', b'\\', digits @ .., b'\''] => {
            digits.len() <= 3 && digits.iter().all(|digit| (b'0'..=b'7').contains(digit))
        }
        _ => false,
    }
}
