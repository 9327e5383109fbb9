//! Decides on the calls that the filter holds.
//!
//! It refuses most. Below namespaces it also confines forks and signals, and under Landlock it
//! hands the calls on files to the proxy.
#![allow(unsafe_code)]

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;
use std::sync::Arc;

use model::isolation::Isolation;
use rustix::io::{Errno, Result};
use rustix::process::{Pid, getpgid};

use crate::accounts::TEST_ID;
use crate::calls::{self, has};
use crate::file_call::FileCall;
use crate::filter;
use crate::limits::MAX_PROCESSES;
use crate::proxy::{self, Proxy};
use crate::request::{HeldCall, Resolution};
use crate::usage;

/// The calls that i386 makes through `socketcall`, from number 1.
const SOCKET_CALLS: &str = "socket bind connect listen accept getsockname getpeername socketpair \
    send recv sendto recvfrom shutdown setsockopt getsockopt sendmsg recvmsg accept4";

pub struct Supervisor {
    listener: Arc<OwnedFd>,
    level: Isolation,
    leader: Pid,
    /// The scratch folder, as the kernel names it.
    scratch: PathBuf,
    proxy: Option<Proxy>,
    threads: ThreadCount,
}

impl AsFd for Supervisor {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }
}

impl Supervisor {
    pub fn new(
        listener: OwnedFd,
        level: Isolation,
        leader: Pid,
        scratch: PathBuf,
        proxy: Option<Proxy>,
    ) -> Supervisor {
        Supervisor {
            listener: Arc::new(listener),
            level,
            leader,
            scratch,
            proxy,
            threads: ThreadCount::default(),
        }
    }

    pub fn receive(&self) -> Option<HeldCall> {
        HeldCall::receive(&self.listener)
    }

    /// Answers a call. Returns its name if it was a test's and was refused.
    pub fn answer(&mut self, request: &HeldCall) -> Option<&'static str> {
        let answer = self.decide(request).unwrap_or_else(Resolution::Fail);
        let is_reported = matches!(answer, Resolution::Refuse(_))
            && request.caller != self.leader
            && !asks_for_name_service(request);
        request.reply(answer);
        is_reported.then(|| name_in_report(request))
    }

    fn decide(&mut self, request: &HeldCall) -> Result<Resolution> {
        // A test that has ended since may have been followed by another, whose folder this now is.
        if request.changes_attributes() {
            request.check_waiting()?;
        }

        let is_lock = calls::LOCK_COMMANDS.contains(&request.int(1));
        let truncates = |flags| filter::truncates_without_writing(request.int(flags));

        Ok(match request.name {
            "clone" if request.int(0) & filter::NEW_NAMESPACES != 0 => {
                Resolution::Refuse(Errno::PERM)
            }
            name if has(calls::FORKS, name) => self.fork(request),
            name if has(calls::SIGNALS, name) => self.signal(request),
            name if has(calls::IDENTITY, name) => identity(request)?,
            "flock" => self.lock(request)?,
            "fcntl" | "fcntl64" if is_lock => self.lock(request)?,
            "fcntl" | "fcntl64" | "prctl" | "prlimit64" => Resolution::Refuse(Errno::PERM),
            "fallocate" => Resolution::Refuse(Errno::OPNOTSUPP),
            "open" if truncates(1) => Resolution::Refuse(Errno::ACCESS),
            "openat" if truncates(2) => Resolution::Refuse(Errno::ACCESS),
            _ => self.file_call(request),
        })
    }

    fn file_call(&mut self, request: &HeldCall) -> Resolution {
        let Some(call) = FileCall::of(request) else {
            return Resolution::Refuse(Errno::NOSYS);
        };
        match &mut self.proxy {
            // The loader needs the real paths of the libraries.
            Some(_) if request.caller == self.leader && call.is_confined() => Resolution::Proceed,
            Some(proxy) => proxy.answer(request, &call),
            // Every mount but the scratch folder is read-only.
            None if self.level == Isolation::Namespaces => Resolution::Proceed,
            None => Resolution::Refuse(Errno::ROFS),
        }
    }

    /// Allows locks in the scratch folder only. One on a file of the system could hold up others.
    fn lock(&self, request: &HeldCall) -> Result<Resolution> {
        let path = request
            .descriptor(request.int(0))
            .and_then(|file| proxy::path_of(&file));
        Ok(match path {
            Ok(path) if path.starts_with(&self.scratch) => Resolution::Proceed,
            Err(Errno::BADF) => Resolution::Fail(Errno::BADF),
            _ => Resolution::Refuse(Errno::NOLCK),
        })
    }

    fn fork(&mut self, request: &HeldCall) -> Resolution {
        if request.caller == self.leader {
            self.threads = ThreadCount::default();
        }
        if self.threads.admit(self.leader) {
            Resolution::Proceed
        } else {
            Resolution::Fail(Errno::AGAIN)
        }
    }

    /// Keeps a signal within the sandbox. Only the integer arguments matter here, which the caller
    /// cannot change meanwhile.
    fn signal(&self, request: &HeldCall) -> Resolution {
        let leader = self.leader.as_raw_nonzero().get();
        let target = request.int(0);
        let signal = request.int(1);

        // The leader is spared, as it is when it is the init process of a namespace.
        if target == leader {
            return Resolution::Return(0);
        }
        if request.name == "kill" && [0, -1, -leader].contains(&target) {
            for process in usage::descendants(self.leader) {
                // SAFETY: `kill` takes two integers; the process is one of the sandbox's own.
                unsafe { libc::kill(process.as_raw_nonzero().get(), signal) };
            }
            return Resolution::Return(0);
        }
        if target > 0 && getpgid(Pid::from_raw(target)) == Ok(self.leader) {
            Resolution::Proceed
        } else {
            Resolution::Fail(Errno::SRCH)
        }
    }
}

