//! What can be told of a program without running it.

pub(crate) mod flow;
mod folding;
pub(crate) mod liveness;
#[cfg(test)]
mod marked;
mod reach;
mod staleness;
mod trust;

pub(crate) use folding::Folding;
pub(crate) use reach::Reached;
pub use staleness::{Staleness, staleness, staleness_prelude};
pub(crate) use trust::TrustedGraph;
