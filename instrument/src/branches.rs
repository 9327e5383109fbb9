//! Branch goals, placed where TestCov places its labels.

use crate::flow::Point;
use crate::goal::GoalKind;
use crate::probe::Prober;
use crate::tree::{Expr, ExprKind, Function, Part, Stmt, StmtKind};

pub(crate) fn insert(prober: &mut Prober, function: &Function) {
    Walk { switch: None }.statement(prober, &function.body, None);
}

#[derive(Clone, Copy)]
struct Walk {
    /// The decision of the enclosing `switch`.
    switch: Option<usize>,
}

impl Walk {
    fn parts(self, prober: &mut Prober, parts: &[Part]) {
        for part in parts {
            match part {
                Part::Stmt(statement) => self.statement(prober, statement, None),
                Part::Expr(expression) => self.expression(prober, expression),
            }
        }
    }

    /// Puts a statement in braces, after `probe`. Every statement that is no block's item passes
    /// through here, so probes can be added beside it.
    fn arm(self, prober: &mut Prober, arm: &Stmt, probe: &str) {
        prober.edits.ahead_of(arm.span.first, format!("{{ {probe}"));
        self.statement(prober, arm, None);
        prober.edits.after(arm.span.last, "}");
    }

    fn statement(self, prober: &mut Prober, statement: &Stmt, chained_to: Option<usize>) {
        let keyword = statement.span.first;
        let goal = |prober: &mut Prober, kind, token, decision| {
            let slot = prober.goal(kind, token, Point::Branch(keyword, kind), decision);
            prober.statement(slot)
        };
        match &statement.kind {
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => {
                let decision = Some(prober.decision(chained_to));
                let then_probe = goal(prober, GoalKind::Then, keyword, decision);
                let is_chain = otherwise
                    .as_ref()
                    .is_some_and(|arm| matches!(arm.kind, StmtKind::If { .. }));
                let else_token = otherwise.as_ref().map_or(keyword, |_| then.span.last + 1);
                let else_probe =
                    (!is_chain).then(|| goal(prober, GoalKind::Else, else_token, decision));
                self.expression(prober, condition);
                self.arm(prober, then, &then_probe);
                match (otherwise, else_probe) {
                    (Some(arm), Some(probe)) => self.arm(prober, arm, &probe),
                    (Some(arm), None) => self.statement(prober, arm, decision),
                    (None, probe) => {
                        let probe = probe.unwrap_or_default();
                        prober
                            .edits
                            .after(then.span.last, format!("else {{ {probe} }}"));
                    }
                }
            }
            StmtKind::Loop {
                init,
                condition,
                step,
                body,
            } => {
                let decision = Some(prober.decision(None));
                let body_probe = goal(prober, GoalKind::LoopBody, keyword, decision);
                let exit_probe = goal(prober, GoalKind::LoopExit, keyword, decision);
                for expression in init.iter().chain(condition).chain(step) {
                    self.expression(prober, expression);
                }
                self.arm(prober, body, &body_probe);
                prober
                    .edits
                    .after(body.span.last, format!("{{ {exit_probe} }}"));
            }
            StmtKind::DoWhile { body, condition } => {
                let decision = Some(prober.decision(None));
                let exit_probe = goal(prober, GoalKind::LoopExit, body.span.last + 1, decision);
                Self::mark(prober, keyword, decision);
                self.arm(prober, body, "");
                self.expression(prober, condition);
                prober
                    .edits
                    .after(statement.span.last, format!("{{ {exit_probe} }}"));
            }
            StmtKind::Switch { value, body } => {
                let decision = Some(prober.decision(None));
                Self::mark(prober, keyword, decision);
                self.expression(prober, value);
                Walk { switch: decision }.arm(prober, body, "");
            }
            StmtKind::Case { colon, then } => {
                let is_default = prober.tokens.is(keyword, "default");
                let kind = if is_default {
                    GoalKind::Default
                } else {
                    GoalKind::Case
                };
                let probe = goal(prober, kind, keyword, self.switch);
                prober.edits.after(*colon, probe);
                self.statement(prober, then, None);
            }
            _ => self.parts(prober, &Part::Stmt(statement).parts()),
        }
    }

    /// A `switch` or `do` can be reached without any of its goals being covered.
    fn mark(prober: &mut Prober, keyword: usize, decision: Option<usize>) {
        let slot = prober.mark(decision);
        let store = prober.store(slot);
        prober.edits.ahead_of(keyword, store + ";");
    }

    fn expression(self, prober: &mut Prober, expression: &Expr) {
        let ExprKind::Ternary {
            condition,
            then: Some(then),
            otherwise,
        } = &expression.kind
        else {
            return self.parts(prober, &Part::Expr(expression).parts());
        };
        let decision = Some(prober.decision(None));
        let question = condition.span.last + 1;
        let arms = [
            (GoalKind::TernaryThen, question),
            (GoalKind::TernaryElse, then.span.last + 1),
        ];
        let probes = arms.map(|(kind, token)| {
            let slot = prober.goal(kind, token, Point::Branch(question, kind), decision);
            prober.statement(slot)
        });
        prober.ternary([condition, then, otherwise], probes, |prober, part| {
            self.expression(prober, part)
        });
    }
}
