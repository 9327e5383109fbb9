//! How a test ended.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How a test ended.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// `main` returned.
    Returned,
    /// It called `exit`.
    Exited,
    /// It called `_exit` or the like, so no exit handler ran.
    #[serde(rename = "_exit")]
    ImmediateExit,
    /// It asked for more inputs than the test has.
    InputsExhausted,
    /// An input could not be read as the type that was asked for.
    UnreadableValue,
    /// Its own `abort`, failed assertion or false assumption.
    Aborted,
    /// It entered the function of a call goal.
    ErrorReached,
    /// Any other signal, the C library's own `abort` included.
    Signal,
    /// It ran past the time limit.
    Timeout,
    /// It grew past the memory limit, or overfilled its scratch folder.
    OutOfMemory,
    /// It called a function that nothing defines.
    UndefinedFunction,
    /// The run stopped before the test had ended.
    Unfinished,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Ending {
    /// Whether the test was stopped from outside, at a point that depends on speed.
    pub fn is_cut_off(self) -> bool {
        matches!(
            self,
            Ending::Timeout | Ending::OutOfMemory | Ending::Unfinished
        )
    }

    /// Whether a signal, an abort or a limit ended the test, so that it has a place.
    pub fn has_place(self) -> bool {
        use Ending::*;
        matches!(self, Aborted | Signal | Timeout | OutOfMemory)
    }

    /// The name for use in a sentence.
    pub fn words(self) -> String {
        if self == Ending::ImmediateExit {
            self.to_string()
        } else {
            self.to_string().replace('_', " ")
        }
    }
}
