//! The two rules on dependencies. Each returns its breaches as sentences.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;

use crate::dependencies;
use crate::sources::{Files, ROOT_FILE};

/// The row of each top-level module in a table of layers, counted from the top.
pub type Layers = BTreeMap<String, usize>;

/// Reads the Markdown table whose first line starts with `heading`.
pub fn parse_layers(page: &str, heading: &str) -> Layers {
    let rows = page
        .lines()
        .skip_while(|line| !line.starts_with(heading))
        .take_while(|line| line.starts_with('|'))
        .skip(1);

    let mut layers = Layers::new();
    for (number, row) in rows.enumerate() {
        let first_cell = row.split('|').nth(1).unwrap();
        for name in first_cell.split('`').skip(1).step_by(2) {
            layers.insert(name.to_owned(), number);
        }
    }

    assert!(!layers.is_empty(), "no table starts with {heading}");
    layers
}

/// The table names exactly the top-level modules, and each uses only the rows below its own.
pub fn breaches_of_layers(files: &Files, layers: &Layers) -> Vec<String> {
    let library = files.keys().filter(|file| *file != ROOT_FILE);
    let modules: BTreeSet<&str> = library.map(|file| top_module(file)).collect();
    let listed: BTreeSet<&str> = layers.keys().map(String::as_str).collect();

    let mut breaches = Vec::new();
    for module in modules.difference(&listed) {
        breaches.push(format!("the table lacks {module}"));
    }
    for module in listed.difference(&modules) {
        breaches.push(format!("the table names {module}, which does not exist"));
    }

    for (dependency, path) in dependencies::find(files) {
        let user = top_module(&dependency.user);
        let used = top_module(&dependency.used);

        // The root has no row, and `None` sorts first, so it lies above everything.
        if user != used && layers.get(used) <= layers.get(user) {
            breaches.push(format!("{} uses {used} ({path})", dependency.user));
        }
    }
    breaches
}

/// No file depends on itself through others. A breach is one dependency that lies on a cycle.
pub fn breaches_of_acyclicity(files: &Files) -> Vec<String> {
    let dependencies = dependencies::find(files);

    let mut graph = DiGraph::<(), ()>::new();
    let nodes: BTreeMap<_, _> = files
        .keys()
        .map(|file| (file, graph.add_node(())))
        .collect();
    for dependency in dependencies.keys() {
        graph.add_edge(nodes[&dependency.user], nodes[&dependency.used], ());
    }

    let mut breaches = Vec::new();
    for component in tarjan_scc(&graph) {
        let is_member = |file| component.contains(&nodes[file]);
        for (dependency, path) in &dependencies {
            if is_member(&dependency.user) && is_member(&dependency.used) {
                let (user, used) = (&dependency.user, &dependency.used);
                breaches.push(format!("{user} -> {used} ({path})"));
            }
        }
    }
    breaches
}

fn top_module(file: &str) -> &str {
    file.split(['/', '.']).next().unwrap()
}
