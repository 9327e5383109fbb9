//! Findings: what is wrong with a task, or with a file that lists tasks.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::suite::Inputs;
use crate::support::files;
use crate::support::text::{indented, one_line, some_of};

/// The rule that a task breaks. Users see these names, so they stay as they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// The definition is malformed, or does not name one program.
    Definition,
    /// A property file is missing or malformed, or contradicts another.
    Property,
    /// A backend cannot build the program.
    Build,
    /// The program uses a symbol that nothing defines.
    Undefined,
    /// A `__VERIFIER_` function is unknown, withdrawn or wrongly declared.
    VerifierFunction,
    /// The program of a coverage task reads no input.
    NoInput,
    /// The program of a branch coverage task has no goal.
    NoGoals,
    /// The program of an error task never calls the error function.
    NoErrorCall,
    /// A stored suite is damaged, ambiguous or gone.
    Suite,
    /// A test or a proof refutes an expected verdict.
    Verdict,
    /// A suite covers less than the baseline says.
    CoverageFell,
    /// A suite no longer reaches the error.
    ErrorLost,
    /// A test has undefined behaviour that no verdict tells of.
    UndefinedBehaviour,
    /// Any test reaches the error, or covers every goal.
    Trivial,
    /// The task cannot be built for the search, or its tests do not run.
    NotSearched,
    /// The `.i` file is not what the `.c` file gives.
    StalePreprocessed,
    /// No `.set` file of the repository lists the task.
    NotInSet,
    /// A line of a `.set` file or of a benchmark definition matches nothing.
    Set,
    /// A line of the baseline is about no task.
    Baseline,
}

/// Whether a finding rejects its task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Error,
    Warning,
}

impl Kind {
    /// The severity that findings of this kind have, unless the check is strict.
    fn severity(self) -> Severity {
        match self {
            Kind::UndefinedBehaviour
            | Kind::Trivial
            | Kind::NotSearched
            | Kind::StalePreprocessed
            | Kind::NotInSet
            | Kind::Set
            | Kind::Baseline => Severity::Warning,
            _ => Severity::Error,
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A defect, with the place where it can be seen.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub file: String,
    /// The line, from 1. A finding about a whole file has line 1.
    pub line: u32,
    pub kind: Kind,
    pub severity: Severity,
    pub message: String,
    /// The values of a test that shows the defect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<Vec<String>>,
    /// The suite that holds that test, once it is written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<String>,
}

impl Finding {
    pub fn new(file: &Path, line: u32, kind: Kind, message: impl Into<String>) -> Finding {
        Finding {
            file: files::shown(file),
            line,
            kind,
            severity: kind.severity(),
            message: message.into(),
            inputs: None,
            test: None,
        }
    }

    /// The same finding, with the test that shows it.
    pub fn shown_by(self, test: Inputs) -> Finding {
        Finding {
            inputs: Some(test.iter().map(str::to_owned).collect()),
            ..self
        }
    }

    /// The same finding, as one that rejects nothing.
    pub fn into_warning(self) -> Finding {
        Finding {
            severity: Severity::Warning,
            ..self
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The message, followed by the test if there is one.
    pub fn explanation(&self) -> String {
        let inputs = match self.inputs.as_deref() {
            None => return self.message.clone(),
            Some([]) => "no inputs".to_owned(),
            Some(values) => format!("inputs: {}", some_of(values, 8)),
        };

        match &self.test {
            Some(suite) => format!("{} ({inputs}; test: {suite})", self.message),
            None => format!("{} ({inputs})", self.message),
        }
    }
}

/// Shows a finding as compilers show errors, which editors and CI systems understand.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = one_line(&self.file);
        let message = indented(&self.explanation());
        let (line, severity, kind) = (self.line, self.severity, self.kind);
        write!(f, "{file}:{line}: {severity}: [{kind}] {message}")
    }
}
