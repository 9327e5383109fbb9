//! The numbers in a program's text, which are the best guesses for its inputs.

use std::collections::BTreeSet;

use super::genes::Number;
use crate::build::Build;

pub fn numbers(build: &Build) -> Vec<Number> {
    let literals = build.program.constants();
    literals
        .iter()
        .filter_map(|text| Number::parse(text))
        .collect()
}

/// The same numbers as integers, each once and from the smallest.
pub fn integers(build: &Build) -> Vec<i64> {
    let distinct = BTreeSet::from_iter(numbers(build).into_iter().map(Number::integer));
    distinct.into_iter().collect()
}
