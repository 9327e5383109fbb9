//! The tool's own failures. How a test ended is data, and is never one of these.

use std::any::Any;
use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::Path;

/// Why a job could not be done.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Something that the user supplied is wrong. The text names the file and the cause.
    #[error("{0}")]
    Input(String),
    /// The machine lacks something, or suitecov itself failed.
    #[error("{0}")]
    Tool(String),
    /// A signal came or the time budget ran out.
    #[error("stopped before the work was done")]
    Stopped,
}

/// The result of anything that can fail in suitecov.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Returns an error about a file of the user's, whose text starts with the path.
    pub(crate) fn input(path: &Path, cause: impl Display) -> Error {
        Error::Input(format!("{}: {cause}", path.display()))
    }

    /// Returns an error about a file of the user's, which is the machine's if that has run short.
    pub(crate) fn of_file(path: &Path, words: impl Display, cause: &io::Error) -> Error {
        use ErrorKind::{FileTooLarge, OutOfMemory, QuotaExceeded, StorageFull};

        let inner = cause.get_ref().and_then(|inner| inner.downcast_ref());
        let is_shortage = matches!(inner, Some(Error::Tool(_)))
            || matches!(
                cause.kind(),
                StorageFull | QuotaExceeded | FileTooLarge | OutOfMemory
            )
            || matches!(cause.raw_os_error(), Some(libc::EMFILE | libc::ENFILE));
        if is_shortage {
            Error::Tool(format!("{}: {words}", path.display()))
        } else {
            Error::input(path, words)
        }
    }

    /// Returns the error of the C parser, which names the file and the line itself.
    pub(crate) fn unparsable(error: instrument::Error) -> Error {
        Error::Input(error.to_string())
    }

    /// Returns the text without the path that [`Error::input`] put in front, for a message that
    /// names the file already. An error about another file keeps its whole text.
    pub(crate) fn without_path(&self, path: &Path) -> String {
        let text = self.to_string();
        let prefix = format!("{}: ", path.display());
        text.strip_prefix(&prefix).unwrap_or(&text).to_owned()
    }
}

/// Turns another library's error into an [`Error`] that says what it was about.
pub(crate) trait Context<T> {
    /// Blames the user's file or folder at `path`.
    fn about(self, path: &Path) -> Result<T>;
    /// Says that the tool cannot do `what`, as in `cannot handle signals`.
    fn doing(self, what: &str) -> Result<T>;
}

impl<T, E: Display + 'static> Context<T> for Result<T, E> {
    fn about(self, path: &Path) -> Result<T> {
        self.map_err(
            |cause| match (&cause as &dyn Any).downcast_ref::<io::Error>() {
                Some(of_system) => Error::of_file(path, of_system, of_system),
                None => Error::input(path, cause),
            },
        )
    }

    fn doing(self, what: &str) -> Result<T> {
        self.map_err(|cause| Error::Tool(format!("cannot {what}: {cause}")))
    }
}
