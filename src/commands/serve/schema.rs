//! The JSON schema of the protocol.

use schemars::Schema;
use schemars::generate::SchemaSettings;

use super::answer::Line;
use super::request::{Keys, PROTOCOL};

pub fn schema() -> Schema {
    let mut of_requests = SchemaSettings::default().into_generator();
    let mut of_answers = SchemaSettings::default().for_serialize().into_generator();
    let lines = [
        of_requests.subschema_for::<Keys>(),
        of_answers.subschema_for::<Line>(),
    ];

    let mut definitions = of_requests.take_definitions(true);
    definitions.extend(of_answers.take_definitions(true));
    schemars::json_schema!({
        "$schema": of_answers.settings().meta_schema,
        "title": format!("suitecov serve, protocol {PROTOCOL}"),
        "description": "One line of the conversation: a request or an answer. Later releases may add requests, and keys to answers.",
        "anyOf": lines,
        "$defs": definitions,
    })
}
