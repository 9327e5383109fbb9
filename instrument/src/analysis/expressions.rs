//! What the text of an expression shows.

use crate::syntax::Program;
use crate::syntax::tree::{Expr, ExprKind, Span};

impl Program {
    /// The tokens of an expression without its outer parentheses.
    pub(crate) fn bare(&self, expression: &Expr) -> Span {
        let tokens = &self.tokens;
        let Span {
            mut first,
            mut last,
        } = expression.span;

        // Those of `({ ... })` are part of it.
        while tokens.is(first, "(") && tokens.partner(first) == last && !tokens.is(first + 1, "{") {
            (first, last) = (first + 1, last - 1);
        }
        Span { first, last }
    }

    pub(crate) fn is_comparison(&self, operator: usize) -> bool {
        matches!(
            self.tokens.spelling(operator),
            b"<" | b">" | b"<=" | b">=" | b"==" | b"!="
        )
    }

    /// Whether the compiler knows the value of an expression, which also has no effect.
    pub(crate) fn is_constant(&self, expression: &Expr) -> bool {
        match &expression.kind {
            ExprKind::Constant(_) => true,
            ExprKind::Unary { operator, .. } if self.tokens.is(*operator, "*") => false,
            ExprKind::Binary { operator, .. } if self.tokens.is(*operator, "[") => false,
            ExprKind::Cast { operand, .. } | ExprKind::Unary { operand, .. } => {
                self.is_constant(operand)
            }
            ExprKind::Binary { left, right, .. } | ExprKind::Logical { left, right, .. } => {
                // Long chains lean to the left, so the right side ends the search soonest.
                self.is_constant(right) && self.is_constant(left)
            }
            ExprKind::Ternary {
                condition,
                then,
                otherwise,
            } => [condition, otherwise]
                .into_iter()
                .chain(then)
                .all(|part| self.is_constant(part)),
            ExprKind::Comma(parts) => parts.iter().all(|part| self.is_constant(part)),
            _ => false,
        }
    }
}
