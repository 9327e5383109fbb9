//! What a batch is to do: its tasks, chosen by property, its generators and its settings.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::coverage::Scoring;
use crate::engine::Options;
use crate::support::files;
use crate::task::definition::Definition;
use crate::task::property;
use crate::task::selection::Listed;

/// The version of the format of a batch's journal.
pub const SCHEMA: u32 = 1;

/// Every `count`-th task, starting with the `number`-th.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub number: usize,
    pub count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let shard = text.split_once('/').and_then(|(number, count)| {
            Some(Shard {
                number: number.parse().ok()?,
                count: count.parse().ok()?,
            })
        });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or("expected I/N, with I from 1 to N")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Planned {
    /// Its path from the tasks' common folder, so that it is the same on every machine.
    pub name: String,
    pub categories: BTreeSet<String>,
    #[serde(skip)]
    pub path: PathBuf,
    /// Why it cannot be told whether the task has the property.
    #[serde(skip)]
    pub fault: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub schema: u32,
    pub goal: String,
    pub scoring: Scoring,
    /// Everything that a result depends on, apart from task, suite and compilers.
    pub settings: String,
    pub tools: Vec<String>,
    /// Those of all shards.
    pub tasks: Vec<Planned>,
    pub shard: Option<Shard>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub mutation: bool,
    /// For one suite on one backend.
    #[serde(skip)]
    pub budget: Option<Duration>,
}

/// As in BenchExec, a task must name the very file if `goal` is one. Otherwise any file with that
/// criterion will do.
fn has_property(path: &Path, goal: &Path, options: &Options) -> crate::Result<bool> {
    let (definition, by_file) = (Definition::load(path)?, !property::is_name(goal));
    let usual_name = if by_file {
        files::file_name(goal)
    } else {
        format!("{}.prp", property::file_stem(&options.criterion))
    };
    let mut outcome = Ok(false);
    for own in &definition.properties {
        match definition.property_file(own) {
            Ok(file) if by_file && files::same_file(&file, goal) => return Ok(true),
            Ok(file)
                if !by_file && property::load(&file).is_ok_and(|own| own == options.criterion) =>
            {
                return Ok(true);
            }
            Err(missing) if files::file_name(Path::new(&own.property_file)) == usual_name => {
                outcome = Err(missing)
            }
            _ => {}
        }
    }
    outcome
}

impl Plan {
    pub fn new(listed: &[Listed], goal: &Path, options: &Options, tools: Vec<String>) -> Plan {
        // A name keeps at least its task's own folder.
        let mut root = listed
            .first()
            .and_then(|task| task.path.parent()?.parent())
            .unwrap_or(Path::new("/"));
        for task in listed {
            root = root
                .ancestors()
                .find(|root| files::folder_of(files::folder_of(&task.path)).starts_with(root))
                .unwrap_or(root);
        }
        let tasks = listed.iter().filter_map(|Listed { path, categories }| {
            let fault = match has_property(path, goal, options) {
                Ok(false) => return None,
                other => other.err().map(|error| error.to_string()),
            };
            let name = path
                .strip_prefix(root)
                .unwrap_or(path)
                .display()
                .to_string();
            Some(Planned {
                name,
                categories: categories.clone(),
                path: path.clone(),
                fault,
            })
        });
        let settings = serde_json::json!({
            "version": env!("CARGO_PKG_VERSION"),
            "property": property::specification(&options.criterion),
            "scoring": options.scoring,
            "limits": options.limits,
            "budget_seconds": options.budget.map(|budget| budget.as_secs_f64()),
            "backends": options.wanted_backends(),
        });
        Plan {
            schema: SCHEMA,
            goal: options.criterion.to_string(),
            scoring: options.scoring,
            settings: settings.to_string(),
            tools,
            tasks: tasks.collect(),
            shard: None,
            mutation: false,
            budget: options.budget,
        }
    }

    /// The tasks of this plan's shard.
    pub fn own_tasks(&self) -> impl Iterator<Item = &Planned> {
        let Shard { number, count } = self.shard.unwrap_or(Shard {
            number: 1,
            count: 1,
        });
        self.tasks
            .iter()
            .skip(number.saturating_sub(1))
            .step_by(count.max(1))
    }

    /// What keeps two plans from being shards of one batch.
    pub fn difference(&self, other: &Plan) -> Option<&'static str> {
        let same_task = |(one, other): (&Planned, &Planned)| {
            (&one.name, &one.categories) == (&other.name, &other.categories)
        };
        let differences = [
            (
                (&self.settings, self.mutation) != (&other.settings, other.mutation),
                "settings",
            ),
            (self.tools != other.tools, "generators"),
            (
                self.tasks.len() != other.tasks.len()
                    || !self.tasks.iter().zip(&other.tasks).all(same_task),
                "tasks",
            ),
            (
                self.shard.map(|shard| shard.count) != other.shard.map(|shard| shard.count),
                "number of shards",
            ),
        ];
        differences
            .into_iter()
            .find_map(|(differs, what)| differs.then_some(what))
    }
}
