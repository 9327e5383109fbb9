//! Branch distances: each comparison reports how near it came to each of its outcomes.

use std::collections::HashMap;

use super::fragile::Fragile;
use super::operands::OPERAND_MACROS;
use super::plain::Plain;
use crate::analysis::flow::{Branch, Graph, Point};
use crate::goals::{Criterion, Probe};
use crate::syntax::tree::{Expr, ExprKind, LoopStatement, Part, Span, Stmt, StmtKind};
use crate::syntax::{Edits, Kind, Program};

/// The harness's functions, and the macro that reports comparison `n` to the one for its operands'
/// type. Each `?:` brings an operand to the common type.
const PRELUDE: &str = "\
extern int __suitecov_integers(unsigned, int, long long, long long), __suitecov_reals(unsigned, int, double, double);
#define __suitecov_report(n, holds, l, r) __builtin_choose_expr(__suitecov_is(8, l + r), \
__suitecov_reals, __suitecov_whole(l + r))(n, holds, 1 ? l : r, 0 ? l : r)
#define __suitecov_of(n, l, op, r) __suitecov_report(n, l op r, __suitecov_number(l), __suitecov_number(r))
#define __suitecov_compare(n, op) __suitecov_of(n, __suitecov_l, op, __suitecov_r)
";
/// Makes each report also give its [`OperandType`], above the bit that says whether it holds.
const TYPED_REPORTS: &str = "\
#undef __suitecov_of
#define __suitecov_type(l, r) (__suitecov_is(5, l) || __suitecov_is(5, r) ? 3 : \
_Generic(__suitecov_number(l) + __suitecov_number(r), int: 0, long: 0, long long: 0, double: 0, long double: 0, \
unsigned: 1, unsigned long: 1, unsigned long long: 1, float: 2, default: 3))
#define __suitecov_typed(n, holds, l, r) \
__suitecov_report(n, (holds) | __suitecov_type(l, r) << 1, __suitecov_number(l), __suitecov_number(r))
#define __suitecov_of(n, l, op, r) __suitecov_typed(n, l op r, l, r)
";
/// The function for integers. Only a program that may have 128-bit ones pays for the choice.
const NARROW_INTEGERS: &str = "#define __suitecov_whole(sum) __suitecov_integers\n";
const WIDE_INTEGERS: &str = "\
extern int __suitecov_wides(unsigned, int, __int128, __int128);
#define __suitecov_whole(sum) __builtin_choose_expr(sizeof(sum) > 8, __suitecov_wides, __suitecov_integers)
";
/// The texts that go before the operands of a comparison, and keep each in a variable. The `?:`
/// promotes a bit-field and turns an array into a pointer.
const BEFORE_LEFT: &str = "({ __auto_type __suitecov_l = 1 ? (";
const BEFORE_RIGHT: &str = ") : 0; __auto_type __suitecov_r = 1 ? (";

/// The outcomes of comparisons that take control to a goal, once its decision is reached.
/// Comparison `n` has the outcomes `2n` (false) and `2n + 1` (true).
#[derive(Debug, Clone)]
pub enum Formula {
    Outcome(u32),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

/// How to read the operands that a comparison has reported as `long long` or `double`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OperandType {
    AsReported,
    Unsigned,
    Float,
    /// The report does not hold their values, as for pointers and 128-bit integers.
    Other,
}

impl OperandType {
    /// The type that `__suitecov_type` gives this number.
    pub fn of_number(number: u32) -> OperandType {
        match number {
            0 => OperandType::AsReported,
            1 => OperandType::Unsigned,
            2 => OperandType::Float,
            _ => OperandType::Other,
        }
    }
}

/// A program that reports distances. It has no probes, as only the ordinary build tells coverage.
pub struct Guided {
    pub text: Vec<u8>,
    /// For each comparison, whether it has two outcomes. The others only mark a place as passed.
    pub choices: Vec<bool>,
    /// The operator of each comparison. That of a mark is empty.
    pub operators: Vec<&'static str>,
    /// The formula of each goal that has one, by the goal's id.
    pub formulas: HashMap<String, Formula>,
}

