//! What changed between two batches: by category, by task and by goal.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use instrument::Anchor;
use model::context::Context;
use model::coverage::GoalSet;
use model::coverage::alignment::{self, GoalChanges};
use model::diagnostic::Code;
use model::error::{Error, Result};
use model::support::text;
use model::task::{GoalName, patterns};
use serde::Serialize;

use super::journal::{self, Completed, Journal};
use super::plan::PlannedTask;
use super::record::{SuiteResult, TaskGoals};
use super::scheme::{self, Scheme};
use super::task_names::TaskNames;

/// Whether a path is the folder or the journal of a batch, or of some of its shards.
pub fn is_batch(path: &Path) -> bool {
    if !path.is_dir() {
        return path.extension().is_some_and(|ending| ending == "jsonl");
    }
    whole_journal(path).is_file() || has_shards(path)
}

fn whole_journal(folder: &Path) -> PathBuf {
    folder.join(journal::file_name(None))
}

fn has_shards(folder: &Path) -> bool {
    !patterns::expand(folder, journal::SHARD_PATTERN).is_empty()
}

fn open(path: &Path) -> Result<Completed> {
    if !is_batch(path) {
        std::fs::metadata(path).map_err(|cause| Error::input(path, cause))?;
        let cause = "is not a batch, as the other side is; give two batches or two reports";
        return Err(Error::input(path, cause));
    }
    if !path.is_dir() {
        return Journal::open_completed(path);
    }
    if !whole_journal(path).is_file() {
        let cause = "holds only shards; join them with `suitecov merge` first";
        return Err(Error::input(path, cause));
    }
    Journal::open_completed(&whole_journal(path))
}

/// Two batches, and how their common tools have changed on their common tasks.
pub struct BatchDiff {
    before: Completed,
    after: Completed,
    /// The tasks that both have, in the order of the later batch.
    tasks: Vec<TaskPair>,
    pub tools: Vec<ToolChange>,
    /// The results whose score is another, by task and then by tool.
    pub changes: Vec<TaskChange>,
}

struct TaskPair {
    before: PlannedTask,
    after: PlannedTask,
}

/// How one tool's scores have changed.
#[derive(Serialize)]
pub struct ToolChange {
    pub tool: String,
    /// Its name in the earlier batch.
    pub tool_before: String,
    /// Each category, each track and the overall score, over the common tasks.
    pub categories: Vec<CategoryChange>,
}

#[derive(Serialize)]
pub struct CategoryChange {
    pub category: String,
    pub tasks: usize,
    pub before: f64,
    pub after: f64,
    pub change: f64,
    /// The numbers of tasks whose score rose, and fell.
    pub won: usize,
    pub lost: usize,
}

/// A result whose score is another.
pub struct TaskChange {
    /// The indices of the task and of the tool in the diff.
    task: usize,
    tool: usize,
    pub change: f64,
}

/// All that is known of a [`TaskChange`].
#[derive(Serialize)]
pub struct Explanation {
    pub tool: String,
    pub task: String,
    pub goal: GoalName,
    pub before: ResultSide,
    pub after: ResultSide,
    pub program_changed: bool,
    /// The ids of the goals in the later program that only the later suite covers.
    pub gained: Vec<String>,
    /// The ids of the goals that only the earlier suite covers, in the later program if it has them.
    pub lost: Vec<String>,
    /// The ids of the covered goals that an edit has taken out of the program.
    pub removed: Vec<String>,
}

/// A result, as far as a diff shows it.
#[derive(Serialize)]
pub struct ResultSide {
    pub verdict: String,
    pub score: f64,
    pub covered: usize,
    pub total: usize,
    pub message: String,
}

impl ResultSide {
    fn of(result: &SuiteResult) -> ResultSide {
        ResultSide {
            verdict: result.verdict_name(),
            score: result.points(),
            covered: result.coverage.covered,
            total: result.coverage.total,
            message: result.message.clone(),
        }
    }
}

impl BatchDiff {
    /// Compares two batches, each given by its folder or its journal.
    pub fn new(before_path: &Path, after_path: &Path, context: &Context) -> Result<BatchDiff> {
        let (before, after) = rayon::join(|| open(before_path), || open(after_path));
        let (before, after) = (before?, after?);

        let mut warnings = Vec::new();
        let tools = common_tools(&before.plan.tools, &after.plan.tools, &mut warnings);
        let tasks = common_tasks(&before, &after, &mut warnings);
        if tools.is_empty() || tasks.is_empty() {
            let what = if tools.is_empty() {
                "tool"
            } else {
                "task with the same goal"
            };
            let cause = format!("has no {what} in common with {}", before_path.display());
            return Err(Error::input(after_path, cause));
        }
        for warning in warnings
            .into_iter()
            .chain(other_conditions(&before, &after))
        {
            context.warn(Code::Comparison, warning);
        }

        let mut diff = BatchDiff {
            before,
            after,
            tasks,
            tools,
            changes: Vec::new(),
        };
        diff.compare_scores()?;
        Ok(diff)
    }

