//! Test-suite reduction: which tests of a validated suite to keep.

use std::collections::BTreeMap;

use instrument::Criterion;
use model::coverage::{GoalSet, Scoring, reduce};
use model::report::Report;
use strum::{Display, EnumMessage, VariantArray};

use crate::build::Build;
use crate::engine::BuiltTask;

/// How the tests of a reduced suite are chosen.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Display, EnumMessage, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Reduction {
    /// A greedy cover, without redundant tests
    #[default]
    Greedy,
    /// Each test that adds a goal to those before it (TestCov's BY_ORDER)
    #[strum(to_string = "by-order", serialize = "BY_ORDER")]
    ByOrder,
    /// The best test for each open goal, in source order (TestCov's DIFF)
    #[strum(to_string = "diff", serialize = "DIFF")]
    Diff,
}

/// The indices of tests that keep the score of every backend under both rules, in suite order.
pub fn choose(report: &Report, built: &BuiltTask, strategy: Reduction) -> Vec<usize> {
    let mut chosen: Vec<usize> = Vec::new();

    // The tests that count under both rules come first. Any other is kept only for what they miss.
    for scoring in [Scoring::Testcov, Scoring::Reached] {
        let mut tests = goals_of_all_backends(report, scoring);
        let covered: GoalSet = chosen.iter().flat_map(|&test| tests[test].iter()).collect();
        if !covered.is_empty() {
            for goals in &mut tests {
                *goals = match goals.gain_over(&covered) {
                    0 => GoalSet::default(),
                    _ => GoalSet::from_iter(goals.iter().filter(|&goal| !covered.contains(goal))),
                };
            }
        }

        let cover = match strategy {
            Reduction::Greedy => reduce::greedy(&tests),
            Reduction::ByOrder => reduce::by_order(&tests),
            Reduction::Diff => reduce::diff(&tests, &lines_of_all_backends(report, built)),
        };
        chosen.extend(cover.into_iter().filter(|&test| !tests[test].is_empty()));
    }

    // A program without goals is covered by any test, but not by none.
    if let Some(matrix) = report.matrix()
        && matrix.goals.is_empty()
        && !built.criterion.is_call()
    {
        let first = matrix.counting(Scoring::Testcov).chain(&matrix.rows).next();
        chosen.extend(first.map(|row| row.test.index));
    }

    chosen.sort_unstable();
    chosen.dedup();
    chosen
}

/// The goals of each test, with the matrices laid side by side as if they were one program's.
fn goals_of_all_backends(report: &Report, scoring: Scoring) -> Vec<GoalSet> {
    let mut tests = vec![GoalSet::default(); report.suite.tests];
    let mut offset = 0;

    for (_, matrix) in report.measured() {
        for row in matrix.counting(scoring) {
            let goals = &mut tests[row.test.index];
            if offset == 0 {
                // A clone shares its memory with the row.
                *goals = row.goals.clone();
            } else {
                goals.add(&row.goals.iter().map(|goal| goal + offset).collect());
            }
        }
        offset += matrix.goals.len();
    }
    tests
}

/// The goals of each line, numbered as in [`goals_of_all_backends`].
fn lines_of_all_backends(report: &Report, built: &BuiltTask) -> Vec<Vec<usize>> {
    let mut all = Vec::new();
    let mut offset = 0;

    for build in report
        .measured()
        .filter_map(|(backend, _)| built.get(backend))
    {
        for line in lines(build, &built.criterion) {
            all.push(line.into_iter().map(|goal| goal + offset).collect());
        }
        offset += build.goals.kept.len();
    }
    all
}

/// The goals, grouped by the line on which TestCov has them, in order.
fn lines(build: &Build, criterion: &Criterion) -> Vec<Vec<usize>> {
    // A branch label has a line to itself, where its probe stands.
    if *criterion == Criterion::Branches {
        let slots = instrument::slots_in_order(&build.text).into_iter();
        let goals = slots.filter_map(|slot| build.goals.covered_by(slot as usize));
        return goals.map(|goal| vec![goal]).collect();
    }

    let mut lines: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, goal) in build.goals.kept.iter().enumerate() {
        let line = (&goal.position.file, goal.position.line);
        lines.entry(line).or_default().push(index);
    }
    lines.into_values().collect()
}