impl Program {
    /// Makes every comparison report its distance, apart from those that are to stay `plain`.
    ///
    /// Needs [`Detail::Operators`](crate::Detail::Operators).
    pub fn guide(&self, criterion: &Criterion, plain: &Plain) -> Guided {
        self.with_distances(criterion, plain, false)
    }

    /// Inserts distances that a user is to see, which takes longer to compile. Each comparison also
    /// reports the type of its operands, and a goal without a decision has the formula of the branch
    /// above it.
    pub fn guide_in_detail(&self, criterion: &Criterion, plain: &Plain) -> Guided {
        self.with_distances(criterion, plain, true)
    }

    fn with_distances(&self, criterion: &Criterion, plain: &Plain, is_detailed: bool) -> Guided {
        let mut rewriter = Rewriter {
            program: self,
            plain,
            is_detailed,
            fragile: Fragile::of(self),
            edits: Edits::new(&self.tokens),
            operators: Vec::new(),
            formulas: HashMap::new(),
        };
        self.with_deep_stack(|| {
            for function in &self.functions {
                rewriter.counted(&function.body);
            }
        });

        let (probes, mut formulas) = (self.probes(criterion), HashMap::new());
        if is_detailed && *criterion == Criterion::Statements {
            formulas = self.inherited_formulas(&probes, &rewriter.formulas);
        }
        for probe in probes {
            if let Some(formula) = rewriter.formulas.remove(&probe.points[0]) {
                formulas.insert(probe.goal.id, formula);
            }
        }

        let wide_types = ["__int128", "__int128_t", "__uint128_t"];
        let is_used = |name| self.tokens.occurrences(name).next().is_some();
        let integers = match wide_types.into_iter().any(is_used) {
            true => WIDE_INTEGERS,
            false => NARROW_INTEGERS,
        };

        let reports = if is_detailed { TYPED_REPORTS } else { "" };
        let operators = rewriter.operators;
        Guided {
            text: rewriter
                .edits
                .apply(&[OPERAND_MACROS, integers, PRELUDE, reports].concat()),
            choices: operators.iter().map(|own| !own.is_empty()).collect(),
            operators,
            formulas,
        }
    }

    /// For each probe, the formula of the nearest branch that every path to it passes.
    fn inherited_formulas(
        &self,
        probes: &[Probe],
        formulas: &HashMap<Point, Formula>,
    ) -> HashMap<String, Formula> {
        let is_branch = |point: &Point| matches!(point, Point::Branch(..));
        let mut points = Vec::from_iter(formulas.keys().copied().filter(is_branch));
        let branches = points.len();
        points.extend(probes.iter().map(|probe| probe.points[0]));
        let mut parents = self.with_deep_stack(|| Graph::new(self)).parents(&points);

        let mut inherited = HashMap::new();
        for (index, probe) in (branches..).zip(probes) {
            let mut above = std::iter::successors(parents[index], |&at| parents[at]);
            // With this shortcut, a long row of statements is climbed only once.
            parents[index] = above.find(|&at| at < branches);

            if let Some(branch) = parents[index] {
                inherited.insert(probe.goal.id.clone(), formulas[&points[branch]].clone());
            }
        }
        inherited
    }
}

/// The formulas that make a condition false and true.
struct Truth {
    if_false: Formula,
    if_true: Formula,
}

impl Truth {
    fn of_comparison(number: u32) -> Truth {
        Truth {
            if_false: Formula::Outcome(2 * number),
            if_true: Formula::Outcome(2 * number + 1),
        }
    }

    /// No input changes a constant, so no outcome leads either way.
    fn of_constant() -> Truth {
        Truth {
            if_false: Formula::Any(Vec::new()),
            if_true: Formula::Any(Vec::new()),
        }
    }

    fn negated(self) -> Truth {
        Truth {
            if_false: self.if_true,
            if_true: self.if_false,
        }
    }

    fn and(self, other: Truth) -> Truth {
        Truth {
            if_false: Formula::Any(vec![self.if_false, other.if_false]),
            if_true: Formula::All(vec![self.if_true, other.if_true]),
        }
    }

