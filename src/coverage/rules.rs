//! The rules of a competition: its scoring and its limits.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::scoring::Scoring;
use crate::replay::Limits;

/// The rules of a competition. They also expect all four backends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Rules {
    /// TestCov's scoring, 50 s and 6GB for a test, and 600 s for a suite on a backend
    TestComp,
}

impl Rules {
    pub(crate) fn scoring(self) -> Scoring {
        Scoring::Testcov
    }

    pub(crate) fn limits(self) -> Limits {
        Limits {
            time: Some(Duration::from_secs(50)),
            memory_bytes: 6_000_000_000,
            ..Limits::default()
        }
    }

    /// Returns the wall time for one suite on one backend.
    pub(crate) fn budget(self) -> Duration {
        Duration::from_secs(600)
    }
}
