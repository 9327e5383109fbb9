//! Validates many generators' suites on many tasks, and ranks the generators.
//!
//! A [`plan`] says what is to be done. [`validation`] does it, building each task once and running any
//! [`testers`], and appends
//! every result to the [`journal`], from which a later run resumes. The [`ranking`] and all [`output`]
//! follow from the journal alone, as do the comparisons with an earlier batch ([`diff`]) and with
//! another validator ([`against`]). A large batch is cut into shards, which [`slurm`] can run and
//! [`mod@merge`] joins. [`verify`] replays a finished one.

pub mod against;
mod causes;
pub mod changed_tasks;
mod details;
pub mod diff;
mod entry;
mod fingerprint;
pub mod finished;
mod journal;
mod measurement;
mod memory;
mod merge;
mod output;
pub mod overview;
mod places;
mod plan;
mod points;
mod proofs;
mod provenance;
mod ranking;
mod record;
mod repeated;
mod reports;
mod scheme;
mod shard;
mod slurm;
mod spread;
pub mod statistics;
mod summary;
mod supply;
mod tally;
mod task_names;
mod testers;
mod timeline;
mod tracks;
mod upgrade;
mod validation;
pub mod verify;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use model::context::Context;
use model::coverage::Rules;
use model::diagnostic::Code;
use model::error::{Error, Result};
use model::suite::store::{Named, Namesakes};

use super::request::Request;
use crate::engine::{Machine, Options, missing_backend_warnings};
use crate::output::{OutputFolder, Protected};
use crate::prove;
use against::{OtherValidator, ResultFile};
use finished::FinishedBatch;
use journal::Journal;
use merge::Shards;
pub use output::AGAINST;
use plan::Plan;
use provenance::BatchProvenance;
pub use ranking::{Standing, in_words};
use record::Record;
use reports::Reports;
pub use shard::Shard;
pub use slurm::Cluster;
pub use summary::Summary;
pub use testers::Experiment;
use validation::Validation;

/// Runs or resumes a batch, and writes its tables.
#[derive(bon::Builder)]
pub struct Batch<'a> {
    /// The `.set` files, task definitions, folders and benchmark definitions that name the tasks.
    tasks: &'a [PathBuf],
    /// The folders of suites. Those with one name are repetitions of one generator.
    #[builder(default)]
    suites: &'a [Named],
    /// The testers to run, whose suites are validated too.
    experiment: Option<Experiment<'a>>,
    /// The folder for the journal and the tables.
    output: &'a Path,
    /// Names of criteria, or property files. Each is validated on the tasks that have that property,
    /// and stands in for the criterion of the options.
    #[builder(default = vec!["branches".into()])]
    goals: Vec<PathBuf>,
    /// The budget of the options is for one suite on one backend.
    #[builder(default)]
    options: Options,
    /// Each suite also gets a mutation score.
    #[builder(default)]
    mutation: bool,
    /// Each result gets its report.
    #[builder(default)]
    reports: bool,
    /// Another validator's results, to compare with.
    #[builder(default)]
    against: &'a [ResultFile],
    /// The bytes of memory for all tests together. The default is what the machine has free.
    max_memory: Option<u64>,
    /// The one part of the batch to do here.
    shard: Option<Shard>,
    /// The cluster that does the work in place of this machine.
    cluster: Option<Cluster>,
    /// A result that is missing or an error makes the answer no.
    #[builder(default)]
    strict: bool,
    /// The shell command that asks for the batch, for its provenance.
    command_line: Option<String>,
}

/// Joins the shards of a batch, and writes the tables of the whole.
#[derive(bon::Builder)]
pub struct Merge<'a> {
    /// The journals of the shards, or the folders that hold those.
    shards: &'a [PathBuf],
    output: &'a Path,
    /// Another validator's results, to compare with.
    #[builder(default)]
    against: &'a [ResultFile],
    /// A result that is missing or an error makes the answer no.
    #[builder(default)]
    strict: bool,
}

impl Request for Batch<'_> {
    type Outcome = Summary;

    fn run(self, context: &Context) -> Result<Summary> {
        // A job that exits with 1 would be submitted again.
        let is_strict = self.strict && !self.is_job();
        let summary = self.summary(context)?;
        Ok(summary.judged(is_strict, context))
    }
}

