//! Another validator's results for the tools and tasks of a batch.

use std::collections::BTreeSet;

use model::context::Context;
use model::diagnostic::Code;
use model::error::{Error, Result};
use model::support::text;
use model::task::GoalName;
use rayon::prelude::*;

use super::attribution::Owner;
use super::run_sets::{ResultFile, RunSets, TheirResult};
use crate::commands::batch::plan::{Plan, PlannedTask};
use crate::commands::batch::task_names::TaskNames;

/// The results of some files. Where several are about one suite, the best counts, as it does among
/// the competition's validators.
pub struct OtherValidator {
    /// For each entry of the plan, the result on each of the plan's own tasks.
    pub results: Vec<Vec<Option<TheirResult>>>,
}

impl OtherValidator {
    /// Reads some files, or gives `None` if there are none. It is an error if no run in them is about
    /// the batch.
    pub fn read(
        files: &[ResultFile],
        plan: &Plan,
        context: &Context,
    ) -> Result<Option<OtherValidator>> {
        if files.is_empty() {
            return Ok(None);
        }

        let tasks: Vec<&PlannedTask> = plan.own_tasks().collect();
        let names = TaskNames::new(&tasks);
        let read = |file| RunSets::read(file, plan, &names);
        let contents: Vec<Result<RunSets>> = files.par_iter().map(read).collect();
        let contents: Vec<RunSets> = contents.into_iter().collect::<Result<_>>()?;

        let mut other = OtherValidator {
            results: vec![vec![None; tasks.len()]; plan.entries().count()],
        };
        let mut complaints = Vec::new();
        for (file, runs) in files.iter().zip(&contents) {
            let own = other.take_in(runs, &contents, plan).into_iter();
            complaints.extend(own.map(|cause| Error::input(&file.path, cause)));
        }

        let is_empty = other.results.iter().flatten().all(Option::is_none);
        if is_empty && !complaints.is_empty() {
            return Err(complaints.swap_remove(0));
        }
        for complaint in complaints {
            context.warn(Code::Comparison, complaint.to_string());
        }
        Ok(Some(other))
    }

    /// Takes in the runs of one of `all` files, and returns what the user should know about them.
    fn take_in(&mut self, runs: &RunSets, all: &[RunSets], plan: &Plan) -> BTreeSet<String> {
        let mut complaints = BTreeSet::from_iter(runs.complaint(plan));

        for ((goal, folder), set) in &runs.sets {
            let tool = match set.owner {
                Owner::Certain(tool) => tool,
                Owner::Likely(tool) if is_undisputed(folder, tool, *goal, all) => {
                    complaints.extend(assumption(folder, &plan.entry_names()[tool]));
                    tool
                }
                _ => {
                    complaints.insert(left_out(folder, plan));
                    continue;
                }
            };

            for (task, new) in &set.results {
                let best = &mut self.results[tool][*task];
                if best.as_ref().is_none_or(|old| new.points > old.points) {
                    *best = Some(new.clone());
                }
            }
        }
        complaints
    }
}

/// Whether a folder of suites alone may be a tool's for a goal. A rival's runs must not pass for the tool's own.
fn is_undisputed(folder: &str, tool: usize, goal: GoalName, all: &[RunSets]) -> bool {
    let mut sets = all.iter().flat_map(|runs| &runs.sets);

    !sets.any(|((other_goal, other_folder), set)| match set.owner {
        _ if *other_goal != goal => false,
        Owner::Certain(owner) => owner == tool,
        Owner::Likely(owner) => owner == tool && other_folder != folder,
        Owner::Unknown => false,
    })
}

fn assumption(folder: &str, tool: &str) -> Option<String> {
    let (folder, tool) = (text::quoted(folder), text::quoted(tool));
    (!folder.is_empty()).then(|| format!("the suites in {folder} are taken to be those of {tool}"))
}

fn left_out(folder: &str, plan: &Plan) -> String {
    let tools = text::some_of(&plan.entry_names(), 30);
    let suites = match folder {
        "" => "its suites".to_owned(),
        _ => format!("the suites in {}", text::quoted(folder)),
    };
    format!(
        "its runs are left out, as nothing shows that {suites} are of a tool of the batch; \
         if they are, write --against TOOL=FILE, with one of {tools}"
    )
}
