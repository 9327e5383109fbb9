//! TestCov's result block and its table of results.

use std::io::{self, Write};

use model::coverage::{Ending, Matrix, Score, Scoring, Step, TestResult};
use model::report::Report;
use serde::{Serialize, Serializer};
use serde_json::Value;

/// Returns the block that goes to standard output. Without a report, nothing ran.
pub fn block(report: Option<&Report>, result: &str) -> String {
    let run = report.map_or(0, |report| report.tests().count());
    let in_suite = report.map_or(0, |report| report.suite.tests);
    let coverage = match report {
        Some(report) if run > 0 => coverage_lines(report.coverage.score),
        _ => "No coverage information available".to_owned(),
    };

    format!(
        "\n---Results---\nTests run: {run}\nTests in suite: {in_suite}\n{coverage}\nResult: {result}\n"
    )
}

fn coverage_lines(score: Score) -> String {
    // TestCov prints a whole number if there are no goals.
    let percent = match score.total {
        0 => score.percent.to_string(),
        _ => score.rounded(),
    };
    format!("Coverage: {percent}%\nNumber of goals: {}", score.total)
}

/// Which columns the table has.
pub struct Columns<'a> {
    /// The table has the name and the coverage of each test.
    pub individual: bool,
    /// The tests that a reduction chose, sorted; empty if there was none.
    pub reduced: &'a [usize],
    /// The table has CPU time and memory, and any signal is a failure, as under `runexec`.
    pub measured: bool,
}

/// A row of the table: the title and the value of each column, in order.
struct ResultRow(Vec<(&'static str, Value)>);

impl Serialize for ResultRow {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|(title, value)| (title, value)))
    }
}

/// Returns the exit status, or minus the signal, that a test would have with TestCov's harness.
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

fn rounded_percent(score: Score) -> Value {
    score.rounded().parse::<f64>().unwrap_or(0.0).into()
}

impl Columns<'_> {
    fn row(&self, id: usize, step: Step, matrix: &Matrix, scoring: Scoring) -> ResultRow {
        let test = &step.row.test;
        let code = return_code(test);
        let has_failed = test.ending.is_cut_off() || (self.measured && code < 0);
        let if_measured = |value: Value| if self.measured { value } else { "".into() };

        let mut fields = vec![("id", id.into())];
        if self.individual {
            let coverage = individual_coverage(&step, matrix, scoring);
            fields.push(("Test", (*test.name).into()));
            fields.push(("Coverage (individual)", coverage));
        }
        fields.push(("Coverage (accumulated)", rounded_percent(step.score)));
        if !self.reduced.is_empty() {
            let is_chosen = self.reduced.binary_search(&test.index).is_ok();
            fields.push(("Part of reduced suite", is_chosen.into()));
        }

        fields.extend([
            ("Execution success", (!has_failed).into()),
            ("Returncode", code.into()),
            ("CPU-Time (s)", if_measured(test.cpu_seconds.into())),
            ("Wall-Time (s)", test.wall_seconds.into()),
            ("Memory used (byte)", if_measured(test.memory_bytes.into())),
        ]);
        ResultRow(fields)
    }
}

/// Returns a test's own coverage. TestCov gives a whole number where it has measured nothing.
fn individual_coverage(step: &Step, matrix: &Matrix, scoring: Scoring) -> Value {
    let score = matrix.score_of(step.row, scoring);
    if scoring.counts(step.row.test.ending) && score.total > 0 {
        rounded_percent(score)
    } else {
        Value::from(score.percent as u8)
    }
}

/// Makes the rows one by one, as a suite may have a million tests.
fn records<'a>(
    report: Option<&'a Report>,
    columns: &'a Columns,
) -> impl Iterator<Item = ResultRow> {
    let measured = report.and_then(|report| Some((report.matrix()?, report.scoring)));

    measured.into_iter().flat_map(move |(matrix, scoring)| {
        let steps = matrix.accumulated(scoring).zip(1..);
        steps.map(move |(step, id)| columns.row(id, step, matrix, scoring))
    })
}

/// Writes TestCov's `results.json`.
pub fn write_json(
    report: Option<&Report>,
    columns: &Columns,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut serializer = serde_json::Serializer::pretty(out);
    Ok(serializer.collect_seq(records(report, columns))?)
}

/// Writes TestCov's `results.csv`.
pub fn write_csv(
    report: Option<&Report>,
    columns: &Columns,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut table = csv::WriterBuilder::new()
        .delimiter(b';')
        .terminator(csv::Terminator::CRLF)
        .from_writer(out);

    for (nth, ResultRow(fields)) in records(report, columns).enumerate() {
        if nth == 0 {
            table.write_record(fields.iter().map(|(title, _)| title))?;
        }
        table.write_record(fields.iter().map(|(_, value)| csv_cell(value)))?;
    }
    table.flush()
}

/// Spells a value as Python does.
fn csv_cell(value: &Value) -> String {
    match value {
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        Value::String(text) => super::csv::cell(text),
        number => number.to_string(),
    }
}
