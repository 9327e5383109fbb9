//! A batch whose latest run came to its end. All tables, pages and comparisons are made from one.

use std::path::Path;

use model::error::{Error, Result};

use super::journal::{self, Journal};
use super::plan::{Plan, PlannedTask};
use super::proofs;
use super::repeated::Repeated;

/// A complete journal, with the plan of its latest run.
pub struct FinishedBatch {
    pub plan: Plan,
    pub journal: Journal,
}

/// Whether a path is the folder or the journal of a batch, or of some of its shards.
pub fn is_batch(path: &Path) -> bool {
    if !path.is_dir() {
        return path.extension().is_some_and(|ending| ending == "jsonl");
    }
    journal::whole_in(path).is_file() || !journal::shards_in(path).is_empty()
}

impl FinishedBatch {
    /// Opens a batch by its folder or its journal. One that is not complete is an error.
    pub fn open(path: &Path) -> Result<FinishedBatch> {
        if !path.exists() {
            let cause = "does not exist; give the --output folder of a batch";
            return Err(Error::input(path, cause));
        }
        if !path.is_dir() {
            let (plan, journal) = Journal::open_complete(path)?;
            return Ok(FinishedBatch { plan, journal });
        }

        let whole = journal::whole_in(path);
        if !whole.is_file() {
            let cause = "holds only shards; join them with `suitecov merge` first";
            return Err(Error::input(path, cause));
        }
        FinishedBatch::open(&whole)
    }

    /// The results of all repetitions of a tool on a task.
    pub fn repeated(&self, task: &PlannedTask, tool: &str) -> Result<Repeated> {
        let entries = self.plan.entries_of(tool);
        let results = entries.map(|entry| self.journal.required_result(task, &entry));
        results.collect::<Result<_>>().map(Repeated)
    }

    /// The results of each tool on a task, without the proofs if any of the suites refutes one.
    pub fn results(&self, task: &PlannedTask) -> Result<Vec<Repeated>> {
        let results = self.plan.tools.iter().map(|tool| self.repeated(task, tool));
        let mut results = results.collect::<Result<Vec<_>>>()?;

        if self.plan.attainable {
            proofs::withdraw_if_refuted(&mut results, &self.journal.goals(task)?.ids);
        }
        Ok(results)
    }
}
