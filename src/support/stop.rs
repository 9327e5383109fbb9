//! Asking long work to end early, because of a signal or a time budget.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::support::error::{Context, Error, Result};

/// The signals with which a scheduler, a user or the kernel ends a process, and their names. Whatever
/// dies of one may be blameless.
pub(crate) const ENDING_SIGNALS: [(i32, &str); 4] = [
    (libc::SIGKILL, "Killed"),
    (libc::SIGTERM, "Terminated"),
    (libc::SIGINT, "Interrupt"),
    (libc::SIGHUP, "Hangup"),
];

/// Shared by all the work that one request should end.
#[derive(Debug, Clone, Default)]
pub struct Stop {
    signal: Arc<AtomicUsize>,
    deadline: Option<Instant>,
}

impl Stop {
    /// Ends the work on SIGINT or SIGTERM.
    pub fn on_signals() -> Result<Stop> {
        let stop = Stop::default();
        for signal in [libc::SIGINT, libc::SIGTERM] {
            signal_hook::flag::register_usize(signal, stop.signal.clone(), signal as usize)
                .doing("handle signals")?;
        }
        Ok(stop)
    }

    /// Also ends the work when `budget` has passed, counted from now.
    pub fn with_budget(&self, budget: Option<Duration>) -> Stop {
        let deadline = budget.and_then(|budget| Instant::now().checked_add(budget));
        Stop {
            signal: self.signal.clone(),
            deadline: deadline.into_iter().chain(self.deadline).min(),
        }
    }

    /// The signal that came, if any did.
    pub fn signal(&self) -> Option<u8> {
        Some(self.signal.load(Ordering::Relaxed) as u8).filter(|&signal| signal != 0)
    }

    pub fn forget_signal(&self) {
        self.signal.store(0, Ordering::Relaxed);
    }

    pub fn requested(&self) -> bool {
        self.signal().is_some()
            || self
                .deadline
                .is_some_and(|deadline| Instant::now() >= deadline)
    }

    pub fn check(&self) -> Result<()> {
        if self.requested() {
            Err(Error::Stopped)
        } else {
            Ok(())
        }
    }
}
