//! Reads the lines of a baseline, as `check` writes them and as people edit them.

use std::path::Path;

use model::error::{Blame, Error, Result};
use model::report::json;
use model::support::files;
use model::support::text::quoted;
use model::task::GoalName;

use super::checked::Achievement;
use super::finding::FindingKind;
use super::known::Known;

/// The latest version of the format. It adds the known findings.
pub const SCHEMA: u32 = 2;
/// The first line of a baseline, up to its version. A CSV table follows that line.
pub const HEADER: &str = "# suitecov baseline, format version ";
pub const COLUMNS: [&str; 7] = [
    "task", "suites", "goal", "covered", "total", "kind", "finding",
];
/// The number of columns in version 1. They are those of a measurement.
pub const FIRST_COLUMNS: usize = 5;

/// Spreadsheets may save a table with any of these.
const DELIMITERS: [char; 3] = [',', ';', '\t'];

/// One line of the table, whose names are as they are written.
#[derive(Clone)]
pub struct BaselineLine {
    /// Its number in the file, from 1.
    pub number: u32,
    pub task: String,
    pub entry: BaselineEntry,
}

#[derive(Clone)]
pub enum BaselineEntry {
    Measurement(Achievement),
    Finding(Known),
}

pub fn read_text(path: &Path) -> Result<String> {
    if !path.exists() {
        let cause = "there is no such baseline; --update-baseline or --accept-findings writes one";
        return Err(Error::input(path, cause));
    }
    files::read_text(path)
}

/// Parses the text of the baseline at `path`.
pub fn parse(path: &Path, text: &str) -> Result<Vec<BaselineLine>> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut lines = text.lines().zip(1..);
    let columns = match version_in(path, lines.next().map_or("", |(first, _)| first))? {
        ..=1 => &COLUMNS[..FIRST_COLUMNS],
        _ => &COLUMNS,
    };

    // These are the places of the columns, unless a line with their names gives others.
    let mut places = Vec::from_iter(0..columns.len());
    let mut table = Vec::new();
    for (line, number) in lines {
        let cells = cells_of(line).about(path)?;
        if cells.iter().all(String::is_empty) {
            continue;
        }
        if let Some(named) = places_of_columns(&cells, columns) {
            places = named;
            continue;
        }

        let fault = |cause| Error::input(path, format!("line {number}: {cause}"));
        table.push(parse_line(&cells, &places, number).map_err(fault)?);
    }
    Ok(table)
}

fn version_in(path: &Path, first_line: &str) -> Result<u32> {
    // A spreadsheet quotes the line or takes it for two cells, and adds empty ones.
    let first_line = first_line.replace(DELIMITERS, ",").replace('"', "");

    let version = first_line.trim().trim_matches(',').strip_prefix(HEADER);
    match version.and_then(|version| version.trim().parse().ok()) {
        Some(version) => json::check_schema(path, version, SCHEMA).map(|()| version),
        None => {
            let cause = format!(
                "is not a baseline, as its first line is not `{HEADER}{SCHEMA}`; \
                 add that line, or delete the file and run --update-baseline"
            );
            Err(Error::input(path, cause))
        }
    }
}

/// The cells of a line, without the spaces around them.
fn cells_of(line: &str) -> csv::Result<Vec<String>> {
    let separates_all = |&delimiter: &char| line.matches(delimiter).count() >= FIRST_COLUMNS - 1;
    let delimiter = DELIMITERS.into_iter().find(separates_all).unwrap_or(',');

    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(delimiter as u8)
        .from_reader(line.trim().as_bytes());

    let record = reader.records().next().transpose()?.unwrap_or_default();
    Ok(record.iter().map(|cell| cell.trim().to_owned()).collect())
}

/// Where each of some columns is, if the cells are their names.
fn places_of_columns(cells: &[String], columns: &[&str]) -> Option<Vec<usize>> {
    let place_of = |name: &&str| {
        cells
            .iter()
            .position(|cell| cell.eq_ignore_ascii_case(name))
    };
    columns.iter().map(place_of).collect()
}

fn parse_line(cells: &[String], places: &[usize], number: u32) -> Result<BaselineLine, String> {
    // The empty cells at the end of a measurement may be left out.
    if places[..FIRST_COLUMNS]
        .iter()
        .any(|&place| place >= cells.len())
    {
        return Err(format!("expected {}", COLUMNS[..places.len()].join(",")));
    }
    let cell = |column: usize| Some(cells.get(*places.get(column)?)?.as_str());
    let [task, suites, goal, covered, total, kind, finding] =
        std::array::from_fn(|column| cell(column).unwrap_or_default());

    let entry = match kind {
        "" => BaselineEntry::Measurement(parse_measurement(suites, goal, covered, total)?),
        _ => BaselineEntry::Finding(Known {
            code: FindingKind::named(kind)?.code,
            gist: finding.to_owned(),
            line: number,
        }),
    };
    Ok(BaselineLine {
        number,
        task: task.to_owned(),
        entry,
    })
}

fn parse_measurement(
    suites: &str,
    goal: &str,
    covered: &str,
    total: &str,
) -> Result<Achievement, String> {
    let count = |cell: &str| {
        // A data frame saves the numbers of a column that has empty cells as `7.0`.
        let parsed = cell.strip_suffix(".0").unwrap_or(cell).parse::<usize>();
        parsed.map_err(|_| format!("`{}` is not a number of goals", quoted(cell)))
    };
    let Ok(goal @ (GoalName::Branches | GoalName::Error)) = goal.parse() else {
        return Err(format!(
            "has the goal `{}`; write branches or error",
            quoted(goal)
        ));
    };

    Ok(Achievement {
        suites: suites.to_owned(),
        goal,
        covered: count(covered)?,
        total: count(total)?,
        is_of_no_tests: false,
    })
}
