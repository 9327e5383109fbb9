//! The kinds of findings that can lose coverage, by the names that users see.

pub const CONTAINER: &str = "container";
pub const DATA_MODEL: &str = "data-model";
pub const DROPPED: &str = "dropped-by-testcov";
pub const EMPTY_INPUT: &str = "empty-input";
pub const ENDING: &str = "ending";
pub const METADATA: &str = "metadata";
pub const REJECTED: &str = "rejected-by-testcov";
pub const SATURATED: &str = "saturated";
pub const SKIPPED: &str = "skipped";
pub const UNREADABLE: &str = "unreadable";
