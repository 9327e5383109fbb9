//! JUnit XML, which CI systems show as a list of passed and failed cases.

use std::io::{self, Write};

use super::{Report, Verdict};
use crate::coverage::Scoring;
use crate::replay::Ending;
use crate::support::text::markup;

pub enum Outcome {
    Passed,
    /// With one or more lines.
    Failed(String),
    Skipped(String),
}

pub struct Case {
    pub class: String,
    pub name: String,
    pub seconds: f64,
    pub outcome: Outcome,
}

pub fn write_cases(suite: &str, cases: &[Case], out: &mut dyn Write) -> io::Result<()> {
    let failures = cases
        .iter()
        .filter(|case| matches!(case.outcome, Outcome::Failed(_)))
        .count();
    let skipped = cases
        .iter()
        .filter(|case| matches!(case.outcome, Outcome::Skipped(_)))
        .count();
    let seconds = cases.iter().fold(0.0, |sum, case| sum + case.seconds);
    let totals = format!(
        r#"name="{}" tests="{}" failures="{failures}" errors="0" time="{seconds:.3}""#,
        markup(suite),
        cases.len()
    );
    writeln!(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n<testsuite {totals} skipped=\"{skipped}\">"
    )?;
    for case in cases {
        write!(
            out,
            r#"<testcase classname="{}" name="{}" time="{:.3}">"#,
            markup(&case.class),
            markup(&case.name),
            case.seconds
        )?;
        match &case.outcome {
            Outcome::Passed => {}
            Outcome::Skipped(why) => write!(out, r#"<skipped message="{}"/>"#, markup(why))?,
            Outcome::Failed(why) => {
                let lines: Vec<String> = why.lines().map(markup).collect();
                write!(
                    out,
                    r#"<failure message="{}">{}</failure>"#,
                    lines.first().map_or("", String::as_str),
                    lines.join("\n")
                )?;
            }
        }
        writeln!(out, "</testcase>")?;
    }
    writeln!(out, "</testsuite>\n</testsuites>")
}

/// A test fails if its ending would cost its coverage in the competition, or its file is damaged.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let case = |name: &str, seconds, outcome| Case {
        class: report.program.path.clone(),
        name: name.to_owned(),
        seconds,
        outcome,
    };
    let rows = report
        .matrix()
        .into_iter()
        .flat_map(|matrix| &matrix.rows)
        .map(|row| &row.test);
    let mut cases: Vec<Case> = rows
        .map(|test| {
            let outcome = match test.ending {
                Ending::Unfinished => Outcome::Skipped(test.ending_in_words()),
                Ending::UnreadableValue => Outcome::Failed(test.ending_in_words()),
                ending if Scoring::Testcov.counts(ending) => Outcome::Passed,
                _ => Outcome::Failed(test.ending_in_words()),
            };
            case(&test.name, test.wall_seconds, outcome)
        })
        .collect();
    cases.extend(report.suite.skipped.iter().map(|file| {
        case(
            &file.name,
            0.0,
            Outcome::Failed(format!("skipped: {}", file.cause)),
        )
    }));
    if matches!(report.verdict, Verdict::Unknown | Verdict::Error) {
        cases.push(case("verdict", 0.0, Outcome::Failed(report.headline())));
    }
    write_cases(&report.suite.path, &cases, out)
}
