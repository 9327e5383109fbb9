//! Which tests count, and how a score is stated.

use std::cmp::Ordering;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumMessage, VariantArray};

use super::Ending;
use crate::support::text::count;

/// The rule that says which tests count.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Default,
    Serialize,
    JsonSchema,
    Deserialize,
    EnumMessage,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "kebab-case")]
pub enum Scoring {
    /// Every goal that any test reached
    #[default]
    Reached,
    /// Only tests that end in a way in which TestCov keeps their coverage
    Testcov,
}

impl Scoring {
    /// Whether the goals of a test with this ending count.
    pub fn counts(self, ending: Ending) -> bool {
        use Ending::*;
        self == Scoring::Reached
            || matches!(
                ending,
                Returned | Exited | InputsExhausted | UnreadableValue | Aborted | ErrorReached
            )
    }
}

impl fmt::Display for Scoring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How many goals are covered, and how many there are.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, JsonSchema, Deserialize)]
pub struct Score {
    /// The goals that count as covered.
    pub covered: usize,
    /// The goals that the compiler kept.
    pub total: usize,
    /// The percentage, not rounded. A program without goals is fully covered by any test that
    /// counts.
    pub percent: f64,
}

impl Score {
    /// Whether it is at least `percent`. A figure that is printed as the threshold meets it, but only
    /// full coverage meets 100.
    pub fn meets(self, percent: f64) -> bool {
        let printed = self.rounded().parse().unwrap_or(0.0f64).min(99.99);
        self.percent >= percent || self.covered < self.total && printed >= percent
    }

    /// Returns the score of tests of which at least one counts.
    pub fn new(covered: usize, total: usize) -> Score {
        let percent = match total {
            0 => 100.0,
            _ => covered as f64 / total as f64 * 100.0,
        };

        Score {
            covered,
            total,
            percent,
        }
    }

    /// Returns the score when no test counts. It is 0% even for a program without goals.
    pub fn zero(total: usize) -> Score {
        Score {
            total,
            ..Score::default()
        }
    }

    /// Whether no further test could raise the score.
    pub fn is_full(&self) -> bool {
        self.covered == self.total && self.percent > 0.0
    }

    pub fn compare(&self, other: &Score) -> Ordering {
        self.percent.total_cmp(&other.percent)
    }

    /// Returns the percentage as TestCov prints it: with two decimals, or one if the second is 0.
    pub fn rounded(&self) -> String {
        let text = format!("{:.2}", self.percent);
        text.strip_suffix('0').map_or(text.clone(), str::to_owned)
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let goals = count(self.total, "goal");
        write!(f, "{}% ({} of {goals})", self.rounded(), self.covered)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentages_round_as_in_testcov() {
        for (covered, total, expected) in [
            (1, 2, "50.0"),
            (1, 8, "12.5"),
            (2, 3, "66.67"),
            (1, 32, "3.12"),
            (3, 32, "9.38"),
            (0, 7, "0.0"),
            (7, 7, "100.0"),
        ] {
            assert_eq!(Score::new(covered, total).rounded(), expected);
        }
    }

    #[test]
    fn rounding_does_not_make_coverage_full() {
        assert!(!Score::new(29_999, 30_000).is_full());
        assert!(Score::new(0, 0).is_full());
        assert!(!Score::zero(0).is_full());
    }
}
