//! The report as one self-contained page.
//!
//! The page carries its data as JSON and builds only the rows that are in view. All text reaches the
//! document as text, never as markup.

use std::collections::HashMap;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;

use super::{Report, plot};
use crate::coverage::{Matrix, frontier};
use crate::support::text::markup;

const STYLE: &str = include_str!("assets/page.css");
const WIDGETS: &str = include_str!("assets/widgets.js");

/// Writes a page from its body, its script and the data that the script finds in `#data`.
pub fn page(
    title: &str,
    body: &str,
    script: &str,
    data: &impl Serialize,
    out: &mut dyn Write,
) -> io::Result<()> {
    // Within a script element only `<` can end the data early.
    let data = serde_json::to_string(data)?.replace('<', "\\u003c");
    write!(
        out,
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{}</title>\n<style>\n{STYLE}</style>\n</head>\n<body>\n{body}\n\
         <noscript>This page needs JavaScript.</noscript>\n\
         <script type=\"application/json\" id=\"data\">{data}</script>\n<script>\n{WIDGETS}{script}</script>\n</body>\n</html>\n",
        markup(title)
    )
}

fn view(report: &Report, matrix: &Matrix) -> serde_json::Value {
    let (mut numbers, mut sets) = (HashMap::new(), Vec::new());
    let tests = matrix.accumulated(report.scoring).map(|(row, gained, _)| {
        let set = *numbers.entry(&row.goals).or_insert_with(|| {
            sets.push(row.goals.packed());
            sets.len() - 1
        });
        let test = &row.test;
        json!({
            "name": test.name, "ending": test.ending_in_words(), "counts": report.scoring.counts(test.ending),
            "used": test.inputs_used, "given": test.inputs_given, "seconds": test.wall_seconds,
            "reached": row.goals.len(), "gained": gained, "set": set,
        })
    });
    let tests: Vec<_> = tests.collect();
    json!({
        "goals": matrix.goals.iter().map(|column| &column.goal).collect::<Vec<_>>(),
        "hits": matrix.hits(report.scoring),
        "frontier": frontier::of(matrix, report.scoring),
        "curve": plot::coverage(matrix, report.scoring, &format!("{} coverage (%)", report.criterion_noun()), plot::Series::IndividualAndAccumulated),
        "tests": tests,
        "sets": sets,
    })
}

fn notes(report: &Report) -> Vec<String> {
    let mut notes = report.warnings.clone();
    notes.extend(
        report
            .backends
            .iter()
            .filter_map(|backend| Some(format!("{}: {}", backend.name, backend.message.as_ref()?))),
    );
    notes.extend(report.disagreement.iter().map(|parting| {
        format!(
            "{} and {} disagree, first at {}: {}",
            parting.backends[0], parting.backends[1], parting.test, parting.description
        )
    }));
    let unstable = report.mutants.iter().flat_map(|mutants| &mutants.unstable);
    notes.extend(
        unstable.map(|test| format!("{test} is unstable or endless, and was not run on mutants")),
    );
    for (suspects, what) in [
        (&report.flaky, "is flaky"),
        (&report.undefined_behaviour, "has undefined behaviour"),
    ] {
        notes.extend(
            suspects
                .iter()
                .flatten()
                .map(|suspect| format!("{} {what}: {}", suspect.test, suspect.reason)),
        );
    }
    notes
}

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let backends = report.backends.iter().map(|backend| {
        let score = match report.matrix_of(backend.name) {
            None => format!("{:?}", backend.status).to_lowercase(),
            Some(_) if report.is_call() => ["not reached", "reached"][usize::from(backend.error_hit)].to_owned(),
            Some(_) => backend.score.to_string(),
        };
        let twin = (backend.status == super::Status::Reused).then(|| backend.name.plain());
        json!({ "name": backend.name, "score": score, "percent": backend.score.percent, "twin": twin })
    });
    let isolation = report
        .isolation
        .map_or(String::new(), |level| format!(" · isolation: {level}"));
    let data = json!({
        "program": report.program.path,
        "source": report.program.source,
        "headline": report.headline(),
        "facts": format!(
            "{} · {} · {} · scoring: {}{isolation}",
            report.suite.path, crate::support::text::count(report.suite.tests, "test"), report.program.data_model, report.scoring
        ),
        "best": report.coverage.backend,
        "backends": backends.collect::<Vec<_>>(),
        "views": report.measured().map(|(backend, matrix)| (backend.to_string(), view(report, matrix))).collect::<serde_json::Map<_, _>>(),
        "notes": notes(report),
        "mutation": report.mutants.as_ref().map(|mutants| json!({ "headline": mutants.headline(), "list": mutants.list })),
    });
    let title = format!("{}: {}", report.program.path, report.headline());
    page(
        &title,
        include_str!("assets/report.html"),
        include_str!("assets/report.js"),
        &data,
        out,
    )
}