    /// Whether any tool scores less on any task than it did.
    pub fn has_loss(&self) -> bool {
        self.changes.iter().any(|task| task.change < 0.0)
    }

    /// Whether a task must be named with its goal.
    pub fn has_several_goals(&self) -> bool {
        self.after.plan.goals.len() > 1
    }

    /// The earlier batch, and the later one.
    pub(super) fn batches(&self) -> [&Completed; 2] {
        [&self.before, &self.after]
    }

    /// The common tasks, as the later batch has them. An index of a task points into this list.
    pub(super) fn later_tasks(&self) -> Vec<&PlannedTask> {
        self.tasks.iter().map(|pair| &pair.after).collect()
    }

    /// A tool's earlier and later result on a task.
    pub(super) fn results(&self, task: usize, tool: &ToolChange) -> Result<[SuiteResult; 2]> {
        let (before, after) = (&self.before.journal, &self.after.journal);
        let pair = &self.tasks[task];

        Ok([
            before.required_result(&pair.before, &tool.tool_before)?,
            after.required_result(&pair.after, &tool.tool)?,
        ])
    }

    fn compare_scores(&mut self) -> Result<()> {
        let tasks_before: Vec<_> = self.tasks.iter().map(|pair| &pair.before).collect();
        let tasks_after: Vec<_> = self.tasks.iter().map(|pair| &pair.after).collect();
        let scheme = Scheme::new(&tasks_after);

        for (nth, tool) in self.tools.iter_mut().enumerate() {
            let (before, after) = rayon::join(
                || points(&self.before.journal, &tasks_before, &tool.tool_before),
                || points(&self.after.journal, &tasks_after, &tool.tool),
            );
            let (before, after) = (before?, after?);
            tool.categories = by_category(&scheme, &before, &after);

            for (task, (old, new)) in before.iter().zip(&after).enumerate() {
                if old != new {
                    self.changes.push(TaskChange {
                        task,
                        tool: nth,
                        change: scheme::settled(new - old),
                    });
                }
            }
        }

        self.changes
            .sort_by_key(|change| (change.task, change.tool));
        Ok(())
    }

    /// Finds the goals behind some changes. They are read from the journals one change at a time,
    /// as those of all changes may not fit in memory.
    pub fn explain<'a>(
        &'a self,
        changes: impl Iterator<Item = &'a TaskChange>,
    ) -> impl Iterator<Item = Result<Explanation>> {
        let mut last_task: Option<(usize, GoalLists)> = None;

        changes.map(move |change| {
            last_task.take_if(|(task, _)| *task != change.task);
            let (_, goals) = match &mut last_task {
                Some(known) => known,
                unknown => unknown.insert((change.task, self.goal_lists(change.task)?)),
            };
            self.explanation(change.task, &self.tools[change.tool], goals)
        })
    }

    pub(super) fn goal_lists(&self, task: usize) -> Result<GoalLists> {
        let pair = &self.tasks[task];
        let before = self.before.journal.goals(&pair.before)?;
        let after = self.after.journal.goals(&pair.after)?;

        let anchors = |goals: &TaskGoals| {
            let anchors = Anchor::unpacked(&goals.anchors);
            anchors.filter(|anchors| anchors.len() == goals.ids.len())
        };
        let is_same = before.ids == after.ids && before.anchors == after.anchors;
        let across_edit = anchors(&before).zip(anchors(&after)).filter(|_| !is_same);

        Ok(GoalLists {
            by_id: alignment::by_id(&before.ids, &after.ids),
            by_anchor: across_edit.map(|(before, after)| alignment::by_anchor(&before, &after)),
            before: before.ids,
            after: after.ids,
        })
    }

    fn explanation(
        &self,
        task: usize,
        tool: &ToolChange,
        goals: &GoalLists,
    ) -> Result<Explanation> {
        let pair = &self.tasks[task];
        let [before, after] = self.results(task, tool)?;
        let across_edit = goals.across_edit(&before, &after);

        let changes = GoalChanges::new(
            &GoalSet::unpacked(&before.goals),
            &GoalSet::unpacked(&after.goals),
            across_edit.unwrap_or(&goals.by_id),
        );
        let ids = |list: &[String], goals: &[usize]| -> Vec<String> {
            goals
                .iter()
                .filter_map(|&goal| list.get(goal).cloned())
                .collect()
        };

        let mut lost = ids(
            &goals.after,
            &Vec::from_iter(changes.lost.iter().map(|&(_, now)| now)),
        );
        let mut removed = ids(&goals.before, &changes.unmatched);
        if across_edit.is_none() {
            lost.append(&mut removed);
        }

        Ok(Explanation {
            tool: tool.tool.clone(),
            task: pair.after.name.clone(),
            goal: pair.after.goal,
            before: ResultSide::of(&before),
            after: ResultSide::of(&after),
            program_changed: before.has_other_program(&after),
            gained: ids(&goals.after, &changes.gained),
            lost,
            removed,
        })
    }
}

