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
mod upgrade;
mod validation;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use crate::attainable;
use crate::engine::{Engine, Options};
use crate::output::{OutputFolder, Protected};
use crate::suite::store::{Named, Namesakes, Store};
use crate::support::error::{Error, Result};
use crate::support::observer::Observer;
use crate::support::stop::Stop;
use crate::support::text;
use against::{OtherValidator, ResultFile};
use journal::Journal;
use merge::Shards;
pub use output::AGAINST;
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
    for warning in stores.iter().flat_map(|store| &store.warnings) {
        observer.warn(warning);
    }
    tracks::require_tasks(&tracks, &plan)?;
    tracks::warn_of_unused_suites(&tracks, &plan, &stores, observer);

    // The jobs of an array have this same request with a shard added. They must not submit again,
    // and leave the comparison to the batch that waits for them.
    let is_job = request.cluster.is_some() && request.shard.is_some();
    let against = if is_job { &[] } else { &request.against[..] };
    let other_validator = OtherValidator::read(against, &plan, observer)?;
    let folder = claim(&request.output, &plan, against)?;
    let empty_handed = empty_handed(&stores, &tracks, &options);

    if let Some(cluster) = request.cluster.as_ref().filter(|_| !is_job) {
        folder.check(Path::new("shards/job.sh"))?;
        let journal = Journal::resume(folder.path(), None, stop, observer)?;
        keep_earlier_scores(&journal, &plan, &empty_handed)?;
        drop(journal);

        let of_shards = request.output.join("shards");
        merge::remove_stale_in_shards(&plan, &of_shards)?;
        let array = slurm::Array::new(cluster, plan.tasks.len(), &of_shards, &options, stop)?;
        let shards = Shards::gather(&array.run(observer)?)?;
        let journal = shards.join(&folder, stop, observer)?;
        return summary::make(
            &shards.plan,
            &journal,
            Some(&folder),
            other_validator.as_ref(),
        );
    }

    let memory = request.max_memory;
    if let Some(warning) = memory.and_then(|bytes| text::missing_unit("--max-memory", bytes)) {
        observer.warn(&warning);
    }
    let (workers, options) = share_machine(request, &plan, options);
    let engine = make_engine(&plan, options, stop, observer);
    plan.provenance = Some(Provenance::of(&engine)?);

    let mut journal = Journal::resume(folder.path(), plan.shard, stop, observer)?;
    keep_earlier_scores(&journal, &plan, &empty_handed)?;
    begin(&mut plan, &mut journal, &folder)?;

    let for_track = |track: &Track| engine.with_criterion(track.criterion.clone());
    let validation = Validation {
        engines: &Vec::from_iter(tracks.iter().map(for_track)),
        plan: &plan,
        stores: &stores,
        namesakes: &Namesakes::new(tracks.iter().flat_map(|track| &track.listed)),
        journal: Mutex::new(&mut journal),
        reports: Reports::in_folder(&request.output),
        keeps_reports: request.reports,
        isolation: OnceLock::new(),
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
        output::remove_comparisons(&folder)?;
    }

    // The tables of a part must not take the place of those of a whole batch.
    let has_whole = request.output.join(journal::file_name(None)).exists();
    let has_tables = request.shard.is_none() || !(is_job || has_whole);
    let folder = has_tables.then_some(&folder);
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
    stop: &Stop,
    observer: &dyn Observer,
) -> Result<Summary> {
    let shards = Shards::gather(shards)?;
    let other_validator = OtherValidator::read(against, &shards.plan, observer)?;
    let folder = claim(output, &shards.plan, against)?;

    let journal = shards.join(&folder, stop, observer)?;
    summary::make(
        &shards.plan,
        &journal,
        Some(&folder),
        other_validator.as_ref(),
    )
}

fn claim(path: &Path, plan: &Plan, against: &[ResultFile]) -> Result<OutputFolder> {
    let inputs = Protected::new(against.iter().map(|file| &file.path));
    output::claim(path, plan, !against.is_empty(), inputs)
}

/// The tools that can get no score at all: they have no suite, or there is no compiler.
fn empty_handed<'a>(stores: &'a [Store], tracks: &[Track], options: &Options) -> Vec<&'a str> {
    let backends = options.wanted_backends();
    let has_no_compiler = options.toolchain().missing(&backends) == backends;

    let lacks_suites = |store: &Store, track: &Track| {
        let tasks = Vec::from_iter(track.listed.iter().map(|task| task.path.as_path()));
        store.mismatch(&tasks, &track.criterion).is_some()
    };
    let has_nothing =
        |store: &&Store| has_no_compiler || tracks.iter().all(|track| lacks_suites(store, track));
    stores
        .iter()
        .filter(has_nothing)
        .map(|store| &*store.name)
        .collect()
}

/// Fails if nothing would take the place of a tool's scores, or of all scores, in a journal.
fn keep_earlier_scores(journal: &Journal, plan: &Plan, empty_handed: &[&str]) -> Result<()> {
    let is_replaced = |tool: &&String| {
        empty_handed.len() == plan.tools.len() || empty_handed.contains(&tool.as_str())
    };
    let earlier = journal
        .plan()
        .into_iter()
        .flat_map(|earlier| &earlier.tools);

    match earlier
        .filter(is_replaced)
        .find(|tool| journal.has_scores_of(tool))
    {
        Some(tool) => {
            let cause = format!(
                "keeps the earlier results of {}, as this batch has no suite or no compiler for them; \
                 choose another --output to run it all the same",
                text::quoted(tool)
            );
            Err(Error::input(journal.folder(), cause))
        }
        None => Ok(()),
    }
}

/// Clears away what the plan before has left, and records the new one.
fn begin(plan: &mut Plan, journal: &mut Journal, folder: &OutputFolder) -> Result<()> {
    if let Some(earlier) = journal.plan() {
        if earlier.difference(plan).is_some() {
            output::remove_comparisons(folder)?;
        }
        output::remove_stale(earlier, plan, folder)?;
        plan.add_machines_of(earlier);
    }

    plan.earlier_shards = (plan.shard.is_none()).then(|| journal::shard_lengths(folder.path()));
    journal.append(&Record::Plan(Box::new(plan.clone())))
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
