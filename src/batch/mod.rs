//! Validates many generators' suites on many tasks, and ranks the generators.
//!
//! A [`plan`] says what is to be done. [`validation`] does it, building each task once, and appends
//! every result to the [`journal`], from which a later run resumes. All tables follow from the
//! journal alone. A large batch is cut into shards, which [`slurm`] can run and [`merge`] joins.

mod benchexec;
mod fingerprint;
mod journal;
mod memory;
mod merge;
mod overview;
mod plan;
mod proofs;
mod ranking;
mod record;
mod shard;
mod slurm;
mod summary;
mod tables;
mod validation;

use std::path::{Path, PathBuf};

use crate::attainable;
use crate::engine::{Engine, Options};
use crate::suite::store::{Named, Namesakes, Store};
use crate::support::error::{Error, Result};
use crate::support::observer::Observer;
use crate::support::stop::Stop;
use crate::support::text;
use crate::task::selection::{self, Listed};
use journal::Journal;
use plan::Plan;
pub use shard::Shard;
pub use slurm::Cluster;
pub use summary::Summary;
use validation::Validation;

/// What a batch is asked to do.
pub struct Request {
    /// The `.set` files, task definitions, folders and benchmark definitions that name the tasks.
    pub tasks: Vec<PathBuf>,
    /// The folder of suites of each generator.
    pub suites: Vec<Named>,
    /// The name of a criterion or a property file. Tasks without that property are left out.
    pub goal: PathBuf,
    /// The folder for the journal and the tables.
    pub output: PathBuf,
    /// Whether each suite also gets a mutation score.
    pub mutation: bool,
    /// The bytes of memory for all tests together. The default is what the machine has free.
    pub max_memory: Option<u64>,
    /// The one part of the batch to do here.
    pub shard: Option<Shard>,
    /// The cluster that does the work in place of this machine.
    pub cluster: Option<Cluster>,
}

/// Runs or resumes a batch, and writes its tables.
pub fn run(
    request: &Request,
    options: Options,
    stop: &Stop,
    observer: &dyn Observer,
) -> Result<Summary> {
    let selection = selection::list(&request.tasks, Some(&options.criterion))?;
    for line in &selection.unmatched {
        observer.warn(&line.to_string());
    }

    let listed = selection.tasks;
    let stores = Store::open_all(&request.suites)?;
    let plan = make_plan(request, &listed, &stores, &options)?;

    // The jobs of an array have this same request with a shard added, and must not submit again.
    if let (Some(cluster), None) = (&request.cluster, request.shard) {
        let folder = request.output.join("shards");
        let array = slurm::Array::new(cluster, plan.tasks.len(), &folder, &options, stop)?;
        return merge(&array.run(observer)?, &request.output);
    }

    let (workers, options) = share_machine(request, &plan, options);
    let engine = make_engine(&plan, options, stop);
    for warning in engine.options.missing_backend_warnings(&engine.toolchain) {
        observer.warn(&warning);
    }

    if let Some(advice) = attainable::installation_advice().filter(|_| plan.attainable) {
        observer.warn(advice);
    }

    let mut journal = Journal::resume(&request.output, &plan, stop, observer)?;
    let namesakes = Namesakes::new(&listed);
    let validation = Validation::new(&engine, &plan, &stores, &namesakes, &mut journal);
    let computed = validation.run(workers, observer);

    for warning in engine.isolator.warnings() {
        observer.warn(&warning);
    }
    if computed.is_err() {
        observer.warn("the results so far are kept, and the same command resumes");
    }
    summary::write(&plan, &journal, &request.output, Some(computed?))
}

/// Joins the shards of a batch, given as journals or their folders, and writes the tables of the
/// whole to `output`.
pub fn merge(shards: &[PathBuf], output: &Path) -> Result<Summary> {
    let whole = merge::join(shards, output)?;
    summary::write(&whole.plan, &whole.journal, output, None)
}

fn make_plan(
    request: &Request,
    listed: &[Listed],
    stores: &[Store],
    options: &Options,
) -> Result<Plan> {
    let tools = stores.iter().map(|store| store.name.clone()).collect();
    let plan = Plan {
        shard: request.shard,
        mutation: request.mutation,
        ..Plan::new(listed, &request.goal, options, tools)
    };

    if plan.tasks.is_empty() {
        return Err(Error::Input(format!(
            "none of the {} that --tasks names has the property {}",
            text::count(listed.len(), "task"),
            request.goal.display()
        )));
    }
    Ok(plan)
}

/// Returns how many tasks the cores and the memory allow at once, and the options for each.
fn share_machine(request: &Request, plan: &Plan, options: Options) -> (usize, Options) {
    let memory = request.max_memory.or_else(memory::available);
    let tasks_in_memory = memory.map_or(u64::MAX, |bytes| bytes / options.limits.memory_bytes);
    let tasks = plan.own_tasks().count();
    options.shared_out(tasks.min(tasks_in_memory as usize))
}

fn make_engine(plan: &Plan, options: Options, stop: &Stop) -> Engine {
    let options = Options {
        // The budget is for each suite and not for the whole batch, so the plan holds it.
        budget: None,
        // Mutants are judged by the rows of all tests.
        stop_early: !plan.mutation,
        ..options
    };

    Engine::new(options, stop)
}
