//! The attainable coverage of a batch. A proof about a task stands only if no tool's suite refutes it.

use std::collections::HashSet;

use model::coverage::Proved;
use model::report::Attainable;

use super::repeated::Repeated;

/// Withdraws all proofs from the results on a task if any suite has refuted one. Results come from
/// different runs, so no single run could have seen that.
pub fn withdraw_if_refuted(results: &mut [Repeated], goal_ids: &[String]) {
    let refuted = refuted_goals(results, goal_ids);
    if refuted.is_empty() {
        return;
    }

    for result in results.iter_mut().flat_map(|repeated| &mut repeated.0) {
        if let Some(attainable) = &mut result.attainable {
            *attainable = Attainable::new(result.coverage, Vec::new());
            attainable.refuted = refuted.clone();
            result.add_remark("the proofs are withdrawn");
        }
    }
}

/// The sorted ids of the goals that one result has proved unreachable and some suite has reached.
fn refuted_goals(results: &[Repeated], goal_ids: &[String]) -> Vec<String> {
    let mut reached = HashSet::new();
    for covered in results.iter().map(Repeated::covered) {
        reached.extend(covered.iter().filter_map(|goal| goal_ids.get(goal)));
    }

    let mut proved = Proved::default();
    for attainable in results.iter().flat_map(Repeated::proofs) {
        proved.add(attainable.unreachable.iter().chain(&attainable.refuted));
        reached.extend(&attainable.refuted);
    }

    proved.confront(|id| reached.contains(id));
    proved.refuted().iter().copied().cloned().collect()
}
