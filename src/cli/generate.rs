//! `suitecov generate`: tests for the open goals.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Args;
use serde_json::json;

use super::arguments::{EngineArgs, SeedArg, TaskArgs};
use super::{Exit, terminal};
use crate::engine::Engine;
use crate::generate::{Search, Strategy, Subject};
use crate::harvest::{self, Crop, Harvest};
use crate::report::{Report, SCHEMA, Verdict};
use crate::suite::{Inputs, Suite, write};
use crate::support::error::Result;
use crate::support::stop::Stop;
use crate::support::text::{self, count, quoted};
use crate::task::Task;

/// The flags of every command that makes a suite of new tests.
#[derive(Args)]
pub struct FindArgs {
    #[command(flatten)]
    task: TaskArgs,
    /// Start from this suite. The new one covers all that it does
    #[arg(long, value_name = "SUITE")]
    from: Option<PathBuf>,
    /// The new suite: a zip if the name ends in .zip, otherwise a folder
    #[arg(long, short, value_name = "SUITE")]
    pub output: PathBuf,
    #[command(flatten)]
    pub seed: SeedArg,
    /// Keep tests whose coverage depends on addresses or on uninitialised memory
    #[arg(long)]
    keep_flaky: bool,
    /// Print one JSON object instead of the summary
    #[arg(long)]
    pub json: bool,
}

impl FindArgs {
    /// The task and the tests to start from. Better to learn now that the output cannot be written.
    pub fn load(&self, stop: &Stop) -> Result<(Task, Vec<Inputs>)> {
        let (mut task, suite) = (
            self.task.load()?,
            self.from.as_ref().map(Suite::open).transpose()?,
        );
        task.data_model = task
            .data_model
            .or(suite.as_ref().and_then(Suite::data_model));
        let inputs: Vec<&Path> = [task.program.as_path()]
            .into_iter()
            .chain(self.from.as_deref())
            .collect();
        write::check_place(&self.output, &inputs)?;
        let Some(suite) = suite else {
            return Ok((task, Vec::new()));
        };
        crate::engine::suite_warnings(&task, &suite.scan(stop)?)
            .iter()
            .for_each(|warning| terminal::warn(warning));
        Ok((task, harvest::inputs_of(&suite, stop)?))
    }

    /// The first `given` tests are those of `--from`.
    pub fn harvest(
        &self,
        harvest: &Harvest,
        tests: &[Inputs],
        given: usize,
        date: Option<jiff::Timestamp>,
    ) -> Result<Crop> {
        let crop = harvest.write(tests, given, self.keep_flaky, date, &self.output)?;
        super::run::warn(&crop.report);
        if crop.flaky > 0 {
            terminal::warn(&format!(
                "dropped {}; --keep-flaky keeps them",
                count(crop.flaky, "flaky test")
            ));
        }
        Ok(crop)
    }
}

/// Says what a new suite achieves. `more` has the command's own keys for the JSON.
pub fn conclude(
    report: &Report,
    output: &Path,
    json: bool,
    mut more: serde_json::Value,
) -> Result<Exit> {
    if json {
        let common = json!({
            "schema": SCHEMA, "verdict": report.verdict, "coverage": report.coverage,
            "tests_in_suite": report.suite.tests, "output": output.to_string_lossy(),
        });
        common
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(key, value)| more[key] = value.clone());
        terminal::print_json(&more)?;
    } else {
        terminal::print(|out| {
            writeln!(
                out,
                "Wrote {} to {}\n{}",
                count(report.suite.tests, "test"),
                output.display(),
                quoted(&report.headline())
            )
        })?;
    }
    Ok(Exit::unless(report.verdict == Verdict::Unknown))
}

#[derive(Args)]
pub struct Generate {
    #[command(flatten)]
    find: FindArgs,
    /// Wall seconds for all the work; at least half of them are for the search
    #[arg(long, value_name = "SECONDS", value_parser = text::parse_seconds, required_unless_present = "executions")]
    time: Option<Duration>,
    /// Stop the search after this many runs. With a seed it then repeats exactly
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    executions: Option<u64>,
    /// How to find tests
    #[arg(long, default_value = "search")]
    strategy: Strategy,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Generate {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let started = Instant::now();
        let (task, mut tests) = self.find.load(stop)?;
        let engine = Engine::new(self.engine.options()?, stop).parsing_operators();
        let built = engine.build(task);
        let subject = Subject::new(&engine, &built)?;

        // The thorough check for flaky tests takes about as long as the builds did.
        let (building, given) = (started.elapsed(), tests.len());
        let rebuilds =
            self.executions.is_some() || self.time.is_some_and(|time| building < time / 5);
        let time = self.time.map(|time| {
            time.mul_f64(0.9)
                .saturating_sub(building * (1 + u32::from(rebuilds)))
                .max(time / 2)
        });
        let (searching, minimising) = (
            engine.stop.with_budget(time),
            engine.stop.with_budget(time.map(|time| time.mul_f64(1.05))),
        );
        let mut unstoppable = engine.clone();
        unstoppable.stop = Stop::default();
        let mut search = Search::new(&unstoppable, &subject, self.find.seed.seed);
        search.seed(&tests)?;
        let most = self
            .executions
            .map_or(u64::MAX, |more| search.executions.saturating_add(more));
        let mut bar = terminal::Progress::new("goals");
        while !search.is_done() && search.executions < most && !searching.requested() {
            search.advance(self.strategy, most - search.executions)?;
            bar.update(
                search.covered.len(),
                built.first()?.goals.kept.len(),
                || count(search.executions as usize, "run"),
            );
        }
        drop(bar);
        let executions = search.executions;
        // A bound on the time would make the result depend on the machine.
        tests.extend(search.finish(if executions >= most {
            stop
        } else {
            &minimising
        })?);

        let date = self.executions.map(|_| jiff::Timestamp::UNIX_EPOCH);
        let crop = self.find.harvest(
            &Harvest::new(&engine, &built, rebuilds),
            &tests,
            given,
            date,
        )?;
        conclude(
            &crop.report,
            &self.find.output,
            self.find.json,
            json!({ "executions": executions, "flaky_dropped": crop.flaky }),
        )
    }
}
