//! Validates many generators' suites on many tasks, and ranks the generators.
//!
//! A [`plan`] says what is to be done. [`validation`] does it, building each task once, and appends
//! every result to the [`journal`], from which a later run resumes. The [`ranking`] and all [`output`]
//! follow from the journal alone, as do the comparisons with an earlier batch ([`diff`]) and with
//! another validator ([`against`]). A large batch is cut into shards, which [`slurm`] can run and
//! [`mod@merge`] joins.

pub mod against;
mod causes;
mod details;
pub mod diff;
mod fingerprint;
mod journal;
mod measurement;
mod memory;
mod merge;
mod output;
pub mod overview;
mod plan;
mod proofs;
mod provenance;
mod ranking;
mod record;
mod reports;
mod scheme;
mod shard;
mod slurm;
mod summary;
mod task_names;
mod tracks;
mod validation;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::attainable;
use crate::engine::{Engine, Options};
use crate::suite::store::{Named, Namesakes, Store};
use crate::support::error::Result;
use crate::support::observer::Observer;
use crate::support::stop::Stop;
use crate::support::text;
use against::{OtherValidator, ResultFile};
use journal::Journal;
use merge::Shards;
use plan::{Plan, Track};
use provenance::Provenance;
pub use ranking::{Loss, Standing};
use record::Record;
use reports::Reports;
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
    /// Names of criteria, or property files. Each is validated on the tasks that have that property.
    pub goals: Vec<PathBuf>,
    /// The folder for the journal and the tables.
    pub output: PathBuf,
    /// Whether each suite also gets a mutation score.
    pub mutation: bool,
    /// Whether each result gets its report.
    pub reports: bool,
    /// Another validator's results, to compare with.
    pub against: Vec<ResultFile>,
    /// The bytes of memory for all tests together. The default is what the machine has free.
    pub max_memory: Option<u64>,
    /// The one part of the batch to do here.
    pub shard: Option<Shard>,
    /// The cluster that does the work in place of this machine.
    pub cluster: Option<Cluster>,
}

/// Runs or resumes a batch, and writes its tables. The request's goals stand in for the criterion
/// of the options.
pub fn run(
    request: &Request,
    options: Options,
    stop: &Stop,
    observer: &dyn Observer,
) -> Result<Summary> {
    let tracks = tracks::list(&request.goals, &request.tasks, observer)?;
    let stores = Store::open_all(&request.suites)?;
    let mut plan = Plan {
        shard: request.shard,
        mutation: request.mutation,
        ..Plan::new(&tracks, &options, &request.suites)
    };
    tracks::require_tasks(&tracks, &plan)?;
    tracks::warn_of_unused_suites(&tracks, &plan, &stores, observer);

    // The jobs of an array have this same request with a shard added. They must not submit again,
    // and leave the comparison to the batch that waits for them.
    let is_job = request.cluster.is_some() && request.shard.is_some();
    let against = if is_job { &[] } else { &request.against[..] };
    let other_validator = OtherValidator::read(against, &plan, observer)?;

    if let Some(cluster) = request.cluster.as_ref().filter(|_| !is_job) {
        let folder = request.output.join("shards");
        merge::remove_stale_in_shards(&plan, &folder);
        let array = slurm::Array::new(cluster, plan.tasks.len(), &folder, &options, stop)?;
        let shards = Shards::gather(&array.run(observer)?)?;
        return finish_merge(&shards, &request.output, other_validator.as_ref());
    }

    let memory = request.max_memory;
    if let Some(warning) = memory.and_then(|bytes| text::missing_unit("--max-memory", bytes)) {
        observer.warn(&warning);
    }
    let (workers, options) = share_machine(request, &plan, options);
    let engine = make_engine(&plan, options, stop, observer);
    plan.provenance = Some(Provenance::of(&engine)?);
    let mut journal = begin(&mut plan, &request.output, stop, observer)?;

    let for_track = |track: &Track| engine.with_criterion(track.criterion.clone());
    let validation = Validation {
        engines: &Vec::from_iter(tracks.iter().map(for_track)),
        plan: &plan,
        stores: &stores,
        namesakes: &Namesakes::new(tracks.iter().flat_map(|track| &track.listed)),
        journal: Mutex::new(&mut journal),
        reports: Reports::in_folder(&request.output),
        keeps_reports: request.reports,
    };
    let computed = validation.run(workers, observer);

    for warning in engine.isolator.warnings() {
        observer.warn(&warning);
    }
    if computed.is_err() {
        observer.warn("the results so far are kept, and the same command resumes");
    }

    let computed = computed?;
    if computed > 0 {
        against::remove_table(&request.output);
    }

    // The tables of a part must not take the place of those of a whole batch.
    let has_whole = request.output.join(journal::file_name(None)).exists();
    let has_tables = request.shard.is_none() || !(is_job || has_whole);
    let folder = has_tables.then_some(request.output.as_path());
    Ok(Summary {
        computed: Some(computed),
        ..summary::make(&plan, &journal, folder, other_validator.as_ref())?
    })
}

/// Joins the shards of a batch, given as journals or their folders, and writes the tables of the
/// whole to `output`.
pub fn merge(
    shards: &[PathBuf],
    output: &Path,
    against: &[ResultFile],
    observer: &dyn Observer,
) -> Result<Summary> {
    let shards = Shards::gather(shards)?;
    let other_validator = OtherValidator::read(against, &shards.plan, observer)?;
    finish_merge(&shards, output, other_validator.as_ref())
}

fn finish_merge(shards: &Shards, output: &Path, other: Option<&OtherValidator>) -> Result<Summary> {
    let journal = shards.join(output)?;
    summary::make(&shards.plan, &journal, Some(output), other)
}

/// Opens the journal, clears away what the plan before has left, and records the new one.
fn begin(plan: &mut Plan, folder: &Path, stop: &Stop, observer: &dyn Observer) -> Result<Journal> {
    let mut journal = Journal::resume(folder, plan.shard, stop, observer)?;

    if let Some(earlier) = journal.plan() {
        if earlier.difference(plan).is_some() {
            against::remove_table(folder);
        }
        output::remove_stale(earlier, plan, folder);
        plan.add_machines_of(earlier);
    }
    journal.append(&Record::Plan(Box::new(plan.clone())))?;
    Ok(journal)
}

/// Returns how many tasks the cores and the memory allow at once, and the options for each.
fn share_machine(request: &Request, plan: &Plan, options: Options) -> (usize, Options) {
    let memory = request.max_memory.or_else(memory::available);
    let tasks_in_memory = memory.map_or(u64::MAX, |bytes| bytes / options.limits.memory_bytes);
    let tasks = plan.own_tasks().count();
    options.shared_out(tasks.min(tasks_in_memory as usize))
}

/// Makes the engine, and warns of what it lacks on this machine.
fn make_engine(plan: &Plan, options: Options, stop: &Stop, observer: &dyn Observer) -> Engine {
    let options = Options {
        // The budget is for each suite and not for the whole batch, so the plan holds it.
        budget: None,
        // Mutants are judged by the rows of all tests.
        stop_early: options.stop_early && !plan.mutation,
        ..options
    };
    let engine = Engine::new(options, stop);

    for warning in engine.options.missing_backend_warnings(&engine.toolchain) {
        observer.warn(&warning);
    }
    if let Some(advice) = attainable::installation_advice().filter(|_| plan.attainable) {
        observer.warn(advice);
    }
    engine
}
