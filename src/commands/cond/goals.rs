//! A task's goals under the names `GOAL_n`, and the rewritings that speak of them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use model::coverage::GoalSet;
use model::error::{Error, Result};
use model::support::{files, text};
use strum::{Display, EnumMessage, VariantArray};

use crate::build::Build;
use crate::engine::BuiltTask;
use crate::search::goal_probes::GoalProbes;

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

/// A task's goals, as its first backend keeps them.
pub struct NamedGoals<'a> {
    pub built: &'a BuiltTask,
    pub build: &'a Build,
    probes: GoalProbes,
    headers: OnceLock<Vec<PathBuf>>,
}

impl<'a> NamedGoals<'a> {
    pub fn new(built: &'a BuiltTask) -> Result<Self> {
        let build = built.first()?;

        Ok(NamedGoals {
            built,
            build,
            probes: GoalProbes::new(build, &built.criterion)?,
            headers: OnceLock::new(),
        })
    }

    /// The goals that are not among the given ones.
    pub fn open(&self, covered: &GoalSet) -> Vec<usize> {
        covered.complement(self.probes.named.len())
    }

    /// The task's own headers, which a residual program needs beside it.
    pub fn headers(&self) -> &[PathBuf] {
        self.headers.get_or_init(|| self.built.own_headers())
    }

    fn name(&self, goal: usize) -> &str {
        &self.probes.named[goal].1
    }

    /// Reads a goal file. Also gives the names in it that are no goals of this program.
    pub fn read(&self, path: &Path) -> Result<(GoalSet, Vec<String>)> {
        let mut names = read_names(path)?;
        let is_listed = |&goal: &usize| names.contains(self.name(goal));
        let listed = (0..self.probes.named.len()).filter(is_listed).collect();

        for (_, name) in &self.probes.named {
            names.remove(name);
        }
        Ok((listed, names.into_iter().collect()))
    }

    /// The text of a goal file. It is sorted, so that equal sets are equal files.
    pub fn list(&self, goals: &GoalSet) -> String {
        let mut names = Vec::from_iter(goals.iter().map(|goal| self.name(goal)));
        names.sort_by(|one, other| text::natural_order(one.as_bytes(), other.as_bytes()));
        names.dedup();

        names.into_iter().map(|name| format!("{name}\n")).collect()
    }

    /// The program with a label at each goal.
    pub fn instrument(&self) -> Result<Vec<u8>> {
        let GoalProbes { program, named } = &self.probes;
        if program.has_goal_labels() {
            return Ok(self.built.task.source.clone());
        }

        let labels = Vec::from_iter(named.iter().map(|(probe, name)| (probe, name.as_str())));
        self.as_source(&program.label(&self.built.criterion, &labels))
    }

    /// The residual program for some goals.
    pub fn reduce(&self, reducer: Reducer, open: &[usize]) -> Result<Vec<u8>> {
        let criterion = &self.built.criterion;
        let (program, open) = (&self.probes.program, self.probes.of(open));

        match reducer {
            Reducer::Identity => Ok(self.built.task.source.clone()),
            Reducer::Prune => self.as_source(&program.prune(criterion, &open)),
            Reducer::Annotate => self.as_source(&program.annotate(criterion, &open)),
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
