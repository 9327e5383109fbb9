//! Mutants: small faults, all in one program and each switched on by its number.

mod mutant;
mod schemata;

pub use mutant::{Mutant, Operator};
pub use schemata::Mutated;
