//! Reads violation witnesses in YAML 2.0 and later.

use model::support::yaml;
use serde_json::Value;

use super::automaton::{Automaton, ENTRY};
use super::constraint::Constraint;
use super::expression::{self, Constant};
use super::path::{self, Branching, Timing, Waypoint, Witness, WitnessPlace};

/// Gives `None` for a correctness witness.
pub fn parse(text: &str) -> Result<Option<Witness>, String> {
    let document: Value = yaml::parse(text).map_err(|cause| yaml::explain(&cause))?;
    let entries_of = |kind: &str| {
        let entries = document.as_array().into_iter().flatten();
        Vec::from_iter(entries.filter(|entry| entry["entry_type"] == kind))
    };
    let sequences = entries_of("violation_sequence");
    if sequences.is_empty() && !entries_of("invariant_set").is_empty() {
        return Ok(None);
    }
    let entry = sequences.first()
        .ok_or("is not a violation witness: it has no violation_sequence; give the program first, and then its witness")?;

    let mut paths = Automaton::default();
    for sequence in &sequences {
        let segments = sequence["content"]
            .as_array()
            .ok_or("has no `content`; the format version must be 2.0 or later")?;
        add_path(segments, &mut paths);
    }

    let task = &entry["metadata"]["task"];
    let hashes = task["input_file_hashes"].as_object();
    let first_hash = hashes.and_then(|hashes| hashes.values().next()?.as_str());

    Ok(Some(Witness {
        paths,
        data_model: task["data_model"].as_str().map(path::data_model),
        error_function: task["specification"]
            .as_str()
            .and_then(path::error_function),
        program_hash: first_hash.map(str::to_owned),
    }))
}

/// The waypoints to avoid hold until their segment's other waypoint has been passed.
fn add_path(segments: &[Value], paths: &mut Automaton<Waypoint>) {
    let mut node = paths.add_node(false);
    paths.add_edge(ENTRY, None, node);

    for items in segments
        .iter()
        .filter_map(|segment| segment["segment"].as_array())
    {
        let steps = items.iter().map(|item| step_of_waypoint(&item["waypoint"]));
        let (avoided, followed): (Vec<_>, Vec<_>) = steps.partition(|step| step.is_avoided);

        for step in avoided.into_iter().chain(followed) {
            let next = if step.is_avoided {
                node
            } else {
                paths.add_node(false)
            };
            paths.add_edge(node, Some(step), next);
            node = next;
        }
    }

    let violation = paths.add_node(true);
    paths.add_edge(node, None, violation);
}

fn step_of_waypoint(waypoint: &Value) -> Waypoint {
    let (location, value) = (&waypoint["location"], &waypoint["constraint"]["value"]);
    let number = |key| match &location[key] {
        Value::String(quoted) => quoted.trim().parse().ok(),
        value => u32::try_from(value.as_u64()?).ok(),
    };

    let (kind, is_avoided) = (waypoint["type"].as_str(), waypoint["action"] == "avoid");
    let is_branching = kind == Some("branching");
    let constraint = value.as_str().filter(|_| !is_branching).unwrap_or("");

    Waypoint {
        place: WitnessPlace {
            lines: number("line").map(|line| line..=line),
            column: number("column"),
            offsets: None,
        },
        timing: match kind {
            Some("assumption") => Timing::Before,
            Some("function_return") => Timing::AtReturn,
            _ => Timing::After,
        },
        scope: location["function"].as_str().map(str::to_owned),
        callee: None,
        alternatives: Constraint::alternatives(constraint, !is_avoided),
        branch: branch_of(value).filter(|_| is_branching),
        is_avoided,
    }
}

/// The outcome of a condition is a truth value, and that of a `switch` a number or `default`.
fn branch_of(value: &Value) -> Option<Branching> {
    let text = match value {
        Value::Bool(outcome) => outcome.to_string(),
        Value::Number(number) => number.to_string(),
        _ => value.as_str()?.trim().to_lowercase(),
    };

    Some(match text.as_str() {
        "true" => Branching::Whole(true),
        "false" => Branching::Whole(false),
        "default" => Branching::Label(None),
        _ => Branching::Label(Some(Constant::of(&expression::tokens(
            value.as_str().unwrap_or(&text),
        ))?)),
    })
}
