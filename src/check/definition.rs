//! Checks that a task definition and its properties agree with themselves.

use std::path::PathBuf;

use instrument::Criterion;

use super::{Finding, cause, finding};
use crate::support::files;
use crate::task::definition::Definition;
use crate::task::property;

/// What a definition says of its program. Each fact comes with its line.
#[derive(Default)]
pub struct Promises {
    pub path: PathBuf,
    pub coverage: Vec<(Criterion, u32)>,
    /// The expected verdict.
    pub unreach_call: Option<(bool, u32)>,
}

pub fn check(definition: &Definition, findings: &mut Vec<Finding>) -> Promises {
    let path = &definition.path;
    let mut reject =
        |line, kind, message: String| findings.push(finding(path, line, kind, message));
    let version = definition
        .format_version
        .as_ref()
        .and_then(|version| version.as_str());
    if !matches!(version, Some("0.1" | "1.0" | "2.0" | "2.1")) {
        reject(
            definition.line_of("format_version"),
            "definition",
            "format_version must be a string such as '2.0'".to_owned(),
        );
    }
    if version.is_some_and(|version| version.starts_with('2'))
        && (definition.data_model.is_none() || definition.language.is_none())
    {
        reject(
            definition.line_of("options"),
            "definition",
            "options must give language and data_model".to_owned(),
        );
    }

    let mut promises = Promises {
        path: path.clone(),
        ..Promises::default()
    };
    let (mut seen, mut diverges) = (Vec::new(), false);
    for own in &definition.properties {
        let (name, line) = (&own.property_file, definition.line_of(&own.property_file));
        let text = match definition
            .property_file(own)
            .and_then(|file| files::read_text(&file))
        {
            Ok(text) => text,
            Err(error) => {
                reject(line, "property", cause(&error, path));
                continue;
            }
        };
        let packed: String = text.split_whitespace().collect();
        if seen.contains(&packed) {
            reject(
                line,
                "property",
                format!("has the property of {name} twice"),
            );
        }
        match (property::parse(&text), own.expected_verdict) {
            (Some(criterion), verdict) => {
                if verdict.is_some() {
                    reject(
                        line,
                        "property",
                        format!("{name} is a coverage property, which has no expected_verdict"),
                    );
                }
                promises.coverage.push((criterion, line));
            }
            (None, _) if !packed.contains("CHECK(") => reject(
                line,
                "property",
                format!("{name} holds neither a COVER nor a CHECK property"),
            ),
            (None, Some(verdict)) if packed.contains("LTL(G!call(reach_error()))") => {
                promises.unreach_call = Some((verdict, line))
            }
            (None, Some(false)) if packed.contains("LTL(Fend)") => diverges = true,
            _ => {}
        }
        seen.push(packed);
    }
    // Nothing can be said about what an unreadable property would have stated.
    let all_read = seen.len() == definition.properties.len();
    for (criterion, line) in &promises.coverage {
        if *criterion == super::criteria()[1]
            && promises.unreach_call.map_or(all_read, |(holds, _)| holds)
        {
            reject(
                *line,
                "property",
                "coverage-error-call needs unreach-call with the expected verdict false".to_owned(),
            );
        }
        if *criterion == Criterion::Branches && diverges {
            reject(
                *line,
                "property",
                "coverage-branches is not for a task whose termination verdict is false".to_owned(),
            );
        }
    }
    promises
}
