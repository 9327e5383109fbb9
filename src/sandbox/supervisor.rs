//! Decides on forks and signals where no PID namespace confines them.
//!
//! The filter holds such a call until it is answered here. Only its integer arguments matter, which
//! the caller cannot change meanwhile.
#![allow(unsafe_code)]

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use rustix::process::{Pid, getpgid};

use super::filter::{self, Supervised};
use super::{MAX_PROCESSES, usage};

pub struct Supervisor {
    listener: OwnedFd,
    /// Processes and threads that the running test has started.
    started: u64,
}

enum Answer {
    Proceed,
    Succeed,
    Fail(i32),
}

impl AsFd for Supervisor {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }
}

impl Supervisor {
    pub fn new(listener: OwnedFd) -> Supervisor {
        Supervisor {
            listener,
            started: 0,
        }
    }

    pub fn answer(&mut self, leader: Pid) {
        // SAFETY: the structure is plain integers, and the kernel wants it zeroed.
        let mut request: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: this request fills one `seccomp_notif`. It fails if the caller has died meanwhile.
        if unsafe {
            libc::ioctl(
                self.listener.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_RECV,
                &raw mut request,
            )
        } < 0
        {
            return;
        }
        let (error, flags) = match self.decide(&request, leader) {
            Answer::Proceed => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Succeed => (0, 0),
            Answer::Fail(error) => (-error, 0),
        };
        let mut response = libc::seccomp_notif_resp {
            id: request.id,
            val: 0,
            error,
            flags,
        };
        // SAFETY: this request reads one `seccomp_notif_resp`.
        unsafe {
            libc::ioctl(
                self.listener.as_raw_fd(),
                libc::SECCOMP_IOCTL_NOTIF_SEND,
                &raw mut response,
            )
        };
    }

    fn decide(&mut self, request: &libc::seccomp_notif, leader: Pid) -> Answer {
        let leader_id = leader.as_raw_nonzero().get();
        let [target, signal] = [0, 1].map(|argument| request.data.args[argument] as i32);
        match filter::supervised(request.data.arch, request.data.nr) {
            Some(Supervised::Fork) => {
                self.started = if request.pid == leader_id as u32 {
                    0
                } else {
                    self.started + 1
                };
                if self.started > MAX_PROCESSES {
                    Answer::Fail(libc::EAGAIN)
                } else {
                    Answer::Proceed
                }
            }
            // The leader is spared, as it is when it is the init process of a namespace.
            Some(_) if target == leader_id => Answer::Succeed,
            Some(Supervised::Kill) if [0, -1, -leader_id].contains(&target) => {
                for process in usage::descendants(leader) {
                    // SAFETY: `kill` takes two integers; the process is one of the sandbox's own.
                    unsafe { libc::kill(process.as_raw_nonzero().get(), signal) };
                }
                Answer::Succeed
            }
            Some(_) if target > 0 && getpgid(Pid::from_raw(target)) == Ok(leader) => {
                Answer::Proceed
            }
            _ => Answer::Fail(libc::ESRCH),
        }
    }
}
