//! Finds the statements whose outcome may depend on the order in which operands are evaluated.
//!
//! gcc, clang and Frama-C each have an order of their own, and Frama-C warns only where no call is
//! involved.

use std::collections::HashSet;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::callees::{Callee, Callees};
use super::operations::Operation;
use crate::syntax::Program;
use crate::syntax::tree::{Expr, ExprKind, Function, Part, Stmt, StmtKind};

/// What the evaluation of some code may do. Memory is *shared* if a callee could get at it.
#[derive(Clone, Default)]
struct Effects<'a> {
    reads_shared: bool,
    writes_shared: bool,
    /// It writes to something other than the variables of its own function.
    writes_for_callers: bool,
    passes_goal: bool,
    may_not_return: bool,
    /// The variables that it reads or writes, of those that no callee can get at.
    used: Vec<&'a [u8]>,
    written: Vec<&'a [u8]>,
}

impl<'a> Effects<'a> {
    fn anything() -> Self {
        Effects {
            reads_shared: true,
            writes_shared: true,
            writes_for_callers: true,
            passes_goal: true,
            may_not_return: true,
            ..Effects::default()
        }
    }

    fn add(&mut self, other: Effects<'a>) {
        self.reads_shared |= other.reads_shared;
        self.writes_shared |= other.writes_shared;
        self.writes_for_callers |= other.writes_for_callers;
        self.passes_goal |= other.passes_goal;
        self.may_not_return |= other.may_not_return;

        for (own, more) in [
            (&mut self.used, other.used),
            (&mut self.written, other.written),
        ] {
            for name in more {
                if !own.contains(&name) {
                    own.push(name);
                }
            }
        }
    }

    /// Whether it matters to other code if this runs first.
    fn bears_on(&self, other: &Effects) -> bool {
        (self.writes_shared && (other.reads_shared || other.writes_shared))
            || (self.may_not_return && (other.passes_goal || other.writes_shared))
            || self.written.iter().any(|name| other.used.contains(name))
    }

    /// What a caller sees of a function whose body has these effects.
    fn of_call(&self) -> Effects<'a> {
        Effects {
            writes_shared: self.writes_for_callers,
            used: Vec::new(),
            written: Vec::new(),
            ..*self
        }
    }
}

/// The findings for a whole program.
#[derive(Default)]
pub(super) struct Order {
    /// The first tokens of the statements that depend on the order.
    pub sensitive: HashSet<usize>,
    /// The names of the functions that can call themselves.
    pub recursive: HashSet<usize>,
}

impl Order {
    pub fn of(program: &Program, callees: &Callees) -> Order {
        let mut order = Order::default();
        let mut summaries = vec![Effects::anything(); program.functions.len()];

        // Callees come before their callers.
        let calls = call_graph(program, callees);
        for cycle in kosaraju_scc(&calls) {
            for &node in &cycle {
                let function = &program.functions[node.index()];
                let mut walk = OrderCheck::new(program, function, callees, &summaries);
                let effects = walk.statement(&function.body).of_call();
                order.sensitive.extend(walk.sensitive);

                if cycle.len() > 1 || calls.contains_edge(node, node) {
                    order.recursive.insert(function.name);
                } else {
                    summaries[node.index()] = effects;
                }
            }
        }
        order
    }
}

/// The direct calls between functions, whose indices are those of the nodes.
fn call_graph(program: &Program, callees: &Callees) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    for _ in &program.functions {
        graph.add_node(());
    }

    for (caller, function) in program.functions.iter().enumerate() {
        let body = function.body.span;
        for at in (body.first..body.last).filter(|&at| program.is_callee(at)) {
            if let Callee::Own(callee) = callees.named(program.tokens.spelling(at)) {
                graph.add_edge(NodeIndex::new(caller), NodeIndex::new(callee), ());
            }
        }
    }
    graph
}

