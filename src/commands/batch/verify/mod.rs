//! Replays a finished batch, and finds the results and the tables that are not what it says.

mod inputs;
mod tables;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use model::cause::Cause;
use model::context::Context;
use model::coverage::GoalSet;
use model::diagnostic::Code;
use model::error::{Error, Result};
use model::suite::store::Named;
use model::support::files::WorkFolder;
use model::support::text;
use model::task::GoalName;
use serde::Serialize;
use strum::EnumMessage;

use super::diff::ResultSide;
use super::finished::{FinishedBatch, is_batch};
use super::journal::Journal;
use super::memory;
use super::plan::Plan;
use super::provenance::BatchProvenance;
use super::record::{SuiteResult, TaskGoals};
use super::reports::Reports;
use super::validation::Validation;
use crate::commands::request::{Outcome, Request};
use crate::engine::{Machine, Options};
use crate::prove;
use inputs::RecordedInputs;
pub use tables::AlteredTable;

/// Replays a finished batch with its recorded settings. Nothing in the batch is changed.
#[derive(bon::Builder)]
pub struct Verify<'a> {
    /// The folder of the batch, or its journal.
    batch: &'a Path,
    /// Where the batch's tasks are, if they have moved.
    #[builder(default)]
    tasks: &'a [PathBuf],
    /// Where the suites of some tools are, if they have moved.
    #[builder(default)]
    suites: &'a [Named],
    /// The compilers, the sandbox and the number of jobs. A stranger's journal chooses none of these.
    #[builder(default)]
    options: Options,
    /// The bytes of memory for all tests together. The default is what the machine has free.
    max_memory: Option<u64>,
}

/// How a batch compares with its replay.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Verified {
    /// The number of results that were replayed.
    pub results: usize,
    /// The results whose replay gives another.
    pub differences: Vec<ResultMismatch>,
    /// The tables and other files that do not say what the journal does.
    pub altered_tables: Vec<AlteredTable>,
}

/// A result whose replay gives another.
#[derive(Serialize)]
pub struct ResultMismatch {
    pub tool: String,
    pub repetition: usize,
    pub task: String,
    pub goal: GoalName,
    pub recorded: ResultSide,
    pub replayed: ResultSide,
    pub causes: Vec<ChangedInput>,
}

/// What is not as it was when a result was recorded. Its documentation is what users read.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, EnumMessage)]
#[serde(rename_all = "snake_case")]
pub enum ChangedInput {
    /// the suite has changed
    Suite,
    /// the program has changed
    Program,
    /// the compiler has changed
    Compiler,
    /// none of these has changed: suite, program, compiler
    None,
    /// the journal is too old to tell
    NotRecorded,
}

impl Outcome for Verified {
    fn is_negative(&self) -> bool {
        !self.differences.is_empty() || !self.altered_tables.is_empty()
    }
}

impl Request for Verify<'_> {
    type Outcome = Verified;

    fn run(self, context: &Context) -> Result<Verified> {
        if !is_batch(self.batch) {
            let cause = "holds no results.jsonl; give the --output folder of a batch";
            return Err(Error::input(self.batch, cause));
        }
        let recorded = FinishedBatch::open(self.batch)?;
        let altered_tables = tables::altered(&recorded, &context.quiet())?;

        let scratch = WorkFolder::new()?;
        let replayed = self.replay(&recorded, scratch.root(), context)?;

        Ok(Verified {
            results: recorded.plan.result_count(),
            differences: compare(&recorded, &replayed, context)?,
            altered_tables,
        })
    }
}

impl Verify<'_> {
    /// Computes every result of a batch again, into a journal in the folder `scratch`.
    fn replay(
        &self,
        recorded: &FinishedBatch,
        scratch: &Path,
        context: &Context,
    ) -> Result<FinishedBatch> {
        let Some((mut options, criteria)) = recorded.plan.recorded_options(&self.options) else {
            let cause = "its journal does not hold settings that can be read";
            return Err(Error::input(self.batch, cause));
        };

        // Proofs change no score, and what they find depends on the machine's speed.
        let mut plan = Plan {
            attainable: false,
            ..recorded.plan.clone()
        };
        let folder = recorded.journal.folder();
        let inputs = RecordedInputs::find(&mut plan, folder, self.tasks, self.suites, context)?;

        options.include_folders.extend(inputs.include_folders);
        let (workers, options) = memory::share_machine(&plan, &options, self.max_memory, context);
        let machine = Machine::new(&options);
        let provenance = BatchProvenance::of(&machine.toolchain, &options, &context.stop)?;
        plan.provenance = Some(provenance);

        let mut journal = Journal::resume(scratch, None, context)?;
        let validation = Validation {
            machine: &machine,
            options: &options,
            criteria: &criteria,
            context,
            plan: &plan,
            supplies: &inputs.supplies,
            namesakes: &inputs.namesakes,
            output: folder,
            journal: Mutex::new(&mut journal),
            reports: Reports::in_folder(scratch),
            keeps_reports: false,
            isolation: OnceLock::new(),
        };
        validation.run(workers)?;
        Ok(FinishedBatch { plan, journal })
    }
}

/// A result, with the goals that it numbers.
struct Side<'a> {
    result: SuiteResult,
    goals: &'a TaskGoals,
}

