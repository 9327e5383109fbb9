//! What gcc does away with even without optimisation, and gcov therefore does not count.

use crate::mask::{Word, classify};
use crate::program::Program;
use crate::tree::{Expr, ExprKind, Span, Stmt, StmtKind};

impl Program {
    /// The tokens of an expression without its outer parentheses.
    pub(crate) fn bare(&self, expression: &Expr) -> Span {
        let Span {
            mut first,
            mut last,
        } = expression.span;
        // Those of `({ ... })` are part of it.
        while self.tokens.is(first, "(")
            && self.partners[first] as usize == last
            && !self.tokens.is(first + 1, "{")
        {
            (first, last) = (first + 1, last - 1);
        }
        Span { first, last }
    }

    fn spelling(&self, expression: &Expr) -> impl Iterator<Item = &[u8]> {
        let span = self.bare(expression);
        (span.first..=span.last).map(|at| self.tokens.spelling(at))
    }

    fn same(&self, left: &Expr, right: &Expr) -> bool {
        self.spelling(left).eq(self.spelling(right))
    }

    /// Whether `arm` is `-value` or `value * -1`.
    fn negates(&self, arm: &Expr, value: &Expr) -> bool {
        match &arm.kind {
            ExprKind::Unary { operator, operand } => {
                self.tokens.is(*operator, "-") && self.same(operand, value)
            }
            ExprKind::Binary {
                operator,
                left,
                right,
            } if self.tokens.is(*operator, "*") => {
                let scales =
                    |one, other| self.same(one, value) && self.spelling(other).eq([b"-", b"1"]);
                scales(left, right) || scales(right, left)
            }
            _ => false,
        }
    }

    /// Whether a `?:` needs no jump: a truth value, a minimum, a maximum or a magnitude.
    pub(crate) fn is_folded(&self, condition: &Expr, then: &Expr, otherwise: &Expr) -> bool {
        let literal = |arm: &Expr| match arm.kind {
            ExprKind::Constant(token) => self.tokens.spelling(token),
            _ => b"",
        };
        if matches!(
            (literal(then), literal(otherwise)),
            (b"1", b"0") | (b"0", b"1")
        ) {
            return true;
        }
        let ExprKind::Binary {
            operator,
            left,
            right,
        } = &condition.kind
        else {
            return false;
        };
        let picks = |one: &Expr, other: &Expr| {
            self.same(one, left)
                && (self.same(other, right)
                    || (literal(right) == b"0" && self.negates(other, left)))
        };
        self.is_comparison(*operator) && (picks(then, otherwise) || picks(otherwise, then))
    }

    pub(crate) fn is_comparison(&self, operator: usize) -> bool {
        matches!(
            self.tokens.spelling(operator),
            b"<" | b">" | b"<=" | b">=" | b"==" | b"!="
        )
    }

    /// Whether a condition is nothing but a jump: it loads no global and computes nothing.
    pub(crate) fn is_bare_jump(&self, condition: &Expr) -> bool {
        let is_at_hand = |operand: &Expr| match operand.kind {
            ExprKind::Name => self
                .declaration(&self.tokens.string(self.bare(operand).first))
                .is_none(),
            _ => is_constant(operand),
        };
        match &condition.kind {
            ExprKind::Logical { left, right, .. } => {
                self.is_bare_jump(left) && self.is_bare_jump(right)
            }
            ExprKind::Unary { operator, operand } if self.tokens.is(*operator, "!") => {
                self.is_bare_jump(operand)
            }
            // As a truth value, `x - 1` is `x != 1`.
            ExprKind::Binary {
                operator,
                left,
                right,
            } => {
                let compares = self.is_comparison(*operator)
                    || matches!(self.tokens.spelling(*operator), b"+" | b"-") && is_constant(right);
                compares && is_at_hand(left) && is_at_hand(right)
            }
            _ => is_at_hand(condition),
        }
    }

    /// Whether a statement leaves no code.
    pub(crate) fn vanishes(&self, statement: &Stmt) -> bool {
        match &statement.kind {
            StmtKind::Block(items) => items.iter().all(|item| self.vanishes(item)),
            StmtKind::If { condition, .. } => {
                self.is_bare_jump(condition) && self.has_no_jump(statement)
            }
            _ => statement.is_empty(),
        }
    }

    /// Whether a statement is an `if` with no code in either arm.
    pub(crate) fn has_no_jump(&self, statement: &Stmt) -> bool {
        matches!(&statement.kind, StmtKind::If { then, otherwise, .. }
            if self.vanishes(then) && otherwise.iter().all(|arm| self.vanishes(arm)))
    }

    /// Whether a statement declares an array whose length names something other than a constant.
    pub(crate) fn declares_variable_length(&self, statement: &Stmt) -> bool {
        let tokens = &self.tokens;
        let is_variable = |at: usize| {
            let name = tokens.spelling(at);
            tokens.is_word(at)
                && classify(name) == Word::Name
                && !self.outline.typedefs.contains_key(name)
                && !self.outline.enumerators.contains(name)
        };
        let declarators =
            (statement.span.first..statement.span.last).take_while(|&at| !tokens.is(at, "="));
        let length = |open: usize| {
            (open..self.partners[open] as usize).take_while(|&at| !tokens.is(at, "sizeof"))
        };
        matches!(statement.kind, StmtKind::Declaration(_))
            && declarators
                .filter(|&at| tokens.is(at, "["))
                .flat_map(length)
                .any(is_variable)
    }
}

pub(crate) fn is_constant(expression: &Expr) -> bool {
    match &expression.kind {
        ExprKind::Constant(_) => true,
        ExprKind::Cast(operand) | ExprKind::Unary { operand, .. } => is_constant(operand),
        ExprKind::Binary { left, right, .. } => is_constant(left) && is_constant(right),
        _ => false,
    }
}
