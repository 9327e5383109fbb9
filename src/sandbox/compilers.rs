//! Confines a compiler and whatever it starts: no network, and writes to one folder only.
//!
//! Landlock is used wherever the kernel has it. It costs far less than namespaces, and leaves every
//! path and the user as they are. Without it, a mount namespace makes the other files read-only.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::thread::CapabilitySet;

use super::filter;
use super::launch::{self, Failure, call};
use super::plan::{self, c_path};

/// The files that a compiler may read.
pub enum Readable {
    Everything,
    Only(Vec<PathBuf>),
}

/// Makes a command run in the sandbox, where it can write to `folder` alone.
pub fn confine_compiler(
    command: &mut Command,
    folder: &Path,
    readable: &Readable,
) -> io::Result<()> {
    let rules = match readable {
        Readable::Everything => plan::landlock_rules(&["/".into()], folder),
        Readable::Only(paths) => plan::landlock_rules(paths, folder),
    };
    let rules = rules.map_err(io::Error::other)?;
    if rules.is_none() && matches!(readable, Readable::Only(_)) {
        return Err(io::Error::other(
            "--confine-build needs Landlock, which this kernel lacks (see `suitecov doctor`)",
        ));
    }

    let (view, allowlist) = (ReadOnlyView::new(folder), filter::for_compilers());
    let confine = move || {
        call!("prctl", SYS_prctl, libc::PR_SET_NO_NEW_PRIVS, 1)?;
        match &rules {
            Some(rules) => _ = call!("landlock", SYS_landlock_restrict_self, rules.as_raw_fd(), 0)?,
            None => view.enter()?,
        }
        keep_file_capabilities().map_err(|error| ("capset", error.raw_os_error()))?;
        match launch::install(allowlist, 0) {
            // A machine without seccomp has the level `none`, which the report warns of.
            Ok(_) | Err((_, libc::ENOSYS | libc::EINVAL | libc::EPERM)) => Ok(()),
            Err(failure) => Err(failure),
        }
    };
    let in_child =
        move || confine().map_err(|(_, error): Failure| io::Error::from_raw_os_error(error));
    // SAFETY: the closure makes system calls only.
    unsafe { command.pre_exec(in_child) };
    Ok(())
}

/// Root's compilers must still read a task in another user's home, and need no other privilege.
fn keep_file_capabilities() -> rustix::io::Result<()> {
    let mut sets = rustix::thread::capabilities(None)?;
    sets.permitted &= CapabilitySet::DAC_OVERRIDE | CapabilitySet::DAC_READ_SEARCH;
    sets.effective &= sets.permitted;
    sets.inheritable = CapabilitySet::empty();
    rustix::thread::set_capabilities(None, sets)
}

/// A mount namespace in which only one folder can be written to.
struct ReadOnlyView {
    folder: CString,
    user_map: String,
    group_map: String,
}

impl ReadOnlyView {
    fn new(folder: &Path) -> ReadOnlyView {
        let to_itself = |id: u32| format!("{id} {id} 1\n");
        ReadOnlyView {
            folder: c_path(&crate::support::files::resolved(folder)),
            user_map: to_itself(rustix::process::geteuid().as_raw()),
            group_map: to_itself(rustix::process::getegid().as_raw()),
        }
    }

    /// Does nothing on a machine that forbids namespaces.
    fn enter(&self) -> Result<(), Failure> {
        match self.mount() {
            Err((_, libc::EPERM | libc::EACCES | libc::EINVAL | libc::ENOSYS | libc::ENOSPC)) => {
                Ok(())
            }
            other => other,
        }
    }

    fn mount(&self) -> Result<(), Failure> {
        if call!("unshare", SYS_unshare, libc::CLONE_NEWNS).is_err() {
            call!(
                "unshare",
                SYS_unshare,
                libc::CLONE_NEWUSER | libc::CLONE_NEWNS
            )?;
            write_setting(c"/proc/self/setgroups", "deny")?;
            write_setting(c"/proc/self/gid_map", &self.group_map)?;
            write_setting(c"/proc/self/uid_map", &self.user_map)?;
        }

        launch::mount(c"", c"/", c"", libc::MS_REC | libc::MS_PRIVATE, c"")?;
        launch::mount(&self.folder, &self.folder, c"", libc::MS_BIND, c"")?;
        launch::make_read_only(c"/", &self.folder)?;

        // A working folder within the new mount still refers to the one below it.
        let mut here = [0u8; libc::PATH_MAX as usize];
        if call!("getcwd", SYS_getcwd, here.as_mut_ptr(), here.len()).is_ok() {
            let _ = call!("chdir", SYS_chdir, here.as_ptr());
        }
        Ok(())
    }
}

fn write_setting(path: &CStr, text: &str) -> Result<(), Failure> {
    let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty());
    let written = file.and_then(|file| rustix::io::write(file, text.as_bytes()));
    written
        .map(drop)
        .map_err(|error| ("map the user", error.raw_os_error()))
}
