//! The measures of the SBFT competition, and their statistics.

use model::coverage::GoalSet;
use serde::Serialize;
use strum::{Display, VariantArray};

/// A figure by which strategies are compared. Tables and JSON have these names, in this order.
#[derive(Debug, Clone, Copy, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Measure {
    Apfd,
    ApfdC,
    TimeToFirstFault,
    TimeToLastFault,
    InitialisationTime,
    PrioritisationTime,
}

impl Measure {
    /// Whether the measure is in seconds. The others are ratios.
    pub fn is_time(self) -> bool {
        !matches!(self, Measure::Apfd | Measure::ApfdC)
    }
}

/// How early one order of tests shows its faults.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Detection {
    /// The average percentage of faults detected, from 0 to 1.
    pub apfd: f64,
    /// APFD with each test weighed by its cost. By the competition's formula, it can exceed 1.
    pub apfd_c: f64,
    pub time_to_first_fault: f64,
    pub time_to_last_fault: f64,
}

impl Detection {
    /// Takes the cost and the faults of each test, in order. Without a fault the measures are
    /// undefined.
    pub fn of<'a>(order: impl IntoIterator<Item = (f64, &'a GoalSet)>) -> Option<Detection> {
        let mut detected = GoalSet::default();
        let mut tests = 0.0;
        let mut time = 0.0;
        // For each fault, these sums have the position and the end of the first test that shows it.
        let mut sum_of_positions = 0.0;
        let mut sum_of_times = 0.0;
        let mut detection_times = Vec::new();

        for (cost, faults) in order {
            tests += 1.0;
            time += cost;

            let new_faults = detected.add(faults) as f64;
            if new_faults > 0.0 {
                sum_of_positions += new_faults * tests;
                sum_of_times += new_faults * time;
                detection_times.push(time);
            }
        }

        let faults = detected.len() as f64;
        Some(Detection {
            apfd: 1.0 - sum_of_positions / (tests * faults) + 1.0 / (2.0 * tests),
            apfd_c: 1.0 - sum_of_times / (time * faults) + 1.0 / (2.0 * faults),
            time_to_first_fault: *detection_times.first()?,
            time_to_last_fault: *detection_times.last()?,
        })
    }
}

/// A summary of the values that a measure took.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Statistics {
    pub min: f64,
    pub mean: f64,
    pub max: f64,
    /// The population standard deviation, which is 0 for a single value.
    pub std: f64,
}

impl Statistics {
    /// Returns `None` if there are no values.
    pub fn of(values: &[f64]) -> Option<Statistics> {
        let min = values.iter().copied().reduce(f64::min)?;
        let max = values.iter().copied().reduce(f64::max)?;

        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares = values.iter().map(|value| (value - mean).powi(2));
        let std = (squares.sum::<f64>() / count).sqrt();

        Some(Statistics {
            min,
            mean,
            max,
            std,
        })
    }

    /// The minimum, mean, maximum and standard deviation, in the order of the tables' columns.
    pub fn columns(self) -> [f64; 4] {
        [self.min, self.mean, self.max, self.std]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn measures(tests: &[(f64, &[usize])]) -> Option<Detection> {
        let sets: Vec<GoalSet> = tests
            .iter()
            .map(|(_, faults)| faults.iter().copied().collect())
            .collect();
        Detection::of(tests.iter().map(|(cost, _)| *cost).zip(&sets))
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
            Statistics::of(&[1.0, 5.0]),
            Some(Statistics {
                min: 1.0,
                mean: 3.0,
                max: 5.0,
                std: 2.0
            })
        );
        assert_eq!(Statistics::of(&[]), None);
    }
}
