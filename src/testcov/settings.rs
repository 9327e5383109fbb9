//! What TestCov's flags ask for.

use std::path::{Path, PathBuf};

use clap::ValueEnum;

use crate::engine::Options;
use crate::task::DataModel;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Reduction {
    None,
    ByOrder,
    Diff,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum ResultsFormat {
    Json,
    Csv,
}

pub struct Settings<'a> {
    pub program: &'a Path,
    pub model: Option<DataModel>,
    pub suite: &'a Path,
    /// Each `--goal`. As in TestCov, the last one counts.
    pub goals: &'a [PathBuf],
    pub options: Options,
    pub verbose: bool,
    /// The folder for all files.
    pub output: &'a Path,
    pub results_format: ResultsFormat,
    pub reduction: Reduction,
    /// The reduced suite, within `output`.
    pub reduction_output: &'a Path,
    /// Report what each test covers, and not only the running total.
    pub individual_coverage: bool,
    /// Report the CPU time and the memory of each test.
    pub resources: bool,
    pub plots: bool,
    pub info_files: bool,
}
