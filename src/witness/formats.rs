//! Reads violation witnesses in GraphML and in YAML 2.0.

use std::collections::{HashMap, VecDeque};
use std::path::Path;

use roxmltree::Node;
use serde_norway::Value;

use super::constraint::Constraint;
use super::{Step, Witness};
use crate::support::error::{Context, Result};
use crate::support::files;
use crate::task::DataModel;

impl Witness {
    pub fn load(path: &Path) -> Result<Witness> {
        let text = files::read_text(path)?;
        if text.trim_start().starts_with('<') {
            graphml(text.trim_start())
        } else {
            yaml(&text)
        }
        .about(path)
    }

    fn new(
        steps: Vec<Step>,
        architecture: Option<&str>,
        specification: Option<&str>,
        hash: Option<&str>,
    ) -> Witness {
        let call = specification.and_then(|text| text.split_once("call(")?.1.split_once('('));
        Witness {
            steps,
            data_model: architecture.map(|text| {
                if text.contains("64") {
                    DataModel::Lp64
                } else {
                    DataModel::Ilp32
                }
            }),
            error_function: call
                .map(|(name, _)| name.trim().to_owned())
                .filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')),
            program_hash: hash.map(str::to_owned),
        }
    }
}

fn data<'a>(owner: Node<'a, '_>, key: &str) -> Option<&'a str> {
    owner
        .children()
        .find(|child| child.attribute("key") == Some(key))?
        .text()
        .map(str::trim)
}

fn graphml(text: &str) -> Result<Witness, String> {
    let document = roxmltree::Document::parse(text).map_err(|cause| cause.to_string())?;
    let graph = document
        .descendants()
        .find(|node| node.has_tag_name("graph"))
        .ok_or("is not a witness: it has no <graph>")?;
    if data(graph, "witness-type") == Some("correctness_witness") {
        return Err("is a correctness witness, which holds no test".to_owned());
    }
    let nodes_that_are = |kind| -> Vec<&str> {
        graph
            .children()
            .filter(|node| data(*node, kind) == Some("true"))
            .filter_map(|node| node.attribute("id"))
            .collect()
    };
    let (violations, sinks) = (nodes_that_are("violation"), nodes_that_are("sink"));
    let mut leaving: HashMap<&str, Vec<Node>> = HashMap::new();
    for edge in graph.children().filter(|node| node.has_tag_name("edge")) {
        leaving
            .entry(edge.attribute("source").unwrap_or(""))
            .or_default()
            .push(edge);
    }

    // The shortest way from the entry to a violation that avoids the sinks.
    let entry = *nodes_that_are("entry").first().ok_or("has no entry node")?;
    let (mut arrival, mut open) = (HashMap::from([(entry, None)]), VecDeque::from([entry]));
    let end = loop {
        let node = open
            .pop_front()
            .ok_or("has no path from its entry to a violation node")?;
        if violations.contains(&node) {
            break node;
        }
        for edge in leaving.get(node).into_iter().flatten() {
            if let Some(target) = edge
                .attribute("target")
                .filter(|target| !sinks.contains(target) && !arrival.contains_key(target))
            {
                arrival.insert(target, Some(*edge));
                open.push_back(target);
            }
        }
    };
    let path = std::iter::successors(arrival[end], |edge| arrival[edge.attribute("source")?]);
    let step = |edge: Node| {
        let line = |key| data(edge, key)?.parse::<u32>().ok();
        Step {
            lines: line("startline")
                .or(line("endline"))
                .map(|first| (first, line("endline").unwrap_or(first))),
            is_before: false,
            function: data(edge, "assumption.resultfunction")
                .map(|name| name.trim_end_matches("()").to_owned()),
            constraints: Constraint::parse_all(data(edge, "assumption").unwrap_or("")),
        }
    };
    let mut steps: Vec<Step> = path.map(step).collect();
    steps.reverse();
    Ok(Witness::new(
        steps,
        data(graph, "architecture"),
        data(graph, "specification"),
        data(graph, "programhash"),
    ))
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
        .map(|item| &item["waypoint"]);
    let step = |waypoint: &Value| Step {
        lines: waypoint["location"]["line"]
            .as_u64()
            .map(|line| (line as u32, line as u32)),
        is_before: waypoint["type"] == "assumption",
        function: None,
        constraints: Constraint::parse_all(waypoint["constraint"]["value"].as_str().unwrap_or("")),
    };
    let (steps, task) = (
        waypoints
            .filter(|waypoint| waypoint["action"] != "avoid")
            .map(step)
            .collect(),
        &entry["metadata"]["task"],
    );
    let hash = task["input_file_hashes"]
        .as_mapping()
        .and_then(|hashes| hashes.values().next()?.as_str());
    Ok(Witness::new(
        steps,
        task["data_model"].as_str(),
        task["specification"].as_str(),
        hash,
    ))
}
