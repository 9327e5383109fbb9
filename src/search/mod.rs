//! The generator: a search for tests that cover the open goals.
//!
//! The `guided` search runs what `breeding` proposes on a build that reports branch distances, and the
//! `population` keeps the best. A `repair` mends the conditions that a change has broken.
//! On a large program the search takes `turns` with the `walk`, which needs no distances.
//! Random tests from `sampling` get a share too.
//! Only the ordinary build says what a test covers, and the `archive` keeps those tests.
//! Each thread does all this as an `island`, within the `schedule`.
//!
//! `explaining` starts this search from the `nearest` tests of a suite, which the `gauge` finds.

mod archive;
mod breeding;
pub mod dictionary;
mod doubts;
mod explaining;
mod exploration;
mod gauge;
mod genes;
pub mod goal_probes;
mod guided;
mod guided_run;
mod influences;
mod island;
mod islands;
mod minimising;
pub mod model_checking;
mod nearest;
pub mod new_suite;
mod patching;
mod population;
mod repair;
mod sampling;
pub mod schedule;
pub mod shrinking;
pub mod spelling;
mod turns;
mod variation;
mod walk;

pub use archive::Archive;
pub use explaining::{DEFAULT_EXPLAIN_TIME, explain};
pub use exploration::Exploration;
pub use gauge::{Distance, Gauge};
pub use guided::Strategy;
pub use islands::{Islands, Watcher};
