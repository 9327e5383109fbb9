//! `reduce`: a smaller suite with the same coverage.

use std::path::Path;

use model::cause::Cause;
use model::context::Context;
use model::error::Result;
use model::report::{Report, json};
use model::suite::Suite;
use model::suite::write::{Contents, Provenance};
use model::support::text;
use model::task::Task;
use serde::Serialize;

use super::request::{Outcome, Request};
use crate::engine::{Machine, Options};
use crate::output::OutputSuite;
use crate::passes::reduction::{self, Reduction};

/// Writes the few tests of a suite that cover as much as all do.
#[derive(bon::Builder)]
pub struct Reduce<'a> {
    task: Task,
    suite: &'a Suite,
    /// The new suite: a zip if the name ends in `.zip`, and otherwise a folder.
    output: &'a Path,
    #[builder(default)]
    options: Options,
    #[builder(default)]
    strategy: Reduction,
}

/// A reduced suite that has been written.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Reduced {
    /// The report of the whole suite.
    #[serde(flatten, serialize_with = "json::serialize_result")]
    pub report: Report,
    /// The names of the tests that were kept.
    pub kept: Vec<String>,
    /// Where they are.
    pub output: String,
}

impl Outcome for Reduced {}

impl Request for Reduce<'_> {
    type Outcome = Reduced;

    fn run(self, context: &Context) -> Result<Reduced> {
        let inputs = self.options.inputs(&self.task).and([self.suite.path()]);
        let output = OutputSuite::claim(self.output, &inputs)?;

        let machine = Machine::new(&self.options);
        let (built, tests) = machine.build_for(self.task, self.suite, &self.options, context)?;
        let report = built.measure_whole(&tests, &[])?;

        let chosen = reduction::choose(&report, &built, self.strategy);
        let provenance = Provenance::new(&built.task, &built.criterion);
        output.replace(Contents::copied(&tests, &chosen, &provenance)?)?;

        let kept = || chosen.iter().map(|&test| &tests.list[test]);
        let dropped = kept().filter(|test| test.dropped_by_testcov.is_some());
        let dropped: Vec<&str> = dropped.map(|test| &*test.name).collect();
        if !dropped.is_empty() {
            let names = text::some_of(&dropped, 5);
            let advice = format!(
                "TestCov would drop {names}, as it does in the original; see `suitecov lint`"
            );
            context.warn(Cause::DroppedFile.into(), advice);
        }

        Ok(Reduced {
            report,
            kept: kept().map(|test| test.name.to_string()).collect(),
            output: self.output.display().to_string(),
        })
    }
}
