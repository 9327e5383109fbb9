//! Builds the graph from the trees of the functions.
//!
//! A method that adds a construct takes the node `from` which control enters it, and returns the
//! node by which control leaves it.

use std::collections::HashMap;
use std::mem;

use super::graph::{CallEdge, Graph, Node};
use super::point::{Branch, Point};
use crate::syntax::Program;
use crate::syntax::tree::{
    Expr, ExprKind, Function, IfStatement, LoopStatement, Part, Stmt, StmtKind,
};

impl Graph {
    pub fn new(program: &Program) -> Graph {
        let mut graph = Graph::default();
        graph.root = graph.edges.add_node(());

        // All entries come first, as a call may precede the definition of its callee.
        for function in &program.functions {
            let entry = graph.edges.add_node(());
            graph.points.insert(Point::Entry(function.name), entry);
            graph.exits.insert(entry, graph.edges.add_node(()));
            let name = program.tokens.spelling(function.name);
            graph.entries.insert(name.to_vec(), entry);
        }

        // A function that is named outside every body, say in a table, may be called from anywhere.
        for name in names_outside_bodies(program).chain([b"main".as_slice()]) {
            if let Some(&entry) = graph.entries.get(name) {
                graph.edges.add_edge(graph.root, entry, ());
            }
        }

        for function in &program.functions {
            GraphBuilder::add_function(program, &mut graph, function);
        }
        graph
    }
}

/// The spellings of the tokens outside function bodies, apart from those that are followed by
/// parameters, which only declare a function.
fn names_outside_bodies(program: &Program) -> impl Iterator<Item = &[u8]> {
    let tokens = &program.tokens;

    let mut gaps = Vec::new();
    let mut start = 0;
    for function in program.outermost_functions() {
        gaps.push(start..function.body.span.first);
        start = function.body.span.last;
    }
    gaps.push(start..tokens.len());

    gaps.into_iter()
        .flatten()
        .filter(|&at| !tokens.is(at + 1, "("))
        .map(|at| tokens.spelling(at))
}

/// The nodes of the innermost loop and `switch` around a statement.
#[derive(Clone, Copy, Default)]
struct Scope {
    /// The target of `break`.
    exit: Option<Node>,
    /// The target of `continue`.
    repeat: Option<Node>,
    /// The node from which control comes to a `case`.
    switch: Option<Node>,
}

/// The nodes by which control leaves a condition.
struct Fork {
    if_true: Node,
    if_false: Node,
}

/// Adds one function to the graph.
struct GraphBuilder<'a> {
    program: &'a Program,
    graph: &'a mut Graph,
    labels: HashMap<&'a [u8], Node>,
    /// A node that leads to every label, for jumps whose target is not known.
    any_label: Node,
    /// The node by which the function returns.
    exit: Node,
    scope: Scope,
    /// Whether the innermost `switch` has had a `default` so far.
    has_default: bool,
    /// The start of the full expression that is being added. The order in which its parts run is
    /// the compiler's choice, so only this node surely precedes them all.
    expression_start: Node,
    /// Whether the builder is within a statement expression, `({ ... })`.
    in_expression: bool,
}

/// Nodes and edges.
impl<'a> GraphBuilder<'a> {
    fn add_function(program: &'a Program, graph: &'a mut Graph, function: &Function) {
        let entry = graph.entry(function.name);
        let exit = graph.exits[&entry];
        let mut builder = GraphBuilder {
            program,
            any_label: graph.edges.add_node(()),
            graph,
            labels: HashMap::new(),
            exit,
            scope: Scope::default(),
            has_default: false,
            expression_start: entry,
            in_expression: false,
        };

        let body_end = builder.statement(&function.body, entry);
        let closing_brace = builder.point(Point::End(function.name), body_end);
        builder.edge(closing_brace, exit);
    }

    /// A new node that nothing leads to yet.
    fn node(&mut self) -> Node {
        self.graph.edges.add_node(())
    }

    fn edge(&mut self, from: Node, to: Node) {
        self.graph.edges.add_edge(from, to, ());
    }

    /// A new node that follows the given ones.
    fn join(&mut self, predecessors: &[Node]) -> Node {
        let node = self.node();
        for &predecessor in predecessors {
            self.edge(predecessor, node);
        }
        node
    }

