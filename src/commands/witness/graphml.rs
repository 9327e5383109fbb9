//! Reads violation witnesses in GraphML.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::RangeInclusive;
use std::str::FromStr;

use model::support::xml_tree;
use roxmltree::Node;

use super::constraint::Constraint;
use super::path::{self, Branching, Waypoint, Witness, WitnessPlace};

pub fn parse(text: &str) -> Result<Witness, String> {
    let document = xml_tree::parse(text)?;

    let graph = document
        .descendants()
        .find(|node| node.has_tag_name("graph"));
    let graph = graph.ok_or("is not a witness: it has no <graph>")?;
    if data(graph, "witness-type") == Some("correctness_witness") {
        return Err("is a correctness witness, which holds no test".to_owned());
    }

    Ok(Witness {
        steps: path_to_violation(graph)?
            .into_iter()
            .map(step_of_edge)
            .collect(),
        data_model: data(graph, "architecture").map(path::data_model),
        error_function: data(graph, "specification").and_then(path::error_function),
        program_hash: data(graph, "programhash").map(str::to_owned),
    })
}

/// The text of an element's `<data>` with this key.
fn data<'a>(owner: Node<'a, '_>, key: &str) -> Option<&'a str> {
    let element = owner
        .children()
        .find(|child| child.attribute("key") == Some(key))?;
    element.text().map(str::trim)
}

/// The edges of the shortest way from the entry to a violation that avoids the sinks.
fn path_to_violation<'a, 'text>(graph: Node<'a, 'text>) -> Result<Vec<Node<'a, 'text>>, String> {
    let nodes_that_are = |kind| {
        let nodes = graph.children().filter(move |node| {
            data(*node, kind).is_some_and(|value| value.eq_ignore_ascii_case("true"))
        });
        nodes.filter_map(|node| node.attribute("id"))
    };
    let violations: HashSet<&str> = nodes_that_are("violation").collect();
    let sinks: HashSet<&str> = nodes_that_are("sink").collect();
    let entry = nodes_that_are("entry").next().ok_or("has no entry node")?;

    let mut leaving: HashMap<&str, Vec<Node>> = HashMap::new();
    for edge in graph.children().filter(|node| node.has_tag_name("edge")) {
        let source = edge.attribute("source").unwrap_or("");
        leaving.entry(source).or_default().push(edge);
    }

    // Search breadth first, and note the edge by which each node is first reached.
    let mut reached_by = HashMap::from([(entry, None)]);
    let mut open = VecDeque::from([entry]);
    let end = loop {
        let node = open
            .pop_front()
            .ok_or("has no path from its entry to a violation node")?;
        if violations.contains(node) {
            break node;
        }

        for &edge in leaving.get(node).into_iter().flatten() {
            if let Some(target) = edge.attribute("target")
                && !sinks.contains(target)
                && !reached_by.contains_key(target)
            {
                reached_by.insert(target, Some(edge));
                open.push_back(target);
            }
        }
    };

    let edge_before = |edge: &Node| *reached_by.get(edge.attribute("source")?)?;
    let mut path: Vec<Node> = std::iter::successors(reached_by[end], edge_before).collect();
    path.reverse();
    Ok(path)
}

fn step_of_edge(edge: Node) -> Waypoint {
    let branch = match data(edge, "control") {
        Some("condition-true") => Some(Branching::Operand(true)),
        Some("condition-false") => Some(Branching::Operand(false)),
        _ => None,
    };
    let callee = data(edge, "assumption.resultfunction").map(|name| name.trim_end_matches("()"));

    Waypoint {
        place: WitnessPlace {
            lines: range(edge, "startline", "endline"),
            column: None,
            offsets: range(edge, "startoffset", "endoffset"),
        },
        scope: data(edge, "assumption.scope").map(str::to_owned),
        callee: callee.map(str::to_owned),
        constraints: Constraint::parse_all(data(edge, "assumption").unwrap_or("")),
        branch,
        is_avoided: false,
    }
}

/// The range between two numbers of an edge. If one is missing, the other stands for both.
fn range<T: FromStr + Copy>(edge: Node, first: &str, last: &str) -> Option<RangeInclusive<T>> {
    let [first, last] = [first, last].map(|key| data(edge, key)?.parse::<T>().ok());
    Some(first.or(last)?..=last.or(first)?)
}
