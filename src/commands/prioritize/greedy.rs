//! The greedy order: the next test is always the one that adds the most goals for its cost.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use model::coverage::GoalSet;

use super::candidate::{Candidate, LEAST_COST};

/// The number of comparisons of goal sets after which no further round begins. By then each goal has
/// been covered many times over, and a finer order of the rest would cost more than it gives.
const MAX_COMPARISONS: usize = 400_000;

/// What a test costs.
#[derive(Clone, Copy)]
pub enum TestCost {
    Equal,
    CpuTime,
}

impl TestCost {
    fn of(self, test: &Candidate) -> f64 {
        match self {
            TestCost::Equal => 1.0,
            TestCost::CpuTime => test.cost.max(LEAST_COST),
        }
    }
}

/// New goals for each unit of cost. It holds the bits of a double, which is never negative, as those
/// are in the same order as the values and can be the key of a heap.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Merit(u64);

impl Merit {
    const ZERO: Merit = Merit(0);

    fn new(new_goals: usize, cost: f64) -> Merit {
        Merit((new_goals as f64 / cost).to_bits())
    }
}

/// A test in the heap of a round. The order of the fields is the order in which ties are broken.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Queued {
    /// The test's value when it was last computed. Values only fall, so this is an upper bound.
    bound: Merit,
    full_value: Merit,
    test: Reverse<usize>,
}

/// Orders the tests with the given indices. When no test adds a goal, a new round starts with
/// nothing covered.
pub fn order(tests: &[&Candidate], indices: Vec<usize>, cost: TestCost) -> Vec<usize> {
    let full_value = |test: &&Candidate| Merit::new(test.goals.len(), cost.of(test));
    let mut greedy = Greedy {
        tests,
        cost,
        full_values: tests.iter().map(full_value).collect(),
        comparisons: 0,
        order: Vec::with_capacity(indices.len()),
    };

    for tier in tiers(tests, indices, cost) {
        greedy.append_tier(tier);
    }
    greedy.order
}

/// Splits tests so that the n-th tier has the n-th cheapest test of each distinct set of goals.
///
/// A test with the very goals of an earlier one thus waits until every other set of goals has had as
/// many turns. Otherwise the tests that stop early, at a boundary, would always come last.
fn tiers(tests: &[&Candidate], mut indices: Vec<usize>, cost: TestCost) -> Vec<Vec<usize>> {
    indices.sort_by(|&one, &other| cost.of(tests[one]).total_cmp(&cost.of(tests[other])));

    let mut tiers: Vec<Vec<usize>> = Vec::new();
    let mut times_seen: HashMap<&GoalSet, usize> = HashMap::new();
    for test in indices {
        let tier = times_seen.entry(&tests[test].goals).or_default();
        if *tier == tiers.len() {
            tiers.push(Vec::new());
        }
        tiers[*tier].push(test);
        *tier += 1;
    }
    tiers
}

/// An order that is being built.
struct Greedy<'a> {
    tests: &'a [&'a Candidate],
    cost: TestCost,
    /// The value of each test when nothing is covered.
    full_values: Vec<Merit>,
    comparisons: usize,
    order: Vec<usize>,
}

impl Greedy<'_> {
    /// Appends all tests of a tier: in rounds while that pays, and the rest by their full value.
    fn append_tier(&mut self, mut left: Vec<usize>) {
        while self.comparisons < MAX_COMPARISONS
            && left
                .iter()
                .any(|&test| self.full_values[test] > Merit::ZERO)
        {
            left = self.append_round(left);
        }

        left.sort_by_key(|&test| (Reverse(self.full_values[test]), test));
        self.order.extend(left);
    }

    /// Appends tests until none adds a goal, and returns the others.
    fn append_round(&mut self, tests: Vec<usize>) -> Vec<usize> {
        let queued = |test: usize| Queued {
            bound: self.full_values[test],
            full_value: self.full_values[test],
            test: Reverse(test),
        };
        let mut heap: BinaryHeap<Queued> = tests.into_iter().map(queued).collect();

        let mut covered = GoalSet::default();
        let mut left = Vec::new();
        while let Some(mut best) = heap.pop() {
            let Reverse(index) = best.test;
            let test = self.tests[index];
            let value = Merit::new(test.goals.gain_over(&covered), self.cost.of(test));
            self.comparisons += 1;

            if value == Merit::ZERO {
                left.push(index);
            } else if value < best.bound {
                best.bound = value;
                heap.push(best);
            } else {
                covered.add(&test.goals);
                self.order.push(index);
            }
        }
        left
    }
}
