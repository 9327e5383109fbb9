//! Sorts the runs of one result file by their goal and their folder of suites.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use model::error::{Error, Result};
use model::support::text;
use model::task::GoalName;

use super::attribution::{self, Owner};
use super::result_file::{self, BenchExecRun, COVERAGE_TITLES, ResultHeader};
use crate::commands::batch::plan::Plan;
use crate::commands::batch::scheme::points_of_percent;
use crate::commands::batch::task_names::TaskNames;

/// A result file of BenchExec. It is written `FILE`, or `TOOL=FILE` to say whose suites it is about.
#[derive(Debug, Clone)]
pub struct ResultFile {
    tool: Option<String>,
    pub(in crate::commands::batch) path: PathBuf,
}

impl FromStr for ResultFile {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<ResultFile, Self::Err> {
        Ok(match text.split_once('=') {
            Some((tool, path)) if !Path::new(text).exists() => ResultFile {
                tool: Some(tool.to_owned()),
                path: shellexpand::tilde(path).into_owned().into(),
            },
            _ => ResultFile {
                tool: None,
                path: text.into(),
            },
        })
    }
}

impl ResultFile {
    fn stated_tool(&self, plan: &Plan) -> Result<Option<usize>> {
        let Some(name) = &self.tool else {
            return Ok(None);
        };

        let names = plan.entry_names();
        let index = names.iter().position(|tool| tool == name).ok_or_else(|| {
            let (name, tools) = (text::quoted(name), text::some_of(&names, 30));
            let cause = format!("is given for `{name}`, but the batch's tools are {tools}");
            Error::input(&self.path, cause)
        })?;
        Ok(Some(index))
    }
}

/// What the other validator made of one suite.
#[derive(Clone)]
pub struct TheirResult {
    pub points: f64,
    pub status: String,
    /// The number of goals, if the validator names one.
    pub total: Option<usize>,
    /// The path of the file that has this result.
    pub file: Arc<str>,
}

/// The runs of a file that have one goal and one folder of suites.
pub struct RunSet {
    pub owner: Owner,
    /// Each result with the index of its task.
    pub results: Vec<(usize, TheirResult)>,
}

/// The runs of one file that are about tasks of the batch, and what is known of the others.
#[derive(Default)]
pub struct RunSets {
    /// The sets by their goal and their folder of suites.
    pub sets: BTreeMap<(GoalName, String), RunSet>,
    unfinished: usize,
    /// The properties that are none of the batch's goals.
    other_properties: BTreeSet<String>,
    /// The first run of a task that the batch lacks.
    other_task: Option<String>,
}

impl RunSets {
    pub fn read(file: &ResultFile, plan: &Plan, names: &TaskNames) -> Result<RunSets> {
        let stated_tool = file.stated_tool(plan)?;
        let path = Arc::<str>::from(file.path.to_string_lossy());
        let mut runs = RunSets::default();
        let (mut needs_coverage, mut has_coverage) = (false, false);

        result_file::read(&file.path, |header, run| {
            let Some((goal, task)) = runs.place(header, &run, plan, names) else {
                return;
            };
            let Some(status) = &run.status else {
                runs.unfinished += 1;
                return;
            };

            let is_call = goal == GoalName::Error;
            needs_coverage |= !is_call && status.eq_ignore_ascii_case("done");
            has_coverage |= run.percent.is_some();

            let folder = attribution::suite_folder(header, &run);
            let owner = || attribution::owner(plan, folder, header, &file.path);
            let set = runs.sets.entry((goal, folder.to_owned()));
            let set = set.or_insert_with(|| RunSet {
                owner: stated_tool.map_or_else(owner, Owner::Certain),
                results: Vec::new(),
            });
            let result = their_result(&run, status, is_call, path.clone());
            set.results.push((task, result));
        })?;

        if needs_coverage && !has_coverage {
            let titles = COVERAGE_TITLES.join(" or ");
            let cause = format!(
                "gives no coverage for any run; its benchmark definition needs a column {titles}, \
                 and TestCov needs --verbose"
            );
            return Err(Error::input(&file.path, cause));
        }
        Ok(runs)
    }

    /// The goal of a run and the index of its task, if the batch has them.
    fn place(
        &mut self,
        header: &ResultHeader,
        run: &BenchExecRun,
        plan: &Plan,
        names: &TaskNames,
    ) -> Option<(GoalName, usize)> {
        let goal = attribution::goal(plan, header, run);
        let Some(goal) = goal.filter(|goal| plan.goals.contains(goal)) else {
            let stated = Some(attribution::stated_property(header, run));
            let property = stated
                .filter(|name| !name.is_empty())
                .unwrap_or("no property");
            self.other_properties.insert(text::quoted(property));
            return None;
        };

        let task = names.find(goal, &run.name);
        if task.is_none() {
            self.other_task.get_or_insert_with(|| run.name.clone());
        }
        Some((goal, task?))
    }

    /// Says so if the file is not complete, or has nothing to do with the batch.
    pub fn complaint(&self, plan: &Plan) -> Option<String> {
        if self.unfinished > 0 {
            let runs = text::count(self.unfinished, "run");
            return Some(format!("is not complete: it has {runs} without a status"));
        }
        if !self.sets.is_empty() {
            return None;
        }

        Some(if let Some(name) = &self.other_task {
            let own = plan.own_tasks().next().map_or("", |task| &task.name);
            format!(
                "has no run of any task of the batch: it names tasks like {}, and the batch like {}",
                text::quoted(name),
                text::quoted(own)
            )
        } else if !self.other_properties.is_empty() {
            let properties = text::some_of(&Vec::from_iter(&self.other_properties), 3);
            let goals = GoalName::join(&plan.goals, " and ");
            format!("has only runs for {properties}, and the batch is about {goals}")
        } else {
            "has no runs".to_owned()
        })
    }
}

/// Scores a run as the competition does. Coverage counts whatever the status, as a validator that
/// ran out of time keeps what it had measured.
fn their_result(run: &BenchExecRun, status: &str, is_call: bool, file: Arc<str>) -> TheirResult {
    let points = if is_call {
        f64::from(u8::from(status.eq_ignore_ascii_case("true")))
    } else {
        run.percent.map_or(0.0, points_of_percent)
    };

    TheirResult {
        points,
        status: status.to_owned(),
        total: run.total,
        file,
    }
}
