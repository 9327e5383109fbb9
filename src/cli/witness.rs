//! `suitecov witness`: a test from a verifier's violation witness.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use instrument::Criterion;
use serde_json::json;

use super::arguments::{EngineArgs, SeedArg, TaskArgs};
use super::{Exit, generate, terminal};
use crate::engine::Engine;
use crate::suite::Suite;
use crate::suite::write::{self, NewTest, Provenance};
use crate::support::error::{Error, Result};
use crate::support::stop::Stop;
use crate::support::text;

#[derive(Args)]
#[command(mut_arg("goal", |goal| goal.default_value("error").help("error, or a property file with a call goal; by default the witness's own function")))]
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
        let (mut task, witness) = (
            self.task.load()?,
            crate::witness::Witness::load(&self.witness)?,
        );
        task.data_model = task.data_model.or(witness.data_model);
        write::check_place(&self.output, &[&task.program, &self.witness])?;
        if witness.program_hash.as_ref().is_some_and(|hash| {
            hash.len() == 64 && !hash.eq_ignore_ascii_case(&task.digest::<sha2::Sha256>())
        }) {
            terminal::warn(&format!(
                "{}: is for a program with another hash",
                self.witness.display()
            ));
        }
        let mut options = self.engine.options()?;
        match &witness.error_function {
            _ if !options.criterion.is_call() => {
                return Err(Error::input(
                    &self.engine.build.goal,
                    "is not a call goal, which a witness needs",
                ));
            }
            Some(name) if self.engine.build.goal.as_os_str() == "error" => {
                options.criterion = Criterion::Call(name.clone())
            }
            _ => {}
        }
        let engine = Engine::new(options, stop);
        let built = engine.build(task);
        let test = witness.follow(&engine, &built, self.time, self.seed.seed)?;
        if !test.reaches_error {
            terminal::warn(&format!(
                "{}: following it does not lead to the error",
                self.witness.display()
            ));
            if self.output.exists() {
                terminal::warn(&format!(
                    "{}: is not replaced by a test that misses the error",
                    self.output.display()
                ));
                let missed =
                    json!({ "schema": crate::report::SCHEMA, "verdict": crate::Verdict::Unknown });
                return if self.json {
                    terminal::print_json(&missed)
                } else {
                    Ok(())
                }
                .map(|()| Exit::No);
            }
        }
        let about = Provenance {
            producer: "suitecov",
            task: &built.task,
            criterion: &engine.options.criterion,
        };
        write::create(
            &[NewTest {
                inputs: &test.inputs,
                covers_error: test.reaches_error,
            }],
            &about,
            None,
            &self.output,
        )?;
        let report = engine.measure(
            &built,
            &Suite::open(&self.output)?.scan(stop)?,
            &crate::support::observer::Silent,
        )?;
        let inputs: Vec<&str> = test.inputs.iter().collect();
        generate::conclude(
            &report,
            &self.output,
            self.json,
            json!({ "inputs": inputs, "guessed": test.guessed }),
        )
    }
}
