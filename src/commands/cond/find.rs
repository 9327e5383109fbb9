//! `generate` and `cbmc` as a batch runs them: until they are done or get a signal, with no look at the
//! clock, and with each test written as soon as it is found.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use model::context::Context;
use model::error::{Blame, Error, Result};
use model::suite::{Inputs, testcase};
use model::support::files;
use model::task::Task;

use super::config::BuiltIn;
use crate::commands::request::Request;
use crate::engine::{BuiltTask, Machine, Options};
use crate::search::model_checking::ModelChecker;
use crate::search::schedule::Schedule;
use crate::search::{Islands, Strategy, Watcher};

/// The wall time that a built-in tester is given in a batch, so that its limit on CPU time comes first.
pub const ENDLESS: Duration = Duration::from_secs(100_000_000);

pub struct Find<'a> {
    pub tester: &'a str,
    pub task: Task,
    pub options: Options,
    pub seed: u64,
    /// The folder for the tests.
    pub output: &'a Path,
}

impl Request for Find<'_> {
    type Outcome = ();

    fn run(self, context: &Context) -> Result<()> {
        let written = AtomicUsize::new(0);
        let write = |inputs: &Inputs| {
            let name = testcase::file_name(written.fetch_add(1, Ordering::Relaxed) + 1);
            files::write(
                &self.output.join(name),
                testcase::to_xml(inputs, false).doing("write a test")?,
            )
        };
        if self.output.read_dir().about(self.output)?.next().is_some() {
            return Err(Error::input(self.output, "is not empty"));
        }

        let built = Machine::new(&self.options).build(self.task, &self.options, context);
        match self.tester.parse() {
            Ok(BuiltIn::Generate) => search(&built, self.seed, &write),
            _ => check_model(&built, &write),
        }
    }
}

fn search(built: &BuiltTask, seed: u64, write: &Watcher) -> Result<()> {
    // A bound on the runs makes the search measure its work in runs, so that a seed repeats.
    let schedule = Schedule::after_building(Instant::now(), None, built, true);
    let mut islands = Islands::new(built, &schedule, Strategy::Search, Some(u64::MAX))?;
    islands.watcher = Some(write);
    islands.prove(None);

    islands.search(1, seed, &[])?.iter().try_for_each(write)
}

fn check_model(built: &BuiltTask, write: &Watcher) -> Result<()> {
    let build = built.first()?;
    let mut checker = ModelChecker::new(built, build);
    let mut open = Vec::from_iter(0..build.goals.kept.len());

    // With no time planned, each call tries one bound.
    while !open.is_empty() && !checker.is_finished() {
        built.stop().check()?;
        let tests = checker.find(&open, Duration::ZERO, ENDLESS)?;
        tests.iter().try_for_each(write)?;

        let covered = checker.covered_by(&tests)?;
        open.retain(|&goal| !covered.contains(goal));
    }
    checker.trouble.map_or(Ok(()), |trouble| {
        Err(Error::Tool(format!("cbmc {trouble}")))
    })
}
