//! TestCov's result block and its table of results.

use std::io::{self, Write};

use serde::Serialize;
use serde::ser::SerializeMap;
use serde_json::Value;

use super::Report;
use crate::coverage::{Score, TestResult};
use crate::replay::Ending;

/// What goes to standard output. Without a report, nothing ran.
pub fn block(report: Option<&Report>, result: &str) -> String {
    let run = report
        .and_then(Report::matrix)
        .map_or(0, |matrix| matrix.rows.len());
    let coverage = match report
        .filter(|_| run > 0)
        .map(|report| report.coverage.score)
    {
        None => "No coverage information available".to_owned(),
        Some(Score {
            total: 0, percent, ..
        }) => {
            format!("Coverage: {percent}%\nNumber of goals: 0")
        }
        Some(score) => format!(
            "Coverage: {}%\nNumber of goals: {}",
            score.rounded(),
            score.total
        ),
    };
    let in_suite = report.map_or(0, |report| report.suite.tests);
    format!(
        "\n---Results---\nTests run: {run}\nTests in suite: {in_suite}\n{coverage}\nResult: {result}\n"
    )
}

/// Which columns the table has.
pub struct Columns<'a> {
    pub individual: bool,
    /// The tests that a reduction chose, sorted; empty if there was none.
    pub reduced: &'a [usize],
    /// As under `runexec`: CPU time and memory are given, and any signal is a failure.
    pub measured: bool,
}

struct Record(Vec<(&'static str, Value)>);

impl Serialize for Record {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut map = to.serialize_map(Some(self.0.len()))?;
        self.0
            .iter()
            .try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.end()
    }
}

/// The exit status, or minus the signal, that the test would have had with TestCov's harness.
fn return_code(test: &TestResult) -> i32 {
    match test.ending {
        Ending::Aborted | Ending::UnreadableValue => -libc::SIGABRT,
        ending if ending.is_cut_off() => -libc::SIGKILL,
        Ending::UndefinedFunction => 127,
        _ => test
            .signal
            .map(|signal| -signal)
            .or(test.exit_status)
            .unwrap_or(1),
    }
}

fn records<'a>(
    report: Option<&'a Report>,
    columns: &'a Columns,
) -> impl Iterator<Item = Record> + 'a {
    let measured = report.and_then(|report| Some((report.scoring, report.matrix()?)));
    measured.into_iter().flat_map(move |(scoring, matrix)| {
        matrix
            .accumulated(scoring)
            .enumerate()
            .map(move |(nth, (row, _, so_far))| {
                let test = &row.test;
                let percent =
                    |score: Score| Value::from(score.rounded().parse::<f64>().unwrap_or(0.0));
                let own = matrix.score_of(row, scoring);
                let own = if scoring.counts(test.ending) && own.total > 0 {
                    percent(own)
                } else {
                    Value::from(own.percent as u8)
                };
                let killed = test.ending.is_cut_off();
                let if_measured =
                    |value: Value| Some(if columns.measured { value } else { "".into() });
                let fields = [
                    ("id", Some((nth + 1).into())),
                    ("Test", columns.individual.then(|| (*test.name).into())),
                    ("Coverage (individual)", columns.individual.then_some(own)),
                    ("Coverage (accumulated)", Some(percent(so_far))),
                    (
                        "Part of reduced suite",
                        (!columns.reduced.is_empty())
                            .then(|| columns.reduced.binary_search(&test.index).is_ok().into()),
                    ),
                    (
                        "Execution success",
                        Some((!(killed || columns.measured && return_code(test) < 0)).into()),
                    ),
                    ("Returncode", Some(return_code(test).into())),
                    ("CPU-Time (s)", if_measured(test.cpu_seconds.into())),
                    ("Wall-Time (s)", Some(test.wall_seconds.into())),
                    ("Memory used (byte)", if_measured(test.memory_bytes.into())),
                ];
                Record(
                    fields
                        .into_iter()
                        .filter_map(|(key, value)| Some((key, value?)))
                        .collect(),
                )
            })
    })
}

pub fn write_json(
    report: Option<&Report>,
    columns: &Columns,
    out: &mut impl Write,
) -> io::Result<()> {
    Ok(serde::Serializer::collect_seq(
        &mut serde_json::Serializer::pretty(out),
        records(report, columns),
    )?)
}

pub fn write_csv(
    report: Option<&Report>,
    columns: &Columns,
    out: &mut impl Write,
) -> io::Result<()> {
    let mut table = csv::WriterBuilder::new()
        .delimiter(b';')
        .terminator(csv::Terminator::CRLF)
        .from_writer(out);
    for (nth, Record(fields)) in records(report, columns).enumerate() {
        if nth == 0 {
            table.write_record(fields.iter().map(|(key, _)| key))?;
        }
        table.write_record(fields.iter().map(|(_, value)| match value {
            Value::Bool(truth) => ["False", "True"][usize::from(*truth)].to_owned(),
            Value::String(text) => super::csv::cell(text),
            number => number.to_string(),
        }))?;
    }
    table.flush()
}
