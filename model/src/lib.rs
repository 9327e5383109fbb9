//! What users bring and what suitecov stores: tasks, suites, coverage, reports and diagnostics.
//!
//! Nothing here starts a process or knows of a terminal. Programs use the crate `suitecov`, which
//! exports the parts that are kept stable.

pub mod backend;
pub mod cause;
pub mod context;
pub mod coverage;
pub mod diagnostic;
pub mod error;
pub mod isolation;
pub mod limits;
pub mod protocol;
pub mod report;
pub mod stop;
pub mod suite;
pub mod support;
pub mod task;
