//! What a batch is to do: its tasks, chosen by property, its generators and its settings.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use instrument::Criterion;
use model::backend::Backend;
use model::coverage::Scoring;
use model::error::{Error, Result};
use model::limits::Limits;
use model::support::{files, text};
use model::task::definition::Definition;
use model::task::selection::Listed;
use model::task::{GoalName, property};
use serde::{Deserialize, Serialize};

use super::entry::{Entry, MOST_REPETITIONS};
use super::provenance::BatchProvenance;
use super::shard::Shard;
use crate::build::is_define;
use crate::commands::cond::alone::TesterInfo;
use crate::engine::Options;

/// The version of the format of a batch's journal.
pub const SCHEMA: u32 = 3;

/// One goal of a batch, with the tasks that are listed for it.
pub struct Track {
    /// The name of the criterion or the property file, as the user gave it.
    pub argument: PathBuf,
    pub criterion: Criterion,
    pub listed: Vec<Listed>,
}

/// A task of a batch, with one goal. A task that has two of the batch's goals is planned twice.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PlannedTask {
    /// The task's path from the tasks' common folder, which is the same on every machine.
    pub name: String,
    pub goal: GoalName,
    pub categories: BTreeSet<String>,
    #[serde(skip)]
    pub path: PathBuf,
    /// The error that kept us from telling whether the task has the property. Such a task stays in
    /// the batch, so that the tables show the error.
    #[serde(skip)]
    pub error: Option<Error>,
}

impl PlannedTask {
    /// What tells this task from every other task of the batch.
    pub fn key(&self) -> (GoalName, &str) {
        (self.goal, &self.name)
    }
}

/// The work of a batch. It is the first record of every run in the journal.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Plan {
    pub schema: u32,
    pub goals: Vec<GoalName>,
    pub scoring: Scoring,
    /// Everything that a result depends on, apart from task, suite and compilers, as JSON.
    pub settings: String,
    /// The names of the generators.
    pub tools: Vec<String>,
    /// The number of repetitions of each generator that has several.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub repetitions: BTreeMap<String, usize>,
    /// The folder of suites of each entry that has one, by the entry's name. Version 1 has none.
    #[serde(default)]
    pub folders: BTreeMap<String, String>,
    /// The generators that the batch runs itself.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub testers: BTreeMap<String, TesterInfo>,
    /// The folder at which the names of the tasks start. Versions 1 and 2 do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task_folder: Option<String>,
    /// The folders of `-I`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub include_folders: Vec<String>,
    /// The tasks of all shards.
    pub tasks: Vec<PlannedTask>,
    pub shard: Option<Shard>,
    /// Whether each suite also gets a mutation score.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub mutation: bool,
    /// Whether each suite also gets its coverage of the attainable goals.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub attainable: bool,
    /// What the results are made with. Version 1 does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provenance: Option<BatchProvenance>,
    /// The journals of shards that lay in the folder when this whole batch began, with their lengths.
    /// Release 0.1.0 does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_shards: Option<BTreeMap<String, u64>>,
}

impl Plan {
    /// Plans the listed tasks that have their track's property, without tools, shards or mutation scores.
    pub fn new(tracks: &[Track], options: &Options) -> Plan {
        let criteria: Vec<&Criterion> = tracks.iter().map(|track| &track.criterion).collect();
        let goals = criteria.iter().copied().map(GoalName::of).collect();

        let root = common_folder(tracks.iter().flat_map(|track| &track.listed));
        let tasks = tracks.iter().flat_map(|track| choose_tasks(track, root));
        let shown = |folder: &PathBuf| folder.display().to_string();

        Plan {
            schema: SCHEMA,
            goals,
            scoring: options.scoring,
            settings: settings(options, &criteria),
            task_folder: Some(files::shown(root)),
            include_folders: options.include_folders.iter().map(shown).collect(),
            tasks: tasks.collect(),
            attainable: options.attainable.is_some(),
            ..Plan::default()
        }
    }

