//! `suitecov batch` and `suitecov merge`: a whole competition.

use std::io::{self, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;

use super::arguments::{AttainableArgs, EngineArgs, RulesArg};
use super::exit::Exit;
use super::terminal::{self, Terminal};
use crate::batch::{self, Cluster, Request, Shard, Summary};
use crate::coverage::Rules;
use crate::engine::Options;
use crate::report::SCHEMA;
use crate::suite::store::Named;
use crate::support::error::Result;
use crate::support::observer::Observer;
use crate::support::stop::Stop;
use crate::support::text::{self, count, quoted};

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
    #[command(flatten)]
    attainable: AttainableArgs,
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
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let summary = batch::run(&self.request(), self.options()?, stop, &Terminal)?;
        for warning in &summary.warnings {
            Terminal.warn(warning);
        }

        if self.json {
            print_json(&summary)?;
        } else {
            terminal::print(|out| write_ranking(&summary, &self.output, out))?;
        }
        Ok(Exit::Success)
    }

    fn request(&self) -> Request {
        let cluster = self.slurm.then(|| Cluster {
            arguments: std::env::args_os().skip(1).collect(),
            shards: self.shards,
            sbatch_arguments: self.sbatch.clone(),
        });

        Request {
            tasks: self.tasks.clone(),
            suites: self.suites.clone(),
            goal: self.engine.build.goal.clone(),
            output: self.output.clone(),
            mutation: self.mutation,
            max_memory: self.max_memory,
            shard: self.shard,
            cluster,
        }
    }

    fn options(&self) -> Result<Options> {
        let mut defaults = self.rules.defaults();
        defaults.budget = defaults.rules.map(Rules::budget);
        Ok(self.attainable.apply(self.engine.over(&defaults)?))
    }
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
        let summary = batch::merge(&self.shards, &self.output)?;
        for warning in &summary.warnings {
            Terminal.warn(warning);
        }

        if self.json {
            print_json(&summary)?;
        } else {
            terminal::print(|out| write_ranking(&summary, &self.output, out))?;
        }
        Ok(Exit::Success)
    }
}

fn print_json(summary: &Summary) -> Result<()> {
    terminal::print_json(&json!({
        "schema": SCHEMA,
        "tasks": summary.tasks,
        "computed": summary.computed,
        "ranking": summary.ranking,
    }))
}

fn write_ranking(summary: &Summary, folder: &Path, out: &mut dyn Write) -> io::Result<()> {
    let rows = summary.ranking.iter().map(|standing| {
        [
            quoted(&standing.tool),
            format!("{:.2}", standing.score),
            standing.missing.to_string(),
            standing.errors.to_string(),
        ]
    });
    terminal::table(["TOOL", "SCORE", "MISSING", "ERRORS"], rows, out)?;

    for standing in &summary.ranking {
        if let Some(percent) = standing.attainable_percent {
            let tool = quoted(&standing.tool);
            write!(
                out,
                "\n{tool} covers {percent:.2}% of the attainable goals of a task, on average"
            )?;
        }
    }
    if summary
        .ranking
        .iter()
        .any(|standing| standing.attainable_percent.is_some())
    {
        writeln!(out)?;
    }

    let results = count(summary.results(), "result");
    let tasks = count(summary.tasks, "task");
    write!(out, "\n{results} for {tasks}")?;
    if let Some(computed) = summary.computed {
        let reused = summary.results() - computed;
        write!(out, ", {reused} of them from earlier runs")?;
    }
    writeln!(out)?;

    let folder = folder.display();
    writeln!(
        out,
        "See index.html, results.csv and scores.csv in {folder}"
    )
}
