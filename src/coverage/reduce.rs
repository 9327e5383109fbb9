//! Chooses few tests that cover what all do. Each function takes the goals of each test and
//! returns the indices of those to keep, in ascending order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::GoalSet;

/// TestCov's `BY_ORDER`: keeps each test that adds a goal to those before it.
pub fn by_order(tests: &[GoalSet]) -> Vec<usize> {
    let mut covered = GoalSet::default();
    (0..tests.len())
        .filter(|&test| covered.add(&tests[test]) > 0)
        .collect()
}

/// TestCov's `DIFF`: starts with the largest test, then goes once through `lines` of goals, each
/// time taking the test that adds most overall among those that add something on that line.
pub fn diff(tests: &[GoalSet], lines: &[Vec<usize>]) -> Vec<usize> {
    let (mut covered, mut chosen) = (GoalSet::default(), Vec::new());
    let mut reachable = GoalSet::default();
    tests.iter().for_each(|test| _ = reachable.add(test));
    let mut take_best = |covered: &mut GoalSet, eligible: &dyn Fn(&GoalSet) -> bool| {
        let candidates = (0..tests.len()).filter(|&test| eligible(&tests[test]));
        if let Some(best) = candidates.min_by_key(|&test| Reverse(tests[test].gain_over(covered))) {
            covered.add(&tests[best]);
            chosen.push(best);
        }
    };
    take_best(&mut covered, &|_| true);
    for line in lines {
        // TestCov takes one test for each line, and so loses goals where a line has several.
        loop {
            let open: Vec<usize> = line
                .iter()
                .copied()
                .filter(|&goal| reachable.contains(goal) && !covered.contains(goal))
                .collect();
            if open.is_empty() {
                break;
            }
            take_best(&mut covered, &|test| {
                open.iter().any(|&goal| test.contains(goal))
            });
        }
    }
    chosen.sort_unstable();
    chosen
}

/// A greedy cover, from which every test that the others make redundant is then removed.
pub fn greedy(tests: &[GoalSet]) -> Vec<usize> {
    // A gain only ever falls, so a stale one is an upper bound and most are never computed again.
    let mut queue: BinaryHeap<_> = tests
        .iter()
        .enumerate()
        .map(|(test, goals)| (goals.len(), Reverse(test)))
        .collect();
    let (mut covered, mut chosen) = (GoalSet::default(), Vec::new());
    while let Some((bound, Reverse(test))) = queue.pop() {
        match tests[test].gain_over(&covered) {
            0 => {}
            gain if gain < bound => queue.push((gain, Reverse(test))),
            _ => {
                covered.add(&tests[test]);
                chosen.push(test);
            }
        }
    }
    let mut hits = vec![0u32; covered.iter().last().map_or(0, |last| last + 1)];
    chosen
        .iter()
        .flat_map(|&test| tests[test].iter())
        .for_each(|goal| hits[goal] += 1);
    chosen.retain(|&test| {
        let needed = tests[test].iter().any(|goal| hits[goal] == 1);
        if !needed {
            tests[test].iter().for_each(|goal| hits[goal] -= 1);
        }
        needed
    });
    chosen.sort_unstable();
    chosen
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
