//! The code that no test can have run, given the goals that none has reached.
//!
//! Such code has no path to it in the flow graph, once those goals are taken out. Code at which a test
//! may have arrived is never included, so some code that did not run is left out.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::goal::Goal;
use super::placer::Probe;
use crate::analysis::flow::{Graph, Node, Point};
use crate::analysis::{hidden_entries, never_returns};
use crate::syntax::tree::{Expr, ExprKind, Part, Span, StmtKind};
use crate::syntax::{Position, Program};

/// A piece of the user's text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema, Deserialize)]
pub struct CodeRange {
    /// Where its first token starts.
    #[serde(flatten)]
    pub start: Position,
    /// The line and the column at which its last token starts.
    pub last: (u32, u32),
}

impl Program {
    /// The largest functions, statements and operands that did not run. `probes` are the program's own,
    /// and `was_reached` gives `None` for a goal that was not measured.
    ///
    /// Only with [`Detail::Operators`](crate::Detail::Operators) is it known that a call does not return.
    pub fn never_ran(
        &self,
        probes: &[Probe],
        was_reached: impl Fn(&Goal) -> Option<bool>,
    ) -> Vec<CodeRange> {
        self.with_deep_stack(|| {
            let graph = Graph::new(self);
            let mut starts = hidden_entries(self, &graph);
            starts.push(graph.root);

            let mut missed = HashSet::new();
            for probe in probes {
                let nodes = probe.points.iter().filter_map(|at| graph.points.get(at));
                match was_reached(&probe.goal) {
                    Some(true) => starts.extend(nodes.filter(|_| probe.points.len() == 1)),
                    Some(false) => missed.extend(nodes),
                    None => {}
                }
            }

            let visited = Visited::search(self, &graph, starts, &missed);
            let spans = visited.spans_left_out().into_iter();
            spans.filter_map(|span| self.as_written(span)).collect()
        })
    }

    /// The text of a span, unless it begins or ends within the expansion of a macro.
    fn as_written(&self, Span { first, last }: Span) -> Option<CodeRange> {
        let (start, end) = (self.position(first), self.position(last));
        let is_before = |one: &Position, other: &Position| one.file != other.file || one < other;

        let is_whole = (first == 0 || is_before(&self.position(first - 1), &start))
            && (last + 1 == self.tokens.len() || is_before(&end, &self.position(last + 1)));
        (is_whole && start.file == end.file && start <= end).then_some(CodeRange {
            start,
            last: (end.line, end.column),
        })
    }
}

/// The nodes that the tests may have come to.
struct Visited<'a> {
    program: &'a Program,
    graph: &'a Graph,
    nodes: HashSet<Node>,
}

impl<'a> Visited<'a> {
    fn search(
        program: &'a Program,
        graph: &'a Graph,
        mut pending: Vec<Node>,
        missed: &HashSet<Node>,
    ) -> Visited<'a> {
        let calls = calls_that_are_statements(program, graph);
        // For the exit of a function, the calls that go on once it is reached.
        let mut waiting: HashMap<Option<Node>, Vec<Node>> = HashMap::new();

        let mut nodes = HashSet::new();
        while let Some(node) = pending.pop() {
            if missed.contains(&node) || !nodes.insert(node) {
                continue;
            }

            let mut going_on = waiting.remove(&Some(node)).unwrap_or_default();
            match calls.get(&node) {
                Some(&exit) if exit.is_none_or(|exit| !nodes.contains(&exit)) => {
                    waiting.entry(exit).or_default().push(node)
                }
                _ => going_on.push(node),
            }
            pending.extend(
                going_on
                    .into_iter()
                    .flat_map(|at| graph.edges.neighbors(at)),
            );
        }
        Visited {
            program,
            graph,
            nodes,
        }
    }

    /// Whether a test may have come to a point. Gives `None` if the graph does not have it.
    fn includes(&self, point: Point) -> Option<bool> {
        let node = self.graph.points.get(&point)?;
        Some(self.nodes.contains(node))
    }

    fn spans_left_out(&self) -> Vec<Span> {
        let mut spans = Vec::new();
        for function in &self.program.functions {
            let known = spans.len();
            if !self.may_have_run(Part::Stmt(&function.body), false, &mut spans) {
                spans.truncate(known);
                spans.push(Span {
                    first: function.start,
                    last: function.body.span.last,
                });
            }
        }
        spans
    }

    /// Whether any of a construct may have run, which a label within it can bring about. Adds the
    /// largest parts of it that did not. `is_entered` tells of the start of the construct around it.
    fn may_have_run(&self, part: Part, is_entered: bool, spans: &mut Vec<Span>) -> bool {
        let span = part.span();
        let start = match part {
            Part::Stmt(_) => Point::Before(span.first),
            Part::Expr(_) => Point::Operand(span),
        };
        let is_entered = self.includes(start).unwrap_or(is_entered);

        let (known, mut has_run) = (spans.len(), is_entered);
        for inner in part.parts() {
            has_run |= self.may_have_run(inner, is_entered, spans);
        }
        if !has_run {
            spans.truncate(known);
            spans.push(span);
        }
        has_run
    }
}

