//! Statement goals: the lines of the program's own file that hold code, as gcov counts them.

use std::collections::HashMap;

use crate::flow::Point;
use crate::goal::GoalKind;
use crate::probe::Prober;
use crate::tree::{Expr, ExprKind, Function, Part, Stmt, StmtKind};

pub(crate) fn insert(prober: &mut Prober, function: &Function) {
    let mut walk = Walk {
        lines: std::mem::take(&mut prober.lines),
    };
    let body = &function.body;
    let entry = walk.probes(prober, &[function.name], Point::Entry(function.name));
    prober.edits.before(body.span.first, format!("{{ {entry}"));
    walk.statement(prober, body);
    // The closing brace holds the return, unless `main` gets its implicit `return 0`.
    let mut exit = String::new();
    if !prober.tokens.is(function.name, "main") {
        exit = walk.probes(prober, &[body.span.last], Point::End(function.name));
    }
    prober.edits.after(body.span.last, format!("{exit} }}"));
    prober.lines = walk.lines;
}

struct Walk {
    /// The slot of each line so far.
    lines: HashMap<u32, u32>,
}

/// The tokens of the operations that run whenever the expression does.
fn operations(expression: &Expr, found: &mut Vec<usize>) {
    match &expression.kind {
        ExprKind::Logical { left: first, .. }
        | ExprKind::Ternary {
            condition: first, ..
        } => {
            found.push(first.span.last + 1);
            return operations(first, found);
        }
        ExprKind::Choice(_) => return,
        ExprKind::Binary { operator, .. } | ExprKind::Unary { operator, .. } => {
            found.push(*operator)
        }
        ExprKind::Call { callee, .. } => found.push(callee.span.first),
        _ => {}
    }
    for part in Part::Expr(expression).parts() {
        if let Part::Expr(inner) = part {
            operations(inner, found);
        }
    }
}

fn operations_of<'a>(expressions: impl IntoIterator<Item = &'a Expr>) -> Vec<usize> {
    let mut found = Vec::new();
    expressions
        .into_iter()
        .for_each(|expression| operations(expression, &mut found));
    found
}

fn is_literal(expression: &Expr) -> bool {
    match &expression.kind {
        ExprKind::Cast(operand) => is_literal(operand),
        kind => matches!(kind, ExprKind::Constant(_)),
    }
}

impl Walk {
    /// The probes, as statements, for the lines of some tokens.
    fn probes(&mut self, prober: &mut Prober, tokens: &[usize], point: Point) -> String {
        let mut tokens: Vec<usize> = tokens
            .iter()
            .copied()
            .filter(|&at| prober.tokens.list[at].file == 0)
            .collect();
        tokens.sort_unstable();
        tokens.dedup_by_key(|at| prober.tokens.list[*at].line);
        let mut text = String::new();
        for token in tokens {
            let line = prober.tokens.list[token].line;
            let slot = *self
                .lines
                .entry(line)
                .and_modify(|slot| prober.also_at(*slot, point))
                .or_insert_with(|| prober.goal(GoalKind::Line, token, point, None));
            text += &prober.statement(slot);
        }
        text
    }

    fn arm(&mut self, prober: &mut Prober, arm: &Stmt) {
        prober.edits.ahead_of(arm.span.first, "{");
        self.statement(prober, arm);
        prober.edits.after(arm.span.last, "}");
    }

