//! The goal of a validation, as reports and tables name it.

use instrument::Criterion;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

/// A criterion without the function that a call goal names.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    JsonSchema,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[non_exhaustive]
pub enum GoalName {
    #[default]
    Branches,
    Conditions,
    Error,
    Labels,
    Statements,
}

impl GoalName {
    pub fn of(criterion: &Criterion) -> GoalName {
        match criterion {
            Criterion::Branches => GoalName::Branches,
            Criterion::Conditions => GoalName::Conditions,
            Criterion::Call(_) => GoalName::Error,
            Criterion::Labels => GoalName::Labels,
            Criterion::Statements => GoalName::Statements,
        }
    }

    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Some names with a separator between them.
    pub fn join(names: &[GoalName], separator: &str) -> String {
        Vec::from_iter(names.iter().map(|name| name.as_str())).join(separator)
    }
}
