//! What the text of an expression shows.

use crate::syntax::Program;
use crate::syntax::tree::{Expr, ExprKind, Part, Span};

impl Program {
    /// The tokens of an expression without its outer parentheses.
    pub(crate) fn bare(&self, expression: &Expr) -> Span {
        let tokens = &self.tokens;
        let Span {
            mut first,
            mut last,
        } = expression.span;

        // The parentheses of `({ ... })` belong to the expression.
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
        self.is_computed_from(expression, |leaf| {
            matches!(leaf.kind, ExprKind::Constant(_))
        })
    }

    /// Whether an expression only applies operators that read no memory to operands that are known.
    pub(crate) fn is_computed_from(
        &self,
        expression: &Expr,
        is_known: impl Fn(&Expr) -> bool + Copy,
    ) -> bool {
        let is_computed = |operand: &Expr| self.is_computed_from(operand, is_known);

        match &expression.kind {
            ExprKind::Unary { operator, .. } if self.tokens.is(*operator, "*") => false,
            ExprKind::Binary { operator, .. } if self.tokens.is(*operator, "[") => false,
            ExprKind::Cast { operand, .. } | ExprKind::Unary { operand, .. } => {
                is_computed(operand)
            }
            // Long chains lean to the left, so the right side ends the search soonest.
            ExprKind::Binary { left, right, .. } | ExprKind::Logical { left, right, .. } => {
                is_computed(right) && is_computed(left)
            }
            ExprKind::Ternary { .. } | ExprKind::Comma(_) => {
                let mut parts = Part::Expr(expression).parts().into_iter();
                parts.all(|part| matches!(part, Part::Expr(operand) if is_computed(operand)))
            }
            _ => is_known(expression),
        }
    }
}
