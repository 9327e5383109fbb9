//! Tells the kinds of operation apart, which the tree leaves to their tokens.

use crate::syntax::Tokens;
use crate::syntax::tree::{Expr, ExprKind};

/// What an expression does to its direct operands.
#[derive(Clone, Copy)]
pub(super) enum Operation<'a> {
    /// `a = b`.
    Assign(&'a Expr, &'a Expr),
    /// `a += b` and the like.
    Update(&'a Expr, &'a Expr),
    /// `++` and `--`.
    Step(&'a Expr),
    /// `&a`, and GNU's `&&label`.
    Address(&'a Expr),
    /// `*a`, `a[b]` and `a->b`.
    Indirection,
    /// `a.b`.
    Member(&'a Expr),
    Comparison(&'a Expr, &'a Expr),
    /// `a + b` and `a - b`.
    Sum(&'a Expr, &'a Expr),
    /// Any other operation on two numbers.
    Product(&'a Expr, &'a Expr),
    /// `-a` and `~a`.
    Negation,
    Other,
}

impl<'a> Operation<'a> {
    pub fn of(expression: &'a Expr, tokens: &Tokens) -> Operation<'a> {
        match &expression.kind {
            ExprKind::Binary {
                operator,
                left,
                right,
            } => match tokens.spelling(*operator) {
                b"=" => Operation::Assign(left, right),
                b"[" => Operation::Indirection,
                b"==" | b"!=" | b"<" | b">" | b"<=" | b">=" => Operation::Comparison(left, right),
                b"+" | b"-" => Operation::Sum(left, right),
                [.., b'='] => Operation::Update(left, right),
                _ => Operation::Product(left, right),
            },
            ExprKind::Unary { operator, operand } => match tokens.spelling(*operator) {
                b"++" | b"--" => Operation::Step(operand),
                b"&" | b"&&" => Operation::Address(operand),
                b"*" => Operation::Indirection,
                b"-" | b"~" => Operation::Negation,
                _ => Operation::Other,
            },
            ExprKind::Other(parts) => match &parts[..] {
                [whole] if tokens.is(whole.span.last + 1, ".") => Operation::Member(whole),
                [whole] if tokens.is(whole.span.last + 1, "->") => Operation::Indirection,
                _ => Operation::Other,
            },
            _ => Operation::Other,
        }
    }

    /// The object that it writes to.
    pub fn target(self) -> Option<&'a Expr> {
        match self {
            Operation::Assign(target, _)
            | Operation::Update(target, _)
            | Operation::Step(target) => Some(target),
            _ => None,
        }
    }

    /// Whether it names an object through a pointer, an index or a member.
    pub fn is_access(self) -> bool {
        matches!(self, Operation::Indirection | Operation::Member(_))
    }

    /// Whether it computes a number from numbers, and has no effect of its own.
    pub fn is_arithmetic(self) -> bool {
        matches!(
            self,
            Operation::Comparison(..)
                | Operation::Sum(..)
                | Operation::Product(..)
                | Operation::Negation
        )
    }
}
