//! System calls for a child between fork and exec, where nothing may allocate or take a lock.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use libc::{c_long, c_ulong};
use rustix::process::Pid;

/// A step of the confinement that failed.
#[derive(Clone, Copy)]
pub struct Failure {
    pub step: &'static str,
    pub errno: i32,
}

impl Failure {
    /// Returns the failure of the system call that was just made.
    pub fn last(step: &'static str) -> Failure {
        let errno = io::Error::last_os_error().raw_os_error().unwrap_or(0);
        Failure { step, errno }
    }

    pub fn error(self) -> io::Error {
        io::Error::from_raw_os_error(self.errno)
    }
}

/// Makes a system call whose arguments are integers or pointers to live data. The first argument
/// names the step in the message of a failure.
macro_rules! call {
    ($step:literal, $number:ident $(, $argument:expr)*) => {{
        let [a, b, c, d, e, ..] = [$($argument as libc::c_long,)* 0, 0, 0, 0, 0];
        // SAFETY: each use passes what its call takes, and what that points to outlives the call.
        match unsafe { libc::syscall(libc::$number, a, b, c, d, e) } {
            -1 => Err($crate::syscall::Failure::last($step)),
            result => Ok(result),
        }
    }};
}
pub(super) use call;

/// Sends a signal, which may be one that the C library keeps for itself. The kernel gives it to
/// this very thread of the process, if that can take it.
pub fn signal_thread(thread: Pid, signal: u32) -> Result<(), Failure> {
    call!("kill", SYS_kill, thread.as_raw_nonzero().get(), signal).map(drop)
}

/// Converts a path for a system call. It allocates, so it is called before the fork.
pub fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).unwrap_or_default()
}

pub fn mount(
    source: &CStr,
    target: &CStr,
    kind: &CStr,
    flags: c_ulong,
    options: &CStr,
) -> Result<(), Failure> {
    let [source, target, kind, options] = [source, target, kind, options].map(CStr::as_ptr);
    call!("mount", SYS_mount, source, target, kind, flags, options).map(drop)
}

/// Keeps the mounts that follow from showing in the namespace that this one was copied from.
pub fn make_mounts_private() -> Result<(), Failure> {
    mount(c"", c"/", c"", libc::MS_REC | libc::MS_PRIVATE, c"")
}

/// Makes every mount at and below `top` read-only, apart from the one at `writable`.
pub fn make_read_only(top: &CStr, writable: &CStr) -> Result<(), Failure> {
    let read_only = libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID;
    change_mount(top, libc::AT_RECURSIVE, read_only, 0)?;
    change_mount(writable, 0, 0, libc::MOUNT_ATTR_RDONLY)
}

fn change_mount(path: &CStr, flags: i32, set: u64, clear: u64) -> Result<(), Failure> {
    let change = libc::mount_attr {
        attr_set: set,
        attr_clr: clear,
        propagation: 0,
        userns_fd: 0,
    };

    call!(
        "mount_setattr",
        SYS_mount_setattr,
        libc::AT_FDCWD,
        path.as_ptr(),
        flags,
        &raw const change,
        size_of_val(&change)
    )?;
    Ok(())
}

/// Installs a seccomp filter. Returns the descriptor of its listener, if the flags ask for one.
pub fn install_filter(filter: &[libc::sock_filter], flags: c_ulong) -> Result<c_long, Failure> {
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_ptr().cast_mut(),
    };

    // Older kernels would slow every filtered process down with mitigations meant for JIT sandboxes.
    // gVisor does not know the flag against that.
    let mode = libc::SECCOMP_SET_MODE_FILTER;
    let install = |flags: c_ulong| call!("seccomp", SYS_seccomp, mode, flags, &raw const program);
    match install(flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW) {
        Err(failure) if failure.errno == libc::EINVAL => install(flags),
        other => other,
    }
}
