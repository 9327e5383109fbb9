//! What a stored report keeps of the user's other files, so that its page can be written from it alone.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Parts of the program's headers and of the suite. Both are bounded, so anything may be absent.
#[derive(Debug, Default, Serialize, JsonSchema, Deserialize)]
#[serde(default)]
pub struct Excerpts {
    /// The text of each header that holds a goal, a mutant or the place of a test, by its path.
    pub headers: BTreeMap<String, String>,
    /// The first inputs of each test, as they are written, by the test's index.
    pub inputs: BTreeMap<usize, Vec<String>>,
}
