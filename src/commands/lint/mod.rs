//! Finds what in a suite would cost points, with suitecov or with TestCov.

mod container;
mod folding;
mod losses;
mod runs;
mod stops;
mod values;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use model::cause::Cause;
use model::context::Context;
use model::coverage::{Place, PlaceGroup, by_place};
use model::diagnostic::{Code, Diagnostic};
use model::error::Result;
use model::stop::Stop;
use model::suite::{Inputs, Suite, Tests, testcase};
use model::support::text::quoted;
use model::task::Task;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};

use super::request::{Outcome, Request};
use crate::build::Purpose;
use crate::engine::{BuiltTask, Machine, Options, test_result};
use crate::passes::places::PlaceSearch;
use crate::replay::{Mode, Watch};
pub use folding::{Folded, fold};
pub use losses::{count_losses, flaw, refusal};
use runs::LintedRun;
pub use stops::Stops;

/// Finds what in a suite would cost points, with suitecov or with TestCov.
#[derive(bon::Builder)]
pub struct Lint<'a> {
    suite: &'a Suite,
    /// With the task, each test is run, and each value is checked against the call that reads it.
    task: Option<Task>,
    #[builder(default)]
    options: Options,
}

/// What lint has found.
#[derive(Default)]
#[non_exhaustive]
pub struct Linted {
    /// The errors, which can lose coverage, come before the notes.
    pub findings: Vec<Diagnostic>,
    /// The tests that a signal, an abort or a limit has ended.
    pub places: Vec<PlaceGroup>,
    /// How many tests have stopped early, if they were run.
    pub stops: Option<Stops>,
    /// Where each test of the `places` ended, by its name.
    place_of_test: BTreeMap<Arc<str>, Arc<Place>>,
}

impl Linted {
    /// Where the test ended, if a finding is about its ending.
    pub fn place_of(&self, finding: &Diagnostic) -> Option<&Place> {
        let is_ending = finding.code == Cause::OtherEnding.into();
        let test = finding.file.as_deref().filter(|_| is_ending)?;
        self.place_of_test.get(test).map(Arc::as_ref)
    }
}

impl Serialize for Linted {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct FindingEntry<'a> {
            #[serde(flatten)]
            finding: &'a Diagnostic,
            loses_coverage: bool,
            #[serde(skip_serializing_if = "Option::is_none")]
            place: Option<&'a Place>,
        }
        let entry = |finding| FindingEntry {
            finding,
            loses_coverage: finding.is_error(),
            place: self.place_of(finding),
        };

        let mut keys = to.serialize_map(None)?;
        keys.serialize_entry("findings", &Vec::from_iter(self.findings.iter().map(entry)))?;
        keys.serialize_entry("places", &self.places)?;
        keys.serialize_entry("stops", &self.stops)?;
        keys.end()
    }
}

impl Outcome for Linted {
    fn is_negative(&self) -> bool {
        self.findings.iter().any(Diagnostic::is_error)
    }
}

impl Request for Lint<'_> {
    type Outcome = Linted;

    fn run(self, context: &Context) -> Result<Linted> {
        let Some(task) = self.task else {
            return lint_files(self.suite, &context.stop);
        };

        let options = self.options.with_one_backend();
        let (built, tests) =
            Machine::new(&options).build_for(task, self.suite, &options, context)?;
        lint_with_program(&built, &tests)
    }
}

/// Lints a suite without its program, so without knowing types and endings.
fn lint_files(suite: &Suite, stop: &Stop) -> Result<Linted> {
    let tests = suite.scan(stop)?;
    let model = suite.data_model().unwrap_or_default();

    let by_test = file_findings(&tests, |text| values::untyped(text, model))?;
    Ok(Linted {
        findings: in_order(&tests, None, by_test),
        ..Linted::default()
    })
}

