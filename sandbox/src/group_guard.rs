//! Has the kernel kill a process group when the validator is gone, however it went.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::Pid;

/// A pipe whose two ends each send SIGKILL to the group when the other is closed. Only the
/// validator holds them, so this needs no watching process and works on stopped processes too.
pub struct GroupGuard {
    _ends: [OwnedFd; 2],
}

impl GroupGuard {
    /// Guards the process group that `leader` leads, or is about to.
    pub fn new(leader: Pid) -> io::Result<GroupGuard> {
        const F_SETSIG: libc::c_int = 10;
        let ends: [OwnedFd; 2] = pipe_with(PipeFlags::CLOEXEC)?.into();
        let group = -leader.as_raw_nonzero().get();

        for end in &ends {
            for (command, value) in [
                (libc::F_SETOWN, group),
                (F_SETSIG, libc::SIGKILL),
                (libc::F_SETFL, libc::O_ASYNC),
            ] {
                // SAFETY: the descriptor is open, and these commands take a plain integer.
                if unsafe { libc::fcntl(end.as_raw_fd(), command, value) } < 0 {
                    return Err(io::Error::last_os_error());
                }
            }
        }
        Ok(GroupGuard { _ends: ends })
    }
}
