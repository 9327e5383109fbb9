//! The findings of a check, for a terminal, for CI systems and for a merge request.

use std::fmt;
use std::io::{self, Write};

use super::{Checked, Finding};
use crate::report::junit::{self, Case, CaseResult};
use crate::support::files;
use crate::support::text::{count, indented, one_line, shortened};

/// GitHub shows at most 1 MiB of a summary.
const MARKDOWN_ROWS: usize = 1000;

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}: error: [{}] {}",
            one_line(&self.file),
            self.line,
            self.kind,
            indented(&self.message)
        )
    }
}

pub fn rejected(checked: &[Checked]) -> usize {
    checked
        .iter()
        .filter(|checked| !checked.findings.is_empty())
        .count()
}

pub fn headline(checked: &[Checked]) -> String {
    format!(
        "Checked {}: {} rejected",
        count(checked.len(), "task"),
        rejected(checked)
    )
}

pub fn junit(checked: &[Checked], out: &mut dyn Write) -> io::Result<()> {
    let case = |checked: &Checked| {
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
    };
    junit::write_cases(
        "suitecov check",
        &checked.iter().map(case).collect::<Vec<_>>(),
        out,
    )
}

pub fn markdown(checked: &[Checked], out: &mut dyn Write) -> io::Result<()> {
    let plain = |text: &str| -> String {
        let line = one_line(&shortened(
            &text.split_whitespace().collect::<Vec<_>>().join(" "),
            300,
        ));
        line.chars()
            .flat_map(|c| {
                "\\`*_[]<>|&~@#!"
                    .contains(c)
                    .then_some('\\')
                    .into_iter()
                    .chain([c])
            })
            .collect()
    };
    writeln!(out, "### suitecov check\n\n{}.", headline(checked))?;
    let findings: Vec<&Finding> = checked
        .iter()
        .flat_map(|checked| &checked.findings)
        .collect();
    if !findings.is_empty() {
        writeln!(out, "\n| Place | Kind | Finding |\n| --- | --- | --- |")?;
    }
    for Finding {
        file,
        line,
        kind,
        message,
    } in findings.iter().take(MARKDOWN_ROWS)
    {
        writeln!(
            out,
            "| {}:{line} | {kind} | {} |",
            plain(file),
            plain(message)
        )?;
    }
    if findings.len() > MARKDOWN_ROWS {
        writeln!(
            out,
            "\nThe log has {} more.",
            findings.len() - MARKDOWN_ROWS
        )?;
    }
    Ok(())
}
