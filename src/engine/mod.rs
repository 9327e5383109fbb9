//! The one way to build, replay and prove: a [`Machine`] makes a [`BuiltTask`], which does the rest.

mod built_task;
mod long_tests;
mod machine;
mod options;
mod proofs;
mod recorder;
mod replaying;
mod reporting;
pub mod stability;
mod warnings;

pub use built_task::BuiltTask;
pub use machine::Machine;
pub use options::{Extent, Options};
pub use recorder::{columns, test_result};
pub use replaying::Replaying;
pub use warnings::{missing_backend_warnings, suite_warnings};
