//! The levels of isolation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumMessage, VariantArray};

/// How tests are kept from the host, from the weakest level to the strongest.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    JsonSchema,
    Deserialize,
    Display,
    EnumMessage,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "kebab-case")]
pub enum Isolation {
    /// Limits on time and memory only
    None,
    /// A system-call filter: no network, no writes, no signals to others
    Seccomp,
    /// The filter, and Landlock to hide the user's files
    Landlock,
    /// The filter, and a private file system, process table and network
    Namespaces,
}

impl Isolation {
    /// Returns the next weaker level.
    pub fn weaker(self) -> Option<Isolation> {
        match self {
            Isolation::Namespaces => Some(Isolation::Landlock),
            Isolation::Landlock => Some(Isolation::Seccomp),
            Isolation::Seccomp => Some(Isolation::None),
            Isolation::None => None,
        }
    }

    /// Says which guarantees this level cannot give.
    pub fn lacks(self) -> Option<&'static str> {
        match self {
            Isolation::Namespaces | Isolation::Landlock => None,
            Isolation::Seccomp => Some("tests can read any file that you can, and can write none"),
            Isolation::None => Some("tests can use the network, your files and your processes"),
        }
    }
}
