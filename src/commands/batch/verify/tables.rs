//! Checks that the published files of a batch say what their journal does.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use csv::StringRecord;
use encoding_rs_io::DecodeReaderBytes;
use model::context::Context;
use model::error::{Blame, Result};
use model::support::files::{self, WorkFolder};
use model::support::text;
use serde::Serialize;

use crate::commands::batch::finished::FinishedBatch;
use crate::commands::batch::output::{self, BatchFile};
use crate::commands::batch::ranking::Ranking;

/// This column names files, which a batch may be published without.
const UNCHECKED_COLUMN: &str = "report";

/// A table or another file that does not follow from the journal.
#[derive(Serialize)]
pub struct AlteredTable {
    pub file: String,
    /// The first difference.
    pub message: String,
}

/// Compares each file that lies beside a journal with the one that follows from the journal.
pub fn altered(batch: &FinishedBatch, context: &Context) -> Result<Vec<AlteredTable>> {
    // The tables beside the journal of a shard may be those of any other.
    if batch.plan.shard.is_some() || !batch.journal.is_whole() {
        return Ok(Vec::new());
    }
    let ranking = Ranking::new(batch, context)?;
    let scratch = WorkFolder::new()?;

    let mut altered = Vec::new();
    for (name, file) in output::files_of(&batch.plan, &ranking.scheme) {
        let (published, expected) = (batch.journal.folder().join(&name), scratch.path("file"));
        if !published.is_file() || !is_comparable(&file, batch) {
            continue;
        }
        files::write_with(&expected, |out| output::write(&file, &ranking, out))?;

        let (published, expected) = (open(&published)?, open(&expected)?);
        let difference = match name.extension() {
            Some(ending) if ending == "csv" => differing_row(published, expected),
            _ => differing_line(published, expected),
        };
        let message = difference.unwrap_or_else(|cause| Some(text::one_line(&cause.to_string())));

        let file = text::one_line(&name.to_string_lossy());
        altered.extend(message.map(|message| AlteredTable { file, message }));
    }
    Ok(altered)
}

fn is_comparable(file: &BatchFile, batch: &FinishedBatch) -> bool {
    use BatchFile::*;

    match file {
        Results | Scores | Causes | Statistics | Timeline | Latex | Markdown => true,
        // The page links to reports, which a batch may be published without.
        Overview => false,
        // Each release may lay these out in its own way.
        Provenance | BenchExec(..) | Quantiles { .. } | OverTime { .. } | Scatter { .. } => {
            (batch.plan.provenance.iter()).any(|known| known.suitecov == env!("CARGO_PKG_VERSION"))
        }
    }
}

fn open(path: &Path) -> Result<impl Read> {
    Ok(DecodeReaderBytes::new(File::open(path).about(path)?))
}

/// Compares two texts by their [significant lines](significant_lines).
fn differing_line(published: impl Read, expected: impl Read) -> io::Result<Option<String>> {
    let mut expected = significant_lines(expected);

    for (number, line) in significant_lines(published) {
        let own = expected.next().map(|(_, own)| own).transpose()?;
        let (line, own) = (line?, own.unwrap_or_default());
        if line.trim() != own.trim() {
            let (line, own) = (shown(line.trim()), shown(own.trim()));
            return Ok(Some(format!(
                "line {number} is `{line}`, and the journal gives `{own}`"
            )));
        }
    }
    Ok((expected.next()).map(|_| "it lacks lines that the journal gives".to_owned()))
}

/// The numbered lines of a text that are not blank, each [without dates](without_dates).
fn significant_lines(text: impl Read) -> impl Iterator<Item = (usize, io::Result<String>)> {
    let lines = (1..).zip(BufReader::new(text).lines());
    let filled = lines.filter(|(_, line)| !line.as_ref().is_ok_and(|own| own.trim().is_empty()));
    filled.map(|(number, line)| (number, line.map(without_dates)))
}

/// Empties the attributes that say when a result file was written.
fn without_dates(mut line: String) -> String {
    for opening in [" date=\"", " starttime=\""] {
        if let Some((before, rest)) = line.split_once(opening)
            && let Some((_, after)) = rest.split_once('"')
        {
            line = format!("{before}{opening}\"{after}");
        }
    }
    line
}

/// Compares two CSV tables. That of an earlier release lacks some columns, so only those that it has count.
fn differing_row(published: impl Read, expected: impl Read) -> io::Result<Option<String>> {
    let mut published = csv::Reader::from_reader(published);
    let mut expected = csv::Reader::from_reader(expected);
    let (titles, own_titles) = (published.headers()?.clone(), expected.headers()?.clone());
    let mut columns = Vec::new();
    let checked = titles.iter().enumerate();
    for (nth, title) in checked.filter(|&(_, title)| title != UNCHECKED_COLUMN) {
        match own_titles.iter().position(|own| own == title) {
            Some(own) => columns.push((title, nth, own)),
            None => return Ok(Some(format!("it has an unknown column `{}`", shown(title)))),
        }
    }

    let (mut row, mut own_row) = (StringRecord::new(), StringRecord::new());
    loop {
        let has_row = published.read_record(&mut row)?;
        match (has_row, expected.read_record(&mut own_row)?) {
            (false, false) => return Ok(None),
            (false, true) => return Ok(Some("it lacks rows that the journal has".to_owned())),
            (true, false) => return Ok(Some("it has rows that the journal lacks".to_owned())),
            (true, true) => {}
        }

        let differs = |&&(_, nth, own): &&(&str, usize, usize)| !is_same(&row[nth], &own_row[own]);
        if let Some(&(title, nth, own)) = columns.iter().find(differs) {
            // The header is the first row, as in a spreadsheet.
            let number = row.position().map_or(0, |position| position.record() + 1);
            let (value, own_value) = (shown(&row[nth]), shown(&own_row[own]));
            return Ok(Some(format!(
                "row {number} has the {title} `{value}`, and the journal gives `{own_value}`"
            )));
        }
    }
}

/// A spreadsheet that has saved the table may spell numbers, truth values and line ends in its own way.
fn is_same(cell: &str, own: &str) -> bool {
    let number = |text: &str| text.parse::<f64>().ok();
    cell == own
        || number(cell).is_some_and(|value| number(own) == Some(value))
        || matches!((cell, own), ("TRUE", "true") | ("FALSE", "false"))
        || cell.lines().eq(own.lines())
}

fn shown(cell: &str) -> String {
    text::quoted(&text::shortened(cell, 100))
}
