//! A task's goals under the names `GOAL_n`, and the rewritings that speak of them.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use instrument::{Detail, Probe, Program};
use model::coverage::GoalSet;
use model::error::{Error, Result};
use model::support::{files, text};
use strum::{Display, EnumMessage, VariantArray};

use crate::build::Build;
use crate::engine::BuiltTask;

/// How a program is cut down to its open goals.
#[derive(
    Debug, Default, Clone, Copy, PartialEq, Eq, Display, EnumMessage, VariantArray, serde::Serialize,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "kebab-case")]
pub enum Reducer {
    /// Leave the program as it is
    Identity,
    /// End a run wherever no open goal can be reached any more
    #[default]
    Prune,
    /// Make each open goal a call of reach_error
    Annotate,
}

struct NamedGoal {
    probe: Probe,
    name: String,
}

/// A task's goals, as its first backend keeps them.
pub struct NamedGoals<'a> {
    pub built: &'a BuiltTask,
    pub build: &'a Build,
    /// The program of the build, with every operator parsed.
    program: Arc<Program>,
    /// In the order of the matrix.
    named: Vec<NamedGoal>,
}

impl<'a> NamedGoals<'a> {
    pub fn new(built: &'a BuiltTask) -> Result<Self> {
        let build = built.first()?;
        let program = build.program.in_detail(Detail::Operators);
        let program = program.map_err(Error::unparsable)?;

        // Dead code has its numbers too and headers come last, so neither the compiler nor
        // pruning changes a goal's name.
        let mut probes = program.probes(&built.criterion);
        probes.sort_by_key(|probe| probe.goal.position.file.is_some());

        let mut named = Vec::new();
        for (probe, number) in probes.into_iter().zip(1..) {
            if build.goals.keeps(&probe) {
                let name = probe.label.clone().unwrap_or(format!("GOAL_{number}"));
                named.push(NamedGoal { probe, name });
            }
        }
        named.sort_by_key(|goal| goal.probe.slot);

        Ok(NamedGoals {
            built,
            build,
            program,
            named,
        })
    }

    /// The goals that are not among the given ones.
    pub fn open(&self, covered: &GoalSet) -> Vec<usize> {
        (0..self.named.len())
            .filter(|&goal| !covered.contains(goal))
            .collect()
    }

    /// Reads a goal file. Also gives the names in it that are no goals of this program.
    pub fn read(&self, path: &Path) -> Result<(GoalSet, Vec<String>)> {
        let mut names = read_names(path)?;
        let is_listed = |&goal: &usize| names.contains(&self.named[goal].name);
        let listed = (0..self.named.len()).filter(is_listed).collect();

        for goal in &self.named {
            names.remove(&goal.name);
        }
        Ok((listed, names.into_iter().collect()))
    }

    /// The text of a goal file. It is sorted, so that equal sets are equal files.
    pub fn list(&self, goals: &GoalSet) -> String {
        let mut names: Vec<&str> = goals
            .iter()
            .map(|goal| self.named[goal].name.as_str())
            .collect();
        names.sort_by(|one, other| text::natural_order(one.as_bytes(), other.as_bytes()));
        names.dedup();

        names.into_iter().map(|name| format!("{name}\n")).collect()
    }

    /// The program with a label at each goal.
    pub fn instrument(&self) -> Result<Vec<u8>> {
        let criterion = &self.built.criterion;
        if self.program.has_goal_labels() {
            return Ok(self.built.task.source.clone());
        }

        let labels = self
            .named
            .iter()
            .map(|goal| (&goal.probe, goal.name.as_str()));
        self.as_source(&self.program.label(criterion, &Vec::from_iter(labels)))
    }

    /// The residual program for some goals.
    pub fn reduce(&self, reducer: Reducer, open: &[usize]) -> Result<Vec<u8>> {
        let criterion = &self.built.criterion;
        let open: Vec<&Probe> = open.iter().map(|&goal| &self.named[goal].probe).collect();

        match reducer {
            Reducer::Identity => Ok(self.built.task.source.clone()),
            Reducer::Prune => self.as_source(&self.program.prune(criterion, &open)),
            Reducer::Annotate => self.as_source(&self.program.annotate(criterion, &open)),
        }
    }

    /// A rewriting of the program, as a file for other tools.
    fn as_source(&self, rewritten: &[u8]) -> Result<Vec<u8>> {
        let builder = self.built.builder();
        builder.as_source(self.build, rewritten)
    }
}

/// The names in a goal file.
fn read_names(path: &Path) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();

    for (line, number) in files::read_text(path)?.lines().zip(1..) {
        // Files that were joined can have two names on one line.
        for name in line.replace("GOAL_", " GOAL_").split_whitespace() {
            if !instrument::is_goal_label(name.as_bytes()) {
                let (path, line) = (path.display(), text::quoted(line));
                return Err(Error::usage(format!(
                    "{path}:{number}: expected a name such as GOAL_1, found `{line}`"
                )));
            }
            names.insert(name.to_owned());
        }
    }
    Ok(names)
}
