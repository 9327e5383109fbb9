//! Validates Test-Comp test suites: replays each test against a C program in a sandbox, and reports
//! the coverage or whether the error function was reached.
//!
//! ```
//! use suitecov::{Options, Suite, Task, Verdict, validate};
//!
//! let task = Task::load("sv-samples/loops/collatz.yml", None)?;
//! let suite = Suite::open("sv-samples/suites/coverage-branches/collatz.yml/test-suite")?;
//! let report = validate(&task, &suite, &Options::default())?;
//! assert_eq!(report.verdict, Verdict::Done);
//! println!("{}", report.coverage.score);
//! # Ok::<(), suitecov::Error>(())
//! ```
#![warn(missing_docs)]

mod attainable;
mod batch;
mod build;
mod check;
#[doc(hidden)]
pub mod cli;
mod cond;
mod coverage;
mod diagnose;
mod engine;
mod generate;
mod mutation;
mod new_suite;
mod output;
mod prioritize;
mod process;
mod protocol;
mod reduction;
mod replay;
mod report;
mod sandbox;
mod serve;
mod suite;
mod support;
mod task;
mod testcov;
mod validation;
mod witness;

pub use build::Backend;
pub use coverage::{GoalSet, Matrix, MatrixGoal, Place, Row, Rules, Score, Scoring, TestResult};
pub use engine::Options;
pub use instrument::{Criterion, Goal, GoalKind, Position};
pub use replay::{Ending, Limits};
pub use report::{Attainable, BackendResult, Coverage, Prover, Report, Status, Stopped, Verdict};
pub use sandbox::Isolation;
pub use suite::Suite;
pub use support::error::{Error, Result};
pub use task::{DataModel, Task};
pub use validation::validate;

/// Entry points for the fuzz targets, which are a crate of their own.
#[cfg(fuzzing)]
pub mod fuzzing;