/// The ids of a task's goals in both batches, and for each earlier goal the index of the later one.
pub(super) struct GoalLists {
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub by_id: Vec<Option<usize>>,
    /// It is there if the goals differ and both journals have their anchors.
    by_anchor: Option<Vec<Option<usize>>>,
}

impl GoalLists {
    /// The partners by their anchors, if the program was edited between two results and still builds.
    pub fn across_edit(
        &self,
        before: &SuiteResult,
        after: &SuiteResult,
    ) -> Option<&Vec<Option<usize>>> {
        let applies = before.has_other_program(after) && after.backend.is_some();
        self.by_anchor.as_ref().filter(|_| applies)
    }
}

fn points(journal: &Journal, tasks: &[&PlannedTask], tool: &str) -> Result<Vec<f64>> {
    let results = tasks.iter().map(|task| journal.required_result(task, tool));
    results.map(|result| Ok(result?.points())).collect()
}

fn by_category(scheme: &Scheme, before: &[f64], after: &[f64]) -> Vec<CategoryChange> {
    let mut changes = Vec::new();

    for group in &scheme.groups {
        let (old, new) = (group.score(before), group.score(after));
        let tasks = || group.weights.keys();
        changes.push(CategoryChange {
            category: group.label(),
            tasks: group.size,
            before: old,
            after: new,
            change: scheme::settled(new - old),
            won: tasks().filter(|&&task| after[task] > before[task]).count(),
            lost: tasks().filter(|&&task| after[task] < before[task]).count(),
        });
    }
    changes
}

/// Pairs tools by their names. If each batch has just one, they are a pair whatever their names.
fn common_tools(
    before: &[String],
    after: &[String],
    warnings: &mut Vec<String>,
) -> Vec<ToolChange> {
    let pair = |tool_before: &String, tool: &String| ToolChange {
        tool: tool.clone(),
        tool_before: tool_before.clone(),
        categories: Vec::new(),
    };
    if let ([tool_before], [tool]) = (before, after) {
        return vec![pair(tool_before, tool)];
    }

    for (own, others, side) in [(before, after, "earlier"), (after, before, "later")] {
        let alone: Vec<&String> = own.iter().filter(|tool| !others.contains(tool)).collect();
        warnings.extend(left_out(&alone, "tool", side));
    }
    let common = after.iter().filter(|tool| before.contains(tool));
    common.map(|tool| pair(tool, tool)).collect()
}

fn common_tasks(
    before: &Completed,
    after: &Completed,
    warnings: &mut Vec<String>,
) -> Vec<TaskPair> {
    let [earlier, later] = [before, after].map(|side| Vec::from_iter(side.plan.own_tasks()));
    let (earlier_names, later_names) = (TaskNames::new(&earlier), TaskNames::new(&later));

    let has_one_goal = before.plan.goals == after.plan.goals && after.plan.goals.len() == 1;
    let name = |task: &PlannedTask| match has_one_goal {
        true => task.name.clone(),
        false => format!("{} ({})", task.name, task.goal),
    };

    let mut pairs = Vec::new();
    let mut paired = HashSet::new();
    let mut only_later = Vec::new();
    for (index, &task) in later.iter().enumerate() {
        // Each must be the other's best fit, or two tasks could claim the same one.
        let fits_back =
            |&old: &usize| later_names.find(task.goal, &earlier[old].name) == Some(index);

        match earlier_names.find(task.goal, &task.name).filter(fits_back) {
            Some(old) => {
                paired.insert(old);
                pairs.push(TaskPair {
                    before: earlier[old].clone(),
                    after: task.clone(),
                });
            }
            None => only_later.push(name(task)),
        }
    }

    let unpaired = (0..earlier.len()).filter(|old| !paired.contains(old));
    let only_earlier: Vec<String> = unpaired.map(|old| name(earlier[old])).collect();
    warnings.extend(left_out(&only_earlier, "task", "earlier"));
    warnings.extend(left_out(&only_later, "task", "later"));
    pairs
}

fn left_out(names: &[impl AsRef<str>], noun: &str, side: &str) -> Option<String> {
    let (count, some) = (text::count(names.len(), noun), text::some_of(names, 5));
    (!names.is_empty())
        .then(|| format!("leaving out {count} that only the {side} batch has: {some}"))
}

/// Warns of what may have changed scores although no suite has changed.
fn other_conditions(before: &Completed, after: &Completed) -> Vec<String> {
    let (before, after) = (&before.plan, &after.plan);
    let mut differences = Vec::new();

    if before.scoring != after.scoring {
        differences.push(format!(
            "scoring rules: {} against {}",
            before.scoring, after.scoring
        ));
    } else if before.goals == after.goals && before.settings != after.settings {
        differences.push("limits or backends".to_owned());
    }
    if let (Some(before), Some(after)) = (&before.provenance, &after.provenance) {
        differences.extend(before.difference(after));
    }

    let warning = |difference| format!("the batches differ in their {difference}");
    differences.into_iter().map(warning).collect()
}
