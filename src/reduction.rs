//! Which tests of a validated suite to keep.

use std::collections::BTreeMap;

use instrument::Criterion;

use crate::build::Build;
use crate::coverage::{GoalSet, Matrix, reduce};
use crate::engine::Built;
use crate::report::Report;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Strategy {
    /// A greedy cover, without redundant tests
    Greedy,
    /// Each test that adds a goal to those before it (TestCov's BY_ORDER)
    #[value(alias = "BY_ORDER")]
    ByOrder,
    /// The best test for each open goal, in source order (TestCov's DIFF)
    #[value(alias = "DIFF")]
    Diff,
}

/// The goals by the line on which TestCov has them, in order. A branch label has a line to itself,
/// where its probe stands.
fn lines(build: &Build, criterion: &Criterion) -> Vec<Vec<usize>> {
    if *criterion == Criterion::Branches {
        return instrument::slots_in_order(&build.text)
            .filter_map(|slot| Some(vec![(*build.goals.of_slot.get(slot as usize)?)? as usize]))
            .collect();
    }
    let mut lines: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, goal) in build.goals.kept.iter().enumerate() {
        lines
            .entry((&goal.position.file, goal.position.line))
            .or_default()
            .push(index);
    }
    lines.into_values().collect()
}

/// The indices of tests that keep the score of every backend, in suite order.
pub fn choose(
    report: &Report,
    built: &Built,
    criterion: &Criterion,
    strategy: Strategy,
) -> Vec<usize> {
    // The matrices are laid side by side, as the goals of one program.
    let mut tests = vec![GoalSet::default(); report.suite.tests];
    let (mut all_lines, mut offset) = (Vec::new(), 0);
    for (backend, matrix) in report.measured() {
        for row in matrix.counting(report.scoring) {
            let shifted = if offset == 0 {
                row.goals.clone()
            } else {
                row.goals.iter().map(|goal| goal + offset).collect()
            };
            let goals = &mut tests[row.test.index];
            if goals.is_empty() {
                *goals = shifted;
            } else {
                goals.add(&shifted);
            }
        }
        if let Some(build) = built.get(backend).filter(|_| strategy == Strategy::Diff) {
            all_lines.extend(
                lines(build, criterion)
                    .into_iter()
                    .map(|line| line.into_iter().map(|goal| goal + offset).collect()),
            );
        }
        offset += matrix.goals.len();
    }
    let mut chosen = match strategy {
        Strategy::Greedy => reduce::greedy(&tests),
        Strategy::ByOrder => reduce::by_order(&tests),
        Strategy::Diff => reduce::diff(&tests, &all_lines),
    };
    chosen.retain(|&test| !tests[test].is_empty());
    // A program without goals is covered by any test, but not by none.
    let first = |matrix: &Matrix| {
        matrix
            .counting(report.scoring)
            .next()
            .filter(|_| matrix.goals.is_empty())
            .map(|row| row.test.index)
    };
    if !criterion.is_call() {
        chosen.extend(report.matrix().and_then(first));
    }
    chosen.sort_unstable();
    chosen.dedup();
    chosen
}
