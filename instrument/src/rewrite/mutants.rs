//! Mutants: small faults, all in one program and each switched on by its number.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::operands::OPERAND_MACROS;
use super::probes::{error_hook, store, store_prefix};
use crate::goals::{Criterion, ERROR_SLOT};
use crate::syntax::tree::{Expr, ExprKind, Part, Span, Stmt, StmtKind};
use crate::syntax::{Edits, Kind, Position, Program};

/// In tokens.
const LONGEST_OPERATION: usize = 400;

/// Arithmetic on pointers has no mutant: the compiler drops its probe with the unchosen operand.
const PRELUDE: &str = "\
extern unsigned __suitecov_parameter(void);
extern void __suitecov_error(void);
#define __suitecov_is_on(n) (__suitecov_store(n), __suitecov_parameter() == n)
#define __suitecov_arithmetic(n, left, op, right) \
__builtin_choose_expr(__suitecov_is(5, left) || __suitecov_is(5, right), 0, __suitecov_is_on(n)) ? \
__suitecov_number(left) op __suitecov_number(right)
";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Operator {
    Relational,
    Arithmetic,
    Logical,
    NegatedCondition,
    Constant,
    DeletedStatement,
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone)]
pub struct Mutant {
    /// The slot that shows that it was reached, and the number that switches it on.
    pub slot: u32,
    pub operator: Operator,
    pub function: String,
    pub position: Position,
    /// Tokens, in order, each with the text that stands in its place.
    changes: Vec<(usize, String)>,
}

pub struct Mutated {
    pub text: Vec<u8>,
    pub mutants: Vec<Mutant>,
}

struct Walk<'a> {
    program: &'a Program,
    edits: Edits<'a>,
    mutants: Vec<Mutant>,
    function: String,
}

impl Program {
    /// Mutates the functions of the program's own file, apart from the error function.
    ///
    /// Needs [`Detail::Operators`](crate::Detail::Operators).
    pub fn mutate(&self, criterion: &Criterion) -> Mutated {
        let mut walk = Walk {
            program: self,
            edits: Edits::new(&self.tokens),
            mutants: Vec::new(),
            function: String::new(),
        };
        for function in &self.functions {
            walk.function = self.tokens.string(function.name);
            if walk.function == criterion.error_function() {
                let hook = error_hook(criterion, store(ERROR_SLOT));
                walk.edits
                    .before(function.body.span.first, format!("{{ {hook}"));
                walk.edits.after(function.body.span.last, "}");
            } else if self.tokens.list[function.name].file == 0 {
                self.with_deep_stack(|| walk.statement(&function.body));
            }
        }
        let store_macro = format!(
            "#define __suitecov_store(n) ({{ {}\" #n); }})\n",
            store_prefix()
        );
        Mutated {
            text: walk
                .edits
                .apply(&[OPERAND_MACROS, &store_macro, PRELUDE].concat()),
            mutants: walk.mutants,
        }
    }

    /// The program with one mutant, as ordinary C.
    pub fn with_mutant(&self, mutant: &Mutant) -> Vec<u8> {
        let mut edits = Edits::new(&self.tokens);
        mutant
            .changes
            .iter()
            .for_each(|(token, text)| edits.replace(*token, text.as_str()));
        edits.apply("")
    }

    /// The code around a mutant on one line, before and after.
    pub fn diff(&self, mutant: &Mutant) -> [String; 2] {
        const CONTEXT: usize = 12;
        let list = &self.tokens.list;
        let (first, last) = (
            mutant.changes[0].0,
            mutant.changes[mutant.changes.len() - 1].0,
        );
        let start = (first.saturating_sub(CONTEXT)..first)
            .find(|&at| list[at].line == list[first].line)
            .unwrap_or(first);
        let end = (last..list.len().min(last + CONTEXT))
            .rfind(|&at| list[at].line == list[last].line)
            .unwrap_or(last);
        [&[][..], &mutant.changes].map(|changes| {
            let piece = |at: usize| {
                let text = changes
                    .binary_search_by_key(&at, |change| change.0)
                    .map_or_else(|_| self.tokens.string(at), |nth| changes[nth].1.clone());
                if at > start && list[at - 1].end < list[at].start && !text.is_empty() {
                    format!(" {text}")
                } else {
                    text
                }
            };
            (start..=end)
                .map(piece)
                .collect::<String>()
                .trim()
                .to_owned()
        })
    }
}

