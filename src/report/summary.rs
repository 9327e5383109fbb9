//! The short summary for a terminal.

use std::collections::BTreeMap;
use std::io::{self, Write};

use console::style;

use super::{BackendResult, Report, Status, Stopped, Suspect, Verdict};
use crate::coverage::{Matrix, Scoring, TestResult, frontier};
use crate::replay::Ending;
use crate::support::text::{count, indented, quoted, some_of};

/// How many names or places a list shows.
const SHOWN: usize = 5;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let verdict = style(report.verdict).bold();
    let verdict = match report.verdict {
        Verdict::Done | Verdict::True => verdict.green(),
        Verdict::Unknown => verdict.yellow(),
        Verdict::Error => verdict.red(),
    };
    writeln!(
        out,
        "{verdict}: {} (scoring: {})\n",
        style(quoted(&report.headline())).bold(),
        report.scoring
    )?;
    for backend in &report.backends {
        writeln!(
            out,
            "  {:<16} {}",
            backend.name.to_string(),
            backend_row(report, backend)
        )?;
    }
    let Some(matrix) = report.matrix() else {
        return Ok(());
    };
    tests(report, matrix, out)?;
    if !report.is_call() {
        top_of_frontier(report, matrix, out)?;
    }
    if let Some(parting) = &report.disagreement {
        let [one, other] = parting.backends;
        let input = parting
            .input
            .map_or(String::new(), |input| format!(", input {input}"));
        heading(
            out,
            &format!(
                "{one} and {other} disagree, first at {}{input}",
                quoted(&parting.test)
            ),
        )?;
        writeln!(out, "  {}", indented(&parting.description))?;
    }
    if let Some(mutants) = &report.mutants {
        writeln!(out)?;
        mutants.write(&report.program.path, out)?;
    }
    suspects("Flaky tests", &report.flaky, out)?;
    suspects(
        "Tests with undefined behaviour",
        &report.undefined_behaviour,
        out,
    )
}

fn heading(out: &mut dyn Write, text: &str) -> io::Result<()> {
    writeln!(out, "\n{}", style(text).bold())
}

fn backend_row(report: &Report, backend: &BackendResult) -> String {
    let message = backend.message.as_deref().unwrap_or("");
    let mut row = match backend.status {
        Status::Skipped => {
            return style(format!("skipped: {}", quoted(message)))
                .dim()
                .to_string();
        }
        // The whole message goes to standard error.
        Status::Failed => {
            return format!(
                "{} {}",
                style("failed:").red(),
                quoted(message.lines().next().unwrap_or("").trim_end_matches(':'))
            );
        }
        _ if report.is_call() && backend.error_hit => "reached".to_owned(),
        _ if report.is_call() => "not reached".to_owned(),
        _ => format!(
            "{:>6}%  {} of {}",
            backend.score.rounded(),
            backend.score.covered,
            backend.score.total
        ),
    };
    if backend.status == Status::Reused {
        row += &style(format!("  (same tokens as {})", backend.name.plain()))
            .dim()
            .to_string();
    } else if backend.tests_run < report.suite.tests {
        row += &style(format!("  (after {})", count(backend.tests_run, "test")))
            .dim()
            .to_string();
    }
    row
}

