//! What a model must know of the build that it stands for.

use std::collections::BTreeSet;

/// How a build computes with floating numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    /// Each result is rounded to its type.
    Strict,
    /// A result may keep 64 bits of precision until it is stored.
    X87,
}

/// What one of the harness's input functions returns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InputKind {
    /// It is 0 or 1.
    Truth,
    Integer,
    Floating,
}

/// What the build of a program has made of the names that the program does not define.
#[derive(Debug)]
pub struct Linkage {
    /// Every symbol that its object file leaves to others.
    pub references: BTreeSet<String>,
    /// The functions that nothing defines. A call of one ends a test.
    pub stubs: BTreeSet<String>,
    /// The input functions that return a number.
    pub inputs: Vec<(String, InputKind)>,
    pub arithmetic: Arithmetic,
}
