//! Puts a forked child into new namespaces, as the user that it is.

use std::ffi::CStr;

use rustix::fs::{Mode, OFlags};

use crate::syscall::{Failure, call};

/// The maps under which a user keeps their ids in a user namespace, prepared before the fork.
pub struct SameUser {
    user_map: String,
    group_map: String,
}

impl SameUser {
    pub fn new() -> SameUser {
        let to_itself = |id: u32| format!("{id} {id} 1\n");
        SameUser {
            user_map: to_itself(rustix::process::geteuid().as_raw()),
            group_map: to_itself(rustix::process::getegid().as_raw()),
        }
    }

    /// Enters new namespaces of some kinds. Only root can do so without a user namespace.
    #[allow(unsafe_code)]
    pub fn unshare(&self, kinds: i32) -> Result<(), Failure> {
        if call!("unshare", SYS_unshare, kinds).is_ok() {
            return Ok(());
        }

        call!("unshare", SYS_unshare, libc::CLONE_NEWUSER | kinds)?;
        write_setting(c"/proc/self/setgroups", "deny")?;
        write_setting(c"/proc/self/gid_map", &self.group_map)?;
        write_setting(c"/proc/self/uid_map", &self.user_map)
    }
}

fn write_setting(path: &CStr, text: &str) -> Result<(), Failure> {
    let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty());
    let written = file.and_then(|file| rustix::io::write(file, text.as_bytes()));
    written.map(drop).map_err(|error| Failure {
        step: "map the user",
        errno: error.raw_os_error(),
    })
}
