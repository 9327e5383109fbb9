//! The control-flow graph of a whole program, with a node wherever a goal can stand.

mod builder;
mod graph;
mod point;
#[cfg(test)]
mod tests;

pub(crate) use graph::{Graph, Node};
pub(crate) use point::{Branch, Point};
