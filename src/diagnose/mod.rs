//! Explains results: traces, reproducers, lint, and why runs or backends differ.
//!
//! Nothing here changes a score.

pub mod disagreement;
pub mod doctor;
pub mod excerpts;
pub mod goal_list;
pub mod lint;
pub mod packages;
pub mod places;
pub mod reproducer;
pub mod sanitizers;
pub mod single_test;
pub mod trace;
pub mod trust;
