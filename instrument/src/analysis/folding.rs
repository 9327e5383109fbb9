//! What gcc does away with even without optimisation, and gcov therefore does not count.

use crate::syntax::Program;
use crate::syntax::tree::{Expr, ExprKind, Span, Stmt, StmtKind};

/// Whether gcc turns a `?:` into an operation that needs no jump.
pub(crate) enum Folding {
    Never,
    /// It gives a truth value.
    Always,
    /// It gives a minimum, a maximum or a magnitude. For floating operands that needs the jump, as
    /// they have signed zeros and NaNs. These are the tokens of the comparison's operands.
    UnlessFloating([Span; 2]),
}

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

    fn spelling(&self, expression: &Expr) -> impl Iterator<Item = &[u8]> {
        let span = self.bare(expression);
        (span.first..=span.last).map(|at| self.tokens.spelling(at))
    }

    fn is_same(&self, left: &Expr, right: &Expr) -> bool {
        self.spelling(left).eq(self.spelling(right))
    }

    /// Whether `arm` is `-value` or `value * -1`.
    fn negates(&self, arm: &Expr, value: &Expr) -> bool {
        let scales = |one, other| self.is_same(one, value) && self.spelling(other).eq([b"-", b"1"]);

        match &arm.kind {
            ExprKind::Unary { operator, operand } => {
                self.tokens.is(*operator, "-") && self.is_same(operand, value)
            }
            ExprKind::Binary {
                operator,
                left,
                right,
            } if self.tokens.is(*operator, "*") => scales(left, right) || scales(right, left),
            _ => false,
        }
    }

    /// Whether an expression adds a constant to something, or subtracts one.
    fn has_constant_term(&self, expression: &Expr) -> bool {
        let ExprKind::Binary {
            operator,
            left,
            right,
        } = &expression.kind
        else {
            return false;
        };
        matches!(self.tokens.spelling(*operator), b"+" | b"-")
            && self.is_constant(left) != self.is_constant(right)
    }

    pub(crate) fn folding(&self, condition: &Expr, then: &Expr, otherwise: &Expr) -> Folding {
        let literal = |arm: &Expr| match arm.kind {
            ExprKind::Constant(token) => self.tokens.spelling(token),
            _ => b"",
        };
        if matches!(
            (literal(then), literal(otherwise)),
            (b"1", b"0") | (b"0", b"1")
        ) {
            return Folding::Always;
        }

        let ExprKind::Binary {
            operator,
            left,
            right,
        } = &condition.kind
        else {
            return Folding::Never;
        };
        let picks = |one: &Expr, other: &Expr| {
            let is_magnitude = literal(right) == b"0" && self.negates(other, left);
            self.is_same(one, left) && (self.is_same(other, right) || is_magnitude)
        };

        // gcc makes `x < 4` of `x + 1 < 5`, after which the arms no longer match the comparison.
        let is_rearranged = (self.is_constant(left) && self.has_constant_term(right))
            || (self.is_constant(right) && self.has_constant_term(left));

        if self.is_comparison(*operator)
            && !is_rearranged
            && (picks(then, otherwise) || picks(otherwise, then))
        {
            Folding::UnlessFloating([left.span, right.span])
        } else {
            Folding::Never
        }
    }

    /// Whether a condition is nothing but a jump: it loads no global and computes nothing.
    fn is_bare_jump(&self, condition: &Expr) -> bool {
        let is_at_hand = |operand: &Expr| match operand.kind {
            ExprKind::Name => self
                .declaration(&self.tokens.string(self.bare(operand).first))
                .is_none(),
            _ => self.is_constant(operand),
        };

        match &condition.kind {
            ExprKind::Logical { left, right, .. } => {
                self.is_bare_jump(left) && self.is_bare_jump(right)
            }
            ExprKind::Unary { operator, operand } if self.tokens.is(*operator, "!") => {
                self.is_bare_jump(operand)
            }
            ExprKind::Binary {
                operator,
                left,
                right,
            } => {
                // As a truth value, `x - 1` is `x != 1`.
                let compares = self.is_comparison(*operator) || self.has_constant_term(condition);
                (compares && is_at_hand(left) && is_at_hand(right)) || self.is_constant(condition)
            }
            _ => is_at_hand(condition),
        }
    }

    /// Whether a statement leaves no code.
    pub(crate) fn vanishes(&self, statement: &Stmt) -> bool {
        match &statement.kind {
            StmtKind::Block(items) => items.iter().all(|item| self.vanishes(item)),
            StmtKind::Expression(Some(value)) => self.is_constant(value),
            StmtKind::If { condition, .. } => {
                self.is_bare_jump(condition) && self.has_no_jump(statement)
            }
            _ => statement.is_empty(),
        }
    }

    /// Whether a statement is an `if` with no code in either arm.
    pub(crate) fn has_no_jump(&self, statement: &Stmt) -> bool {
        let StmtKind::If {
            then, otherwise, ..
        } = &statement.kind
        else {
            return false;
        };
        self.vanishes(then) && otherwise.iter().all(|arm| self.vanishes(arm))
    }
}
