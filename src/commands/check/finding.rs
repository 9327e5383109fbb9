//! Makes the findings of a check, each with the severity that it has unless the check is strict.

use std::path::Path;

use model::diagnostic::{Code, Diagnostic};

/// A finding about a whole file has line 1.
pub fn at(file: &Path, line: u32, code: Code, message: impl Into<String>) -> Diagnostic {
    use Code::*;

    let finding = match code {
        UndefinedBehaviour | Trivial | NotSearched | StalePreprocessed | NotInSet | Set
        | Baseline => Diagnostic::warning(code, message),
        _ => Diagnostic::error(code, message),
    };
    finding.at(file, line)
}
