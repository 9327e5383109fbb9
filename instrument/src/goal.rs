//! Goals: the places that a suite is asked to reach.

use std::fmt;

use serde::{Deserialize, Serialize};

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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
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

impl fmt::Display for GoalKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A place in the user's own text. Lines and columns count from 1, columns in bytes.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    /// The header that holds the place; `None` for the program's own file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub line: u32,
    pub column: u32,
}

impl Position {
    /// `file:line:column`, where `program` names the program's own file.
    pub fn in_program(&self, program: &str) -> String {
        let file = self.file.as_deref().unwrap_or(program);
        format!("{file}:{}:{}", self.line, self.column)
    }
}

/// One thing to cover.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Goal {
    /// Made from position and kind, so it is the same for every backend and run.
    pub id: String,
    pub kind: GoalKind,
    pub function: String,
    #[serde(flatten)]
    pub position: Position,
}