    fn statement(&mut self, prober: &mut Prober, statement: &Stmt) {
        let first = statement.span.first;
        let with_first = |mut tokens: Vec<usize>| {
            tokens.push(first);
            tokens
        };
        let is_variable_length = prober.program.declares_variable_length(statement);
        let tokens = match &statement.kind {
            StmtKind::Expression(Some(value)) if is_literal(value) => Vec::new(),
            StmtKind::Expression(Some(Expr {
                kind: ExprKind::Block(_),
                ..
            })) => Vec::new(),
            StmtKind::Expression(value) => operations_of(value),
            StmtKind::Declaration(values) if !values.is_empty() || is_variable_length => {
                with_first(operations_of(values))
            }
            StmtKind::Return(value) => with_first(operations_of(value)),
            StmtKind::If { condition, .. } if is_literal(condition) => Vec::new(),
            _ if prober.program.vanishes(statement) && !is_variable_length => Vec::new(),
            StmtKind::If {
                condition: value, ..
            }
            | StmtKind::Switch { value, .. }
            | StmtKind::ComputedGoto(value) => with_first(operations_of([value])),
            StmtKind::Loop {
                init, condition, ..
            } => {
                let tests = condition
                    .as_ref()
                    .is_some_and(|condition| !is_literal(condition));
                let tokens = operations_of(init);
                if tests || !init.is_empty() {
                    with_first(tokens)
                } else {
                    tokens
                }
            }
            StmtKind::Goto(_) | StmtKind::Break | StmtKind::Continue | StmtKind::Asm(_) => {
                vec![first]
            }
            _ => Vec::new(),
        };
        let probes = self.probes(prober, &tokens, Point::Before(first));
        if !probes.is_empty() {
            prober.edits.ahead_of(first, probes);
        }
        match &statement.kind {
            StmtKind::Block(items) => {
                // The opening brace saves the stack pointer for an array of variable length.
                if items
                    .iter()
                    .any(|item| prober.program.declares_variable_length(item))
                {
                    let probes = self.probes(prober, &[first], Point::Before(first));
                    prober.edits.after(first, probes);
                }
                items.iter().for_each(|item| self.statement(prober, item));
            }
            StmtKind::Label { colon, then } | StmtKind::Case { colon, then } => {
                // Labels that follow each other share a block, which has the line of the first.
                if !prober.tokens.is(first - 1, ":") {
                    let probes = self.probes(prober, &[first], Point::Before(then.span.first));
                    let mut last = (*colon, then);
                    while let StmtKind::Label { colon, then } | StmtKind::Case { colon, then } =
                        &last.1.kind
                    {
                        last = (*colon, then);
                    }
                    prober.edits.after(last.0, probes);
                }
                self.statement(prober, then);
            }
            StmtKind::Loop {
                init,
                condition,
                step,
                body,
            } => {
                init.iter().for_each(|value| self.within(prober, value));
                condition
                    .iter()
                    .chain(step)
                    .for_each(|value| self.separate(prober, value));
                self.arm(prober, body);
            }
            StmtKind::DoWhile { body, condition } => {
                self.arm(prober, body);
                self.separate(prober, condition);
            }
            _ => {
                for part in Part::Stmt(statement).parts() {
                    match part {
                        Part::Stmt(arm) => self.arm(prober, arm),
                        Part::Expr(value) => self.within(prober, value),
                    }
                }
            }
        }
    }

    /// The probes for an expression that does not run whenever its statement does.
    fn own_probes(&mut self, prober: &mut Prober, expression: &Expr) -> String {
        let mut tokens = operations_of([expression]);
        if tokens.is_empty() && !is_literal(expression) {
            tokens.push(expression.span.first);
        }
        self.probes(prober, &tokens, Point::Operand(expression.span))
    }

    fn separate(&mut self, prober: &mut Prober, expression: &Expr) {
        let probes = self.own_probes(prober, expression);
        if probes.is_empty() {
            return self.within(prober, expression);
        }
        prober.edits.before(
            expression.span.first,
            format!("({}", prober.as_operands(&probes)),
        );
        self.within(prober, expression);
        prober.edits.after(expression.span.last, ")");
    }

    /// Looks for such parts inside an expression.
    fn within(&mut self, prober: &mut Prober, expression: &Expr) {
        let line = |at: usize| prober.tokens.list[at].line;
        let spans_lines = line(expression.span.first) != line(expression.span.last);
        match &expression.kind {
            ExprKind::Logical { left, right, .. } if spans_lines => {
                self.within(prober, left);
                self.separate(prober, right);
            }
            ExprKind::Ternary {
                condition,
                then: Some(then),
                otherwise,
            } if spans_lines => {
                let probes = [then, otherwise].map(|arm| self.own_probes(prober, arm));
                prober.ternary([condition, then, otherwise], probes, |prober, part| {
                    self.within(prober, part)
                });
            }
            _ => {
                for part in Part::Expr(expression).parts() {
                    match part {
                        Part::Stmt(block) => self.statement(prober, block),
                        Part::Expr(inner) => self.within(prober, inner),
                    }
                }
            }
        }
    }
}
