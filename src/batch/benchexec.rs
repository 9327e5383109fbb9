//! One tool's results in BenchExec's XML format, which its `table-generator` reads.

use std::io::{self, Write};

use super::journal::Journal;
use super::plan::Plan;
use super::record::SuiteResult;
use crate::report::Verdict;
use crate::support::xml::{self, Attribute, XmlWriter};

const GENERATOR: &str = concat!("suitecov ", env!("CARGO_PKG_VERSION"));

/// Writes a document with one `run` for each task.
pub fn write(plan: &Plan, journal: &Journal, tool: &str, out: &mut dyn Write) -> io::Result<()> {
    let now = jiff::Timestamp::now();
    let attributes: [Attribute; _] = [
        ("benchmarkname", &tool),
        ("name", &plan.goal),
        ("date", &now.strftime("%Y-%m-%d %H:%M:%S UTC")),
        ("starttime", &format!("{now:.0}")),
        ("tool", &tool),
        ("toolmodule", &"benchexec.tools.testcov"),
        ("version", &""),
        ("generator", &GENERATOR),
    ];

    let write_runs = |xml: &mut XmlWriter| {
        for task in plan.own_tasks() {
            let result = journal.result(&task.name, tool).map_err(io::Error::other)?;
            xml.element("run", &[("name", &task.name)], |xml| {
                write_columns(&result.unwrap_or_default(), xml)
            })?;
        }
        Ok(())
    };
    xml::document(out, |xml| xml.element("result", &attributes, write_runs))
}

fn write_columns(result: &SuiteResult, xml: &mut XmlWriter) -> io::Result<()> {
    let (status, category) = match result.verdict {
        Some(Verdict::Done) => ("done", "correct"),
        Some(Verdict::True) => ("true", "correct"),
        Some(Verdict::Unknown) => ("unknown", "unknown"),
        Some(Verdict::Error) => ("ERROR", "error"),
        None => ("ERROR (no suite)", "error"),
    };

    let hidden_column: [Attribute; _] = [
        ("title", &"category"),
        ("value", &category),
        ("hidden", &true),
    ];
    xml.empty("column", &hidden_column)?;

    let coverage = result.coverage;
    let columns = [
        ("status", status.to_owned()),
        ("cputime", format!("{:.6}s", result.cpu_seconds)),
        ("walltime", format!("{:.6}s", result.wall_seconds)),
        ("score", format!("{:.4}", result.points())),
        ("branches_covered", format!("{}%", coverage.rounded())),
        ("branches_total", coverage.total.to_string()),
    ];
    for (title, value) in columns {
        xml.empty("column", &[("title", &title), ("value", &value)])?;
    }
    Ok(())
}