    /// A new node that stands for a point.
    fn point(&mut self, point: Point, from: Node) -> Node {
        let node = self.join(&[from]);
        self.graph.points.insert(point, node);
        if self.in_expression {
            self.graph.within_expressions.insert(point);
        }
        node
    }

    /// Adds a jump. Nothing leads to the node that is returned, as control does not go on there.
    fn jump(&mut self, from: Node, target: Option<Node>) -> Node {
        if let Some(target) = target {
            self.edge(from, target);
        }
        self.node()
    }

    /// The node of the label that a token names, whether or not its definition has been seen.
    fn label(&mut self, token: usize) -> Node {
        let name = self.program.tokens.spelling(token);
        let edges = &mut self.graph.edges;
        *self
            .labels
            .entry(name)
            .or_insert_with(|| edges.add_node(()))
    }

    /// Notes that a full expression may begin at a node. A loop does so for its condition and its
    /// step, as a jump into its body passes none of its earlier nodes.
    fn begin_expression(&mut self, node: Node) {
        if !self.in_expression {
            self.expression_start = node;
        }
    }

    /// Adds the direct parts of a construct, one after the other.
    fn parts(&mut self, whole: Part, from: Node) -> Node {
        let mut at = from;
        for part in whole.parts() {
            at = match part {
                Part::Stmt(statement) => self.statement(statement, at),
                Part::Expr(expression) => self.value(expression, at),
            };
        }
        at
    }
}

