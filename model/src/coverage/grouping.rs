//! Groups the tests that ended in the same way at the same place.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::Ending;
use super::matrix::TestResult;
use super::place::Place;

/// The tests that ended in one way at one place.
#[derive(Debug, Serialize)]
pub struct PlaceGroup {
    pub place: Arc<Place>,
    /// The ending in words, with its signal.
    pub ending: String,
    /// The names of the tests, in the order in which they came.
    pub tests: Vec<Arc<str>>,
}

/// Groups the tests that have a place. Aborts, which are mostly meant, come last, and within each
/// kind the largest group comes first.
pub fn by_place<'a>(tests: impl Iterator<Item = &'a TestResult>) -> Vec<PlaceGroup> {
    let mut groups = BTreeMap::new();
    for test in tests {
        let Some(place) = &test.place else {
            continue;
        };

        let group = groups
            .entry((place, test.ending, test.signal))
            .or_insert_with(|| PlaceGroup {
                place: place.clone(),
                ending: test.ending_in_words(),
                tests: Vec::new(),
            });
        group.tests.push(test.name.clone());
    }

    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|((_, ending, _), group)| {
        (*ending == Ending::Aborted, Reverse(group.tests.len()))
    });
    groups.into_iter().map(|(_, group)| group).collect()
}
