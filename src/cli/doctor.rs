//! `suitecov doctor`: tries each part of the machine for real, and says how to mend what fails.

use std::io::{self, Write};

use clap::Args;
use console::style;
use model::context::Context;
use model::error::Result;
use model::support::text;

use super::arguments::CompilerArgs;
use super::exit::Exit;
use super::present::present;
use super::terminal;
use crate::commands::Doctor;
use crate::commands::doctor::MachineCheck;
use crate::commands::doctor::packages::{Instruction, UNPACK_SCRIPT};
use crate::engine::Options;

#[derive(Args)]
pub struct DoctorArgs {
    /// Print one JSON object instead of the list
    #[arg(long)]
    json: bool,
    /// Print a shell script that gets the compilers of Debian or Ubuntu without root, and check nothing
    #[arg(long, conflicts_with = "json")]
    unpack_script: bool,
    #[command(flatten)]
    compilers: CompilerArgs,
}

impl DoctorArgs {
    pub fn execute(&self, context: &Context) -> Result<Exit> {
        if self.unpack_script {
            terminal::print(|out| out.write_all(UNPACK_SCRIPT.as_bytes()))?;
            return Ok(Exit::Success);
        }

        let request = Doctor::builder().options(self.compilers.apply(Options::default()));
        present(request.build(), self.json, context, |diagnosis, out| {
            diagnosis
                .checks
                .iter()
                .try_for_each(|check| write_check(check, out))?;
            write_instructions(&diagnosis.install, out)
        })
    }
}

fn write_check(check: &MachineCheck, out: &mut dyn Write) -> io::Result<()> {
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
