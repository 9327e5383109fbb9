//! Condition goals: both outcomes of each atomic condition, and each target of a `switch`.
//!
//! They follow the branches that gcov reports for unoptimised code. A decision of which the
//! compiler leaves fewer than two outcomes is no branch there, and the caller drops it.

use super::goal::GoalKind;
use super::placer::{Placer, ProbeReader};
use crate::analysis::Folding;
use crate::analysis::flow::{Branch, Point};
use crate::syntax::Program;
use crate::syntax::tree::{Expr, ExprKind, Function, Part, Span, Stmt, StmtKind};

/// The class that `__builtin_classify_type` gives to floating types.
const REAL_TYPE_CLASS: u32 = 8;

pub(super) fn place(placer: &mut Placer, function: &Function) {
    ConditionFinder { switch: None }.statement(placer, &function.body);
}

#[derive(Clone, Copy)]
struct ConditionFinder {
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

/// Whether it is worth asking gcc if it folds a condition. A plain chain of `&&` and `||` is not
/// asked about as a whole, which would copy each operand once for every operator.
fn may_fold(program: &Program, condition: &Expr) -> bool {
    let may_settle = |operand: &Expr| match operand.kind {
        ExprKind::Logical { .. } => may_fold(program, operand),
        ExprKind::Ternary { .. } => true,
        _ => program.has_constant_truth(operand),
    };

    match &condition.kind {
        ExprKind::Name => false,
        ExprKind::Logical { left, right, .. } => may_settle(right) || may_settle(left),
        _ => true,
    }
}

/// Runs `walk`, and has gcc discard its marks if it folds the condition to a constant.
fn unless_folded(placer: &mut Placer, condition: &Expr, walk: impl FnOnce(&mut Placer)) {
    let copy = placer.copy_for_gcc(condition);
    let Some(copy) = copy.filter(|_| may_fold(placer.program, condition)) else {
        return walk(placer);
    };

    let opening = format!("__builtin_choose_expr(__builtin_constant_p(!({copy})), !!({copy}),");
    placer.edits.before(condition.span.first, opening);
    walk(placer);
    placer.edits.after(condition.span.last, ")");
}

/// Adds the goals of an atomic condition, and gives the marks for true and for false. `decided` is
/// the condition that takes its outcome: itself, or a `?:` of which it is an arm.
fn outcomes(placer: &mut Placer, condition: &Expr, decided: Span) -> [String; 2] {
    let decision = Some(placer.decision(None));
    let token = placer.program.bare(condition).first;

    [(GoalKind::True, true), (GoalKind::False, false)].map(|(kind, outcome)| {
        let slot = placer.goal(kind, token, Point::Outcome(decided, outcome), decision);
        placer.statement_mark(slot)
    })
}

/// The same marks, as what stands before the last operand of a comma.
fn operands(placer: &mut Placer, condition: &Expr, decided: Span) -> [String; 2] {
    outcomes(placer, condition, decided).map(|mark| placer.as_operand(&mark))
}

impl ConditionFinder {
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
        ConditionFinder { switch: decision }.statement(placer, body);
        placer.edits.after(body.span.last, "}");
    }

