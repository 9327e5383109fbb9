//! Sets of goals, by their index in a matrix.

use std::sync::Arc;

use fixedbitset::{Block, FixedBitSet};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A set of goals. It is cheap to clone, so that tests which cover the same goals share one set,
/// and it is stored as a list of indices.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct GoalSet(Arc<FixedBitSet>);

impl GoalSet {
    /// The largest index in a stored set. It is far above any program's number of goals, and keeps
    /// a damaged report from asking for all memory.
    pub const MAX_INDEX: usize = 1 << 24;

    /// Whether the goal with this index is in the set.
    pub fn contains(&self, goal: usize) -> bool {
        self.0.contains(goal)
    }

    /// The indices, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.ones()
    }

    /// The indices below `total` that are not in the set, in ascending order.
    pub fn complement(&self, total: usize) -> Vec<usize> {
        (0..total).filter(|&goal| !self.contains(goal)).collect()
    }

    /// The number of goals.
    pub fn len(&self) -> usize {
        self.0.count_ones(..)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_clear()
    }

    /// Returns the index after its last goal, or 0 if it has none.
    pub fn end(&self) -> usize {
        self.0.len()
    }

    /// Returns the set with eight goals to a byte, the first in the lowest bit.
    pub fn to_bytes(&self) -> Vec<u8> {
        let blocks = self.0.as_slice().iter();
        let mut bytes: Vec<u8> = blocks.flat_map(|block| block.to_le_bytes()).collect();
        bytes.truncate(self.end().div_ceil(8));
        bytes
    }

    /// Reads what [`GoalSet::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> GoalSet {
        let to_block = |chunk: &[u8]| {
            let mut block = [0; size_of::<Block>()];
            block[..chunk.len()].copy_from_slice(chunk);
            Block::from_le_bytes(block)
        };

        let blocks = bytes.chunks(size_of::<Block>()).map(to_block);
        GoalSet::trimmed(&FixedBitSet::with_capacity_and_blocks(
            8 * bytes.len(),
            blocks,
        ))
    }

    /// Returns the goals that exactly one of the two sets has.
    pub fn symmetric_difference(&self, other: &GoalSet) -> GoalSet {
        if other.is_empty() {
            return self.clone();
        }

        let mut bits = FixedBitSet::clone(&self.0);
        bits.symmetric_difference_with(&other.0);
        GoalSet::trimmed(&bits)
    }

    /// Makes a set of the least length that holds these goals, so that equal sets compare equal.
    fn trimmed(bits: &FixedBitSet) -> GoalSet {
        let end = bits.maximum().map_or(0, |last| last + 1);
        let blocks = bits.as_slice().iter().copied();
        GoalSet(Arc::new(FixedBitSet::with_capacity_and_blocks(end, blocks)))
    }

    /// Returns the set as text with six goals to a character, which keeps ten thousand sets small.
    pub fn packed(&self) -> String {
        let mut sextets = vec![0u8; self.0.len().div_ceil(6)];
        for goal in self.iter() {
            sextets[goal / 6] |= 1 << (goal % 6);
        }

        let to_character = |sextet| char::from(b'?' + sextet);
        sextets.into_iter().map(to_character).collect()
    }

    /// Reads what [`GoalSet::packed`] wrote.
    pub fn unpacked(text: &str) -> GoalSet {
        let has = |goal: &usize| {
            let sextet = text.as_bytes()[goal / 6].wrapping_sub(b'?');
            sextet & (1 << (goal % 6)) != 0
        };
        (0..6 * text.len()).filter(has).collect()
    }

    /// Counts its goals that `covered` lacks.
    pub fn gain_over(&self, covered: &GoalSet) -> usize {
        self.0.difference_count(&covered.0)
    }

    /// Adds the goals of another set, and returns how many were new.
    pub fn add(&mut self, other: &GoalSet) -> usize {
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
        match goals.iter().find(|&&goal| goal > GoalSet::MAX_INDEX) {
            Some(goal) => Err(serde::de::Error::custom(format!("there is no goal {goal}"))),
            None => Ok(goals.into_iter().collect()),
        }
    }
}
