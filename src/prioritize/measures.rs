//! How early an order shows faults, by the measures of the SBFT competition.

use serde::Serialize;

use crate::coverage::GoalSet;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Measures {
    pub apfd: f64,
    /// The competition's, which can exceed 1.
    pub apfd_c: f64,
    pub time_to_first_fault: f64,
    pub time_to_last_fault: f64,
}

/// From the cost and the faults of each test, in order. Without faults the measures are undefined.
pub fn of<'a>(order: impl IntoIterator<Item = (f64, &'a GoalSet)>) -> Option<Measures> {
    let (mut shown, mut tests, mut cost) = (GoalSet::default(), 0.0, 0.0);
    let (mut ranks, mut costs, mut first, mut last) = (0.0, 0.0, None, 0.0);
    for (own, faults) in order {
        (tests, cost) = (tests + 1.0, cost + own);
        let new = shown.add(faults) as f64;
        (ranks, costs) = (ranks + new * tests, costs + new * cost);
        if new > 0.0 {
            (first, last) = (first.or(Some(cost)), cost);
        }
    }
    let faults = shown.len() as f64;
    Some(Measures {
        apfd: 1.0 - ranks / (tests * faults) + 1.0 / (2.0 * tests),
        apfd_c: 1.0 - costs / (cost * faults) + 1.0 / (2.0 * faults),
        time_to_first_fault: first?,
        time_to_last_fault: last,
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Statistics {
    pub min: f64,
    pub mean: f64,
    pub max: f64,
    /// Of the values themselves, so it is 0 for a single one.
    pub std: f64,
}

impl Statistics {
    pub fn of(values: impl Iterator<Item = f64> + Clone) -> Option<Statistics> {
        let count = values.clone().count() as f64;
        let mean = values.clone().sum::<f64>() / count;
        let variance = values
            .clone()
            .map(|value| (value - mean).powi(2))
            .sum::<f64>()
            / count;
        Some(Statistics {
            min: values.clone().reduce(f64::min)?,
            mean,
            max: values.reduce(f64::max)?,
            std: variance.sqrt(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn measures(tests: &[(f64, &[usize])]) -> Option<Measures> {
        let sets: Vec<GoalSet> = tests
            .iter()
            .map(|(_, faults)| faults.iter().copied().collect())
            .collect();
        of(tests.iter().map(|(cost, _)| *cost).zip(&sets))
    }

    #[test]
    fn the_competitions_example_has_its_values() {
        let found = measures(&[
            (1.0, &[]),
            (2.0, &[0]),
            (3.0, &[]),
            (4.0, &[1]),
            (10.0, &[]),
        ])
        .unwrap();
        assert!(
            (found.apfd - 0.5).abs() < 1e-12 && (found.apfd_c - 0.925).abs() < 1e-12,
            "{found:?}"
        );
        assert_eq!(
            (found.time_to_first_fault, found.time_to_last_fault),
            (3.0, 10.0)
        );
    }

    #[test]
    fn a_fault_counts_once_and_none_is_undefined() {
        let found = measures(&[(1.0, &[0]), (3.0, &[0])]).unwrap();
        assert_eq!(
            (found.apfd, found.apfd_c, found.time_to_last_fault),
            (0.75, 1.25, 1.0)
        );
        assert_eq!(measures(&[(1.0, &[])]), None);
    }

    #[test]
    fn statistics_are_those_of_the_values() {
        assert_eq!(
            Statistics::of([1.0, 5.0].into_iter()),
            Some(Statistics {
                min: 1.0,
                mean: 3.0,
                max: 5.0,
                std: 2.0
            })
        );
        assert_eq!(Statistics::of([].into_iter()), None);
    }
}
