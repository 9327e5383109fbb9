//! What can be told of a program without running it.

pub(crate) mod flow;
mod folding;
pub(crate) mod liveness;

pub(crate) use folding::Folding;
