//! Conditional testing: goals by CondTest's names, and programs that hold only the open ones.

pub mod combine;
pub mod config;
mod tester;

use std::collections::BTreeSet;
use std::path::Path;

use instrument::{Criterion, Probe};

use crate::build::Build;
use crate::coverage::GoalSet;
use crate::engine::{Built, Engine};
use crate::support::error::{Error, Result};
use crate::support::{files, text};

/// How a program is cut down to its open goals.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reducer {
    /// Leave the program as it is
    Identity,
    /// End a run wherever no open goal can be reached any more
    Prune,
    /// Make each open goal a call of reach_error
    Annotate,
}

/// A task's goals, as its first backend keeps them.
pub struct Goals<'a> {
    engine: &'a Engine,
    built: &'a Built,
    build: &'a Build,
    /// In the order of the matrix, each with its name.
    named: Vec<(Probe, String)>,
}

impl<'a> Goals<'a> {
    pub fn new(engine: &'a Engine, built: &'a Built) -> Result<Self> {
        let build = built.first()?;
        let mut probes = build.program.probes(&engine.options.criterion);
        // Dead code has its numbers too and headers come last, so neither the compiler nor
        // pruning changes a goal's name.
        probes.sort_by_key(|probe| probe.goal.position.file.is_some());
        let numbered = probes
            .into_iter()
            .zip(1..)
            .filter(|(probe, _)| build.goals.keeps(probe));
        let name =
            |probe: &Probe, number: u32| probe.label.clone().unwrap_or(format!("GOAL_{number}"));
        let mut named: Vec<(Probe, String)> = numbered
            .map(|(probe, number)| (probe.clone(), name(&probe, number)))
            .collect();
        named.sort_by_key(|(probe, _)| probe.slot);
        Ok(Goals {
            engine,
            built,
            build,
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
        let mut names = BTreeSet::new();
        // Joined files can have two names on one line.
        for (line, number) in files::read_text(path)?.lines().zip(1..) {
            for name in line.replace("GOAL_", " GOAL_").split_whitespace() {
                if !instrument::is_goal_label(name.as_bytes()) {
                    return Err(Error::Input(format!(
                        "{}:{number}: expected a name such as GOAL_1, found `{}`",
                        path.display(),
                        text::quoted(line)
                    )));
                }
                names.insert(name.to_owned());
            }
        }
        let covered = (0..self.named.len())
            .filter(|&goal| names.contains(&self.named[goal].1))
            .collect();
        self.named
            .iter()
            .for_each(|(_, name)| _ = names.remove(name));
        Ok((covered, names.into_iter().collect()))
    }

    /// A goal file: sorted, and empty if there are no goals, so that equal sets are equal files.
    pub fn list(&self, goals: &GoalSet) -> String {
        let mut names: Vec<&str> = goals
            .iter()
            .map(|goal| self.named[goal].1.as_str())
            .collect();
        names.sort_by(|one, other| text::natural_order(one.as_bytes(), other.as_bytes()));
        names.dedup();
        names.into_iter().map(|name| format!("{name}\n")).collect()
    }

    fn for_other_tools(&self, rewritten: &[u8]) -> Result<Vec<u8>> {
        self.engine
            .builder(&self.built.task)
            .as_source(self.build, rewritten)
    }

    /// The program with a label at each goal.
    pub fn instrument(&self) -> Result<Vec<u8>> {
        let criterion = &self.engine.options.criterion;
        if self.build.program.has_goal_labels() {
            return Ok(self.built.task.source.clone());
        }
        if *criterion == Criterion::Statements {
            let cause = "instrument does not take the statement goal; prune, annotate and extract do, on the program as it is";
            return Err(Error::Input(cause.to_owned()));
        }
        let labels: Vec<(&Probe, &str)> = self
            .named
            .iter()
            .map(|(probe, name)| (probe, name.as_str()))
            .collect();
        self.for_other_tools(&self.build.program.label(criterion, &labels))
    }

    /// The residual program for some goals.
    pub fn reduce(&self, reducer: Reducer, open: &[usize]) -> Result<Vec<u8>> {
        let (program, criterion) = (&self.build.program, &self.engine.options.criterion);
        let open: Vec<&Probe> = open.iter().map(|&goal| &self.named[goal].0).collect();
        match reducer {
            Reducer::Identity => Ok(self.built.task.source.clone()),
            Reducer::Prune => self.for_other_tools(&program.prune(criterion, &open)),
            Reducer::Annotate => self.for_other_tools(&program.annotate(criterion, &open)),
        }
    }
}
