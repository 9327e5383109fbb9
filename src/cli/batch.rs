//! `suitecov batch` and `suitecov merge`: a whole competition.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use clap::Args;
use serde_json::json;

use super::arguments::{EngineArgs, RulesArg};
use super::{Exit, terminal};
use crate::batch::journal::Journal;
use crate::batch::plan::{Plan, Shard};
use crate::batch::{self, slurm, tables};
use crate::coverage::Rules;
use crate::support::error::{Context, Error, Result};
use crate::support::parallel::lock;

use crate::engine::{Engine, Options};
use crate::report::SCHEMA;
use crate::suite::store::{Named, Namesakes, Store};
use crate::support::stop::Stop;
use crate::support::text::{self, count, quoted};
use crate::task::selection;

#[derive(Args)]
pub struct Batch {
    /// .set files, task definitions, folders of them, or BenchExec benchmark definitions
    #[arg(long, value_name = "PATH", num_args = 1.., required = true)]
    tasks: Vec<PathBuf>,
    /// Each generator's name, and the folder with its suites
    #[arg(long, value_name = "NAME=DIR", num_args = 1.., required = true)]
    suites: Vec<Named>,
    /// The folder for the results. The same command resumes from what is there
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    rules: RulesArg,
    /// Add the mutation score as a column
    #[arg(long)]
    mutation: bool,
    /// Memory for all tests together; fewer tasks run at once if need be [default: what is free]
    #[arg(long, value_name = "SIZE", value_parser = text::parse_size)]
    max_memory: Option<u64>,
    /// Print one JSON object instead of the ranking
    #[arg(long)]
    json: bool,
    /// Do only the I-th of N parts, from 1, on this machine; `suitecov merge` joins them
    #[arg(long, value_name = "I/N", help_heading = CLUSTER)]
    shard: Option<Shard>,
    /// Submit the shards as a Slurm job array, wait, resubmit those that fail, and merge
    #[arg(long, help_heading = CLUSTER)]
    slurm: bool,
    /// The number of shards for --slurm
    #[arg(long, value_name = "N", default_value = "16", value_parser = text::parse_count, requires = "slurm", help_heading = CLUSTER)]
    shards: NonZero<usize>,
    /// An argument for sbatch, such as --sbatch=--mem=8G; may be repeated
    #[arg(long, value_name = "ARGUMENT", allow_hyphen_values = true, requires = "slurm", help_heading = CLUSTER)]
    sbatch: Vec<String>,
    #[command(flatten)]
    engine: EngineArgs,
}

const CLUSTER: &str = "Beyond one machine";

impl Batch {
    fn options(&self) -> Result<Options> {
        let mut defaults = self.rules.defaults();
        defaults.budget = defaults.rules.map(Rules::budget);
        self.engine.over(&defaults)
    }

    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let options = self.options()?;
        let (listed, stores) = (
            selection::list(&self.tasks, Some(&options.criterion))?,
            Store::open_all(&self.suites)?,
        );
        let tools = stores.iter().map(|store| store.name.clone()).collect();
        let plan = Plan {
            shard: self.shard,
            mutation: self.mutation,
            ..Plan::new(&listed, &self.engine.build.goal, &options, tools)
        };
        if plan.tasks.is_empty() {
            let goal = self.engine.build.goal.display();
            return Err(Error::Input(format!(
                "none of the {} that --tasks names has the property {goal}",
                count(listed.len(), "task")
            )));
        }
        // The jobs of the array run this same command, with --shard added.
        if self.slurm && self.shard.is_none() {
            return self.on_slurm(&plan, &options, stop);
        }

