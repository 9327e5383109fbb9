//! The files that are made from a complete journal.

mod benchexec;
mod figures;
mod names;
mod pairs;
mod paper;
mod tables;

use std::io::{self, Write};

use model::error::Result;
use model::report::SCHEMA;
use model::support::parallel;

use super::overview;
use super::ranking::Ranking;
use crate::output::Update;
pub use names::{AGAINST, BatchFile, DIFF, claim, files_of, remove_comparisons, remove_stale};

/// The files that are written at once. Several of them read the whole journal.
const WRITERS: usize = 3;

/// Writes every file of a batch.
pub fn write_all(ranking: &Ranking, update: &Update) -> Result<()> {
    let files = files_of(&ranking.batch.plan, &ranking.scheme);
    parallel::for_each(&files, WRITERS, |(path, file)| {
        update.write(path, |out| write(file, ranking, out))
    })
}

pub fn write(file: &BatchFile, ranking: &Ranking, out: &mut dyn Write) -> io::Result<()> {
    match *file {
        BatchFile::Overview => overview::write_batch(ranking, out),
        BatchFile::Results => tables::write_results(ranking.batch, out),
        BatchFile::Scores => tables::write_scores(ranking, out),
        BatchFile::Causes => tables::write_causes(ranking, out),
        BatchFile::Timeline => tables::write_timeline(ranking, out),
        BatchFile::Statistics => pairs::write(ranking, out),
        BatchFile::Latex => paper::write_latex(ranking, out),
        BatchFile::Markdown => paper::write_markdown(ranking, out),
        BatchFile::Provenance => write_provenance(ranking, out),
        BatchFile::BenchExec(ref entry, goal) => benchexec::write(ranking.batch, entry, goal, out),
        BatchFile::Quantiles { group } => writeln!(out, "{}", figures::quantiles(ranking, group)),
        BatchFile::OverTime { group } => writeln!(out, "{}", figures::over_time(ranking, group)),
        BatchFile::Scatter { group, across } => {
            writeln!(out, "{}", figures::scatter(ranking, group, across))
        }
    }
}

fn write_provenance(ranking: &Ranking, out: &mut dyn Write) -> io::Result<()> {
    let plan = &ranking.batch.plan;
    let known = plan.provenance.as_ref();
    let settings: serde_json::Value = serde_json::from_str(&plan.settings).unwrap_or_default();

    let document = serde_json::json!({
        "schema": SCHEMA,
        "suitecov": known.map(|known| &known.suitecov),
        "suitecov_sha256": known.and_then(|known| known.suitecov_sha256.as_ref()),
        "command": known.and_then(|known| known.command.as_ref()),
        "directory": known.and_then(|known| known.directory.as_ref()),
        "first_date": known.and_then(|known| known.dates.first()),
        "date": known.and_then(|known| known.dates.last()),
        "libc": known.map(|known| &known.libc),
        "rules": known.and_then(|known| known.rules),
        "goals": plan.goals,
        "settings": settings,
        "compilers": known.map(|known| &known.compilers),
        "testers": plan.testers,
        "untraced_results": ranking.untraced(),
        "machines": known.map(|known| &known.machines),
    });
    serde_json::to_writer_pretty(&mut *out, &document)?;
    writeln!(out)
}
