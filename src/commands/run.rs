//! `run`, the main job: measure a suite, explain the result, and save the report.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use model::context::Context;
use model::diagnostic::{Code, Diagnostic};
use model::error::{Error, Result};
use model::report::{Report, Verdict, json};
use model::suite::Suite;
use model::support::text::count;
use model::task::Task;
use serde::{Serialize, Serializer};

use super::request::{Outcome, Request};
use crate::engine::{Extent, Machine, Options};
use crate::output::ReportFolder;
use crate::passes::Pass;
use crate::report::Format;
use crate::search;

/// The size of `report.json` from which the compact report is suggested.
const LARGE_JSON_MEGABYTES: u64 = 100;

/// Replays a suite against a task.
///
/// If no backend can build the program, the error is that of the first. If some can, the others are
/// rows of the report.
pub fn validate(task: &Task, suite: &Suite, options: &Options) -> Result<Report> {
    let request = Run::builder()
        .task(task.clone())
        .suite(suite)
        .options(options.clone());
    let validated = request.build().run(&Context::default())?;

    validated.failure.map_or(Ok(validated.report), Err)
}

/// Measures a suite's coverage, or whether it reaches the error.
#[derive(bon::Builder)]
pub struct Run<'a> {
    task: Task,
    suite: &'a Suite,
    #[builder(default)]
    options: Options,
    /// Also name the tests whose coverage rests on chance.
    #[builder(default)]
    check_flaky: bool,
    /// Also name the tests with undefined behaviour.
    #[builder(default)]
    sanitize: bool,
    /// A test that either of those names makes the answer no.
    #[builder(default)]
    strict: bool,
    /// Spend this time on finding the nearest test, and covering inputs, for each goal of the frontier.
    explain: Option<Duration>,
    /// The percentage below which the answer is no.
    fail_under: Option<f64>,
    /// The folder for the default formats and the further `formats`.
    output: Option<&'a Path>,
    #[builder(default)]
    formats: &'a [Format],
    /// Leave the suite's hash out of a report that is not saved, which spares a second reading of the suite.
    #[builder(default)]
    without_hash: bool,
}

/// A report, which is worth showing even if something failed.
#[non_exhaustive]
pub struct Validated {
    /// The report. Its JSON leaves out the source and the matrices.
    pub report: Report,
    /// Why nothing could be built, or why the report could not be saved.
    pub failure: Option<Error>,
    is_negative: bool,
}

impl Request for Run<'_> {
    type Outcome = Validated;

    fn run(self, context: &Context) -> Result<Validated> {
        let inputs = self.options.inputs(&self.task).and([self.suite.path()]);
        let claim = |path| ReportFolder::claim(path, &Format::with_defaults(self.formats), inputs);
        let output = self.output.map(claim).transpose()?;

        let lists_tests = self.formats.iter().any(|format| format.needs_every_test());
        let extent = if lists_tests {
            Extent::EveryTest
        } else {
            self.options.extent()
        };

        let machine = Machine::new(&self.options);
        let (built, tests) =
            machine.build_for(self.task.clone(), self.suite, &self.options, context)?;
        let mut report = built.measure(&tests, extent, &self.passes())?;
        if output.is_some() || !self.without_hash {
            report.suite.sha256 = self.suite.digest::<sha2::Sha256>().ok();
        }
        if let Some(time) = self.explain {
            search::explain(&built, &tests, time, &mut report);
        }
        if output.is_some() {
            built.add_pass(Pass::Excerpts, &tests, &mut report);
            built.add_pass(Pass::InputSites, &tests, &mut report);
        }

        let saved = output.map_or(Ok(()), |output| self.save(&output, &report, context));
        let audited = self.judge_audits(&report, context);
        let mut validated = Validated::new(report, self.fail_under, context);
        validated.is_negative |=
            validated.report.verdict == Verdict::Unknown || matches!(audited, Ok(false));
        validated.failure = built.failure().or(saved.err()).or(audited.err());

        // Freeing a large syntax tree node by node is slow, and nobody need wait for it.
        let _ = std::thread::Builder::new().spawn(|| drop(built));
        Ok(validated)
    }
}

impl Run<'_> {
    fn passes(&self) -> Vec<Pass> {
        let mut passes = vec![Pass::Places, Pass::Disagreement];
        passes.extend(self.check_flaky.then_some(Pass::Flaky));
        passes.extend(self.sanitize.then_some(Pass::Sanitizers));
        passes.extend(self.options.attainable.map(Pass::Proofs));
        passes
    }

    fn save(&self, output: &ReportFolder, report: &Report, context: &Context) -> Result<()> {
        output.save(report)?;

        let json = output.path().join(Format::Json.file_name());
        let megabytes = json.metadata().map_or(0, |status| status.len() / 1_000_000);
        if megabytes >= LARGE_JSON_MEGABYTES && !self.formats.contains(&Format::Compact) {
            let json = json.display();
            let advice = format!(
                "{json} takes {megabytes} MB; --report compact stores the same in far less"
            );
            context.warn(Code::Usage, advice);
        }
        Ok(())
    }

    /// Whether the audits pass, as they always do unless the request is strict.
    fn judge_audits(&self, report: &Report, context: &Context) -> Result<bool> {
        let audits = [
            ("--check-flaky", self.check_flaky, &report.flaky),
            ("--sanitize", self.sanitize, &report.undefined_behaviour),
        ];

        let mut has_passed = true;
        for (flag, _, suspects) in audits.into_iter().filter(|audit| self.strict && audit.1) {
            let not_done = || Error::Tool(format!("{flag} was not done, and --strict is given"));
            let named = suspects.as_ref().ok_or_else(not_done)?.len();

            if named > 0 {
                let message = format!(
                    "{flag} names {}, and --strict is given",
                    count(named, "test")
                );
                context.emit(Diagnostic::error(Code::Test, message));
                has_passed = false;
            }
        }
        Ok(has_passed)
    }
}

impl Validated {
    /// The answer is no if coverage is below `fail_under`, which the context is told.
    pub(super) fn new(report: Report, fail_under: Option<f64>, context: &Context) -> Validated {
        let score = report.coverage.score;
        let missed = fail_under.filter(|&least| !score.meets(least));

        if let Some(least) = missed {
            let message = format!(
                "coverage is {}%, below --fail-under {least}",
                score.rounded()
            );
            context.emit(Diagnostic::error(Code::CoverageFell, message));
        }
        Validated {
            report,
            failure: None,
            is_negative: missed.is_some(),
        }
    }
}

impl Serialize for Validated {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        json::serialize_brief(&self.report, to)
    }
}

impl Outcome for Validated {
    fn is_negative(&self) -> bool {
        self.is_negative
    }

    fn failure(&self) -> Option<&Error> {
        self.failure.as_ref()
    }

    /// A report has a version and warnings of its own.
    fn write_json(&self, _: &Context, out: &mut dyn Write) -> io::Result<()> {
        json::write_line(self, out)
    }
}
