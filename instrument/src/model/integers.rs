//! Keeps CBMC to integers, in variables, arrays and structures.
//!
//! CBMC gives each object one address, each structure one layout and each NaN one sign, and warns of
//! none of these choices. So no pointer and no floating number may be computed with.

use super::callees::Callee;
use super::knowledge::Knowledge;
use super::operations::Operation;
use super::types::Type;
use crate::syntax::Kind;
use crate::syntax::tree::{Expr, ExprKind, Part};

const POINTER: &str = "a pointer or a whole structure";

impl Knowledge<'_> {
    /// Says what an expression has besides integers, if its value `is_used` or dropped. Statements
    /// within it are searched by the caller.
    pub fn check_integers(&self, expression: &Expr, is_used: bool) -> Result<(), &'static str> {
        let own_type = self.type_of(expression);
        let is_object = matches!(expression.kind, ExprKind::Name | ExprKind::Other(_))
            || matches!(self.operation(expression), Operation::Indirection);
        // The compiler is not asked for the type of a literal.
        let is_no_integer =
            own_type == Type::Other && !matches!(expression.kind, ExprKind::Constant(_));

        match self.operation(expression) {
            _ if own_type.is_floating() => Err("a floating number"),
            _ if self.is_string(expression) || is_no_integer && (is_used || is_object) => {
                Err(POINTER)
            }
            Operation::Address(_) => Err(POINTER),
            // The old value is read without the check that it is 0 or 1.
            Operation::Update(..) | Operation::Step(_) if own_type == Type::Truth => {
                Err("an update of a _Bool")
            }
            _ => self.check_parts(expression, is_used),
        }
    }

    fn check_parts(&self, whole: &Expr, is_used: bool) -> Result<(), &'static str> {
        if let ExprKind::Call { callee, arguments } = &whole.kind {
            return self.check_call(self.callees.of(callee), arguments);
        }

        // An object that is only written to, or of which only a part is taken, yields no address.
        let object = match (self.operation(whole), &whole.kind) {
            (Operation::Member(structure), _) => Some(structure),
            (Operation::Indirection, ExprKind::Binary { left, .. }) => Some(&**left),
            (operation, _) => operation.target(),
        };
        let is_part_used = |part: &Expr| match &whole.kind {
            ExprKind::Comma(list) => {
                is_used && list.last().is_some_and(|last| last.span == part.span)
            }
            ExprKind::Ternary { condition, .. } => is_used || condition.span == part.span,
            ExprKind::Cast { .. } => is_used,
            ExprKind::Unary { operator, .. }
                if self.program.tokens.is(*operator, "__extension__") =>
            {
                is_used
            }
            _ => true,
        };

        for part in Part::Expr(whole).parts() {
            match part {
                Part::Expr(inner) if object.is_some_and(|own| own.span == inner.span) => {
                    self.check_object(inner)?
                }
                Part::Expr(inner) => self.check_integers(inner, is_part_used(inner))?,
                Part::Stmt(_) => {}
            }
        }
        Ok(())
    }

    fn check_object(&self, object: &Expr) -> Result<(), &'static str> {
        match (self.operation(object), &object.kind) {
            (Operation::Member(_) | Operation::Indirection, _) | (_, ExprKind::Name) => {
                self.check_parts(object, true)
            }
            _ => Err(POINTER),
        }
    }

    fn check_call(&self, callee: Callee, arguments: &[Expr]) -> Result<(), &'static str> {
        let only_prints = match callee {
            Callee::Pointer | Callee::Allocate | Callee::Free => return Err(POINTER),
            Callee::Ending | Callee::Printf | Callee::Integral => true,
            _ => false,
        };

        let is_text = |argument: &Expr| {
            let name = self.program.tokens.spelling(argument.span.last);
            self.is_string(argument)
                || matches!(argument.kind, ExprKind::Name)
                    && matches!(name, b"__func__" | b"__FUNCTION__" | b"__PRETTY_FUNCTION__")
        };
        let mut values = arguments
            .iter()
            .filter(|own| !(only_prints && is_text(own)));
        values.try_for_each(|argument| self.check_integers(argument, true))
    }

    fn is_string(&self, expression: &Expr) -> bool {
        matches!(expression.kind, ExprKind::Constant(token)
            if self.program.tokens.kind(token) == Some(Kind::String))
    }
}
