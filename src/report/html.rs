//! The report as one self-contained page.
//!
//! The page carries its data as JSON and builds only the rows that are in view. All text reaches the
//! document as text, never as markup.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};

use super::model::{BackendResult, Report, Status, Suspect};
use super::page_sets::PageSets;
use super::plot::{self, Series};
use crate::build::Backend;
use crate::coverage::{GoalSet, Matrix, by_place, frontier};
use crate::support::text::{count, markup};

const STYLE: &str = include_str!("assets/page.css");
const WIDGETS: &str = include_str!("assets/widgets.js");

/// The bytes that a page spends on the goals of single tests, for all backends together. All else
/// grows with the tests or with the goals, and only this with their product.
const ROOM_FOR_SETS: usize = 8_000_000;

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

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let backends = report.backends.iter();
    let backends: Vec<Value> = backends
        .map(|backend| backend_data(report, backend))
        .collect();

    let mut notes = notes(report);
    let mut views = serde_json::Map::new();
    let room = ROOM_FOR_SETS / report.measured().count().max(1);
    for (backend, matrix) in report.measured() {
        let hits = matrix.hits(report.scoring);
        let sets = PageSets::new(matrix, report.scoring, &hits, room);
        notes.extend(omission_note(backend, &sets));
        let view = matrix_data(report, matrix, &hits, &sets);
        views.insert(backend.to_string(), view);
    }

    let mutants = report.mutants.as_ref();
    let mutation =
        mutants.map(|mutants| json!({ "headline": mutants.headline(), "list": mutants.list }));

    let mut data = json!({
        "program": report.program.path,
        "source": report.program.source,
        "headline": report.headline(),
        "attainable": report.attainable_headline(),
        "facts": facts(report),
        "best": report.coverage.backend,
        "backends": backends,
        "notes": notes,
        "mutation": mutation,
    });
    // The views are moved in, as `json!` would copy them.
    data["views"] = Value::Object(views);

    let title = format!("{}: {}", report.program.path, report.headline());
    let body = include_str!("assets/report.html");
    let script = include_str!("assets/report.js");
    page(&title, body, script, &data, out)
}

/// Returns the line below the headline.
fn facts(report: &Report) -> String {
    let mut facts = vec![
        report.suite.path.clone(),
        count(report.suite.tests, "test"),
        report.program.data_model.to_string(),
        format!("scoring: {}", report.scoring),
    ];
    facts.extend(report.isolation.map(|level| format!("isolation: {level}")));
    facts.join(" · ")
}

fn backend_data(report: &Report, backend: &BackendResult) -> Value {
    let score = match report.matrix_of(backend.name) {
        None => format!("{:?}", backend.status).to_lowercase(),
        Some(_) if report.is_call() => backend.error_in_words().to_owned(),
        Some(_) => backend.score.to_string(),
    };
    let twin = (backend.status == Status::Reused).then(|| backend.name.plain());

    json!({ "name": backend.name, "score": score, "percent": backend.score.percent, "twin": twin })
}

/// Says which tests' goals the page lacks, if any.
fn omission_note(backend: Backend, sets: &PageSets) -> Option<String> {
    let (left_out, all) = (sets.tests_left_out(), count(sets.numbers.len(), "test"));
    (left_out > 0).then(|| {
        format!(
            "{backend}: to stay small, this page leaves out which goals {left_out} of {all} \
             reach. Every count includes them, and the stored report has them all."
        )
    })
}

/// Returns what the page shows for one backend.
fn matrix_data(report: &Report, matrix: &Matrix, hits: &[usize], sets: &PageSets) -> Value {
    let scoring = report.scoring;
    let mut tests = Vec::new();

    for (step, set) in matrix.accumulated(scoring).zip(&sets.numbers) {
        let test = &step.row.test;
        tests.push(json!({
            "name": test.name,
            "ending": test.ending_with_place(),
            "counts": scoring.counts(test.ending),
            "used": test.inputs_used,
            "given": test.inputs_given,
            "seconds": test.wall_seconds,
            "reached": step.row.goals.len(),
            "gained": step.gained,
            "set": set,
        }));
    }

    // The proofs are about the best backend alone.
    let is_best = report
        .matrix()
        .is_some_and(|best| std::ptr::eq(best, matrix));
    let unreachable = if is_best {
        report.unreachable()
    } else {
        GoalSet::default()
    };

    let goals: Vec<_> = matrix.goals.iter().map(|column| &column.goal).collect();
    let y_label = format!("{} coverage (%)", report.criterion_noun());
    let mut view = json!({
        "goals": goals,
        "hits": hits,
        "unreachable": Vec::from_iter(unreachable.iter()),
        "frontier": frontier::of(matrix, scoring, &unreachable),
        "curve": plot::coverage(matrix, scoring, &y_label, Series::IndividualAndAccumulated),
        "reach": sets,
        "places": by_place(matrix.tests()),
    });
    view["tests"] = Value::Array(tests);
    view
}

/// Returns the warnings, and everything else that may cast doubt on the result.
fn notes(report: &Report) -> Vec<String> {
    let mut notes = report.warnings.clone();
    notes.extend(
        report
            .attainable
            .iter()
            .filter_map(|found| found.note.clone()),
    );
    for backend in &report.backends {
        if let Some(message) = &backend.message {
            notes.push(format!("{}: {message}", backend.name));
        }
    }

    if let Some(disagreement) = &report.disagreement {
        let [one, other] = disagreement.backends;
        notes.push(format!(
            "{one} and {other} disagree, first at {}: {}",
            disagreement.test, disagreement.description
        ));
    }

    for test in report.mutants.iter().flat_map(|mutants| &mutants.unstable) {
        notes.push(format!(
            "{test} is unstable or endless, and was not run on mutants"
        ));
    }
    for Suspect { test, reason } in report.flaky.iter().flatten() {
        notes.push(format!("{test} is flaky: {reason}"));
    }
    for Suspect { test, reason } in report.undefined_behaviour.iter().flatten() {
        notes.push(format!("{test} has undefined behaviour: {reason}"));
    }
    notes
}
