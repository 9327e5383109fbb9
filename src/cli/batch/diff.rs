//! What `diff` prints for two batches.

use std::io::{self, Write};

use console::style;
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};

use crate::batch::diff::{BatchDiff, Explanation, Side, TaskChange, ToolChange};
use crate::cli::terminal;
use crate::report::SCHEMA;
use crate::support::error::Result;
use crate::support::text::{count, quoted, shortened, some_of};
use crate::task::GoalName;

/// The most tasks that are listed as won, and as lost. `--json` has all of them.
const MOST_TASKS: usize = 20;
/// The most goals of one task that are listed as gained, and as lost.
const MOST_GOALS: usize = 8;

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    tools: &'a [ToolChange],
    won: Tasks<'a>,
    lost: Tasks<'a>,
    warnings: &'a [String],
}

/// The tasks that were won, or those that were lost.
struct Tasks<'a> {
    diff: &'a BatchDiff,
    changes: Vec<&'a TaskChange>,
}

impl<'a> Tasks<'a> {
    fn that(diff: &'a BatchDiff, is_chosen: fn(f64) -> bool) -> Self {
        let changes = diff.changes.iter().filter(|task| is_chosen(task.change));
        Tasks {
            diff,
            changes: changes.collect(),
        }
    }

    /// The largest changes with their goals.
    fn largest(&self) -> Result<Vec<Explanation>> {
        let mut changes = self.changes.clone();
        changes.sort_by(|one, other| other.change.abs().total_cmp(&one.change.abs()));
        self.diff
            .explain(changes.into_iter().take(MOST_TASKS))
            .collect()
    }
}

impl Serialize for Tasks<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut list = to.serialize_seq(Some(self.changes.len()))?;
        for task in self.diff.explain(self.changes.iter().copied()) {
            list.serialize_element(&task.map_err(S::Error::custom)?)?;
        }
        list.end()
    }
}

pub fn print(diff: &BatchDiff, as_json: bool) -> Result<()> {
    let won = Tasks::that(diff, |change| change > 0.0);
    let lost = Tasks::that(diff, |change| change < 0.0);

    if as_json {
        return terminal::print_json(&Document {
            schema: SCHEMA,
            tools: &diff.tools,
            won,
            lost,
            warnings: &diff.warnings,
        });
    }

    let (largest_won, largest_lost) = (won.largest()?, lost.largest()?);
    terminal::print(|out| {
        write_categories(&diff.tools, out)?;
        write_tasks(&won, &largest_won, "won", out)?;
        write_tasks(&lost, &largest_lost, "lost", out)?;
        write_goals(diff, largest_won.iter().chain(&largest_lost), out)
    })
}

/// Writes each tool's overall score, after those of its categories that have changed.
fn write_categories(tools: &[ToolChange], out: &mut dyn Write) -> io::Result<()> {
    let mut rows = Vec::new();

    for tool in tools {
        let mut name = quoted(&tool.tool);
        if tool.tool_before != tool.tool {
            name = format!("{} -> {name}", quoted(&tool.tool_before));
        }

        for (nth, group) in tool.categories.iter().enumerate() {
            let is_overall = nth + 1 == tool.categories.len();
            if is_overall || group.won + group.lost > 0 {
                rows.push([
                    name.clone(),
                    quoted(&group.category),
                    format!("{:.2}", group.before),
                    format!("{:.2}", group.after),
                    format!("{:+.2}", group.change),
                    group.won.to_string(),
                    group.lost.to_string(),
                ]);
            }
        }
    }

    let header = [
        "TOOL", "CATEGORY", "BEFORE", "AFTER", "CHANGE", "WON", "LOST",
    ];
    terminal::table(header, rows.into_iter(), out)
}

fn write_tasks(
    all: &Tasks,
    largest: &[Explanation],
    verb: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    write!(out, "\n{} {verb}", count(all.changes.len(), "task"))?;
    if largest.len() < all.changes.len() {
        write!(out, "; these are the largest changes, and --json has all")?;
    }
    writeln!(out)?;

    let row = |task: &Explanation| {
        let edit = task
            .program_changed
            .then(|| "the program has changed".to_owned());
        let words = Vec::from_iter(task.after.message.split_whitespace()).join(" ");
        let message = (!words.is_empty()).then(|| quoted(&shortened(&words, 200)));

        vec![
            format!("  {:+.4}", task.after.score - task.before.score),
            name(all.diff, task),
            format!(
                "{} -> {}",
                result(&task.before, task.goal),
                result(&task.after, task.goal)
            ),
            Vec::from_iter(edit.into_iter().chain(message)).join("; "),
        ]
    };
    terminal::columns(&Vec::from_iter(largest.iter().map(row)), out)
}

fn write_goals<'a>(
    diff: &BatchDiff,
    tasks: impl Iterator<Item = &'a Explanation>,
    out: &mut dyn Write,
) -> io::Result<()> {
    for task in tasks {
        let lists = [
            (&task.gained, style("gained ").green()),
            (&task.lost, style("lost   ").red()),
            (&task.removed, style("removed").dim()),
        ];
        if lists.iter().all(|(goals, _)| goals.is_empty()) {
            continue;
        }

        writeln!(out, "\nGoals of {}", name(diff, task))?;
        for (goals, label) in lists.iter().filter(|(goals, _)| !goals.is_empty()) {
            writeln!(out, "  {label} {}", some_of(goals, MOST_GOALS))?;
        }
    }
    Ok(())
}

fn name(diff: &BatchDiff, task: &Explanation) -> String {
    let mut name = format!("{} on {}", task.tool, task.task);
    if diff.has_several_goals() {
        name += &format!(" ({})", task.goal);
    }
    quoted(&name)
}

/// The coverage, or the verdict where that says more.
fn result(side: &Side, goal: GoalName) -> String {
    if goal == GoalName::Error || side.verdict != "DONE" {
        side.verdict.clone()
    } else {
        format!("{}/{}", side.covered, side.total)
    }
}
