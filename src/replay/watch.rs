//! What the harness does to learn where a test ends (see `harness/places.c`).

use model::protocol::*;

use crate::build::Executable;

/// The C library's functions through which a program could notice a handler that it did not install.
const SIGNAL_FUNCTIONS: [&str; 12] = [
    "signal",
    "ssignal",
    "bsd_signal",
    "sysv_signal",
    "sigset",
    "sigvec",
    "sigaction",
    "sigaltstack",
    "sigstack",
    "syscall",
    "dlsym",
    "dlvsym",
];

/// How closely tests are watched. A test's own abort notes its place in any case.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Watch {
    Nothing,
    /// As far as no test can notice it, so that every row stays the same.
    Quietly,
    /// Every signal that ends a test is caught, in any thread.
    Signals,
    /// A test also looks at its own memory ten times in a millisecond, and ends past the limit.
    Memory,
    /// A test is stopped at each return between these two offsets, and notes one that leads nowhere.
    Returns {
        start: u32,
        end: u32,
    },
    /// A test is stopped after each instruction, and notes the last ones between these two offsets.
    Steps {
        start: u32,
        end: u32,
    },
}

impl Watch {
    pub(super) fn settings(self, executable: &Executable, memory_bytes: u64) -> WatchSettings {
        let level = match self {
            Watch::Nothing => WATCH_NOTHING,
            Watch::Quietly if would_notice_handlers(executable) => WATCH_LIMITS,
            Watch::Quietly => WATCH_CRASHES,
            Watch::Signals | Watch::Memory => WATCH_CLOSELY,
            Watch::Returns { .. } => WATCH_RETURNS,
            Watch::Steps { .. } => WATCH_STEPS,
        };
        let memory_kib = match self {
            Watch::Memory => u32::try_from(memory_bytes >> 10).unwrap_or(u32::MAX),
            _ => 0,
        };
        let (code_start, code_end) = match self {
            Watch::Returns { start, end } | Watch::Steps { start, end } => (start, end),
            _ => (0, 0),
        };

        WatchSettings {
            level,
            memory_kib,
            code_start,
            code_end,
        }
    }

    /// Whether [`Watch::Quietly`] has caught a signal of this executable, if that can be caught.
    pub fn catches_quietly(executable: &Executable, signal: i32) -> bool {
        use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};

        matches!(
            signal,
            SIGILL | SIGTRAP | SIGABRT | SIGBUS | SIGFPE | SIGSEGV
        ) && !would_notice_handlers(executable)
    }
}

/// Whether a handler for crashes could change what a program does. The program may ask for the
/// handlers, and its other threads or processes go on while one runs.
fn would_notice_handlers(executable: &Executable) -> bool {
    let is_telling = |name: &String| {
        let name = name.trim_start_matches('_');
        SIGNAL_FUNCTIONS.contains(&name) || name.ends_with("fork") || name == "clone"
    };

    executable.facts.references.iter().any(is_telling)
        || executable.uses_threads()
        || executable.has_assembly
        || executable.purpose.has_sanitizers()
}
