//! The user that a test is, and the accounts that it sees.

use std::{fs, io};

use rustix::process::Pid;

/// The user and the group that a test is. Not being root in its namespace, it has no capabilities.
pub const TEST_ID: u32 = 1000;
/// A test finds these files in place of the machine's, so that it sees the same accounts anywhere.
pub const ACCOUNTS: [(&str, &str); 3] = [
    (
        "etc/passwd",
        "root:x:0:0:root:/root:/bin/sh\nuser:x:1000:1000:user:/tmp:/bin/sh\n\
     nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n",
    ),
    ("etc/group", "root:x:0:\nuser:x:1000:\nnogroup:x:65534:\n"),
    ("etc/nsswitch.conf", "passwd: files\ngroup: files\n"),
];

const NOBODY: u32 = 65534;

/// Tells the kernel which user and group of the host the test's are, in a child's new namespace.
/// The kernel's limit on processes does not bind root, so root's tests run as nobody.
pub fn map_user(child: Pid) -> io::Result<()> {
    let folder = format!("/proc/{}", child.as_raw_nonzero());
    let write = |file: &str, text: &str| fs::write(format!("{folder}/{file}"), text);
    let map = |file: &str, host_id: u32| write(file, &format!("{TEST_ID} {host_id} 1\n"));

    let user = rustix::process::geteuid();
    let group = rustix::process::getegid();
    // In a container, even root may be unable to map another user.
    let map_to_nobody = |file: &str| user.is_root() && map(file, NOBODY).is_ok();

    if !map_to_nobody("gid_map") {
        write("setgroups", "deny")?;
        map("gid_map", group.as_raw())?;
    }
    if !map_to_nobody("uid_map") {
        map("uid_map", user.as_raw())?;
    }
    Ok(())
}
