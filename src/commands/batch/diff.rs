//! What changed between two batches: by category, by task and by goal.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::path::Path;

use instrument::Anchor;
use model::context::Context;
use model::coverage::alignment::{self, GoalChanges};
use model::diagnostic::Code;
use model::error::{Blame, Error, Result};
use model::support::text;
use model::task::GoalName;
use rayon::prelude::*;
use serde::Serialize;

use super::finished::{FinishedBatch, is_batch};
use super::plan::{Plan, PlannedTask};
use super::points::ToolPoints;
use super::record::{SuiteResult, TaskGoals};
use super::repeated::Repeated;
use super::scheme::{self, Scheme};
use super::spread::Spread;
use super::task_names::TaskNames;

/// The tasks whose results are read side by side.
const TASKS_AT_ONCE: usize = 256;

/// The points of each repetition before and after, and what has changed.
type TaskOutcome = ([Vec<f64>; 2], Option<ChangeKind>);

fn open(path: &Path) -> Result<FinishedBatch> {
    if !is_batch(path) {
        std::fs::metadata(path).about(path)?;
        let cause = "is not a batch, as the other side is; give two batches or two reports";
        return Err(Error::input(path, cause));
    }
    FinishedBatch::open(path)
}

/// Two batches, and how their common tools have changed on their common tasks.
pub struct BatchDiff {
    before: FinishedBatch,
    after: FinishedBatch,
    /// The tasks that both have, in the order of the later batch.
    tasks: Vec<TaskPair>,
    pub tools: Vec<ToolChange>,
    /// The results whose score, goals or suite are others, by task and then by tool.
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
    /// The tool's name in the earlier batch.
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
    /// Whether the change is more than the repetitions vary.
    pub beyond_spread: bool,
    /// The numbers of tasks whose score rose, and fell.
    pub won: usize,
    pub lost: usize,
}

/// What has become of a tool's result on a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChangeKind {
    Won,
    Lost,
    /// The score is the same, and the goals are others.
    Swapped,
    /// Another suite covers the same goals.
    OtherSuite,
}

/// A result that has changed.
pub struct TaskChange {
    /// The indices of the task and of the tool in the diff.
    task: usize,
    tool: usize,
    pub kind: ChangeKind,
    /// The change of the mean score.
    pub change: f64,
    pub is_beyond_spread: bool,
}

/// All that is known of a [`TaskChange`].
#[derive(Serialize)]
pub struct ChangeDetails {
    pub tool: String,
    pub task: String,
    pub goal: GoalName,
    pub before: ResultSide,
    pub after: ResultSide,
    /// Whether the change of the score is more than the repetitions vary.
    pub beyond_spread: bool,
    pub program_changed: bool,
    pub suite_changed: bool,
    /// The ids of the goals in the later program that only the later suite covers.
    pub gained: Vec<String>,
    /// The ids of the goals that only the earlier suite covers, in the later program if it has them.
    pub lost: Vec<String>,
    /// The ids of the covered goals that an edit has taken out of the program.
    pub removed: Vec<String>,
}

/// A result, as far as a diff shows it. Of several repetitions it is the best, with their mean score.
#[derive(Serialize)]
pub struct ResultSide {
    pub verdict: String,
    pub score: f64,
    /// The score of each repetition, if there are several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scores: Vec<f64>,
    pub covered: usize,
    pub total: usize,
    pub message: String,
}

impl ResultSide {
    fn of_all(repeated: &Repeated) -> ResultSide {
        ResultSide {
            score: repeated.mean(),
            scores: Some(repeated.points())
                .filter(|all| all.len() > 1)
                .unwrap_or_default(),
            ..ResultSide::of(repeated.best())
        }
    }

