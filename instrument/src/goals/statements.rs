//! Statement goals: the lines of the program's own file that hold code, as gcov counts them.
//!
//! Each line that may hold code gets marks, and the compiler's notes say which lines are goals.

use super::placer::Placer;
use crate::analysis::flow::Point;
use crate::syntax::Program;
use crate::syntax::tree::{Expr, ExprKind, Function, IfStatement, Part, Stmt, StmtKind};

pub(super) fn place(placer: &mut Placer, function: &Function) {
    let mut walk = StatementFinder { placer, function };
    let body = &function.body;

    let entry = walk.marks(vec![function.name], Point::Entry(function.name));
    walk.placer
        .edits
        .before(body.span.first, format!("{{ {entry}"));
    walk.statement(body);

    let exit = walk.marks(vec![body.span.last], Point::End(function.name));
    walk.placer
        .edits
        .after(body.span.last, format!("{exit} }}"));
}

/// Adds the tokens that run whenever a simple statement or an expression does.
fn add_operations(program: &Program, whole: Part, found: &mut Vec<usize>) {
    if let Part::Expr(expression) = whole {
        match &expression.kind {
            ExprKind::Logical { left: first, .. }
            | ExprKind::Ternary {
                condition: first, ..
            } => {
                found.push(first.span.last + 1);
                return add_operations(program, Part::Expr(first), found);
            }
            ExprKind::Choice(_) | ExprKind::Block(_) => return found.push(whole.span().first),
            _ => {}
        }
    }

    // A token that only ends an operand may share a line with code that runs just sometimes.
    let may_hold_code = |&at: &usize| {
        !matches!(
            program.tokens.spelling(at),
            b")" | b"]" | b"}" | b"," | b";"
        )
    };
    let mut next = whole.span().first;
    for part in whole.parts() {
        found.extend((next..part.span().first).filter(may_hold_code));
        add_operations(program, part, found);
        next = part.span().last + 1;
    }
    found.extend((next..=whole.span().last).filter(may_hold_code));
}

/// Whether a statement or an expression holds a call or another statement.
fn may_not_end(whole: Part) -> bool {
    whole.parts().into_iter().any(|part| match part {
        Part::Expr(inner) => matches!(inner.kind, ExprKind::Call { .. }) || may_not_end(part),
        Part::Stmt(_) => true,
    })
}

/// Whether a loop has no condition, or a number other than zero in its place.
fn is_endless(program: &Program, condition: Option<&Expr>) -> bool {
    condition.is_none_or(|condition| match &condition.kind {
        ExprKind::Cast { operand, .. } => is_endless(program, Some(operand)),
        ExprKind::Constant(token) => matches!(program.tokens.spelling(*token), [b'1'..=b'9', ..]),
        _ => false,
    })
}

/// The tokens whose lines run whenever a statement begins.
fn tokens_that_run(program: &Program, statement: &Stmt) -> Vec<usize> {
    let mut found = vec![statement.span.first];
    let mut add = |part| add_operations(program, part, &mut found);

    match &statement.kind {
        _ if statement.is_empty() => return Vec::new(),
        StmtKind::Block(_) | StmtKind::Label { .. } | StmtKind::Case { .. } => return Vec::new(),
        StmtKind::DoWhile { condition, .. } if is_endless(program, Some(condition)) => {
            return Vec::new();
        }
        StmtKind::DoWhile { .. } => {}
        StmtKind::Loop(own) => {
            if own.init.is_empty() && is_endless(program, own.condition.as_ref()) {
                return Vec::new();
            }
            own.init.iter().map(Part::Expr).for_each(add);
        }
        StmtKind::If(IfStatement {
            condition: value, ..
        })
        | StmtKind::Switch { value, .. } => {
            add(Part::Expr(value));
            found.push(statement.span.first + 1);
        }
        _ => add(Part::Stmt(statement)),
    }
    found
}

struct StatementFinder<'a, 'p> {
    placer: &'a mut Placer<'p>,
    function: &'a Function,
}

impl StatementFinder<'_, '_> {
    /// The marks, as statements, for the lines of some tokens.
    fn marks(&mut self, mut tokens: Vec<usize>, point: Point) -> String {
        let all = self.placer.tokens;
        tokens.retain(|&at| all.is_in_own_file(at));
        tokens.sort_unstable();
        tokens.dedup_by_key(|at| all.list[*at].line);

        let mut text = String::new();
        for token in tokens {
            let slot = self.placer.line_goal(token, point);
            text += &self.placer.statement_mark(slot);
        }
        text
    }

    /// Marks the lines of some tokens before the statement that begins at `first`.
    fn mark_before(&mut self, first: usize, tokens: Vec<usize>) {
        let marks = self.marks(tokens, Point::Before(first));
        self.placer.edits.before_statement(first, marks);
    }

    fn arm(&mut self, arm: &Stmt) {
        self.placer.edits.before_statement(arm.span.first, "{");
        self.statement(arm);

        // clang gives the jump out of a block the line of the closing brace.
        let (tokens, close) = (self.placer.tokens, arm.span.last);
        let mut rest_of_line = (close + 1..tokens.len())
            .take_while(|&at| tokens.list[at].line == tokens.list[close].line);
        let is_alone = matches!(arm.kind, StmtKind::Block(_))
            && tokens.list[close - 1].line != tokens.list[close].line
            && rest_of_line.all(|at| tokens.is(at, "else") || tokens.is(at, "{"));
        let marks = self.marks(
            Vec::from_iter(is_alone.then_some(close)),
            Point::Close(close),
        );
        self.placer.edits.after(close, marks + "}");
    }