    fn or(self, other: Truth) -> Truth {
        self.negated().and(other.negated()).negated()
    }
}

// The branches that each construct takes if its condition is false and true.
const OF_IF: [Branch; 2] = [Branch::Else, Branch::Then];
const OF_LOOP: [Branch; 2] = [Branch::LoopExit, Branch::LoopBody];
const OF_TERNARY: [Branch; 2] = [Branch::TernaryElse, Branch::TernaryThen];

/// Walks the functions, numbers their comparisons and inserts the reports.
struct Rewriter<'a> {
    program: &'a Program,
    plain: &'a Plain,
    is_detailed: bool,
    fragile: Fragile<'a>,
    edits: Edits<'a>,
    operators: Vec<&'static str>,
    formulas: HashMap<Point, Formula>,
}

impl Rewriter<'_> {
    /// Numbers a comparison with two outcomes.
    fn new_comparison(&mut self, operator: &'static str) -> u32 {
        self.operators.push(operator);
        self.operators.len() as u32 - 1
    }

    /// Puts a statement into a block that starts with a mark, which is a comparison that is always
    /// true. Every cycle of control passes a mark or a comparison, so counting them bounds a run.
    fn marked(&mut self, statement: Span, inside: impl FnOnce(&mut Self)) {
        if self.plain.has(statement.first) && self.plain.has(statement.last) {
            return inside(self);
        }
        let number = self.operators.len();
        self.operators.push("");

        let opening = format!("{{ __suitecov_integers({number}, 1, 0, 0);");
        self.edits.before(statement.first, opening);
        inside(self);
        self.edits.after(statement.last, "}");
    }

    /// Rewrites a statement, and puts a mark before it.
    fn counted(&mut self, statement: &Stmt) {
        self.marked(statement.span, |rewriter| rewriter.statement(statement));
    }

    fn parts(&mut self, whole: Part) {
        for part in whole.parts() {
            match part {
                Part::Stmt(statement) => self.statement(statement),
                Part::Expr(expression) => self.value(expression),
            }
        }
    }

    /// Rewrites the condition of the construct at a keyword or `?`, and notes its two formulas.
    fn decision(&mut self, condition: &Expr, token: usize, branches: [Branch; 2]) {
        let truth = self.condition(condition);
        self.note(branches.map(|branch| Point::Branch(token, branch)), truth);
    }

    /// Notes the formulas of the points that control comes to if a condition is false and true.
    fn note(&mut self, [if_false, if_true]: [Point; 2], truth: Truth) {
        self.formulas.insert(if_false, truth.if_false);
        self.formulas.insert(if_true, truth.if_true);
    }

    fn statement(&mut self, statement: &Stmt) {
        let keyword = statement.span.first;

        match &statement.kind {
            StmtKind::If(own) => {
                self.decision(&own.condition, keyword, OF_IF);
                statement.inner().for_each(|arm| self.statement(arm));
            }
            StmtKind::Loop(own) => self.while_loop(keyword, own),
            StmtKind::DoWhile { body, condition } => {
                self.counted(body);
                self.decision(condition, keyword, OF_LOOP);
            }
            StmtKind::Goto(_) | StmtKind::ComputedGoto(_) => self.marked(statement.span, |_| {}),
            StmtKind::Switch { value, body } if !self.is_spared(value) => {
                self.switch(keyword, value, body)
            }
            StmtKind::Asm(_) => {}
            _ => self.parts(Part::Stmt(statement)),
        }
    }

    /// Whether a condition or the value of a `switch` reports nothing.
    fn is_spared(&self, condition: &Expr) -> bool {
        self.plain.has(condition.span.first) || self.fragile.is_constant(condition)
    }

    /// Rewrites a `while` or `for`. Its body needs a mark only if its condition reports nothing.
    fn while_loop(&mut self, keyword: usize, statement: &LoopStatement) {
        for value in statement.init.iter().chain(&statement.step) {
            self.value(value);
        }
        if let Some(condition) = &statement.condition {
            self.decision(condition, keyword, OF_LOOP);
        }

        match &statement.condition {
            Some(condition) if !self.is_spared(condition) => self.statement(&statement.body),
            _ => self.counted(&statement.body),
        }
    }

    /// Compares the value of a `switch` with the constant of each case, before the jump.
    fn switch(&mut self, keyword: usize, value: &Expr, body: &Stmt) {
        let (mut cases, mut default) = (Vec::new(), keyword);
        for label in body.case_labels() {
            match label.kind {
                StmtKind::Case {
                    is_default, colon, ..
                } if !is_default => cases.push((label.span.first, colon)),
                _ => default = label.span.first,
            }
        }

        // A constant is copied to before the body, where what the body declares is unknown.
        let (tokens, all_cases) = (&self.program.tokens, cases.len());
        if self.declares_types(body.span) {
            cases.retain(|&(keyword, colon)| !(keyword + 1..colon).any(|at| tokens.is_word(at)));
        }
        let comparisons = self.compare_with_cases(&cases);

        // One more comparison says whether any case matched.
        let any = self.new_comparison("==");
        if cases.len() == all_cases {
            let default = Point::Branch(default, Branch::Default);
            self.formulas
                .insert(default, Truth::of_comparison(any).if_false);
        }

        let report = if self.is_detailed {
            format!("__suitecov_typed({any}, __suitecov_any, __suitecov_l, __suitecov_l)")
        } else {
            format!("__suitecov_integers({any}, __suitecov_any, 0, 0)")
        };
        let ending = format!(
            "); __auto_type __suitecov_r = __suitecov_l; int __suitecov_any = 0; {comparisons} \
             {report}; __suitecov_l; }})"
        );
        self.edits
            .before(value.span.first, "({ __auto_type __suitecov_l = 0 + (");
        self.value(value);
        self.edits.after(value.span.last, ending);
        self.statement(body);
    }

    /// Whether a body has a `typedef` or defines an `enum`, whose list may follow a tag or an attribute.
    fn declares_types(&self, body: Span) -> bool {
        let tokens = &self.program.tokens;
        let has_list =
            |at| tokens.is(at + 1, "{") || tokens.is(at + 2, "{") || tokens.is(at + 2, "(");
        (body.first..body.last)
            .any(|at| tokens.is(at, "typedef") || tokens.is(at, "enum") && has_list(at))
    }

    /// Notes a formula for each case, which is given by its keyword and its colon. Returns the
    /// statements that make their comparisons.
    fn compare_with_cases(&mut self, cases: &[(usize, usize)]) -> String {
        let tokens = &self.program.tokens;

        let mut comparisons = String::new();
        for &(keyword, colon) in cases {
            let dots = (keyword..colon).find(|&at| tokens.is(at, "..."));
            let lowest = tokens.joined(keyword + 1..dots.unwrap_or(colon));
            comparisons += &format!("__suitecov_r = ({lowest}); ");

            // A range, as in `case 1 ... 9`, is compared by its nearest value.
            if let Some(dots) = dots {
                let highest = tokens.joined(dots + 1..colon);
                comparisons += &format!(
                    "if (__suitecov_r < __suitecov_l) {{ __suitecov_r = ({highest}); \
                     if (__suitecov_r > __suitecov_l) __suitecov_r = __suitecov_l; }} "
                );
            }
            let number = self.new_comparison("==");
            comparisons += &format!("__suitecov_any |= __suitecov_compare({number}, ==);");

            let point = Point::Branch(keyword, Branch::Case);
            self.formulas
                .insert(point, Truth::of_comparison(number).if_true);
        }
        comparisons
    }

    /// Rewrites an expression that decides nothing itself. A comparison in it still reports, as
    /// `assume(x > 5)` decides in another function.
    fn value(&mut self, expression: &Expr) {
        match &expression.kind {
            _ if self.fragile.must_stay(expression) => self.blocks_within(expression),
            ExprKind::Logical { .. } => {
                self.condition(expression);
            }
            // Only a comparison whose value is taken can be one of vectors.
            ExprKind::Binary { operator, .. }
                if self.program.is_comparison(*operator)
                    && !self.fragile.may_have_vector(expression) =>
            {
                self.condition(expression);
            }
            ExprKind::Ternary {
                condition,
                then: Some(then),
                otherwise,
            } => {
                let question_mark = condition.span.last + 1;
                self.decision(condition, question_mark, OF_TERNARY);
                self.value(then);
                self.value(otherwise);
            }
            _ => self.parts(Part::Expr(expression)),
        }
    }

    /// Rewrites an expression whose truth matters.
    fn condition(&mut self, expression: &Expr) -> Truth {
        let tokens = &self.program.tokens;
        if self.is_spared(expression) {
            // A loop in a block within it still needs its mark.
            self.blocks_within(expression);
            return Truth::of_constant();
        }

        match &expression.kind {
            ExprKind::Logical {
                operator,
                left,
                right,
            } => {
                let left = self.condition(left);
                let right = self.condition(right);
                if tokens.is(*operator, "&&") {
                    left.and(right)
                } else {
                    left.or(right)
                }
            }
            ExprKind::Unary { operator, operand } if tokens.is(*operator, "!") => {
                self.condition(operand).negated()
            }
            _ => self.atomic_condition(expression),
        }
    }

    fn blocks_within(&mut self, expression: &Expr) {
        for part in Part::Expr(expression).parts() {
            match part {
                Part::Stmt(statement) => self.statement(statement),
                Part::Expr(inner) => self.blocks_within(inner),
            }
        }
    }

    /// Whether one operand is a variable and the other a number, both on one line, as the arguments of a
    /// macro must have no directive between them.
    fn is_name_against_number(&self, left: &Expr, right: &Expr) -> bool {
        let tokens = &self.program.tokens;
        let is_number = |operand: &Expr| {
            let Span { first, last } = operand.span;
            let has_sign = first + 1 == last && tokens.is(first, "-");
            (first == last || has_sign) && tokens.kind(last) == Some(Kind::Number)
        };
        let is_name = |operand: &Expr| {
            matches!(operand.kind, ExprKind::Name) && operand.span.first == operand.span.last
        };

        let is_one_line = tokens.list[left.span.first].line == tokens.list[right.span.last].line;
        is_one_line && (is_name(left) && is_number(right) || is_number(left) && is_name(right))
    }

    /// Rewrites a comparison, or any other value as its comparison with zero.
    fn atomic_condition(&mut self, expression: &Expr) -> Truth {
        let comparison = match &expression.kind {
            ExprKind::Binary {
                operator,
                left,
                right,
            } if self.program.is_comparison(*operator) => Some((*operator, left, right)),
            _ => None,
        };
        let tokens = &self.program.tokens;
        let is_written = |own: &&str| comparison.is_some_and(|(at, ..)| tokens.is(at, own));
        let operator = ["==", "<", ">", "<=", ">="].into_iter().find(is_written);
        let operator = operator.unwrap_or("!=");
        let number = self.new_comparison(operator);
        let report = format!(") : 0; __suitecov_compare({number}, {operator}); }})");

        match comparison {
            // Such operands need no variables, which halves the time to compile a generated program.
            Some((at, left, right)) if self.is_name_against_number(left, right) => {
                let opening = format!("__suitecov_of({number}, ");
                self.edits.before(left.span.first, opening);
                self.edits.replace(at, format!(", {operator},"));
                self.edits.after(right.span.last, ")");
            }
            Some((at, left, right)) => {
                self.edits.before(left.span.first, BEFORE_LEFT);
                self.value(left);
                self.edits.replace(at, BEFORE_RIGHT);
                self.value(right);
                self.edits.after(right.span.last, report);
            }
            None => {
                self.edits.before(expression.span.first, BEFORE_LEFT);
                self.value(expression);
                let ending = format!("{BEFORE_RIGHT} 0{report}");
                self.edits.after(expression.span.last, ending);
            }
        }

        let outcomes = [false, true].map(|holds| Point::Outcome(expression.span, holds));
        self.note(outcomes, Truth::of_comparison(number));
        Truth::of_comparison(number)
    }
}
