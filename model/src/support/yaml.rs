//! Reads YAML, unless it would cost far more time or memory than its size suggests.

use serde::de::DeserializeOwned;
use serde_saphyr::{Error, Location, UserMessageFormatter, budget, options};

/// The values, and the bytes of text, that aliases may add to a document.
const MOST_GROWTH: usize = 256 << 10;

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let most = 2 * text.len() + MOST_GROWTH;
    let options = options! {
        budget: budget! {
            max_events: most,
            max_nodes: most,
            max_total_scalar_bytes: most,
            enforce_alias_anchor_ratio: false,
        },
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options)
}

/// Says why a text was refused.
pub fn explain(error: &Error) -> String {
    let words = error.render_with_formatter(&UserMessageFormatter);
    match error {
        Error::Budget { .. }
        | Error::AliasError { .. }
        | Error::AliasReplayLimitExceeded { .. } => {
            format!("is past the limit on nesting or on growth through aliases: {words}")
        }
        _ => words,
    }
}

/// The line of a location, from 1.
pub fn line(location: Location) -> u32 {
    location.line() as u32
}
