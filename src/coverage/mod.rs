//! The coverage matrix, and what is computed from it alone: scores, reductions and the frontier.

pub mod frontier;
mod goal_set;
mod matrix;
pub mod reduce;
mod rules;
mod scoring;
mod sharing;

pub use goal_set::GoalSet;
pub use matrix::{Matrix, MatrixGoal, Row, Step, TestResult};
pub use rules::Rules;
pub use scoring::{Score, Scoring};
pub use sharing::{Baseline, SetTable};
