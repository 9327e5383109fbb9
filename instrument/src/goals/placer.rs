//! The bookkeeping that all criteria share: slots, decisions, ids, and the edits so far.

use std::collections::HashMap;

use super::goal::{Goal, GoalKind};
use super::jump_site::JumpSite;
use crate::analysis::flow::{Branch, Point};
use crate::syntax::tree::{Expr, ExprKind, Span};
use crate::syntax::{Edits, Kind, Program, Tokens};

/// The slot of the coverage map that records entry into the error function.
pub const ERROR_SLOT: u32 = 0;

/// A goal and the slot of the coverage map that records it.
#[derive(Debug, Clone)]
pub struct Probe {
    pub goal: Goal,
    pub slot: u32,
    /// The index of the decision that leads to it.
    pub decision: Option<usize>,
    /// The name of the label that it is, under [`Criterion::Labels`](super::Criterion::Labels).
    pub label: Option<String>,
    /// Where control passes it. A line may have several such places.
    pub(crate) points: Vec<Point>,
    /// The token at which users see it.
    pub(crate) token: usize,
    /// The slot whose listing shows that the compiler has emitted this one, reachable or not.
    pub listed_with: u32,
}

/// A choice between goals.
#[derive(Debug, Clone, Default)]
pub struct Decision {
    /// The decision was reached if one of these slots was.
    pub slots: Vec<u32>,
    /// The earlier `if` of an `else if`. That decision has a lower index, and was reached as well.
    pub chained_to: Option<usize>,
    /// Where to look for its jump, under [`Criterion::Conditions`](super::Criterion::Conditions).
    pub(crate) jump: Option<JumpSite>,
}

/// How a mark is put before an arm of `?:`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ArmStyle {
    /// `({ mark; arm; })`, as TestCov does it. gcc cannot fold a constant through this, and its
    /// goals depend on that.
    Block,
    /// `(mark, arm)`. In clang only this keeps the type of a bit-field or an atomic operand.
    Comma,
}

/// The text that stands at a goal.
pub(crate) trait Marker {
    /// The mark of a slot as statements. It may be empty.
    fn statement(&self, slot: u32) -> String;

    /// The mark of a slot at a place whose code clang emits several times.
    fn repeated_statement(&self, slot: u32) -> String {
        self.statement(slot)
    }

    /// Marks that are statements, as an expression.
    fn as_expression(&self, statements: &str) -> String {
        format!("({{ {statements} }})")
    }

    fn arm_style(&self) -> ArmStyle;

    /// Whether a `return` may run code on the line of its function's closing brace.
    fn shares_returns(&self) -> bool {
        true
    }

    /// A statement that leaves a trace of a slot in the object file even if nothing can jump to it.
    fn listing(&self, _slot: u32) -> String {
        String::new()
    }
}

/// The state of one walk over a program.
pub(crate) struct Placer<'a> {
    pub program: &'a Program,
    pub tokens: &'a Tokens,
    pub edits: Edits<'a>,
    pub probes: Vec<Probe>,
    pub decisions: Vec<Decision>,
    /// The number of slots so far.
    pub slots: u32,
    /// Whether the walk is within an expression, which the compiler may leave unevaluated.
    pub(super) is_in_expression: bool,
    /// The listed slot that stands for the function's branches.
    listed_for_function: Option<u32>,
    marker: &'a dyn Marker,
    /// How often each id has been asked for.
    id_counts: HashMap<String, u32>,
    /// The index of the probe of each line that is a statement goal. Functions may share a line.
    probe_of_line: HashMap<u32, usize>,
    function: String,
}

impl<'a> Placer<'a> {
    pub fn new(program: &'a Program, marker: &'a dyn Marker) -> Self {
        Placer {
            program,
            tokens: &program.tokens,
            edits: Edits::new(&program.tokens),
            probes: Vec::new(),
            decisions: Vec::new(),
            slots: ERROR_SLOT + 1,
            is_in_expression: false,
            listed_for_function: None,
            marker,
            id_counts: HashMap::new(),
            probe_of_line: HashMap::new(),
            function: String::new(),
        }
    }

    /// The goals that follow belong to the function with this name.
    pub(super) fn enter(&mut self, name: usize) {
        self.function = self.tokens.string(name);
        self.listed_for_function = None;
    }

    pub fn statement_mark(&self, slot: u32) -> String {
        self.marker.statement(slot)
    }

    pub(super) fn shares_returns(&self) -> bool {
        self.marker.shares_returns()
    }

