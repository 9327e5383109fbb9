//! Why a sandbox did not start, and whether that may pass.

use std::fmt::Display;
use std::{fs, io};

/// The kind of cause, which decides whether to try again, to try a weaker level or to give up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    /// The machine does not offer the level.
    Unsupported,
    /// The machine is short of memory, processes or descriptors, at any level.
    Shortage,
    /// The level may be forbidden, or may work at the next try.
    Unclear,
    /// No other try and no other level would help.
    Broken,
}

#[derive(Debug)]
pub struct Refusal {
    pub obstacle: Obstacle,
    pub cause: String,
}

impl Refusal {
    pub fn new(obstacle: Obstacle, cause: impl Display) -> Refusal {
        let cause = cause.to_string();
        Refusal { obstacle, cause }
    }

    /// Returns the refusal for a failed step that every level takes, so that no other level helps.
    pub fn of_preparation(error: impl Into<io::Error>) -> Refusal {
        let error = error.into();
        let child_is_gone = matches!(
            error.kind(),
            io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset
        );

        match obstacle(&error) {
            Obstacle::Shortage => Refusal::new(Obstacle::Shortage, error),
            _ if child_is_gone => Refusal::new(Obstacle::Unclear, error),
            _ => Refusal::new(Obstacle::Broken, error),
        }
    }

    /// Returns the refusal for a failed step that confines the child.
    pub fn of_step(step: &str, error: io::Error) -> Refusal {
        Refusal::new(obstacle(&error), format!("{step}: {error}"))
    }
}

fn obstacle(error: &io::Error) -> Obstacle {
    match error.raw_os_error().unwrap_or(0) {
        libc::EAGAIN | libc::ENOMEM | libc::EMFILE | libc::ENFILE | libc::ENOBUFS | libc::EINTR => {
            Obstacle::Shortage
        }
        libc::EPERM
        | libc::EACCES
        | libc::EINVAL
        | libc::ENOSYS
        | libc::EOPNOTSUPP
        | libc::EROFS => Obstacle::Unsupported,
        // The kernel says this both when namespaces are turned off and when all are in use.
        libc::ENOSPC if namespaces_are_off() => Obstacle::Unsupported,
        _ => Obstacle::Unclear,
    }
}

fn namespaces_are_off() -> bool {
    ["user", "mnt", "pid", "net"].iter().any(|kind| {
        let limit = fs::read_to_string(format!("/proc/sys/user/max_{kind}_namespaces"));
        limit.is_ok_and(|limit| limit.trim() == "0")
    })
}
