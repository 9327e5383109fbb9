//! The places from which some goals can still be reached. Where in doubt, a place is live.

#[cfg(test)]
mod tests;

use std::collections::HashSet;

use petgraph::Direction::Incoming;

use super::flow::{Graph, Node, Point};
use super::trust::{Escapes, TrustedGraph};

/// The nodes of a graph that are live for some goals.
pub(crate) struct Liveness<'a> {
    graph: &'a Graph,
    live: HashSet<Node>,
    /// Whether a goal can be reached from the entry of a function that escapes.
    escapes_reach_goal: bool,
}

impl<'a> Liveness<'a> {
    /// Finds the live places, or gives `None` if every place must count as live.
    pub fn new(trusted: &'a TrustedGraph, goals: &[Point]) -> Option<Self> {
        let TrustedGraph { graph, escapes } = trusted;
        let node_of = |goal| graph.points.get(goal).copied();
        let mut targets: Vec<Node> = goals.iter().map(node_of).collect::<Option<_>>()?;

        let liveness = Liveness::towards(&targets, graph, escapes)?;
        let has_live_setjmp = graph.setjmps.iter().any(|at| liveness.live.contains(at));
        if !liveness.escapes_reach_goal && !has_live_setjmp {
            return Some(liveness);
        }

        // An unknown callee may call a function that escapes, or jump back to a `setjmp`.
        targets.extend(&graph.unknown_calls);
        // So may what looks like a call of such a function, as a local pointer may hide its name.
        for &entry in &escapes.entries {
            targets.extend(graph.edges.neighbors_directed(entry, Incoming));
        }
        Liveness::towards(&targets, graph, escapes)
    }

    pub fn is_live(&self, point: Point) -> bool {
        let node = self.graph.points.get(&point);
        node.is_none_or(|node| self.live.contains(node))
    }

    /// Finds the nodes that lead to one of `targets`, or gives `None` if any node may.
    fn towards(targets: &[Node], graph: &'a Graph, escapes: &Escapes) -> Option<Self> {
        // First come the nodes that reach a target before their function returns.
        let mut live = HashSet::new();
        graph.search(targets.to_vec(), Incoming, |_| false, &mut live);

        let escapes_reach_goal = escapes.entries.iter().any(|entry| live.contains(entry));
        if escapes_reach_goal && escapes.at_any_time {
            return None;
        }

        // Then come those that return to a live place. A function that escapes may return anywhere.
        let is_entry = |node: &Node| graph.exits.contains_key(node);
        let exit_of = |entry: &Node| graph.exits[entry];
        let mut exits: Vec<Node> = escapes.entries.iter().map(exit_of).collect();
        loop {
            graph.search(exits, Incoming, is_entry, &mut live);

            exits = (graph.calls.iter())
                .filter(|call| live.contains(&call.continuation))
                .map(|call| exit_of(&call.callee))
                .filter(|exit| !live.contains(exit))
                .collect();
            if exits.is_empty() {
                break;
            }
        }

        Some(Liveness {
            graph,
            live,
            escapes_reach_goal,
        })
    }
}
