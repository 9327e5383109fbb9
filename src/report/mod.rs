//! The report, and one module for each format that it is rendered in.

mod attainable;
mod cobertura;
mod compact;
pub mod csv;
pub mod diff;
mod excerpts;
mod format;
pub mod html;
pub mod json;
pub mod junit;
pub mod lcov;
mod lines;
mod model;
pub mod mutants;
pub mod plot;
mod stored;
pub mod summary;
pub mod testcov;

pub use attainable::{Attainable, Prover};
pub(crate) use excerpts::Excerpts;
pub use format::Format;
pub use model::*;
