//! The tasks that were won and lost between two batches, with their goals.

use model::error::Result;
use serde::ser::{Error as _, SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};

use super::diff::{BatchDiff, Explanation, TaskChange};

/// The tasks that were won, or those that were lost.
pub struct ChangedTasks<'a> {
    pub diff: &'a BatchDiff,
    pub changes: Vec<&'a TaskChange>,
}

impl<'a> ChangedTasks<'a> {
    pub fn won(diff: &'a BatchDiff) -> Self {
        ChangedTasks::that(diff, |change| change > 0.0)
    }

    pub fn lost(diff: &'a BatchDiff) -> Self {
        ChangedTasks::that(diff, |change| change < 0.0)
    }

    fn that(diff: &'a BatchDiff, is_chosen: fn(f64) -> bool) -> Self {
        let changes = diff.changes.iter().filter(|task| is_chosen(task.change));
        ChangedTasks {
            diff,
            changes: changes.collect(),
        }
    }

    /// The largest changes with their goals.
    pub fn largest(&self, most: usize) -> Result<Vec<Explanation>> {
        let mut changes = self.changes.clone();
        changes.sort_by(|one, other| other.change.abs().total_cmp(&one.change.abs()));
        self.diff.explain(changes.into_iter().take(most)).collect()
    }
}

impl Serialize for ChangedTasks<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut list = to.serialize_seq(Some(self.changes.len()))?;
        for task in self.diff.explain(self.changes.iter().copied()) {
            list.serialize_element(&task.map_err(S::Error::custom)?)?;
        }
        list.end()
    }
}

impl Serialize for BatchDiff {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut keys = to.serialize_map(None)?;
        keys.serialize_entry("tools", &self.tools)?;
        keys.serialize_entry("won", &ChangedTasks::won(self))?;
        keys.serialize_entry("lost", &ChangedTasks::lost(self))?;
        keys.end()
    }
}
