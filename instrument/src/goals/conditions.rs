//! Condition goals: both outcomes of each atomic condition, and each target of a `switch`.
//!
//! Each condition that may leave a jump gets marks, and the compiler's notes say which do.

use super::goal::GoalKind;
use super::jump_site::{Hint, Hints, JumpSite};
use super::placer::Placer;
use crate::analysis::flow::{Branch, Point};
use crate::syntax::tree::{
    Expr, ExprKind, Function, IfStatement, LoopStatement, Part, Span, Stmt, StmtKind,
};

pub(super) fn place(placer: &mut Placer, function: &Function) {
    let finder = ConditionFinder {
        switch: None,
        head: function.body.span,
    };
    finder.statement(placer, &function.body);
}

#[derive(Clone, Copy)]
struct ConditionFinder {
    /// The decision of the enclosing `switch`.
    switch: Option<usize>,
    /// The tokens of the enclosing statement, without its arms or its body.
    head: Span,
}

/// What the truth of an expression is used for.
#[derive(Clone, Copy)]
struct TruthUse {
    hints: Hints,
    /// Where control is after it has been true, and after it has been false.
    points: [Point; 2],
    /// Whether it is an operand of `&&` or `||`.
    is_in_chain: bool,
}

impl TruthUse {
    fn of(condition: &Expr, hints: Hints) -> TruthUse {
        TruthUse {
            hints,
            points: [true, false].map(|outcome| Point::Outcome(condition.span, outcome)),
            is_in_chain: false,
        }
    }
}

