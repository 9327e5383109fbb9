//! Branch distances: each comparison reports how near it came to each of its outcomes.

use std::collections::HashMap;

use super::operands::OPERAND_MACROS;
use crate::analysis::flow::{Branch, Point};
use crate::goals::Criterion;
use crate::syntax::tree::{Expr, ExprKind, Part, Stmt, StmtKind};
use crate::syntax::{Edits, Program};

const PRELUDE: &str = "\
extern int __suitecov_integers(unsigned, int, long long, long long), __suitecov_reals(unsigned, int, double, double);
#define __suitecov_L __suitecov_number(__suitecov_l)
#define __suitecov_R __suitecov_number(__suitecov_r)
#define __suitecov_compare(n, op) __builtin_choose_expr(__suitecov_is(8, __suitecov_L + __suitecov_R), \
__suitecov_reals, __suitecov_integers)(n, __suitecov_l op __suitecov_r, \
1 ? __suitecov_L : __suitecov_R, 0 ? __suitecov_L : __suitecov_R)
";
/// Each operand is kept in a variable. The `?:` promotes a bit-field and turns an array into a pointer.
const LEFT: &str = "({ __auto_type __suitecov_l = 1 ? (";
const RIGHT: &str = ") : 0; __auto_type __suitecov_r = 1 ? (";

/// What takes control to a goal once its decision is reached. Comparison `n` has the outcomes
/// `2n` (false) and `2n + 1` (true).
#[derive(Debug, Clone)]
pub enum Formula {
    Outcome(u32),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

/// A program that reports distances. It has no probes: coverage is for the ordinary build to tell.
pub struct Guided {
    pub text: Vec<u8>,
    /// For each comparison, whether it has two outcomes. The others only mark a place as passed.
    pub choices: Vec<bool>,
    /// By the goal's id.
    pub formulas: HashMap<String, Formula>,
}

struct Walk<'a> {
    program: &'a Program,
    edits: Edits<'a>,
    choices: Vec<bool>,
    formulas: HashMap<Point, Formula>,
}

impl Program {
    /// Needs [`Detail::Operators`](crate::Detail::Operators).
    pub fn guide(&self, criterion: &Criterion) -> Guided {
        let mut walk = Walk {
            program: self,
            edits: Edits::new(&self.tokens),
            choices: Vec::new(),
            formulas: HashMap::new(),
        };
        self.with_deep_stack(|| {
            self.functions
                .iter()
                .for_each(|function| walk.passed(&function.body))
        });

        let probes = self.probes(criterion);
        let formulas = probes.iter().filter_map(|probe| {
            Some((
                probe.goal.id.clone(),
                walk.formulas.remove(&probe.points[0])?,
            ))
        });
        Guided {
            formulas: formulas.collect(),

            text: walk.edits.apply(&[OPERAND_MACROS, PRELUDE].concat()),
            choices: walk.choices,
        }
    }
}

/// The labels of one `switch`, without those of the switches within it.
fn cases<'a>(statement: &'a Stmt, found: &mut Vec<&'a Stmt>) {
    found.extend(matches!(statement.kind, StmtKind::Case { .. }).then_some(statement));
    for part in Part::Stmt(statement)
        .parts()
        .into_iter()
        .filter(|_| !matches!(statement.kind, StmtKind::Switch { .. }))
    {
        if let Part::Stmt(inner) = part {
            cases(inner, found);
        }
    }
}

