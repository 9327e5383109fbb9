//! Reads the lines of a baseline, as `check` writes them and as people edit them.

use std::path::Path;

use model::error::{Blame, Error, Result};
use model::report::json;
use model::support::files;
use model::support::text::quoted;
use model::task::GoalName;

use super::checked::Achievement;

/// The version of the format of a baseline.
pub const SCHEMA: u32 = 1;
/// The first line of a baseline, up to its version. A CSV table follows that line.
pub const HEADER: &str = "# suitecov baseline, format version ";
pub const COLUMNS: [&str; 5] = ["task", "suites", "goal", "covered", "total"];

/// Spreadsheets may save a table with any of these.
const DELIMITERS: [char; 3] = [',', ';', '\t'];

/// One line of the table, whose names are as they are written.
pub struct BaselineLine {
    /// Its number in the file, from 1.
    pub number: u32,
    pub task: String,
    pub measurement: Achievement,
}

pub fn read(path: &Path) -> Result<Vec<BaselineLine>> {
    if !path.exists() {
        return Err(Error::input(
            path,
            "there is no such baseline; --update-baseline writes one",
        ));
    }

    let text = files::read_text(path)?
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let mut lines = text.lines().zip(1..);
    check_header(path, lines.next().map_or("", |(first, _)| first))?;

    // These are the places of the columns, unless a line with their names gives others.
    let mut places = [0, 1, 2, 3, 4];
    let mut table = Vec::new();
    for (line, number) in lines {
        let cells = cells_of(line).about(path)?;
        if cells.iter().all(String::is_empty) {
            continue;
        }
        if let Some(named) = places_of_columns(&cells) {
            places = named;
            continue;
        }

        let fault = |cause| Error::input(path, format!("line {number}: {cause}"));
        table.push(parse_line(&cells, places, number).map_err(fault)?);
    }
    Ok(table)
}

fn check_header(path: &Path, first_line: &str) -> Result<()> {
    // A spreadsheet quotes the line, and adds empty cells.
    let first_line = first_line.trim().trim_matches(DELIMITERS).trim_matches('"');

    let version = first_line.strip_prefix(HEADER);
    match version.and_then(|version| version.trim().parse().ok()) {
        Some(version) => json::check_schema(path, version, SCHEMA),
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
    let separates_all = |&delimiter: &char| line.matches(delimiter).count() >= COLUMNS.len() - 1;
    let delimiter = DELIMITERS.into_iter().find(separates_all).unwrap_or(',');

    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(delimiter as u8)
        .from_reader(line.trim().as_bytes());

    let record = reader.records().next().transpose()?.unwrap_or_default();
    Ok(record.iter().map(|cell| cell.trim().to_owned()).collect())
}

/// Where each column is, if the cells are their names.
fn places_of_columns(cells: &[String]) -> Option<[usize; 5]> {
    let mut places = [0; 5];
    for (place, name) in places.iter_mut().zip(COLUMNS) {
        *place = cells
            .iter()
            .position(|cell| cell.eq_ignore_ascii_case(name))?;
    }
    Some(places)
}

fn parse_line(cells: &[String], places: [usize; 5], number: u32) -> Result<BaselineLine, String> {
    if places.iter().any(|&place| place >= cells.len()) {
        return Err(format!("expected {}", COLUMNS.join(",")));
    }
    let [task, suites, goal, covered, total] = places.map(|place| cells[place].as_str());
    let count = |cell: &str| {
        let parsed = cell.parse::<usize>();
        parsed.map_err(|_| format!("`{}` is not a number of goals", quoted(cell)))
    };

    Ok(BaselineLine {
        number,
        task: task.to_owned(),
        measurement: Achievement {
            suites: suites.to_owned(),
            goal: (goal
                .parse()
                .ok()
                .filter(|goal| [GoalName::Branches, GoalName::Error].contains(goal)))
            .ok_or(format!(
                "has the goal `{}`; write branches or error",
                quoted(goal)
            ))?,
            covered: count(covered)?,
            total: count(total)?,
            is_of_no_tests: false,
        },
    })
}
