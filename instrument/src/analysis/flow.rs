//! The control-flow graph of a whole program, with a node wherever a goal can stand.

use std::collections::{HashMap, HashSet};

use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::syntax::Program;
use crate::syntax::tree::{Expr, ExprKind, Function, Part, Span, Stmt, StmtKind};

/// One of the ways in which control can leave a decision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Branch {
    Then,
    Else,
    LoopBody,
    LoopExit,
    Case,
    Default,
    TernaryThen,
    TernaryElse,
}

impl Branch {
    pub fn of_case(is_default: bool) -> Branch {
        if is_default {
            Branch::Default
        } else {
            Branch::Case
        }
    }
}

/// A place that control passes. The numbers are tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Point {
    /// The start of the function with this name.
    Entry(usize),
    /// Its closing brace.
    End(usize),
    /// The start of a statement.
    Before(usize),
    /// A branch of the construct that has this keyword or `?`.
    Branch(usize, Branch),
    /// The start of an expression that is evaluated only sometimes.
    Operand(Span),
    /// One outcome of an atomic condition.
    Outcome(Span, bool),
}

pub(crate) type Node = NodeIndex<u32>;

#[derive(Default)]
pub(crate) struct Graph {
    /// A call has an edge into its callee and one to what follows it. None leads back to a caller.
    pub edges: DiGraph<(), ()>,
    root: Node,
    pub points: HashMap<Point, Node>,
    /// For the entry of each function, the node by which it returns.
    pub exits: HashMap<Node, Node>,
    /// The entry of a callee, and a node from which all that may follow the call can be reached.
    pub calls: Vec<(Node, Node)>,
    /// The tokens that name the callees.
    pub named: HashSet<usize>,
    /// Calls through pointers and into libraries.
    pub unknown_calls: Vec<Node>,
    pub setjmps: Vec<Node>,
}

impl Graph {
    pub fn new(program: &Program) -> Graph {
        let mut edges = DiGraph::new();
        let root = edges.add_node(());
        let mut graph = Graph {
            edges,
            root,
            ..Graph::default()
        };
        let mut entries = HashMap::new();
        for function in &program.functions {
            let entry = graph.edges.add_node(());
            graph.points.insert(Point::Entry(function.name), entry);
            graph.exits.insert(entry, graph.edges.add_node(()));
            entries.insert(program.tokens.spelling(function.name), entry);
        }
        // A function that is named outside every body, say in a table, may be called from anywhere.
        let tokens = &program.tokens;
        let mut outside = 0;
        let bodies = program
            .outermost_functions()
            .map(|function| function.body.span);
        for body in bodies.chain([Span {
            first: tokens.list.len(),
            last: 0,
        }]) {
            for at in (outside..body.first).filter(|&at| !tokens.is(at + 1, "(")) {
                if let Some(&entry) = entries.get(tokens.spelling(at)) {
                    graph.edges.add_edge(root, entry, ());
                }
            }
            outside = body.last;
        }
        if let Some(&main) = entries.get(&b"main"[..]) {
            graph.edges.add_edge(root, main, ());
        }
        for function in &program.functions {
            Builder::new(program, &mut graph, &entries).function(function);
        }
        graph
    }

    /// For each point, the nearest of the others that every path to it passes.
    pub fn parents(&self, points: &[Point]) -> Vec<Option<usize>> {
        let dominators = dominators::simple_fast(&self.edges, self.root);
        let nodes: Vec<Option<Node>> = points
            .iter()
            .map(|point| self.points.get(point).copied())
            .collect();
        // For a node, the first point at or above it.
        let mut nearest: HashMap<Node, Option<usize>> = HashMap::new();
        for (index, node) in nodes.iter().enumerate() {
            if let Some(node) = node {
                nearest.entry(*node).or_insert(Some(index));
            }
        }
        let mut parent = |index: usize, node: Node| {
            let mut above = Some(node);
            if nearest.get(&node) == Some(&Some(index)) {
                above = dominators.immediate_dominator(node);
            }
            let mut passed = Vec::new();
            while let Some(at) = above.filter(|at| !nearest.contains_key(at)) {
                passed.push(at);
                above = dominators.immediate_dominator(at);
            }
            let found = above.and_then(|at| nearest[&at]);
            nearest.extend(passed.into_iter().map(|at| (at, found)));
            found
        };
        nodes
            .iter()
            .enumerate()
            .map(|(index, node)| parent(index, (*node)?))
            .collect()
    }
}

