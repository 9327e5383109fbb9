//! A system call that the filter holds until the supervisor answers it, and its caller's state.
//!
//! The caller is known by a number that another process may get once it has died. So whatever is
//! opened or read by that number counts only if the call is still waiting afterwards.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, Result};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags};

use crate::calls::{self, Architecture};
use crate::memory::Memory;
use crate::usage::in_proc;

const PAGE_BYTES: u64 = 4096;

pub enum Resolution {
    /// The kernel makes the call. It reads the arguments anew, so it must be safe with any.
    Proceed,
    Return(i64),
    /// The call returns a copy of this descriptor, with `O_CLOEXEC` or without flags.
    Descriptor(OwnedFd, OFlags),
    /// The call fails as it would at any level.
    Fail(Errno),
    /// The sandbox does not allow the call, and the report says so.
    Refuse(Errno),
    /// Another thread will answer.
    Later,
}

#[derive(Clone)]
pub struct HeldCall {
    listener: Arc<OwnedFd>,
    id: u64,
    /// The calling thread.
    pub caller: Pid,
    pub architecture: Architecture,
    pub name: &'static str,
    pub arguments: [u64; 6],
}

fn last_error() -> Errno {
    errno(std::io::Error::last_os_error())
}

pub fn errno(error: std::io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}

/// Makes an `ioctl` on a seccomp listener.
///
/// # Safety
/// `T` must be the type that `command` takes.
unsafe fn control<T>(listener: &OwnedFd, command: libc::Ioctl, data: &mut T) -> Result<i32> {
    // SAFETY: the descriptor is open, and the caller vouches for the type.
    match unsafe { libc::ioctl(listener.as_raw_fd(), command, &raw mut *data) } {
        -1 => Err(last_error()),
        result => Ok(result),
    }
}

impl HeldCall {
    /// Takes the next call from a listener that is readable. Its caller may have died meanwhile.
    pub fn receive(listener: &Arc<OwnedFd>) -> Option<HeldCall> {
        // SAFETY: the structure is plain integers, and the kernel wants it zeroed.
        let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: this command fills one `seccomp_notif`.
        unsafe { control(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) }.ok()?;

        let (architecture, arguments) = if notice.data.arch == Architecture::I386 as u32 {
            let low_halves = notice.data.args.map(|argument| argument & 0xffff_ffff);
            (Architecture::I386, low_halves)
        } else {
            (Architecture::X86_64, notice.data.args)
        };
        Some(HeldCall {
            listener: listener.clone(),
            id: notice.id,
            caller: Pid::from_raw(notice.pid as i32)?,
            architecture,
            name: architecture.name(notice.data.nr).unwrap_or("unknown"),
            arguments,
        })
    }

    /// Whether the call may change the scratch folder in a way that its date does not show.
    pub fn changes_attributes(&self) -> bool {
        calls::has(calls::ATTRIBUTES, self.name)
    }

    pub fn reply(&self, answer: Resolution) {
        let (val, error, flags) = match answer {
            Resolution::Proceed => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Resolution::Return(value) => (value, 0, 0),
            Resolution::Descriptor(file, flags) => match self.hand_over(&file, flags) {
                Ok(number) => (number.into(), 0, 0),
                Err(error) => (0, -error.raw_os_error(), 0),
            },
            Resolution::Fail(error) | Resolution::Refuse(error) => (0, -error.raw_os_error(), 0),
            Resolution::Later => return,
        };

        let id = self.id;
        let mut response = libc::seccomp_notif_resp {
            id,
            val,
            error,
            flags,
        };
        // SAFETY: this command reads one `seccomp_notif_resp`.
        let _ = unsafe {
            control(
                &self.listener,
                libc::SECCOMP_IOCTL_NOTIF_SEND,
                &mut response,
            )
        };
    }

    fn hand_over(&self, file: &OwnedFd, flags: OFlags) -> Result<i32> {
        let mut addition = libc::seccomp_notif_addfd {
            id: self.id,
            flags: 0,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: flags.bits(),
        };
        // SAFETY: this command reads one `seccomp_notif_addfd`.
        unsafe {
            control(
                &self.listener,
                libc::SECCOMP_IOCTL_NOTIF_ADDFD,
                &mut addition,
            )
        }
    }

