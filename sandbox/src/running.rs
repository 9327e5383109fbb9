//! A sandbox that has started: what can be asked of it, and how it ends.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use model::isolation::Isolation;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, waitpid};

use crate::filter::Supervision;
use crate::group_guard::GroupGuard;
use crate::limits::MAX_PROCESSES;
use crate::memory::Memory;
use crate::repetition::{self, Effort};
use crate::request::HeldCall;
use crate::scratch::Scratch;
use crate::supervisor::Supervisor;
use crate::syscall::signal_thread;
use crate::usage::{self, Usage};

/// A process group under isolation. Dropping it ends every process in it.
pub struct Sandbox {
    pub(super) leader: Pid,
    pub(super) isolation: Isolation,
    pub supervision: Supervision,
    /// A message socket to the leader.
    pub(super) channel: OwnedFd,
    pub(super) supervisor: Option<Supervisor>,
    pub(super) scratch: Option<Scratch>,
    pub(super) _guard: GroupGuard,
    /// Whether address randomisation is off.
    pub fixed_addresses: bool,
}

impl Sandbox {
    pub fn channel(&self) -> BorrowedFd<'_> {
        self.channel.as_fd()
    }

    /// Whether its processes can send each other signals. If not, an attempt ends the sender with
    /// SIGSYS, and nothing but [`Sandbox::usage`] limits their number.
    pub fn allows_signals(&self) -> bool {
        self.supervision == Supervision::Supervised || self.isolation == Isolation::Namespaces
    }

    /// Whether its processes are numbered from 1, whatever else runs on the machine.
    pub fn has_own_process_ids(&self) -> bool {
        self.isolation == Isolation::Namespaces
    }

    /// Returns a descriptor that becomes readable when [`Sandbox::next_request`] has work.
    pub fn requests(&self) -> Option<BorrowedFd<'_>> {
        self.supervisor.as_ref().map(AsFd::as_fd)
    }

    /// Returns a system call that waits for [`Sandbox::answer`].
    pub fn next_request(&self) -> Option<HeldCall> {
        self.supervisor.as_ref()?.receive()
    }

    /// Answers a call, and returns the name of a test's call that was refused.
    pub fn answer(&mut self, request: &HeldCall) -> Option<&'static str> {
        self.supervisor.as_mut()?.answer(request)
    }

    /// Measures what the processes below the leader are using.
    pub fn usage(&self) -> Usage {
        let mut usage = usage::measure(self.leader);
        let has_too_many_threads = !self.allows_signals() && usage.threads > MAX_PROCESSES;

        usage.is_overfull =
            has_too_many_threads || self.scratch.as_ref().is_some_and(Scratch::is_overfull);
        usage
    }

    /// The memory of the leader.
    pub fn memory(&self) -> Memory {
        Memory::of(self.leader)
    }

    /// Succeeds if there is one process below the leader, and its state repeats. The program must
    /// have no instruction that reads a clock or chance.
    pub fn prove_endless(&self, effort: Effort) -> io::Result<()> {
        let [test] = usage::descendants(self.leader)[..] else {
            return Err(io::Error::other("the test has other processes"));
        };
        repetition::prove_endless(test, effort, || usage::descendants(self.leader) == [test])
    }

    /// Sends a signal to the thread that is doing the test's work, and wakes it if it is stopped.
    pub fn signal_busiest_thread(&self, signal: u32) {
        if let Some(thread) = usage::busiest_thread(self.leader) {
            let _ = signal_thread(thread, signal);
            let _ = kill_process(thread, Signal::CONT);
        }
    }

    /// Suspends every process.
    pub fn pause(&self) {
        let _ = kill_process_group(self.leader, Signal::STOP);
    }

    /// Lets every process run again.
    pub fn resume(&self) {
        let _ = kill_process_group(self.leader, Signal::CONT);
    }

    /// Kills the processes below the leader, and lets it collect them. As orphans they might stay
    /// zombies under a container's init.
    fn kill_descendants(&mut self) {
        const MOST_ROUNDS: u32 = 500;

        self.supervisor = None;
        let _ = kill_process(self.leader, Signal::CONT);

        for _ in 0..MOST_ROUNDS {
            let remaining = usage::descendants(self.leader);
            if remaining.is_empty() {
                break;
            }
            for process in remaining {
                let _ = kill_process(process, Signal::KILL);
            }
            std::thread::sleep(Duration::from_micros(500));
        }
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // In a namespace, the end of the leader ends all other processes.
        if self.isolation != Isolation::Namespaces {
            self.kill_descendants();
        }

        let _ = kill_process_group(self.leader, Signal::KILL);
        let _ = kill_process(self.leader, Signal::KILL);
        let _ = rustix::io::retry_on_intr(|| waitpid(Some(self.leader), WaitOptions::empty()));
    }
}