/// Where `break`, `continue` and `case` lead or come from.
#[derive(Clone, Copy, Default)]
struct Scope {
    exit: Option<Node>,
    repeat: Option<Node>,
    switch: Option<Node>,
}

struct Builder<'a> {
    program: &'a Program,
    graph: &'a mut Graph,
    entries: &'a HashMap<&'a [u8], Node>,
    labels: HashMap<&'a [u8], Node>,
    /// Leads to every label, for jumps whose target is not known.
    any_label: Node,
    scope: Scope,
    has_default: bool,
    exit: Node,
    /// The start of the statement whose expressions are being added. The order in which the parts
    /// of an expression run is the compiler's choice, so only this surely precedes them all.
    start: Node,
    in_expression: bool,
}

impl<'a> Builder<'a> {
    fn new(
        program: &'a Program,
        graph: &'a mut Graph,
        entries: &'a HashMap<&'a [u8], Node>,
    ) -> Self {
        let any_label = graph.edges.add_node(());
        Builder {
            program,
            graph,
            entries,
            labels: HashMap::new(),
            any_label,
            scope: Scope::default(),
            has_default: false,
            exit: any_label,
            start: any_label,
            in_expression: false,
        }
    }

    fn function(&mut self, function: &Function) {
        let entry = self.graph.points[&Point::Entry(function.name)];
        self.exit = self.graph.exits[&entry];
        let end = self.statement(&function.body, entry);
        let end = self.point(Point::End(function.name), end);
        self.edge(end, self.exit);
    }

    fn edge(&mut self, from: Node, to: Node) {
        self.graph.edges.add_edge(from, to, ());
    }

    /// A new node that follows the given ones. With none, nothing reaches it yet.
    fn join(&mut self, from: &[Node]) -> Node {
        let node = self.graph.edges.add_node(());
        from.iter().for_each(|&from| self.edge(from, node));
        node
    }

    fn point(&mut self, point: Point, from: Node) -> Node {
        let node = self.join(&[from]);
        self.graph.points.insert(point, node);
        node
    }

    fn jump(&mut self, from: Node, to: Option<Node>) -> Node {
        if let Some(to) = to {
            self.edge(from, to);
        }
        self.join(&[])
    }

    fn label(&mut self, token: usize) -> Node {
        let edges = &mut self.graph.edges;
        *self
            .labels
            .entry(self.program.tokens.spelling(token))
            .or_insert_with(|| edges.add_node(()))
    }

    fn scoped(&mut self, scope: Scope, body: &Stmt, from: Node) -> Node {
        let outer = std::mem::replace(&mut self.scope, scope);
        let end = self.statement(body, from);
        self.scope = outer;
        end
    }

    /// Adds a statement that control enters from `from`, and returns the node that it leaves by.
    fn statement(&mut self, statement: &Stmt, from: Node) -> Node {
        let (at, outer) = (
            self.point(Point::Before(statement.span.first), from),
            self.start,
        );
        self.begin_at(at);
        let end = self.statement_at(statement, at);
        self.start = outer;
        end
    }

    /// A whole expression may begin here. A jump into a loop passes none of the loop's earlier nodes.
    fn begin_at(&mut self, node: Node) {
        if !self.in_expression {
            self.start = node;
        }
    }

