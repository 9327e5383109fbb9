//! The probes that a run can still hit, given those that it has hit so far.

use std::sync::Arc;

use super::placer::Probe;
use crate::analysis::TrustedGraph;
use crate::syntax::{Detail, Program};

/// The most searches of the graph for one answer. Fewer only make the answer larger.
const MOST_SEARCHES: usize = 32;

/// Tells what may lie ahead of a run, whatever its values are.
pub struct Reachability {
    graph: TrustedGraph,
    probes: Vec<Probe>,
}

impl Reachability {
    /// `probes` are the program's own. Gives `None` if the program's flow graph is not trusted.
    pub fn new(program: &Arc<Program>, probes: Vec<Probe>) -> Option<Reachability> {
        let program = program.in_detail(Detail::Operators).ok()?;
        let graph = TrustedGraph::new(&program).ok()?;
        Some(Reachability { graph, probes })
    }

    /// The probes that a run may still hit.
    ///
    /// Wherever the run is now, it has come there from each probe that it has hit. So it can only
    /// come to what can be reached from all of them.
    pub fn ahead(&self, is_hit: impl Fn(&Probe) -> bool) -> Vec<&Probe> {
        let mut is_ahead = vec![true; self.probes.len()];
        let mut searches = 0;

        for (index, passed) in self.probes.iter().enumerate().rev() {
            // A probe that is not ahead lies before one that has been tried, and would tell less.
            if searches == MOST_SEARCHES || !is_ahead[index] || !is_hit(passed) {
                continue;
            }
            let Some(reached) = self.graph.after_statements(&passed.points) else {
                continue;
            };

            searches += 1;
            for (probe, is_ahead) in self.probes.iter().zip(&mut is_ahead) {
                let points = &probe.points;
                *is_ahead &= points.is_empty() || points.iter().any(|&at| reached.includes(at));
            }
        }

        let probes = self.probes.iter().zip(is_ahead);
        probes
            .filter_map(|(probe, is_ahead)| is_ahead.then_some(probe))
            .collect()
    }
}
