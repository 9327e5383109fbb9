//! Proofs that goals are unreachable. They explain a score, and never change it.
//!
//! [`prove`] gives the proofs about one build. [`TaskProofs`] holds those of all builds of a task,
//! and withdraws them if a test reaches a goal that is among them.

mod eva;
mod messages;
mod prover;
mod rounds;
mod task_proofs;

pub use eva::{FRAMA_C, installation_advice};
pub use prover::{DEFAULT_TIME, is_error_unreachable, prove, unreachable_goals};
pub use task_proofs::{TaskProofs, add_to_report, reached_goals};
