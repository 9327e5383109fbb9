//! What gcc does away with even without optimisation, and gcov therefore does not count.

use crate::syntax::Program;
use crate::syntax::tree::{Expr, ExprKind, Part, Span, Stmt, StmtKind};

/// Nested expressions are each copied, so this bound keeps the growth of the text linear.
const MOST_COPIED_TOKENS: usize = 200;

/// Whether gcc turns a `?:` into an operation that needs no jump.
pub(crate) enum Folding {
    Never,
    /// It gives a truth value, or both arms are the same.
    Always,
    /// It gives a minimum, a maximum or a magnitude. For floating operands that needs the jump, as
    /// they have signed zeros and NaNs. So it does for volatile and atomic ones, which are read twice.
    UnlessFloating {
        /// The tokens of the comparison's operands.
        operands: [Span; 2],
        is_magnitude: bool,
    },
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

    /// Whether the text of an expression shows that it may write, call or save a value.
    pub(crate) fn has_effect(&self, expression: &Expr) -> bool {
        let acts = match &expression.kind {
            ExprKind::Opaque | ExprKind::Block(_) => true,
            ExprKind::Ternary {
                condition,
                then: None,
                ..
            } => !self.is_constant(condition),
            ExprKind::Call { callee, .. } => !self.tokens.is(callee.span.first, "__builtin_expect"),
            ExprKind::Unary { operator, .. } => {
                matches!(self.tokens.spelling(*operator), b"++" | b"--")
            }
            ExprKind::Binary { operator, .. } => {
                self.tokens.spelling(*operator).ends_with(b"=") && !self.is_comparison(*operator)
            }
            _ => false,
        };

        acts || (Part::Expr(expression).parts().into_iter())
            .any(|part| matches!(part, Part::Expr(inner) if self.has_effect(inner)))
    }

    /// The text of an expression, if it is short, has no effect and means the same a second time.
    pub(crate) fn copy(&self, expression: &Expr) -> Option<String> {
        let Span { first, last } = expression.span;

        // Braces may declare something, and bytes beyond ASCII need not survive as a string.
        let is_plain = |at| !self.tokens.is(at, "{") && self.tokens.spelling(at).is_ascii();
        let can_copy = last - first < MOST_COPIED_TOKENS
            && (first..=last).all(is_plain)
            && !self.has_effect(expression);

        can_copy.then(|| self.tokens.joined(first..=last))
    }

    /// Whether an expression is a positive decimal integer or the address of a variable.
    fn is_never_zero(&self, expression: &Expr) -> bool {
        match &expression.kind {
            ExprKind::Constant(token) => {
                let digits = self.tokens.spelling(*token);
                digits.iter().all(u8::is_ascii_digit) && !digits.starts_with(b"0")
            }
            ExprKind::Unary { operator, operand } => {
                self.tokens.is(*operator, "&") && self.is_local(operand)
            }
            _ => false,
        }
    }

    /// Whether the compiler knows if an expression is true, and leaves no code for it.
    pub(crate) fn has_constant_truth(&self, expression: &Expr) -> bool {
        match &expression.kind {
            ExprKind::Unary { operator, operand } if self.tokens.is(*operator, "!") => {
                self.has_constant_truth(operand)
            }
            ExprKind::Comma(parts) => parts.split_last().is_some_and(|(last, others)| {
                self.has_constant_truth(last) && others.iter().all(|part| self.is_bare_jump(part))
            }),
            ExprKind::Ternary {
                condition,
                then: Some(then),
                otherwise,
            } if self.is_never_zero(then) && self.is_never_zero(otherwise) => {
                !self.has_effect(condition)
            }
            _ => self.is_never_zero(expression) || self.is_constant(expression),
        }
    }

    /// The operand that is left of `&&` or `||` if the other is constant. An effect on the left
    /// keeps the operator, for the sake of its sequence point.
    pub(crate) fn sole_operand<'a>(&self, left: &'a Expr, right: &'a Expr) -> Option<&'a Expr> {
        if self.has_constant_truth(right) && !self.has_effect(left) {
            Some(left)
        } else {
            self.has_constant_truth(left).then_some(right)
        }
    }

    pub(crate) fn is_zero(&self, expression: &Expr) -> bool {
        self.spelling(expression).eq([b"0"])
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
        if self.is_same(then, otherwise) && !self.has_effect(then) {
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
        let is_magnitude =
            self.is_zero(right) && (self.negates(then, left) || self.negates(otherwise, left));
        let picks = |one: &Expr, other: &Expr| {
            self.is_same(one, left) && (self.is_same(other, right) || is_magnitude)
        };

        // gcc makes `x < 4` of `x + 1 < 5`, after which the arms no longer match the comparison.
        let is_rearranged = (self.is_constant(left) && self.has_constant_term(right))
            || (self.is_constant(right) && self.has_constant_term(left));

        if self.is_comparison(*operator)
            && !is_rearranged
            && (picks(then, otherwise) || picks(otherwise, then))
            && !self.has_effect(condition)
        {
            Folding::UnlessFloating {
                operands: [left.span, right.span],
                is_magnitude,
            }
        } else {
            Folding::Never
        }
    }

    /// Whether the arms of a `?:` may differ in truth, as those of a magnitude do not.
    pub(crate) fn tests_each_arm(&self, condition: &Expr, then: &Expr, otherwise: &Expr) -> bool {
        match self.folding(condition, then, otherwise) {
            Folding::Never => true,
            Folding::Always => !self.is_same(then, otherwise),
            Folding::UnlessFloating { is_magnitude, .. } => !is_magnitude,
        }
    }

    /// Whether an expression is a name that is declared nowhere outside the functions.
    fn is_local(&self, expression: &Expr) -> bool {
        let name = || self.tokens.string(self.bare(expression).first);
        matches!(expression.kind, ExprKind::Name) && self.declaration(&name()).is_none()
    }

    /// Whether a condition is nothing but a jump: it loads no global and computes nothing.
    pub(crate) fn is_bare_jump(&self, condition: &Expr) -> bool {
        let is_at_hand = |operand: &Expr| self.is_local(operand) || self.is_constant(operand);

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

    /// Whether an expression leaves no code if its value is not used.
    fn is_idle(&self, expression: &Expr) -> bool {
        match &expression.kind {
            _ if self.is_constant(expression) => true,
            ExprKind::Cast { operand, .. } => self.is_idle(operand),
            ExprKind::Logical { left, right, .. } => {
                (self.sole_operand(left, right)).is_some_and(|operand| self.is_idle(operand))
            }
            ExprKind::Unary { operator, operand } if self.tokens.is(*operator, "!") => {
                self.is_idle(operand)
            }
            _ => self.is_bare_jump(expression),
        }
    }

    /// Whether a statement leaves no code.
    pub(crate) fn vanishes(&self, statement: &Stmt) -> bool {
        match &statement.kind {
            StmtKind::Block(items) => items.iter().all(|item| self.vanishes(item)),
            StmtKind::Expression(Some(value)) => self.is_idle(value),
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
