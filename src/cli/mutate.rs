//! `suitecov mutate`: the faults that a suite would notice.

use std::num::NonZero;
use std::path::PathBuf;

use clap::Args;

use super::arguments::{EngineArgs, SeedArg, SuiteArg, TaskArgs};
use super::{Exit, run, terminal};
use crate::engine::{Built, Engine, Options};
use crate::mutation::{self, Sample, Thoroughness};
use crate::report::mutants::Mutants;
use crate::report::{Format, Report, json};
use crate::suite::{Suite, Tests};
use crate::support::error::Result;
use crate::support::stop::Stop;

#[derive(Args)]
pub struct MutantArgs {
    /// Use a random sample of this many mutants
    #[arg(long, value_name = "N", value_parser = crate::support::text::parse_count)]
    max_mutants: Option<NonZero<usize>>,
    #[command(flatten)]
    pub seed: SeedArg,
}

impl MutantArgs {
    pub fn sample(&self) -> Sample {
        Sample {
            most: self.max_mutants.map(NonZero::get),
            seed: self.seed.seed,
        }
    }

    pub fn judge(
        &self,
        engine: &Engine,
        built: &Built,
        tests: &Tests,
        report: &Report,
        is_exhaustive: bool,
    ) -> Result<(Mutants, Vec<Vec<usize>>)> {
        let thoroughness = if is_exhaustive {
            Thoroughness::EveryKill
        } else {
            Thoroughness::FirstKill
        };
        let judgement = mutation::judge(
            engine,
            built,
            tests,
            report,
            &self.sample(),
            thoroughness,
            &terminal::Terminal,
        )?;
        Ok((judgement.mutants, judgement.killers))
    }
}

/// An engine that runs every test on one backend.
pub fn judging_engine(arguments: &EngineArgs, stop: &Stop) -> Result<Engine> {
    Ok(Engine::new(
        Options {
            stop_early: false,
            ..arguments.options()?.with_one_backend()
        },
        stop,
    ))
}

#[derive(Args)]
pub struct Mutate {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    suite: SuiteArg,
    /// Write report.json and report.html to this folder
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    mutants: MutantArgs,
    /// Print one JSON object instead of the list
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Mutate {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let engine = judging_engine(&self.engine, stop)?.parsing_operators();
        let (task, suite) = (self.task.load()?, Suite::open(&self.suite.suite)?);
        self.output
            .iter()
            .try_for_each(|folder| crate::support::files::make_folder(folder))?;
        let (built, tests, mut report) = run::measure_all(&engine, task, &suite)?;
        let (mutants, _) = self
            .mutants
            .judge(&engine, &built, &tests, &report, false)?;
        report.mutants = Some(mutants.clone());
        if let Some(folder) = &self.output {
            [Format::Json, Format::Html]
                .iter()
                .try_for_each(|format| format.save(&report, folder))?;
        }
        terminal::print(|out| {
            if self.json {
                json::write_brief(&report, out)
            } else {
                mutants.write(&report.program.path, out)
            }
        })?;
        Ok(Exit::Success)
    }
}
