//! The tool's own failures. How a test ended is data, and is never one of these.

use std::any::Any;
use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::ops::Deref;
use std::path::{Path, PathBuf};

/// Why a job could not be done.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Something that the user supplied is wrong. The text names the file and the cause.
    #[error("{0}")]
    Input(InputError),
    /// A program that the work needs is not installed. It has this name, as has its Debian package.
    #[error("{0} is not installed (on Debian or Ubuntu: apt install {0})")]
    NotInstalled(&'static str),
    /// The machine lacks something, or suitecov itself failed.
    #[error("{0}")]
    Tool(String),
    /// A signal came or the time budget ran out.
    #[error("stopped before the work was done")]
    Stopped,
}

/// What is wrong with an input. It dereferences to its whole text.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{text}")]
pub struct InputError {
    text: String,
    file: Option<PathBuf>,
    cause: String,
    /// The line of the file, from 1, where that is known.
    pub line: Option<u32>,
}

impl InputError {
    pub fn new(path: &Path, cause: impl Display) -> InputError {
        InputError {
            text: format!("{}: {cause}", path.display()),
            file: Some(path.to_owned()),
            ..cause.to_string().into()
        }
    }

    /// The file that is at fault, if a single one is.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// What is wrong, without the name of that file.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

impl From<String> for InputError {
    fn from(cause: String) -> InputError {
        InputError {
            text: cause.clone(),
            file: None,
            cause,
            line: None,
        }
    }
}

impl Deref for InputError {
    type Target = String;

    fn deref(&self) -> &String {
        &self.text
    }
}

impl From<InputError> for Error {
    fn from(error: InputError) -> Error {
        Error::Input(error)
    }
}

/// The result of anything that can fail in suitecov.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Returns an error about a file of the user's, whose text starts with the path.
    pub fn input(path: &Path, cause: impl Display) -> Error {
        InputError::new(path, cause).into()
    }

    /// Returns an error about the user's request, of which no single file is the cause.
    pub fn usage(cause: impl Display) -> Error {
        Error::Input(cause.to_string().into())
    }

    /// Returns an error about a file of the user's, which is the machine's if that has run short.
    pub fn of_file(path: &Path, words: impl Display, cause: &io::Error) -> Error {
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
    pub fn unparsable(error: instrument::Error) -> Error {
        Error::usage(error)
    }

    /// The text for a message that names the file at `path` already.
    pub fn seen_from(&self, path: &Path) -> String {
        match self {
            Error::Input(error) if error.file() == Some(path) => error.cause.clone(),
            other => other.to_string(),
        }
    }
}

/// Turns another library's error into an [`Error`] that says what it was about.
pub trait Blame<T> {
    /// Blames the user's file or folder at `path`.
    fn about(self, path: &Path) -> Result<T>;
    /// Says that the tool cannot do `what`, as in `cannot handle signals`.
    fn doing(self, what: &str) -> Result<T>;
}

impl<T, E: Display + 'static> Blame<T> for Result<T, E> {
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
