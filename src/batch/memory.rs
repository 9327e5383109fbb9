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

/// The lowest limit of this process's cgroups and of those above them.
fn cgroup_limit() -> Option<u64> {
    let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limit_in = |file: String| fs::read_to_string(file).ok()?.trim().parse().ok();
    limit_files(&memberships)
        .into_iter()
        .filter_map(limit_in)
        .min()
}

/// The files that may hold a limit, in versions 1 and 2 of cgroups.
fn limit_files(memberships: &str) -> Vec<String> {
    let mut files = Vec::new();

    for line in memberships.lines() {
        let (folder, name, own) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", own] => ("", "memory.max", own),
            [_, controllers, own] if controllers.split(',').any(|name| name == "memory") => {
                ("/memory", "memory.limit_in_bytes", own)
            }
            _ => continue,
        };

        let file = |cgroup: &Path| format!("/sys/fs/cgroup{folder}{}", cgroup.join(name).display());
        files.extend(Path::new(own).ancestors().map(file));
    }
    files
}

/// The rest of the first line that starts with `prefix`.
fn after_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_versions_of_cgroups_have_their_files() {
        let expected = [
            "/sys/fs/cgroup/memory/job/memory.limit_in_bytes",
            "/sys/fs/cgroup/memory/memory.limit_in_bytes",
            "/sys/fs/cgroup/user/memory.max",
            "/sys/fs/cgroup/memory.max",
        ];

        assert_eq!(
            limit_files("5:cpu,cpuacct:/a\n4:memory:/job\n0::/user\n"),
            expected
        );
    }
}
