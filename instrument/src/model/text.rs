//! Writes the text of a model.

use std::collections::HashSet;
use std::fmt::Write;

use super::callees::{Arithmetic, Callee, Callees};
use super::marked::{END, GOAL_REPORT};
use super::operations::Operation;
use super::sites::{Line, OUTSIDE, Site};
use super::types::{Answers, Type};
use crate::syntax::tree::{Expr, ExprKind, Part, Span, Stmt, StmtKind};
use crate::syntax::{Edits, Program, Tokens};

/// The function that a hazard calls with its line. Frama-C prints each call of it.
pub const HAZARD_REPORT: &str = "Frama_C_show_each_hazard";
/// The model's names for the C library's allocators, each with the builtin of Eva that it is.
pub const MODEL_ALLOCATORS: &str = "__suitecov_malloc:Frama_C_malloc,\
    __suitecov_calloc:Frama_C_calloc,__suitecov_free:Frama_C_free";

const PRELUDE: &str = include_str!("prelude.h");
const NEVER_RETURNS: &str = r"/*@ assigns \nothing; ensures \false; */";
/// gcc's floating types, which the C library's headers use and Frama-C lacks.
const GCC_TYPES: [&str; 6] = [
    "_Float32",
    "_Float32x",
    "_Float64",
    "_Float64x",
    "_Float128",
    "__float128",
];

/// How the model treats a site.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Treatment {
    Exact,
    Blurred,
    Hazard,
}

/// Where an expression stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// Its value is stored, passed or tested as it is.
    Whole,
    /// The compiler may fold it into the operation around it.
    Operand,
}

/// What the text depends on.
#[derive(Clone, Copy)]
pub(super) struct Knowledge<'a> {
    pub program: &'a Program,
    pub callees: &'a Callees<'a>,
    pub answers: &'a Answers,
    pub arithmetic: Arithmetic,
    /// The names of the program's functions that return a floating number.
    pub floating_functions: &'a HashSet<usize>,
}

/// The tokens with nothing but spaces between them. Frama-C would read a comment as an annotation.
pub(super) fn on_one_line(tokens: &Tokens) -> Tokens {
    let mut flat = tokens.clone();
    flat.text.fill(b' ');
    for token in &tokens.list {
        let bytes = token.start as usize..token.end as usize;
        flat.text[bytes.clone()].copy_from_slice(&tokens.text[bytes]);
    }
    flat
}

fn line_marker(line: Line) -> String {
    format!("\n# {line} \"model.i\"\n")
}

pub(super) struct Writer<'a> {
    known: Knowledge<'a>,
    edits: Edits<'a>,
    treatment: Treatment,
    /// Whether the current function leaves its result in the x87.
    returns_floating: bool,
    /// The number of expressions that have been blurred.
    pub blurred: usize,
}

/// Sites and statements.
impl<'a> Writer<'a> {
    /// `flat` is the program [`on_one_line`].
    pub fn new(known: Knowledge<'a>, flat: &'a Tokens) -> Self {
        Writer {
            known,
            edits: Edits::new(flat),
            treatment: Treatment::Exact,
            returns_floating: false,
            blurred: 0,
        }
    }

    pub fn finish(self) -> Vec<u8> {
        let tokens = &self.known.program.tokens;
        let mut prelude = format!("void {GOAL_REPORT}(int), {HAZARD_REPORT}(int);\n{PRELUDE}");
        for name in GCC_TYPES {
            let is_defined =
                (0..tokens.len()).any(|at| tokens.is(at, name) && tokens.is(at + 1, ";"));
            if !is_defined {
                // No value can have this type, so Frama-C rejects any use beyond a prototype.
                let _ = writeln!(prelude, "typedef struct __suitecov{name} {name};");
            }
        }

        let prelude = prelude.replace('\n', " ");
        let mut text = self.edits.apply(&(line_marker(OUTSIDE) + &prelude));
        for name in self.known.callees.endings() {
            let marker = line_marker(OUTSIDE);
            text.extend(
                format!("{marker}{NEVER_RETURNS} extern __typeof__({name}) {name};").bytes(),
            );
        }
        text.push(b'\n');
        text
    }

    pub fn site(&mut self, site: &Site, treatment: Treatment) {
        let span = site.statement.span;
        let marker = line_marker(site.line);
        let stop = format!("{HAZARD_REPORT}({}), {END}()", site.line);

        if site.is_body() {
            self.edits.before(site.function.start, marker.clone());
            if treatment == Treatment::Hazard {
                self.edits.after(span.first, stop + ";");
            }
            self.edits.before(span.last, marker);
            self.edits.after(span.last, line_marker(OUTSIDE));
            return;
        }

        self.edits.before(span.first, marker.clone());
        if let StmtKind::DoWhile { body, .. } = &site.statement.kind {
            self.edits.before(body.span.last + 1, marker);
        }

        self.treatment = treatment;
        self.returns_floating = self.known.arithmetic == Arithmetic::X87
            && self.known.floating_functions.contains(&site.function.name);
        if treatment == Treatment::Hazard {
            self.stop_before(site, &stop);
        } else {
            self.own_expressions(site.statement);
        }
    }

