//! The sandbox: namespaces, Landlock, seccomp and limits around fork servers and compilers.
//!
//! All containment is in place before the program is loaded, so none of it relies on the harness.
//! This folder is the only home of unsafe code.

mod bpf;
mod calls;
mod compilers;
mod file_call;
mod filter;
mod group_guard;
mod launch;
mod libraries;
mod plan;
mod proxy;
mod refusal;
mod request;
mod scratch;
mod shared;
mod status;
mod supervisor;
mod usage;

use std::fmt;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};

pub use compilers::{Readable, confine_compiler};
pub use group_guard::GroupGuard;
pub use launch::limit_child;
pub use refusal::{Obstacle, Refusal};
pub use request::Request;
use scratch::Scratch;
pub use shared::{Shared, executable_in_memory};
use supervisor::Supervisor;
pub use usage::Usage;

/// Processes and threads that one test may have.
pub const MAX_PROCESSES: u64 = 2048;
/// What one test may keep in its scratch folder.
pub const SCRATCH_BYTES: u64 = 64 << 20;
pub const SCRATCH_FILES: u64 = 4096;

/// The user and the group that a test is. Not being root in its namespace, it has no capabilities.
const TEST_ID: u32 = 1000;
/// A test finds these files in place of the machine's, so that it sees the same accounts anywhere.
const ACCOUNTS: [(&str, &str); 3] = [
    (
        "etc/passwd",
        "root:x:0:0:root:/root:/bin/sh\nuser:x:1000:1000:user:/tmp:/bin/sh\n\
     nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n",
    ),
    ("etc/group", "root:x:0:\nuser:x:1000:\nnogroup:x:65534:\n"),
    ("etc/nsswitch.conf", "passwd: files\ngroup: files\n"),
];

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

/// A process group under isolation. Dropping it ends every process in it.
pub struct Sandbox {
    leader: Pid,
    isolation: Isolation,
    /// A message socket to the leader.
    channel: OwnedFd,
    supervisor: Option<Supervisor>,
    scratch: Option<Scratch>,
    _guard: GroupGuard,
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

    /// Becomes readable when [`Sandbox::next_request`] has work.
    pub fn requests(&self) -> Option<BorrowedFd<'_>> {
        self.supervisor.as_ref().map(AsFd::as_fd)
    }

    /// A system call that waits for [`Sandbox::answer`].
    pub fn next_request(&self) -> Option<Request> {
        self.supervisor.as_ref()?.receive()
    }

    /// Returns the name of the call if a test made it and it was refused.
    pub fn answer(&mut self, request: &Request) -> Option<&'static str> {
        self.supervisor.as_mut()?.answer(request)
    }

    /// What the processes below the leader are using, and what it has collected from ended ones.
    pub fn usage(&self) -> Usage {
        let mut usage = usage::measure(self.leader);
        usage.scratch_full = self.scratch.as_ref().is_some_and(Scratch::is_overfull);
        usage
    }

    /// Suspends every process.
    pub fn pause(&self) {
        let _ = rustix::process::kill_process_group(self.leader, Signal::STOP);
    }

    /// Lets every process run again.
    pub fn resume(&self) {
        let _ = rustix::process::kill_process_group(self.leader, Signal::CONT);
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
