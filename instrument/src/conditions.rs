//! Condition goals: both outcomes of each atomic condition, and each target of a `switch`.
//!
//! They follow the branches that gcov reports for unoptimised code. A decision of which the
//! compiler leaves fewer than two outcomes is no branch there, and the caller drops it.

use crate::flow::Point;
use crate::folding::is_constant;
use crate::goal::GoalKind;
use crate::probe::Prober;
use crate::tree::{Expr, ExprKind, Function, Part, Stmt, StmtKind};

pub(crate) fn insert(prober: &mut Prober, function: &Function) {
    Walk { switch: None }.statement(prober, &function.body);
}

#[derive(Clone, Copy)]
struct Walk {
    switch: Option<usize>,
}

fn has_default(prober: &Prober, statement: &Stmt) -> bool {
    match &statement.kind {
        StmtKind::Switch { .. } => false,
        StmtKind::Case { .. } if prober.tokens.is(statement.span.first, "default") => true,
        _ => Part::Stmt(statement)
            .parts()
            .into_iter()
            .any(|part| match part {
                Part::Stmt(inner) => has_default(prober, inner),
                Part::Expr(_) => false,
            }),
    }
}

impl Walk {
    fn parts(self, prober: &mut Prober, part: Part) {
        for part in part.parts() {
            match part {
                Part::Stmt(statement) => self.statement(prober, statement),
                Part::Expr(expression) => self.value(prober, expression),
            }
        }
    }

    fn statement(self, prober: &mut Prober, statement: &Stmt) {
        match &statement.kind {
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => {
                // With nothing in either arm the compiler emits no jump.
                if prober.program.has_no_jump(statement) {
                    return self.last_operand(prober, condition);
                }
                self.condition(prober, condition);
                self.statement(prober, then);
                otherwise.iter().for_each(|arm| self.statement(prober, arm));
            }
            StmtKind::Loop {
                init,
                condition,
                step,
                body,
            } => {
                init.iter().for_each(|value| self.value(prober, value));
                condition
                    .iter()
                    .for_each(|condition| self.condition(prober, condition));
                step.iter().for_each(|value| self.value(prober, value));
                self.statement(prober, body);
            }
            StmtKind::DoWhile { body, condition } => {
                self.statement(prober, body);
                self.condition(prober, condition);
            }
            StmtKind::Switch { value, body } => {
                let decision = Some(prober.decision(None));
                self.value(prober, value);
                let mut opening = "{".to_owned();
                if !has_default(prober, body) {
                    let (kind, keyword) = (GoalKind::Default, statement.span.first);
                    let slot = prober.goal(kind, keyword, Point::Branch(keyword, kind), decision);
                    opening = format!("{{ default: {} break;", prober.statement(slot));
                }
                prober.edits.ahead_of(body.span.first, opening);
                Walk { switch: decision }.statement(prober, body);
                prober.edits.after(body.span.last, "}");
            }
            StmtKind::Case { .. } => self.cases(prober, statement),
            _ => self.parts(prober, Part::Stmt(statement)),
        }
    }

    /// Stacked labels are one target. Falling through to it is not taking it, hence the `if (0)`.
    fn cases(self, prober: &mut Prober, first: &Stmt) {
        let keyword = first.span.first;
        let kind = if prober.tokens.is(keyword, "default") {
            GoalKind::Default
        } else {
            GoalKind::Case
        };
        let slot = prober.goal(kind, keyword, Point::Branch(keyword, kind), self.switch);
        let (mut labelled, mut last_colon) = (first, keyword);
        while let StmtKind::Case { colon, then } = &labelled.kind {
            (labelled, last_colon) = (then, *colon);
        }
        // An empty statement may be one that the mask made up, before a declaration.
        let braces = !labelled.is_empty() || labelled.span.last != last_colon;
        prober
            .edits
            .before(keyword, if braces { "{ if (0) {" } else { "if (0) {" });
        prober
            .edits
            .after(last_colon, format!("{} }}", prober.statement(slot)));
        self.statement(prober, labelled);
        if braces {
            prober.edits.after(labelled.span.last, "}");
        }
    }

    /// A condition whose final outcome leads to no jump.
    fn last_operand(self, prober: &mut Prober, expression: &Expr) {
        match &expression.kind {
            ExprKind::Logical { left, right, .. } => {
                self.condition(prober, left);
                self.last_operand(prober, right);
            }
            _ => self.value(prober, expression),
        }
    }

    /// An expression whose value is used.
    fn value(self, prober: &mut Prober, expression: &Expr) {
        match &expression.kind {
            ExprKind::Logical { .. } => self.condition(prober, expression),
            ExprKind::Ternary {
                condition,
                then: Some(then),
                otherwise,
            } if !prober.program.is_folded(condition, then, otherwise) => {
                self.condition(prober, condition);
                self.value(prober, then);
                self.value(prober, otherwise);
            }
            ExprKind::Ternary {
                condition,
                then: None,
                otherwise,
            } => {
                // The operand is the result too, so its value must pass through.
                let [yes, no] = Self::outcomes(prober, condition);
                prober.edits.before(
                    condition.span.first,
                    "({ __auto_type __suitecov_value = (0, (",
                );
                self.value(prober, condition);
                let tail =
                    format!(")); if (__suitecov_value) {yes}; else {no}; __suitecov_value; }})");
                prober.edits.after(condition.span.last, tail);
                self.value(prober, otherwise);
            }
            _ => self.parts(prober, Part::Expr(expression)),
        }
    }

    fn outcomes(prober: &mut Prober, expression: &Expr) -> [String; 2] {
        let decision = Some(prober.decision(None));
        let token = prober.program.bare(expression).first;
        [(GoalKind::True, true), (GoalKind::False, false)].map(|(kind, outcome)| {
            let slot = prober.goal(
                kind,
                token,
                Point::Outcome(expression.span, outcome),
                decision,
            );
            prober.store(slot)
        })
    }

    /// An expression whose truth decides a jump.
    fn condition(self, prober: &mut Prober, expression: &Expr) {
        match &expression.kind {
            ExprKind::Logical { left, right, .. } => {
                self.condition(prober, left);
                self.condition(prober, right);
            }
            ExprKind::Unary { operator, operand } if prober.tokens.is(*operator, "!") => {
                self.condition(prober, operand);
            }
            // Left alone, so that the compiler still drops the arm that it rules out.
            _ if is_constant(expression) => {}
            _ => {
                let [yes, no] = Self::outcomes(prober, expression);
                prober.edits.before(expression.span.first, "((");
                self.value(prober, expression);
                prober
                    .edits
                    .after(expression.span.last, format!(") ? ({yes}, 1) : ({no}, 0))"));
            }
        }
    }
}
