//! Mutant schemata: finds the mutants of a program, and puts them all into one text, where the
//! harness switches one on for each test.

use std::collections::HashMap;

use super::mutant::{Mutant, Operator, TokenChanges};
use crate::goals::{Criterion, ERROR_SLOT};
use crate::rewrite::fragile::Fragile;
use crate::rewrite::operands::OPERAND_MACROS;
use crate::rewrite::plain::Plain;
use crate::rewrite::probes::{error_hook, store, store_prefix};
use crate::syntax::tree::{Expr, ExprKind, Part, Span, Stmt, StmtKind};
use crate::syntax::{Edits, Kind, Program, Tokens};

/// An operation of more tokens has no mutant. Each mutant copies the operands, so a long chain of
/// operations would grow quadratically.
const LONGEST_OPERATION: usize = 400;

/// The macros that switch mutants on. Arithmetic on pointers has no mutant: the compiler drops its
/// probe with the operand that `__builtin_choose_expr` does not choose.
const PRELUDE: &str = "\
extern unsigned __suitecov_parameter(void);
extern void __suitecov_error(void);
#define __suitecov_is_on(n) (__suitecov_store(n), __suitecov_parameter() == n)
#define __suitecov_arithmetic(n, left, op, right) \
__builtin_choose_expr(__suitecov_is(5, left) || __suitecov_is(5, right), 0, __suitecov_is_on(n)) ? \
__suitecov_number(left) op __suitecov_number(right)
";

/// A program that holds some of its mutants.
pub struct Mutated {
    pub text: Vec<u8>,
    pub mutants: Vec<Mutant>,
    /// The number of slots in its coverage map.
    pub slots: u32,
}

impl Program {
    /// Mutates the functions of the program's own file, apart from the error function.
    ///
    /// Needs [`Detail::Operators`](crate::Detail::Operators).
    pub fn mutate(&self, criterion: &Criterion) -> Mutated {
        let all = Vec::from_iter(1..=self.mutant_count(criterion));
        self.mutate_some(criterion, &all, &Plain::default())
    }

    /// The greatest id of a mutant.
    pub fn mutant_count(&self, criterion: &Criterion) -> u32 {
        self.walk_mutants(criterion, &[], &Plain::default()).count
    }

    /// Inserts only the mutants with some ids, unless they are where the program is to stay `plain`.
    /// Their slots are in the order of the ids.
    pub fn mutate_some(&self, criterion: &Criterion, ids: &[u32], plain: &Plain) -> Mutated {
        let mutator = self.walk_mutants(criterion, ids, plain);

        let store = store_prefix();
        let store_macro = format!("#define __suitecov_store(n) ({{ {store}\" #n); }})\n");
        let prelude = [OPERAND_MACROS, &store_macro, PRELUDE].concat();
        Mutated {
            text: mutator.edits.apply(&prelude),
            mutants: mutator.mutants,
            slots: ERROR_SLOT + 1 + ids.len() as u32,
        }
    }

    fn walk_mutants<'a>(
        &'a self,
        criterion: &Criterion,
        ids: &[u32],
        plain: &'a Plain,
    ) -> Mutator<'a> {
        let mut mutator = Mutator {
            program: self,
            plain,
            fragile: Fragile::of(self),
            slots: ids.iter().copied().zip(ERROR_SLOT + 1..).collect(),
            count: 0,
            keeps_jumps: false,
            edits: Edits::new(&self.tokens),
            mutants: Vec::new(),
            function: String::new(),
        };

        for function in &self.functions {
            mutator.function = self.tokens.string(function.name);
            let body = &function.body;

            if mutator.function == criterion.error_function() {
                let hook = error_hook(criterion, store(ERROR_SLOT));
                mutator.edits.before(body.span.first, format!("{{ {hook}"));
                mutator.edits.after(body.span.last, "}");
            } else if self.tokens.is_in_own_file(function.name) {
                self.with_deep_stack(|| mutator.statement(body));
            }
        }
        mutator
    }
}

fn replacing(token: usize, text: &str) -> TokenChanges {
    TokenChanges::from([(token, text.to_owned())])
}

