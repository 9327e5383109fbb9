//! The coverage matrix, and what is computed from it alone: scores, reductions and the frontier.

pub mod alignment;
pub mod frontier;
mod goal_set;
mod grouping;
mod matrix;
mod place;
pub mod reduce;
mod rules;
mod scoring;
mod sharing;

pub use goal_set::GoalSet;
pub use grouping::{PlaceGroup, by_place};
pub use matrix::{Matrix, MatrixGoal, Row, Step, TestResult};
pub use place::Place;
pub use rules::Rules;
pub use scoring::{Score, Scoring};
pub use sharing::{Baseline, SetTable};
