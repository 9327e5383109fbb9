//! C text in; goals and rewritten C out. Starts no process and opens no file.
//!
//! [`Source`] prepares a file for the preprocessor, [`Program`] parses the result once, and
//! [`Program::probe`] inserts text into it without moving any line.

mod branches;
mod conditions;
mod edit;
mod error;
mod flow;
mod folding;
mod goal;
mod lex;
mod lower;
mod mask;
mod origin;
mod outline;
mod probe;
mod program;
mod sites;
mod source;
mod statements;
mod tree;

pub use error::Error;
pub use goal::{Criterion, Goal, GoalKind, Position};
pub use outline::Declaration;
pub use probe::{Decision, ERROR_SLOT, MAP_SYMBOL, Probe, ProbeOptions, Probed};
pub use program::{Detail, Program};
pub use sites::{INPUT_PREFIX, Site};
pub use source::Source;
