//! What can be told of a program without running it.

mod escapes;
pub(crate) mod flow;
mod folding;
pub(crate) mod liveness;
#[cfg(test)]
mod marked;
mod reach;
mod staleness;

pub(crate) use folding::Folding;
pub(crate) use reach::{Reach, Reached};
pub use staleness::{Staleness, staleness, staleness_prelude};
