//! `suitecov prioritize`: the same tests, in an order that shows faults early.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use serde_json::json;

use super::arguments::{EngineArgs, SeedArg, SuiteArg, TaskArgs};
use super::{Exit, mutate, run, terminal};
use crate::coverage::Matrix;
use crate::prioritize::{self, Candidate, Lesson, Prioritiser, Strategy};
use crate::report::{Report, SCHEMA};
use crate::suite::write::{self, Provenance};
use crate::suite::{Suite, Tests};
use crate::support::error::{Error, Result};
use crate::support::stop::Stop;
use crate::support::text::{self, count};

#[derive(Args)]
pub struct PatienceArg {
    /// Wall seconds for each phase of a cmd: strategy
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = text::parse_seconds)]
    pub strategy_timeout: Duration,
}

#[derive(Args)]
pub struct Prioritize {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    suite: SuiteArg,
    /// random, total, additional, cost-aware, diversity, history, or cmd:COMMAND
    #[arg(long, value_name = "NAME", default_value = "additional")]
    strategy: Strategy,
    /// The new suite, a zip
    #[arg(long, short, value_name = "SUITE.zip")]
    output: PathBuf,
    /// An earlier report.json to learn from, for history and cmd:; may be repeated
    #[arg(long, value_name = "REPORT", required_if_eq("strategy", "history"))]
    history: Vec<PathBuf>,
    /// Take the coverage from this report.json of the suite, and run nothing
    #[arg(long, value_name = "REPORT")]
    matrix: Option<PathBuf>,
    #[command(flatten)]
    seed: SeedArg,
    #[command(flatten)]
    patience: PatienceArg,
    /// Print one JSON object instead of the summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

/// Every test, with what the row of its name says.
pub fn candidates(tests: &Tests, matrix: &Matrix) -> Result<Vec<Candidate>> {
    let rows: HashMap<&str, _> = matrix
        .rows
        .iter()
        .map(|row| (&*row.test.name, row))
        .collect();
    let candidate = |index: usize| {
        let unrun = Candidate {
            name: tests.list[index].name.clone(),
            inputs: tests.inputs(index)?.into_owned(),
            ..Candidate::default()
        };
        Ok(rows
            .get(&*unrun.name.clone())
            .into_iter()
            .fold(unrun, |test, row| test.after(row)))
    };
    (0..tests.list.len()).map(candidate).collect()
}

/// The tests of an earlier report, with its goals numbered as they are now.
fn lessons(earlier: &Report, now: &Matrix) -> Vec<Lesson> {
    let Some(matrix) = earlier.matrix() else {
        return Vec::new();
    };
    let renumbered = matrix.counterparts(now);
    let lesson = |row: &crate::Row| {
        let test = Candidate {
            name: row.test.name.clone(),
            ..Candidate::default()
        }
        .after(row);
        (
            Candidate {
                goals: row
                    .goals
                    .iter()
                    .filter_map(|goal| renumbered[goal])
                    .collect(),
                ..test
            },
            usize::from(prioritize::fails(row)),
        )
    };
    matrix.rows.iter().map(lesson).collect()
}

impl Prioritize {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        if !write::is_zip(&self.output) {
            return Err(Error::input(
                &self.output,
                "must end in .zip, as a folder keeps no order",
            ));
        }
        let engine = mutate::judging_engine(&self.engine, stop)?;
        let (mut task, suite) = (self.task.load()?, Suite::open(&self.suite.suite)?);
        task.data_model = task.data_model.or(suite.data_model());
        write::check_place(&self.output, &[&task.program, suite.path()])?;
        let history: Vec<Report> = self
            .history
            .iter()
            .map(Report::load)
            .collect::<Result<_>>()?;
        let (tests, report) = match &self.matrix {
            None if self.strategy.needs_coverage() => {
                run::measure_all(&engine, task.clone(), &suite)
                    .map(|(_, tests, report)| (tests, Some(report)))?
            }
            saved => {
                let tests = suite.scan(stop)?;
                crate::engine::suite_warnings(&task, &tests)
                    .iter()
                    .for_each(|warning| terminal::warn(warning));
                (tests, saved.as_ref().map(Report::load).transpose()?)
            }
        };
        let nothing = Matrix::default();
        let matrix = report.as_ref().and_then(Report::matrix).unwrap_or(&nothing);
        let candidates = candidates(&tests, matrix)?;
        if let (Some(path), Some(saved)) = (&self.matrix, &report) {
            if saved.program.sha256 != task.digest::<sha2::Sha256>() {
                return Err(Error::input(path, "is the report of another program"));
            }
            let rows = matrix
                .rows
                .iter()
                .map(|row| (&row.test.name, row.test.inputs_given));
            if !rows.eq(tests
                .list
                .iter()
                .map(|test| (&test.name, test.inputs_given)))
            {
                return Err(Error::input(
                    path,
                    "has other tests than the suite; make it from this suite, with --no-stop",
                ));
            }
        }
        let lessons: Vec<Lesson> = history
            .iter()
            .flat_map(|earlier| lessons(earlier, matrix))
            .collect();

        let started = Instant::now();
        let prioritiser = Prioritiser::initialise(
            &self.strategy,
            &lessons,
            self.seed.seed,
            self.patience.strategy_timeout,
            stop,
        );
        let order = prioritiser
            .and_then(|mut prioritiser| prioritiser.order(&candidates.iter().collect::<Vec<_>>()));
        let seconds = started.elapsed().as_secs_f64();
        stop.check()?;
        match &order {
            Ok(order) => write::copy(
                &tests,
                order,
                &Provenance {
                    producer: "suitecov",
                    task: &task,
                    criterion: &engine.options.criterion,
                },
                &self.output,
            )?,
            Err(cause) => terminal::error(&format!(
                "the prioritiser {} failed: {cause}",
                self.strategy
            )),
        }
        if self.json {
            let names = order.as_ref().ok().map(|order| {
                order
                    .iter()
                    .map(|&test| &candidates[test].name)
                    .collect::<Vec<_>>()
            });
            terminal::print_json(
                &json!({ "schema": SCHEMA, "strategy": self.strategy.to_string(), "order": names, "seconds": seconds, "failure": order.as_ref().err() }),
            )?;
        } else if let Ok(order) = &order {
            terminal::print(|out| {
                writeln!(
                    out,
                    "Wrote {} to {}, ordered by {}",
                    count(order.len(), "test"),
                    self.output.display(),
                    self.strategy
                )
            })?;
        }
        Ok(Exit::unless(order.is_err()))
    }
}
