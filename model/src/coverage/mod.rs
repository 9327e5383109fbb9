//! The coverage matrix, and what is computed from it alone: scores, reductions and the frontier.

pub mod alignment;
mod ending;
mod frames;
pub mod frontier;
mod goal_set;
mod grouping;
mod matrix;
mod place;
mod proved;
pub mod reduce;
mod rules;
mod running;
mod scoring;
mod sharing;

pub use ending::Ending;
pub use frames::Frames;
pub use goal_set::GoalSet;
pub use grouping::{PlaceGroup, by_place};
pub use matrix::{Matrix, MatrixGoal, Row, Step, TestResult};
pub use place::Place;
pub use proved::Proved;
pub use rules::Rules;
pub use running::RunningCoverage;
pub use scoring::{Score, Scoring};
pub use sharing::{Projection, SetTable};
