//! Finds the keys of a task definition that mean nothing. BenchExec passes over them, so a typing
//! error can switch a verdict off.

use serde_norway::Value;

use crate::support::text::{nearest, quoted};
use crate::support::yaml;

/// A mapping of a definition, with the keys that it may have.
struct Section {
    /// The words with which a message says where the section is.
    place: &'static str,
    keys: &'static [&'static str],
}

const TOP: Section = Section {
    place: "at the top level",
    keys: &[
        "format_version",
        "input_files",
        "required_files",
        "properties",
        "options",
        "additional_information",
    ],
};
const PROPERTY: Section = Section {
    place: "in an entry of properties",
    keys: &["property_file", "expected_verdict", "subproperty"],
};
const OPTIONS: Section = Section {
    place: "in options",
    keys: &["language", "data_model", "witness"],
};

/// Returns the line of each unknown key in the text of a definition, with what to say of it.
pub fn unknown(text: &str) -> Vec<(u32, String)> {
    let Ok(document) = yaml::parse(text) else {
        return Vec::new();
    };

    let properties = document["properties"].as_sequence().into_iter().flatten();
    let mut mappings = vec![(&document, &TOP), (&document["options"], &OPTIONS)];
    mappings.extend(properties.map(|entry| (entry, &PROPERTY)));

    let mut findings = Vec::new();
    for (mapping, section) in mappings {
        let keys = mapping.as_mapping().into_iter().flat_map(|own| own.keys());
        for key in keys.filter_map(Value::as_str) {
            // The key `<<` merges another mapping in.
            if section.keys.contains(&key) || key == "<<" {
                continue;
            }

            let message = format!("the key `{}` {}", quoted(key), advice(key, section));
            findings.push((line_of_key(text, key), message));
        }
    }

    findings.sort_by_key(|&(line, _)| line);
    findings.dedup();
    findings
}

fn advice(key: &str, section: &Section) -> String {
    let sections = [TOP, PROPERTY, OPTIONS];
    if let Some(home) = sections.iter().find(|other| other.keys.contains(&key)) {
        return format!("belongs {}, not {}", home.place, section.place);
    }

    let nearest = nearest(key, section.keys);
    format!("is unknown; the nearest is `{nearest}`")
}

/// The first line on which a word stands as a key, in a block or between braces.
fn line_of_key(text: &str, key: &str) -> u32 {
    let has_key = |line: &str| {
        let before_comment = line.split('#').next().unwrap_or(line);
        before_comment.split(['{', ',']).any(|entry| {
            let name = entry.split_once(':').map(|(name, _)| name);
            name.is_some_and(|name| name.trim_matches([' ', '-', '"', '\'']) == key)
        })
    };

    let index = text.lines().position(has_key);
    index.map_or(1, |index| index as u32 + 1)
}