impl Walk<'_> {
    fn comparison(&mut self, is_choice: bool) -> u32 {
        self.choices.push(is_choice);
        self.choices.len() as u32 - 1
    }

    /// Every circle of control passes such a mark, so counting them bounds a run.
    fn mark(&mut self) -> String {
        format!("__suitecov_integers({}, 1, 0, 0);", self.comparison(false))
    }

    fn passed(&mut self, statement: &Stmt) {
        let mark = self.mark();
        self.edits
            .before(statement.span.first, format!("{{ {mark}"));
        self.statement(statement);
        self.edits.after(statement.span.last, "}");
    }

    fn parts(&mut self, whole: Part) {
        for part in whole.parts() {
            match part {
                Part::Stmt(statement) => self.statement(statement),
                Part::Expr(expression) => self.value(expression),
            }
        }
    }

    fn decide(&mut self, condition: &Expr, token: usize, kinds: [Branch; 2]) {
        let points = kinds.map(|kind| Point::Branch(token, kind));
        let formulas = self.condition(condition);
        self.formulas.extend(points.into_iter().zip(formulas));
    }

    fn statement(&mut self, statement: &Stmt) {
        let keyword = statement.span.first;
        match &statement.kind {
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => {
                self.decide(condition, keyword, [Branch::Else, Branch::Then]);
                [then]
                    .into_iter()
                    .chain(otherwise)
                    .for_each(|arm| self.statement(arm));
            }
            StmtKind::Loop {
                init,
                condition,
                step,
                body,
            } => {
                init.iter().chain(step).for_each(|value| self.value(value));
                condition.iter().for_each(|condition| {
                    self.decide(condition, keyword, [Branch::LoopExit, Branch::LoopBody])
                });
                if condition
                    .as_ref()
                    .is_none_or(|condition| self.program.is_constant(condition))
                {
                    self.passed(body)
                } else {
                    self.statement(body)
                }
            }
            StmtKind::DoWhile { body, condition } => {
                self.passed(body);
                self.decide(condition, keyword, [Branch::LoopExit, Branch::LoopBody]);
            }
            StmtKind::Goto(_) | StmtKind::ComputedGoto(_) => {
                let mark = self.mark();
                self.edits.before(keyword, format!("{{ {mark}"));
                self.edits.after(statement.span.last, "}");
            }
            StmtKind::Switch { value, body } => self.switch(keyword, value, body),
            StmtKind::Asm(_) => {}
            _ => self.parts(Part::Stmt(statement)),
        }
    }

    fn switch(&mut self, keyword: usize, value: &Expr, body: &Stmt) {
        let (tokens, mut labels) = (&self.program.tokens, Vec::new());
        cases(body, &mut labels);
        let declares_types = (body.span.first..body.span.last)
            .any(|at| matches!(tokens.spelling(at), b"enum" | b"typedef"));
        let (mut tests, mut default) = (String::new(), keyword);
        for label in labels {
            let (
                StmtKind::Case {
                    is_default, colon, ..
                },
                first,
            ) = (&label.kind, label.span.first)
            else {
                continue;
            };
            if *is_default {
                default = first;
                continue;
            }
            // The constant is copied to before the body, where what the body declares is unknown.
            if declares_types && (first + 1..*colon).any(|at| tokens.is_word(at)) {
                continue;
            }
            let number = self.comparison(true);
            let lowest: Vec<String> = (first + 1..*colon)
                .take_while(|&at| !tokens.is(at, "..."))
                .map(|at| tokens.string(at))
                .collect();
            tests += &format!(
                "__suitecov_r = ({}); __suitecov_any |= __suitecov_compare({number}, ==);",
                lowest.join(" ")
            );
            self.formulas.insert(
                Point::Branch(first, Branch::Case),
                Formula::Outcome(2 * number + 1),
            );
        }
        let any = self.comparison(true);
        self.formulas.insert(
            Point::Branch(default, Branch::Default),
            Formula::Outcome(2 * any),
        );
        self.edits
            .before(value.span.first, "({ __auto_type __suitecov_l = 0 + (");
        self.value(value);
        self.edits.after(value.span.last, format!(
            "); __auto_type __suitecov_r = __suitecov_l; int __suitecov_any = 0; {tests} __suitecov_integers({any}, __suitecov_any, 0, 0); __suitecov_l; }})"
        ));
        self.statement(body);
    }

    /// A comparison counts wherever it stands: `assume(x > 5)` decides in another function.
    fn value(&mut self, expression: &Expr) {
        match &expression.kind {
            ExprKind::Logical { .. } => _ = self.condition(expression),
            ExprKind::Binary { operator, .. } if self.program.is_comparison(*operator) => {
                _ = self.condition(expression)
            }
            ExprKind::Ternary {
                condition,
                then: Some(then),
                otherwise,
            } => {
                self.decide(
                    condition,
                    condition.span.last + 1,
                    [Branch::TernaryElse, Branch::TernaryThen],
                );
                self.value(then);
                self.value(otherwise);
            }
            _ => self.parts(Part::Expr(expression)),
        }
    }

    /// What makes it false, and what makes it true.
    fn condition(&mut self, expression: &Expr) -> [Formula; 2] {
        let tokens = &self.program.tokens;
        match &expression.kind {
            _ if self.program.is_constant(expression) => {
                [Formula::Any(Vec::new()), Formula::Any(Vec::new())]
            }
            ExprKind::Logical {
                operator,
                left,
                right,
            } => {
                let ([left_no, left_yes], [right_no, right_yes]) =
                    (self.condition(left), self.condition(right));
                let (no, yes) = (vec![left_no, right_no], vec![left_yes, right_yes]);
                if tokens.is(*operator, "&&") {
                    [Formula::Any(no), Formula::All(yes)]
                } else {
                    [Formula::All(no), Formula::Any(yes)]
                }
            }
            ExprKind::Unary { operator, operand } if tokens.is(*operator, "!") => {
                let [no, yes] = self.condition(operand);
                [yes, no]
            }
            _ => self.atom(expression),
        }
    }

    fn atom(&mut self, expression: &Expr) -> [Formula; 2] {
        let number = self.comparison(true);
        let (last, ending) = match &expression.kind {
            ExprKind::Binary {
                operator,
                left,
                right,
            } if self.program.is_comparison(*operator) => {
                self.edits.before(left.span.first, LEFT);
                self.value(left);
                self.edits.replace(*operator, RIGHT);
                self.value(right);
                (
                    right.span.last,
                    format!(
                        ") : 0; __suitecov_compare({number}, {}); }})",
                        self.program.tokens.string(*operator)
                    ),
                )
            }
            _ => {
                self.edits.before(expression.span.first, LEFT);
                self.value(expression);
                (
                    expression.span.last,
                    format!("{RIGHT} 0) : 0; __suitecov_compare({number}, !=); }})"),
                )
            }
        };
        self.edits.after(last, ending);
        let outcomes = [0, 1].map(|holds| Formula::Outcome(2 * number + holds));
        self.formulas.extend([false, true].map(|holds| {
            (
                Point::Outcome(expression.span, holds),
                outcomes[usize::from(holds)].clone(),
            )
        }));
        outcomes
    }
}