    /// Marks the function's closing brace, which holds the code that all returns share under clang.
    /// A return that calls may never come there.
    fn shared_return(&mut self, statement: &Stmt) {
        if may_not_end(Part::Stmt(statement)) {
            return;
        }

        let (close, first) = (self.function.body.span.last, statement.span.first);
        self.marks(vec![close], Point::End(self.function.name));
        let marks = self.marks(vec![close], Point::Before(first));
        if self.placer.shares_returns() {
            self.placer.edits.before_statement(first, marks);
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        let first = statement.span.first;
        self.mark_before(first, tokens_that_run(self.placer.program, statement));
        if matches!(statement.kind, StmtKind::Return(_)) {
            self.shared_return(statement);
        }

        match &statement.kind {
            StmtKind::Block(items) => self.block(first, items),
            StmtKind::Label { .. } | StmtKind::Case { .. } => {
                // Labels that follow each other share a block, which has the line of the first.
                let (labelled, last_token) = statement.past_labels();
                let marks = self.marks(vec![first], Point::Before(labelled.span.first));
                self.placer.edits.after(last_token.unwrap_or(first), marks);
                self.statement(labelled);
            }
            StmtKind::Loop(own) => {
                own.init.iter().for_each(|value| self.within(value));
                for value in own.condition.iter().chain(&own.step) {
                    self.separate(value);
                }
                if own.step.is_none() && is_endless(self.placer.program, own.condition.as_ref()) {
                    self.jump_back(first, &own.body);
                }
                self.arm(&own.body);
            }
            StmtKind::DoWhile { body, condition } => {
                self.arm(body);
                if is_endless(self.placer.program, Some(condition)) {
                    let tokens = vec![first, body.span.first];
                    let marks = self.marks(tokens, Point::Operand(condition.span));
                    let operand = self.placer.as_operand(&marks);
                    self.placer.edits.before(condition.span.first, operand);
                }
                self.separate(condition);
            }
            _ => {
                for part in Part::Stmt(statement).parts() {
                    match part {
                        Part::Stmt(arm) => self.arm(arm),
                        Part::Expr(value) => self.within(value),
                    }
                }
            }
        }
    }

    /// Marks the only code of an endless loop, which is its jump back. That has the line of the
    /// keyword or of the opening brace, and only a step runs just when it does.
    fn jump_back(&mut self, keyword: usize, body: &Stmt) {
        let (tokens, start) = (self.placer.tokens, body.span.first);
        let marks = self.marks(vec![keyword, start], Point::Repeat(keyword));
        let operand = self.placer.as_operand(&marks);
        if operand.is_empty() {
            return;
        }

        let (edits, close) = (&mut self.placer.edits, tokens.partner(keyword + 1));
        if tokens.is(keyword, "while") {
            edits.replace(keyword, "for");
            edits.after(keyword + 1, ";");
            edits.before(close, ";");
        }
        edits.before(close, format!("{operand}0"));
    }

    fn block(&mut self, open: usize, items: &[Stmt]) {
        // The opening brace saves the stack pointer for an array of variable length.
        if items.iter().any(Stmt::has_variable_length) {
            let marks = self.marks(vec![open], Point::Before(open));

            // Declarations of labels must stay first in the block.
            let tokens = self.placer.tokens;
            if let Some(item) = items
                .iter()
                .find(|item| !tokens.is(item.span.first, "__label__"))
            {
                self.placer.edits.before_statement(item.span.first, marks);
            }
        }

        for item in items {
            self.statement(item);
        }
    }

    /// Marks the end of GNU's `({ ... })`, which stores its value even if it computes nothing.
    fn block_value(&mut self, block: &Stmt) {
        let StmtKind::Block(items) = &block.kind else {
            return;
        };
        let [_, .., last] = &items[..] else { return };
        if !matches!(last.kind, StmtKind::Expression(Some(_))) {
            return;
        }

        self.mark_before(last.span.first, vec![last.span.first]);
    }

    /// The marks for an expression that does not run whenever its statement does.
    fn own_marks(&mut self, expression: &Expr) -> String {
        let program = self.placer.program;

        let mut tokens = Vec::new();
        if !program.is_constant(expression) {
            add_operations(program, Part::Expr(expression), &mut tokens);
        }
        self.marks(tokens, Point::Operand(expression.span))
    }

    /// Walks an expression that does not run whenever its statement does.
    fn separate(&mut self, expression: &Expr) {
        let marks = self.own_marks(expression);
        if marks.is_empty() {
            return self.within(expression);
        }

        let operand = self.placer.as_operand(&marks);
        self.placer
            .edits
            .before(expression.span.first, format!("({operand}"));
        self.within(expression);
        self.placer.edits.after(expression.span.last, ")");
    }

    /// Looks inside an expression for parts that run only sometimes and have lines of their own.
    fn within(&mut self, expression: &Expr) {
        let line = |at: usize| self.placer.tokens.list[at].line;
        let spans_lines = line(expression.span.first) != line(expression.span.last);

        match &expression.kind {
            ExprKind::Logical { left, right, .. } if spans_lines => {
                self.within(left);
                self.separate(right);
            }
            ExprKind::Ternary {
                condition,
                then: Some(then),
                otherwise,
            } if spans_lines && !self.placer.program.is_constant(expression) => {
                let marks = [then, otherwise].map(|arm| self.own_marks(arm));
                let function = self.function;
                let visit = |placer: &mut Placer, operand: &Expr| {
                    StatementFinder { placer, function }.within(operand)
                };
                self.placer
                    .ternary([condition, then, otherwise], marks, visit);
            }
            ExprKind::Block(block) if spans_lines => {
                self.statement(block);
                self.block_value(block);
            }
            _ => {
                for part in Part::Expr(expression).parts() {
                    match part {
                        Part::Stmt(block) => self.statement(block),
                        Part::Expr(inner) => self.within(inner),
                    }
                }
            }
        }
    }
}