    /// Adds a tool, or one more repetition of it.
    pub fn add_entry(&mut self, tool: &str) -> Result<Entry> {
        let entry = Entry {
            tool: tool.to_owned(),
            repetition: 1 + self.entries().filter(|entry| entry.tool == tool).count(),
        };

        let name = entry.to_string();
        if entry.repetition > MOST_REPETITIONS {
            let cause = format!("a tool may have at most {MOST_REPETITIONS} repetitions");
            return Err(Error::usage(cause));
        }
        if self.entries().any(|other| other.to_string() == name) {
            return Err(Error::usage(format!(
                "`{}` names both a tool and a repetition of another; rename that tool",
                text::quoted(&name)
            )));
        }

        if entry.repetition > 1 {
            self.repetitions.insert(tool.to_owned(), entry.repetition);
        } else {
            self.tools.push(tool.to_owned());
        }
        Ok(entry)
    }

    pub fn repetitions_of(&self, tool: &str) -> usize {
        // A stored plan may hold any number.
        let stored = self.repetitions.get(tool);
        stored.map_or(1, |&count| count.clamp(1, MOST_REPETITIONS))
    }

    /// The repetitions of one tool.
    pub fn entries_of(&self, tool: &str) -> impl Iterator<Item = Entry> {
        (1..=self.repetitions_of(tool)).map(move |repetition| Entry {
            tool: tool.to_owned(),
            repetition,
        })
    }

    /// Every repetition of every tool, in the order of the tools.
    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.tools.iter().flat_map(|tool| self.entries_of(tool))
    }

    /// The seconds of each run of a tester, if the batch runs any.
    pub fn tester_seconds(&self) -> Option<f64> {
        self.testers.values().next().map(|tester| tester.seconds)
    }

    pub fn entry_names(&self) -> Vec<String> {
        self.entries().map(|entry| entry.to_string()).collect()
    }

    /// Adds when and where another run of the batch took place.
    pub fn add_origin_of(&mut self, other: &Plan) {
        if let (Some(own), Some(others)) = (&mut self.provenance, &other.provenance) {
            own.add_origin_of(others);
        }
    }

    /// The number of results, which is one for each entry on each task of this plan's shard.
    pub fn result_count(&self) -> usize {
        self.own_tasks().count() * self.entries().count()
    }

    /// The options that the plan was made with, and the criterion of each goal, unless the settings are
    /// damaged. `local` has the options that concern only this machine.
    pub fn recorded_options(&self, local: &Options) -> Option<(Options, Vec<Criterion>)> {
        let stored: StoredSettings = serde_json::from_str(&self.settings).ok()?;
        if !stored.defines.iter().all(|own| is_define(own)) {
            return None;
        }
        let budget = stored.budget_seconds.map(Duration::try_from_secs_f64);

        let options = Options {
            scoring: self.scoring,
            limits: stored.limits,
            budget: budget.transpose().ok()?,
            backends: stored.backends,
            defines: stored.defines,
            stop_early: !stored.every_test,
            rules: self.provenance.as_ref().and_then(|known| known.rules),
            ..local.clone()
        };
        let criteria = stored.property.lines().map(property::parse);
        let criteria: Vec<Criterion> = criteria.collect::<Option<_>>()?;

        let goals = Vec::from_iter(criteria.iter().map(GoalName::of));
        (!goals.is_empty() && goals == self.goals).then_some((options, criteria))
    }

    /// The tasks of this plan's shard.
    pub fn own_tasks(&self) -> impl Iterator<Item = &PlannedTask> {
        // A stored plan may hold any numbers, even zero.
        let Shard { number, count } = self.shard.unwrap_or(Shard::WHOLE);
        let from_first = self.tasks.iter().skip(number.saturating_sub(1));
        from_first.step_by(count.max(1))
    }

    /// Names what keeps two plans from being shards of one batch, if anything does.
    pub fn difference(&self, other: &Plan) -> Option<String> {
        if let (Some(own), Some(others)) = (&self.provenance, &other.provenance)
            && let Some(difference) = own.difference(others)
        {
            return Some(difference);
        }

        let shard_count = |plan: &Plan| plan.shard.map(|shard| shard.count);
        let what = if self.goals != other.goals {
            "goals"
        } else if self.settings != other.settings || self.mutation != other.mutation {
            "settings"
        } else if self.tools != other.tools {
            "generators"
        } else if self.testers != other.testers {
            "testers, or their limits"
        } else if self.repetitions != other.repetitions {
            "repetitions"
        } else if !self.stored_tasks().eq(other.stored_tasks()) {
            "tasks"
        } else if shard_count(self) != shard_count(other) {
            "number of shards; remove the journals of the cut that you no longer want"
        } else {
            return None;
        };
        Some(what.to_owned())
    }

    /// All that a journal keeps of each task.
    fn stored_tasks(&self) -> impl Iterator<Item = ((GoalName, &str), &BTreeSet<String>)> {
        self.tasks.iter().map(|task| (task.key(), &task.categories))
    }
}

