//! The report: everything that a validation found, in the form in which it is stored.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use instrument::{Criterion, Goal, Position};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::mutants::Mutants;
use super::{Attainable, Excerpts, Explanation, Explanations};
use crate::backend::Backend;
use crate::coverage::{GoalSet, Matrix, Row, Rules, Score, Scoring, TestResult};
use crate::isolation::Isolation;
use crate::limits::Limits;
use crate::suite::Skipped;
use crate::task::{DataModel, GoalName, property};

/// The version of the format of `report.json` and of everything that `--json` prints.
pub const SCHEMA: u32 = 1;

/// The answer to a validation, in TestCov's words.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    /// Coverage was measured.
    Done,
    /// A test reached the function of a call goal.
    True,
    /// No test reached the function of a call goal.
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
#[derive(Debug, Clone, Copy, Default, Serialize, JsonSchema, Deserialize)]
pub struct Coverage {
    /// The score.
    #[serde(flatten)]
    pub score: Score,
    /// The first backend that has it.
    pub backend: Option<Backend>,
}

/// A symbol that neither the program, the harness nor the C library defines.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema, Deserialize)]
pub struct Undefined {
    pub name: String,
    pub is_function: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_thread_local: bool,
}

/// What became of a backend.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, Deserialize)]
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
#[derive(Debug, Clone, Serialize, JsonSchema, Deserialize)]
pub struct BackendResult {
    /// The backend.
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
    pub undefined: Vec<Undefined>,
    /// Its matrix, if it was measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matrix: Option<Arc<Matrix>>,
}

impl BackendResult {
    /// Says whether a test reached the error function.
    pub fn error_in_words(&self) -> &'static str {
        if self.error_hit {
            "reached"
        } else {
            "not reached"
        }
    }
}

/// Why not every test ran to its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stopped {
    /// Every goal was covered.
    FullCoverage,
    /// The error was hit.
    ErrorHit,
    /// The long tests that were left could not change the score.
    ScoreSettled,
    /// The time budget ran out.
    Budget,
    /// SIGINT or SIGTERM came.
    Signal,
}

#[derive(Debug, Clone, Serialize, JsonSchema, Deserialize)]
pub struct ProgramInfo {
    pub path: String,
    pub sha256: String,
    pub data_model: DataModel,
    /// The flags `-I` and `-D` with which it was preprocessed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
    /// The user's text, so that a stored report can be rendered alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Arc<str>>,
    /// In place of `source`, the file that holds it for all reports of a batch, from this report's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_file: Option<String>,
}

impl ProgramInfo {
    /// Returns the path of the file that holds a position.
    pub fn path_of(&self, position: &Position) -> String {
        position.file_beside(Path::new(&self.path))
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema, Deserialize)]
pub struct SuiteInfo {
    pub path: String,
    /// The hash of the zip, or of the names and contents of a folder's files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    pub tests: usize,
    pub skipped: Vec<Skipped>,
}

/// Where two backends first behave differently.
#[derive(Debug, Clone, Serialize, JsonSchema, Deserialize)]
pub struct Disagreement {
    pub backends: [Backend; 2],
    pub test: String,
    /// The number, from 1, of the first input that they read differently, or else of the last that
    /// both had read.
    pub input: Option<usize>,
    pub description: String,
}

/// A test whose result cannot be trusted.
#[derive(Debug, Clone, Serialize, JsonSchema, Deserialize)]
pub struct Suspect {
    pub test: String,
    pub reason: String,
}

/// The result of validating one suite against one task.
#[derive(Debug, Clone, Serialize, JsonSchema, Deserialize)]
pub struct Report {
    /// The version of the format.
    #[schemars(extend("const" = SCHEMA))]
    pub schema: u32,
    /// The version of suitecov that wrote it.
    pub version: String,
    /// The answer.
    pub verdict: Verdict,
    /// `branches`, `conditions`, `statements` or `error`.
    #[schemars(with = "GoalName")]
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
    /// The same without the goals that are proved unreachable, if that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attainable: Option<Attainable>,
    pub program: ProgramInfo,
    pub suite: SuiteInfo,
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
    pub disagreement: Option<Disagreement>,
    /// The flaky tests, if `--check-flaky` was given.
    pub flaky: Option<Vec<Suspect>>,
    /// The tests with undefined behaviour, if `--sanitize` was given.
    pub undefined_behaviour: Option<Vec<Suspect>>,
    /// The result of a mutation analysis, if there was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mutants: Option<Mutants>,
    /// For each goal of the frontier, by its id, what `--explain` has found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanations: Option<Explanations>,
    /// The inputs and the headers that the page shows. Only a report that is saved has them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excerpts: Option<Arc<Excerpts>>,
    /// One result for each backend that was asked for.
    pub backends: Vec<BackendResult>,
}

impl Report {
    /// The matrix of a backend, or of the twin whose result it has.
    pub fn matrix_of(&self, backend: Backend) -> Option<&Matrix> {
        let result = |name| self.backends.iter().find(|result| result.name == name);
        let own = result(backend)?;
        let measured = match own.status {
            Status::Reused => result(backend.plain())?,
            _ => own,
        };
        measured.matrix.as_deref()
    }

