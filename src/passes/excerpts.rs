//! Copies into a report what its page shows of the user's headers and tests.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use instrument::{CodeRange, Detail};
use model::backend::Backend;
use model::coverage::{Matrix, Scoring};
use model::report::{Excerpts, Report};
use model::suite::Inputs;
use model::support::{files, text};

use crate::build::Build;
use crate::engine::BuiltTask;
use crate::replay::TestSource;

/// The bytes that a report spends on all headers, and on all inputs.
const ROOM_FOR_HEADERS: u64 = 4_000_000;
const ROOM_FOR_INPUTS: usize = 4_000_000;
/// The bytes that one test gets at least, as long as there is room, and at most.
const LEAST_SHARE: usize = 200;
const MOST_SHARE: usize = 20_000;
/// What a value is charged beside its text, which bounds the number of short values.
const VALUE_OVERHEAD: usize = 8;
/// The characters after which a value is cut off.
const LONGEST_VALUE: usize = 100;
/// The bytes of a program up to which its page is worth another parse or another build.
pub(super) const SMALL_PROGRAM: usize = 500_000;

/// Adds the excerpts to a report that is about to be saved.
pub fn add_to_report(built: &BuiltTask, tests: &dyn TestSource, report: &mut Report) {
    let excerpts = Excerpts {
        never_ran: never_ran_by_backend(built, report),
        headers: headers(built, report.header_paths()),
        inputs: inputs(tests, &tests_by_interest(report), ROOM_FOR_INPUTS),
        ..Excerpts::default()
    };
    report.excerpts = Some(Arc::new(excerpts));
}

/// Backends mostly have the same program and reach the same goals, and then share the analysis.
fn never_ran_by_backend(built: &BuiltTask, report: &Report) -> BTreeMap<Backend, Vec<CodeRange>> {
    let mut all = BTreeMap::new();
    let mut last: Option<(&Build, ReachedById, Vec<CodeRange>)> = None;

    for (backend, matrix) in report.measured().filter(|_| !report.is_call()) {
        let Some(build) = built.get(backend) else {
            continue;
        };
        let reached = reached_by_id(matrix);
        let ranges = match last {
            Some((other, same, ranges))
                if Arc::ptr_eq(&other.program, &build.program) && same == reached =>
            {
                ranges
            }
            _ => never_ran(built, build, &reached),
        };
        all.insert(backend, ranges.clone());
        last = Some((build, reached, ranges));
    }
    all
}

/// For the id of each goal, whether any test has reached it.
type ReachedById<'a> = HashMap<&'a str, bool>;

fn reached_by_id(matrix: &Matrix) -> ReachedById<'_> {
    let reached = matrix.covered(Scoring::Reached);
    let goals = matrix.goals.iter().enumerate();
    goals
        .map(|(index, column)| (&*column.goal.id, reached.contains(index)))
        .collect()
}

/// Returns the code that no test can have run.
fn never_ran(built: &BuiltTask, build: &Build, was_reached: &ReachedById) -> Vec<CodeRange> {
    let is_small = build.program.text().len() <= SMALL_PROGRAM;
    let in_detail = is_small.then(|| build.program.in_detail(Detail::Operators).ok());
    let program = in_detail.flatten().unwrap_or_else(|| build.program.clone());

    let probes = program.probes(&built.criterion);
    program.never_ran(&probes, |goal| was_reached.get(&*goal.id).copied())
}

/// Reads as many of the wanted headers as there is room for.
///
/// A line marker can give a goal the name of any file, and a report gets passed around. So a file
/// is read only if the program includes it, and only if it is the task's own.
fn headers(built: &BuiltTask, wanted: BTreeSet<String>) -> BTreeMap<String, String> {
    if wanted.is_empty() {
        return BTreeMap::new();
    }

    let allowed = built.own_headers();

    let mut room = ROOM_FOR_HEADERS;
    let mut headers = BTreeMap::new();
    for name in wanted {
        let path = files::resolved(Path::new(&name));
        if !allowed.contains(&path) {
            continue;
        }

        if let Ok(bytes) = files::read(&path, room) {
            room -= bytes.len() as u64;
            let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(&bytes);
            headers.insert(name, text.into_owned());
        }
    }
    headers
}

/// Returns the indices of the tests that ran, starting with those that a reader will look for.
pub(super) fn tests_by_interest(report: &Report) -> Vec<usize> {
    let mut notable = BTreeSet::new();
    let mut others = BTreeSet::new();
    for (_, matrix) in report.measured() {
        notable.extend(matrix.notable_tests(report.scoring));
        others.extend(matrix.tests().map(|test| test.index));
    }

    notable
        .iter()
        .chain(others.difference(&notable))
        .copied()
        .collect()
}

/// Takes the first inputs of each test in `order`. Each gets an equal share of the room that the
/// ones before it have left.
fn inputs(
    tests: &dyn TestSource,
    order: &[usize],
    mut room: usize,
) -> BTreeMap<usize, Vec<String>> {
    let mut excerpts = BTreeMap::new();
    for (done, &test) in order.iter().enumerate() {
        if room < LEAST_SHARE {
            break;
        }
        let Ok(inputs) = tests.inputs(test) else {
            continue;
        };

        let share = (room / (order.len() - done)).clamp(LEAST_SHARE, MOST_SHARE);
        let (values, used) = first_values(&inputs, share);
        room -= used;
        excerpts.insert(test, values);
    }
    excerpts
}

/// Returns the values that fit in `room` bytes, and the bytes that they take.
fn first_values(inputs: &Inputs, room: usize) -> (Vec<String>, usize) {
    let mut values = Vec::new();
    let mut used = 0;
    for value in inputs.iter() {
        let value = text::shortened(value, LONGEST_VALUE);
        let size = value.len() + VALUE_OVERHEAD;
        if used + size > room {
            break;
        }

        used += size;
        values.push(value);
    }
    (values, used)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(lengths: &[usize], order: &[usize], room: usize) -> Vec<(usize, usize)> {
        let test = |&length: &usize| Inputs::from_iter(vec!["42"; length]);
        let tests: Vec<Inputs> = lengths.iter().map(test).collect();

        let excerpts = inputs(&tests.as_slice(), order, room).into_iter();
        excerpts
            .map(|(test, values)| (test, values.len()))
            .collect()
    }

    #[test]
    fn a_short_test_leaves_its_room_to_the_long_ones() {
        assert_eq!(
            kept(&[2, 500, 500], &[0, 1, 2], 1020),
            [(0, 2), (1, 50), (2, 50)]
        );
    }

    #[test]
    fn where_not_every_test_has_room_the_first_in_order_get_it() {
        assert_eq!(kept(&[99; 4], &[3, 0, 1, 2], 450), [(0, 20), (3, 20)]);
    }
}
