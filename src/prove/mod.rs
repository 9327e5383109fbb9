//! Proofs that goals are unreachable. They explain a score, and never change it.

mod eva;
mod messages;
mod prover;
mod rounds;

pub use eva::{FRAMA_C, installation_advice};
pub use prover::{DEFAULT_TIME, Proofs, prove};
