//! C text in; goals and rewritten C out. Starts no process and opens no file.
//!
//! [`Source`] prepares a file for the preprocessor, [`Program`] parses the result once, and
//! [`Program::probe`] inserts text into it without moving any line.

mod branches;
mod conditions;
mod distances;
mod edit;
mod error;
mod flow;
mod folding;
mod goal;
mod labels;
mod lex;
mod liveness;
mod lower;
mod mask;
mod mutants;
mod origin;
mod outline;
mod probe;
mod program;
mod residual;
mod sites;
mod source;
mod statements;
mod tree;

pub use distances::{Formula, Guided};
pub use error::Error;
pub use goal::{Criterion, Goal, GoalKind, Position};
pub use labels::is_goal_label;
pub use mutants::{Mutant, Mutated, Operator};
pub use outline::Declaration;
pub use probe::{
    Decision, ERROR_SLOT, PLACEHOLDER_ADDRESS, PLACEHOLDER_VALUE, Probe, ProbeOptions, Probed,
    slots_in_order,
};
pub use program::{Detail, Program};
pub use sites::{INPUT_PREFIX, Site};
pub use source::Source;
