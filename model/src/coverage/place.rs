//! Where in the program a test ended.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The line of the program's own source that a test was at when a signal, an abort or a limit ended it.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema, Deserialize,
)]
pub struct Place {
    /// The path of the program, or of one of its headers.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The function that holds the line.
    pub function: String,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{} in {}", self.file, self.line, self.function)
    }
}
