//! Rewrites expressions: havocs those that are up to the compiler, and replaces some calls.

use super::x87::rounding_to;
use super::{Role, Treatment, Writer};
use crate::model::callees::Callee;
use crate::model::constants::supplied_type;
use crate::model::linkage::Arithmetic;
use crate::model::marked::END;
use crate::model::operations::Operation;
use crate::model::types::Type;
use crate::syntax::tree::{Expr, ExprKind, Part, Span};

impl Writer<'_> {
    pub(super) fn type_of(&self, expression: &Expr) -> Type {
        self.known.type_of(expression)
    }

    pub(super) fn operation<'e>(&self, expression: &'e Expr) -> Operation<'e> {
        self.known.operation(expression)
    }

    pub(super) fn value(&mut self, expression: &Expr, role: Role) {
        let is_undefined =
            self.treatment == Treatment::Havocked && self.is_up_to_compiler(expression, role);

        if let Some(constant) = self.supplied_constant(expression) {
            self.replace(expression.span, &constant);
        } else if is_undefined || self.may_widen_pointer(expression) {
            self.havoc(expression);
        } else if self.is_unchecked_truth(expression) {
            self.wrap(expression.span, "__suitecov_truth(", ")", |writer| {
                writer.evaluate(expression)
            });
        } else {
            self.evaluate(expression);
        }
    }

    /// The text of a constant whose value the compiler has told.
    fn supplied_constant(&self, expression: &Expr) -> Option<String> {
        let own_type = supplied_type(&self.known.program.tokens, expression)?;
        let value = self.known.answers.value_of(expression)?;
        Some(format!("(({own_type}){value}LL)"))
    }

    /// Whether an operation may have another value in the build once it, or one within it, has
    /// overflowed or is undefined. gcc folds `x + 1 > x` to 1 even without optimisation, but it has
    /// nothing to fold in a lone sum, which wraps.
    fn is_up_to_compiler(&self, expression: &Expr, role: Role) -> bool {
        let is_plain = |operand: &Expr| match operand.kind {
            ExprKind::Name | ExprKind::Constant(_) | ExprKind::Call { .. } => true,
            _ => self.operation(operand).is_access(),
        };

        match (self.operation(expression), &expression.kind) {
            _ if self.type_of(expression).is_floating() => false,
            (_, ExprKind::Cast { operand, .. }) => self.type_of(operand).is_floating(),
            (Operation::Sum(left, right), _) if role == Role::Whole => {
                !is_plain(left) || !is_plain(right)
            }
            (operation, _) => operation.is_arithmetic(),
        }
    }

    /// Gives an expression any value of its type. It is evaluated only if that has an effect.
    fn havoc(&mut self, expression: &Expr) {
        let copy = self.of_same_type(expression);
        let any = format!("(__typeof__({copy}))__suitecov_any_integer())");
        self.havocked += 1;

        if self.has_effect(expression) {
            let close = format!(", {any}");
            self.wrap(expression.span, "(", &close, |writer| {
                writer.evaluate(expression)
            });
        } else {
            self.replace(expression.span, &format!("({any}"));
        }
    }

    /// A copy with an `int` in the place of each `&&` and `||`. Frama-C makes labels for these, and
    /// finds its own tree inconsistent if they stand in a type.
    fn of_same_type(&self, expression: &Expr) -> String {
        if matches!(expression.kind, ExprKind::Logical { .. }) {
            return "(1)".to_owned();
        }
        let tokens = &self.known.program.tokens;

        let (mut pieces, mut next) = (Vec::new(), expression.span.first);
        for part in Part::Expr(expression).parts() {
            if let Part::Expr(inner) = part {
                pieces.extend([
                    tokens.joined(next..inner.span.first),
                    self.of_same_type(inner),
                ]);
                next = inner.span.last + 1;
            }
        }
        pieces.push(tokens.joined(next..=expression.span.last));
        pieces.retain(|piece| !piece.is_empty());
        pieces.join(" ")
    }

    fn has_effect(&self, expression: &Expr) -> bool {
        let has_own = matches!(expression.kind, ExprKind::Call { .. })
            || self.operation(expression).target().is_some();

        has_own
            || (Part::Expr(expression).parts().into_iter()).any(|part| match part {
                Part::Expr(inner) => self.has_effect(inner),
                Part::Stmt(_) => true,
            })
    }

    fn evaluate(&mut self, expression: &Expr) {
        if let ExprKind::Call { callee, arguments } = &expression.kind {
            return self.call(expression, callee, arguments);
        }

        let guards = self.guards_against_nan(expression);
        if guards.is_empty() {
            self.operate(expression);
        } else {
            let open = format!("({guards}");
            self.wrap(expression.span, &open, ")", |writer| {
                writer.operate(expression)
            });
        }
    }

    /// Eva does not learn from `x < y` that neither is NaN, but it does from `x == x`. This gives
    /// such tests, each with its `&&`, for the variables that an expression orders.
    fn guards_against_nan(&self, expression: &Expr) -> String {
        let tokens = &self.known.program.tokens;
        let Operation::Comparison(left, right) = self.operation(expression) else {
            return String::new();
        };
        let is_floating = self.type_of(left).is_floating() || self.type_of(right).is_floating();
        let is_ordering = !matches!(tokens.spelling(left.span.last + 1), b"==" | b"!=");
        if !is_floating || !is_ordering || self.has_effect(expression) {
            return String::new();
        }

        let is_variable = |operand: &&Expr| {
            matches!(operand.kind, ExprKind::Name) && self.type_of(operand).is_floating()
        };
        let variables = [left, right].into_iter().filter(is_variable);
        let names =
            variables.map(|variable| tokens.joined(variable.span.first..=variable.span.last));
        names.map(|name| format!("{name} == {name} && ")).collect()
    }

    fn operate(&mut self, expression: &Expr) {
        if self.known.arithmetic == Arithmetic::X87
            && let Some(common) = self.floating_type_of_operands(expression)
        {
            return self.with_excess_precision(expression, common);
        }

        let role = match self.operation(expression) {
            Operation::Assign(..) => Role::Whole,
            _ => Role::Operand,
        };
        for part in Part::Expr(expression).parts() {
            match part {
                Part::Expr(inner) => self.operand(expression, inner, role),
                Part::Stmt(statement) => self.inner_statement(statement),
            }
        }
    }

    fn call(&mut self, call: &Expr, callee: &Expr, arguments: &[Expr]) {
        let kind = self.known.callees.of(callee);
        if self.call_for_cbmc(kind, callee, arguments) {
            return;
        }
        let is_x87 = self.known.arithmetic == Arithmetic::X87;
        let name = callee.span.first;

        let (open, close) = match (kind, self.type_of(call)) {
            (Callee::Assume, _) => ("(", format!("? (void)0 : {END}())")),
            (Callee::Own(_), result) if is_x87 && result.is_floating() => (
                "(",
                format!(", {}(__suitecov_left_in_x87()))", rounding_to(result)),
            ),
            (Callee::Integral | Callee::Floating, result) if result.is_floating() => {
                let any = if is_x87 {
                    "extended"
                } else {
                    spelling_of(result)
                };
                ("(", format!(", __suitecov_any_{any}())"))
            }
            _ => ("", String::new()),
        };

        // Parentheses around the call are within its span, so a bare one is wrapped.
        let span = Span {
            first: name,
            last: self.known.program.tokens.partner(callee.span.last + 1),
        };
        self.wrap(span, open, &close, |writer| {
            match kind {
                Callee::Assume => writer.edits.replace(name, ""),
                Callee::Allocate | Callee::Free => {
                    let real_name = writer.known.program.tokens.string(name);
                    writer
                        .edits
                        .replace(name, format!("__suitecov_{real_name}"));
                }
                _ => writer.value(callee, Role::Operand),
            }

            // The compiler may fold the arguments of a library's function into it.
            for argument in arguments {
                match kind {
                    Callee::Own(_) | Callee::Pointer => {
                        writer.converted_to_unknown_type(argument, Role::Whole);
                    }
                    _ => writer.value(argument, Role::Operand),
                }
            }
        });
    }
}

fn spelling_of(floating: Type) -> &'static str {
    match floating {
        Type::Float => "float",
        _ => "double",
    }
}
