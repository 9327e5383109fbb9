//! The sandbox: namespaces, Landlock, seccomp and limits around one fork server and its tests.
//!
//! All containment is in place before the program is loaded, so none of it relies on the harness.
//! This folder is the only home of unsafe code.

mod filter;
mod launch;
mod plan;
mod scratch;
mod shared;
mod supervisor;
mod tripwire;
mod usage;

use std::fmt;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};

pub use launch::limit_tool;
use scratch::Scratch;
pub use shared::{Shared, executable_in_memory};
use supervisor::Supervisor;
pub use tripwire::Tripwire;
pub use usage::Usage;

/// Processes and threads that one test may have.
pub const MAX_PROCESSES: u64 = 2048;
/// What one test may keep in its scratch folder.
pub const SCRATCH_BYTES: u64 = 64 << 20;
pub const SCRATCH_FILES: u64 = 4096;

/// How tests are kept from the host, from the weakest level to the strongest.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Isolation {
    /// Limits on time and memory only
    None,
    /// A system-call filter: no network, no writes, no signals to others
    Seccomp,
    /// The filter, and Landlock to hide the user's files
    Landlock,
    /// The filter, and a private file system, process table and network
    Namespaces,
}

impl fmt::Display for Isolation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Isolation {
    /// The next weaker level.
    pub(crate) fn weaker(self) -> Option<Isolation> {
        match self {
            Isolation::Namespaces => Some(Isolation::Landlock),
            Isolation::Landlock => Some(Isolation::Seccomp),
            Isolation::Seccomp => Some(Isolation::None),
            Isolation::None => None,
        }
    }

    /// The guarantees that this level cannot give.
    pub(crate) fn lacks(self) -> Option<&'static str> {
        match self {
            Isolation::Namespaces | Isolation::Landlock => None,
            Isolation::Seccomp => Some("tests can read any file that you can, and can write none"),
            Isolation::None => Some("tests can use the network, your files and your processes"),
        }
    }
}

/// What to start.
pub struct Launch<'a> {
    pub isolation: Isolation,
    pub executable: BorrowedFd<'a>,
    /// The process finds these as descriptors 4, 5 and 6, after the channel.
    pub regions: [BorrowedFd<'a>; 3],
    /// Standard output and error; `/dev/null` if absent.
    pub output: Option<BorrowedFd<'a>>,
    pub environment: &'a [String],
    pub stack_bytes: u64,
    pub fixed_addresses: bool,
    /// Sanitizers read their own memory map.
    pub needs_proc: bool,
}

/// Why a launch failed.
#[derive(Debug)]
pub struct Refusal {
    pub cause: String,
    /// The machine does not offer this level, and a weaker one may work.
    pub level_unavailable: bool,
}

/// A process group under isolation. Dropping it ends every process in it.
pub struct Sandbox {
    leader: Pid,
    isolation: Isolation,
    /// A message socket to the leader.
    channel: OwnedFd,
    supervisor: Option<Supervisor>,
    scratch: Option<Scratch>,
    _tripwire: Tripwire,
    /// Whether address randomisation is off.
    pub fixed_addresses: bool,
}

impl Sandbox {
    /// Starts the executable. The calling thread must outlive the sandbox: its end kills the leader.
    pub fn start(request: &Launch) -> Result<Sandbox, Refusal> {
        launch::start(request)
    }

    pub fn channel(&self) -> BorrowedFd<'_> {
        self.channel.as_fd()
    }

    /// Becomes readable when [`Sandbox::supervise`] has work.
    pub fn requests(&self) -> Option<BorrowedFd<'_>> {
        self.supervisor.as_ref().map(AsFd::as_fd)
    }

    /// Answers one request to fork or to send a signal.
    pub fn supervise(&mut self) {
        if let Some(supervisor) = &mut self.supervisor {
            supervisor.answer(self.leader);
        }
    }

    /// What the processes below the leader are using, and what it has collected from ended ones.
    pub fn usage(&self) -> Usage {
        let mut usage = usage::measure(self.leader);
        usage.scratch_full = self.scratch.as_ref().is_some_and(Scratch::is_overfull);
        usage
    }

    /// Suspends or resumes every process.
    pub fn pause(&self, paused: bool) {
        let _ = rustix::process::kill_process_group(
            self.leader,
            if paused { Signal::STOP } else { Signal::CONT },
        );
    }

    /// Ends every process.
    fn kill(&mut self) {
        if self.isolation != Isolation::Namespaces {
            // The leader collects the others; orphans might stay zombies under a container's init.
            self.supervisor = None;
            let _ = rustix::process::kill_process(self.leader, Signal::CONT);
            for _ in 0..500 {
                let left = usage::descendants(self.leader);
                if left.is_empty() {
                    break;
                }
                for process in left {
                    let _ = rustix::process::kill_process(process, Signal::KILL);
                }
                std::thread::sleep(Duration::from_micros(500));
            }
        }
        let _ = rustix::process::kill_process_group(self.leader, Signal::KILL);
        let _ = rustix::process::kill_process(self.leader, Signal::KILL);
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.kill();
        while rustix::process::waitpid(Some(self.leader), WaitOptions::empty())
            .is_err_and(|error| error == rustix::io::Errno::INTR)
        {}
    }
}
