//! Asking long work to end early, because of a signal or a time budget.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::error::{Blame, Error, Result};

/// The signals with which a scheduler, a user or the kernel ends a process, and their names. A
/// process that dies of one may have done nothing wrong.
pub const ENDING_SIGNALS: [(i32, &str); 4] = [
    (libc::SIGKILL, "Killed"),
    (libc::SIGTERM, "Terminated"),
    (libc::SIGINT, "Interrupt"),
    (libc::SIGHUP, "Hangup"),
];

/// A request to stop, which long work polls. Its clones see the same signal.
#[derive(Debug, Clone, Default)]
pub struct Stop {
    signal: Arc<AtomicUsize>,
    deadline: Option<Instant>,
    /// How long after it was first noticed a signal is heeded, and when that was.
    grace: Option<(Duration, Arc<OnceLock<Instant>>)>,
}

impl Stop {
    /// Returns a stop that is requested by SIGINT or SIGTERM.
    pub fn on_signals() -> Result<Stop> {
        let stop = Stop::default();
        for signal in [libc::SIGINT, libc::SIGTERM] {
            signal_hook::flag::register_usize(signal, stop.signal.clone(), signal as usize)
                .doing("handle signals")?;
        }

        // With a handler, a write past `ulimit -f` is an error and not the end of the process.
        signal_hook::flag::register(libc::SIGXFSZ, Arc::default()).doing("handle signals")?;
        Ok(stop)
    }

    /// Returns a stop that is also requested when `budget` has passed, counted from now.
    pub fn with_budget(&self, budget: Option<Duration>) -> Stop {
        let deadline = budget.and_then(|budget| Instant::now().checked_add(budget));
        Stop {
            deadline: deadline.into_iter().chain(self.deadline).min(),
            ..self.clone()
        }
    }

    /// Returns a stop whose deadline, if it has one, comes sooner.
    pub fn earlier_by(&self, time: Duration) -> Stop {
        Stop {
            deadline: self
                .deadline
                .map(|deadline| deadline.checked_sub(time).unwrap_or(deadline)),
            ..self.clone()
        }
    }

    /// Returns a stop for work that saves what was found. It has no deadline, and heeds a signal only
    /// when `grace` has passed.
    pub fn with_grace(&self, grace: Duration) -> Stop {
        Stop {
            signal: self.signal.clone(),
            deadline: None,
            grace: Some((grace, Arc::default())),
        }
    }

    /// Returns the signal that came, if any did.
    pub fn signal(&self) -> Option<u8> {
        Some(self.signal.load(Ordering::Relaxed) as u8).filter(|&signal| signal != 0)
    }

    /// Requests the stop as SIGINT would.
    pub fn interrupt(&self) {
        self.signal.store(libc::SIGINT as usize, Ordering::Relaxed);
    }

    pub fn has_budget(&self) -> bool {
        self.deadline.is_some()
    }

    /// Lets work go on after a signal has been dealt with.
    pub fn forget_signal(&self) {
        self.signal.store(0, Ordering::Relaxed);
    }

    /// Whether a signal has come or the budget has run out.
    pub fn requested(&self) -> bool {
        let has_passed = |deadline| Instant::now() >= deadline;
        let is_past_grace = || match &self.grace {
            Some((grace, noticed)) => noticed.get_or_init(Instant::now).elapsed() >= *grace,
            None => true,
        };
        self.signal().is_some() && is_past_grace() || self.deadline.is_some_and(has_passed)
    }

    /// Fails with [`Error::Stopped`] if the work is to end.
    pub fn check(&self) -> Result<()> {
        if self.requested() {
            Err(Error::Stopped)
        } else {
            Ok(())
        }
    }
}
