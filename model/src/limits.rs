//! What one test may use.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What one test may use.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema, Deserialize)]
#[non_exhaustive]
pub struct Limits {
    /// CPU time. A test that sleeps or blocks instead gets one second more.
    #[serde(rename = "timeout_seconds", with = "seconds")]
    #[schemars(with = "Option<f64>")]
    pub time: Option<Duration>,
    /// Resident memory, of one test and of all that run at once.
    pub memory_bytes: u64,
    /// The stack of the main thread.
    pub stack_bytes: u64,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            time: Some(Duration::from_secs(10)),
            memory_bytes: 2_000_000_000,
            stack_bytes: 256 << 20,
        }
    }
}

/// Stores a duration as a number of seconds.
mod seconds {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(time: &Option<Duration>, to: S) -> Result<S::Ok, S::Error> {
        time.map(|time| time.as_secs_f64()).serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Option<Duration>, D::Error> {
        Option::deserialize(from)?
            .map(Duration::try_from_secs_f64)
            .transpose()
            .map_err(serde::de::Error::custom)
    }
}
