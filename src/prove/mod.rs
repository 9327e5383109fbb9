//! Proofs that goals are unreachable. They explain a score, and never change it.

pub mod cbmc;
mod eva;
mod eva_messages;
mod findings;
mod prover;
mod rounds;

pub use prover::{DEFAULT_TIME, Proofs, installation_advice, prove, prove_with, tools};
