//! How the process ends.

use model::error::Error;
use model::support::ulimits;

use super::terminal;

/// Every exit status of `suitecov`, apart from 128 + the signal that ended it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    /// The answer is no: the error was not hit, coverage is too low, or there are findings.
    No = 1,
    BadInput = 2,
    ToolFailed = 3,
}

impl Exit {
    /// Success, unless the answer is no.
    pub fn unless(is_no: bool) -> Exit {
        if is_no { Exit::No } else { Exit::Success }
    }

    pub fn of(error: &Error) -> Exit {
        match error {
            Error::Input(_) => Exit::BadInput,
            _ => Exit::ToolFailed,
        }
    }
}

/// Makes a panic in any thread end the process, so that the others do not wait for it. The kernel
/// then ends the sandboxes.
pub fn end_on_panic(status: i32) {
    let report = std::panic::take_hook();

    std::panic::set_hook(Box::new(move |panic| {
        // Threads that cannot be started are a panic in `std` and in rayon.
        match (ulimits::advice(), panic.payload().downcast_ref::<String>()) {
            (Some(advice), Some(cause)) => terminal::error(&format!("{cause}\n{advice}")),
            _ => report(panic),
        }
        std::process::exit(status);
    }));
}
