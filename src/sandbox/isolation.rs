//! The levels of isolation.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How tests are kept from the host, from the weakest level to the strongest.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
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

/// Whether the validator answers the calls that the filter cannot decide on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Supervision {
    Supervised,
    /// The kernel gives no seccomp listener: gVisor has none, and in WSL 2 and some containers
    /// the only one is taken. The filter then refuses what it would have asked about.
    FilterAlone,
}

impl fmt::Display for Isolation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Isolation {
    /// Returns the next weaker level.
    pub(crate) fn weaker(self) -> Option<Isolation> {
        match self {
            Isolation::Namespaces => Some(Isolation::Landlock),
            Isolation::Landlock => Some(Isolation::Seccomp),
            Isolation::Seccomp => Some(Isolation::None),
            Isolation::None => None,
        }
    }

    /// Says which guarantees this level cannot give.
    pub(crate) fn lacks(self) -> Option<&'static str> {
        match self {
            Isolation::Namespaces | Isolation::Landlock => None,
            Isolation::Seccomp => Some("tests can read any file that you can, and can write none"),
            Isolation::None => Some("tests can use the network, your files and your processes"),
        }
    }
}
