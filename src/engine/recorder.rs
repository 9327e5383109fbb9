//! Turns one backend's observations into its matrix, and keeps its score as they come.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use instrument::ERROR_SLOT;

use super::Options;
use crate::build::Build;
use crate::coverage::{GoalSet, Matrix, MatrixGoal, Row, Score, TestResult};
use crate::replay::{Ending, Flow, Observation};
use crate::suite::Tests;
use crate::support::text;

pub struct Recorder<'a> {
    build: &'a Build,
    tests: &'a Tests<'a>,
    options: &'a Options,
    rows: Vec<Option<Row>>,
    /// Many tests cover the same goals and end in the same function, and share them.
    sets: HashSet<GoalSet>,
    functions: HashSet<Arc<str>>,
    /// For each slot, the first test that hit it.
    first_hit: Vec<usize>,
    covered: GoalSet,
    pub score: Score,
    pub finished: usize,
}

fn shared<T: Clone + Eq + std::hash::Hash>(known: &mut HashSet<T>, value: T) -> T {
    if let Some(found) = known.get(&value) {
        return found.clone();
    }
    known.insert(value.clone());
    value
}

/// The kept goals that an observation reached.
pub fn goals_of(build: &Build, observation: &Observation) -> GoalSet {
    let slots = build.goals.of_slot.iter().zip(&observation.slots);
    slots
        .filter(|(_, is_hit)| **is_hit)
        .filter_map(|(goal, _)| goal.map(|goal| goal as usize))
        .collect()
}

impl<'a> Recorder<'a> {
    pub fn new(build: &'a Build, tests: &'a Tests, options: &'a Options) -> Self {
        Recorder {
            build,
            tests,
            options,
            rows: tests.list.iter().map(|_| None).collect(),
            sets: HashSet::new(),
            functions: HashSet::new(),
            first_hit: vec![usize::MAX; build.executable.slots],
            covered: GoalSet::default(),
            score: Score::zero(build.goals.kept.len()),
            finished: 0,
        }
    }

    pub fn record(&mut self, index: usize, observation: Observation) -> Flow {
        let (options, test) = (self.options, &self.tests.list[index]);
        for (first, _) in self
            .first_hit
            .iter_mut()
            .zip(&observation.slots)
            .filter(|(_, is_hit)| **is_hit)
        {
            *first = index.min(*first);
        }
        let mut goals = goals_of(self.build, &observation);
        let mut error_hit = observation.hit(ERROR_SLOT as usize);
        if let Some(earlier) = self.rows[index].take() {
            // What an earlier slice reached may have been announced, and was truly reached.
            goals.add(&earlier.goals);
            error_hit |= earlier.test.error_hit;
            self.finished -= usize::from(earlier.test.ending != Ending::Unfinished);
        }
        let answered = error_hit && options.criterion.is_call();
        let ending = if answered {
            Ending::ErrorReached
        } else {
            observation.ending
        };
        self.finished += usize::from(ending != Ending::Unfinished);
        let was_complete = self.is_complete(self.score);
        if options.scoring.counts(ending) {
            self.score = Score::new(
                self.score.covered + self.covered.add(&goals),
                self.score.total,
            );
        }
        let test = TestResult {
            index,
            name: test.name.clone(),
            ending,
            exit_status: observation.exit_status,
            signal: observation.signal,
            function: observation
                .function
                .map(|name| shared(&mut self.functions, name.into())),
            error_hit,
            wrote_over_map: observation.wrote_over_map,
            inputs_used: observation.inputs_used.min(test.inputs_given),
            inputs_given: test.inputs_given,
            lenient: observation.lenient || test.dropped_by_testcov.is_some(),
            cpu_seconds: observation.cpu.as_micros() as f64 / 1e6,
            wall_seconds: observation.wall.as_micros() as f64 / 1e6,
            memory_bytes: observation.memory_bytes,
            refused_calls: observation
                .refused_calls
                .iter()
                .map(|&call| call.to_owned())
                .collect(),
        };
        self.rows[index] = Some(Row {
            test,
            goals: shared(&mut self.sets, goals),
        });
        match options.stop_early {
            true if answered => Flow::Answered,
            true if !was_complete && self.is_complete(self.score) => Flow::Enough {
                last: self.last_needed(),
            },
            _ => Flow::Continue,
        }
    }

    fn is_complete(&self, score: Score) -> bool {
        score.is_full() && !(self.options.criterion.is_call() && score.total == 0)
    }

    /// The first test at which the rows so far complete the coverage.
    fn last_needed(&self) -> usize {
        let mut covered = GoalSet::default();
        let counting = self
            .rows
            .iter()
            .flatten()
            .filter(|row| self.options.scoring.counts(row.test.ending));
        let mut so_far = counting.map(|row| (row.test.index, covered.add(&row.goals)));
        let mut count = 0;
        so_far
            .find(|(_, gained)| {
                count += gained;
                count == self.score.total
            })
            .map_or(usize::MAX, |(index, _)| index)
    }

    pub fn finish(self) -> Matrix {
        // Tests that ran ahead of an early stop would not have run in plain order.
        let last = if self.options.stop_early && self.is_complete(self.score) {
            self.last_needed()
        } else {
            usize::MAX - 1
        };
        let goals = &self.build.goals;
        let approached = goals.approached(|slot| self.first_hit[slot] <= last);
        let columns = goals.kept.iter().zip(&goals.parents).zip(approached);
        Matrix {
            goals: columns
                .map(|((goal, &parent), approached)| MatrixGoal {
                    goal: goal.clone(),
                    parent,
                    approached,
                })
                .collect(),
            rows: self
                .rows
                .into_iter()
                .flatten()
                .take_while(|row| row.test.index <= last)
                .collect(),
        }
    }
}

/// A warning that names the tests which wrote over the coverage map, if any did.
pub fn map_warning<'a>(matrices: impl Iterator<Item = &'a Matrix>) -> Option<String> {
    let rows = matrices.flat_map(|matrix| &matrix.rows);
    let names: BTreeSet<&str> = rows
        .filter(|row| row.test.wrote_over_map)
        .map(|row| &*row.test.name)
        .collect();

    let names = text::some_of(&Vec::from_iter(names), 20);
    (!names.is_empty())
        .then(|| format!("{names} wrote over the coverage map; only probes that ran are counted"))
}
