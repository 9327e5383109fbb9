//! What has been proved about the builds of a task, and what its tests have reached.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use model::backend::Backend;
use model::coverage::{Matrix, Proved, Scoring};

use crate::prove::Proofs;

#[derive(Default)]
pub struct Ledger {
    /// The proofs about each backend, by the time that Eva had.
    proofs: BTreeMap<(Backend, Option<Duration>), Proofs>,
    proved: Proved<String>,
    /// The ids of the goals that any test has reached with any backend.
    reached: HashSet<String>,
}

impl Ledger {
    pub fn get(&self, backend: Backend, time: Option<Duration>) -> Option<Proofs> {
        self.proofs.get(&(backend, time)).cloned()
    }

    /// Records proofs, and returns what stands of them.
    pub fn enter(
        &mut self,
        backend: Backend,
        time: Option<Duration>,
        mut proofs: Proofs,
    ) -> Proofs {
        self.proofs.insert((backend, time), proofs.clone());
        self.proved.add(proofs.unreachable.iter().cloned());

        if !self.refuted().is_empty() {
            proofs.unreachable.clear();
            proofs.is_error_unreachable = false;
        }
        proofs
    }

    /// Notes the goals that the tests of a matrix reach, whether or not they count.
    pub fn note_reached(&mut self, matrix: &Matrix) {
        let reached = matrix.covered(Scoring::Reached);
        let ids = reached
            .iter()
            .map(|goal| matrix.goals[goal].goal.id.clone());
        self.reached.extend(ids);
    }

    pub fn refuted(&mut self) -> Vec<String> {
        self.proved.confront(|id| self.reached.contains(id));
        self.proved.refuted().iter().cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use model::report::Prover;

    use super::*;

    fn proofs(id: &str) -> Proofs {
        Proofs {
            unreachable: [id.to_owned()].into(),
            is_error_unreachable: true,
            prover: Prover::Eva,
            note: None,
        }
    }

    #[test]
    fn a_goal_that_was_reached_before_its_proof_withdraws_those_of_every_backend() {
        let mut ledger = Ledger::default();
        ledger.reached.insert("b".to_owned());
        assert_eq!(
            ledger
                .enter(Backend::Gcc, None, proofs("a"))
                .unreachable
                .len(),
            1
        );

        ledger.enter(Backend::Clang, None, proofs("b"));
        let of_gcc = ledger.enter(Backend::Gcc, None, proofs("a"));
        assert!(of_gcc.unreachable.is_empty() && !of_gcc.is_error_unreachable);
        assert_eq!(ledger.refuted(), ["b"]);
    }
}
