//! `suitecov doctor`: tries each part of the machine for real, and says how to mend what fails.

use std::io::{self, Write};

use clap::Args;
use console::style;
use serde_json::json;

use super::arguments::CompilerArgs;
use super::exit::Exit;
use super::terminal;
use crate::diagnose::doctor::{self, Check, Diagnosis};
use crate::diagnose::packages::{Instruction, UNPACK_SCRIPT};
use crate::engine::Options;
use crate::report::SCHEMA;
use crate::support::error::Result;
use crate::support::stop::Stop;
use crate::support::text;

#[derive(Args)]
pub struct Doctor {
    /// Print one JSON object instead of the list
    #[arg(long)]
    json: bool,
    /// Print a shell script that gets the compilers of Debian or Ubuntu without root, and check nothing
    #[arg(long, conflicts_with = "json")]
    unpack_script: bool,
    #[command(flatten)]
    compilers: CompilerArgs,
}

impl Doctor {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        if self.unpack_script {
            terminal::print(|out| out.write_all(UNPACK_SCRIPT.as_bytes()))?;
            return Ok(Exit::Success);
        }

        let options = self.compilers.apply(Options::default());
        let Diagnosis {
            ok,
            isolation,
            checks,
            install,
        } = doctor::examine(options, stop)?;

        if self.json {
            let all = json!({
                "schema": SCHEMA, "ok": ok, "isolation": isolation, "checks": checks, "install": install,
            });
            terminal::print_json(&all)?;
        } else {
            terminal::print(|out| {
                checks
                    .iter()
                    .try_for_each(|check| write_check(check, out))?;
                write_instructions(&install, out)
            })?;
        }
        Ok(Exit::unless(!ok))
    }
}

fn write_check(check: &Check, out: &mut dyn Write) -> io::Result<()> {
    let mark = match (check.ok, check.essential) {
        (true, _) => style("ok  ").green(),
        (false, false) => style("note").yellow(),
        (false, true) => style("FAIL").red(),
    };

    let detail = text::one_line(&check.detail);
    writeln!(out, "{mark}  {:<14} {detail}", check.name)
}

fn write_instructions(instructions: &[Instruction], out: &mut dyn Write) -> io::Result<()> {
    if !instructions.is_empty() {
        writeln!(out, "\n{}", style("To install what is missing").bold())?;
    }
    for Instruction { system, command } in instructions {
        writeln!(out, "  {system}:\n    {command}")?;
    }
    Ok(())
}
