//! The tasks that have changed between two batches, with their goals.

use model::error::Result;
use serde::ser::{Error as _, SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};

use super::diff::{BatchDiff, ChangeDetails, ChangeKind, TaskChange};

/// The tasks with one kind of change.
pub struct ChangedTasks<'a> {
    pub diff: &'a BatchDiff,
    pub changes: Vec<&'a TaskChange>,
}

impl<'a> ChangedTasks<'a> {
    pub fn of(diff: &'a BatchDiff, kind: ChangeKind) -> Self {
        let changes = diff.changes.iter().filter(|task| task.kind == kind);
        ChangedTasks {
            diff,
            changes: changes.collect(),
        }
    }

    /// The largest changes with their goals. Those beyond the spread come first.
    pub fn largest(&self, most: usize) -> Result<Vec<ChangeDetails>> {
        let mut changes = self.changes.clone();
        changes.sort_by(|one, other| other.change.abs().total_cmp(&one.change.abs()));
        changes.sort_by_key(|change| !change.is_beyond_spread);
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
        for (key, kind) in [
            ("won", ChangeKind::Won),
            ("lost", ChangeKind::Lost),
            ("swapped", ChangeKind::Swapped),
            ("other_suite", ChangeKind::OtherSuite),
        ] {
            keys.serialize_entry(key, &ChangedTasks::of(self, kind))?;
        }
        keys.end()
    }
}
