//! Condition goals: both outcomes of each atomic condition, and each target of a `switch`.
//!
//! They follow the branches that gcov reports for unoptimised code. A decision of which the
//! compiler leaves fewer than two outcomes is no branch there, and the caller drops it.

use super::goal::GoalKind;
use super::placer::Placer;
use crate::analysis::Folding;
use crate::analysis::flow::{Branch, Point};
use crate::syntax::tree::{Expr, ExprKind, Function, Part, Span, Stmt, StmtKind};

/// The class that `__builtin_classify_type` gives to floating types.
const REAL_TYPE_CLASS: u32 = 8;

pub(super) fn place(placer: &mut Placer, function: &Function) {
    Walk { switch: None }.statement(placer, &function.body);
}

#[derive(Clone, Copy)]
struct Walk {
    /// The decision of the enclosing `switch`.
    switch: Option<usize>,
}

/// Whether the body of a `switch` has a `default` of its own.
fn has_default(statement: &Stmt) -> bool {
    match &statement.kind {
        StmtKind::Switch { .. } => false,
        StmtKind::Case {
            is_default: true, ..
        } => true,
        _ => (Part::Stmt(statement).parts().into_iter())
            .any(|part| matches!(part, Part::Stmt(inner) if has_default(inner))),
    }
}

/// Adds the goals of an atomic condition, and gives the marks for true and for false.
fn outcomes(placer: &mut Placer, condition: &Expr) -> [String; 2] {
    let decision = Some(placer.decision(None));
    let token = placer.program.bare(condition).first;

    [(GoalKind::True, true), (GoalKind::False, false)].map(|(kind, outcome)| {
        let slot = placer.goal(
            kind,
            token,
            Point::Outcome(condition.span, outcome),
            decision,
        );
        placer.statement_mark(slot)
    })
}

impl Walk {
    fn parts(self, placer: &mut Placer, whole: Part) {
        for part in whole.parts() {
            match part {
                Part::Stmt(statement) => self.statement(placer, statement),
                Part::Expr(expression) => self.value(placer, expression),
            }
        }
    }

    fn statement(self, placer: &mut Placer, statement: &Stmt) {
        match &statement.kind {
            StmtKind::If { condition, .. } if placer.program.has_no_jump(statement) => {
                self.without_last_jump(placer, condition);
            }
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => {
                self.condition(placer, condition);
                self.statement(placer, then);
                otherwise.iter().for_each(|arm| self.statement(placer, arm));
            }
            StmtKind::Loop {
                init,
                condition,
                step,
                body,
            } => {
                init.iter().for_each(|value| self.value(placer, value));
                condition
                    .iter()
                    .for_each(|condition| self.condition(placer, condition));
                step.iter().for_each(|value| self.value(placer, value));
                self.statement(placer, body);
            }
            StmtKind::DoWhile { body, condition } => {
                self.statement(placer, body);
                self.condition(placer, condition);
            }
            StmtKind::Switch { value, body } => {
                self.switch(placer, statement.span.first, value, body)
            }
            StmtKind::Case { .. } => self.cases(placer, statement, Branch::of_case(statement)),
            // A `fallthrough` attribute is an error unless a label comes next, and now none does.
            StmtKind::Expression(None) => {
                (statement.span.first..statement.span.last)
                    .for_each(|at| placer.edits.replace(at, ""));
            }
            _ => self.parts(placer, Part::Stmt(statement)),
        }
    }

    fn switch(self, placer: &mut Placer, keyword: usize, value: &Expr, body: &Stmt) {
        let decision = Some(placer.decision(None));
        self.value(placer, value);

        let mut opening = "{".to_owned();
        if !has_default(body) {
            let mark = placer.branch(Branch::Default, keyword, keyword, decision);
            opening = format!("{{ default: {mark} break;");
        }

        placer.edits.before_statement(body.span.first, opening);
        Walk { switch: decision }.statement(placer, body);
        placer.edits.after(body.span.last, "}");
    }

    /// Stacked labels are one target. Falling through to it is not taking it, hence the `if (0)`.
    fn cases(self, placer: &mut Placer, first: &Stmt, branch: Branch) {
        let keyword = first.span.first;
        let mark = placer.branch(branch, keyword, keyword, self.switch);

        let (mut labelled, mut last_colon) = (first, keyword);
        while let StmtKind::Case { colon, then, .. } = &labelled.kind {
            (labelled, last_colon) = (then, *colon);
        }

        // The empty statement before a declaration is not in the text, and has no end to close at.
        let (open, close) = if labelled.span.last == last_colon {
            ("", "")
        } else {
            ("{", "}")
        };
        placer.edits.before(keyword, format!("{open} if (0) {{"));
        placer.edits.after(last_colon, format!("{mark} }}"));
        self.statement(placer, labelled);
        placer.edits.after(labelled.span.last, close);
    }

