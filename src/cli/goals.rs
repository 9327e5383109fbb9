//! `suitecov goals`: every goal, and the backends that drop it.

use std::collections::{BTreeMap, HashMap, HashSet};

use clap::Args;
use instrument::Goal;
use serde::Serialize;
use serde_json::json;

use super::arguments::{BuildArgs, TaskArgs};
use super::{Exit, terminal};
use crate::build::Backend;
use crate::engine::{Built, Engine};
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

#[derive(Serialize)]
struct Listed<'a> {
    #[serde(flatten)]
    goal: &'a Goal,
    dropped_by: Vec<Backend>,
}

fn list(built: &Built) -> Vec<Listed<'_>> {
    let builds: Vec<_> = built
        .outcomes
        .iter()
        .filter_map(|(backend, build)| Some((*backend, build.as_deref().ok()?)))
        .collect();
    let kept: HashMap<Backend, HashSet<&str>> = builds
        .iter()
        .map(|(backend, build)| {
            (
                *backend,
                build
                    .goals
                    .kept
                    .iter()
                    .map(|goal| goal.id.as_str())
                    .collect(),
            )
        })
        .collect();
    let mut seen = HashSet::new();
    let goals = builds
        .iter()
        .flat_map(|(_, build)| &build.goals.all)
        .filter(|goal| seen.insert(goal.id.as_str()));
    let dropped_by = |goal: &Goal| {
        builds
            .iter()
            .map(|(backend, _)| *backend)
            .filter(|backend| !kept[backend].contains(goal.id.as_str()))
            .collect()
    };
    let mut listed: Vec<Listed> = goals
        .map(|goal| Listed {
            goal,
            dropped_by: dropped_by(goal),
        })
        .collect();
    listed.sort_by_key(|listed| &listed.goal.position);
    listed
}

impl Goals {
    pub fn execute(&self, stop: &Stop) -> Result<Exit> {
        let built = Engine::new(self.build.options()?, stop).build(self.task.load()?);
        built.first()?;
        let mut totals = BTreeMap::new();
        for (backend, build) in &built.outcomes {
            match build {
                Ok(build) => _ = totals.insert(*backend, build.goals.kept.len()),
                Err(error) => terminal::warn(&format!("{backend}: {error}")),
            }
        }
        let mut goals = list(&built);
        let places = goals.len();
        goals.retain(|listed| self.all || listed.dropped_by.len() < totals.len());
        if self.json {
            return terminal::print_json(
                &json!({ "schema": SCHEMA, "totals": totals, "goals": goals }),
            )
            .map(|()| Exit::Success);
        }
        let program = built.task.program.to_string_lossy();
        let line = |Listed { goal, dropped_by }: &Listed| {
            let dropped: Vec<String> = dropped_by.iter().map(Backend::to_string).collect();
            let dropped = if dropped.is_empty() {
                String::new()
            } else {
                format!("dropped by {}", dropped.join(", "))
            };
            [
                goal.position.in_program(&program),
                goal.kind.to_string(),
                goal.function.clone(),
                goal.id.clone(),
                dropped,
            ]
            .map(|cell| quoted(&cell))
        };
        terminal::print(|out| {
            terminal::table(
                ["POSITION", "KIND", "FUNCTION", "ID", ""],
                goals.iter().map(line),
                out,
            )?;
            let totals: Vec<String> = totals
                .iter()
                .map(|(backend, total)| format!("{total} with {backend}"))
                .collect();
            writeln!(out, "\nGoals: {}", totals.join(", "))?;
            if goals.len() < places {
                writeln!(
                    out,
                    "Every backend drops {} as dead code; --all lists them",
                    count(places - goals.len(), "more place")
                )?;
            }
            Ok(())
        })?;
        Ok(Exit::Success)
    }
}
