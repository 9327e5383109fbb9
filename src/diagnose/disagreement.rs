//! Finds the first test, and the input within it, at which two backends part.

use super::trace::{self, Step};
use crate::build::{Backend, Variant};
use crate::coverage::{Matrix, Row};
use crate::engine::{Built, Engine};
use crate::report::{Disagreement, Report};
use crate::suite::Tests;
use crate::support::error::Result;
use crate::support::parallel::join;

fn first_difference<'a>(one: &'a Matrix, other: &'a Matrix) -> Option<[&'a Row; 2]> {
    // A goal that only one compiler keeps is no quarrel.
    let (forth, back) = (one.counterparts(other), other.counterparts(one));
    let exceeds = |row: &Row, map: &[Option<usize>], twin: &Row| {
        row.goals
            .iter()
            .any(|goal| map[goal].is_some_and(|goal| !twin.goals.contains(goal)))
    };
    let cut_off = |row: &Row| row.test.ending.is_cut_off();
    one.rows.iter().find_map(|row| {
        let twin = &other.rows[other
            .rows
            .binary_search_by_key(&row.test.index, |row| row.test.index)
            .ok()?];
        let facts = |row: &Row| (row.test.ending, row.test.error_hit, row.test.inputs_used);
        let differ =
            || facts(row) != facts(twin) || exceeds(row, &forth, twin) || exceeds(twin, &back, row);
        (!cut_off(row) && !cut_off(twin) && differ()).then_some([row, twin])
    })
}

/// Costs a traced build and one run for each of two backends, and nothing if all agree.
pub fn find(
    engine: &Engine,
    built: &Built,
    tests: &Tests,
    report: &Report,
) -> Result<Option<Disagreement>> {
    let mut measured = report.measured();
    let Some((first, reference)) = measured.next() else {
        return Ok(None);
    };
    let differences = measured.filter_map(|(backend, matrix)| {
        Some((backend, matrix, first_difference(reference, matrix)?))
    });
    let Some((second, matrix, rows)) = differences.min_by_key(|(.., rows)| rows[0].test.index)
    else {
        return Ok(None);
    };

    let inputs = tests.inputs(rows[0].test.index)?;
    let program = &report.program.path;
    // Each step as a phrase, with the number of inputs read by then.
    let story = |backend: Backend, row: &Row, other: &Matrix| -> Result<Vec<(String, usize)>> {
        let Some(plain) = built.get(backend) else {
            return Ok(Vec::new());
        };
        let build = engine
            .builder(&built.task)
            .rebuild(plain, Variant::Traced)?;
        let observation = trace::observe(engine, &build, &inputs)?;
        let shared: std::collections::HashSet<&str> = other
            .goals
            .iter()
            .map(|column| column.goal.id.as_str())
            .collect();
        let mut read_so_far = 0;
        let phrases = trace::steps(&build, &inputs, &observation).filter_map(|step| match step {
            Step::Read(read) => {
                read_so_far = read.number;
                Some((
                    format!(
                        "reads input {} as {} at {}",
                        read.number,
                        read.function.c_type,
                        read.place(program)
                    ),
                    read.number,
                ))
            }
            Step::Goal(goal) => shared.contains(goal.id.as_str()).then(|| {
                (
                    format!(
                        "takes the {} at {}",
                        goal.kind,
                        goal.position.in_program(program)
                    ),
                    read_so_far,
                )
            }),
        });
        let mut phrases: Vec<_> = phrases.collect();
        phrases.push((
            format!("ends: {}", row.test.ending_in_words()),
            row.test.inputs_used as usize,
        ));
        Ok(phrases)
    };
    let (one, other) = std::thread::scope(|scope| {
        let other = scope.spawn(|| story(second, rows[1], reference));
        (story(first, rows[0], matrix), join(other))
    });
    let (one, other) = (one?, other?);
    let parting = one.iter().zip(&other).find(|(one, other)| one.0 != other.0);
    Ok(Some(Disagreement {
        backends: [first, second],
        test: rows[0].test.name.to_string(),
        input: parting.map(|(one, other)| one.1.max(other.1)).filter(|&input| input > 0),
        description: parting.map_or_else(
            || "the difference did not repeat under tracing; --check-flaky and --sanitize may tell why".to_owned(),
            |(one, other)| format!("{first} {}, while {second} {}", one.0, other.0),
        ),
    }))
}
