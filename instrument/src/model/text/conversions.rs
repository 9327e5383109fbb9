//! Rewrites the conversions that Eva computes in another way than a build.

use super::{Role, Writer};
use crate::model::analyser::Analyser;
use crate::model::operations::Operation;
use crate::model::types::Type;
use crate::syntax::tree::{Expr, ExprKind};

impl Writer<'_> {
    /// Whether an expression may cast a pointer of 32 bits to an integer of 64.
    pub(super) fn may_widen_pointer(&self, expression: &Expr) -> bool {
        let ExprKind::Cast { operand, .. } = &expression.kind else {
            return false;
        };

        self.known.conversions.may_widen_pointers
            && self.type_of(expression).is_wide_integer()
            && self.type_of(operand) == Type::Other
            && !matches!(operand.kind, ExprKind::Constant(_))
    }

    /// Rewrites an operand, which its operation may convert.
    pub(super) fn operand(&mut self, whole: &Expr, operand: &Expr, role: Role) {
        let is_float = |expression: &Expr| self.type_of(expression) == Type::Float;

        match (self.operation(whole), &whole.kind) {
            (operation, _)
                if operation
                    .target()
                    .is_some_and(|own| own.span == operand.span) =>
            {
                self.value(operand, role);
            }
            (Operation::Comparison(left, right), _) if is_float(left) || is_float(right) => {
                self.converted_to_float(operand, role);
            }
            // These are the elements of a compound literal.
            (Operation::Other, ExprKind::Other(_)) => self.converted_to_unknown_type(operand, role),
            _ if is_float(whole) => self.converted_to_float(operand, role),
            _ => self.value(operand, role),
        }
    }

    /// Rewrites an initialiser, an argument or a result, whose new type the compiler cannot be asked for.
    pub(super) fn converted_to_unknown_type(&mut self, value: &Expr, role: Role) {
        if self.known.analyser == Analyser::Eva && self.known.conversions.may_round_twice {
            self.converted_to_float(value, role);
        } else {
            self.value(value, role);
        }
    }

    /// Gives an integer any value if no `double` holds it, as Eva would round it twice.
    fn converted_to_float(&mut self, value: &Expr, role: Role) {
        let open = match self.type_of(value) {
            Type::Signed64 => "__suitecov_exact_signed((",
            Type::Unsigned64 => "__suitecov_exact_unsigned((",
            _ => return self.value(value, role),
        };
        self.wrap(value.span, open, "))", |writer| writer.value(value, role));
    }
}