/// Statements.
impl GraphBuilder<'_> {
    fn statement(&mut self, statement: &Stmt, from: Node) -> Node {
        let start = self.point(Point::Before(statement.span.first), from);

        // The length of an array is not in the tree, and may call anything.
        if statement.has_variable_length() {
            self.graph.unknown_calls.push(start);
        }

        let outer_start = self.expression_start;
        self.begin_expression(start);
        let end = self.statement_by_kind(statement, start);
        self.expression_start = outer_start;
        end
    }

    fn statement_by_kind(&mut self, statement: &Stmt, from: Node) -> Node {
        let keyword = statement.span.first;

        match &statement.kind {
            StmtKind::If(own) => self.if_else(keyword, own, from),
            StmtKind::Loop(own) => self.while_loop(keyword, own, from),
            StmtKind::DoWhile { body, condition } => self.do_while(keyword, body, condition, from),
            StmtKind::Switch { value, body } => self.switch(keyword, value, body, from),
            StmtKind::Case { then, .. } => self.case(statement, then, from),
            StmtKind::Label { name, then, .. } => self.labelled(*name, then, from),
            StmtKind::Goto(name) => {
                let label = self.label(*name);
                self.jump(from, Some(label))
            }
            StmtKind::ComputedGoto(_) => {
                let end = self.parts(Part::Stmt(statement), from);
                self.jump(end, Some(self.any_label))
            }
            StmtKind::Return(_) => {
                let end = self.parts(Part::Stmt(statement), from);
                self.jump(end, Some(self.exit))
            }
            StmtKind::Break => self.jump(from, self.scope.exit),
            StmtKind::Continue => self.jump(from, self.scope.repeat),
            StmtKind::Asm(_) => self.assembly(statement, from),
            _ => self.parts(Part::Stmt(statement), from),
        }
    }

    fn if_else(&mut self, keyword: usize, statement: &IfStatement, from: Node) -> Node {
        let fork = self.condition(&statement.condition, from);
        let then_start = self.point(Point::Branch(keyword, Branch::Then), fork.if_true);
        let else_start = self.point(Point::Branch(keyword, Branch::Else), fork.if_false);

        let then_end = self.statement(&statement.then, then_start);
        let otherwise = statement.otherwise.as_ref();
        let else_end = otherwise.map_or(else_start, |arm| self.statement(arm, else_start));
        self.join(&[then_end, else_end])
    }

    fn while_loop(&mut self, keyword: usize, statement: &LoopStatement, from: Node) -> Node {
        let init = statement.init.iter();
        let init_end = init.fold(from, |at, value| self.value(value, at));
        let head = self.join(&[init_end]);
        self.begin_expression(head);
        let fork = match &statement.condition {
            Some(condition) => self.operand_as_condition(condition, head),
            None => self.always_true(head),
        };

        let enter = self.point(Point::Branch(keyword, Branch::LoopBody), fork.if_true);
        let exit = self.point(Point::Branch(keyword, Branch::LoopExit), fork.if_false);
        let repeat = self.node();
        self.loop_body(&statement.body, enter, repeat, exit);

        self.begin_expression(repeat);
        let step_end = match &statement.step {
            Some(step) => self.operand(step, repeat),
            None => self.point(Point::Repeat(keyword), repeat),
        };
        self.edge(step_end, head);
        exit
    }

    fn do_while(&mut self, keyword: usize, body: &Stmt, condition: &Expr, from: Node) -> Node {
        let head = self.join(&[from]);
        let repeat = self.node();

        self.begin_expression(repeat);
        let fork = self.operand_as_condition(condition, repeat);
        let exit = self.point(Point::Branch(keyword, Branch::LoopExit), fork.if_false);

        self.loop_body(body, head, repeat, exit);
        self.edge(fork.if_true, head);
        exit
    }

    /// Adds a body whose end and whose `continue` lead to `repeat`, and whose `break` to `exit`.
    fn loop_body(&mut self, body: &Stmt, from: Node, repeat: Node, exit: Node) {
        let outer_scope = self.scope;
        self.scope.repeat = Some(repeat);
        self.scope.exit = Some(exit);

        let end = self.statement(body, from);
        self.edge(end, repeat);
        self.scope = outer_scope;
    }

    fn switch(&mut self, keyword: usize, value: &Expr, body: &Stmt, from: Node) -> Node {
        let head = self.value(value, from);
        let exit = self.node();

        let outer_scope = self.scope;
        let outer_has_default = mem::take(&mut self.has_default);
        self.scope.switch = Some(head);
        self.scope.exit = Some(exit);

        // Control enters the body only at its labels.
        let unreachable = self.node();
        let end = self.statement(body, unreachable);
        self.edge(end, exit);
        if !self.has_default {
            let implicit_default = self.point(Point::Branch(keyword, Branch::Default), head);
            self.edge(implicit_default, exit);
        }

        self.scope = outer_scope;
        self.has_default = outer_has_default;
        exit
    }

    fn case(&mut self, label: &Stmt, then: &Stmt, from: Node) -> Node {
        let branch = Branch::of_case(label);
        self.has_default |= branch == Branch::Default;

        let case = self.point(Point::Branch(label.span.first, branch), from);
        if let Some(head) = self.scope.switch {
            self.edge(head, case);
        }
        self.statement(then, case)
    }

    fn labelled(&mut self, name: usize, then: &Stmt, from: Node) -> Node {
        let label = self.label(name);
        self.edge(from, label);
        self.edge(self.any_label, label);
        self.statement(then, label)
    }

    fn assembly(&mut self, statement: &Stmt, from: Node) -> Node {
        let end = self.parts(Part::Stmt(statement), from);

        let mut tokens = statement.span.first..statement.span.last;
        if tokens.any(|at| self.program.tokens.is(at, "goto")) {
            self.edge(end, self.any_label);
        }
        end
    }
}

