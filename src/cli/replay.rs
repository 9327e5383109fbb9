//! `suitecov replay`: one test, step by step.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;

use clap::Args;
use console::style;
use serde_json::json;

use super::arguments::{EngineArgs, SuiteArg, TaskArgs};
use super::{Exit, terminal};
use crate::build::{Build, Variant};
use crate::coverage::TestResult;
use crate::diagnose::reproducer;
use crate::diagnose::trace::{self, Step};
use crate::engine::recorder::Recorder;
use crate::engine::{Built, Engine};
use crate::process::tool::Tool;
use crate::process::{self, Ending};
use crate::replay::Observation;
use crate::report::SCHEMA;
use crate::suite::Suite;
use crate::support::error::{Error, Result};
use crate::support::files;
use crate::support::stop::Stop;
use crate::support::text::{count, one_line, quoted, shortened};
use crate::task::Task;

static GDB: Tool = Tool::new("gdb");

#[derive(Args)]
pub struct Replay {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    suite: SuiteArg,
    /// The test: its path in the suite, or its file name
    #[arg(long, value_name = "NAME")]
    test: String,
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

pub fn traced(engine: &Engine, built: &Built) -> Result<Build> {
    engine
        .builder(&built.task)
        .rebuild(built.first()?, Variant::Traced)
}

impl Replay {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let engine = Engine::new(self.engine.options()?.with_one_backend(), stop);
        let (task, suite) = (self.task.load()?, Suite::open(&self.suite.suite)?);
        self.emit.iter().try_for_each(|path| {
            task.protect(path)
                .and_then(|()| files::protect(path, &[suite.path()]))
        })?;
        let (built, tests) = engine.prepare(task, &suite)?;
        let index = tests.find(&self.test)?;
        let (build, inputs) = (traced(&engine, &built)?, tests.inputs(index)?);
        let reproducer = || {
            reproducer::write(
                &built.task,
                &build,
                &engine.options.criterion,
                &tests.list[index].name,
                &inputs,
                inputs.len(),
            )
        };
        if let Some(path) = &self.emit {
            files::write(path, reproducer())?;
        }
        if self.gdb {
            return debug(&engine, &built.task, &build, &reproducer());
        }
        let observation = trace::observe(&engine, &build, &inputs)?;
        engine
            .isolator
            .warnings()
            .iter()
            .for_each(|warning| terminal::warn(warning));
        let mut recorder = Recorder::new(&build, &tests, &engine.options);
        recorder.record(index, observation.clone());
        let Some(row) = recorder.finish().rows.pop() else {
            return Err(Error::Stopped);
        };
        let steps = trace::steps(&build, &inputs, &observation);
        if self.json {
            let steps: Vec<_> = steps.map(|step| step_as_json(&step)).collect();
            let output = String::from_utf8_lossy(&observation.output);
            terminal::print_json(
                &json!({ "schema": SCHEMA, "backend": build.backend, "test": row.test, "trace": steps, "output": output }),
            )?;
        } else {
            let program = quoted(&built.task.program.to_string_lossy());
            terminal::print(|out| {
                writeln!(
                    out,
                    "{} with {}\n",
                    style(quoted(&row.test.name)).bold(),
                    build.backend
                )?;
                steps
                    .into_iter()
                    .try_for_each(|step| writeln!(out, "{}", step_as_line(&step, &program)))?;
                write_end(
                    &row.test,
                    row.goals.len(),
                    &observation,
                    engine.options.criterion.error_function(),
                    out,
                )
            })?;
        }
        Ok(Exit::unless(
            engine.options.criterion.is_call() && !row.test.error_hit,
        ))
    }
}

fn step_as_json(step: &Step) -> serde_json::Value {
    match step {
        Step::Goal(goal) => json!({ "goal": goal }),
        Step::Read(read) => json!({ "input": {
            "number": read.number, "site": read.site, "type": read.function.c_type, "text": read.text,
            "value": read.value.as_ref().map(|(value, _)| value.to_string()),
        }}),
    }
}

fn step_as_line(step: &Step, program: &str) -> String {
    let read = match step {
        Step::Read(read) => read,
        Step::Goal(goal) => {
            let place = one_line(&goal.position.in_program(program));
            return format!(
                "{} {place}  {} in {}",
                style("goal      ").green(),
                goal.kind,
                quoted(&goal.function)
            );
        }
    };
    let outcome = match (
        read.text.map(|text| one_line(&shortened(text, 80))),
        &read.value,
    ) {
        (None, _) => style("no input is left".to_owned()).yellow(),
        (Some(text), None) => style(format!("`{text}` is unreadable")).red(),
        (Some(text), Some((value, reading))) if reading.saturated => {
            style(format!("`{text}` = {value} (saturated)")).yellow()
        }
        (Some(text), Some((value, _))) => {
            style(format!("`{text}` = {}", quoted(&value.to_string())))
        }
    };
    format!(
        "{} {}  {} {outcome}",
        style(format!("input {:<4}", read.number)).cyan(),
        one_line(&read.place(program)),
        read.function.c_type
    )
}

fn write_end(
    test: &TestResult,
    goals: usize,
    observation: &Observation,
    error_function: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    if !observation.output.is_empty() {
        writeln!(out, "\n{}", style("Output").bold())?;
        let output = String::from_utf8_lossy(&observation.output).replace('\t', "    ");
        output
            .lines()
            .try_for_each(|line| writeln!(out, "  {}", one_line(line)))?;
    }
    let status = test
        .exit_status
        .map_or(String::new(), |status| format!(" with status {status}"));
    writeln!(
        out,
        "\n{} {}{status}",
        style("Ending:").bold(),
        quoted(&test.ending_in_words())
    )?;
    let error = if test.error_hit {
        format!(", and {error_function}")
    } else {
        String::new()
    };
    let inputs = count(test.inputs_given as usize, "input");
    writeln!(
        out,
        "Read {} of {inputs}; reached {}{error}",
        test.inputs_used,
        count(goals, "goal")
    )
}

/// Debugs the reproducer, which has the user's own lines and no probes.
fn debug(engine: &Engine, task: &Task, build: &Build, reproducer: &[u8]) -> Result<Exit> {
    let gdb = GDB.path()?;
    let builder = engine.builder(task);
    let (_folder, executable) = builder
        .compiler(build.backend)?
        .build_for_debugger(reproducer)?;

    terminal::warn("under gdb the program runs outside the sandbox");
    let ending = process::interact(
        Command::new(gdb)
            .args(["-q", "-ex", "start"])
            .arg(executable),
    )?;
    // Ctrl-C was meant for the debugger.
    engine.stop.forget_signal();

    match ending {
        Ending::Exited(0) => Ok(Exit::Success),
        _ => Err(Error::Tool(format!("gdb failed ({ending})"))),
    }
}