fn head_of(statement: &Stmt) -> Span {
    let Span { first, last } = statement.span;

    match &statement.kind {
        StmtKind::If(IfStatement { then: body, .. })
        | StmtKind::Loop(LoopStatement { body, .. })
        | StmtKind::Switch { body, .. } => Span {
            first,
            last: body.span.first - 1,
        },
        StmtKind::DoWhile { body, .. } => Span {
            first: body.span.last + 1,
            last,
        },
        _ => statement.span,
    }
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

    fn statement(mut self, placer: &mut Placer, statement: &Stmt) {
        self.head = head_of(statement);
        let keyword = self.head.first;
        let of_loop = Hints::both(Hint::At(keyword));

        match &statement.kind {
            StmtKind::If(own) => {
                let hints = Hints {
                    gcc: Hint::At(keyword + 1),
                    clang: Hint::At(own.condition.span.first),
                };
                self.condition(placer, &own.condition, hints, false);
                statement
                    .inner()
                    .for_each(|arm| self.statement(placer, arm));
            }
            StmtKind::Loop(own) => {
                own.init.iter().for_each(|value| self.value(placer, value));
                if let Some(condition) = &own.condition {
                    self.condition(placer, condition, of_loop, false);
                }
                own.step.iter().for_each(|value| self.value(placer, value));
                self.statement(placer, &own.body);
            }
            StmtKind::DoWhile { body, condition } => {
                self.statement(placer, body);
                // clang puts the jump at the end of the body.
                self.head.first -= 1;
                self.condition(placer, condition, of_loop, false);
            }
            StmtKind::Switch { value, body } => {
                self.switch(placer, statement.span.first, value, body)
            }
            StmtKind::Case { .. } => self.cases(placer, statement),
            // A `fallthrough` attribute is an error unless a label comes next, and now none does.
            StmtKind::Expression(None) => {
                (statement.span.first..statement.span.last)
                    .for_each(|at| placer.edits.replace(at, ""));
            }
            _ => self.parts(placer, Part::Stmt(statement)),
        }
    }

    fn switch(self, placer: &mut Placer, keyword: usize, value: &Expr, body: &Stmt) {
        let decision = Some(self.decision(placer, value, Hints::both(Hint::At(keyword))));
        self.value(placer, value);

        let mut opening = "{".to_owned();
        let is_default = |label| Branch::of_case(label) == Branch::Default;
        if !body.case_labels().any(is_default) {
            let mark = placer.branch(Branch::Default, keyword, keyword, decision);
            opening = format!("{{ default: {mark} break;");
        }

        placer.edits.before_statement(body.span.first, opening);
        ConditionFinder {
            switch: decision,
            ..self
        }
        .statement(placer, body);
        placer.edits.after(body.span.last, "}");
    }

    /// Stacked labels are one target. A fall-through must not count as a jump there, hence the `if (0)`.
    fn cases(self, placer: &mut Placer, first: &Stmt) {
        let keyword = first.span.first;
        let mark = placer.branch(Branch::of_case(first), keyword, keyword, self.switch);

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

    fn decision(self, placer: &mut Placer, condition: &Expr, hints: Hints) -> usize {
        let decision = placer.decision(None);
        placer.decisions[decision].jump = Some(JumpSite {
            head: self.head,
            condition: condition.span,
            hints,
            parts: 0,
        });
        decision
    }

    /// Adds the goals of an atomic condition, and gives the marks for true and for false.
    fn outcomes(self, placer: &mut Placer, condition: &Expr, used: TruthUse) -> [String; 2] {
        let decision = Some(self.decision(placer, condition, used.hints));
        let token = placer.program.bare(condition).first;

        let [yes, no] = used.points;
        [(GoalKind::True, yes), (GoalKind::False, no)].map(|(kind, point)| {
            let slot = placer.goal(kind, token, point, decision);
            placer.statement_mark(slot)
        })
    }

    /// Walks an expression whose value is used.
    fn value(self, placer: &mut Placer, expression: &Expr) {
        match &expression.kind {
            ExprKind::Logical { .. } => {
                self.condition(placer, expression, Hints::both(Hint::Unlikely), false)
            }
            ExprKind::Ternary {
                condition,
                then: Some(then),
                otherwise,
            } => {
                let hints = Hints::of_choice(condition.span, then.span.last + 1);
                self.condition(placer, condition, hints, false);
                self.arm_as_value(placer, then, otherwise);
                self.arm_as_value(placer, otherwise, then);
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

    /// Walks an arm of `?:`. A truth value beside a constant may become an operand of `&&` or `||`.
    fn arm_as_value(self, placer: &mut Placer, arm: &Expr, other: &Expr) {
        let program = placer.program;
        let is_truth = match arm.kind {
            ExprKind::Binary { operator, .. } => program.is_comparison(operator),
            ExprKind::Unary { operator, .. } => placer.tokens.is(operator, "!"),
            _ => false,
        };
        if !is_truth || program.is_constant(arm) || !program.is_constant(other) {
            return self.value(placer, arm);
        }

        let used = TruthUse {
            points: [Point::Operand(arm.span); 2],
            ..TruthUse::of(arm, Hints::both(Hint::Unlikely))
        };
        self.atom(placer, arm, used, |placer| self.value(placer, arm));
    }

    /// Walks the first operand of GNU's `a ?: b`, whose value must pass through.
    fn condition_and_result(self, placer: &mut Placer, operand: &Expr) {
        let hints = Hints::of_choice(operand.span, operand.span.last + 2);
        let [yes, no] = self.outcomes(placer, operand, TruthUse::of(operand, hints));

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

    /// Walks an expression whose truth decides a jump.
    fn condition(self, placer: &mut Placer, expression: &Expr, hints: Hints, is_in_chain: bool) {
        match &expression.kind {
            ExprKind::Unary { operator, operand } if placer.tokens.is(*operator, "!") => {
                self.condition(placer, operand, hints, is_in_chain)
            }
            _ => {
                let used = TruthUse {
                    is_in_chain,
                    ..TruthUse::of(expression, hints)
                };
                self.tested(placer, expression, used)
            }
        }
    }

    fn tested(self, placer: &mut Placer, expression: &Expr, used: TruthUse) {
        let program = placer.program;

        match &expression.kind {
            // A constant gets no mark, so that the compiler still drops the arm that is ruled out.
            _ if program.is_constant(expression) => {}
            ExprKind::Logical {
                operator,
                left,
                right,
            } => {
                let [mut of_left, of_right] = used.hints.of_operands(*operator);
                if program.is_constant(right) {
                    of_left.gcc = Hint::Unlikely;
                }
                self.condition(placer, left, of_left, true);
                self.condition(placer, right, of_right, true);
            }
            ExprKind::Ternary {
                condition,
                then: Some(then),
                otherwise,
            } => self.tested_choice(placer, expression, [condition, then, otherwise], used),
            _ => self.atom(placer, expression, used, |placer| {
                self.value(placer, expression)
            }),
        }
    }

    /// Walks a `?:` whose truth is tested. A compiler tests either its value or each of its arms.
    fn tested_choice(self, placer: &mut Placer, whole: &Expr, parts: [&Expr; 3], used: TruthUse) {
        let [condition, then, otherwise] = parts;
        let has_constant = parts.iter().any(|part| placer.program.is_constant(part));
        let is_in_chain = used.is_in_chain || has_constant;
        let [of_whole, of_condition, of_then, of_otherwise] =
            (used.hints).of_tested_choice(condition.span, then.span.last + 1, is_in_chain);

        let walk_parts = |placer: &mut Placer| {
            self.condition(placer, condition, of_condition, is_in_chain);

            // An arm with marks is an `int`, so the other must be one too.
            for (arm, hints) in [(then, of_then), (otherwise, of_otherwise)] {
                let used = TruthUse {
                    hints,
                    is_in_chain,
                    ..used
                };
                placer.edits.before(arm.span.first, "!!(");
                self.tested(placer, arm, used);
                placer.edits.after(arm.span.last, ")");
            }
        };
        if has_constant {
            return walk_parts(placer);
        }

        let decision = placer.decisions.len();
        let hints = of_whole;
        self.atom(placer, whole, TruthUse { hints, ..used }, walk_parts);

        let parts = placer.decisions.len() - decision - 1;
        if let Some(site) = &mut placer.decisions[decision].jump {
            site.parts = parts;
        }
    }

    /// Marks both outcomes of an atomic condition. `inside` walks the condition itself.
    fn atom(
        self,
        placer: &mut Placer,
        condition: &Expr,
        used: TruthUse,
        inside: impl FnOnce(&mut Placer),
    ) {
        let marks = self.outcomes(placer, condition, used);
        let [yes, no] = marks.map(|mark| placer.as_operand(&mark));

        placer.edits.before(condition.span.first, "((");
        inside(placer);
        placer
            .edits
            .after(condition.span.last, format!(") ? ({yes}1) : ({no}0))"));
    }
}
