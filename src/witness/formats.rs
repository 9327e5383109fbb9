//! Reads violation witnesses in GraphML and in YAML 2.0.

use std::collections::{HashMap, VecDeque};
use std::path::Path;

use roxmltree::Node;
use serde_norway::Value;

use super::constraint::Constraint;
use crate::support::error::{Context, Result};
use crate::support::files;
use crate::task::DataModel;

/// What one step of a witness says.
#[derive(Debug)]
pub(super) struct Step {
    /// The first and the last line of its statement.
    pub lines: Option<(u32, u32)>,
    /// The constraints hold before the statement, not after it.
    pub is_before: bool,
    /// The function that `\result` stands for.
    pub function: Option<String>,
    pub constraints: Vec<Constraint>,
}

/// A verifier's path to a violation.
#[derive(Debug)]
pub struct Witness {
    pub(super) steps: Vec<Step>,
    pub data_model: Option<DataModel>,
    /// The function that its property says is never called.
    pub error_function: Option<String>,
    pub program_hash: Option<String>,
}

impl Witness {
    pub fn load(path: &Path) -> Result<Witness> {
        let text = files::read_text(path)?;
        let is_xml = text.trim_start().starts_with('<');

        let witness = if is_xml {
            graphml(text.trim_start())
        } else {
            yaml(&text)
        };
        witness.about(path)
    }
}

fn data_model(architecture: &str) -> DataModel {
    if architecture.contains("64") {
        DataModel::Lp64
    } else {
        DataModel::Ilp32
    }
}

/// The name in a specification's `call(name())`.
fn error_function(specification: &str) -> Option<String> {
    let (_, call) = specification.split_once("call(")?;
    let name = call.split_once('(')?.0.trim();

    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| name.to_owned())
}

/// The text of a GraphML element's `<data>` with this key.
fn data<'a>(owner: Node<'a, '_>, key: &str) -> Option<&'a str> {
    let element = owner
        .children()
        .find(|child| child.attribute("key") == Some(key))?;
    element.text().map(str::trim)
}

fn graphml(text: &str) -> Result<Witness, String> {
    let document = roxmltree::Document::parse(text).map_err(|cause| cause.to_string())?;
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
        data_model: data(graph, "architecture").map(data_model),
        error_function: data(graph, "specification").and_then(error_function),
        program_hash: data(graph, "programhash").map(str::to_owned),
    })
}

/// The edges of the shortest way from the entry to a violation that avoids the sinks.
fn path_to_violation<'a, 'text>(graph: Node<'a, 'text>) -> Result<Vec<Node<'a, 'text>>, String> {
    let nodes_that_are = |kind| -> Vec<&str> {
        let nodes = graph
            .children()
            .filter(|node| data(*node, kind) == Some("true"));
        nodes.filter_map(|node| node.attribute("id")).collect()
    };
    let (violations, sinks) = (nodes_that_are("violation"), nodes_that_are("sink"));
    let entry = *nodes_that_are("entry").first().ok_or("has no entry node")?;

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
        if violations.contains(&node) {
            break node;
        }

        for &edge in leaving.get(node).into_iter().flatten() {
            if let Some(target) = edge.attribute("target")
                && !sinks.contains(&target)
                && !reached_by.contains_key(target)
            {
                reached_by.insert(target, Some(edge));
                open.push_back(target);
            }
        }
    };

    let edge_before = |edge: &Node| reached_by[edge.attribute("source")?];
    let mut path: Vec<Node> = std::iter::successors(reached_by[end], edge_before).collect();
    path.reverse();
    Ok(path)
}

fn step_of_edge(edge: Node) -> Step {
    let line = |key| data(edge, key)?.parse::<u32>().ok();
    let (first, last) = (line("startline"), line("endline"));
    let function = data(edge, "assumption.resultfunction");

    Step {
        lines: first.or(last).zip(last.or(first)),
        is_before: false,
        function: function.map(|name| name.trim_end_matches("()").to_owned()),
        constraints: Constraint::parse_all(data(edge, "assumption").unwrap_or("")),
    }
}

fn yaml(text: &str) -> Result<Witness, String> {
    let document: Value = serde_norway::from_str(text).map_err(|cause| cause.to_string())?;
    let mut entries = document.as_sequence().into_iter().flatten();
    let entry = entries
        .find(|entry| entry["entry_type"] == "violation_sequence")
        .ok_or("is not a violation witness: it has no violation_sequence")?;
    let segments = entry["content"]
        .as_sequence()
        .ok_or("has no `content`; the format version must be 2.0 or later")?;

    let waypoints = segments
        .iter()
        .filter_map(|segment| segment["segment"].as_sequence())
        .flatten()
        .map(|item| &item["waypoint"])
        .filter(|waypoint| waypoint["action"] != "avoid");

    let task = &entry["metadata"]["task"];
    let hashes = task["input_file_hashes"].as_mapping();
    let first_hash = hashes.and_then(|hashes| hashes.values().next()?.as_str());

    Ok(Witness {
        steps: waypoints.map(step_of_waypoint).collect(),
        data_model: task["data_model"].as_str().map(data_model),
        error_function: task["specification"].as_str().and_then(error_function),
        program_hash: first_hash.map(str::to_owned),
    })
}

fn step_of_waypoint(waypoint: &Value) -> Step {
    let line = waypoint["location"]["line"].as_u64();

    Step {
        lines: line.map(|line| (line as u32, line as u32)),
        is_before: waypoint["type"] == "assumption",
        function: None,
        constraints: Constraint::parse_all(waypoint["constraint"]["value"].as_str().unwrap_or("")),
    }
}