    pub(super) fn of(result: &SuiteResult) -> ResultSide {
        ResultSide {
            verdict: result.verdict_name(),
            score: result.points(),
            scores: Vec::new(),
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
        let tasks = common_tasks(&before.plan, &after.plan, &mut warnings);
        if tools.is_empty() || tasks.is_empty() {
            let what = if tools.is_empty() {
                "tool"
            } else {
                "task with the same goal"
            };
            let cause = format!("has no {what} in common with {}", before_path.display());
            return Err(Error::input(after_path, cause));
        }
        warnings.extend(other_conditions(&before.plan, &after.plan));
        for warning in warnings {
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

    /// Whether any tool scores less on a task or in a group, by more than its repetitions vary.
    pub fn has_loss(&self) -> bool {
        let mut groups = self.tools.iter().flat_map(|tool| &tool.categories);
        (self.changes.iter()).any(|task| task.change < 0.0 && task.is_beyond_spread)
            || groups.any(|group| group.change < 0.0 && group.beyond_spread)
    }

    pub fn has_repetitions(&self) -> bool {
        (self.batches().iter()).any(|batch| !batch.plan.repetitions.is_empty())
    }

    /// What has changed for a tool on a task, if anything has. Both are given by their indices.
    pub(super) fn change_of(&self, task: usize, tool: usize) -> Option<&TaskChange> {
        let key = |change: &TaskChange| (change.task, change.tool);
        let found = self.changes.binary_search_by_key(&(task, tool), key);
        found.ok().map(|nth| &self.changes[nth])
    }

    /// Whether a task must be named with its goal.
    pub fn has_several_goals(&self) -> bool {
        self.after.plan.goals.len() > 1
    }

    /// The earlier batch, and the later one.
    pub(super) fn batches(&self) -> [&FinishedBatch; 2] {
        [&self.before, &self.after]
    }

    /// The common tasks, as the later batch has them. An index of a task points into this list.
    pub(super) fn later_tasks(&self) -> Vec<&PlannedTask> {
        self.tasks.iter().map(|pair| &pair.after).collect()
    }

    /// A tool's earlier and later results on a task.
    pub(super) fn results(&self, task: usize, tool: &ToolChange) -> Result<[Repeated; 2]> {
        let pair = &self.tasks[task];
        let before = self.before.repeated(&pair.before, &tool.tool_before)?;
        Ok([before, self.after.repeated(&pair.after, &tool.tool)?])
    }

    fn compare_scores(&mut self) -> Result<()> {
        let new_points = |tool: &ToolChange| {
            let before = self.before.plan.repetitions_of(&tool.tool_before);
            [before, self.after.plan.repetitions_of(&tool.tool)].map(ToolPoints::new)
        };
        let mut points = Vec::from_iter(self.tools.iter().map(new_points));

        for first in (0..self.tasks.len()).step_by(TASKS_AT_ONCE) {
            let tasks = first..self.tasks.len().min(first + TASKS_AT_ONCE);
            let compare = |task| self.compare_task(task);
            let compared = tasks.clone().into_par_iter().map(compare);

            for (task, of_tools) in tasks.zip(compared.collect::<Result<Vec<_>>>()?) {
                for (tool, (own_points, kind)) in of_tools.into_iter().enumerate() {
                    let [before, after] = &mut points[tool];
                    before.push(&own_points[0]);
                    after.push(&own_points[1]);

                    self.changes.extend(kind.map(|kind| TaskChange {
                        task,
                        tool,
                        kind,
                        change: scheme::settled(after.means[task] - before.means[task]),
                        is_beyond_spread: false,
                    }));
                }
            }
        }

        let scheme = Scheme::new(&self.later_tasks());
        let spreads = Vec::from_iter(points.iter().map(|[old, new]| Spread::new(old, new)));
        for change in &mut self.changes {
            change.is_beyond_spread = spreads[change.tool].is_exceeded_on(change.task);
        }
        for (nth, tool) in self.tools.iter_mut().enumerate() {
            tool.categories = by_category(&scheme, &points[nth], &spreads[nth]);
        }
        Ok(())
    }

    /// For each tool, its earlier and later points on a task, and what has changed.
    fn compare_task(&self, task: usize) -> Result<Vec<TaskOutcome>> {
        let mut lists = None;
        let mut of_tools = Vec::new();

        for tool in &self.tools {
            let [before, after] = self.results(task, tool)?;
            let kind = match after.mean().total_cmp(&before.mean()) {
                Ordering::Greater => Some(ChangeKind::Won),
                Ordering::Less => Some(ChangeKind::Lost),
                Ordering::Equal => {
                    let lists = match &mut lists {
                        Some(known) => known,
                        unknown => unknown.insert(self.goal_lists(task)?),
                    };
                    change_at_equal_scores(&before, &after, lists)
                }
            };
            of_tools.push(([before.points(), after.points()], kind));
        }
        Ok(of_tools)
    }

    /// Finds the goals behind some changes. They are read from the journals one change at a time,
    /// as those of all changes may not fit in memory.
    pub fn explain<'a>(
        &'a self,
        changes: impl Iterator<Item = &'a TaskChange>,
    ) -> impl Iterator<Item = Result<ChangeDetails>> {
        let mut last_task: Option<(usize, GoalLists)> = None;

        changes.map(move |change| {
            last_task.take_if(|(task, _)| *task != change.task);
            let (_, goals) = match &mut last_task {
                Some(known) => known,
                unknown => unknown.insert((change.task, self.goal_lists(change.task)?)),
            };
            self.explanation(change, goals)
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

    fn explanation(&self, change: &TaskChange, goals: &GoalLists) -> Result<ChangeDetails> {
        let (pair, tool) = (&self.tasks[change.task], &self.tools[change.tool]);
        let [before, after] = self.results(change.task, tool)?;
        let across_edit = goals.across_edit(&before, &after);

        let changes = goals.changes(&before, &after);
        let earlier_id = |&goal: &usize| goals.before.get(goal).cloned();
        let later_id = |&goal: &usize| goals.after.get(goal).cloned();

        let mut lost = Vec::from_iter(changes.lost.iter().filter_map(|(_, now)| later_id(now)));
        let mut removed = Vec::from_iter(changes.unmatched.iter().filter_map(earlier_id));
        if across_edit.is_none() {
            lost.append(&mut removed);
        }

        Ok(ChangeDetails {
            tool: tool.tool.clone(),
            task: pair.after.name.clone(),
            goal: pair.after.goal,
            before: ResultSide::of_all(&before),
            after: ResultSide::of_all(&after),
            beyond_spread: change.is_beyond_spread,
            program_changed: before.has_other_program(&after) == Some(true),
            suite_changed: before.has_other_suite(&after) == Some(true),
            gained: changes.gained.iter().filter_map(later_id).collect(),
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
    /// The partners across an edit, if the goals differ and both journals have their anchors.
    by_anchor: Option<Vec<Option<usize>>>,
}

impl GoalLists {
    /// The partners by their anchors, if the program was edited between two results and still builds.
    pub fn across_edit(&self, before: &Repeated, after: &Repeated) -> Option<&Vec<Option<usize>>> {
        let applies = before.has_other_program(after) != Some(false) && !self.after.is_empty();
        self.by_anchor.as_ref().filter(|_| applies)
    }

    /// How the goals that any repetition covers have changed.
    fn changes(&self, before: &Repeated, after: &Repeated) -> GoalChanges {
        let partners = self.across_edit(before, after).unwrap_or(&self.by_id);
        GoalChanges::new(&before.covered(), &after.covered(), partners)
    }
}

fn change_at_equal_scores(
    before: &Repeated,
    after: &Repeated,
    goals: &GoalLists,
) -> Option<ChangeKind> {
    let changes = goals.changes(before, after);
    if changes.gained.len() + changes.lost.len() + changes.unmatched.len() > 0 {
        return Some(ChangeKind::Swapped);
    }
    (before.has_other_suite(after) == Some(true)).then_some(ChangeKind::OtherSuite)
}

fn by_category(
    scheme: &Scheme,
    [before, after]: &[ToolPoints; 2],
    spread: &Spread,
) -> Vec<CategoryChange> {
    let mut changes = Vec::new();

    for group in &scheme.groups {
        let (old, new) = (before.score(group), after.score(group));
        let signs =
            || (group.weights.keys()).map(|&task| after.means[task].total_cmp(&before.means[task]));
        changes.push(CategoryChange {
            category: group.label(),
            tasks: group.size,
            before: old,
            after: new,
            change: scheme::settled(new - old),
            beyond_spread: spread.is_exceeded_in(group, scheme.groups.len()),
            won: signs().filter(|sign| sign.is_gt()).count(),
            lost: signs().filter(|sign| sign.is_lt()).count(),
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

fn common_tasks(before: &Plan, after: &Plan, warnings: &mut Vec<String>) -> Vec<TaskPair> {
    let [earlier, later] = [before, after].map(|plan| Vec::from_iter(plan.own_tasks()));
    let (earlier_names, later_names) = (TaskNames::new(&earlier), TaskNames::new(&later));

    let has_one_goal = before.goals == after.goals && after.goals.len() == 1;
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
fn other_conditions(before: &Plan, after: &Plan) -> Vec<String> {
    let mut differences = Vec::new();

    if before.scoring != after.scoring {
        let (old, new) = (before.scoring, after.scoring);
        differences.push(format!("scoring rules: {old} against {new}"));
    } else if before.goals == after.goals && before.settings != after.settings {
        differences.push("limits or backends".to_owned());
    }
    if let (Some(before), Some(after)) = (&before.provenance, &after.provenance) {
        differences.extend(before.difference(after));
    }

    let warning = |difference| format!("the batches differ in their {difference}");
    differences.into_iter().map(warning).collect()
}
