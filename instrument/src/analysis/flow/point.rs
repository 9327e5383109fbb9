//! The names by which goals and rewritings refer to places in the graph.

use crate::syntax::tree::{Span, Stmt, StmtKind};

/// One of the ways in which control can leave a decision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Branch {
    Then,
    Else,
    LoopBody,
    LoopExit,
    Case,
    Default,
    TernaryThen,
    TernaryElse,
}

impl Branch {
    /// The branch that leads to a `case` or `default` label.
    pub fn of_case(label: &Stmt) -> Branch {
        match label.kind {
            StmtKind::Case { is_default, .. } if is_default => Branch::Default,
            _ => Branch::Case,
        }
    }
}

/// A place that control passes. The numbers are indices of tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Point {
    /// The start of the function with this name.
    Entry(usize),
    /// The closing brace of the function with this name.
    End(usize),
    /// The closing brace of an arm or of the body of a loop. The graph does not have it.
    Close(usize),
    /// The start of a statement.
    Before(usize),
    /// A branch of the construct that has this keyword or `?`.
    Branch(usize, Branch),
    /// The jump back of the loop with this keyword, if it has no step.
    Repeat(usize),
    /// The start of an expression that is evaluated only sometimes.
    Operand(Span),
    /// The place where an atomic condition has turned out true or false.
    Outcome(Span, bool),
}
