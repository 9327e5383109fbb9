//! Rewrites what CBMC would read in another way than Eva: reports, endings and library functions.

use super::{Role, Writer};
use crate::analysis::INPUT_PREFIX;
use crate::model::analyser::Analyser;
use crate::model::callees::Callee;
use crate::model::marked::{END, GOAL_REPORT};
use crate::model::types::Type;
use crate::syntax::tree::{Expr, ExprKind, Span};

impl Writer<'_> {
    /// Whether an expression takes a `_Bool` from a place that may never have been set.
    pub(super) fn is_unchecked_truth(&self, expression: &Expr) -> bool {
        let is_read = matches!(expression.kind, ExprKind::Name | ExprKind::Call { .. })
            || self.operation(expression).is_access();
        self.known.analyser == Analyser::Cbmc && is_read && self.type_of(expression) == Type::Truth
    }

    /// Rewrites a call if CBMC needs that, and says whether it has.
    pub(super) fn call_for_cbmc(
        &mut self,
        kind: Callee,
        callee: &Expr,
        arguments: &[Expr],
    ) -> bool {
        let tokens = &self.known.program.tokens;
        let (first, last) = (callee.span.first, tokens.partner(callee.span.last + 1));
        let (name, copy) = (tokens.string(first), || tokens.joined(first..=last));

        let result = match kind {
            _ if self.known.analyser != Analyser::Cbmc || name == END => return false,
            Callee::Mark => {
                let report = self.report(GOAL_REPORT, tokens.string(last - 1));
                self.replace(Span { first, last }, &report);
                return true;
            }
            // The copy never runs, and only gives the expression its type.
            Callee::Ending => format!(", {END}(), {})", copy()),
            // CBMC would compute `abs(INT_MIN)`, which a compiler may fold in another way.
            Callee::Integral | Callee::Printf if !name.starts_with(INPUT_PREFIX) => {
                format!(", (__typeof__({}))__suitecov_any_integer())", copy())
            }
            _ => return false,
        };

        // The arguments stay as a list of expressions, for their effects.
        self.wrap(Span { first, last }, "(", &result, |writer| {
            if arguments.is_empty() {
                writer.edits.replace(first, "0");
                writer.erase(first + 1..=last);
            } else {
                writer.edits.replace(first, "");
            }
            for argument in arguments {
                writer.value(argument, Role::Operand);
            }
        });
        true
    }
}