    /// Stacked labels are one target. A fall-through must not count as a jump there, hence the `if (0)`.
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
            ExprKind::Logical { left, right, .. } if placer.program.is_bare_jump(right) => {
                self.without_last_jump(placer, left);
            }
            ExprKind::Logical { left, right, .. } => {
                unless_folded(placer, expression, |placer| {
                    self.condition(placer, left);
                    self.without_last_jump(placer, right);
                });
            }
            _ => self.value(placer, expression),
        }
    }

    /// Walks an expression whose value is used.
    fn value(self, placer: &mut Placer, expression: &Expr) {
        match &expression.kind {
            ExprKind::Logical { left, right, .. } => {
                match placer.program.sole_operand(left, right) {
                    Some(operand) => {
                        unless_folded(placer, expression, |placer| self.value(placer, operand))
                    }
                    None => self.condition(placer, expression),
                }
            }
            ExprKind::Ternary {
                condition,
                then: Some(then),
                otherwise,
            } => {
                match placer.program.folding(condition, then, otherwise) {
                    Folding::Never => self.condition(placer, condition),
                    Folding::Always => self.value(placer, condition),
                    Folding::UnlessFloating { operands, .. } => {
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
            } if !placer.program.has_constant_truth(condition)
                && !placer.program.is_zero(otherwise) =>
            {
                self.condition_and_result(placer, condition);
                self.value(placer, otherwise);
            }
            _ => self.parts(placer, Part::Expr(expression)),
        }
    }

    /// Walks the first operand of GNU's `a ?: b`, whose value must pass through.
    fn condition_and_result(self, placer: &mut Placer, operand: &Expr) {
        let [yes, no] = outcomes(placer, operand, operand.span);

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

    /// Walks a comparison that is a jump only if an operand is floating, volatile or atomic. The
    /// compiler knows whether one is, and drops the marks if not.
    fn floating_condition(self, placer: &mut Placer, comparison: &Expr, operands: [Span; 2]) {
        let tokens = placer.tokens;
        let has_block = (comparison.span.first..comparison.span.last).any(|at| tokens.is(at, "{"));
        if has_block || placer.program.is_constant(comparison) {
            return self.value(placer, comparison);
        }

        let [left, right] = operands.map(|operand| tokens.joined(operand.first..=operand.last));
        let mut is_jump =
            format!("__builtin_classify_type(1 ? ({left}) : ({right})) == {REAL_TYPE_CLASS}");
        if let Some(copy) = placer.copy_for_gcc(comparison) {
            // gcc folds `x && 0` unless reading `x` is an effect.
            is_jump +=
                &format!(" || __builtin_choose_expr(__builtin_constant_p(({copy}) && 0), 0, 1)");
        }

        self.atom_if(placer, comparison, &is_jump);
    }

    /// Walks an atomic condition that is a jump only if the constant expression `is_jump` holds.
    fn atom_if(self, placer: &mut Placer, condition: &Expr, is_jump: &str) {
        let marks = outcomes(placer, condition, condition.span);
        let operands = marks.map(|mark| match placer.as_operand(&mark) {
            operand if operand.is_empty() || placer.reader() == ProbeReader::Tool => operand,
            operand => format!("{is_jump} ? ({operand}0) : 0, "),
        });
        self.atom(placer, condition, operands, Self::value);
    }

    /// Walks an expression whose truth decides a jump.
    fn condition(self, placer: &mut Placer, expression: &Expr) {
        match &expression.kind {
            ExprKind::Unary { operator, operand } if placer.tokens.is(*operator, "!") => {
                self.condition(placer, operand)
            }
            _ => self.deciding(placer, expression, expression.span),
        }
    }

    /// Walks an expression whose truth is that of the condition `decided`.
    fn deciding(self, placer: &mut Placer, expression: &Expr, decided: Span) {
        let program = placer.program;

        // It is left alone, so that the compiler still drops the arm that it rules out.
        if program.has_constant_truth(expression) {
            return;
        }

        unless_folded(placer, expression, |placer| match &expression.kind {
            ExprKind::Logical {
                operator,
                left,
                right,
            } => self.logical(placer, *operator, left, right),
            // gcc takes the truth of each arm before it folds, so a minimum keeps its jump here.
            ExprKind::Ternary {
                condition,
                then: Some(then),
                otherwise,
            } if program.tests_each_arm(condition, then, otherwise) => {
                if [condition, then, otherwise]
                    .iter()
                    .any(|part| program.has_constant_truth(part))
                {
                    self.as_logical(placer, condition, [then, otherwise], decided);
                } else {
                    let operands = operands(placer, expression, decided);
                    self.atom(placer, expression, operands, |walk, placer, _| {
                        walk.condition(placer, condition);
                        walk.value(placer, then);
                        walk.value(placer, otherwise);
                    });
                }
            }
            // Even `a ?: 0` keeps its jump as a condition.
            ExprKind::Ternary {
                condition,
                then: None,
                otherwise,
            } if program.is_zero(otherwise) => {
                let operands = operands(placer, expression, decided);
                self.atom(placer, expression, operands, |walk, placer, _| {
                    walk.condition(placer, condition)
                });
            }
            _ => {
                let operands = operands(placer, expression, decided);
                self.atom(placer, expression, operands, Self::value);
            }
        });
    }

    /// Walks the operands of `&&` or `||`. In `f() && 0` and `f() || 1` the call decides nothing.
    fn logical(self, placer: &mut Placer, operator: usize, left: &Expr, right: &Expr) {
        let program = placer.program;
        let is_operation = matches!(left.kind, ExprKind::Binary { .. } | ExprKind::Call { .. });

        let is_settled = is_operation && program.is_constant(right) && program.has_effect(left);
        if let Some(constant) = is_settled.then(|| program.copy(right)).flatten() {
            let negation = if placer.tokens.is(operator, "||") {
                "!"
            } else {
                ""
            };
            return self.atom_if(placer, left, &format!("{negation}({constant})"));
        }

        self.condition(placer, left);
        self.condition(placer, right);
    }

    /// Walks a condition such as `a ? b : 0`, which gcc turns into `a && b`.
    fn as_logical(self, placer: &mut Placer, condition: &Expr, arms: [&Expr; 2], decided: Span) {
        self.condition(placer, condition);

        // An arm with marks is an `int`, so the other must be one too.
        for arm in arms {
            placer.edits.before(arm.span.first, "!!(");
            self.deciding(placer, arm, decided);
            placer.edits.after(arm.span.last, ")");
        }
    }

    /// Evaluates `yes` or `no`, each empty or with a comma at its end, after an atomic condition.
    /// `inside` walks the condition itself.
    fn atom(
        self,
        placer: &mut Placer,
        condition: &Expr,
        [yes, no]: [String; 2],
        inside: impl FnOnce(Self, &mut Placer, &Expr),
    ) {
        placer.edits.before(condition.span.first, "((");
        inside(self, placer, condition);
        placer
            .edits
            .after(condition.span.last, format!(") ? ({yes}1) : ({no}0))"));
    }
}
