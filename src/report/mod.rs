//! One module for each format that a report is rendered in.

mod cobertura;
pub mod csv;
mod format;
pub mod html;
pub mod junit;
mod lcov;
mod lines;
pub mod packed;
pub mod plot;
pub mod reproducer;
pub mod testcov;
pub mod wording;

pub use format::Format;
pub use lines::LineLayout;