    fn statement_at(&mut self, statement: &Stmt, at: Node) -> Node {
        let keyword = statement.span.first;
        let branch = |kind| Point::Branch(keyword, kind);
        if statement.has_variable_length() {
            self.graph.unknown_calls.push(at);
        }
        match &statement.kind {
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => {
                let (yes, no) = self.condition(condition, at);
                let yes = self.point(branch(Branch::Then), yes);
                let no = self.point(branch(Branch::Else), no);
                let yes = self.statement(then, yes);
                let no = otherwise.as_ref().map_or(no, |arm| self.statement(arm, no));
                self.join(&[yes, no])
            }
            StmtKind::Loop {
                init,
                condition,
                step,
                body,
            } => {
                let start = init.iter().fold(at, |at, value| self.value(value, at));
                let head = self.join(&[start]);
                self.begin_at(head);
                let (yes, no) = match condition {
                    Some(condition) => self.sometimes(condition, head),
                    None => (head, self.join(&[])),
                };
                let enter = self.point(branch(Branch::LoopBody), yes);
                let exit = self.point(branch(Branch::LoopExit), no);
                let repeat = self.join(&[]);
                let end = self.scoped(
                    Scope {
                        exit: Some(exit),
                        repeat: Some(repeat),
                        ..self.scope
                    },
                    body,
                    enter,
                );
                self.edge(end, repeat);
                self.begin_at(repeat);
                let back = step
                    .as_ref()
                    .map_or(repeat, |step| self.operand(step, repeat));
                self.edge(back, head);
                exit
            }
            StmtKind::DoWhile { body, condition } => {
                let (head, repeat) = (self.join(&[at]), self.join(&[]));
                self.begin_at(repeat);
                let (yes, no) = self.sometimes(condition, repeat);
                let exit = self.point(branch(Branch::LoopExit), no);
                let end = self.scoped(
                    Scope {
                        exit: Some(exit),
                        repeat: Some(repeat),
                        ..self.scope
                    },
                    body,
                    head,
                );
                self.edge(end, repeat);
                self.edge(yes, head);
                exit
            }
            StmtKind::Switch { value, body } => {
                let head = self.value(value, at);
                let (exit, nowhere) = (self.join(&[]), self.join(&[]));
                let outer = std::mem::take(&mut self.has_default);
                let end = self.scoped(
                    Scope {
                        exit: Some(exit),
                        switch: Some(head),
                        ..self.scope
                    },
                    body,
                    nowhere,
                );
                self.edge(end, exit);
                if !std::mem::replace(&mut self.has_default, outer) {
                    let implicit = self.point(branch(Branch::Default), head);
                    self.edge(implicit, exit);
                }
                exit
            }
            StmtKind::Case {
                is_default, then, ..
            } => {
                self.has_default |= is_default;
                let case = self.point(branch(Branch::of_case(*is_default)), at);
                if let Some(head) = self.scope.switch {
                    self.edge(head, case);
                }
                self.statement(then, case)
            }
            StmtKind::Label { name, then, .. } => {
                let label = self.label(*name);
                self.edge(at, label);
                self.edge(self.any_label, label);
                self.statement(then, label)
            }
            StmtKind::Goto(label) => {
                let label = self.label(*label);
                self.jump(at, Some(label))
            }
            StmtKind::Break => self.jump(at, self.scope.exit),
            StmtKind::Continue => self.jump(at, self.scope.repeat),
            StmtKind::Return(_) | StmtKind::ComputedGoto(_) => {
                let end = self.parts(Part::Stmt(statement), at);
                let is_goto = matches!(statement.kind, StmtKind::ComputedGoto(_));
                self.jump(end, Some(if is_goto { self.any_label } else { self.exit }))
            }
            StmtKind::Asm(_) => {
                let end = self.parts(Part::Stmt(statement), at);
                if (keyword..statement.span.last).any(|at| self.program.tokens.is(at, "goto")) {
                    self.edge(end, self.any_label);
                }
                end
            }
            _ => self.parts(Part::Stmt(statement), at),
        }
    }