    /// Marks that are statements, as what stands before the last operand of a comma.
    pub(super) fn as_operand(&self, statements: &str) -> String {
        if statements.is_empty() {
            String::new()
        } else {
            self.marker.as_expression(statements) + ", "
        }
    }

    pub(super) fn decision(&mut self, chained_to: Option<usize>) -> usize {
        self.decisions.push(Decision {
            chained_to,
            ..Decision::default()
        });
        self.decisions.len() - 1
    }

    /// A new slot, which shows that its decision was reached. By itself it is no goal.
    pub(super) fn slot(&mut self, decision: Option<usize>) -> u32 {
        let slot = self.slots;
        self.slots += 1;

        if let Some(decision) = decision {
            self.decisions[decision].slots.push(slot);
        }
        slot
    }

    /// Adds a goal that users see at `token` and that control passes at `point`, and gives its slot.
    pub(super) fn goal(
        &mut self,
        kind: GoalKind,
        token: usize,
        point: Point,
        decision: Option<usize>,
    ) -> u32 {
        let slot = self.slot(decision);
        self.record(kind, token, point, decision, slot);
        slot
    }

    /// Adds the goal for a branch of the construct that begins at `construct`, and gives its mark.
    pub(super) fn branch(
        &mut self,
        branch: Branch,
        construct: usize,
        token: usize,
        decision: Option<usize>,
    ) -> String {
        let slot = self.goal(
            branch.into(),
            token,
            Point::Branch(construct, branch),
            decision,
        );

        if self.program.initialises_range(token) {
            return self.marker.repeated_statement(slot);
        }

        let listing = self.marker.listing(slot);
        if listing.is_empty() {
            return self.marker.statement(slot);
        }

        // Listings take time to compile. A compiler that emits a function emits each arm with a
        // label in it, so those share one.
        let is_arm = branch != Branch::LoopExit && !self.is_in_expression;
        if is_arm
            && let Some(listed) = self.listed_for_function
            && let Some(probe) = self.probes.last_mut()
        {
            probe.listed_with = listed;
            return self.marker.statement(slot);
        }
        if is_arm {
            self.listed_for_function = Some(slot);
        }
        listing + &self.marker.statement(slot)
    }

    /// Adds a place at which control passes the line of a token, and gives the slot of that line.
    pub(super) fn line_goal(&mut self, token: usize, point: Point) -> u32 {
        let line = self.tokens.list[token].line;
        if let Some(&known) = self.probe_of_line.get(&line) {
            self.probes[known].points.push(point);
            return self.probes[known].slot;
        }

        self.probe_of_line.insert(line, self.probes.len());
        self.goal(GoalKind::Line, token, point, None)
    }

    /// Adds the one goal of a call criterion. It stands at the definition if there is one.
    pub fn call_goal(&mut self, name: &str) {
        let defined = self.program.function(name).map(|function| function.name);
        let mentioned = || self.tokens.occurrences(name).next();

        if let Some(token) = defined.or_else(mentioned) {
            self.enter(token);
            self.record(GoalKind::Call, token, Point::Entry(token), None, ERROR_SLOT);
        }
    }

    fn record(
        &mut self,
        kind: GoalKind,
        token: usize,
        point: Point,
        decision: Option<usize>,
        slot: u32,
    ) {
        let position = self.program.position(token);

        let mut id = format!("{}:{}:{kind}", position.line, position.column);
        if let Some(header) = position
            .file
            .as_deref()
            .and_then(|file| file.rsplit('/').next())
        {
            id = format!("{header}:{id}");
        }

        // A macro puts all its goals at one position.
        let count = self.id_counts.entry(id.clone()).or_default();
        *count += 1;
        if *count > 1 {
            id += &format!("#{count}");
        }

        self.probes.push(Probe {
            goal: Goal {
                id,
                kind,
                function: self.function.clone(),
                position,
            },
            slot,
            decision,
            label: (kind == GoalKind::Label).then(|| self.tokens.string(token)),
            points: vec![point],
            token,
            listed_with: slot,
        });
    }

