//! `suitecov cond`: CondTest's tools, and testers combined through them.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use instrument::Criterion;
use serde_json::json;

use super::arguments::{BuildArgs, EngineArgs, SuiteArg, TaskArgs};
use super::generate::{self, FindArgs};
use super::{Exit, run, terminal};
use crate::cond::combine::{Combination, Mode, Step};
use crate::cond::config::{Config, Share};
use crate::cond::{Goals, Reducer};
use crate::coverage::GoalSet;
use crate::engine::{Built, Engine, Options};
use crate::harvest::Harvest;
use crate::replay::Limits;
use crate::suite::Suite;
use crate::support::error::{Error, Result};
use crate::support::stop::Stop;
use crate::support::{files, text};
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

/// Builds for one backend. If the program has labels `GOAL_n`, they are its goals, unless
/// the goal is a call.
fn build(options: Options, task: Task, stop: &Stop) -> Result<(Engine, Built)> {
    let mut engine = Engine::new(
        Options {
            stop_early: false,
            ..options.with_one_backend()
        },
        stop,
    )
    .parsing_operators();
    let mut built = engine.build(task);
    if built.first()?.program.has_goal_labels() && !engine.options.criterion.is_call() {
        engine.options.criterion = Criterion::Labels;
        built = engine.build(built.task);
    }
    Ok((engine, built))
}

impl Files {
    fn load(&self) -> Result<Task> {
        let task = self.task.load()?;
        self.output
            .iter()
            .try_for_each(|path| task.protect(path))
            .map(|()| task)
    }

    fn put(&self, bytes: &[u8]) -> Result<Exit> {
        self.output
            .as_ref()
            .map_or_else(
                || terminal::print(|out| out.write_all(bytes)),
                |path| files::write(path, bytes),
            )
            .map(|()| Exit::Success)
    }
}

impl Rewrite {
    fn execute(
        &self,
        stop: &Stop,
        rewrite: impl FnOnce(&Goals) -> Result<Vec<u8>>,
    ) -> Result<Exit> {
        self.files
            .output
            .iter()
            .try_for_each(|path| files::protect(path, &[&self.build.goal]))?;
        let (engine, built) = build(self.build.options()?, self.files.load()?, stop)?;
        let (task, text) = (&built.task, rewrite(&Goals::new(&engine, &built)?)?);
        if task.data_model.is_none()
            && text != task.source
            && instrument::Source::new(&task.source, "").needs_preprocessor()
        {
            terminal::warn(&format!(
                "{}: its macros are expanded for ILP32; give -32 or -64 to choose",
                task.program.display()
            ));
        }
        self.files.put(&text)
    }
}

impl Reduce {
    fn execute(&self, reducer: Reducer, stop: &Stop) -> Result<Exit> {
        if let (Some(output), Some(covered)) = (&self.rewrite.files.output, &self.covered_labels) {
            files::protect(output, &[covered])?;
        }
        self.rewrite.execute(stop, |goals| {
            let (covered, unknown) = self
                .covered_labels
                .as_ref()
                .map(|path| goals.read(path))
                .transpose()?
                .unwrap_or_default();
            if let (Some(path), false) = (&self.covered_labels, unknown.is_empty()) {
                terminal::warn(&format!(
                    "{}: the program has no goal {}",
                    path.display(),
                    text::some_of(&unknown, 5)
                ));
            }
            goals.reduce(reducer, &goals.open(&covered))
        })
    }
}

impl Extract {
    fn execute(&self, stop: &Stop) -> Result<Exit> {
        let (mut task, suite) = (self.files.load()?, Suite::open(&self.suite.suite)?);
        self.files
            .output
            .iter()
            .try_for_each(|path| files::protect(path, &[suite.path()]))?;
        task.data_model = task.data_model.or(suite.data_model());
        let (engine, built) = build(self.engine.options()?, task, stop)?;
        let report = run::measure(&engine, &built, &suite.scan(stop)?)?;
        run::warn(&report);
        let covered = report
            .matrix()
            .map(|matrix| matrix.covered(report.scoring))
            .unwrap_or_default();
        self.files
            .put(Goals::new(&engine, &built)?.list(&covered).as_bytes())
    }
}

#[derive(Args)]
#[command(mut_arg("timeout", |timeout| timeout.help("CPU seconds for one test [default: 2]")))]
pub struct Combine {
    #[command(flatten)]
    find: FindArgs,
    /// Wall seconds for the testers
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
    engine: EngineArgs,
}

impl Combine {
    fn execute(&self, stop: &Stop) -> Result<Exit> {
        let config = Config::load(self.config.as_deref())?;
        self.testers
            .iter()
            .try_for_each(|share| config.tester(&share.name).map(drop))?;
        let (task, given) = self.find.load(stop)?;
        let limits = Limits {
            time: Some(Duration::from_secs(2)),
            ..Limits::default()
        };
        let engine = Engine::new(
            self.engine.over(&Options {
                limits,
                ..Options::default()
            })?,
            stop,
        )
        .parsing_operators();
        let started = std::time::Instant::now();
        let built = engine.build(task);
        let harvest = Harvest::new(&engine, &built, started.elapsed() < self.time / 10);
        let goals = Goals::new(&engine, &built)?;

        let (reducer, seed, trusted) = (self.reducer, self.find.seed.seed, given.len());
        let mut all = Combination {
            goals: &goals,
            harvest: &harvest,
            config: &config,
            reducer,
            seed,
            tests: Vec::new(),
            covered: GoalSet::default(),
            steps: Vec::new(),
        };
        all.extract(given.clone())?;
        all.tests = given;
        match all.run(self.mode, &self.testers, self.time) {
            Ok(()) | Err(Error::Stopped) => {}
            Err(error) => terminal::warn(&format!("no further tester was run: {error}")),
        }
        if goals.open(&GoalSet::default()).is_empty() {
            // A program without goals is covered by any test, but not by none.
            all.tests.push(Default::default());
        }
        let crop = self.find.harvest(&harvest, &all.tests, trusted, None)?;
        if !self.find.json {
            let row = |(step, number): (&Step, usize)| {
                let [number, open, tests, gained, covered] =
                    [number, step.open, step.tests, step.gained, step.covered]
                        .map(|count| count.to_string());
                let reducer = format!("{:?}", step.reducer).to_lowercase();
                [
                    number,
                    text::quoted(&step.tester),
                    reducer,
                    open,
                    format!("{:.1}", step.seconds),
                    tests,
                    gained,
                    covered,
                    text::quoted(step.trouble.as_deref().unwrap_or("")),
                ]
            };
            let header = [
                "STEP", "TESTER", "REDUCER", "OPEN", "SECONDS", "TESTS", "GAINED", "COVERED", "",
            ];
            terminal::print(|out| {
                terminal::table(header, all.steps.iter().zip(1..).map(row), out)
                    .and_then(|()| writeln!(out))
            })?;
        }
        generate::conclude(
            &crop.report,
            &self.find.output,
            self.find.json,
            json!({ "steps": all.steps, "flaky_dropped": crop.flaky }),
        )
    }
}

impl Cond {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        match self {
            Cond::Instrument(command) => command.execute(stop, |goals| goals.instrument()),
            Cond::Extract(command) => command.execute(stop),
            Cond::Prune(command) => command.execute(Reducer::Prune, stop),
            Cond::Annotate(command) => command.execute(Reducer::Annotate, stop),
            Cond::Identity(command) => command.execute(Reducer::Identity, stop),
            Cond::Run(command) => command.execute(stop),
        }
    }
}
