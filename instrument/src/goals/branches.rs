//! Branch goals, placed where TestCov places its labels.

use super::placer::Placer;
use crate::analysis::flow::Branch;
use crate::syntax::tree::{Expr, ExprKind, Function, IfStatement, Part, Stmt, StmtKind};

pub(super) fn place(placer: &mut Placer, function: &Function) {
    BranchFinder { switch: None }.statement(placer, &function.body);
}

#[derive(Clone, Copy)]
struct BranchFinder {
    /// The decision of the enclosing `switch`.
    switch: Option<usize>,
}

impl BranchFinder {
    fn parts(self, placer: &mut Placer, whole: Part) {
        for part in whole.parts() {
            match part {
                Part::Stmt(statement) => self.statement(placer, statement),
                Part::Expr(expression) => self.expression(placer, expression),
            }
        }
    }

    /// Puts a statement in braces, after a mark. Every statement that is no block's item passes
    /// through here, so marks can be added beside it.
    fn arm(self, placer: &mut Placer, arm: &Stmt, mark: &str) {
        placer
            .edits
            .before_statement(arm.span.first, format!("{{ {mark}"));
        self.statement(placer, arm);
        placer.edits.after(arm.span.last, "}");
    }

    fn statement(self, placer: &mut Placer, statement: &Stmt) {
        let keyword = statement.span.first;

        match &statement.kind {
            StmtKind::If(own) => self.if_statement(placer, keyword, own, None),
            StmtKind::Loop(own) => {
                let decision = Some(placer.decision(None));
                let body_mark = placer.branch(Branch::LoopBody, keyword, keyword, decision);
                let exit_mark = placer.branch(Branch::LoopExit, keyword, keyword, decision);

                for expression in own.head() {
                    self.expression(placer, expression);
                }
                self.arm(placer, &own.body, &body_mark);
                mark_exit(placer, statement, &exit_mark);
            }
            StmtKind::DoWhile { body, condition } => {
                let decision = Some(placer.decision(None));
                let exit_mark =
                    placer.branch(Branch::LoopExit, keyword, body.span.last + 1, decision);
                mark_decision(placer, keyword, decision);

                self.arm(placer, body, "");
                self.expression(placer, condition);
                mark_exit(placer, statement, &exit_mark);
            }
            StmtKind::Switch { value, body } => {
                let decision = Some(placer.decision(None));
                mark_decision(placer, keyword, decision);

                self.expression(placer, value);
                BranchFinder { switch: decision }.arm(placer, body, "");
            }
            StmtKind::Case { colon, then, .. } => {
                let mark = placer.branch(Branch::of_case(statement), keyword, keyword, self.switch);
                placer.edits.after(*colon, mark);
                self.statement(placer, then);
            }
            _ => self.parts(placer, Part::Stmt(statement)),
        }
    }

    /// An `else if` chain has no goal on the step from `else` to the next `if`.
    fn if_statement(
        self,
        placer: &mut Placer,
        keyword: usize,
        statement: &IfStatement,
        chained_to: Option<usize>,
    ) {
        let decision = Some(placer.decision(chained_to));
        let then_end = statement.then.span.last;
        let then_mark = placer.branch(Branch::Then, keyword, keyword, decision);
        let else_mark = match (statement.next_in_chain(), &statement.otherwise) {
            (Some(_), _) => String::new(),
            (None, Some(_)) => placer.branch(Branch::Else, keyword, then_end + 1, decision),
            (None, None) => placer.branch(Branch::Else, keyword, keyword, decision),
        };

        self.expression(placer, &statement.condition);
        self.arm(placer, &statement.then, &then_mark);
        match (statement.next_in_chain(), &statement.otherwise) {
            (Some((keyword, next)), _) => self.if_statement(placer, keyword, next, decision),
            (None, Some(arm)) => self.arm(placer, arm, &else_mark),
            (None, None) => placer
                .edits
                .after(then_end, format!("else {{ {else_mark} }}")),
        }
    }

    fn expression(self, placer: &mut Placer, expression: &Expr) {
        let was_in_expression = std::mem::replace(&mut placer.is_in_expression, true);
        self.within(placer, expression);
        placer.is_in_expression = was_in_expression;
    }

    fn within(self, placer: &mut Placer, expression: &Expr) {
        let ExprKind::Ternary {
            condition,
            then: Some(then),
            otherwise,
        } = &expression.kind
        else {
            return self.parts(placer, Part::Expr(expression));
        };

        let decision = Some(placer.decision(None));
        let (question, colon) = (condition.span.last + 1, then.span.last + 1);
        let marks = [
            placer.branch(Branch::TernaryThen, question, question, decision),
            placer.branch(Branch::TernaryElse, question, colon, decision),
        ];

        placer.ternary([condition, then, otherwise], marks, |placer, operand| {
            self.expression(placer, operand)
        });
    }
}

fn mark_exit(placer: &mut Placer, of_loop: &Stmt, mark: &str) {
    placer
        .edits
        .after(of_loop.span.last, format!("{{ {mark} }}"));
}

/// Marks that a `switch` or `do` was reached, which can happen without any of its goals.
fn mark_decision(placer: &mut Placer, keyword: usize, decision: Option<usize>) {
    let slot = placer.slot(decision);
    let mark = placer.statement_mark(slot);

    placer.edits.before_statement(keyword, mark);
}