/// Collects the effects of one function. Names are not resolved, so a local variable that has the
/// name of a global one counts as global.
struct OrderCheck<'a, 's> {
    program: &'a Program,
    callees: &'s Callees<'s>,
    summaries: &'s [Effects<'a>],
    /// The names in the function's `static` and `extern` declarations.
    lasting: HashSet<&'a [u8]>,
    /// The names of the variables to which a pointer may exist.
    exposed: HashSet<&'a [u8]>,
    /// The first tokens of the statements that the walk is in.
    open_statements: Vec<usize>,
    sensitive: HashSet<usize>,
}

impl<'a, 's> OrderCheck<'a, 's> {
    fn new(
        program: &'a Program,
        function: &Function,
        callees: &'s Callees,
        summaries: &'s [Effects<'a>],
    ) -> Self {
        let tokens = &program.tokens;
        let (mut lasting, mut exposed) = (HashSet::new(), HashSet::new());

        for at in function.body.span.first..function.body.span.last {
            match tokens.spelling(at) {
                b"static" | b"extern" => {
                    lasting.extend((at..tokens.find(at, &[";"])).map(|at| tokens.spelling(at)));
                }
                b"&" => {
                    let operand = (at + 1..tokens.len()).find(|&at| !tokens.is(at, "("));
                    exposed.extend(operand.map(|at| tokens.spelling(at)));
                }
                // A member may be an array, whose address is taken without a `&`.
                b"." => {
                    let whole = (0..at).rev().find(|&at| !tokens.is(at, ")"));
                    exposed.extend(whole.map(|at| tokens.spelling(at)));
                }
                _ => {}
            }
        }

        OrderCheck {
            program,
            callees,
            summaries,
            lasting,
            exposed,
            open_statements: Vec::new(),
            sensitive: HashSet::new(),
        }
    }

    fn statement(&mut self, statement: &Stmt) -> Effects<'a> {
        let tokens = &self.program.tokens;
        self.open_statements.push(statement.span.first);

        let parts = Part::Stmt(statement).parts();
        let has_list = parts.iter().any(|&part| self.ends_list(part));
        let mut effects = match statement.kind {
            StmtKind::Declaration { .. } | StmtKind::Loop { .. } if has_list => {
                self.in_any_order(parts)
            }
            _ => self.in_sequence(parts),
        };

        match &statement.kind {
            StmtKind::DoWhile { condition, .. } if matches!(condition.kind, ExprKind::Constant(token) if tokens.is(token, "0")) =>
                {}
            StmtKind::Loop { .. } | StmtKind::DoWhile { .. } | StmtKind::Goto(_) => {
                effects.may_not_return = true;
            }
            StmtKind::Asm(_) | StmtKind::ComputedGoto(_) => effects.add(Effects::anything()),
            _ => {}
        }

        self.open_statements.pop();
        effects
    }

    /// Whether an initialiser is the last within some braces.
    fn ends_list(&self, part: Part) -> bool {
        let tokens = &self.program.tokens;
        let Part::Expr(value) = part else {
            return false;
        };

        let next = value.span.last + 1;
        tokens.is(next, "}") || (tokens.is(next, ",") && tokens.is(next + 1, "}"))
    }

    fn part(&mut self, part: Part) -> Effects<'a> {
        match part {
            Part::Stmt(statement) => self.statement(statement),
            Part::Expr(expression) => self.value(expression),
        }
    }

    fn in_sequence(&mut self, parts: Vec<Part>) -> Effects<'a> {
        let mut all = Effects::default();
        for part in parts {
            all.add(self.part(part));
        }
        all
    }

    fn in_any_order(&mut self, parts: Vec<Part>) -> Effects<'a> {
        let mut all = Effects::default();
        for part in parts {
            let effects = self.part(part);
            self.add_unordered(&mut all, effects);
        }
        all
    }

    fn add_unordered(&mut self, all: &mut Effects<'a>, more: Effects<'a>) {
        if all.bears_on(&more) || more.bears_on(all) {
            self.note_sensitive();
        }
        all.add(more);
    }

    /// Notes the innermost statement. If that stands in an expression, the caller finds it there.
    fn note_sensitive(&mut self) {
        self.sensitive.extend(self.open_statements.last());
    }

    fn value(&mut self, expression: &Expr) -> Effects<'a> {
        let parts = Part::Expr(expression).parts();

        match (
            Operation::of(expression, &self.program.tokens),
            &expression.kind,
        ) {
            (_, ExprKind::Name) | (Operation::Indirection | Operation::Member(_), _) => {
                self.read(expression)
            }
            (Operation::Address(object), _) => self.address(object),
            (Operation::Assign(target, value), _) => {
                let effects = self.address(target);
                self.store(target, effects, value)
            }
            (Operation::Update(target, value), _) => {
                let effects = self.read(target);
                self.store(target, effects, value)
            }
            (Operation::Step(target), _) => {
                let mut effects = self.read(target);
                effects.add(self.write(target));
                effects
            }
            (_, ExprKind::Call { callee, .. }) => self.call(callee, parts),
            (_, ExprKind::Logical { .. } | ExprKind::Ternary { .. } | ExprKind::Comma(_)) => {
                self.in_sequence(parts)
            }
            // A statement may jump out of the expression.
            (_, ExprKind::Block(_)) => Effects {
                may_not_return: true,
                ..self.in_sequence(parts)
            },
            _ => self.in_any_order(parts),
        }
    }

    fn call(&mut self, callee: &Expr, mut parts: Vec<Part>) -> Effects<'a> {
        let kind = self.callees.of(callee);
        if kind != Callee::Pointer {
            parts.remove(0);
        }
        let mut effects = self.in_any_order(parts);

        match kind {
            Callee::Own(index) => effects.add(self.summaries[index].clone()),
            Callee::Mark => effects.passes_goal = true,
            Callee::Assume | Callee::Ending => effects.may_not_return = true,
            Callee::Integral | Callee::Floating | Callee::Printf | Callee::Allocate => {}
            Callee::Pointer | Callee::Free | Callee::Unknown => effects.add(Effects::anything()),
        }
        effects
    }

    /// Adds to the effects of finding a target those of a value and of storing it there.
    fn store(&mut self, target: &Expr, mut effects: Effects<'a>, value: &Expr) -> Effects<'a> {
        let of_value = self.value(value);
        let writing = self.write(target);
        if of_value
            .written
            .iter()
            .any(|name| writing.written.contains(name))
        {
            self.note_sensitive();
        }

        self.add_unordered(&mut effects, of_value);
        effects.add(writing);
        effects
    }

    /// The effects of finding out where an object is.
    fn address(&mut self, object: &Expr) -> Effects<'a> {
        match (Operation::of(object, &self.program.tokens), &object.kind) {
            (_, ExprKind::Name) => Effects::default(),
            (Operation::Member(whole), _) => self.address(whole),
            (Operation::Indirection, _) => self.in_any_order(Part::Expr(object).parts()),
            _ => self.value(object),
        }
    }

    fn read(&mut self, object: &Expr) -> Effects<'a> {
        let mut effects = self.address(object);
        match self.local_variable(object) {
            Some(name) if !self.exposed.contains(name) => effects.used.push(name),
            _ => effects.reads_shared = true,
        }
        effects
    }

    fn write(&self, object: &Expr) -> Effects<'a> {
        let mut effects = Effects::default();
        match self.local_variable(object) {
            Some(name) if !self.exposed.contains(name) => {
                effects.used.push(name);
                effects.written.push(name);
            }
            local => {
                effects.writes_shared = true;
                effects.writes_for_callers = local.is_none();
            }
        }
        effects
    }

    /// The name of the automatic variable that an object is, or is a member of.
    fn local_variable(&self, object: &Expr) -> Option<&'a [u8]> {
        let tokens = &self.program.tokens;
        match (Operation::of(object, tokens), &object.kind) {
            (Operation::Member(whole), _) => self.local_variable(whole),
            (_, ExprKind::Name) => {
                let token = self.program.bare(object).last;
                let name = tokens.spelling(token);
                let is_global = self.program.is_declared_outside(&tokens.string(token));
                (tokens.is_word(token) && !is_global && !self.lasting.contains(name))
                    .then_some(name)
            }
            _ => None,
        }
    }
}
