//! What TestCov's flags ask for.

use std::path::{Path, PathBuf};

use model::task::DataModel;
use strum::{Display, EnumMessage, VariantArray};

use crate::engine::Options;
use crate::passes::reduction::Reduction;

/// The format of the table of results.
#[derive(Clone, Copy, Default, PartialEq, Eq, Display, EnumMessage, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum ResultsFormat {
    /// results.json
    #[default]
    Json,
    /// results.csv
    Csv,
}

/// Validates a suite as TestCov does: with its log on standard error, and with its files.
#[derive(bon::Builder)]
pub struct Testcov<'a> {
    pub(super) program: &'a Path,
    pub(super) model: Option<DataModel>,
    pub(super) suite: &'a Path,
    /// Names of criteria or property files, of which the last counts. By default, the options' criterion.
    #[builder(default)]
    pub(super) goals: &'a [PathBuf],
    #[builder(default)]
    pub(super) options: Options,
    #[builder(default)]
    pub(super) verbose: bool,
    /// The shell command that asks for this run, which the log gives for repeating it.
    pub(super) command_line: Option<String>,
    /// The folder for all files.
    pub(super) output: &'a Path,
    #[builder(default)]
    pub(super) results_format: ResultsFormat,
    /// Without it, no reduced suite is written.
    pub(super) reduction: Option<Reduction>,
    /// The reduced suite, within `output`.
    #[builder(default = Path::new("reduced-suite.zip"))]
    pub(super) reduction_output: &'a Path,
    /// Report what each test covers, and not only the running total.
    #[builder(default = true)]
    pub(super) individual_coverage: bool,
    /// Report the CPU time and the memory of each test.
    #[builder(default = true)]
    pub(super) resources: bool,
    #[builder(default = true)]
    pub(super) plots: bool,
    #[builder(default = true)]
    pub(super) info_files: bool,
}
