//! Findings: the reasons to reject a task.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::support::files;
use crate::support::text::{indented, one_line};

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
    /// A test reaches an error that is said to be unreachable.
    Verdict,
    /// A suite covers less than the baseline says.
    CoverageFell,
    /// A suite no longer reaches the error.
    ErrorLost,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A reason to reject a task, with the place where it can be seen.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub file: String,
    /// The line, from 1. A finding about a whole file has line 1.
    pub line: u32,
    pub kind: Kind,
    pub message: String,
}

impl Finding {
    pub fn new(file: &Path, line: u32, kind: Kind, message: impl Into<String>) -> Finding {
        Finding {
            file: files::shown(file),
            line,
            kind,
            message: message.into(),
        }
    }
}

/// Shows a finding as compilers show errors, which editors and CI systems understand.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = one_line(&self.file);
        let message = indented(&self.message);
        write!(f, "{file}:{}: error: [{}] {message}", self.line, self.kind)
    }
}
