//! The graph itself, and which of its points dominate which.

use std::collections::{HashMap, HashSet};

use petgraph::Direction;
use petgraph::algo::dominators::{self, Dominators};
use petgraph::graph::{DiGraph, NodeIndex};

use super::point::Point;

pub(crate) type Node = NodeIndex<u32>;

/// A call of one of the program's own functions.
pub(crate) struct CallEdge {
    /// The entry of the function that is called.
    pub callee: Node,
    /// A node from which all that may follow the call can be reached.
    pub continuation: Node,
}

/// The control flow of all functions of a program.
#[derive(Default)]
pub(crate) struct Graph {
    /// A call has an edge into its callee and one to what follows it. No edge leads back from a
    /// callee to its callers.
    pub edges: DiGraph<(), ()>,
    /// The start of the program, which leads to `main`.
    pub root: Node,
    pub points: HashMap<Point, Node>,
    /// The points within statement expressions. What stands before them in their expression may
    /// still run after them.
    pub within_expressions: HashSet<Point>,
    /// The entry of each function, by its name.
    pub entries: HashMap<Vec<u8>, Node>,
    /// For the entry of each function, the node by which it returns.
    pub exits: HashMap<Node, Node>,
    pub calls: Vec<CallEdge>,
    /// The tokens that name the callees of `calls`.
    pub callee_tokens: HashSet<usize>,
    /// The calls through pointers and into libraries.
    pub unknown_calls: Vec<Node>,
    /// The node after each call of a name that is no function of the program, by that name's token.
    pub foreign_calls: HashMap<usize, Node>,
    /// The node after each call of one of the program's functions, by the token of the callee's name.
    pub own_calls: HashMap<usize, Node>,
    /// The statements that call `setjmp` or the like, to which control may come back.
    pub setjmps: Vec<Node>,
}

impl Graph {
    /// The entry of the function whose definition has its name at a token.
    pub fn entry(&self, name: usize) -> Node {
        self.points[&Point::Entry(name)]
    }

    /// Adds to `found` the nodes that edges in one direction lead to from `pending`. The search goes
    /// no further than a node that is found already, or that `is_end` holds for.
    pub fn search(
        &self,
        mut pending: Vec<Node>,
        direction: Direction,
        is_end: impl Fn(&Node) -> bool,
        found: &mut HashSet<Node>,
    ) {
        while let Some(node) = pending.pop() {
            if found.insert(node) && !is_end(&node) {
                pending.extend(self.edges.neighbors_directed(node, direction));
            }
        }
    }

    /// For each point, the index of the nearest of the others that every path to it passes.
    ///
    /// Where several points share a node, the first is the parent of the others.
    pub fn parents(&self, points: &[Point]) -> Vec<Option<usize>> {
        let nodes: Vec<Option<Node>> = points
            .iter()
            .map(|point| self.points.get(point).copied())
            .collect();

        let mut tree = DominatorTree {
            dominators: dominators::simple_fast(&self.edges, self.root),
            nearest: HashMap::new(),
        };
        for (index, node) in nodes.iter().enumerate() {
            if let Some(node) = node {
                tree.nearest.entry(*node).or_insert(Some(index));
            }
        }

        let mut parents = Vec::new();
        for (index, node) in nodes.into_iter().enumerate() {
            parents.push(node.and_then(|node| tree.parent(index, node)));
        }
        parents
    }
}

/// The dominators of a graph, with some points marked in them.
struct DominatorTree {
    dominators: Dominators<Node>,
    /// For a node, the index of the first point at or above it. Each climb adds the nodes that it
    /// passes, so that no path is climbed twice.
    nearest: HashMap<Node, Option<usize>>,
}

impl DominatorTree {
    /// The parent of the point that has this index and stands at this node.
    fn parent(&mut self, index: usize, node: Node) -> Option<usize> {
        let first_here = self.nearest[&node];
        if first_here != Some(index) {
            return first_here;
        }

        let mut passed = Vec::new();
        let mut above = self.dominators.immediate_dominator(node);
        while let Some(at) = above
            && !self.nearest.contains_key(&at)
        {
            passed.push(at);
            above = self.dominators.immediate_dominator(at);
        }

        let parent = above.and_then(|at| self.nearest[&at]);
        self.nearest
            .extend(passed.into_iter().map(|at| (at, parent)));
        parent
    }
}