impl Side<'_> {
    fn covered_ids(&self) -> Vec<&String> {
        let covered = GoalSet::unpacked(&self.result.goals);
        let mut ids = Vec::from_iter(covered.iter().filter_map(|goal| self.goals.ids.get(goal)));
        ids.sort();
        ids
    }
}

fn compare(
    recorded: &FinishedBatch,
    replayed: &FinishedBatch,
    context: &Context,
) -> Result<Vec<ResultMismatch>> {
    let has_other_compiler = warn_of_other_tools(&recorded.plan, &replayed.plan, context);
    let mut differences = Vec::new();
    let mut without_effect = Vec::new();

    for task in recorded.plan.own_tasks() {
        let (old_goals, new_goals) = (recorded.journal.goals(task)?, replayed.journal.goals(task)?);

        for entry in recorded.plan.entries() {
            let side = |batch: &FinishedBatch, goals| {
                let result = batch.journal.required_result(task, &entry)?;
                Ok::<_, Error>(Side { result, goals })
            };
            let (old, new) = (side(recorded, &old_goals)?, side(replayed, &new_goals)?);

            let mut causes = changed_inputs(&old, &new);
            if agree(&old, &new, causes.contains(&ChangedInput::Program)) {
                without_effect
                    .extend((!causes.is_empty()).then(|| format!("{entry} on {}", task.name)));
                continue;
            }

            if has_other_compiler && new.result.verdict.is_some() {
                causes.push(ChangedInput::Compiler);
            }
            match (causes.is_empty(), old.result.is_untraced()) {
                (true, true) => causes.push(ChangedInput::NotRecorded),
                (true, false) => causes.push(ChangedInput::None),
                (false, _) => {}
            }
            differences.push(ResultMismatch {
                tool: entry.tool,
                repetition: entry.repetition,
                task: task.name.clone(),
                goal: task.goal,
                recorded: ResultSide::of(&old.result),
                replayed: ResultSide::of(&new.result),
                causes,
            });
        }
    }

    if !without_effect.is_empty() {
        let results = text::count(without_effect.len(), "result");
        let names = text::some_of(&without_effect, 5);
        let message =
            format!("the suite or the program has changed without effect for {results}: {names}");
        context.warn(Code::Comparison, message);
    }
    Ok(differences)
}

/// Whether a replay gives the recorded result. The ids of goals move with an edit, and then tell nothing.
fn agree(old: &Side, new: &Side, has_other_program: bool) -> bool {
    let (before, now) = (&old.result, &new.result);
    let outcomes_agree = before.verdict == now.verdict
        && before.mutation_percent == now.mutation_percent
        && before.timeline == now.timeline;

    // Which other backends and tests have run by the time of a hit depends on their speed.
    if before.goal == GoalName::Error {
        return outcomes_agree;
    }

    let details = before.details.as_ref().zip(now.details.as_ref());
    let rules_agree = details.is_none_or(|(old, new)| {
        old.reached_percent == new.reached_percent && old.testcov_percent == new.testcov_percent
    });
    let ids_tell = !has_other_program && before.backend == now.backend;

    outcomes_agree
        && before.coverage == now.coverage
        && rules_agree
        && (!ids_tell || old.covered_ids() == new.covered_ids())
}

fn changed_inputs(old: &Side, new: &Side) -> Vec<ChangedInput> {
    let differ = |old: &str, new: &str| old != new && !old.is_empty() && !new.is_empty();
    let is_unreadable = |side: &Side| side.result.failure == Some(Cause::UnreadableTask);

    let has_other_program = is_unreadable(old) != is_unreadable(new) && !old.result.is_untraced()
        || differ(&old.result.program_sha256, &new.result.program_sha256)
        || differ(&old.goals.context_sha256, &new.goals.context_sha256);

    // The suite of a task that cannot be read is not looked at.
    let is_suite_known = !(is_unreadable(old) || is_unreadable(new) || old.result.is_untraced());
    let has_other_suite = is_suite_known && old.result.suite_sha256 != new.result.suite_sha256;

    let mut changes = Vec::from_iter(has_other_suite.then_some(ChangedInput::Suite));
    changes.extend(has_other_program.then_some(ChangedInput::Program));
    changes
}

/// Warns of what the replay uses in place of the recorded tools. Returns whether a compiler or its C
/// library is among that.
fn warn_of_other_tools(recorded: &Plan, replayed: &Plan, context: &Context) -> bool {
    let (Some(old), Some(new)) = (&recorded.provenance, &replayed.provenance) else {
        return false;
    };
    let warn = |what: String| {
        let message = format!("the batch and its replay differ in their {what}");
        context.warn(Code::Comparison, message);
    };

    if let Some(difference) = old.other_version(new) {
        warn(difference);
    }

    // The replay proves nothing.
    let mut old = old.clone();
    let provers = prove::tools().map(|tool| tool.name);
    old.compilers.retain(|tool| !provers.contains(&&*tool.name));
    let compiler = old.other_compiler(new);
    if let Some(what) = &compiler {
        warn(format!("{what}; --gcc and --clang choose the compilers"));
    }

    let library = new.libc.difference(&old.libc).next();
    let library = library.filter(|_| !old.libc.is_empty());
    if let Some(library) = library {
        let version = text::quoted(&library.version);
        warn(format!("C library: this one is `{version}`"));
    }
    compiler.is_some() || library.is_some()
}
