//! What a batch is to do: its tasks, chosen by property, its generators and its settings.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use instrument::Criterion;
use serde::{Deserialize, Serialize};

use super::shard::Shard;
use crate::coverage::Scoring;
use crate::engine::Options;
use crate::support::error::{Error, Result};
use crate::support::files;
use crate::task::definition::Definition;
use crate::task::property;
use crate::task::selection::Listed;

/// The version of the format of a batch's journal.
pub const SCHEMA: u32 = 1;

/// A task of a batch.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PlannedTask {
    /// The task's path from the tasks' common folder, which is the same on every machine.
    pub name: String,
    pub categories: BTreeSet<String>,
    #[serde(skip)]
    pub path: PathBuf,
    /// The error that kept us from telling whether the task has the property. Such a task stays in
    /// the batch, so that the tables show the error.
    #[serde(skip)]
    pub error: Option<Error>,
}

/// The work of a batch. It is the first record of every run in the journal.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub schema: u32,
    pub goal: String,
    pub scoring: Scoring,
    /// Everything that a result depends on, apart from task, suite and compilers, as JSON.
    pub settings: String,
    /// The names of the generators.
    pub tools: Vec<String>,
    /// The tasks of all shards.
    pub tasks: Vec<PlannedTask>,
    pub shard: Option<Shard>,
    /// Whether each suite also gets a mutation score.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub mutation: bool,
    /// Whether each suite also gets its coverage of the attainable goals.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub attainable: bool,
    /// The wall time for one suite on one backend.
    #[serde(skip)]
    pub budget: Option<Duration>,
}

impl Plan {
    /// Plans the listed tasks that have the property `goal`, without shards or mutation scores.
    pub fn new(listed: &[Listed], goal: &Path, options: &Options, tools: Vec<String>) -> Plan {
        Plan {
            schema: SCHEMA,
            goal: options.criterion.to_string(),
            scoring: options.scoring,
            settings: settings(options),
            tools,
            tasks: choose_tasks(listed, goal, &options.criterion),
            shard: None,
            mutation: false,
            attainable: options.attainable.is_some(),
            budget: options.budget,
        }
    }

    /// The tasks of this plan's shard.
    pub fn own_tasks(&self) -> impl Iterator<Item = &PlannedTask> {
        // A stored plan may hold any numbers, even zero.
        let Shard { number, count } = self.shard.unwrap_or(Shard::WHOLE);
        let from_first = self.tasks.iter().skip(number.saturating_sub(1));
        from_first.step_by(count.max(1))
    }

    /// Names what keeps two plans from being shards of one batch, if anything does.
    pub fn difference(&self, other: &Plan) -> Option<&'static str> {
        let shard_count = |plan: &Plan| plan.shard.map(|shard| shard.count);

        if self.settings != other.settings || self.mutation != other.mutation {
            Some("settings")
        } else if self.tools != other.tools {
            Some("generators")
        } else if !self.stored_tasks().eq(other.stored_tasks()) {
            Some("tasks")
        } else if shard_count(self) != shard_count(other) {
            Some("number of shards")
        } else {
            None
        }
    }

    /// The name and the categories of each task, which is all that a journal keeps of it.
    fn stored_tasks(&self) -> impl Iterator<Item = (&String, &BTreeSet<String>)> {
        self.tasks.iter().map(|task| (&task.name, &task.categories))
    }
}

fn settings(options: &Options) -> String {
    let mut settings = serde_json::json!({
        "version": env!("CARGO_PKG_VERSION"),
        "property": property::specification(&options.criterion),
        "scoring": options.scoring,
        "limits": options.limits,
        "budget_seconds": options.budget.map(|budget| budget.as_secs_f64()),
        "backends": options.wanted_backends(),
    });
    if let Some(time) = options.attainable {
        settings["proof_seconds"] = time.as_secs_f64().into();
    }
    settings.to_string()
}

fn choose_tasks(listed: &[Listed], goal: &Path, criterion: &Criterion) -> Vec<PlannedTask> {
    let root = common_folder(listed);

    let mut tasks = Vec::new();
    for Listed { path, categories } in listed {
        let error = match has_property(path, goal, criterion) {
            Ok(true) => None,
            Ok(false) => continue,
            Err(error) => Some(error),
        };

        let name = path.strip_prefix(root).unwrap_or(path);
        tasks.push(PlannedTask {
            name: name.display().to_string(),
            categories: categories.clone(),
            path: path.clone(),
            error,
        });
    }
    tasks
}

/// The deepest folder that lies above the folders of all tasks. A name that starts there keeps at
/// least its task's own folder.
fn common_folder(listed: &[Listed]) -> &Path {
    let above_first = listed.first().and_then(|task| task.path.parent()?.parent());
    let mut common = above_first.unwrap_or(Path::new("/"));

    for task in listed {
        let above = files::folder_of(files::folder_of(&task.path));
        let shared = common.ancestors().find(|folder| above.starts_with(folder));
        common = shared.unwrap_or(common);
    }
    common
}

/// Whether a task has the property `goal`. If that is a file, the task must name the very file, as
/// in BenchExec. Otherwise any file with the criterion will do.
fn has_property(task: &Path, goal: &Path, criterion: &Criterion) -> Result<bool> {
    let definition = Definition::load(task)?;

    let goal_is_file = !property::is_name(goal);
    let is_goal = |file: &Path| {
        if goal_is_file {
            files::same_file(file, goal)
        } else {
            property::load(file).is_ok_and(|stated| stated == *criterion)
        }
    };
    let usual_name = if goal_is_file {
        files::file_name(goal)
    } else {
        format!("{}.prp", property::file_stem(criterion))
    };

    // A missing file matters only if its name suggests that it is the property that we look for.
    let mut missing = None;
    for entry in &definition.properties {
        let name = files::file_name(Path::new(&entry.property_file));
        match definition.property_file(entry) {
            Ok(file) if is_goal(&file) => return Ok(true),
            Err(error) if name == usual_name => missing = Some(error),
            _ => {}
        }
    }
    missing.map_or(Ok(false), |error| Err(error.into()))
}
