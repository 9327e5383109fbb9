//! Mutation analysis: which small faults in a program a suite would notice.
//!
//! All mutants are in one build, the *schemata*. A test that behaves the same every time is a
//! *reference*, and it kills a mutant if it behaves otherwise with that mutant switched on.

mod references;
mod schemata;
mod trials;

pub use schemata::{Sample, Schemata};
pub use trials::Thoroughness;