    fn parts(&mut self, whole: Part, from: Node) -> Node {
        whole.parts().into_iter().fold(from, |at, part| match part {
            Part::Stmt(statement) => self.statement(statement, at),
            Part::Expr(expression) => self.value(expression, at),
        })
    }

    fn operand(&mut self, expression: &Expr, from: Node) -> Node {
        let at = self.point(Point::Operand(expression.span), from);
        self.value(expression, at)
    }

    fn sometimes(&mut self, condition: &Expr, from: Node) -> (Node, Node) {
        let at = self.point(Point::Operand(condition.span), from);
        self.condition(condition, at)
    }

    /// The nodes at which a condition is true and false.
    fn condition(&mut self, expression: &Expr, from: Node) -> (Node, Node) {
        let tokens = &self.program.tokens;
        match &expression.kind {
            ExprKind::Logical {
                operator,
                left,
                right,
            } => {
                let (yes, no) = self.condition(left, from);
                if tokens.is(*operator, "&&") {
                    let (both, second) = self.sometimes(right, yes);
                    (both, self.join(&[no, second]))
                } else {
                    let (second, neither) = self.sometimes(right, no);
                    (self.join(&[yes, second]), neither)
                }
            }
            ExprKind::Unary { operator, operand } if tokens.is(*operator, "!") => {
                let (yes, no) = self.condition(operand, from);
                (no, yes)
            }
            ExprKind::Constant(token) if tokens.is(*token, "1") => (from, self.join(&[])),
            _ => {
                let at = self.value(expression, from);
                let [yes, no] = [true, false]
                    .map(|outcome| self.point(Point::Outcome(expression.span, outcome), at));
                (yes, no)
            }
        }
    }

    fn value(&mut self, expression: &Expr, from: Node) -> Node {
        match &expression.kind {
            ExprKind::Logical { .. } => {
                let (yes, no) = self.condition(expression, from);
                self.join(&[yes, no])
            }
            ExprKind::Ternary {
                condition,
                then,
                otherwise,
            } => {
                let (yes, no) = self.condition(condition, from);
                let question = condition.span.last + 1;
                let yes = self.point(Point::Branch(question, Branch::TernaryThen), yes);
                let no = self.point(Point::Branch(question, Branch::TernaryElse), no);
                let yes = then.as_ref().map_or(yes, |arm| self.operand(arm, yes));
                let no = self.operand(otherwise, no);
                self.join(&[yes, no])
            }
            ExprKind::Choice(choices) => {
                let ends: Vec<Node> = choices
                    .iter()
                    .map(|choice| self.value(choice, from))
                    .collect();
                self.join(&ends)
            }
            // Naming a function counts as calling it: its address may be called later.
            ExprKind::Name | ExprKind::Opaque => (expression.span.first..=expression.span.last)
                .fold(from, |at, token| self.name(token, at)),
            ExprKind::Call { callee, .. } => {
                let span = self.program.bare(callee);
                let name = if span.first == span.last {
                    self.program.tokens.spelling(span.first)
                } else {
                    b""
                };
                let end = self.parts(Part::Expr(expression), from);
                if name.ends_with(b"setjmp") || name == b"getcontext" {
                    self.graph.setjmps.push(self.start);
                } else if !self.entries.contains_key(name) && !name.starts_with(b"__VERIFIER_") {
                    self.graph.unknown_calls.push(end);
                }
                end
            }
            ExprKind::Block(block) => {
                let outer = std::mem::replace(&mut self.in_expression, true);
                let end = self.statement(block, from);
                self.in_expression = outer;
                end
            }
            _ => self.parts(Part::Expr(expression), from),
        }
    }

    fn name(&mut self, token: usize, from: Node) -> Node {
        let Some(&entry) = self.entries.get(self.program.tokens.spelling(token)) else {
            return from;
        };
        self.edge(from, entry);
        let after = self.join(&[from]);
        self.graph.calls.push((
            entry,
            if from == self.start {
                after
            } else {
                self.start
            },
        ));
        self.graph.named.insert(token);
        after
    }
}
