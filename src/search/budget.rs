//! What a search can afford, by how much of its time a build of the program takes.

use std::time::Duration;

use crate::passes::audit::FlakyCheck;

#[derive(Clone, Copy)]
pub struct Budget {
    /// The wall time for all the work.
    pub time: Duration,
    /// How long the ordinary builds took.
    pub building: Duration,
}

impl Budget {
    /// The thorough check makes two more builds.
    pub fn flaky_check(self) -> FlakyCheck {
        if self.building < self.time / 25 {
            FlakyCheck::Thorough
        } else {
            FlakyCheck::Quick
        }
    }

    /// The time for Frama-C, unless the program is too large for it to come to a result.
    pub fn for_proofs(self) -> Option<Duration> {
        (self.building < self.time / 40).then_some(self.time / 8)
    }
}