/// Lints a suite and runs each test, so that each value is checked against the call that reads it.
fn lint_with_program(built: &BuiltTask, tests: &Tests) -> Result<Linted> {
    let build = built.rebuild(built.first()?, Purpose::Trace)?;
    let program = quoted(&built.task.program.to_string_lossy());

    let mut by_test = file_findings(tests, |_| None)?;
    let mut halted = BTreeMap::new();
    let mut stops = Stops::default();
    let mut session = built.session(&[&build], Mode::TRACED.watched(Watch::Quietly));
    session.run_to_end(tests, |index, observation| {
        stops.add(observation.ending, observation.hit_error());
        if observation.ending.has_place() {
            let criterion = &built.criterion;
            halted.insert(index, test_result(tests, index, &observation, criterion));
        }
        if let Ok(inputs) = tests.inputs(index) {
            let run = LintedRun {
                program: &program,
                build: &build,
                test: &tests.list[index],
                inputs: &inputs,
                observation: &observation,
            };
            by_test[index].extend(run.findings());
        }
    })?;

    built.context.emit_all(built.machine.isolator.warnings());
    let search = PlaceSearch::new(built, &build, tests, halted.values_mut());
    built.context.emit_all(search.complete());

    Ok(Linted {
        findings: in_order(tests, Some(&built.task), by_test),
        place_of_test: (halted.values())
            .filter_map(|test| Some((test.name.clone(), test.place.clone()?)))
            .collect(),
        places: by_place(halted.values()),
        stops: Some(stops),
    })
}

/// Puts what loses coverage first. Within that, and within the rest, the findings about the whole
/// suite come before those of each test.
fn in_order(tests: &Tests, task: Option<&Task>, by_test: Vec<Vec<Diagnostic>>) -> Vec<Diagnostic> {
    let mut findings = container::findings(tests, task);

    for (test, own) in tests.list.iter().zip(by_test) {
        findings.extend(own.into_iter().map(|finding| finding.in_file(&*test.name)));
    }

    findings.sort_by_key(|finding| !finding.is_error());
    findings
}

/// What the file of each test shows. `check_value` judges each value that is not empty.
fn file_findings(
    tests: &Tests,
    check_value: impl Fn(&str) -> Option<Diagnostic>,
) -> Result<Vec<Vec<Diagnostic>>> {
    let mut by_test = vec![Vec::new(); tests.list.len()];
    let mut first_with_inputs = HashMap::new();

    for (index, findings) in by_test.iter_mut().enumerate() {
        if let Some(why) = tests.list[index].dropped_by_testcov {
            let message = format!("TestCov drops this file: {why}");
            findings.push(Diagnostic::error(Cause::DroppedFile, message));
        }
        let Ok(Some(parsed)) = testcase::parse(&tests.bytes(index)?, testcase::Dtd::Check) else {
            continue;
        };

        for violation in parsed.violations {
            findings.push(Diagnostic::note(Code::Dtd, violation));
        }
        findings.extend(value_findings(&parsed.inputs, &check_value));

        let first = *first_with_inputs
            .entry(digest(&parsed.inputs))
            .or_insert(index);
        if first != index {
            let message = format!("has the same inputs as {}", quoted(&tests.list[first].name));
            findings.push(Diagnostic::note(Code::Duplicate, message));
        }
    }
    Ok(by_test)
}

fn value_findings(
    inputs: &Inputs,
    check_value: impl Fn(&str) -> Option<Diagnostic>,
) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    if let Some(index) = inputs.iter().position(str::is_empty) {
        let message = "is empty, on which TestCov fails for the whole suite";
        findings.push(Diagnostic::error(Cause::EmptyInput, message).at_input(index + 1));
    }

    let values = inputs.iter().zip(1..).filter(|(text, _)| !text.is_empty());
    let faulty = values.filter_map(|(text, number)| Some(check_value(text)?.at_input(number)));
    findings.extend(faulty.take(values::MOST_FINDINGS));
    findings
}

/// A hash of a test's inputs, which takes less memory to keep than they do.
fn digest(inputs: &Inputs) -> [u8; 32] {
    let mut digest = Sha256::new();
    for text in inputs.iter() {
        digest.update(text);
        digest.update([0]);
    }
    digest.finalize().into()
}