/// Expressions.
impl GraphBuilder<'_> {
    /// Adds an expression that is evaluated only sometimes.
    fn operand(&mut self, expression: &Expr, from: Node) -> Node {
        let start = self.point(Point::Operand(expression.span), from);
        self.value(expression, start)
    }

    /// Adds a condition that is evaluated only sometimes.
    fn operand_as_condition(&mut self, condition: &Expr, from: Node) -> Fork {
        let start = self.point(Point::Operand(condition.span), from);
        self.condition(condition, start)
    }

    fn always_true(&mut self, from: Node) -> Fork {
        Fork {
            if_true: from,
            if_false: self.node(),
        }
    }

    /// Adds an expression whose truth decides where control goes.
    fn condition(&mut self, expression: &Expr, from: Node) -> Fork {
        let tokens = &self.program.tokens;

        match &expression.kind {
            ExprKind::Logical {
                operator,
                left,
                right,
            } => self.logical(*operator, left, right, from),
            ExprKind::Unary { operator, operand } if tokens.is(*operator, "!") => {
                let fork = self.condition(operand, from);
                Fork {
                    if_true: fork.if_false,
                    if_false: fork.if_true,
                }
            }
            ExprKind::Constant(token) if tokens.is(*token, "1") => self.always_true(from),
            _ => {
                let end = self.value(expression, from);
                Fork {
                    if_true: self.point(Point::Outcome(expression.span, true), end),
                    if_false: self.point(Point::Outcome(expression.span, false), end),
                }
            }
        }
    }

    fn logical(&mut self, operator: usize, left: &Expr, right: &Expr, from: Node) -> Fork {
        let left = self.condition(left, from);

        if self.program.tokens.is(operator, "&&") {
            let right = self.operand_as_condition(right, left.if_true);
            Fork {
                if_true: right.if_true,
                if_false: self.join(&[left.if_false, right.if_false]),
            }
        } else {
            let right = self.operand_as_condition(right, left.if_false);
            Fork {
                if_true: self.join(&[left.if_true, right.if_true]),
                if_false: right.if_false,
            }
        }
    }

    /// Adds an expression after which control goes on in one place, whatever its value.
    fn value(&mut self, expression: &Expr, from: Node) -> Node {
        match &expression.kind {
            ExprKind::Logical { .. } => {
                let fork = self.condition(expression, from);
                self.join(&[fork.if_true, fork.if_false])
            }
            ExprKind::Ternary {
                condition,
                then,
                otherwise,
            } => self.ternary(condition, then.as_deref(), otherwise, from),
            ExprKind::Choice(choices) => {
                let ends = choices.iter().map(|choice| self.value(choice, from));
                let ends: Vec<Node> = ends.collect();
                self.join(&ends)
            }
            ExprKind::Name | ExprKind::Opaque => {
                let tokens = expression.span.first..=expression.span.last;
                tokens.fold(from, |at, token| self.name(token, at))
            }
            ExprKind::Call { callee, .. } => self.call(expression, callee, from),
            ExprKind::Block(block) => {
                let was_in_expression = mem::replace(&mut self.in_expression, true);
                let end = self.statement(block, from);
                self.in_expression = was_in_expression;
                end
            }
            _ => self.parts(Part::Expr(expression), from),
        }
    }

    fn ternary(
        &mut self,
        condition: &Expr,
        then: Option<&Expr>,
        otherwise: &Expr,
        from: Node,
    ) -> Node {
        let question_mark = condition.span.last + 1;
        let branch = |kind| Point::Branch(question_mark, kind);

        let fork = self.condition(condition, from);
        let then_start = self.point(branch(Branch::TernaryThen), fork.if_true);
        let else_start = self.point(branch(Branch::TernaryElse), fork.if_false);

        let then_end = then.map_or(then_start, |arm| self.operand(arm, then_start));
        let else_end = self.operand(otherwise, else_start);
        self.join(&[then_end, else_end])
    }

    /// Adds a call, and notes it if its effect is unknown. The edge into one of the program's own
    /// functions comes from [`Self::name`].
    fn call(&mut self, call: &Expr, callee: &Expr, from: Node) -> Node {
        let end = self.parts(Part::Expr(call), from);

        let callee = self.program.bare(callee);
        if callee.first != callee.last {
            self.graph.unknown_calls.push(end);
            return end;
        }

        let name = self.program.tokens.spelling(callee.first);
        if name.ends_with(b"setjmp") || name == b"getcontext" {
            self.graph.setjmps.push(self.expression_start);
        } else if self.graph.entries.contains_key(name) {
            self.graph.own_calls.insert(callee.first, end);
        } else if !name.starts_with(b"__VERIFIER_") {
            self.graph.unknown_calls.push(end);
            self.graph.foreign_calls.insert(callee.first, end);
        }
        end
    }

    /// Adds a token that may name a function. To name one counts as calling it, as its address may
    /// be called later.
    fn name(&mut self, token: usize, from: Node) -> Node {
        let Some(&callee) = self.graph.entries.get(self.program.tokens.spelling(token)) else {
            return from;
        };
        self.edge(from, callee);
        let after = self.join(&[from]);

        // What stands earlier in the same expression may still run after this call.
        let continuation = if from == self.expression_start {
            after
        } else {
            self.expression_start
        };
        self.graph.calls.push(CallEdge {
            callee,
            continuation,
        });
        self.graph.callee_tokens.insert(token);
        after
    }
}
