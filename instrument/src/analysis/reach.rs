//! The places that control can come to, whatever the values are. Where in doubt, it can.

use std::collections::{HashMap, HashSet};

use petgraph::Direction::Outgoing;

use super::flow::{Branch, Graph, Node, Point};
use super::trust::TrustedGraph;

/// The result of a search.
pub(crate) struct Reached<'a> {
    graph: &'a Graph,
    nodes: HashSet<Node>,
}

impl Reached<'_> {
    /// Whether control can come to a point.
    pub fn includes(&self, point: Point) -> bool {
        let node = self.graph.points.get(&point);
        node.is_none_or(|node| self.nodes.contains(node))
    }

    /// Whether control can come to the call of a library function whose name is at this token.
    pub fn includes_call(&self, callee: usize) -> bool {
        let node = self.graph.foreign_calls.get(&callee);
        node.is_none_or(|node| self.nodes.contains(node))
    }
}

/// Searches in the direction of control.
impl TrustedGraph {
    /// Finds what any run can come to.
    pub fn in_any_run(&self) -> Reached<'_> {
        self.search(vec![self.graph.root])
    }

    /// Finds what a run can come to once it has been at one of some points, each of which is given
    /// with the name of its function. Gives `None` if that may be anything.
    pub fn after(&self, places: &[(Point, usize)]) -> Option<Reached<'_>> {
        let graph = &self.graph;

        let mut pending = Vec::new();
        for (point, function) in places {
            pending.push(*graph.points.get(point)?);
            pending.push(graph.exits[&graph.entry(*function)]);
        }

        self.after_nodes(pending)
    }

    /// Finds what a run can come to once it has passed one of some points between statements. Gives
    /// `None` if that may be anything, or if a point lies where the compiler chooses the order.
    pub fn after_statements(&self, points: &[Point]) -> Option<Reached<'_>> {
        let graph = &self.graph;
        let node_of = |point: &Point| match point {
            _ if graph.within_expressions.contains(point) => None,
            Point::Branch(_, Branch::TernaryThen | Branch::TernaryElse) => None,
            Point::Branch(..) | Point::Before(_) => graph.points.get(point).copied(),
            _ => None,
        };

        let mut nodes: Vec<Node> = points.iter().map(node_of).collect::<Option<_>>()?;
        if nodes.is_empty() {
            return None;
        }

        // Any call of the library may jump back to a `setjmp`.
        nodes.extend(&graph.setjmps);
        self.after_nodes(nodes)
    }

    fn after_nodes(&self, mut pending: Vec<Node>) -> Option<Reached<'_>> {
        let graph = &self.graph;
        let mut continuations: HashMap<Node, Vec<Node>> = HashMap::new();
        for call in &graph.calls {
            let of_callee = continuations.entry(call.callee).or_default();
            of_callee.push(call.continuation);
        }

        // First come the functions that are running, each of which returns to any of its callers.
        let entry_of_exit: HashMap<Node, Node> =
            (graph.exits.iter().map(|(&entry, &exit)| (exit, entry))).collect();
        let mut running = HashSet::new();
        while let Some(node) = pending.pop() {
            if graph.exits.contains_key(&node) || !running.insert(node) {
                continue;
            }
            pending.extend(graph.edges.neighbors(node));

            if let Some(entry) = entry_of_exit.get(&node) {
                // A function that escapes may return anywhere.
                if self.escapes.entries.contains(entry) {
                    return None;
                }
                pending.extend(continuations.get(entry).into_iter().flatten());
            }
        }

        // Then come those that they call, which return to places that are found already.
        Some(self.search(running.into_iter().collect()))
    }

    /// Follows every edge from some nodes, and from the entry of each function that escapes.
    fn search(&self, mut pending: Vec<Node>) -> Reached<'_> {
        let graph = &self.graph;
        pending.extend(&self.escapes.entries);

        let mut nodes = HashSet::new();
        graph.search(pending, Outgoing, |_| false, &mut nodes);
        Reached { graph, nodes }
    }
}