impl Batch<'_> {
    /// The jobs of an array have this same request with a shard added. They must not submit again,
    /// and leave the comparison to the batch that waits for them.
    fn is_job(&self) -> bool {
        self.cluster.is_some() && self.shard.is_some()
    }

    fn summary(mut self, context: &Context) -> Result<Summary> {
        let usual_budget = self.options.rules.map(Rules::budget);
        self.options.budget = self.options.budget.or(usual_budget);

        let tracks = tracks::list(&self.goals, self.tasks, context)?;
        let mut plan = Plan {
            shard: self.shard,
            mutation: self.mutation,
            ..Plan::new(&tracks, &self.options)
        };
        let mut supplies = supply::add_folders(&mut plan, self.suites, context)?;
        if let Some(experiment) = &self.experiment {
            let testers = supply::add_testers(&mut plan, experiment, &self.options, context)?;
            supplies.extend(testers);
        }
        if supplies.is_empty() {
            let cause = "a batch needs a folder of suites or a tester to run";
            return Err(Error::usage(cause));
        }
        tracks::require_tasks(&tracks, &plan)?;
        let without_suites = tracks::entries_without_suites(&tracks, &plan, &supplies, context);

        let is_job = self.is_job();
        let against = if is_job { &[] } else { self.against };
        let other_validator = OtherValidator::read(against, &plan, context)?;

        let folder = claim(self.output, &plan, against)?;
        let mut journal = Journal::resume(folder.path(), plan.shard, context)?;
        let backends = self.options.wanted_backends();
        let has_compiler = self.options.toolchain().missing(&backends) != backends;
        journal.keep_scores(&plan, |entry| {
            has_compiler && !without_suites.contains(&entry)
        })?;

        if let Some(cluster) = self.cluster.as_ref().filter(|_| !is_job) {
            drop(journal);
            let shards = self.run_on(cluster, &plan, &folder, context)?;
            return shards.sum_up(&folder, other_validator.as_ref(), context);
        }

        let (workers, options) =
            memory::share_machine(&plan, &self.options, self.max_memory, context);
        let machine = Machine::new(&options);
        let toolchain = &machine.toolchain;
        context.emit_all(missing_backend_warnings(
            options.rules,
            toolchain,
            &backends,
        ));
        if let Some(advice) = prove::installation_advice().filter(|_| plan.attainable) {
            context.warn(Code::Machine, advice);
        }

        plan.provenance = Some(BatchProvenance {
            command: self.command_line.clone(),
            ..BatchProvenance::of(toolchain, &options, &context.stop)?
        });

        // A part must neither replace nor remove the tables of a whole batch.
        let is_beside_whole = self.shard.is_some() && journal::whole_in(self.output).exists();
        if !is_beside_whole {
            clear_for(&plan, &journal, &folder)?;
        }
        begin(&mut plan, &mut journal)?;

        let validation = Validation {
            machine: &machine,
            options: &options,
            criteria: &Vec::from_iter(tracks.iter().map(|track| track.criterion.clone())),
            context,
            plan: &plan,
            supplies: &supplies,
            namesakes: &Namesakes::new(tracks.iter().flat_map(|track| &track.listed)),
            output: self.output,
            journal: Mutex::new(&mut journal),
            reports: Reports::in_folder(self.output),
            keeps_reports: self.reports,
            isolation: OnceLock::new(),
        };
        let computed = validation.run(workers);

        let resumption = "the results so far are kept, and the same command resumes";
        let computed = computed.inspect_err(|_| context.warn(Code::Incomplete, resumption))?;
        if computed > 0 && !is_beside_whole {
            output::remove_comparisons(&folder)?;
        }

        let folder = (!is_job && !is_beside_whole).then_some(&folder);
        let batch = FinishedBatch { plan, journal };
        Ok(Summary {
            computed: Some(computed),
            ..summary::make(&batch, folder, other_validator.as_ref(), context)?
        })
    }

    /// Has a cluster run all shards.
    fn run_on(
        &self,
        cluster: &Cluster,
        plan: &Plan,
        folder: &OutputFolder,
        context: &Context,
    ) -> Result<Shards> {
        folder.check(Path::new("shards/job.sh"))?;
        let of_shards = self.output.join("shards");
        merge::remove_stale_in_shards(plan, &of_shards)?;

        let array = slurm::Array::new(
            cluster,
            plan.tasks.len(),
            &of_shards,
            &self.options,
            context,
        )?;
        Shards::gather(&array.run()?)
    }
}

impl Request for Merge<'_> {
    type Outcome = Summary;

    fn run(self, context: &Context) -> Result<Summary> {
        let shards = Shards::gather(self.shards)?;
        let other_validator = OtherValidator::read(self.against, &shards.plan, context)?;

        let folder = claim(self.output, &shards.plan, self.against)?;
        let summary = shards.sum_up(&folder, other_validator.as_ref(), context)?;
        Ok(summary.judged(self.strict, context))
    }
}

fn claim(path: &Path, plan: &Plan, against: &[ResultFile]) -> Result<OutputFolder> {
    let inputs = Protected::new(against.iter().map(|file| &file.path));
    output::claim(path, plan, !against.is_empty(), inputs)
}

/// Clears away what the run before has left.
fn clear_for(plan: &Plan, journal: &Journal, folder: &OutputFolder) -> Result<()> {
    let Some(earlier) = journal.plan() else {
        return Ok(());
    };

    // A run that was interrupted may have changed results, and has not come to remove the comparisons.
    if earlier.difference(plan).is_some() || !journal.is_complete() {
        output::remove_comparisons(folder)?;
    }
    output::remove_stale(earlier, plan, folder)
}

/// Records the plan of a new run.
fn begin(plan: &mut Plan, journal: &mut Journal) -> Result<()> {
    if let Some(earlier) = journal.plan() {
        plan.add_origin_of(earlier);
    }

    plan.earlier_shards = (plan.shard.is_none()).then(|| journal::shard_lengths(journal.folder()));
    journal.append(&Record::Plan(Box::new(plan.clone())))
}
