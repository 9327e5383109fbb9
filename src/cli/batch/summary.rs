//! What `batch` and `merge` print.

use std::io::{self, Write};
use std::path::Path;

use model::coverage::Scoring;
use model::support::text::{count, quoted, some_of};

use crate::cli::terminal;
use crate::commands::batch::against::Comparison;
use crate::commands::batch::{self, Standing, Summary, in_words};

/// The most rows in a list. The files have all of them.
const MOST_CAUSES: usize = 5;
const MOST_DIFFERENCES: usize = 20;

/// Writes the summary of the batch in `folder`.
pub fn write(summary: &Summary, folder: &Path, out: &mut dyn Write) -> io::Result<()> {
    write_ranking(&summary.ranking, out)?;
    write_remarks(summary, out)?;
    write_causes(summary, out)?;
    if let Some(comparison) = &summary.against {
        write_comparison(comparison, out)?;
    }
    write_footer(summary, folder, out)
}

fn write_ranking(ranking: &[Standing], out: &mut dyn Write) -> io::Result<()> {
    let tracks = ranking.first().into_iter().flat_map(|first| &first.tracks);
    let mut header = ["TOOL", "SCORE", "MISSING", "ERRORS"]
        .map(str::to_owned)
        .to_vec();
    header.extend(tracks.map(|track| quoted(&track.category.to_uppercase())));

    let rows = ranking.iter().map(|standing| {
        let mut row = vec![
            quoted(&standing.tool),
            in_words(standing.score, standing.interval),
            standing.missing.to_string(),
            standing.errors.to_string(),
        ];
        let tracks = standing.tracks.iter();
        row.extend(tracks.map(|track| in_words(track.score, track.interval)));
        row
    });
    terminal::columns(&Vec::from_iter([header].into_iter().chain(rows)), out)
}

/// Writes what the ranking has no column for.
fn write_remarks(summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    let mut remarks = Vec::new();
    if summary.ranking.iter().any(|tool| tool.repetitions > 1) {
        remarks.push("± gives the 95% interval of a mean over repetitions".to_owned());
    }

    for standing in &summary.ranking {
        let tool = quoted(&standing.tool);
        if let Some(percent) = standing.attainable_percent {
            remarks.push(format!(
                "{tool} covers {percent:.2}% of the attainable goals of a task, on average"
            ));
        }

        let under_testcov = standing.figures.as_ref().map(|own| own.score_testcov);
        if let Some(score) = under_testcov.filter(|&score| score < standing.score)
            && summary.scoring == Scoring::Reached
        {
            remarks.push(format!(
                "{tool} scores {score:.2} under --scoring testcov, which leaves out tests that crash or time out"
            ));
        }
    }

    if remarks.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n{}", remarks.join("\n"))
}

fn write_causes(summary: &Summary, out: &mut dyn Write) -> io::Result<()> {
    if summary.causes.is_empty() {
        return Ok(());
    }

    let rows = summary.causes.iter().take(MOST_CAUSES).map(|loss| {
        let bound = if loss.at_most { "up to " } else { "" };
        [
            format!("{bound}{:.2}", loss.points),
            loss.results.to_string(),
            loss.cause.words().to_owned(),
            quoted(&format!("{} on {}", loss.worst.tool, loss.worst.task)),
        ]
    });
    writeln!(out)?;
    terminal::table(["POINTS LOST", "RESULTS", "CAUSE", "WORST CASE"], rows, out)
}

fn write_comparison(comparison: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    let differing = comparison.differences.len();
    let compared = count(comparison.compared, "result");
    writeln!(
        out,
        "\nThe other validator differs on {differing} of {compared}."
    )?;
    if comparison.not_compared > 0 {
        let others = comparison.not_compared;
        writeln!(
            out,
            "It has none for {others} more, which keep our score in both rankings."
        )?;
    }

    if differing > 0 {
        write_differences(comparison, out)?;
        write_places(comparison, out)?;
    }

    let groups = some_of(&comparison.reordered, 10);
    match (comparison.ranking_changes, groups.is_empty()) {
        (true, _) => writeln!(out, "The ranking changes, in: {groups}"),
        (false, false) => writeln!(
            out,
            "The overall ranking stays the same. Places change in: {groups}"
        ),
        (false, true) => writeln!(out, "The ranking stays the same."),
    }
}

fn write_differences(comparison: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    let differences = comparison.differences.iter().take(MOST_DIFFERENCES);
    let rows = differences.map(|difference| {
        [
            quoted(&difference.tool),
            quoted(&difference.task),
            difference.goal.to_string(),
            format!("{:.4}", difference.score),
            format!("{:.4}", difference.their_score),
            difference.description(),
        ]
    });
    writeln!(out)?;
    let header = ["TOOL", "TASK", "GOAL", "OURS", "THEIRS", "CAUSE"];
    terminal::table(header, rows, out)?;

    let more = (comparison.differences.len()).saturating_sub(MOST_DIFFERENCES);
    if more == 0 {
        return Ok(());
    }
    writeln!(out, "and {more} more in {}\n", batch::AGAINST)?;

    let mut causes = Vec::from_iter(&comparison.causes);
    causes.sort_by_key(|&(_, &results)| std::cmp::Reverse(results));
    let rows = causes
        .into_iter()
        .map(|(cause, results)| [results.to_string(), cause.words().to_owned()]);
    terminal::table(["RESULTS", "CAUSE"], rows, out)
}

fn write_places(comparison: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    let rows = comparison.ranking.iter().map(|places| {
        [
            quoted(&places.tool),
            places.compared.to_string(),
            places.rank.to_string(),
            format!("{:.2}", places.score),
            places.their_rank.to_string(),
            format!("{:.2}", places.their_score),
        ]
    });

    let header = [
        "TOOL",
        "COMPARED",
        "OUR RANK",
        "OUR SCORE",
        "THEIR RANK",
        "THEIR SCORE",
    ];
    writeln!(out)?;
    terminal::table(header, rows, out)?;
    writeln!(out)
}

fn write_footer(summary: &Summary, folder: &Path, out: &mut dyn Write) -> io::Result<()> {
    let results = count(summary.results(), "result");
    let tasks = count(summary.tasks, "task");
    write!(out, "\n{results} for {tasks}")?;
    if let Some(computed) = summary.computed {
        let reused = summary.results() - computed;
        write!(out, ", {reused} of them from earlier runs")?;
    }

    let folder = folder.display();
    let pairs = if summary.ranking.len() > 1 {
        ", statistics.csv"
    } else {
        ""
    };
    writeln!(
        out,
        "\nSee index.html, results.csv, scores.csv{pairs} and causes.csv in {folder}"
    )
}
