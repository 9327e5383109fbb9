//! What can be told of a program without running it.

mod expressions;
pub(crate) mod flow;
pub(crate) mod liveness;
#[cfg(test)]
mod marked;
mod pointers;
mod reach;
mod staleness;
mod trust;

pub use pointers::INPUT_PREFIX;
pub(crate) use reach::Reached;
pub use staleness::{Staleness, staleness, staleness_prelude};
pub(crate) use trust::{TrustedGraph, hidden_entries, never_returns};
