//! The order by diversity, which needs no build.
//!
//! Tests that read different numbers of inputs take different paths, so the groups of equally long
//! tests take turns. Within a group, a test only waits if it is like an earlier one. Preferring distant
//! values would be worse than chance: those are mostly extreme ones, which a program rejects alike.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use model::suite::value;

use super::candidate::Candidate;

/// Tests are compared by so many of their first inputs.
const COMPARED_INPUTS: usize = 32;

/// What an input has in common with those that are like it.
#[derive(PartialEq, Eq, Hash)]
enum ValueKind<'a> {
    /// The sign and the binary exponent of a number.
    Number(u64),
    Text(&'a str),
}

/// Orders all tests. In each turn the smallest group comes first, and then the longest.
pub fn order(tests: &[&Candidate]) -> Vec<usize> {
    let mut groups: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, test) in tests.iter().enumerate() {
        groups.entry(test.inputs.len()).or_default().push(index);
    }

    let mut places = Vec::with_capacity(tests.len());
    for (length, group) in groups {
        for (turn, test) in unlike_first(tests, &group).enumerate() {
            places.push(((turn, group.len(), Reverse(length)), test));
        }
    }

    places.sort_unstable();
    places.into_iter().map(|(_, test)| test).collect()
}

/// Orders a group by the number of earlier tests that each is like.
fn unlike_first(tests: &[&Candidate], group: &[usize]) -> impl Iterator<Item = usize> {
    let mut counts: HashMap<Vec<ValueKind>, usize> = HashMap::new();
    let mut places = Vec::with_capacity(group.len());

    for &test in group {
        let inputs = tests[test].inputs.iter().take(COMPARED_INPUTS);
        let earlier = counts.entry(inputs.map(kind_of).collect()).or_default();
        places.push((*earlier, test));
        *earlier += 1;
    }

    places.sort_unstable();
    places.into_iter().map(|(_, test)| test)
}

fn kind_of(input: &str) -> ValueKind<'_> {
    let fraction_bits = f64::MANTISSA_DIGITS - 1;
    let of_number = |number: f64| ValueKind::Number(number.to_bits() >> fraction_bits);
    value::number(input).map_or(ValueKind::Text(input), of_number)
}
