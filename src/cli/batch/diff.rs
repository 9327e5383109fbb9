//! What `diff` prints for two batches.

use std::io::{self, Write};

use console::style;
use model::support::text::{count, quoted, shortened, some_of};
use model::task::GoalName;

use crate::cli::terminal;
use crate::commands::batch::changed_tasks::ChangedTasks;
use crate::commands::batch::diff::{BatchDiff, ChangeDetails, ChangeKind, ResultSide};
use crate::commands::batch::statistics;

/// The most tasks that are listed for one kind of change. `--json` has all of them.
const MOST_TASKS: usize = 20;
/// The most goals of one task that are listed as gained, and as lost.
const MOST_GOALS: usize = 8;

pub fn write(diff: &BatchDiff, out: &mut dyn Write) -> io::Result<()> {
    write_categories(diff, out)?;

    let mut listed = Vec::new();
    for (kind, words) in [
        (ChangeKind::Won, "won"),
        (ChangeKind::Lost, "lost"),
        (ChangeKind::Swapped, "with other goals at the same score"),
        (
            ChangeKind::OtherSuite,
            "with another suite for the same goals",
        ),
    ] {
        let all = ChangedTasks::of(diff, kind);
        if !all.changes.is_empty() || matches!(kind, ChangeKind::Won | ChangeKind::Lost) {
            let largest = all.largest(MOST_TASKS).map_err(io::Error::other)?;
            write_tasks(&all, &largest, words, out)?;
            listed.extend(largest);
        }
    }
    write_goals(diff, &listed, out)
}

/// Writes each tool's overall score, after those of its categories that have changed.
fn write_categories(diff: &BatchDiff, out: &mut dyn Write) -> io::Result<()> {
    let mut rows = Vec::new();

    for tool in &diff.tools {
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
                    spread(diff, group.change, group.beyond_spread).unwrap_or_default(),
                ]);
            }
        }
    }

    let header = [
        "TOOL", "CATEGORY", "BEFORE", "AFTER", "CHANGE", "WON", "LOST", "",
    ];
    terminal::table(header, rows.into_iter(), out)
}

fn write_tasks(
    all: &ChangedTasks,
    largest: &[ChangeDetails],
    verb: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    write!(out, "\n{} {verb}", count(all.changes.len(), "task"))?;
    if largest.len() < all.changes.len() {
        write!(out, "; these are the first, and --json has all")?;
    }
    writeln!(out)?;

    let row = |task: &ChangeDetails| {
        let edit = (task.program_changed).then(|| "the program has changed".to_owned());
        let suite = (task.suite_changed && !all.diff.has_repetitions())
            .then(|| "the suite has changed".to_owned());
        let change = task.after.score - task.before.score;
        let spread = spread(all.diff, change, task.beyond_spread);
        let words = Vec::from_iter(task.after.message.split_whitespace()).join(" ");
        let message = (!words.is_empty()).then(|| quoted(&shortened(&words, 200)));
        let [before, after] = [&task.before, &task.after].map(|side| result(side, task.goal));

        vec![
            format!("  {change:+.4}"),
            name(all.diff, task),
            format!("{before} -> {after}"),
            Vec::from_iter([spread, edit, suite, message].into_iter().flatten()).join("; "),
        ]
    };
    terminal::columns(&Vec::from_iter(largest.iter().map(row)), out)
}

fn write_goals(diff: &BatchDiff, tasks: &[ChangeDetails], out: &mut dyn Write) -> io::Result<()> {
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

/// Says whether a change is more than the repetitions vary, if there are any.
fn spread(diff: &BatchDiff, change: f64, is_beyond: bool) -> Option<String> {
    let side = if is_beyond { "beyond" } else { "within" };
    (diff.has_repetitions() && change != 0.0).then(|| format!("{side} the spread"))
}

fn name(diff: &BatchDiff, task: &ChangeDetails) -> String {
    let mut name = format!("{} on {}", task.tool, task.task);
    if diff.has_several_goals() {
        name += &format!(" ({})", task.goal);
    }
    quoted(&name)
}

/// The range of the repetitions, or else the coverage, or the verdict where that says more.
pub fn result(side: &ResultSide, goal: GoalName) -> String {
    if !side.scores.is_empty() {
        let (low, high) = statistics::range(&side.scores);
        format!("{low:.2} to {high:.2}")
    } else if goal == GoalName::Error || side.verdict != "DONE" {
        side.verdict.clone()
    } else {
        format!("{}/{}", side.covered, side.total)
    }
}
