//! The shape of a witness: paths from an entry to a violation, which may part, meet and go round.

use std::collections::{HashSet, VecDeque};
use std::sync::OnceLock;

pub const ENTRY: usize = 0;
/// No more labels than this are looked at beyond a node, which keeps the work for each node bounded.
const MOST_AHEAD: usize = 256;

#[derive(Debug)]
pub struct Automaton<L> {
    nodes: Vec<WitnessNode<L>>,
}

#[derive(Debug)]
struct WitnessNode<L> {
    edges: Vec<Edge<L>>,
    is_violation: bool,
    ahead: OnceLock<Ahead>,
}

#[derive(Debug)]
pub struct Edge<L> {
    /// An edge without a label may be taken at any time.
    pub label: Option<L>,
    pub to: usize,
}

/// What a node leads to by edges without a label.
#[derive(Debug, Default)]
struct Ahead {
    /// Each edge with a label, by its node and its place there, from the nearest.
    edges: Vec<(usize, usize)>,
    may_end: bool,
}

impl<L> Default for Automaton<L> {
    fn default() -> Self {
        let mut automaton = Automaton { nodes: Vec::new() };
        automaton.add_node(false);
        automaton
    }
}

impl<L> Automaton<L> {
    pub fn add_node(&mut self, is_violation: bool) -> usize {
        self.nodes.push(WitnessNode {
            edges: Vec::new(),
            is_violation,
            ahead: OnceLock::new(),
        });
        self.nodes.len() - 1
    }

    pub fn add_edge(&mut self, from: usize, label: Option<L>, to: usize) {
        self.nodes[from].edges.push(Edge { label, to });
    }

    /// The same nodes, for edges with other labels.
    pub fn without_edges<M>(&self) -> Automaton<M> {
        let mut other = Automaton { nodes: Vec::new() };
        for node in &self.nodes {
            other.add_node(node.is_violation);
        }
        other
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn leaving(&self, node: usize) -> &[Edge<L>] {
        &self.nodes[node].edges
    }

    /// Each edge, after the node that it leaves.
    pub fn edges(&self) -> impl Iterator<Item = (usize, &Edge<L>)> {
        let nodes = self.nodes.iter().enumerate();
        nodes.flat_map(|(from, node)| node.edges.iter().map(move |edge| (from, edge)))
    }

    /// The labels that may come next at a node, each with the node after it.
    pub fn next(&self, node: usize) -> impl Iterator<Item = (&L, usize)> + Clone {
        self.ahead(node).edges.iter().filter_map(|&(from, nth)| {
            let edge = &self.nodes[from].edges[nth];
            Some((edge.label.as_ref()?, edge.to))
        })
    }

    /// Whether a violation may come next at a node, with no label before it.
    pub fn may_end(&self, node: usize) -> bool {
        self.ahead(node).may_end
    }

    fn ahead(&self, start: usize) -> &Ahead {
        self.nodes[start].ahead.get_or_init(|| {
            let mut ahead = Ahead::default();
            let (mut open, mut seen) = (VecDeque::from([start]), HashSet::from([start]));

            while let Some(node) = open.pop_front().filter(|_| ahead.edges.len() < MOST_AHEAD) {
                ahead.may_end |= self.nodes[node].is_violation;
                for (nth, edge) in self.leaving(node).iter().enumerate() {
                    match edge.label {
                        Some(_) => ahead.edges.push((node, nth)),
                        None if seen.insert(edge.to) => open.push_back(edge.to),
                        None => {}
                    }
                }
            }
            ahead
        })
    }

    /// For each node, the fewest edges that lead to it from the entry.
    pub fn depths(&self) -> Vec<Option<usize>> {
        let successors = |node| self.leaving(node).iter().map(|edge| edge.to);
        distances(self.nodes.len(), vec![ENTRY], successors)
    }
}

/// For each of `count` nodes, the fewest steps to it from any of the `starts`.
pub fn distances<I: Iterator<Item = usize>>(
    count: usize,
    starts: Vec<usize>,
    successors: impl Fn(usize) -> I,
) -> Vec<Option<usize>> {
    let mut distances = vec![None; count];
    let mut open = VecDeque::from_iter(starts.into_iter().map(|start| (start, 0)));

    while let Some((node, distance)) = open.pop_front() {
        if distances[node].is_none() {
            distances[node] = Some(distance);
            open.extend(successors(node).map(|next| (next, distance + 1)));
        }
    }
    distances
}
