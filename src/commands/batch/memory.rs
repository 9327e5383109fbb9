//! Finds out how much memory a batch may use, and so how many tasks run at once.

use std::fs;
use std::path::{Path, PathBuf};

use model::context::Context;
use model::diagnostic::Code;
use model::support::text;
use procfs::process::Process;
use procfs::{Current, Meminfo, ProcessCGroup};

use super::plan::Plan;
use crate::engine::Options;

/// Returns how many of a plan's tasks the cores and the memory allow at once, and the options for each.
pub fn share_machine(
    plan: &Plan,
    options: &Options,
    max_memory: Option<u64>,
    context: &Context,
) -> (usize, Options) {
    if let Some(warning) = max_memory.and_then(|bytes| text::missing_unit("--max-memory", bytes)) {
        context.warn(Code::Usage, warning);
    }
    let memory = max_memory.or_else(available);
    let of_testers = plan.testers.values().map(|tester| tester.memory_bytes);
    let of_task = of_testers.fold(options.limits.memory_bytes, u64::max);
    let tasks_in_memory = memory.map_or(u64::MAX, |bytes| bytes / of_task.max(1));

    let tasks = plan.own_tasks().count().min(tasks_in_memory as usize);
    options.clone().shared_out(tasks)
}

/// The bytes that the machine has free, or the limit of this process's cgroups if that is lower.
fn available() -> Option<u64> {
    let cgroups = Process::myself().and_then(|own| own.cgroups());
    let files = cgroups.iter().flat_map(|all| &all.0).flat_map(limit_files);
    let limits = files.filter_map(|file| fs::read_to_string(file).ok()?.trim().parse().ok());

    limits.chain(Meminfo::current().ok()?.mem_available).min()
}

/// The files that may hold the limit of a cgroup or of one above it, in versions 1 and 2 of cgroups.
fn limit_files(cgroup: &ProcessCGroup) -> Vec<PathBuf> {
    let (root, name) = match &cgroup.controllers[..] {
        [] => ("/sys/fs/cgroup", "memory.max"),
        names if names.iter().any(|name| name == "memory") => {
            ("/sys/fs/cgroup/memory", "memory.limit_in_bytes")
        }
        _ => return Vec::new(),
    };

    let folders = Path::new(cgroup.pathname.trim_start_matches('/')).ancestors();
    folders
        .map(|own| Path::new(root).join(own).join(name))
        .collect()
}

#[cfg(test)]
mod tests {
    use procfs::{FromRead, ProcessCGroups};

    use super::*;

    #[test]
    fn both_versions_of_cgroups_have_their_files() {
        let text = "5:cpu,cpuacct:/a\n4:memory:/job\n0::/user\n";
        let cgroups = ProcessCGroups::from_read(text.as_bytes()).unwrap();
        let expected = [
            "/sys/fs/cgroup/memory/job/memory.limit_in_bytes",
            "/sys/fs/cgroup/memory/memory.limit_in_bytes",
            "/sys/fs/cgroup/user/memory.max",
            "/sys/fs/cgroup/memory.max",
        ];

        let files = Vec::from_iter(cgroups.0.iter().flat_map(limit_files));
        assert_eq!(files, expected.map(PathBuf::from));
    }
}