/// The node after each statement that is a call and may not return, with the exit of its callee if
/// it has any. Within a larger expression, the compiler chooses what runs before a call.
fn calls_that_are_statements(program: &Program, graph: &Graph) -> HashMap<Node, Option<Node>> {
    let tokens = &program.tokens;
    let bodies = program.functions.iter().map(|function| &function.body);

    let mut calls = HashMap::new();
    for statement in bodies.flat_map(|body| body.walk(|_| true)) {
        let StmtKind::Expression(Some(Expr {
            kind: ExprKind::Call { callee, .. },
            ..
        })) = &statement.kind
        else {
            continue;
        };
        let name = callee.span.first;
        if let Some(&after) = graph.own_calls.get(&name) {
            let entry = graph.entries[tokens.spelling(name)];
            calls.insert(after, Some(graph.exits[&entry]));
        } else if never_returns(&tokens.string(name)) {
            calls.extend(graph.foreign_calls.get(&name).map(|&after| (after, None)));
        }
    }
    calls
}

#[cfg(test)]
mod tests {
    use crate::syntax::Source;
    use crate::{Criterion, Detail, Program};

    /// The first and the last line of each range, if the tests have reached these goals.
    fn lines_left_out(text: &str, reached: &[&str]) -> Vec<(u32, u32)> {
        let source = Source::new(text.as_bytes(), "p.c");
        let program = Program::parse(&source, None, None, Detail::Operators).unwrap();
        let probes = program.probes(&Criterion::Branches);

        let ranges = program.never_ran(&probes, |goal| Some(reached.contains(&&*goal.id)));
        let lines = ranges.iter().map(|range| (range.start.line, range.last.0));
        lines.collect()
    }

    #[test]
    fn a_missed_arm_and_the_function_that_only_it_calls_did_not_run() {
        let text =
            "int x; void f(void) {\n x++;\n}\nint main(void) {\nif (x) {\nf();\n}\nreturn 0; }";

        assert_eq!(lines_left_out(text, &["5:1:else"]), [(1, 3), (5, 7)]);
        assert_eq!(lines_left_out(text, &["5:1:then"]), []);
    }

    #[test]
    fn a_label_in_a_missed_arm_may_have_run() {
        let text = "int x; int main(void) {\nif (x) {\nx++;\nback: return 1;\n}\ngoto back; }";

        assert_eq!(lines_left_out(text, &["2:1:else"]), [(3, 3)]);
    }

    #[test]
    fn nothing_ran_after_a_call_that_never_returned() {
        let text = "void abort(void); void assume(int c) {\nif (!c) abort(); }\nint main(void) {\nassume(0);\nreturn 0; }";

        assert_eq!(lines_left_out(text, &["2:1:then"]), [(5, 5)]);
        assert_eq!(lines_left_out(text, &["2:1:then", "2:1:else"]), []);
    }

    #[test]
    fn nothing_ran_after_a_trap_but_a_pointer_may_have_that_name() {
        let after =
            |call| format!("void (*trap)(void); int main(void) {{\n{call}();\nreturn 0; }}");

        assert_eq!(lines_left_out(&after("__builtin_trap"), &[]), [(3, 3)]);
        assert_eq!(lines_left_out(&after("trap"), &[]), []);
    }

    #[test]
    fn a_function_that_runs_without_a_call_may_have_run() {
        for head in [
            "__attribute__((constructor)) void f(void)",
            "void free(void *p)",
        ] {
            let text = format!("int x; {head} {{ x++; }}\nint main(void) {{ return 0; }}");
            assert_eq!(lines_left_out(&text, &[]), [], "{head}");
        }
    }
}
