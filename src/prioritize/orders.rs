//! The orders that take more than a sort.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use super::Candidate;
use crate::coverage::GoalSet;

/// After this many comparisons of sets no further round begins. By then each goal has been covered
/// many times over, and a finer order of the rest would cost more than it gives.
const COMPARISONS: usize = 400_000;

/// Always takes the test that adds most goals for its cost. When none adds any, starts afresh.
///
/// A test with the very goals of an earlier one waits until every other set of goals has had as
/// many turns. Otherwise those that stop early, at a boundary, would always come last.
pub fn additional(
    tests: &[&Candidate],
    mut left: Vec<usize>,
    cost: impl Fn(&Candidate) -> f64,
) -> Vec<usize> {
    left.sort_by(|&one, &other| cost(tests[one]).total_cmp(&cost(tests[other])));
    let (mut seen, mut turns) = (HashMap::<&GoalSet, usize>::new(), Vec::<Vec<usize>>::new());
    for test in left {
        let turn = seen.entry(&tests[test].goals).or_default();
        turns.resize(turns.len().max(*turn + 1), Vec::new());
        turns[*turn].push(test);
        *turn += 1;
    }
    // The bits of positive doubles are in the same order as their values.
    let worth = |test: usize, gain: usize| (gain as f64 / cost(tests[test])).to_bits();
    let (whole, mut comparisons): (Vec<u64>, _) = (
        (0..tests.len())
            .map(|test| worth(test, tests[test].goals.len()))
            .collect(),
        0,
    );
    turns
        .into_iter()
        .flat_map(|turn| in_rounds(tests, turn, &worth, &whole, &mut comparisons))
        .collect()
}

/// `whole` is the worth of each test when nothing is covered.
fn in_rounds(
    tests: &[&Candidate],
    mut left: Vec<usize>,
    worth: &impl Fn(usize, usize) -> u64,
    whole: &[u64],
    comparisons: &mut usize,
) -> Vec<usize> {
    let mut order = Vec::new();
    while *comparisons < COMPARISONS && left.iter().any(|&test| whole[test] > 0) {
        // A gain only ever falls, so a stale one is an upper bound.
        let mut queue: BinaryHeap<_> = left
            .drain(..)
            .map(|test| (whole[test], whole[test], Reverse(test)))
            .collect();
        let mut covered = GoalSet::default();
        while let Some((bound, _, Reverse(test))) = queue.pop() {
            *comparisons += 1;
            match worth(test, tests[test].goals.gain_over(&covered)) {
                0 => left.push(test),
                now if now < bound => queue.push((now, whole[test], Reverse(test))),
                _ => {
                    covered.add(&tests[test].goals);
                    order.push(test);
                }
            }
        }
    }
    left.sort_by_key(|&test| (Reverse(whole[test]), test));
    order.append(&mut left);
    order
}

const FEATURES: usize = 32;

/// The number of inputs, and the sign and magnitude of each. Later inputs share the last places.
fn features(test: &Candidate) -> [u8; FEATURES] {
    let scale = |number: f64| {
        (128.0 + number.signum() * (20.0 * number.abs().ln_1p().sqrt()).min(127.0)) as u8
    };
    let mut features = [128; FEATURES];
    features[0] = scale(test.inputs.len() as f64);
    for (nth, text) in test.inputs.iter().enumerate() {
        let number = crate::suite::value::number(text).filter(|number| !number.is_nan());
        let own = number.map_or_else(|| text.bytes().fold(0, u8::wrapping_add), scale);
        match features.get_mut(nth + 1) {
            Some(feature) => *feature = own,
            None => {
                features[FEATURES - 1 - nth % 8] = features[FEATURES - 1 - nth % 8].midpoint(own)
            }
        }
    }
    features
}

/// Starts with the longest test, and always takes the one that is farthest from all before it.
pub fn diverse(tests: &[&Candidate]) -> Vec<usize> {
    let mut left: Vec<(u32, usize, [u8; FEATURES])> = tests
        .iter()
        .enumerate()
        .map(|(index, test)| (u32::MAX, index, features(test)))
        .collect();
    let mut next = (0..tests.len())
        .min_by_key(|&test| Reverse(tests[test].inputs.len()))
        .unwrap_or(0);
    let mut order = Vec::with_capacity(tests.len());
    while !left.is_empty() {
        let (_, index, taken) = left.swap_remove(next);
        order.push(index);
        let mut farthest = 0;
        next = 0;
        for (nth, (nearest, _, own)) in left.iter_mut().enumerate() {
            *nearest = own
                .iter()
                .zip(&taken)
                .map(|(one, other)| u32::from(one.abs_diff(*other)))
                .sum::<u32>()
                .min(*nearest);
            if *nearest > farthest {
                (farthest, next) = (*nearest, nth);
            }
        }
    }
    order
}
