//! The rules of a competition: its scoring and its limits.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumMessage, VariantArray};

use super::scoring::Scoring;
use crate::limits::Limits;

/// The rules of a competition. They also expect all four backends.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    JsonSchema,
    Deserialize,
    Display,
    EnumMessage,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[strum(serialize_all = "kebab-case")]
pub enum Rules {
    /// TestCov's scoring, 50 s and 6GB for a test, and 600 s for a suite on a backend
    TestComp,
}

impl Rules {
    pub fn scoring(self) -> Scoring {
        Scoring::Testcov
    }

    pub fn limits(self) -> Limits {
        Limits {
            time: Some(Duration::from_secs(50)),
            memory_bytes: 6_000_000_000,
            ..Limits::default()
        }
    }

    /// Returns the wall time for one suite on one backend.
    pub fn budget(self) -> Duration {
        Duration::from_secs(600)
    }
}
