//! Proofs that goals are unreachable, which stand until a test refutes one of them.

use std::collections::BTreeSet;

/// Some goals that are proved unreachable, by their ids or their indices. A single wrong proof shows
/// that the prover has misread the program, so it withdraws them all.
#[derive(Debug, Clone)]
pub struct Proved<G> {
    goals: BTreeSet<G>,
    refuted: BTreeSet<G>,
}

impl<G> Default for Proved<G> {
    fn default() -> Self {
        Proved {
            goals: BTreeSet::new(),
            refuted: BTreeSet::new(),
        }
    }
}

impl<G: Ord + Clone> Proved<G> {
    pub fn add(&mut self, goals: impl IntoIterator<Item = G>) {
        self.goals.extend(goals);
    }

    /// Holds the proofs against what tests have reached.
    pub fn confront(&mut self, is_reached: impl Fn(&G) -> bool) {
        let reached = self.goals.iter().filter(|goal| is_reached(goal));
        self.refuted.extend(reached.cloned());
    }

    /// The goals that were proved unreachable and have been reached.
    pub fn refuted(&self) -> &BTreeSet<G> {
        &self.refuted
    }

    pub fn is_withdrawn(&self) -> bool {
        !self.refuted.is_empty()
    }

    /// Whether a goal is proved unreachable, by a proof that stands.
    pub fn stands(&self, goal: &G) -> bool {
        !self.is_withdrawn() && self.goals.contains(goal)
    }

    /// The goals whose proofs stand.
    pub fn standing(&self) -> impl Iterator<Item = G> {
        self.goals.iter().filter(|_| !self.is_withdrawn()).cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_refuted_proof_withdraws_all_for_good() {
        let mut proved = Proved::default();
        proved.add([1, 2]);
        proved.confront(|&goal| goal == 3);
        assert_eq!(Vec::from_iter(proved.standing()), [1, 2]);

        proved.confront(|&goal| goal == 2);
        proved.add([4]);
        assert_eq!(proved.standing().count(), 0);
        assert_eq!(Vec::from_iter(proved.refuted()), [&2]);
    }
}
