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
//!
//! Each command of `suitecov` is a [`Request`] in [`commands`]. It runs in a [`Context`], through
//! which it can be watched and cancelled, and its [`Outcome`] serialises to what `--json` prints.
//!
//! ```
//! use suitecov::commands::Run;
//! use suitecov::{Context, Request, Suite, Task};
//!
//! let source = "int __VERIFIER_nondet_int(void); int main(void) { return __VERIFIER_nondet_int() ? 1 : 2; }";
//! let suite = Suite::from_tests([["0"], ["5"]])?;
//! let request = Run::builder().task(Task::from_source("p.c", source, None)).suite(&suite).build();
//! assert_eq!(request.run(&Context::default())?.report.coverage.score.covered, 2);
//! # Ok::<(), suitecov::Error>(())
//! ```
#![warn(missing_docs)]
#![forbid(unsafe_code)]

mod build;
#[doc(hidden)]
pub mod cli;
pub mod commands;
mod engine;
mod output;
mod passes;
mod prove;
mod replay;
mod report;
mod search;

pub use commands::{Outcome, Request, validate};
pub use engine::Options;
pub use instrument::{Criterion, Goal, GoalKind, Position};
pub use model::backend::Backend;
pub use model::cause::Cause;
pub use model::context::{Context, Observer, Progress};
pub use model::coverage::{
    Ending, GoalSet, Matrix, MatrixGoal, Place, Row, Rules, Score, Scoring, TestResult,
};
pub use model::diagnostic::{Code, Diagnostic, Severity};
pub use model::error::{Error, InputError, Result};
pub use model::isolation::Isolation;
pub use model::limits::Limits;
pub use model::report::{
    Attainable, BackendResult, Coverage, Prover, Report, Status, Stopped, Verdict,
};
pub use model::suite::Suite;
pub use model::task::{DataModel, Task};
pub use report::Format;

/// The JSON schemas of a report and of the protocol of `serve`, each with the name of its file.
pub fn schemas() -> [(&'static str, serde_json::Value); 2] {
    [
        ("report.schema.json", model::report::json::schema().into()),
        ("serve.schema.json", commands::serve::schema().into()),
    ]
}

/// Entry points for the fuzz targets, which are a crate of their own.
#[cfg(fuzzing)]
pub mod fuzzing;
