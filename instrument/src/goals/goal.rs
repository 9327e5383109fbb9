//! Goals: the places that a suite is asked to reach.

use std::cmp::Ordering;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::analysis::flow::Branch;
use crate::syntax::{Detail, Position};

const REACH_ERROR: &str = "reach_error";

/// Which places of a program are goals.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Criterion {
    /// TestCov's branch labels (`@DECISIONEDGE`).
    Branches,
    /// Both outcomes of each atomic condition (`@CONDITIONEDGE`).
    Conditions,
    /// Lines that hold code (`@BASICBLOCKENTRY`).
    Statements,
    /// Entry into the named function (`@CALL(f)`).
    Call(String),
    /// The program's own labels named `GOAL_n`, as CondTest writes them.
    #[doc(hidden)]
    Labels,
}

impl Criterion {
    /// The competition's error goal: a call of `reach_error`.
    pub fn error() -> Criterion {
        Criterion::Call(REACH_ERROR.to_owned())
    }

    /// The function whose entry counts as hitting the error.
    pub fn error_function(&self) -> &str {
        match self {
            Criterion::Call(name) => name,
            _ => REACH_ERROR,
        }
    }

    /// Whether the question is "was the error hit?" rather than "how much is covered?".
    pub fn is_call(&self) -> bool {
        matches!(self, Criterion::Call(_))
    }
}

impl Detail {
    /// The least detail that the goals of a criterion need.
    pub fn of(criterion: &Criterion) -> Detail {
        match criterion {
            Criterion::Branches | Criterion::Call(_) | Criterion::Labels => Detail::Decisions,
            Criterion::Conditions | Criterion::Statements => Detail::Operators,
        }
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Criterion::Branches => "branches",
            Criterion::Conditions => "conditions",
            Criterion::Statements => "statements",
            Criterion::Call(_) => "error",
            Criterion::Labels => "labels",
        })
    }
}

/// The construct that a goal belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, JsonSchema, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum GoalKind {
    Then,
    Else,
    LoopBody,
    LoopExit,
    Case,
    Default,
    TernaryThen,
    TernaryElse,
    True,
    False,
    Line,
    Call,
    Label,
}

impl From<Branch> for GoalKind {
    fn from(branch: Branch) -> GoalKind {
        match branch {
            Branch::Then => GoalKind::Then,
            Branch::Else => GoalKind::Else,
            Branch::LoopBody => GoalKind::LoopBody,
            Branch::LoopExit => GoalKind::LoopExit,
            Branch::Case => GoalKind::Case,
            Branch::Default => GoalKind::Default,
            Branch::TernaryThen => GoalKind::TernaryThen,
            Branch::TernaryElse => GoalKind::TernaryElse,
        }
    }
}

impl fmt::Display for GoalKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One thing to cover.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema, Deserialize)]
pub struct Goal {
    /// Made from position and kind, so it is the same for every backend and run.
    pub id: String,
    pub kind: GoalKind,
    pub function: String,
    #[serde(flatten)]
    pub position: Position,
}

impl Goal {
    /// Orders goals as they stand in the text, and those at one place by their ids.
    #[doc(hidden)]
    pub fn in_text_order(&self, other: &Goal) -> Ordering {
        (&self.position, &self.id).cmp(&(&other.position, &other.id))
    }
}