/// Leaves only the semicolon of a statement.
fn deleting(statement: Span) -> TokenChanges {
    let mut changes = replacing(statement.last, ";");
    changes.extend((statement.first..statement.last).map(|at| (at, String::new())));
    changes
}

/// Puts `opening` before a span, and a closing parenthesis after it.
fn enclosing(
    mut changes: TokenChanges,
    tokens: &Tokens,
    span: Span,
    opening: &str,
) -> TokenChanges {
    let first = changes
        .entry(span.first)
        .or_insert(tokens.string(span.first));
    first.insert_str(0, opening);
    let last = changes.entry(span.last).or_insert(tokens.string(span.last));
    last.push(')');
    changes
}

/// The operators that take the place of a binary operator, each in a mutant of its own.
fn replacements(operator: &[u8]) -> &'static [&'static str] {
    match operator {
        b"<" => &["<=", ">="],
        b"<=" => &["<", ">"],
        b">" => &[">=", "<="],
        b">=" => &[">", "<"],
        b"==" => &["!="],
        b"!=" => &["=="],
        b"+" => &["-"],
        b"-" => &["+"],
        b"*" => &["/"],
        b"/" | b"%" => &["*"],
        _ => &[],
    }
}

fn is_deletable(statement: &Stmt) -> bool {
    match &statement.kind {
        StmtKind::Expression(Some(expression)) => matches!(
            expression.kind,
            ExprKind::Binary { .. } | ExprKind::Unary { .. } | ExprKind::Call { .. }
        ),
        StmtKind::Break | StmtKind::Continue => true,
        _ => false,
    }
}

/// The part of a construct that decides which of its other parts run.
fn condition_of(whole: Part<'_>) -> Option<&Expr> {
    match whole {
        Part::Stmt(statement) => match &statement.kind {
            StmtKind::If(own) => Some(&own.condition),
            StmtKind::Loop(own) => own.condition.as_ref(),
            StmtKind::DoWhile { condition, .. } => Some(condition),
            _ => None,
        },
        Part::Expr(expression) => match &expression.kind {
            // In `a ?: b` the condition is also the value, which a negation would lose.
            ExprKind::Ternary {
                condition, then, ..
            } if then.is_some() => Some(condition),
            _ => None,
        },
    }
}

/// Walks the functions, and both records and inserts each mutant.
struct Mutator<'a> {
    program: &'a Program,
    plain: &'a Plain,
    fragile: Fragile<'a>,
    /// The slot of each mutant that is wanted, by its id.
    slots: HashMap<u32, u32>,
    /// The number of mutants so far, wanted or not.
    count: u32,
    /// Whether the walk is within a `switch` on a constant, whose jumps keep its other cases dead.
    keeps_jumps: bool,
    edits: Edits<'a>,
    mutants: Vec<Mutant>,
    /// The name of the function that is being walked.
    function: String,
}