fn tests(report: &Report, matrix: &Matrix, out: &mut dyn Write) -> io::Result<()> {
    let stopped = match report.stopped {
        None => "",
        Some(Stopped::FullCoverage) => ", stopped at full coverage (--no-stop runs all)",
        Some(Stopped::ErrorHit) => ", stopped at the error (--no-stop runs all)",
        Some(Stopped::Budget) => ", stopped when the budget ran out",
        Some(Stopped::Signal) => ", stopped by a signal",
    };
    let skipped = match report.suite.skipped.len() {
        0 => String::new(),
        files => format!(", {} skipped", count(files, "file")),
    };
    heading(
        out,
        &format!(
            "Ran {} of {}{stopped}{skipped}",
            matrix.rows.len(),
            count(report.suite.tests, "test")
        ),
    )?;
    let mut by_ending: BTreeMap<(Ending, String), Vec<&TestResult>> = BTreeMap::new();
    for test in matrix.rows.iter().map(|row| &row.test) {
        let words = if test.ending == Ending::UnreadableValue {
            test.ending.words()
        } else {
            test.ending_in_words()
        };
        by_ending
            .entry((test.ending, words))
            .or_default()
            .push(test);
    }
    for ((ending, words), tests) in by_ending {
        let ordinary = Scoring::Testcov.counts(ending) && ending != Ending::UnreadableValue;
        let names: Vec<&str> = tests.iter().map(|test| &*test.name).collect();
        let names = if ordinary {
            String::new()
        } else {
            format!(": {}", some_of(&names, 3))
        };
        let words = if ordinary {
            style(quoted(&words))
        } else {
            style(quoted(&words)).yellow()
        };
        let uncounted = if report.scoring.counts(ending) {
            ""
        } else {
            " (not counted)"
        };
        writeln!(out, "  {:>6}  {words}{uncounted}{names}", tests.len())?;
    }
    let lenient: Vec<&str> = matrix
        .counting(report.scoring)
        .filter(|row| row.test.lenient)
        .map(|row| &*row.test.name)
        .collect();
    if !lenient.is_empty() {
        let words = style("TestCov 3.7 would drop or cut short").yellow();
        writeln!(
            out,
            "  {words} {}; see `suitecov lint`",
            some_of(&lenient, 3)
        )?;
    }
    if report.is_call() {
        return Ok(());
    }
    if let Some(test) = matrix.error_test() {
        writeln!(
            out,
            "  {} is reached by {}",
            report.error_function,
            quoted(&test.name)
        )?;
    }
    let strict = matrix.score(Scoring::Testcov);
    if strict.covered < report.coverage.score.covered {
        writeln!(
            out,
            "  With the competition's scoring (--scoring testcov) it is {strict}"
        )?;
    }
    Ok(())
}

fn top_of_frontier(report: &Report, matrix: &Matrix, out: &mut dyn Write) -> io::Result<()> {
    let entries = frontier::of(matrix, report.scoring);
    if !entries.is_empty() {
        heading(
            out,
            &format!(
                "Frontier: missed goals whose decision was reached ({} of {})",
                entries.len().min(SHOWN),
                entries.len()
            ),
        )?;
    }
    for entry in entries.iter().take(SHOWN) {
        let goal = &matrix.goals[entry.goal].goal;
        let behind = if entry.behind > 0 {
            format!(", {} more behind it", entry.behind)
        } else {
            String::new()
        };
        let forfeited = if entry.forfeited {
            ", reached only by tests that do not count"
        } else {
            ""
        };
        let place = style(quoted(&goal.position.in_program(&report.program.path))).cyan();
        writeln!(
            out,
            "  {place}  {} in {}{behind}{forfeited}",
            goal.kind,
            quoted(&goal.function)
        )?;
    }
    Ok(())
}

fn suspects(title: &str, suspects: &Option<Vec<Suspect>>, out: &mut dyn Write) -> io::Result<()> {
    const MOST: usize = 20;
    let Some(suspects) = suspects else {
        return Ok(());
    };
    heading(
        out,
        &format!(
            "{title}: {}",
            if suspects.is_empty() {
                "none".to_owned()
            } else {
                suspects.len().to_string()
            }
        ),
    )?;
    for suspect in suspects.iter().take(MOST) {
        writeln!(
            out,
            "  {}: {}",
            quoted(&suspect.test),
            quoted(&suspect.reason)
        )?;
    }
    if suspects.len() > MOST {
        writeln!(
            out,
            "  and {} more, which --json lists",
            suspects.len() - MOST
        )?;
    }
    Ok(())
}
