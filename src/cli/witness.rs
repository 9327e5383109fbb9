//! `suitecov witness`: a test from a verifier's violation witness.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use serde_json::json;

use super::arguments::{EngineArgs, SeedArg, TaskArgs};
use super::exit::Exit;
use super::generate;
use super::terminal::{self, Terminal};
use crate::output::Saved;
use crate::report::{SCHEMA, Verdict};
use crate::support::error::{Error, Result};
use crate::support::stop::Stop;
use crate::support::text::{self, count};
use crate::witness::Conversion;

const GOAL_HELP: &str =
    "error, or a property file with a call goal; by default the witness's own function";

#[derive(Args)]
#[command(mut_arg("goal", |goal| goal.default_value("error").help(GOAL_HELP)))]
pub struct Witness {
    #[command(flatten)]
    task: TaskArgs,
    /// A violation witness, in GraphML or YAML 2.0
    witness: PathBuf,
    /// The new suite: a zip if the name ends in .zip, otherwise a folder
    #[arg(long, short, value_name = "SUITE")]
    output: PathBuf,
    /// Wall seconds for trying values for the inputs that the witness is silent on
    #[arg(long, value_name = "SECONDS", default_value = "5", value_parser = text::parse_seconds)]
    time: Duration,
    #[command(flatten)]
    seed: SeedArg,
    /// Print one JSON object instead of the summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Witness {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let (task, options) = (self.task.load()?, self.engine.options()?);
        let goal = self.engine.build.goal();
        if !options.criterion.is_call() {
            return Err(Error::input(
                goal,
                "is not a call goal, which a witness needs",
            ));
        }

        let conversion = Conversion {
            options,
            prefers_witness_goal: goal.as_os_str() == "error",
            task,
            witness: &self.witness,
            output: &self.output,
            time: self.time,
            seed: self.seed.seed,
        };
        let (test, report) = conversion.run(stop, &Terminal)?;
        let mut keys = json!({ "guessed": test.guessed, "values": test.values, "values_used": test.values_used });

        if !self.json {
            let (values, guessed) = (
                count(test.values, "input value"),
                count(test.guessed, "input"),
            );
            let used = test.values_used;
            terminal::print(|out| {
                writeln!(
                    out,
                    "Used {used} of the witness's {values}, and guessed {guessed}"
                )
            })?;
        }
        let Some(report) = report else {
            if self.json {
                keys["schema"] = json!(SCHEMA);
                keys["verdict"] = json!(Verdict::Unknown);
                terminal::print_json(&keys)?;
            }
            return Ok(Exit::No);
        };

        if self.json {
            keys["inputs"] = json!(Vec::from_iter(test.inputs.iter()));
            generate::print_json(&report, &self.output, Saved::Written, keys)?;
        } else {
            generate::print_summary(&report, &self.output, Saved::Written)?;
        }
        Ok(Exit::unless(report.verdict == Verdict::Unknown))
    }
}