/// Gives a test the user and the group that it has in a namespace.
fn identity(request: &HeldCall) -> Result<Resolution> {
    let id = TEST_ID.to_le_bytes();
    let is_narrow = request.architecture.word_bytes() == 4 && !request.name.ends_with("32");
    let id = if is_narrow { &id[..2] } else { &id };

    if request.name.starts_with("getres") {
        (0..3).try_for_each(|argument| request.write(argument, id))?;
        Ok(Resolution::Return(0))
    } else {
        Ok(Resolution::Return(TEST_ID.into()))
    }
}

fn name_in_report(request: &HeldCall) -> &'static str {
    if request.name != "socketcall" {
        return request.name;
    }
    let index = (request.int(0) as usize).wrapping_sub(1);
    SOCKET_CALLS
        .split_whitespace()
        .nth(index)
        .unwrap_or(request.name)
}

/// Whether a call is that with which `getpwuid` and its relatives try to reach a daemon. They lose
/// nothing if they cannot.
fn asks_for_name_service(request: &HeldCall) -> bool {
    let kind = libc::SOCK_STREAM | libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK;
    let arguments = match (request.name, name_in_report(request)) {
        ("socket", _) => Ok([0, 1].map(|index| request.int(index).into())),
        (_, "socket") => request.read_integers(request.arguments[1], 4),
        _ => return false,
    };
    arguments == Ok([libc::AF_UNIX, kind].map(i64::from))
}

/// The processes and threads of the running test. Like the kernel's limit in a namespace, this
/// counts those that exist, not those that were ever started.
#[derive(Default)]
struct ThreadCount {
    /// The threads that the last search found.
    known: Vec<Pid>,
    started_since: usize,
}

impl ThreadCount {
    fn is_full(&self) -> bool {
        self.known.len() + self.started_since >= MAX_PROCESSES as usize
    }

    /// Counts one more if there is room. A search is slow, so it is the last resort.
    fn admit(&mut self, leader: Pid) -> bool {
        if self.is_full() {
            self.known
                .retain(|&thread| getpgid(Some(thread)) == Ok(leader));
        }
        if self.is_full() && self.started_since > 0 {
            self.known = usage::threads(leader);
            self.started_since = 0;
        }

        let has_room = !self.is_full();
        self.started_since += usize::from(has_room);
        has_room
    }
}
