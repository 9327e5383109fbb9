//! `suitecov goals`: every goal, and the backends that drop it.

use std::collections::HashSet;
use std::io::{self, Write};

use clap::Args;
use model::context::Context;
use model::error::Result;
use model::support::text::{count, quoted};

use super::arguments::{AttainableArgs, BuildArgs, TaskArgs};
use super::exit::Exit;
use super::present::present;
use super::terminal;
use crate::commands::ListGoals;
use crate::commands::goals::{GoalList, ListedGoal};

#[derive(Args)]
pub struct GoalsArgs {
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    build: BuildArgs,
    /// Also list the places that every backend drops, which count nowhere
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    attainable: AttainableArgs,
    /// Print one JSON object instead of the list
    #[arg(long)]
    json: bool,
}

impl GoalsArgs {
    pub fn execute(&self, context: &Context) -> Result<Exit> {
        let request = ListGoals::builder()
            .options(self.attainable.apply(self.build.options(context)?))
            .task(self.task.load()?)
            .all(self.all);

        present(request.build(), self.json, context, write_list)
    }
}

fn write_list(list: &GoalList, out: &mut dyn Write) -> io::Result<()> {
    let (program, left_out) = (&list.program, list.left_out);
    let proved = list
        .attainable
        .iter()
        .flat_map(|proved| &proved.unreachable);
    let unreachable: HashSet<&String> = proved.collect();
    let rows = list
        .goals
        .iter()
        .map(|listed| row(listed, &unreachable, program));
    terminal::table(["POSITION", "KIND", "FUNCTION", "ID", ""], rows, out)?;

    let totals = list
        .totals
        .iter()
        .map(|(backend, total)| format!("{total} with {backend}"));
    writeln!(out, "\nGoals: {}", Vec::from_iter(totals).join(", "))?;
    if let Some(proved) = &list.attainable {
        let (goals, prover) = (count(unreachable.len(), "goal"), proved.prover);
        writeln!(
            out,
            "Proved unreachable by {prover}: {goals}; {} may be attainable",
            proved.total
        )?;
        if let Some(note) = &proved.note {
            writeln!(out, "  {}", quoted(note))?;
        }
    }
    if left_out > 0 {
        let places = count(left_out, "more place");
        writeln!(
            out,
            "Every backend drops {places} as dead code; --all lists them"
        )?;
    }
    Ok(())
}

fn row(listed: &ListedGoal, unreachable: &HashSet<&String>, program: &str) -> [String; 5] {
    let ListedGoal { goal, dropped_by } = listed;
    let backends: Vec<String> = dropped_by.iter().map(ToString::to_string).collect();
    let remarks = [
        unreachable
            .contains(&goal.id)
            .then(|| "unreachable".to_owned()),
        (!backends.is_empty()).then(|| format!("dropped by {}", backends.join(", "))),
    ];
    let remark = Vec::from_iter(remarks.into_iter().flatten()).join("; ");

    let cells = [
        goal.position.in_program(program),
        goal.kind.to_string(),
        goal.function.clone(),
        goal.id.clone(),
        remark,
    ];
    cells.map(|cell| quoted(&cell))
}
