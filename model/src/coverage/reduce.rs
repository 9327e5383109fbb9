//! Chooses few tests that cover what all do. Each public function takes the goals of each test and
//! returns the indices of those to keep, in ascending order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::goal_set::GoalSet;

/// Keeps each test that adds a goal to those before it. This is TestCov's `BY_ORDER`.
pub fn by_order(tests: &[GoalSet]) -> Vec<usize> {
    let mut selection = Cover::new(tests);
    for test in 0..tests.len() {
        if selection.gain(test) > 0 {
            selection.take(test);
        }
    }
    selection.into_sorted()
}

/// Starts with the largest test, then goes once through `lines` of goals, each time taking the test
/// that adds most overall among those that add something on that line. This is TestCov's `DIFF`.
pub fn diff(tests: &[GoalSet], lines: &[Vec<usize>]) -> Vec<usize> {
    let mut reachable = GoalSet::default();
    for goals in tests {
        reachable.add(goals);
    }

    let mut selection = Cover::new(tests);
    selection.take_best(|_| true);

    for line in lines {
        // TestCov takes one test for each line, and so loses goals where a line has several.
        let mut missing = line.clone();
        loop {
            missing.retain(|&goal| reachable.contains(goal) && !selection.covered.contains(goal));
            if missing.is_empty() {
                break;
            }
            selection.take_best(|goals| missing.iter().any(|&goal| goals.contains(goal)));
        }
    }
    selection.into_sorted()
}

/// Finds a greedy cover, and removes from it every test that the others make redundant.
pub fn greedy(tests: &[GoalSet]) -> Vec<usize> {
    // A gain only ever falls, so a stale one is an upper bound and most are never computed again.
    let mut queue: BinaryHeap<_> = (0..tests.len())
        .map(|test| (tests[test].len(), Reverse(test)))
        .collect();

    let mut selection = Cover::new(tests);
    while let Some((bound, Reverse(test))) = queue.pop() {
        match selection.gain(test) {
            0 => {}
            gain if gain < bound => queue.push((gain, Reverse(test))),
            _ => selection.take(test),
        }
    }

    selection.drop_redundant();
    selection.into_sorted()
}

/// The tests that have been chosen so far, and what they cover.
struct Cover<'a> {
    tests: &'a [GoalSet],
    chosen: Vec<usize>,
    covered: GoalSet,
}

impl Cover<'_> {
    fn new(tests: &[GoalSet]) -> Cover<'_> {
        Cover {
            tests,
            chosen: Vec::new(),
            covered: GoalSet::default(),
        }
    }

    fn gain(&self, test: usize) -> usize {
        self.tests[test].gain_over(&self.covered)
    }

    fn take(&mut self, test: usize) {
        self.covered.add(&self.tests[test]);
        self.chosen.push(test);
    }

    /// Takes the first of the eligible tests that add most.
    fn take_best(&mut self, is_eligible: impl Fn(&GoalSet) -> bool) {
        let eligible = (0..self.tests.len()).filter(|&test| is_eligible(&self.tests[test]));
        if let Some(best) = eligible.min_by_key(|&test| Reverse(self.gain(test))) {
            self.take(best);
        }
    }

    /// Drops each test whose goals the remaining ones cover too, in the order of choice.
    fn drop_redundant(&mut self) {
        let goals = self.covered.iter().last().map_or(0, |last| last + 1);
        let mut hits = vec![0u32; goals];
        for goal in self.chosen.iter().flat_map(|&test| self.tests[test].iter()) {
            hits[goal] += 1;
        }

        for test in std::mem::take(&mut self.chosen) {
            if self.tests[test].iter().any(|goal| hits[goal] == 1) {
                self.chosen.push(test);
                continue;
            }
            for goal in self.tests[test].iter() {
                hits[goal] -= 1;
            }
        }
    }

    fn into_sorted(mut self) -> Vec<usize> {
        self.chosen.sort_unstable();
        self.chosen
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn sets(lists: &[&[usize]]) -> Vec<GoalSet> {
        lists
            .iter()
            .map(|list| list.iter().copied().collect())
            .collect()
    }

    fn union(tests: &[GoalSet], chosen: impl IntoIterator<Item = usize>) -> GoalSet {
        chosen
            .into_iter()
            .flat_map(|test| tests[test].iter())
            .collect()
    }

    #[test]
    fn the_strategies_differ() {
        let tests = sets(&[&[0], &[1, 2, 3, 4], &[0, 1, 2], &[3, 4, 5]]);
        let lines: Vec<Vec<usize>> = (0..6).map(|goal| vec![goal]).collect();
        assert_eq!(by_order(&tests), [0, 1, 3]);
        assert_eq!(diff(&tests, &lines), [0, 1, 3]);
        let tests = sets(&[&[1, 2, 3, 4], &[0, 1, 2], &[3, 4, 5]]);
        assert_eq!(diff(&tests, &lines), [0, 1, 2]);
        assert_eq!(greedy(&tests), [1, 2]);
        let tests = sets(&[&[0], &[0, 1]]);
        assert_eq!(
            (by_order(&tests), diff(&tests, &lines)),
            (vec![0, 1], vec![1])
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_strategy_loses_a_goal(lists in prop::collection::vec(prop::collection::vec(0..24usize, 0..8), 0..20)) {
            let tests: Vec<GoalSet> = lists.into_iter().map(|list| list.into_iter().collect()).collect();
            let lines: Vec<Vec<usize>> = (0..6).map(|line| (4 * line..4 * line + 4).collect()).collect();
            let all = union(&tests, 0..tests.len());
            for chosen in [by_order(&tests), diff(&tests, &lines), greedy(&tests)] {
                prop_assert_eq!(&union(&tests, chosen), &all);
            }
            let chosen = greedy(&tests);
            for &left_out in &chosen {
                prop_assert_ne!(&union(&tests, chosen.iter().copied().filter(|&test| test != left_out)), &all);
            }
        }
    }
}