    /// Runs `marks[0]` or `marks[1]`, both statements, before the arm that a `?:` takes.
    /// `visit` is called on each operand that may hold goals.
    ///
    /// An arm that would change its meaning if it were wrapped stays as it is, and its mark goes
    /// into the condition.
    pub(super) fn ternary(
        &mut self,
        [condition, then, otherwise]: [&Expr; 3],
        marks: [String; 2],
        mut visit: impl FnMut(&mut Self, &Expr),
    ) {
        let is_block = self.marker.arm_style() == ArmStyle::Block;
        let arms = [(then, otherwise), (otherwise, then)];
        let mut is_null = arms.map(|(arm, other)| self.must_stay_null(arm, other));

        // With a cast to the type of the whole, a null pointer can be wrapped like any other arm.
        let casts = [0, 1].map(|nth| {
            (is_block && is_null[nth])
                .then(|| self.cast_to_result(arms[nth]))
                .flatten()
        });
        is_null = [0, 1].map(|nth| is_null[nth] && casts[nth].is_none());

        // A compound literal would not outlive a block around it.
        let has_literal = |span| is_block && self.program.may_point_to_literal(span);
        let stays = [
            is_null[0] || has_literal(then.span),
            is_null[1] || has_literal(otherwise.span),
        ];

        // A block around the whole keeps gcc from folding what the arms' blocks would have.
        let whole = Span {
            first: condition.span.first,
            last: otherwise.span.last,
        };
        let wraps_whole = is_block && stays.contains(&true) && !has_literal(whole);
        if wraps_whole {
            // gcc sees through a block of one statement.
            self.edits.before(whole.first, "({ (void)0; ");
        }

        let tails = [("&&", 1), ("||", 0)]
            .into_iter()
            .zip(&marks)
            .zip(stays)
            .filter(|(_, stays)| *stays);
        let tails: Vec<String> = tails
            .map(|(((operator, value), mark), _)| {
                format!(") {operator} ({}{value}))", self.as_operand(mark))
            })
            .collect();
        if !tails.is_empty() {
            self.edits
                .before(condition.span.first, "((".repeat(tails.len()));
        }
        visit(self, condition);
        if !tails.is_empty() {
            self.edits.after(condition.span.last, tails.concat());
        }

        for (nth, arm) in [then, otherwise].into_iter().enumerate() {
            match (is_null[nth], stays[nth]) {
                (true, _) => {}
                (false, true) => visit(self, arm),
                (false, false) => match &casts[nth] {
                    Some(cast) => self.wrap_arm(arm, &marks[nth], &mut |placer, arm| {
                        placer.edits.before(arm.span.first, format!("{cast}("));
                        visit(placer, arm);
                        placer.edits.after(arm.span.last, ")");
                    }),
                    None => self.wrap_arm(arm, &marks[nth], &mut visit),
                },
            }
        }

        if wraps_whole {
            self.edits.after(whole.last, "; })");
        }
    }

    /// A cast to the type of a `?:` with these arms, if they are short and simple enough to copy.
    fn cast_to_result(&self, (null, other): (&Expr, &Expr)) -> Option<String> {
        const MOST_TOKENS: usize = 200;
        let copy = |span: Span| {
            let can_copy = span.last - span.first < MOST_TOKENS
                && !span.tokens().any(|at| self.tokens.is(at, "{"));
            can_copy.then(|| self.tokens.joined(span.tokens()))
        };

        // The other arm is never evaluated here, even if its type has a variable length.
        let (null, other) = (copy(null.span)?, copy(other.span)?);
        Some(format!("(__typeof__(1 ? ({null}) : ({other})))"))
    }

    fn wrap_arm(&mut self, arm: &Expr, mark: &str, visit: &mut impl FnMut(&mut Self, &Expr)) {
        let (open, close) = match self.marker.arm_style() {
            ArmStyle::Block => (format!("({{ {mark}"), "; })"),
            ArmStyle::Comma => (format!("({}", self.as_operand(mark)), ")"),
        };

        self.edits.before(arm.span.first, open);
        visit(self, arm);
        self.edits.after(arm.span.last, close);
    }

    /// Whether an arm may be a null pointer constant, which gives the whole `?:` the type of the
    /// other arm. With anything inserted into it, it would stop being one.
    fn must_stay_null(&self, arm: &Expr, other: &Expr) -> bool {
        let is_string = |token| self.tokens.kind(token) == Some(Kind::String);
        let is_other_a_number = matches!(other.kind, ExprKind::Constant(at) if !is_string(at));

        match &arm.kind {
            ExprKind::Cast {
                may_be_void_pointer: true,
                operand,
            } => operand.is_constant_expression(self.tokens),
            ExprKind::Choice(choices) => choices
                .iter()
                .any(|choice| self.must_stay_null(choice, other)),
            // The compilers convert any integer to the other arm's pointer type, if with a warning.
            // That will do for a probe, but a program for other tools must stay valid C.
            ExprKind::Constant(token) if self.marker.arm_style() == ArmStyle::Comma => {
                let is_zero = |digit: &u8| b"0xXuUlL'\\".contains(digit);
                !is_other_a_number && self.tokens.spelling(*token).iter().all(is_zero)
            }
            _ => false,
        }
    }
}
