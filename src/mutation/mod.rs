//! Mutation analysis: which small faults in a program a suite would notice.
//!
//! All mutants are in one build, the *schemata*. A test that behaves the same every time is a
//! *reference*, and it kills a mutant if it behaves otherwise with that mutant switched on.

mod references;
mod schemata;
mod trials;

use std::path::Path;

use crate::diagnose::{excerpts, places};
use crate::engine::{Built, Engine, Measured, Options};
use crate::output::{Protected, ReportFolder};
use crate::report::mutants::Mutants;
use crate::report::{Format, Report};
use crate::suite::{Suite, Tests};
use crate::support::error::Result;
use crate::support::observer::Observer;
use crate::support::stop::Stop;
use crate::task::Task;
pub use schemata::{Judgement, Sample, Schemata};
pub use trials::Thoroughness;

/// Builds the mutants of a program, and tries a suite on them. `report` is the suite's own.
pub fn judge(
    engine: &Engine,
    built: &Built,
    tests: &Tests,
    report: &Report,
    sample: &Sample,
    thoroughness: Thoroughness,
    observer: &dyn Observer,
) -> Result<Judgement> {
    let schemata = Schemata::new(engine, built, sample)?;
    schemata.judge(engine, built, tests, report, thoroughness, observer)
}

/// The job of `suitecov mutate`.
pub struct MutationAnalysis<'a> {
    pub options: Options,
    pub task: Task,
    pub suite: &'a Suite,
    pub sample: Sample,
    /// The folder for `report.json` and `report.html`.
    pub output: Option<&'a Path>,
}

impl MutationAnalysis<'_> {
    /// Returns the suite's report, and the fate of the mutants, which the report has too.
    pub fn run(self, stop: &Stop, observer: &dyn Observer) -> Result<(Report, Mutants)> {
        let inputs = Protected::new(self.task.paths()).and([self.suite.path()]);
        let claim = |path| ReportFolder::claim(path, &Format::with_defaults(&[]), inputs);
        let output = self.output.map(claim).transpose()?;

        let engine = Engine::new(self.options.for_every_test().with_one_backend(), stop).watching();
        let Measured {
            built,
            tests,
            mut report,
        } = engine.measure_all(self.task, self.suite, observer)?;
        places::add_to_report(&engine, &built, &tests, &mut report);

        let Judgement { mutants, .. } = judge(
            &engine,
            &built,
            &tests,
            &report,
            &self.sample,
            Thoroughness::FirstKill,
            observer,
        )?;
        report.mutants = Some(mutants.clone());

        if let Some(output) = output {
            excerpts::add_to_report(&engine, &built.task, &tests, &mut report);
            output.save(&report)?;
        }
        Ok((report, mutants))
    }
}