        let tasks = plan.own_tasks().count();
        let fitting = self
            .max_memory
            .or_else(batch::available_memory)
            .map_or(u64::MAX, |bytes| bytes / options.limits.memory_bytes);
        let (workers, options) = options.shared_out(tasks.min(fitting as usize));
        let engine = Engine::new(
            Options {
                budget: None,
                stop_early: !self.mutation,
                ..options
            },
            stop,
        );
        let engine = if self.mutation {
            engine.parsing_operators()
        } else {
            engine
        };
        for warning in engine.options.missing_backend_warnings(&engine.toolchain) {
            terminal::warn(&warning);
        }
        let waiting = |path: &Path| {
            terminal::warn(&format!(
                "waiting for another batch that writes {}",
                path.display()
            ))
        };
        let journal = Mutex::new(Journal::resume(&self.output, &plan, stop, waiting)?);
        let batch = batch::Batch {
            engine: &engine,
            plan: &plan,
            stores: &stores,
            namesakes: &Namesakes::new(&listed),
            journal,
        };

        let state = Mutex::new((terminal::Progress::new("suites"), 0, 0));
        let outcome = batch.run(workers, &|is_new| {
            let (bar, done, computed) = &mut *lock(&state);
            (*done, *computed) = (*done + 1, *computed + usize::from(is_new));
            bar.update(*done, tasks * stores.len(), String::new);
        });
        let computed = lock(&state).2;
        drop(state);
        engine
            .isolator
            .warnings()
            .iter()
            .for_each(|warning| terminal::warn(warning));
        outcome.inspect_err(|_| {
            terminal::warn("the results so far are kept, and the same command resumes")
        })?;
        conclude(
            &plan,
            &lock(&batch.journal),
            &self.output,
            Some(computed),
            self.json,
        )
    }

    fn on_slurm(&self, plan: &Plan, options: &Options, stop: &Stop) -> Result<Exit> {
        let own = std::env::current_exe().doing("find this program")?;
        // A job may have another environment and another PATH.
        let pins = [("--gcc", &options.gcc), ("--clang", &options.clang)]
            .into_iter()
            .filter_map(|(flag, path)| Some([flag.into(), path.clone()?.into()]));
        let array = slurm::Array {
            command: [own.into()]
                .into_iter()
                .chain(std::env::args_os().skip(1))
                .chain(pins.flatten())
                .collect(),
            shards: self.shards.get().min(plan.tasks.len()),
            folder: &self.output.join("shards"),
            sbatch_arguments: &self.sbatch,
            stop,
        };
        let (plan, journal) = Journal::merge(&array.run(terminal::note)?, &self.output)?;
        conclude(&plan, &journal, &self.output, None, self.json)
    }
}

/// Writes the tables and prints the ranking.
fn conclude(
    plan: &Plan,
    journal: &Journal,
    output: &Path,
    computed: Option<usize>,
    json: bool,
) -> Result<Exit> {
    let (ranking, tasks) = (
        tables::write(plan, journal, output)?,
        plan.own_tasks().count(),
    );
    if json {
        terminal::print_json(
            &json!({ "schema": SCHEMA, "tasks": tasks, "computed": computed, "ranking": ranking }),
        )?;
        return Ok(Exit::Success);
    }
    let rows = ranking.iter().map(|standing| {
        [
            quoted(&standing.tool),
            format!("{:.2}", standing.score),
            standing.missing.to_string(),
            standing.errors.to_string(),
        ]
    });
    terminal::print(|out| {
        terminal::table(["TOOL", "SCORE", "MISSING", "ERRORS"], rows, out)?;
        let kept = computed.map_or(String::new(), |computed| {
            format!(
                ", {} of them from earlier runs",
                tasks * plan.tools.len() - computed
            )
        });
        writeln!(
            out,
            "\n{} for {}{kept}",
            count(tasks * plan.tools.len(), "result"),
            count(tasks, "task")
        )?;
        writeln!(
            out,
            "See index.html, results.csv and scores.csv in {}",
            output.display()
        )
    })?;
    Ok(Exit::Success)
}

#[derive(Args)]
pub struct Merge {
    /// The output folders of the shards, or their journals
    #[arg(value_name = "DIR", required = true)]
    shards: Vec<PathBuf>,
    /// The folder for the results of the whole batch
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Print one JSON object instead of the ranking
    #[arg(long)]
    json: bool,
}

impl Merge {
    pub fn execute(&self) -> Result<Exit> {
        let (plan, journal) = Journal::merge(&self.shards, &self.output)?;
        conclude(&plan, &journal, &self.output, None, self.json)
    }
}
