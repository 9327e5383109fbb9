//! Orders tests so that faults show early, and measures how well a strategy does that.
//!
//! A [`prioritiser`] is a [`strategy`] that has been trained. [`reorder`] applies one to a suite,
//! and [`evaluation`] compares several.

mod candidate;
mod diversity;
pub mod evaluation;
mod external;
mod greedy;
mod history;
mod prioritiser;
mod reorder;
mod strategy;

pub use evaluation::{Evaluate, Evaluation, Faults};
pub use reorder::{Prioritize, Reordered};
pub use strategy::Ordering;
