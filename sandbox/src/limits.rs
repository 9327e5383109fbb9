//! The limits on what a test or a tool may use, and how they are set.
#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};

/// The number of processes and threads that one test may have.
pub const MAX_PROCESSES: u64 = 2048;
pub const MAX_DESCRIPTORS: u64 = 256;
/// What one test may keep in its scratch folder.
pub const SCRATCH_BYTES: u64 = 64 << 20;
pub const SCRATCH_FILES: u64 = 4096;

/// Sets the soft and the hard limit of this process, unless the hard one is lower already.
pub fn set_limit(resource: Resource, value: u64) {
    let hard_limit = getrlimit(resource).maximum.unwrap_or(u64::MAX);
    let value = Some(value.min(hard_limit));

    let limit = Rlimit {
        current: value,
        maximum: value,
    };
    let _ = setrlimit(resource, limit);
}

/// Undoes a parent's wish to ignore `SIGCHLD`, which outlasts exec. The kernel would then discard the
/// status of every child.
pub fn keep_child_statuses() {
    // SAFETY: the default action runs no code of this process.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
}

/// Puts a child in a process group of its own, with limits that its subprocesses inherit.
pub fn limit_child(command: &mut Command, memory_bytes: u64, file_bytes: u64) {
    let set_limits = move || {
        set_limit(Resource::As, memory_bytes);
        set_limit(Resource::Fsize, file_bytes);
        set_limit(Resource::Core, 0);

        // This signal ends the child if the validator dies before the group guard is set.
        rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
        Ok(())
    };

    // SAFETY: the closure makes system calls only.
    unsafe { command.process_group(0).pre_exec(set_limits) };
}