impl Mutator<'_> {
    /// Counts a mutant at the position of a token. If it is wanted, records it and returns its slot.
    fn add(
        &mut self,
        operator: Operator,
        token: usize,
        changes: impl FnOnce(&Self) -> TokenChanges,
    ) -> Option<u32> {
        self.count += 1;
        let slot = *self
            .slots
            .get(&self.count)
            .filter(|_| !self.plain.has(token))?;

        self.mutants.push(Mutant {
            id: self.count,
            slot,
            operator,
            function: self.function.clone(),
            position: self.program.position(token),
            changes: changes(self),
        });
        Some(slot)
    }

    /// Puts the two texts of a mutant, if it is wanted, around a span and the mutants within it.
    fn wrap(
        &mut self,
        span: Span,
        opening: Option<String>,
        closing: &str,
        inside: impl FnOnce(&mut Self),
    ) {
        let Some(opening) = opening else {
            return inside(self);
        };
        self.edits.before(span.first, opening);
        inside(self);
        self.edits.after(span.last, closing);
    }

    fn statement(&mut self, statement: &Stmt) {
        match &statement.kind {
            StmtKind::Asm(_) => {}
            StmtKind::Break | StmtKind::Continue if self.keeps_jumps => {}
            StmtKind::Switch { value, body } if self.fragile.is_constant(value) => {
                let outer = std::mem::replace(&mut self.keeps_jumps, true);
                self.statement(body);
                self.keeps_jumps = outer;
            }
            _ if is_deletable(statement) => self.deletion(statement),
            _ => self.parts(Part::Stmt(statement)),
        }
    }

    fn deletion(&mut self, statement: &Stmt) {
        let span = statement.span;
        let slot = self.add(Operator::DeletedStatement, span.first, |_| deleting(span));

        let guard = slot.map(|slot| format!("{{ if (!__suitecov_is_on({slot}))"));
        self.wrap(span, guard, "}", |mutator| {
            mutator.parts(Part::Stmt(statement))
        });
    }

    fn parts(&mut self, whole: Part) {
        let condition = condition_of(whole).map(|condition| condition.span);

        for part in whole.parts() {
            match part {
                Part::Stmt(statement) => self.statement(statement),
                Part::Expr(inner) if Some(inner.span) == condition => self.condition(inner),
                Part::Expr(inner) => self.value(inner),
            }
        }
    }

    fn condition(&mut self, condition: &Expr) {
        if self.fragile.is_constant(condition) || self.fragile.may_guard_dead_code(condition) {
            return;
        }

        let span = condition.span;
        let slot = self.add(Operator::NegatedCondition, span.first, |mutator| {
            enclosing(TokenChanges::new(), &mutator.program.tokens, span, "!(")
        });

        let negation = slot.map(|slot| format!("(__suitecov_is_on({slot}) ^ !!("));
        self.wrap(span, negation, "))", |mutator| mutator.value(condition));
    }

    fn value(&mut self, expression: &Expr) {
        let tokens = &self.program.tokens;

        match &expression.kind {
            _ if self.fragile.must_stay(expression)
                || self.fragile.may_guard_dead_code(expression) => {}
            ExprKind::Constant(token) => self.constant(*token),
            // A constant in a cast may be a null pointer constant, and would stop being one.
            ExprKind::Cast { operand, .. } if operand.is_constant_expression(tokens) => {}
            ExprKind::Logical {
                operator,
                left,
                right,
            } => self.logical(expression, *operator, left, right),
            ExprKind::Binary { left, right, .. } if self.fragile.may_have_vector(expression) => {
                self.all_but_constants([&**left, right]);
            }
            ExprKind::Binary {
                operator,
                left,
                right,
            } => self.binary(*operator, left, right),
            ExprKind::Call { callee, arguments } if self.keeps_its_constants(callee) => {
                self.all_but_constants(arguments);
            }
            ExprKind::Block(block) => self.statement_expression(block),
            _ => self.parts(Part::Expr(expression)),
        }
    }

    fn all_but_constants<'e>(&mut self, operands: impl IntoIterator<Item = &'e Expr>) {
        for operand in operands {
            let is_constant = operand.is_constant_expression(&self.program.tokens);
            if !is_constant && !self.fragile.is_constant(operand) {
                self.value(operand);
            }
        }
    }

    /// Whether the constant arguments of a callee stay as they are. A builtin or a transparent union
    /// may require constants, and those of a failed assertion are only its message.
    fn keeps_its_constants(&self, callee: &Expr) -> bool {
        let name = self.program.tokens.spelling(callee.span.first);
        name.starts_with(b"__builtin")
            || name.starts_with(b"__assert")
            || self.fragile.may_take_transparent_union(callee)
    }

    fn constant(&mut self, token: usize) {
        let tokens = &self.program.tokens;
        if !matches!(tokens.kind(token), Some(Kind::Number | Kind::Character)) {
            return;
        }

        let text = tokens.string(token);
        let changes = |_: &Self| replacing(token, &format!("({text} + 1)"));
        if let Some(slot) = self.add(Operator::Constant, token, changes) {
            let choice = format!("(__suitecov_is_on({slot}) ? {text} + 1 : {text})");
            self.edits.replace(token, choice);
        }
    }

    /// Mutates `({ ... })`. Its last statement gives the value, so only its parts are mutated.
    fn statement_expression(&mut self, block: &Stmt) {
        let StmtKind::Block(items) = &block.kind else {
            return;
        };
        let Some((result, others)) = items.split_last() else {
            return;
        };

        for item in others {
            self.statement(item);
        }
        for part in Part::Stmt(result).parts() {
            match part {
                Part::Stmt(statement) => self.statement(statement),
                Part::Expr(expression) => self.value(expression),
            }
        }
    }

    /// Exchanges `&&` and `||`.
    fn logical(&mut self, whole: &Expr, operator: usize, left: &Expr, right: &Expr) {
        // `&&` evaluates its right operand if the left is 1, and `||` if it is 0. A mutant that is
        // on does the opposite, so the left value is compared with the switch.
        let (replacement, comparison) = if self.program.tokens.is(operator, "&&") {
            ("||", "!=")
        } else {
            ("&&", "==")
        };

        let slot = self.add(Operator::Logical, operator, |mutator| {
            mutator.regrouped(replacing(operator, replacement), whole, [left, right])
        });
        let Some(slot) = slot else {
            return self.parts(Part::Expr(whole));
        };

        let middle = format!("); __suitecov_l {comparison} __suitecov_is_on({slot}) ? !!(");
        self.edits
            .before(left.span.first, "({ int __suitecov_l = !!(");
        self.value(left);
        self.edits.replace(operator, middle);
        self.value(right);
        self.edits.after(right.span.last, ") : __suitecov_l; })");
    }

    /// Adds the parentheses that an exchange of `&&` and `||` needs, as the two bind differently.
    fn regrouped(
        &self,
        mut changes: TokenChanges,
        whole: &Expr,
        operands: [&Expr; 2],
    ) -> TokenChanges {
        let tokens = &self.program.tokens;
        let is_logical_operator = |at| matches!(tokens.spelling(at), b"&&" | b"||");

        let mut groups = operands.to_vec();
        if is_logical_operator(whole.span.first - 1) || is_logical_operator(whole.span.last + 1) {
            groups.push(whole);
        }

        for group in groups {
            let is_logical = matches!(group.kind, ExprKind::Logical { .. });
            if is_logical && self.program.bare(group) == group.span {
                changes = enclosing(changes, tokens, group.span, "(");
            }
        }
        changes
    }

    /// Puts the mutants of an operation before it, as in `(is_on(1) ? a - b : a + b)`.
    fn binary(&mut self, operator: usize, left: &Expr, right: &Expr) {
        let alternatives = self.alternatives(operator, left.span, right.span);
        let opening = alternatives.map(|alternatives| format!("({alternatives}"));

        let span = Span {
            first: left.span.first,
            last: right.span.last,
        };
        self.wrap(span, opening, ")", |mutator| {
            mutator.value(left);
            mutator.value(right);
        });
    }

    /// Records the mutants of an operation, and returns a `switch ? mutant :` for each.
    ///
    /// A mutant gets a copy of the operands, and the original stays as it is written: a temporary
    /// would change the order of evaluation, the x87's precision and the types of bit-fields.
    fn alternatives(&mut self, operator: usize, left: Span, right: Span) -> Option<String> {
        let tokens = &self.program.tokens;
        let replacements = replacements(tokens.spelling(operator));
        if replacements.is_empty() || right.last - left.first >= LONGEST_OPERATION {
            return None;
        }
        // A block cannot be copied, as it may define labels.
        if (left.first..=right.last).any(|at| tokens.is(at, "{")) {
            return None;
        }

        let is_comparison = self.program.is_comparison(operator);
        let kind = if is_comparison {
            Operator::Relational
        } else {
            Operator::Arithmetic
        };
        let copy = |span: Span| format!("({} )", tokens.joined(span.tokens()));

        let mut alternatives = String::new();
        for replacement in replacements {
            let Some(slot) = self.add(kind, operator, |_| replacing(operator, replacement)) else {
                continue;
            };

            let (left, right) = (copy(left), copy(right));
            alternatives += &if is_comparison {
                format!("__suitecov_is_on({slot}) ? {left} {replacement} {right} : ")
            } else {
                format!("__suitecov_arithmetic({slot}, {left}, {replacement}, {right}) : ")
            };
        }
        (!alternatives.is_empty()).then_some(alternatives)
    }
}
