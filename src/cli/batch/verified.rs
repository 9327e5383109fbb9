//! What `batch --verify` prints.

use std::io::{self, Write};

use model::support::text::{count, quoted, shortened};
use strum::EnumMessage;

use super::diff::result;
use crate::cli::terminal;
use crate::commands::Verified;
use crate::commands::batch::verify::{AlteredTable, ResultMismatch};

/// The most differences that are listed. `--json` has all of them.
const MOST_DIFFERENCES: usize = 50;

pub fn write(verified: &Verified, out: &mut dyn Write) -> io::Result<()> {
    write_results(verified, out)?;
    for AlteredTable { file, message } in &verified.altered_tables {
        writeln!(out, "{file} does not follow from the journal: {message}")?;
    }
    Ok(())
}

fn write_results(verified: &Verified, out: &mut dyn Write) -> io::Result<()> {
    let (results, differences) = (count(verified.results, "result"), &verified.differences);
    if differences.is_empty() {
        return writeln!(out, "Replayed {results}, and none differs");
    }

    let header = [
        "TOOL",
        "REPETITION",
        "TASK",
        "GOAL",
        "RECORDED",
        "REPLAYED",
        "CAUSE",
    ];
    let rows = differences.iter().take(MOST_DIFFERENCES).map(row);
    terminal::table(header, rows, out)?;

    let differing = differences.len();
    write!(out, "\nThe replay differs on {differing} of {results}")?;
    if differences.len() > MOST_DIFFERENCES {
        write!(out, "; --json has all")?;
    }
    writeln!(out)
}

fn row(mismatch: &ResultMismatch) -> [String; 7] {
    let [recorded, mut replayed] =
        [&mismatch.recorded, &mismatch.replayed].map(|side| result(side, mismatch.goal));
    if replayed == recorded {
        replayed += ", with other goals, mutants or times";
    }

    let causes = (mismatch.causes.iter()).filter_map(|cause| cause.get_documentation());
    let mut causes = Vec::from_iter(causes.map(str::to_owned));
    let message = &mismatch.replayed.message;
    if !message.is_empty() && *message != mismatch.recorded.message {
        causes.push(quoted(&shortened(message, 100)));
    }

    [
        quoted(&mismatch.tool),
        mismatch.repetition.to_string(),
        quoted(&mismatch.task),
        mismatch.goal.to_string(),
        recorded,
        replayed,
        causes.join("; "),
    ]
}
