//! `suitecov cond`: CondTest's tools, and testers combined through them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Subcommand};
use serde_json::json;

use super::arguments::{AttainableArgs, BuildArgs, EngineArgs, SuiteArg, TaskArgs};
use super::exit::Exit;
use super::generate::{self, FindArgs};
use super::terminal::{self, Terminal};
use crate::cond::{self, Combination, Mode, Reducer, Share, Step};
use crate::engine::{Engine, Options};
use crate::output::{OutputFile, Protected};
use crate::support::error::Result;
use crate::support::stop::Stop;
use crate::support::text;
use crate::task::Task;

#[derive(Subcommand)]
pub enum Cond {
    /// Put a label GOAL_n at each goal
    Instrument(Rewrite),
    /// List the goals that a suite covers, one GOAL_n on a line
    Extract(Extract),
    /// End a run wherever no open goal can be reached any more
    Prune(Reduce),
    /// Make each open goal a call of reach_error, and keep the line numbers
    Annotate(Reduce),
    /// Copy the program as it is
    Identity(Reduce),
    /// Combine testers, each on the goals that are still open
    Run(Combine),
}

#[derive(Args)]
pub struct Files {
    #[command(flatten)]
    task: TaskArgs,
    /// The file to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Rewrite {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    build: BuildArgs,
}

#[derive(Args)]
pub struct Reduce {
    #[command(flatten)]
    rewrite: Rewrite,
    /// The goals that are covered already, one GOAL_n on a line [default: none]
    #[arg(long, value_name = "FILE")]
    covered_labels: Option<PathBuf>,
    #[command(flatten)]
    attainable: AttainableArgs,
}

#[derive(Args)]
pub struct Extract {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    suite: SuiteArg,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Files {
    /// Claims the output, which must replace neither the task nor another input, and writes to it
    /// what `make` gives.
    fn write(
        &self,
        options: Options,
        inputs: &[&Path],
        stop: &Stop,
        make: impl FnOnce(Task, Options) -> Result<Vec<u8>>,
    ) -> Result<Exit> {
        let task = self.task.load()?;
        let engine = Engine::new(options.clone(), stop);
        let claim = |path| OutputFile::claim(path, &engine.builder(&task), Protected::new(inputs));
        let output = self.output.as_deref().map(claim).transpose()?;

        let bytes = make(task, options)?;
        match output {
            Some(file) => file.write(&bytes)?,
            None => terminal::print(|out| out.write_all(&bytes))?,
        }
        Ok(Exit::Success)
    }
}

impl Rewrite {
    fn instrument(&self, stop: &Stop) -> Result<Exit> {
        let instrument = |task, options| cond::instrument(task, options, stop, &Terminal);
        (self.files).write(
            self.build.options()?,
            &[self.build.goal()],
            stop,
            instrument,
        )
    }
}

impl Reduce {
    fn execute(&self, reducer: Reducer, stop: &Stop) -> Result<Exit> {
        let Rewrite { files, build } = &self.rewrite;
        let options = self.attainable.apply(build.options()?);
        let covered = self.covered_labels.as_deref();
        let inputs: Vec<&Path> = covered.into_iter().chain([build.goal()]).collect();

        let reduce = |task, options| cond::reduce(task, reducer, covered, options, stop, &Terminal);
        files.write(options, &inputs, stop, reduce)
    }
}

impl Extract {
    fn execute(&self, stop: &Stop) -> Result<Exit> {
        let suite = self.suite.open()?;
        let inputs = [suite.path(), self.engine.build.goal()];

        let extract =
            |task, options| Ok(cond::extract(task, &suite, options, stop, &Terminal)?.into());
        (self.files).write(self.engine.options()?, &inputs, stop, extract)
    }
}

#[derive(Args)]
#[command(mut_arg("timeout", |timeout| timeout.help("CPU seconds for one test [default: 2]")))]
pub struct Combine {
    #[command(flatten)]
    find: FindArgs,
    /// Wall seconds for all the work. With --attainable, the --proof-time comes on top
    #[arg(long, value_name = "SECONDS", value_parser = text::parse_seconds)]
    time: Duration,
    /// The testers, separated by commas; NAME:2 gets a double share
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        default_value = "generate,afl"
    )]
    testers: Vec<Share>,
    /// How to combine them
    #[arg(long, default_value = "sequence")]
    mode: Mode,
    /// How to cut the program down to its open goals; a verifier always gets `annotate`
    #[arg(long, default_value = "prune")]
    reducer: Reducer,
    /// A TOML file with further testers and rules
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    attainable: AttainableArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Combine {
    fn execute(&self, stop: &Stop) -> Result<Exit> {
        let mut defaults = Options::default();
        defaults.limits.time = Some(Duration::from_secs(2));

        let combination = Combination {
            task: self.find.task.load()?,
            options: self.attainable.apply(self.engine.over(&defaults)?),
            suite: self.find.new_suite(),
            testers: &self.testers,
            config: self.config.as_deref(),
            mode: self.mode,
            reducer: self.reducer,
            time: self.time,
            seed: self.find.seed.seed,
        };
        let (suite, steps) = combination.run(stop, &Terminal)?;

        if self.find.json {
            let keys = json!({ "steps": steps, "flaky_dropped": suite.flaky_dropped });
            generate::print_json(&suite.report, &self.find.output, suite.saved, keys)?;
        } else {
            terminal::print(|out| write_steps(&steps, out))?;
            generate::print_summary(&suite.report, &self.find.output, suite.saved)?;
        }
        Ok(Exit::unless(suite.falls_short()))
    }
}

fn write_steps(steps: &[Step], out: &mut dyn Write) -> io::Result<()> {
    let header = [
        "STEP", "TESTER", "REDUCER", "OPEN", "SECONDS", "TESTS", "GAINED", "COVERED", "",
    ];
    let row = |(step, number): (&Step, usize)| {
        [
            number.to_string(),
            text::quoted(&step.tester),
            format!("{:?}", step.reducer).to_lowercase(),
            step.open.to_string(),
            format!("{:.1}", step.seconds),
            step.tests.to_string(),
            step.gained.to_string(),
            step.covered.to_string(),
            text::quoted(step.trouble.as_deref().unwrap_or("")),
        ]
    };

    terminal::table(header, steps.iter().zip(1..).map(row), out)?;
    writeln!(out)
}

impl Cond {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        match self {
            Cond::Instrument(command) => command.instrument(stop),
            Cond::Extract(command) => command.execute(stop),
            Cond::Prune(command) => command.execute(Reducer::Prune, stop),
            Cond::Annotate(command) => command.execute(Reducer::Annotate, stop),
            Cond::Identity(command) => command.execute(Reducer::Identity, stop),
            Cond::Run(command) => command.execute(stop),
        }
    }
}
