//! The proofs about all builds of a task, which stand until a test refutes one of them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::prover::{self, Proofs};
use crate::build::{Backend, Build};
use crate::coverage::Scoring;
use crate::engine::{Built, Engine};
use crate::report::{Attainable, Report};
use crate::support::error::Result;

/// Proves on demand, and keeps what it has proved. One can serve many suites.
pub struct TaskProofs {
    time: Duration,
    by_backend: BTreeMap<Backend, Proofs>,
    /// The ids of the goals that any test has reached with any backend.
    reached: BTreeSet<String>,
}

impl TaskProofs {
    /// Eva gets `time` for each build.
    pub fn new(time: Duration) -> TaskProofs {
        TaskProofs {
            time,
            by_backend: BTreeMap::new(),
            reached: BTreeSet::new(),
        }
    }

    /// Notes goals that tests have reached.
    pub fn confront(&mut self, reached: impl IntoIterator<Item = String>) {
        self.reached.extend(reached);
    }

    /// The goals that were proved unreachable and have been reached. If there is one, no proof
    /// about the task can be trusted.
    pub fn refuted(&self) -> BTreeSet<&String> {
        let proved = self
            .by_backend
            .values()
            .flat_map(|proofs| &proofs.unreachable);
        proved.filter(|id| self.reached.contains(*id)).collect()
    }

    /// The proofs about a build. They are empty once any has been refuted.
    pub fn of(&mut self, engine: &Engine, built: &Built, build: &Build) -> Result<Proofs> {
        if !self.by_backend.contains_key(&build.backend) {
            let proofs = prover::prove(engine, &built.task, build, self.time)?;
            self.by_backend.insert(build.backend, proofs);
        }

        let mut proofs = self.by_backend[&build.backend].clone();
        if !self.refuted().is_empty() {
            proofs.unreachable.clear();
            proofs.is_error_unreachable = false;
        }
        Ok(proofs)
    }

    /// Adds the attainable coverage to a report. A failure takes nothing from the report, and is
    /// only a warning in it.
    pub fn add_to(&mut self, engine: &Engine, built: &Built, report: &mut Report) {
        match self.assess(engine, built, report) {
            Ok(attainable) => report.attainable = attainable,
            Err(error) => report
                .warnings
                .push(format!("--attainable failed: {error}")),
        }

        let attainable = report.attainable.as_ref();
        let withdrawal = attainable.and_then(|found| found.withdrawal(&report.program.path));
        report.warnings.extend(withdrawal);
    }

    /// Sorts the missed goals of a report into unreachable and open ones. Gives `None` if no backend
    /// has measured anything.
    pub fn assess(
        &mut self,
        engine: &Engine,
        built: &Built,
        report: &Report,
    ) -> Result<Option<Attainable>> {
        self.confront(reached_goals(report));
        let Some((build, matrix)) = built.best(report) else {
            return Ok(None);
        };
        let score = report.coverage.score;

        // Where nothing is missed, there is nothing to prove.
        let mut attainable = Attainable::new(score, Vec::new());
        if score.covered < score.total {
            let proofs = self.of(engine, built, build)?;
            let ids = matrix.goals.iter().map(|column| &column.goal.id);
            let unreachable = ids.filter(|id| proofs.unreachable.contains(*id));

            attainable = Attainable::new(score, unreachable.cloned().collect());
            attainable.prover = Some(proofs.prover);
            attainable.note = proofs.note;
        }

        attainable.refuted = self.refuted().into_iter().cloned().collect();
        Ok(Some(attainable))
    }
}

/// The ids of the goals that the tests of a report reach with any backend, whether or not they count.
pub fn reached_goals(report: &Report) -> BTreeSet<String> {
    let mut ids = BTreeSet::new();
    for (_, matrix) in report.measured() {
        let reached = matrix.covered(Scoring::Reached);
        ids.extend(
            reached
                .iter()
                .map(|goal| matrix.goals[goal].goal.id.clone()),
        );
    }
    ids
}

/// Adds the attainable coverage to a report, if the engine's options ask for it.
pub fn add_to_report(engine: &Engine, built: &Built, report: &mut Report) {
    if let Some(time) = engine.options.attainable {
        TaskProofs::new(time).add_to(engine, built, report);
    }
}