    /// The matrix of the best backend.
    pub fn matrix(&self) -> Option<&Matrix> {
        self.matrix_of(self.coverage.backend?)
    }

    /// Takes rows out of every matrix. The scores stay as they were.
    pub fn retain_rows(&mut self, keep: impl Fn(&Row) -> bool) {
        for backend in &mut self.backends {
            if let Some(matrix) = &mut backend.matrix {
                Arc::make_mut(matrix).rows.retain(&keep);
            }
        }
    }

    /// Returns, for each goal of the best backend, the number of tests that cover it.
    pub fn hits(&self) -> Vec<usize> {
        self.matrix()
            .map(|matrix| matrix.hits(self.scoring))
            .unwrap_or_default()
    }

    /// Returns the goals of the best backend that are proved unreachable.
    pub fn unreachable(&self) -> GoalSet {
        let proofs = self.attainable.as_ref().zip(self.matrix());
        proofs.map_or_else(GoalSet::default, |(proofs, matrix)| proofs.goals_in(matrix))
    }

    /// Returns what `--explain` has found out about a goal of the best backend.
    pub fn explanation_of(&self, goal: &Goal) -> Option<&Explanation> {
        self.explanations.as_ref()?.get(&goal.id)
    }

    /// States in one sentence how much of what can be reached is covered, if that was asked for.
    pub fn attainable_headline(&self) -> Option<String> {
        let attainable = self.attainable.as_ref()?;
        let proved = attainable.unreachable.len();
        let missed = self
            .coverage
            .score
            .total
            .saturating_sub(self.coverage.score.covered);

        let prover = attainable.prover.filter(|_| proved > 0);
        if self.is_call() {
            let function = &self.error_function;
            return match prover {
                Some(prover) => Some(format!("{function} is proved unreachable by {prover}")),
                None => (missed > 0).then(|| format!("{function} is not proved unreachable")),
            };
        }

        let score = Score {
            total: attainable.total,
            percent: attainable.percent,
            ..self.coverage.score
        };
        let proofs = match prover {
            Some(prover) => format!("{proved} proved unreachable by {prover}"),
            None => "none proved unreachable".to_owned(),
        };
        let open = missed.saturating_sub(proved);
        Some(match missed {
            0 => format!("Attainable coverage {score}"),
            _ => format!("Attainable coverage {score}; of {missed} missed, {proofs}, {open} open"),
        })
    }

    /// Returns how each test ran with the best backend.
    pub fn tests(&self) -> impl Iterator<Item = &TestResult> {
        self.matrix().into_iter().flat_map(Matrix::tests)
    }

    /// Whether the goal is to reach the error function, and not to cover the program.
    pub fn is_call(&self) -> bool {
        self.goal == "error"
    }

    /// Returns the backends that have a matrix of their own.
    pub fn measured(&self) -> impl Iterator<Item = (Backend, &Matrix)> {
        self.backends
            .iter()
            .filter_map(|result| Some((result.name, result.matrix.as_deref()?)))
    }

    /// The score of the backend that is best under a rule, which need not be the report's own.
    pub fn best_score(&self, scoring: Scoring) -> Score {
        let scores = self.measured().map(|(_, matrix)| matrix.score(scoring));
        scores.max_by(Score::compare).unwrap_or_default()
    }

    /// Returns the paths of the headers that hold a goal, a mutant or the place of a test.
    pub fn header_paths(&self) -> BTreeSet<String> {
        let matrices = || self.measured().map(|(_, matrix)| matrix);
        let goals = matrices().flat_map(|matrix| &matrix.goals);
        let mutants = self.mutants.iter().flat_map(|mutants| &mutants.list);
        let tests = matrices().flat_map(Matrix::tests);

        let mut paths = BTreeSet::new();
        paths.extend(goals.map(|column| self.program.path_of(&column.goal.position)));
        paths.extend(mutants.map(|mutant| self.program.path_of(&mutant.position)));
        paths.extend(tests.filter_map(|test| Some(test.place.as_ref()?.file.clone())));
        paths.remove(&self.program.path);
        paths
    }

    /// States the result in one sentence.
    pub fn headline(&self) -> String {
        let function = &self.error_function;
        let Some(backend) = self.coverage.backend else {
            return "No backend could measure the suite".to_owned();
        };

        let result = match (self.verdict, self.matrix().and_then(Matrix::error_test)) {
            (Verdict::True, Some(test)) => {
                format!("{function} is reached by {} with {backend}", test.name)
            }
            (Verdict::Unknown, _) => format!("{function} is not reached"),
            _ => {
                let noun = self.criterion_noun();
                format!("{noun} coverage {} with {backend}", self.coverage.score)
            }
        };

        let cut = match self.stopped {
            Some(Stopped::Budget) => ", until the budget ran out",
            Some(Stopped::Signal) => ", until a signal came",
            _ => "",
        };
        format!("{result} on {}{cut}", self.program.data_model)
    }

    /// Returns the word that stands before "coverage" in a heading.
    pub fn criterion_noun(&self) -> &'static str {
        let criterion = property::by_name(&self.goal).unwrap_or(Criterion::Labels);
        property::noun(&criterion)
    }
}
