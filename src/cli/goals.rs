//! `suitecov goals`: every goal, and the backends that drop it.

use std::io::{self, Write};

use clap::Args;
use serde_json::json;

use super::arguments::{BuildArgs, TaskArgs};
use super::exit::Exit;
use super::terminal::{self, Terminal};
use crate::diagnose::goal_list::{GoalList, ListedGoal};
use crate::report::SCHEMA;
use crate::support::error::Result;
use crate::support::stop::Stop;
use crate::support::text::{count, quoted};

#[derive(Args)]
pub struct Goals {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    build: BuildArgs,
    /// Also list the places that every backend drops, which count nowhere
    #[arg(long)]
    all: bool,
    /// Print one JSON object instead of the list
    #[arg(long)]
    json: bool,
}

impl Goals {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let (options, task) = (self.build.options()?, self.task.load()?);
        let program = task.program.to_string_lossy().into_owned();

        let mut list = GoalList::of(task, options, stop, &Terminal)?;
        let left_out = if self.all { 0 } else { list.remove_dead() };

        if self.json {
            let GoalList { totals, goals } = list;
            terminal::print_json(&json!({ "schema": SCHEMA, "totals": totals, "goals": goals }))?;
        } else {
            terminal::print(|out| write_list(&list, left_out, &program, out))?;
        }
        Ok(Exit::Success)
    }
}

fn write_list(
    list: &GoalList,
    left_out: usize,
    program: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    let rows = list.goals.iter().map(|listed| row(listed, program));
    terminal::table(["POSITION", "KIND", "FUNCTION", "ID", ""], rows, out)?;

    let totals = list
        .totals
        .iter()
        .map(|(backend, total)| format!("{total} with {backend}"));
    writeln!(out, "\nGoals: {}", Vec::from_iter(totals).join(", "))?;
    if left_out > 0 {
        let places = count(left_out, "more place");
        writeln!(
            out,
            "Every backend drops {places} as dead code; --all lists them"
        )?;
    }
    Ok(())
}

fn row(ListedGoal { goal, dropped_by }: &ListedGoal, program: &str) -> [String; 5] {
    let backends: Vec<String> = dropped_by.iter().map(ToString::to_string).collect();
    let remark = match backends[..] {
        [] => String::new(),
        _ => format!("dropped by {}", backends.join(", ")),
    };

    let cells = [
        goal.position.in_program(program),
        goal.kind.to_string(),
        goal.function.clone(),
        goal.id.clone(),
        remark,
    ];
    cells.map(|cell| quoted(&cell))
}
