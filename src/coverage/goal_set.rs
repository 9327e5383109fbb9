//! Sets of goals, by their index in a matrix.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The largest index in a stored set. It is far above any program's number of goals, and keeps a
/// damaged report from asking for all memory.
const MAX_INDEX: usize = 1 << 24;

/// A set of goals. It is cheap to clone, so that tests which cover the same goals share one set,
/// and it is stored as a list of indices.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct GoalSet(Arc<FixedBitSet>);

impl GoalSet {
    /// Whether the goal with this index is in the set.
    pub fn contains(&self, goal: usize) -> bool {
        self.0.contains(goal)
    }

    /// The indices, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.ones()
    }

    /// The number of goals.
    pub fn len(&self) -> usize {
        self.0.count_ones(..)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_clear()
    }

    /// Returns the set as text with six goals to a character, which keeps ten thousand sets small.
    pub(crate) fn packed(&self) -> String {
        let mut sextets = vec![0u8; self.0.len().div_ceil(6)];
        for goal in self.iter() {
            sextets[goal / 6] |= 1 << (goal % 6);
        }

        let to_character = |sextet| char::from(b'?' + sextet);
        sextets.into_iter().map(to_character).collect()
    }

    /// Reads what [`GoalSet::packed`] wrote.
    pub(crate) fn unpacked(text: &str) -> GoalSet {
        let has = |goal: &usize| {
            let sextet = text.as_bytes()[goal / 6].wrapping_sub(b'?');
            sextet & (1 << (goal % 6)) != 0
        };
        (0..6 * text.len()).filter(has).collect()
    }

    /// Counts its goals that `covered` lacks.
    pub(crate) fn gain_over(&self, covered: &GoalSet) -> usize {
        self.0.difference_count(&covered.0)
    }

    /// Adds the goals of another set, and returns how many were new.
    pub(crate) fn add(&mut self, other: &GoalSet) -> usize {
        let gain = other.gain_over(self);
        if gain > 0 {
            Arc::make_mut(&mut self.0).union_with(&other.0);
        }
        gain
    }
}

impl FromIterator<usize> for GoalSet {
    fn from_iter<T: IntoIterator<Item = usize>>(goals: T) -> GoalSet {
        let goals: Vec<usize> = goals.into_iter().collect();
        // The set gets the least length that holds it, so that equal sets compare equal.
        let mut bits = FixedBitSet::with_capacity(goals.iter().max().map_or(0, |last| last + 1));
        bits.extend(goals);
        GoalSet(Arc::new(bits))
    }
}

impl Serialize for GoalSet {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.iter())
    }
}

impl<'a> Deserialize<'a> for GoalSet {
    fn deserialize<D: Deserializer<'a>>(from: D) -> Result<GoalSet, D::Error> {
        let goals = Vec::<usize>::deserialize(from)?;
        match goals.iter().find(|&&goal| goal > MAX_INDEX) {
            Some(goal) => Err(serde::de::Error::custom(format!("there is no goal {goal}"))),
            None => Ok(goals.into_iter().collect()),
        }
    }
}