    /// Fails if the caller no longer waits for the answer.
    pub fn check_waiting(&self) -> Result<()> {
        let mut id = self.id;
        // SAFETY: this command reads one `u64`.
        unsafe { control(&self.listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut id) }.map(drop)
    }

    /// An argument of the type `int`.
    pub fn int(&self, index: usize) -> i32 {
        self.arguments[index] as i32
    }

    /// Sends a signal to the caller's process.
    pub fn signal(&self, signal: rustix::process::Signal) -> Result<()> {
        rustix::process::pidfd_send_signal(self.process()?, signal)
    }

    fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let memory = Memory::of(self.caller);
        memory.read(address, bytes).map_err(errno)?;
        self.check_waiting()
    }

    /// Reads `N` signed integers of `width` bytes each.
    pub fn read_integers<const N: usize>(&self, address: u64, width: usize) -> Result<[i64; N]> {
        let mut bytes = vec![0; N * width];
        self.read(address, &mut bytes)?;

        Ok(std::array::from_fn(|index| {
            let mut word = [0; 8];
            word[8 - width..].copy_from_slice(&bytes[index * width..][..width]);
            i64::from_le_bytes(word) >> (8 * (8 - width))
        }))
    }

    /// Reads the path that an argument points to.
    pub fn path(&self, index: usize) -> Result<PathBuf> {
        let mut text = Vec::new();
        while text.len() < libc::PATH_MAX as usize {
            // The next page may not be mapped.
            let address = self.arguments[index].wrapping_add(text.len() as u64);
            let mut page = vec![0; (PAGE_BYTES - address % PAGE_BYTES) as usize];
            self.read(address, &mut page)?;

            let end = page.iter().position(|&byte| byte == 0);
            text.extend(&page[..end.unwrap_or(page.len())]);
            if end.is_some() {
                return Ok(OsString::from_vec(text).into());
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    /// Writes to where an argument points.
    pub fn write(&self, index: usize, bytes: &[u8]) -> Result<()> {
        let memory = File::options()
            .write(true)
            .open(in_proc(self.caller, "mem"));
        let memory = memory.map_err(errno)?;
        self.check_waiting()?;
        memory
            .write_all_at(bytes, self.arguments[index])
            .or(Err(Errno::FAULT))
    }

    /// The file behind one of the caller's descriptors, or its working folder for `AT_FDCWD`.
    pub fn descriptor(&self, number: i32) -> Result<OwnedFd> {
        let link = match number {
            libc::AT_FDCWD => in_proc(self.caller, "cwd"),
            _ => in_proc(self.caller, &format!("fd/{number}")),
        };
        let file = match rustix::fs::open(link, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()) {
            Err(Errno::NOENT) => Err(Errno::BADF),
            // `/proc` hides the descriptors of a test that is not dumpable.
            Err(Errno::ACCESS) => {
                rustix::process::pidfd_getfd(self.process()?, number, PidfdGetfdFlags::empty())
            }
            other => other,
        }?;
        self.check_waiting().map(|()| file)
    }

    pub fn umask(&self) -> Result<Mode> {
        self.status_field("Umask:", 8).map(Mode::from_bits_retain)
    }

    fn process(&self) -> Result<OwnedFd> {
        let id = Pid::from_raw(self.status_field("Tgid:", 10)? as i32).ok_or(Errno::SRCH)?;
        let process = rustix::process::pidfd_open(id, PidfdFlags::empty())?;
        self.check_waiting().map(|()| process)
    }

    fn status_field(&self, label: &str, radix: u32) -> Result<u32> {
        let status = fs::read(in_proc(self.caller, "status")).map_err(errno)?;
        let status = String::from_utf8_lossy(&status);
        let value = status.lines().find_map(|line| line.strip_prefix(label));
        value
            .and_then(|value| u32::from_str_radix(value.trim(), radix).ok())
            .ok_or(Errno::SRCH)
    }
}
