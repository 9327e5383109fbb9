//! Reads violation witnesses in YAML 2.0.

use model::support::yaml;
use serde_json::Value;

use super::constraint::Constraint;
use super::expression::{self, Constant};
use super::path::{self, Branching, Waypoint, Witness, WitnessPlace};

pub fn parse(text: &str) -> Result<Witness, String> {
    let document: Value = yaml::parse(text).map_err(|cause| yaml::explain(&cause))?;
    let mut entries = document.as_array().into_iter().flatten();
    let entry = entries
        .find(|entry| entry["entry_type"] == "violation_sequence")
        .ok_or("is not a violation witness: it has no violation_sequence; give the program first, and then its witness")?;
    let segments = entry["content"]
        .as_array()
        .ok_or("has no `content`; the format version must be 2.0 or later")?;

    let items = segments
        .iter()
        .filter_map(|segment| segment["segment"].as_array());
    let waypoints = items.flatten().map(|item| &item["waypoint"]);

    let task = &entry["metadata"]["task"];
    let hashes = task["input_file_hashes"].as_object();
    let first_hash = hashes.and_then(|hashes| hashes.values().next()?.as_str());

    Ok(Witness {
        steps: waypoints.map(step_of_waypoint).collect(),
        data_model: task["data_model"].as_str().map(path::data_model),
        error_function: task["specification"]
            .as_str()
            .and_then(path::error_function),
        program_hash: first_hash.map(str::to_owned),
    })
}

fn step_of_waypoint(waypoint: &Value) -> Waypoint {
    let (location, value) = (&waypoint["location"], &waypoint["constraint"]["value"]);
    let number = |key| match &location[key] {
        Value::String(quoted) => quoted.trim().parse().ok(),
        value => u32::try_from(value.as_u64()?).ok(),
    };

    let mut step = Waypoint {
        place: WitnessPlace {
            lines: number("line").map(|line| line..=line),
            column: number("column"),
            offsets: None,
        },
        scope: location["function"].as_str().map(str::to_owned),
        is_avoided: waypoint["action"] == "avoid",
        ..Waypoint::default()
    };

    if waypoint["type"] == "branching" {
        step.branch = branch_of(value);
    } else {
        step.constraints = Constraint::parse_all(value.as_str().unwrap_or(""));
    }
    step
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
