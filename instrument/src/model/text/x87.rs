//! Computes floating operations as `long double`. Eva rounds the bounds of that type outwards to
//! `double`, so they hold the exact result, and whatever the x87 or a store makes of it.

use super::{Role, Writer};
use crate::model::operations::Operation;
use crate::model::types::Type;
use crate::syntax::tree::{Expr, ExprKind};

impl Writer<'_> {
    /// The type to which an operation converts its operands, if that is floating.
    pub(super) fn floating_type_of_operands(&self, expression: &Expr) -> Option<Type> {
        let own = self.type_of(expression);
        let common = match (self.operation(expression), &expression.kind) {
            (Operation::Comparison(left, right), _) => self.type_of(left).max(self.type_of(right)),
            (Operation::Update(_, operand), _) => own.max(self.type_of(operand)),
            (Operation::Sum(..) | Operation::Product(..), _) => own,
            (_, ExprKind::Cast { .. } | ExprKind::Ternary { .. }) => own,
            _ => return None,
        };
        common.is_floating().then_some(common)
    }

    pub(super) fn with_excess_precision(&mut self, expression: &Expr, common: Type) {
        let rounding = format!("{}(", rounding_to(common));

        match (self.operation(expression), &expression.kind) {
            (Operation::Comparison(left, right), _) => {
                self.converted(left, common);
                self.converted(right, common);
            }
            (Operation::Update(target, operand), _) => {
                self.value(target, Role::Operand);
                self.extended(operand, common);
            }
            (Operation::Sum(left, right) | Operation::Product(left, right), _) => {
                self.wrap(expression.span, &rounding, ")", |writer| {
                    writer.extended(left, common);
                    writer.extended(right, common);
                });
            }
            (_, ExprKind::Cast { operand, .. }) => {
                let close = operand.span.first - 1;
                let open = self.known.program.tokens.partner(close);
                self.wrap(expression.span, &rounding, ")", |writer| {
                    writer.erase(open..=close);
                    writer.extended(operand, Type::Double);
                });
            }
            (
                _,
                ExprKind::Ternary {
                    condition,
                    then,
                    otherwise,
                },
            ) => {
                self.value(condition, Role::Operand);
                then.iter().for_each(|arm| self.converted(arm, common));
                self.converted(otherwise, common);
            }
            _ => {}
        }
    }

    /// Rewrites an operand that is only converted to a floating type. A short constant is exact.
    fn converted(&mut self, operand: &Expr, to: Type) {
        const LONGEST_EXACT_CONSTANT: usize = 7;
        let is_exact = matches!(operand.kind, ExprKind::Constant(token)
            if self.known.program.tokens.spelling(token).len() <= LONGEST_EXACT_CONSTANT
                && self.known.program.tokens.spelling(token)[0].is_ascii_digit());

        if is_exact || self.type_of(operand).is_floating() {
            self.value(operand, Role::Operand);
        } else {
            self.extended(operand, to);
        }
    }

    /// Makes an operand a `long double`. An integer may or may not be rounded on the way.
    pub(super) fn extended(&mut self, operand: &Expr, to: Type) {
        let rounding = rounding_to(to);
        let open = match self.type_of(operand) {
            own if own.is_floating() => "((long double)(".to_owned(),
            own if own.is_wide_integer() => format!("{rounding}(__suitecov_widened(("),
            _ => format!("{rounding}((long double)("),
        };
        let close = if self.type_of(operand).is_wide_integer() {
            ")))"
        } else {
            "))"
        };

        self.wrap(operand.span, &open, close, |writer| {
            writer.value(operand, Role::Operand)
        });
    }
}

/// The function that may or may not round a `long double` to a type.
pub(super) fn rounding_to(floating: Type) -> &'static str {
    match floating {
        Type::Float => "__suitecov_maybe_float",
        _ => "__suitecov_maybe_double",
    }
}
