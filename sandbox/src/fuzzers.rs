//! Confines a fuzzer, together with the task that it compiles and runs.
//!
//! A fuzzer needs what the filter for tests refuses: shared memory, a session of its own, and signals
//! to its children. Namespaces keep all of those from the user's other processes.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Pid, WaitOptions};

use crate::compilers::keep_file_capabilities;
use crate::filter;
use crate::host_files::landlock_rules;
use crate::namespaces::SameUser;
use crate::syscall::{self, Failure, call};

/// Makes a command run without a network, where it can read `readable` and write to `folder` alone.
/// The command does not start on a machine that lacks Landlock, seccomp or namespaces.
pub fn confine_fuzzer(
    command: &mut Command,
    folder: &Path,
    readable: &[PathBuf],
) -> io::Result<()> {
    let rules = landlock_rules(readable, folder).map_err(io::Error::other)?;
    let rules = rules.ok_or_else(|| io::Error::other("this kernel has no Landlock"))?;
    let (user, filter) = (SameUser::new(), filter::for_fuzzers());

    let confine = move || {
        enter_namespaces(&user).map_err(Failure::error)?;
        keep_file_capabilities()?;
        restrict(&rules, filter).map_err(Failure::error)
    };
    // SAFETY: the closure makes system calls only.
    unsafe { command.pre_exec(confine) };
    Ok(())
}

/// Goes on as the first process of a new process table, whose end also ends all the others.
fn enter_namespaces(user: &SameUser) -> Result<(), Failure> {
    user.unshare(libc::CLONE_NEWPID | libc::CLONE_NEWIPC)?;

    if let Some(first) = Pid::from_raw(call!("fork", SYS_fork)? as i32) {
        exit_as(first)?;
    }
    call!("prctl", SYS_prctl, libc::PR_SET_PDEATHSIG, libc::SIGKILL).map(drop)
}

/// Stands in for a child outside its namespace, and exits when it does.
fn exit_as(child: Pid) -> Result<(), Failure> {
    // The parent takes a command as started only when every copy of one of its pipes is closed.
    call!("close", SYS_close_range, 3, u32::MAX, 0)?;

    let waited =
        rustix::io::retry_on_intr(|| rustix::process::waitpid(Some(child), WaitOptions::empty()));
    let status = waited
        .ok()
        .flatten()
        .and_then(|(_, status)| status.exit_status());
    call!("exit", SYS_exit_group, status.unwrap_or(1)).map(drop)
}

fn restrict(rules: &OwnedFd, filter: &[libc::sock_filter]) -> Result<(), Failure> {
    call!("prctl", SYS_prctl, libc::PR_SET_NO_NEW_PRIVS, 1)?;
    call!("landlock", SYS_landlock_restrict_self, rules.as_raw_fd(), 0)?;
    syscall::install_filter(filter, 0).map(drop)
}
