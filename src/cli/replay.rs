//! `suitecov replay`: one test, step by step.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use console::{StyledObject, style};
use serde_json::{Value, json};

use super::arguments::{EngineArgs, TaskArgs};
use super::exit::Exit;
use super::terminal::{self, Terminal};
use crate::diagnose::single_test::{Origin, SingleTest, Traced};
use crate::diagnose::trace::{Read, Step};
use crate::report::SCHEMA;
use crate::suite::{Inputs, Suite};
use crate::support::error::Result;
use crate::support::stop::Stop;
use crate::support::text::{count, one_line, quoted, shortened};

#[derive(Args)]
#[command(group = ArgGroup::new("origin").args(["suite", "inputs"]).required(true))]
pub struct Replay {
    #[command(flatten)]
    task: TaskArgs,
    /// The test suite: a zip file, a folder or a single test file
    #[arg(long, alias = "test-suite", value_name = "SUITE")]
    suite: Option<PathBuf>,
    /// The test: its path in the suite, or its file name. A suite of one test needs none
    #[arg(long, value_name = "NAME", conflicts_with = "inputs")]
    test: Option<String>,
    /// The values of a test that is in no suite, separated by commas
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    inputs: Option<String>,
    /// Write a C file that holds the program and this test, and compiles alone
    #[arg(long, value_name = "FILE.c")]
    emit: Option<PathBuf>,
    /// Open the test in gdb, stopped at main. It then runs outside the sandbox
    #[arg(long, conflicts_with = "json")]
    gdb: bool,
    /// Print one JSON object instead of the trace
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Replay {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let (options, task) = (self.engine.options()?, self.task.load()?);
        let suite = self.suite.as_ref().map(Suite::open).transpose()?;
        let inputs = [Inputs::from_list(self.inputs.as_deref().unwrap_or(""))];

        let test = SingleTest {
            options,
            task,
            origin: match &suite {
                Some(suite) => Origin::Suite(suite, self.test.as_deref()),
                None => Origin::Inputs(&inputs),
            },
            emit: self.emit.as_deref(),
            goal: self.engine.build.goal(),
        };
        if self.gdb {
            test.debug(stop, &Terminal)?;
            return Ok(Exit::Success);
        }

        let criterion = test.options.criterion.clone();
        let program = quoted(&test.task.program.to_string_lossy());
        let traced = test.trace(stop, &Terminal)?;

        if self.json {
            terminal::print_json(&as_json(&traced))?;
        } else {
            terminal::print(|out| {
                write_steps(&traced, &program, out)?;
                write_end(&traced, criterion.error_function(), out)
            })?;
        }
        Ok(Exit::unless(
            criterion.is_call() && !traced.result.error_hit,
        ))
    }
}

fn as_json(traced: &Traced) -> Value {
    json!({
        "schema": SCHEMA,
        "backend": traced.build.backend,
        "test": traced.result,
        "trace": Vec::from_iter(traced.steps()),
        "output": String::from_utf8_lossy(&traced.observation.output),
    })
}

fn write_steps(traced: &Traced, program: &str, out: &mut dyn Write) -> io::Result<()> {
    let name = style(quoted(&traced.result.name)).bold();
    writeln!(out, "{name} with {}\n", traced.build.backend)?;

    for step in traced.steps() {
        match step {
            Step::Goal(goal) => {
                let label = style("goal      ").green();
                let place = one_line(&goal.position.in_program(program));
                let function = quoted(&goal.function);
                writeln!(out, "{label} {place}  {} in {function}", goal.kind)?;
            }
            Step::Read(read) => {
                let label = style(format!("input {:<4}", read.number)).cyan();
                let place = one_line(&read.place(program));
                let (c_type, value) = (read.function.c_type, value_in_words(&read));
                writeln!(out, "{label} {place}  {c_type} {value}")?;
            }
        }
    }
    Ok(())
}

fn value_in_words(read: &Read) -> StyledObject<String> {
    let Some(text) = read.text.map(|text| one_line(&shortened(text, 80))) else {
        return style("no input is left".to_owned()).yellow();
    };

    match &read.value {
        None => style(format!("`{text}` is unreadable")).red(),
        Some((value, reading)) if reading.saturated => {
            style(format!("`{text}` = {value} (saturated)")).yellow()
        }
        Some((value, _)) => style(format!("`{text}` = {}", quoted(&value.to_string()))),
    }
}

/// Writes what the test printed, and how it ended.
fn write_end(traced: &Traced, error_function: &str, out: &mut dyn Write) -> io::Result<()> {
    let (test, output) = (&traced.result, &traced.observation.output);
    if !output.is_empty() {
        writeln!(out, "\n{}", style("Output").bold())?;
        for line in String::from_utf8_lossy(output).lines() {
            writeln!(out, "  {}", one_line(&line.replace('\t', "    ")))?;
        }
    }

    let mut ending = quoted(&test.ending_in_words());
    if let Some(status) = test.exit_status {
        ending += &format!(" with status {status}");
    }
    if let Some(place) = &test.place {
        ending += &format!(" at {}", one_line(&place.to_string()));
    }
    writeln!(out, "\n{} {ending}", style("Ending:").bold())?;

    let mut reached = count(traced.goals_reached(), "goal");
    if test.error_hit {
        reached += &format!(", and {error_function}");
    }
    let (used, given) = (test.inputs_used, count(test.inputs_given as usize, "input"));
    writeln!(out, "Read {used} of {given}; reached {reached}")
}