impl Walk<'_> {
    /// `wrapped` gives spans to put in parentheses, each after some text.
    fn add(
        &mut self,
        operator: Operator,
        token: usize,
        mut changes: Vec<(usize, String)>,
        wrapped: &[(Span, &str)],
    ) -> u32 {
        for &(span, prefix) in wrapped {
            for (at, before, after) in [
                (span.first, format!("{prefix}("), ""),
                (span.last, String::new(), ")"),
            ] {
                let nth = changes
                    .iter()
                    .position(|change| change.0 == at)
                    .unwrap_or_else(|| {
                        changes.push((at, self.program.tokens.string(at)));
                        changes.len() - 1
                    });
                changes[nth].1 = format!("{before}{}{after}", changes[nth].1);
            }
        }
        changes.sort_by_key(|change| change.0);
        let slot = ERROR_SLOT + 1 + self.mutants.len() as u32;
        self.mutants.push(Mutant {
            slot,
            operator,
            function: self.function.clone(),
            position: self.program.position(token),
            changes,
        });
        slot
    }

    fn replace(&mut self, operator: Operator, token: usize, text: &str) -> u32 {
        self.add(operator, token, vec![(token, text.to_owned())], &[])
    }

    fn statement(&mut self, statement: &Stmt) {
        let Span { first, last } = statement.span;
        match &statement.kind {
            StmtKind::Expression(Some(Expr {
                kind: ExprKind::Binary { .. } | ExprKind::Unary { .. } | ExprKind::Call { .. },
                ..
            }))
            | StmtKind::Break
            | StmtKind::Continue => {
                let changes = (first..=last)
                    .map(|at| (at, if at == last { ";" } else { "" }.to_owned()))
                    .collect();
                let slot = self.add(Operator::DeletedStatement, first, changes, &[]);
                self.edits
                    .before(first, format!("{{ if (!__suitecov_is_on({slot}))"));
                self.parts(Part::Stmt(statement), None);
                self.edits.after(last, "}");
            }
            StmtKind::If { condition, .. }
            | StmtKind::DoWhile { condition, .. }
            | StmtKind::Loop {
                condition: Some(condition),
                ..
            } => {
                self.parts(Part::Stmt(statement), Some(condition));
            }
            StmtKind::Asm(_) => {}
            _ => self.parts(Part::Stmt(statement), None),
        }
    }

    fn parts(&mut self, whole: Part, condition: Option<&Expr>) {
        for part in whole.parts() {
            match part {
                Part::Stmt(statement) => self.statement(statement),
                Part::Expr(expression)
                    if condition.is_some_and(|condition| condition.span == expression.span) =>
                {
                    self.condition(expression)
                }
                Part::Expr(expression) => self.value(expression),
            }
        }
    }

    fn condition(&mut self, condition: &Expr) {
        if !self.program.is_constant(condition) {
            let slot = self.add(
                Operator::NegatedCondition,
                condition.span.first,
                Vec::new(),
                &[(condition.span, "!")],
            );
            self.edits.before(
                condition.span.first,
                format!("(__suitecov_is_on({slot}) ^ !!("),
            );
            self.value(condition);
            self.edits.after(condition.span.last, "))");
        }
    }

    fn value(&mut self, expression: &Expr) {
        let tokens = &self.program.tokens;
        match &expression.kind {
            ExprKind::Constant(token)
                if matches!(tokens.kind(*token), Some(Kind::Number | Kind::Character)) =>
            {
                let text = tokens.string(*token);
                let slot = self.replace(Operator::Constant, *token, &format!("({text} + 1)"));
                self.edits.replace(
                    *token,
                    format!("(__suitecov_is_on({slot}) ? {text} + 1 : {text})"),
                );
            }
            // These may be null pointer constants, which would stop being ones.
            ExprKind::Cast { operand, .. } if operand.is_constant_expression(tokens) => {}
            ExprKind::Ternary {
                condition,
                then: Some(_),
                ..
            } => self.parts(Part::Expr(expression), Some(condition)),
            ExprKind::Logical {
                operator,
                left,
                right,
            } => self.logical(expression, *operator, left, right),
            ExprKind::Binary {
                operator,
                left,
                right,
            } => self.binary(*operator, left, right),
            // Builtins want constants, and a failed assertion's are only its message.
            ExprKind::Call { callee, arguments }
                if [&b"__builtin"[..], b"__assert"]
                    .iter()
                    .any(|name| tokens.spelling(callee.span.first).starts_with(name)) =>
            {
                let run_time = arguments
                    .iter()
                    .filter(|argument| !argument.is_constant_expression(tokens));
                run_time.for_each(|argument| self.value(argument));
            }
            // The last statement gives the value.
            ExprKind::Block(block) => {
                if let StmtKind::Block(items) = &block.kind
                    && let Some((result, others)) = items.split_last()
                {
                    others.iter().for_each(|item| self.statement(item));
                    self.parts(Part::Stmt(result), None);
                }
            }
            _ => self.parts(Part::Expr(expression), None),
        }
    }

    fn logical(&mut self, whole: &Expr, operator: usize, left: &Expr, right: &Expr) {
        let (other, goes_on) = if self.program.tokens.is(operator, "&&") {
            ("||", "!=")
        } else {
            ("&&", "==")
        };
        // The two operators bind differently, and the mutant must keep the grouping.
        let is_bare = |part: &&Expr| {
            matches!(part.kind, ExprKind::Logical { .. }) && self.program.bare(part) == part.span
        };
        let is_operand = [whole.span.first - 1, whole.span.last + 1]
            .iter()
            .any(|&at| matches!(self.program.tokens.spelling(at), b"&&" | b"||"));
        let wrapped: Vec<_> = [left, right]
            .into_iter()
            .chain(is_operand.then_some(whole))
            .filter(is_bare)
            .map(|part| (part.span, ""))
            .collect();
        let slot = self.add(
            Operator::Logical,
            operator,
            vec![(operator, other.to_owned())],
            &wrapped,
        );
        self.edits
            .before(left.span.first, "({ int __suitecov_l = !!(");
        self.value(left);
        self.edits.replace(
            operator,
            format!("); __suitecov_l {goes_on} __suitecov_is_on({slot}) ? !!("),
        );
        self.value(right);
        self.edits.after(right.span.last, ") : __suitecov_l; })");
    }

    fn binary(&mut self, operator: usize, left: &Expr, right: &Expr) {
        let own = self.program.tokens.string(operator);
        let others: &[&str] = match own.as_str() {
            "<" => &["<=", ">="],
            "<=" => &["<", ">"],
            ">" => &[">=", "<="],
            ">=" => &[">", "<"],
            "==" => &["!="],
            "!=" => &["=="],
            "+" => &["-"],
            "-" => &["+"],
            "*" => &["/"],
            "/" | "%" => &["*"],
            _ => &[],
        };
        // A mutant gets a copy of the operands, and the original stays as it is written: a
        // temporary would change the order of evaluation, x87 precision and bit-fields' types.
        // Blocks cannot be copied, for their labels; and long chains would grow quadratically.
        let (tokens, whole) = (&self.program.tokens, left.span.first..=right.span.last);
        let has_mutants = !others.is_empty()
            && right.span.last - left.span.first < LONGEST_OPERATION
            && !whole.clone().any(|at| tokens.is(at, "{"));
        if has_mutants {
            let [one, two] = [left, right].map(|operand| {
                (operand.span.first..=operand.span.last)
                    .map(|at| tokens.string(at) + " ")
                    .collect::<String>()
            });
            let choice = |other: &&str| match self.program.is_comparison(operator) {
                true => format!(
                    "__suitecov_is_on({}) ? ({one}) {other} ({two}) : ",
                    self.replace(Operator::Relational, operator, other)
                ),
                false => format!(
                    "__suitecov_arithmetic({}, ({one}), {other}, ({two})) : ",
                    self.replace(Operator::Arithmetic, operator, other)
                ),
            };
            let choices: String = others.iter().map(choice).collect();
            self.edits.before(left.span.first, format!("({choices}"));
        }
        self.value(left);
        self.value(right);
        if has_mutants {
            self.edits.after(right.span.last, ")");
        }
    }
}
