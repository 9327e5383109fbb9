//! The order by diversity, which needs no build.
//!
//! Tests that read different numbers of inputs take different paths, so the groups of equally long
//! tests take turns. Values decide only within a group: distant values are mostly extreme ones, which
//! a program rejects alike, and an order by distance alone is worse than a random one.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::candidate::Candidate;
use crate::suite::value;

const FEATURES: usize = 32;
/// The number of features, at the end, that the inputs without a feature of their own share.
const SHARED_FEATURES: usize = 8;
/// The feature of the number zero, and of an input that a test does not have.
const ZERO: u8 = 128;

/// A summary of a test's inputs: the sign and magnitude of each.
type Features = [u8; FEATURES];

/// A test that has no place in the order yet.
struct Waiting {
    test: usize,
    features: Features,
    /// The distance to the nearest test that has a place.
    distance: u32,
}

/// Orders all tests. In each turn the smallest group comes first, and then the longest.
pub fn order(tests: &[&Candidate]) -> Vec<usize> {
    let mut groups: BTreeMap<usize, Vec<Waiting>> = BTreeMap::new();
    for (index, test) in tests.iter().enumerate() {
        groups.entry(test.inputs.len()).or_default().push(Waiting {
            test: index,
            features: features(test),
            distance: u32::MAX,
        });
    }

    let mut places = Vec::with_capacity(tests.len());
    for (length, group) in groups {
        let size = group.len();
        for (turn, test) in farthest_first(group).into_iter().enumerate() {
            places.push(((turn, size, Reverse(length)), test));
        }
    }

    places.sort_unstable();
    places.into_iter().map(|(_, test)| test).collect()
}

/// Orders a group so that the next test is the one whose values are farthest from all before it.
fn farthest_first(mut waiting: Vec<Waiting>) -> Vec<usize> {
    let mut next = 0;
    let mut order = Vec::with_capacity(waiting.len());

    while !waiting.is_empty() {
        let placed = waiting.swap_remove(next);
        order.push(placed.test);
        next = update_distances(&mut waiting, &placed.features);
    }
    order
}

/// Takes a newly placed test into account, and returns the position of the farthest waiting test.
fn update_distances(waiting: &mut [Waiting], placed: &Features) -> usize {
    let mut farthest = 0;
    let mut greatest_distance = 0;

    for (position, test) in waiting.iter_mut().enumerate() {
        test.distance = test.distance.min(distance(&test.features, placed));
        if test.distance > greatest_distance {
            greatest_distance = test.distance;
            farthest = position;
        }
    }
    farthest
}

/// The Manhattan distance between two tests.
fn distance(one: &Features, other: &Features) -> u32 {
    let differences = one.iter().zip(other).map(|(a, b)| a.abs_diff(*b));
    differences.map(u32::from).sum()
}

fn features(test: &Candidate) -> Features {
    let mut features = [ZERO; FEATURES];

    for (nth, input) in test.inputs.iter().enumerate() {
        let feature = feature_of(input);
        if nth < FEATURES {
            features[nth] = feature;
        } else {
            let shared = &mut features[FEATURES - 1 - nth % SHARED_FEATURES];
            *shared = shared.midpoint(feature);
        }
    }
    features
}

/// The scaled value of an input, or a checksum of its text if it is no number.
fn feature_of(input: &str) -> u8 {
    match value::number(input) {
        Some(number) if !number.is_nan() => scaled(number),
        _ => input.bytes().fold(0, u8::wrapping_add),
    }
}

/// Maps a number to a byte, on a scale that is finest near zero.
fn scaled(number: f64) -> u8 {
    let magnitude = (20.0 * number.abs().ln_1p().sqrt()).min(127.0);
    (f64::from(ZERO) + number.signum() * magnitude) as u8
}
