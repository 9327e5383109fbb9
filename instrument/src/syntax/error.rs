//! Why a program cannot be instrumented.

/// A construct that the instrumenter cannot take, and where it stands.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{file}:{line}: {cause}")]
pub struct Error {
    pub file: String,
    pub line: u32,
    pub cause: String,
    /// The program is past a limit on size or nesting, so a compiler may take very long over it.
    pub is_past_limit: bool,
}
