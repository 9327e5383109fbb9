//! Test-suite reduction: which tests of a validated suite to keep.

use std::collections::BTreeMap;
use std::path::Path;

use instrument::Criterion;

use crate::build::Build;
use crate::coverage::{GoalSet, Scoring, reduce};
use crate::engine::{Built, Engine, Measured, Options};
use crate::output::{OutputSuite, Protected};
use crate::report::Report;
use crate::suite::Suite;
use crate::suite::write::{Contents, Provenance};
use crate::support::error::Result;
use crate::support::observer::Observer;
use crate::support::stop::Stop;
use crate::support::text;
use crate::task::Task;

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

/// The job of `suitecov reduce`.
pub struct Reduction<'a> {
    pub options: Options,
    pub task: Task,
    pub suite: &'a Suite,
    pub strategy: Strategy,
    pub output: &'a Path,
}

/// A reduced suite that has been written.
pub struct Reduced {
    /// The report of the whole suite.
    pub report: Report,
    /// The names of the tests that were kept.
    pub kept: Vec<String>,
}

impl Reduction<'_> {
    pub fn run(self, stop: &Stop, observer: &dyn Observer) -> Result<Reduced> {
        let inputs = Protected::new(self.task.paths()).and([self.suite.path()]);
        let output = OutputSuite::claim(self.output, &inputs)?;

        let engine = Engine::new(self.options.for_every_test(), stop);
        let Measured {
            built,
            tests,
            report,
        } = engine.measure_all(self.task, self.suite, observer)?;

        let criterion = &engine.options.criterion;
        let chosen = choose(&report, &built, criterion, self.strategy);
        let provenance = Provenance::new(&built.task, criterion);
        output.replace(Contents::copied(&tests, &chosen, &provenance)?)?;

        let kept = || chosen.iter().map(|&test| &tests.list[test]);
        let dropped = kept().filter(|test| test.dropped_by_testcov.is_some());
        let dropped: Vec<&str> = dropped.map(|test| &*test.name).collect();
        if !dropped.is_empty() {
            let names = text::some_of(&dropped, 5);
            observer.warn(&format!(
                "TestCov would drop {names}, as it does in the original; see `suitecov lint`"
            ));
        }

        Ok(Reduced {
            report,
            kept: kept().map(|test| test.name.to_string()).collect(),
        })
    }
}

/// The indices of tests that keep the score of every backend under both rules, in suite order.
pub fn choose(
    report: &Report,
    built: &Built,
    criterion: &Criterion,
    strategy: Strategy,
) -> Vec<usize> {
    let mut chosen: Vec<usize> = Vec::new();

    // The tests that count under both rules come first. Any other is kept only for what they miss.
    for scoring in [Scoring::Testcov, Scoring::Reached] {
        let mut tests = goals_of_all_backends(report, scoring);
        let covered: GoalSet = chosen.iter().flat_map(|&test| tests[test].iter()).collect();
        if !covered.is_empty() {
            for goals in &mut tests {
                *goals = match goals.gain_over(&covered) {
                    0 => GoalSet::default(),
                    _ => goals
                        .iter()
                        .filter(|&goal| !covered.contains(goal))
                        .collect(),
                };
            }
        }

        let cover = match strategy {
            Strategy::Greedy => reduce::greedy(&tests),
            Strategy::ByOrder => reduce::by_order(&tests),
            Strategy::Diff => {
                reduce::diff(&tests, &lines_of_all_backends(report, built, criterion))
            }
        };
        chosen.extend(cover.into_iter().filter(|&test| !tests[test].is_empty()));
    }

    // A program without goals is covered by any test, but not by none.
    if let Some(matrix) = report.matrix()
        && matrix.goals.is_empty()
        && !criterion.is_call()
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
fn lines_of_all_backends(report: &Report, built: &Built, criterion: &Criterion) -> Vec<Vec<usize>> {
    let mut all = Vec::new();
    let mut offset = 0;

    for build in report
        .measured()
        .filter_map(|(backend, _)| built.get(backend))
    {
        for line in lines(build, criterion) {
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
        let slots = instrument::slots_in_order(&build.text);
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