    fn stop_before(&mut self, site: &Site, stop: &str) {
        let span = site.statement.span;

        match site.statement.kind {
            StmtKind::Declaration { .. } => self.edits.before(span.first, format!("{stop};")),
            StmtKind::Asm(_) | StmtKind::ComputedGoto(_) => {
                self.edits.before(span.first, format!("{{ {stop};"));
                self.edits.after(span.last, "}");
            }
            // A jump into the body of a loop passes only some of its expressions.
            _ => {
                for expression in site.expressions() {
                    self.wrap(expression.span, &format!("({stop},"), ")", |_| {});
                }
            }
        }
    }

    fn own_expressions(&mut self, statement: &Stmt) {
        match &statement.kind {
            StmtKind::Return(Some(result)) if self.returns_floating => {
                self.wrap(result.span, "__suitecov_leave_in_x87(", ")", |writer| {
                    writer.extended(result, Type::Double);
                });
            }
            _ => {
                for part in Part::Stmt(statement).parts() {
                    if let Part::Expr(expression) = part {
                        self.value(expression, Role::Whole);
                    }
                }
            }
        }
    }

    /// Rewrites a statement within an expression, with all that it governs.
    fn inner_statement(&mut self, statement: &Stmt) {
        self.own_expressions(statement);
        for part in Part::Stmt(statement).parts() {
            if let Part::Stmt(inner) = part {
                self.inner_statement(inner);
            }
        }
    }

    fn wrap(&mut self, span: Span, open: &str, close: &str, inside: impl FnOnce(&mut Self)) {
        self.edits.before(span.first, open);
        inside(self);
        self.edits.after(span.last, close);
    }

    fn erase(&mut self, tokens: impl Iterator<Item = usize>) {
        tokens.for_each(|at| self.edits.replace(at, ""));
    }
}

/// Expressions.
impl Writer<'_> {
    fn type_of(&self, expression: &Expr) -> Type {
        self.known.answers.type_of(expression)
    }

    fn operation<'e>(&self, expression: &'e Expr) -> Operation<'e> {
        Operation::of(expression, &self.known.program.tokens)
    }

    fn value(&mut self, expression: &Expr, role: Role) {
        if self.treatment == Treatment::Blurred && self.is_up_to_compiler(expression, role) {
            self.blur(expression);
        } else {
            self.evaluate(expression);
        }
    }

    /// Whether an operation may have another value in the build once it, or one within it, has
    /// overflowed or is undefined. gcc folds `x + 1 > x` to 1 even without optimisation, but it has
    /// nothing to fold in a lone sum, which wraps.
    fn is_up_to_compiler(&self, expression: &Expr, role: Role) -> bool {
        let is_plain = |operand: &Expr| match operand.kind {
            ExprKind::Name | ExprKind::Constant(_) | ExprKind::Call { .. } => true,
            _ => matches!(
                self.operation(operand),
                Operation::Indirection | Operation::Member(_)
            ),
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
    fn blur(&mut self, expression: &Expr) {
        let Span { first, last } = expression.span;
        let copy = self.known.program.tokens.joined(first..=last);
        let any = format!("(__typeof__({copy}))__suitecov_any_integer())");
        self.blurred += 1;

        if self.has_effect(expression) {
            let close = format!(", {any}");
            self.wrap(expression.span, "(", &close, |writer| {
                writer.evaluate(expression)
            });
        } else {
            self.wrap(expression.span, "(", &any, |writer| {
                writer.erase(first..=last)
            });
        }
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
                Part::Expr(inner) => self.value(inner, role),
                Part::Stmt(statement) => self.inner_statement(statement),
            }
        }
    }

    fn call(&mut self, call: &Expr, callee: &Expr, arguments: &[Expr]) {
        let kind = self.known.callees.of(callee);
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
            let role = match kind {
                Callee::Own(_) | Callee::Pointer => Role::Whole,
                _ => Role::Operand,
            };
            arguments
                .iter()
                .for_each(|argument| writer.value(argument, role));
        });
    }
}

/// The x87. Eva rounds the bounds of a `long double` outwards to `double`, so they hold the exact
/// result, and whatever the x87 or a store as `double` makes of it.
impl Writer<'_> {
    /// The type to which an operation converts its operands, if that is floating.
    fn floating_type_of_operands(&self, expression: &Expr) -> Option<Type> {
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

    fn with_excess_precision(&mut self, expression: &Expr, common: Type) {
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
    fn extended(&mut self, operand: &Expr, to: Type) {
        let rounding = rounding_to(to);
        let open = match self.type_of(operand) {
            own if own.is_floating() => "((long double)(".to_owned(),
            Type::LongLong => format!("{rounding}(__suitecov_widened(("),
            _ => format!("{rounding}((long double)("),
        };
        let close = if self.type_of(operand) == Type::LongLong {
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
fn rounding_to(floating: Type) -> &'static str {
    match floating {
        Type::Float => "__suitecov_maybe_float",
        _ => "__suitecov_maybe_double",
    }
}

fn spelling_of(floating: Type) -> &'static str {
    match floating {
        Type::Float => "float",
        _ => "double",
    }
}