/// What [`settings`] writes, as far as a replay needs it.
#[derive(Deserialize)]
struct StoredSettings {
    property: String,
    limits: Limits,
    budget_seconds: Option<f64>,
    backends: Vec<Backend>,
    #[serde(default)]
    defines: Vec<String>,
    #[serde(default)]
    every_test: bool,
}

/// All that the results for some criteria depend on, apart from task, suite and compilers, as JSON.
pub fn settings(options: &Options, criteria: &[&Criterion]) -> String {
    let properties = criteria.iter().copied().map(property::specification);

    let mut settings = serde_json::json!({
        "version": env!("CARGO_PKG_VERSION"),
        "property": Vec::from_iter(properties).join("\n"),
        "scoring": options.scoring,
        "limits": options.limits,
        "budget_seconds": options.budget.map(|budget| budget.as_secs_f64()),
        "backends": options.wanted_backends(),
    });
    if let Some(time) = options.attainable {
        settings["proof_seconds"] = time.as_secs_f64().into();
    }
    if !options.defines.is_empty() {
        settings["defines"] = options.defines.clone().into();
    }
    if !options.stop_early {
        settings["every_test"] = true.into();
    }
    settings.to_string()
}

/// The listed tasks of a track that have its property. Their names start at the folder `root`.
fn choose_tasks(track: &Track, root: &Path) -> Vec<PlannedTask> {
    let mut tasks = Vec::new();

    for Listed { path, categories } in &track.listed {
        let error = match has_property(path, &track.argument, &track.criterion) {
            Ok(true) => None,
            Ok(false) => continue,
            Err(error) => Some(error),
        };

        let name = path.strip_prefix(root).unwrap_or(path);
        tasks.push(PlannedTask {
            name: name.display().to_string(),
            goal: GoalName::of(&track.criterion),
            categories: categories.clone(),
            path: path.clone(),
            error,
        });
    }
    tasks
}

/// The deepest folder that lies above the folders of all tasks. A name that starts there keeps at
/// least its task's own folder.
fn common_folder<'a>(mut listed: impl Iterator<Item = &'a Listed>) -> &'a Path {
    let above_first = listed.next().and_then(|task| task.path.parent()?.parent());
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

    // A missing file matters only if its name, even mistyped, is that of the property that we look for.
    let is_meant = |pattern: &str| {
        let name = pattern.rsplit(['/', '\\']).next().unwrap_or(pattern);
        strsim::damerau_levenshtein(&name.to_lowercase(), &usual_name.to_lowercase()) <= 2
    };
    let mut missing = None;
    for entry in &definition.properties {
        match definition.property_file(entry) {
            Ok(file) if is_goal(&file) => return Ok(true),
            Err(error) if is_meant(&entry.property_file.value) => missing = Some(error),
            _ => {}
        }
    }
    missing.map_or(Ok(false), |error| Err(error.into()))
}
