//! JUnit XML, which CI systems show as a list of passed and failed cases.

use std::io::{self, Write};

use model::coverage::{Ending, Scoring, TestResult};
use model::report::{Report, Verdict};
use model::support::xml::{self, Attribute, XmlWriter};

use super::wording;

/// Whether a case passed, and if not, why.
pub enum CaseResult {
    Passed,
    /// The case passed, and printed some warnings.
    Warned(String),
    /// The reason has one or more lines, of which the first is the summary.
    Failed(String),
    Skipped(String),
}

/// One `<testcase>` element.
pub struct Case {
    pub class: String,
    pub name: String,
    pub seconds: f64,
    pub result: CaseResult,
}

/// Writes a report with a case for each test, for each damaged file, for each goal that is proved
/// unreachable, for a bad verdict and for a run that was cut short.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let case = |name: &str, seconds, result| Case {
        class: report.program.path.clone(),
        name: name.to_owned(),
        seconds,
        result,
    };

    let mut cases = Vec::new();
    for test in report.tests() {
        let mut case = case(&test.name, test.wall_seconds, result_of(test));
        // CI systems group cases by their class.
        if let Some(place) = &test.place {
            case.class = place.to_string();
        }
        cases.push(case);
    }
    for file in &report.suite.skipped {
        let reason = format!("skipped: {}", file.cause);
        cases.push(case(&file.name, 0.0, CaseResult::Failed(reason)));
    }
    for id in report.attainable.iter().flat_map(|own| &own.unreachable) {
        let result = CaseResult::Skipped("proved unreachable".to_owned());
        cases.push(case(&format!("goal {id}"), 0.0, result));
    }
    if matches!(report.verdict, Verdict::Unknown | Verdict::Error) {
        cases.push(case("verdict", 0.0, CaseResult::Failed(report.headline())));
    }

    if let Some(matrix) = report.matrix().filter(|_| report.stopped.is_some()) {
        let reason = wording::tests_heading(report, matrix);
        cases.push(case("every test ran", 0.0, CaseResult::Failed(reason)));
    }

    write_cases(&report.suite.path, &cases, out)
}

/// A test fails if its ending would cost its coverage in the competition, or a value is unreadable.
fn result_of(test: &TestResult) -> CaseResult {
    match test.ending {
        Ending::Unfinished => CaseResult::Skipped(test.ending_in_words()),
        Ending::UnreadableValue => CaseResult::Failed(test.ending_in_words()),
        ending if Scoring::Testcov.counts(ending) => CaseResult::Passed,
        _ => CaseResult::Failed(test.ending_with_place()),
    }
}

/// Writes a document with one test suite.
pub fn write_cases(suite: &str, cases: &[Case], out: &mut dyn Write) -> io::Result<()> {
    let mut failures = 0;
    let mut skipped = 0;
    let mut seconds = 0.0;
    for case in cases {
        seconds += case.seconds;
        match case.result {
            CaseResult::Passed | CaseResult::Warned(_) => {}
            CaseResult::Failed(_) => failures += 1,
            CaseResult::Skipped(_) => skipped += 1,
        }
    }

    let totals: &[Attribute] = &[
        ("name", &suite),
        ("tests", &cases.len()),
        ("failures", &failures),
        ("errors", &0),
        ("time", &format!("{seconds:.3}")),
    ];
    let suite_totals = [totals, &[("skipped", &skipped)]].concat();

    xml::document(out, |xml| {
        xml.element("testsuites", totals, |xml| {
            xml.element("testsuite", &suite_totals, |xml| {
                cases.iter().try_for_each(|case| write_case(xml, case))
            })
        })
    })
}

fn write_case(xml: &mut XmlWriter, case: &Case) -> io::Result<()> {
    let attributes: &[Attribute] = &[
        ("classname", &case.class),
        ("name", &case.name),
        ("time", &format!("{:.3}", case.seconds)),
    ];

    match &case.result {
        CaseResult::Passed => xml.empty("testcase", attributes),
        CaseResult::Warned(lines) => xml.element("testcase", attributes, |xml| {
            xml.lines("system-out", &[], lines)
        }),
        CaseResult::Skipped(reason) => xml.element("testcase", attributes, |xml| {
            xml.empty("skipped", &[("message", reason)])
        }),
        CaseResult::Failed(reason) => xml.element("testcase", attributes, |xml| {
            let summary = reason.lines().next().unwrap_or_default();
            xml.lines("failure", &[("message", &summary)], reason)
        }),
    }
}
