//! Reads violation witnesses in GraphML.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::str::FromStr;

use model::support::xml_tree;
use roxmltree::{Document, Node};

use super::automaton::{self, Automaton, ENTRY};
use super::constraint::Constraint;
use super::path::{self, Branching, Timing, Waypoint, Witness, WitnessPlace};

/// Gives `None` for a correctness witness.
pub fn parse(text: &str) -> Result<Option<Witness>, String> {
    let document = xml_tree::parse(text)?;
    let keys = KeyDefaults::of(&document);

    let graph = document
        .descendants()
        .find(|node| node.has_tag_name("graph"));
    let graph = graph.ok_or("is not a witness: it has no <graph>")?;
    let is_of_correctness = match keys.data(graph, "witness-type") {
        Some(kind) => kind == "correctness_witness",
        // CBMC does not say which kind its witness is.
        None => keys.nodes_that_are(graph, "violation").is_empty(),
    };
    if is_of_correctness {
        return Ok(None);
    }

    Ok(Some(Witness {
        paths: paths_to_violations(graph, &keys)?,
        data_model: keys.data(graph, "architecture").map(path::data_model),
        error_function: (keys.data(graph, "specification")).and_then(path::error_function),
        program_hash: keys.data(graph, "programhash").map(str::to_owned),
    }))
}

/// The default of each key that has one in the header.
struct KeyDefaults<'a>(HashMap<&'a str, &'a str>);

impl<'a> KeyDefaults<'a> {
    fn of(document: &'a Document) -> KeyDefaults<'a> {
        let with_default = |key: Node<'a, '_>| {
            let default = key.children().find(|child| child.has_tag_name("default"))?;
            Some((key.attribute("id")?, default.text()?.trim()))
        };
        let children = document.root_element().children();
        let keys = children.filter(|node| node.has_tag_name("key"));
        KeyDefaults(keys.filter_map(with_default).collect())
    }

    /// The text of an element's `<data>` with this key.
    fn data(&self, owner: Node<'a, '_>, key: &str) -> Option<&'a str> {
        let mut children = owner.children();
        match children.find(|child| child.attribute("key") == Some(key)) {
            Some(element) => element.text().map(str::trim),
            None => self.0.get(key).copied(),
        }
    }

    /// The ids of the nodes that have a flag set, such as `entry`.
    fn nodes_that_are(&self, graph: Node<'a, '_>, flag: &str) -> Vec<&'a str> {
        let is_true = |value: &str| value.eq_ignore_ascii_case("true") || value == "1";
        let nodes = graph.children().filter(|child| child.has_tag_name("node"));
        let flagged = nodes.filter(|&node| self.data(node, flag).is_some_and(is_true));
        flagged.filter_map(|node| node.attribute("id")).collect()
    }

    /// The range between two numbers of an edge. If one is missing, the other stands for both.
    fn range<T: FromStr + Copy>(
        &self,
        edge: Node<'a, '_>,
        keys: [&str; 2],
    ) -> Option<RangeInclusive<T>> {
        let [first, last] = keys.map(|key| self.data(edge, key)?.parse::<T>().ok());
        Some(first.or(last)?..=last.or(first)?)
    }

    fn step(&self, edge: Node<'a, '_>, is_avoided: bool) -> Waypoint {
        let data = |key| self.data(edge, key);
        let branch = match data("control") {
            Some("condition-true") => Some(Branching::Operand(true)),
            Some("condition-false") => Some(Branching::Operand(false)),
            _ => None,
        };
        let callee = data("assumption.resultfunction").map(|name| name.trim_end_matches("()"));
        let returns = data("returnFromFunction").or(data("returnFrom")).is_some();

        Waypoint {
            place: WitnessPlace {
                lines: self.range(edge, ["startline", "endline"]),
                column: None,
                offsets: self.range(edge, ["startoffset", "endoffset"]),
            },
            timing: if returns {
                Timing::AtReturn
            } else {
                Timing::After
            },
            scope: data("assumption.scope").map(str::to_owned),
            callee: callee.map(str::to_owned),
            alternatives: Constraint::alternatives(data("assumption").unwrap_or(""), !is_avoided),
            branch,
            is_avoided,
        }
    }
}

/// All ways from the entry to a violation. At each node, the shortest comes first.
fn paths_to_violations<'a>(
    graph: Node<'a, '_>,
    keys: &KeyDefaults<'a>,
) -> Result<Automaton<Waypoint>, String> {
    let [violations, sinks]: [HashSet<&str>; 2] =
        ["violation", "sink"].map(|flag| HashSet::from_iter(keys.nodes_that_are(graph, flag)));
    let entries = keys.nodes_that_are(graph, "entry");
    let entry = *entries.first().ok_or("has no entry node")?;

    let mut paths = Automaton::default();
    let mut numbers = HashMap::new();
    let mut number =
        |id| *(numbers.entry(id)).or_insert_with(|| paths.add_node(violations.contains(id)));

    let start = number(entry);
    let mut edges = Vec::new();
    for edge in graph.children().filter(|child| child.has_tag_name("edge")) {
        if let (Some(from), Some(to)) = (edge.attribute("source"), edge.attribute("target"))
            && !sinks.contains(from)
        {
            edges.push((number(from), edge, number(to)));
        }
    }

    let mut sources = vec![Vec::new(); paths.node_count()];
    for &(from, _, to) in &edges {
        sources[to].push(from);
    }
    let ends = violations
        .difference(&sinks)
        .filter_map(|id| numbers.get(id).copied());
    let to_go = automaton::distances(sources.len(), ends.collect(), |node| {
        sources[node].iter().copied()
    });
    if to_go[start].is_none() {
        return Err("has no path from its entry to a violation node".to_owned());
    }

    // An edge that leads nowhere says what to avoid, unless another edge says what to do at its line.
    edges.retain(|&(from, ..)| to_go[from].is_some());
    edges.sort_by_key(|&(.., to)| to_go[to].unwrap_or(usize::MAX));
    let mut spoken_of = HashSet::new();
    paths.add_edge(ENTRY, None, start);
    for (from, edge, to) in edges {
        let step = keys.step(edge, to_go[to].is_none());
        let line = (from, step.place.lines.as_ref().map(|lines| *lines.start()));

        if !step.is_avoided {
            spoken_of.insert(line);
            paths.add_edge(from, Some(step), to);
        } else if !spoken_of.contains(&line) {
            paths.add_edge(from, Some(step), from);
        }
    }
    Ok(paths)
}
