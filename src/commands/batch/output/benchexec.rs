//! One entry's results on one goal, in BenchExec's XML format. It is valid against BenchExec's
//! `result.dtd`, and its `table-generator` reads it.

use std::io::{self, Write};

use model::report::Verdict;
use model::support::xml::{self, Attribute, XmlWriter};
use model::task::{GoalName, property};

use super::tables::detail_cells;
use crate::commands::batch::entry::Entry;
use crate::commands::batch::finished::FinishedBatch;
use crate::commands::batch::plan::Plan;
use crate::commands::batch::provenance::Host;
use crate::commands::batch::record::SuiteResult;

const GENERATOR: &str = concat!("suitecov ", env!("CARGO_PKG_VERSION"));
const DOCTYPE: &str = "result PUBLIC \"+//IDN sosy-lab.org//DTD BenchExec result 3.12//EN\" \
    \"https://www.sosy-lab.org/benchexec/result-3.12.dtd\"";
/// The columns that a table shows unless it is told otherwise.
const SHOWN_COLUMNS: [&str; 6] = [
    "status",
    "cputime",
    "walltime",
    "score",
    "branches_covered",
    "branches_total",
];

/// Writes a document with one `run` for each task of the goal.
pub fn write(
    FinishedBatch { plan, journal }: &FinishedBatch,
    entry: &Entry,
    goal: GoalName,
    out: &mut dyn Write,
) -> io::Result<()> {
    let now = jiff::Timestamp::now();
    let attributes: [Attribute; _] = [
        ("benchmarkname", entry),
        ("name", &goal),
        ("date", &now.strftime("%Y-%m-%d %H:%M:%S UTC")),
        ("starttime", &format!("{now:.0}")),
        ("tool", &entry.tool),
        ("toolmodule", &"benchexec.tools.testcov"),
        ("version", &format!("(validated by {GENERATOR})")),
        ("generator", &GENERATOR),
    ];
    let property =
        property::by_name(goal.as_str()).map_or(goal.as_str(), |known| property::file_stem(&known));

    let write_content = |xml: &mut XmlWriter| {
        write_head(plan, xml)?;

        for task in plan.own_tasks().filter(|task| task.goal == goal) {
            let result = journal.result(task, entry).map_err(io::Error::other)?;
            let run: [Attribute; _] = [("name", &task.name), ("properties", &property)];
            xml.element("run", &run, |xml| {
                write_columns(&result.unwrap_or_default(), xml)
            })?;
        }
        Ok(())
    };
    xml::document(out, |xml| {
        xml.doctype(DOCTYPE)?;
        xml.element("result", &attributes, write_content)
    })
}

/// Writes what stands before the runs.
fn write_head(plan: &Plan, xml: &mut XmlWriter) -> io::Result<()> {
    xml.lines("description", &[], &description(plan))?;
    xml.element("columns", &[], |xml| {
        let mut titles = SHOWN_COLUMNS.iter();
        titles.try_for_each(|title| xml.empty("column", &[("title", title)]))
    })?;

    // The DTD asks for a machine, even if a journal of version 1 names none.
    let machines = plan.provenance.iter().flat_map(|known| &known.machines);
    let mut machines: Vec<Host> = machines.cloned().collect();
    if machines.is_empty() {
        machines.push(Host::default());
    }
    (machines.iter()).try_for_each(|machine| write_machine(machine, xml))
}

fn description(plan: &Plan) -> String {
    let mut lines = vec![format!("Scoring: {}", plan.scoring)];

    if let Some(provenance) = &plan.provenance {
        lines.push(format!("Rules: {}", provenance.rules_in_words()));
        let version = &provenance.suitecov;
        lines.push(format!(
            "The runs that name their hashes were validated by suitecov {version}, with:"
        ));
        for compiler in &provenance.compilers {
            lines.push(format!("{}: {compiler}", compiler.name));
        }
    }
    lines.join("\n")
}

fn write_machine(machine: &Host, xml: &mut XmlWriter) -> io::Result<()> {
    let with_unit = |number: Option<u64>, unit| match number {
        Some(number) => format!("{number}{unit}"),
        None => String::new(),
    };
    let cpu: [Attribute; _] = [
        ("cores", &machine.cores),
        ("frequency", &with_unit(machine.hertz, "Hz")),
        ("model", &machine.processor),
    ];

    xml.element("systeminfo", &[("hostname", &machine.hostname)], |xml| {
        xml.empty("os", &[("name", &machine.system)])?;
        xml.empty("cpu", &cpu)?;
        xml.empty("ram", &[("size", &with_unit(machine.memory_bytes, "B"))])?;

        // The environment may hold secrets, and tests get a fixed one anyway.
        xml.empty("environment", &[])
    })
}

fn write_columns(result: &SuiteResult, xml: &mut XmlWriter) -> io::Result<()> {
    let (status, category) = match result.verdict {
        Some(Verdict::Done) => ("done", "correct"),
        Some(Verdict::True) => ("true", "correct"),
        Some(Verdict::Unknown) => ("unknown", "unknown"),
        Some(Verdict::Error) => ("ERROR", "error"),
        None => ("ERROR (no suite)", "error"),
    };
    write_hidden("category", category, xml)?;

    let coverage = result.coverage;
    let values: [String; SHOWN_COLUMNS.len()] = [
        status.to_owned(),
        format!("{:.6}s", result.cpu_seconds),
        format!("{:.6}s", result.wall_seconds),
        format!("{:.4}", result.points()),
        format!("{}%", coverage.rounded()),
        coverage.total.to_string(),
    ];
    for (title, value) in SHOWN_COLUMNS.iter().zip(values) {
        xml.empty("column", &[("title", title), ("value", &value)])?;
    }

    for (title, value) in hidden_columns(result) {
        if !value.is_empty() {
            write_hidden(title, &value, xml)?;
        }
    }
    Ok(())
}

/// The columns that `table-generator --all-columns` adds.
fn hidden_columns(result: &SuiteResult) -> Vec<(&'static str, String)> {
    let mut columns = vec![
        ("program_sha256", result.program_sha256.clone()),
        ("suite_sha256", result.suite_sha256.clone()),
    ];

    if let Some(details) = &result.details {
        let isolation = details.isolation;
        columns.extend(isolation.map(|level| ("isolation", level.to_string())));
        columns.extend(detail_cells(result));
    }
    columns
}

fn write_hidden(title: &str, value: &str, xml: &mut XmlWriter) -> io::Result<()> {
    let column: [Attribute; _] = [("title", &title), ("value", &value), ("hidden", &true)];
    xml.empty("column", &column)
}
