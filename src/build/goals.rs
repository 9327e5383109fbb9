//! The goals of one backend: the probes that its compiler kept.

use instrument::{Criterion, Decision, ERROR_SLOT, Goal, Probed};

use super::executable::Facts;

#[derive(Debug, Clone)]
pub struct Goals {
    pub kept: Vec<Goal>,
    /// For each kept goal, the nearest kept goal that every path to it passes.
    pub parents: Vec<Option<u32>>,
    /// Every goal of the text, kept or not.
    pub all: Vec<Goal>,
    /// For each slot, its index in `kept`.
    pub of_slot: Vec<Option<u32>>,
    decision_of: Vec<Option<usize>>,
    decisions: Vec<Decision>,
}

impl Goals {
    /// `parents` has that of each probe, kept or not.
    pub fn new(
        probed: &Probed,
        parents: &[Option<usize>],
        facts: &Facts,
        criterion: &Criterion,
    ) -> Goals {
        let compiled = |slot: u32| facts.kept_slots.binary_search(&slot).is_ok();
        let counts = |slot: u32, decision: Option<usize>| match (criterion, decision) {
            (Criterion::Call(name), _) => compiled(ERROR_SLOT) || facts.references.contains(name),
            // One outcome alone is no branch.
            (Criterion::Conditions, Some(decision)) => {
                compiled(slot)
                    && probed.decisions[decision]
                        .slots
                        .iter()
                        .filter(|&&slot| compiled(slot))
                        .nth(1)
                        .is_some()
            }
            _ => compiled(slot),
        };
        let all = probed
            .probes
            .iter()
            .map(|probe| probe.goal.clone())
            .collect();
        let with_parents = probed.probes.iter().zip(parents);
        let kept: Vec<_> = with_parents
            .filter(|(probe, _)| counts(probe.slot, probe.decision))
            .collect();
        let mut of_slot = vec![None; probed.slots as usize];
        for (index, (probe, _)) in kept.iter().enumerate() {
            of_slot[probe.slot as usize] = Some(index as u32);
        }
        let parents = kept.iter().map(|&(_, &parent)| {
            let ancestors = std::iter::successors(parent, |&above| parents[above]);
            ancestors
                .filter_map(|above| of_slot[probed.probes[above].slot as usize])
                .next()
        });
        Goals {
            kept: kept.iter().map(|(probe, _)| probe.goal.clone()).collect(),
            parents: parents.collect(),
            decision_of: kept.iter().map(|(probe, _)| probe.decision).collect(),
            decisions: probed.decisions.clone(),
            of_slot,
            all,
        }
    }

    /// For each kept goal, whether control came to its decision, given the slots that were hit.
    /// A goal without a decision is approached when its parent is reached.
    pub fn approached(&self, hit: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut reached: Vec<bool> = self
            .decisions
            .iter()
            .map(|decision| decision.slots.iter().any(|&slot| hit(slot as usize)))
            .collect();
        for (index, decision) in self.decisions.iter().enumerate().rev() {
            if let Some(earlier) = decision.chained_to {
                reached[earlier] |= reached[index];
            }
        }
        let mut goal_hit = vec![false; self.kept.len()];
        for (slot, goal) in self.of_slot.iter().enumerate() {
            if let Some(goal) = goal {
                goal_hit[*goal as usize] = hit(slot);
            }
        }
        let approached = |(decision, parent): (&Option<usize>, &Option<u32>)| match decision {
            Some(decision) => reached[*decision],
            None => parent.is_some_and(|parent| goal_hit[parent as usize]),
        };
        self.decision_of
            .iter()
            .zip(&self.parents)
            .map(approached)
            .collect()
    }
}