    /// Walks a condition whose final outcome leads to no jump.
    fn without_last_jump(self, placer: &mut Placer, expression: &Expr) {
        match &expression.kind {
            ExprKind::Logical { left, right, .. } if placer.program.is_constant(right) => {
                self.without_last_jump(placer, left);
            }
            ExprKind::Logical { left, right, .. } => {
                self.condition(placer, left);
                self.without_last_jump(placer, right);
            }
            _ => self.value(placer, expression),
        }
    }

    /// Walks an expression whose value is used.
    fn value(self, placer: &mut Placer, expression: &Expr) {
        match &expression.kind {
            ExprKind::Logical { .. } => self.condition(placer, expression),
            ExprKind::Ternary {
                condition,
                then: Some(then),
                otherwise,
            } => {
                match placer.program.folding(condition, then, otherwise) {
                    Folding::Never => self.condition(placer, condition),
                    Folding::Always => self.value(placer, condition),
                    Folding::UnlessFloating(operands) => {
                        self.floating_condition(placer, condition, operands)
                    }
                }
                self.value(placer, then);
                self.value(placer, otherwise);
            }
            ExprKind::Ternary {
                condition,
                then: None,
                otherwise,
            } if !placer.program.is_constant(condition) => {
                self.condition_and_result(placer, condition);
                self.value(placer, otherwise);
            }
            _ => self.parts(placer, Part::Expr(expression)),
        }
    }

    /// Walks the first operand of GNU's `a ?: b`, whose value must pass through.
    fn condition_and_result(self, placer: &mut Placer, operand: &Expr) {
        let [yes, no] = outcomes(placer, operand);

        // The `?:` promotes a bit-field and turns an array into a pointer.
        placer.edits.before(
            operand.span.first,
            "({ __auto_type __suitecov_value = 1 ? (",
        );
        self.value(placer, operand);
        let tail = format!(
            ") : 0; if (__suitecov_value) {{ {yes} }} else {{ {no} }} __suitecov_value; }})"
        );
        placer.edits.after(operand.span.last, tail);
    }

    /// Walks a comparison that is a jump only if an operand is floating. The compiler knows whether
    /// one is, and drops the marks if not.
    fn floating_condition(self, placer: &mut Placer, comparison: &Expr, operands: [Span; 2]) {
        let tokens = placer.tokens;
        let has_block = (comparison.span.first..comparison.span.last).any(|at| tokens.is(at, "{"));
        if has_block || placer.program.is_constant(comparison) {
            return self.value(placer, comparison);
        }

        let [left, right] = operands.map(|operand| tokens.joined(operand.first..=operand.last));
        let is_floating =
            format!("__builtin_classify_type(1 ? ({left}) : ({right})) == {REAL_TYPE_CLASS}");
        let operands =
            outcomes(placer, comparison).map(|mark| match placer.as_operand(&mark).as_str() {
                "" => String::new(),
                operand => format!("{is_floating} ? ({operand}0) : 0, "),
            });
        self.atom(placer, comparison, operands);
    }

    /// Walks an expression whose truth decides a jump.
    fn condition(self, placer: &mut Placer, expression: &Expr) {
        match &expression.kind {
            ExprKind::Logical { left, right, .. } => {
                self.condition(placer, left);
                self.condition(placer, right);
            }
            ExprKind::Unary { operator, operand } if placer.tokens.is(*operator, "!") => {
                self.condition(placer, operand)
            }
            // It is left alone, so that the compiler still drops the arm that it rules out.
            _ if placer.program.is_constant(expression) => {}
            _ => {
                let operands = outcomes(placer, expression).map(|mark| placer.as_operand(&mark));
                self.atom(placer, expression, operands);
            }
        }
    }

    /// Evaluates `yes` or `no`, each empty or with a comma at its end, after an atomic condition.
    fn atom(self, placer: &mut Placer, condition: &Expr, [yes, no]: [String; 2]) {
        placer.edits.before(condition.span.first, "((");
        self.value(placer, condition);
        placer
            .edits
            .after(condition.span.last, format!(") ? ({yes}1) : ({no}0))"));
    }
}
