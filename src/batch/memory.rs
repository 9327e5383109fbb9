//! Finds out how much memory the machine has, and how much of it a batch may use.

use std::fs;
use std::path::Path;

/// The bytes that the machine has free, or the limit of this process's cgroup if that is lower.
pub fn available() -> Option<u64> {
    let free = bytes_in_meminfo("MemAvailable:")?;
    Some(cgroup_limit().map_or(free, |limit| limit.min(free)))
}

/// The bytes of memory that the machine has.
pub fn installed() -> Option<u64> {
    bytes_in_meminfo("MemTotal:")
}

fn bytes_in_meminfo(label: &str) -> Option<u64> {
    let meminfo = fs::read_to_string("/proc/meminfo").ok()?;
    let value = after_prefix(&meminfo, label)?;
    let kibibytes: u64 = value.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes << 10)
}

/// The lowest limit of this process's cgroup and of those above it.
fn cgroup_limit() -> Option<u64> {
    let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let own = after_prefix(&memberships, "0::").unwrap_or_default();
    Path::new(own).ancestors().filter_map(limit_of).min()
}

fn limit_of(cgroup: &Path) -> Option<u64> {
    let file = format!("/sys/fs/cgroup{}/memory.max", cgroup.display());
    fs::read_to_string(file).ok()?.trim().parse().ok()
}

/// The rest of the first line that starts with `prefix`.
fn after_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(prefix))
}
