//! The findings of a check, for a terminal, for CI systems and for a merge request.

use std::io::{self, Write};

use super::checked::{Checked, rejected};
use super::finding::Finding;
use crate::report::junit::{self, Case, CaseResult};
use crate::support::files;
use crate::support::text::{count, one_line, shortened};

/// The most findings in the Markdown table, as GitHub shows at most 1 MiB of a summary.
const MARKDOWN_ROWS: usize = 1000;
/// The characters that Markdown, or a forge's additions to it, would act on.
const MARKDOWN_SPECIALS: &str = "\\`*_[]<>|&~@#!";

/// Writes every finding, and then the number of rejected tasks.
pub fn text(checked: &[Checked], out: &mut dyn Write) -> io::Result<()> {
    for finding in findings(checked) {
        writeln!(out, "{finding}")?;
    }
    writeln!(out, "{}", headline(checked))
}

/// Writes JUnit XML with one case for each task.
pub fn junit(checked: &[Checked], out: &mut dyn Write) -> io::Result<()> {
    let cases: Vec<Case> = checked.iter().map(junit_case).collect();
    junit::write_cases("suitecov check", &cases, out)
}

fn junit_case(checked: &Checked) -> Case {
    let lines: Vec<String> = checked.findings.iter().map(Finding::to_string).collect();
    let result = if lines.is_empty() {
        CaseResult::Passed
    } else {
        CaseResult::Failed(lines.join("\n"))
    };

    Case {
        class: files::shown(files::folder_of(&checked.task)),
        name: files::file_name(&checked.task),
        seconds: 0.0,
        result,
    }
}

/// Writes a Markdown summary with a table of the findings.
pub fn markdown(checked: &[Checked], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "### suitecov check\n\n{}.", headline(checked))?;

    let total = findings(checked).count();
    if total == 0 {
        return Ok(());
    }

    writeln!(out, "\n| Place | Kind | Finding |\n| --- | --- | --- |")?;
    for finding in findings(checked).take(MARKDOWN_ROWS) {
        let place = format!("{}:{}", markdown_cell(&finding.file), finding.line);
        let message = markdown_cell(&finding.message);
        writeln!(out, "| {place} | {} | {message} |", finding.kind)?;
    }

    if total > MARKDOWN_ROWS {
        writeln!(out, "\nThe log has {} more.", total - MARKDOWN_ROWS)?;
    }
    Ok(())
}

/// Turns foreign text into one short line that Markdown shows as it is.
fn markdown_cell(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    let line = one_line(&shortened(&words.join(" "), 300));

    let mut escaped = String::new();
    for character in line.chars() {
        if MARKDOWN_SPECIALS.contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

fn findings(checked: &[Checked]) -> impl Iterator<Item = &Finding> {
    checked.iter().flat_map(|task| &task.findings)
}

fn headline(checked: &[Checked]) -> String {
    let tasks = count(checked.len(), "task");
    format!("Checked {tasks}: {} rejected", rejected(checked))
}
