//! The probes of a build's goals, with which the program is rewritten for other tools.

use std::sync::Arc;

use instrument::{Criterion, Detail, Probe, Program};
use model::error::{Error, Result};

use crate::build::Build;

pub struct GoalProbes {
    /// The program of the build, with every operator parsed.
    pub program: Arc<Program>,
    /// The probe of each kept goal with its name `GOAL_n`, in the order of the matrix.
    pub named: Vec<(Probe, String)>,
}

impl GoalProbes {
    pub fn new(build: &Build, criterion: &Criterion) -> Result<GoalProbes> {
        let program = build.program.in_detail(Detail::Operators);
        let program = program.map_err(Error::unparsable)?;

        // Dead code has its numbers too and headers come last, so neither the compiler nor
        // pruning changes a goal's name.
        let mut probes = program.probes(criterion);
        probes.sort_by_key(|probe| probe.goal.position.file.is_some());

        let mut named = Vec::new();
        for (probe, number) in probes.into_iter().zip(1..) {
            if build.goals.keeps(&probe) {
                let name = probe.label.clone().unwrap_or(format!("GOAL_{number}"));
                named.push((probe, name));
            }
        }
        named.sort_by_key(|(probe, _)| probe.slot);
        Ok(GoalProbes { program, named })
    }

    /// The probes of the goals with these indices.
    pub fn of(&self, goals: &[usize]) -> Vec<&Probe> {
        let named = goals.iter().filter_map(|&goal| self.named.get(goal));
        named.map(|(probe, _)| probe).collect()
    }
}
