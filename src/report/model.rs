//! The report: everything that a validation found, in the form in which it is stored.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::build::Backend;
use crate::build::link::Undefined;
use crate::coverage::{Matrix, Rules, Score, Scoring};
use crate::replay::Limits;
use crate::sandbox::Isolation;
use crate::suite::Skipped;
use crate::task::DataModel;

/// The version of the format of `report.json` and of everything that `--json` prints.
pub const SCHEMA: u32 = 1;

/// The answer to a validation, in TestCov's words.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    /// Coverage was measured.
    Done,
    /// A test reached the function of a call goal.
    True,
    /// None did.
    Unknown,
    /// No backend could measure anything.
    Error,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The best score of any single backend.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Coverage {
    /// The score.
    #[serde(flatten)]
    pub score: Score,
    /// The first backend that has it.
    pub backend: Option<Backend>,
}

/// What became of a backend.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// It built the program and ran the tests.
    Measured,
    /// Formatting gave the same tokens, so it has its unformatted twin's result.
    Reused,
    /// It is not installed.
    Skipped,
    /// It could not build or start the program.
    Failed,
}

/// One backend's result.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BackendResult {
    /// Which backend.
    pub name: Backend,
    /// What became of it.
    pub status: Status,
    /// Why it was skipped or failed.
    pub message: Option<String>,
    /// Its score; all zero unless it was measured or reused.
    #[serde(flatten)]
    pub score: Score,
    /// Some test entered the error function.
    pub error_hit: bool,
    /// The number of tests that it ran.
    pub tests_run: usize,
    /// How the compiler names itself.
    pub compiler: Option<String>,
    /// The executable came from the build cache.
    pub cached: bool,
    pub(crate) undefined: Vec<Undefined>,
    /// Present if it was measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matrix: Option<Arc<Matrix>>,
}

/// Why not every test ran to its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stopped {
    /// Every goal was covered.
    FullCoverage,
    /// The error was hit.
    ErrorHit,
    /// The time budget ran out.
    Budget,
    /// SIGINT or SIGTERM came.
    Signal,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ProgramInfo {
    pub path: String,
    pub sha256: String,
    pub data_model: DataModel,
    /// The user's text, so that a stored report can be rendered alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Arc<str>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SuiteInfo {
    pub path: String,
    pub tests: usize,
    pub skipped: Vec<Skipped>,
}

/// Where two backends first behave differently.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Disagreement {
    pub backends: [Backend; 2],
    pub test: String,
    /// From 1: the first input that they read differently, or the last that both had read.
    pub input: Option<usize>,
    pub description: String,
}

/// A test whose result cannot be trusted.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Suspect {
    pub test: String,
    pub reason: String,
}

/// The result of validating one suite against one task.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of the format.
    pub schema: u32,
    /// The version of suitecov that wrote it.
    pub version: String,
    /// The answer.
    pub verdict: Verdict,
    /// `branches`, `conditions`, `statements` or `error`.
    pub goal: String,
    /// The function whose entry counts as the error.
    pub error_function: String,
    /// The rule behind every score in the report.
    pub scoring: Scoring,
    /// The rules that were asked for, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rules: Option<Rules>,
    /// The best score.
    pub coverage: Coverage,
    pub(crate) program: ProgramInfo,
    pub(crate) suite: SuiteInfo,
    /// What each test was allowed.
    pub limits: Limits,
    /// The sandbox that the tests ran in; `None` if none ran.
    pub isolation: Option<Isolation>,
    /// Address randomisation could not be turned off.
    pub address_randomisation: bool,
    /// Why not every test ran to its end.
    pub stopped: Option<Stopped>,
    /// What the user should know about the program, the suite or the machine.
    pub warnings: Vec<String>,
    pub(crate) disagreement: Option<Disagreement>,
    /// Present if `--check-flaky` was given.
    pub(crate) flaky: Option<Vec<Suspect>>,
    /// Present if `--sanitize` was given.
    pub(crate) undefined_behaviour: Option<Vec<Suspect>>,
    /// Present after a mutation analysis.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) mutants: Option<super::mutants::Mutants>,
    /// One result for each backend that was asked for.
    pub backends: Vec<BackendResult>,
}

impl Report {
    /// The matrix of a backend, or of the twin whose result it has.
    pub fn matrix_of(&self, backend: Backend) -> Option<&Matrix> {
        let result = |name| self.backends.iter().find(|result| result.name == name);
        let own = result(backend)?;
        if own.status == Status::Reused {
            result(backend.plain())?
        } else {
            own
        }
        .matrix
        .as_deref()
    }

    /// The matrix of the best backend.
    pub fn matrix(&self) -> Option<&Matrix> {
        self.matrix_of(self.coverage.backend?)
    }

    /// Takes rows out of every matrix. The scores stay as they were.
    pub(crate) fn retain_rows(&mut self, keep: impl Fn(&crate::coverage::Row) -> bool) {
        let matrices = self
            .backends
            .iter_mut()
            .filter_map(|backend| backend.matrix.as_mut());
        matrices.for_each(|matrix| Arc::make_mut(matrix).rows.retain(&keep));
    }

    /// For each goal of the best backend, the number of tests that cover it.
    pub(crate) fn hits(&self) -> Vec<usize> {
        self.matrix()
            .map(|matrix| matrix.hits(self.scoring))
            .unwrap_or_default()
    }

    pub(crate) fn is_call(&self) -> bool {
        self.goal == "error"
    }

    /// The backends that have a matrix of their own.
    pub(crate) fn measured(&self) -> impl Iterator<Item = (Backend, &Matrix)> {
        self.backends
            .iter()
            .filter_map(|result| Some((result.name, result.matrix.as_deref()?)))
    }

    /// The result in one sentence.
    pub(crate) fn headline(&self) -> String {
        let function = &self.error_function;
        let Some(backend) = self.coverage.backend else {
            return "No backend could measure the suite".to_owned();
        };
        match (self.verdict, self.matrix().and_then(Matrix::error_test)) {
            (Verdict::True, Some(test)) => {
                format!("{function} is reached by {} with {backend}", test.name)
            }
            (Verdict::Unknown, _) => format!("{function} is not reached"),
            _ => {
                format!(
                    "{} coverage {} with {backend}",
                    self.criterion_noun(),
                    self.coverage.score
                )
            }
        }
    }

    pub(crate) fn criterion_noun(&self) -> &'static str {
        match self.goal.as_str() {
            "conditions" => "Condition",
            "statements" => "Statement",
            _ => "Branch",
        }
    }
}
