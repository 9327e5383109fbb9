//! What a sandbox's processes use, read from `/proc`. This needs no cgroup.

use std::fs;
use std::sync::LazyLock;
use std::time::Duration;

use rustix::process::Pid;

#[derive(Debug, Default, Clone, Copy)]
pub struct Usage {
    pub processes: usize,
    /// Of the live processes and of the children that they have collected.
    pub cpu: Duration,
    /// Resident memory, apart from files that anyone may map.
    pub memory: u64,
    /// Some process is running or waiting for a core.
    pub runnable: bool,
    /// Some process has been stopped by a signal.
    pub stopped: bool,
    pub scratch_full: bool,
}

/// The fields of `/proc/PID/stat` from the state on. The name before them may hold anything.
fn stat(process: Pid) -> Option<Vec<String>> {
    let bytes = fs::read(format!("/proc/{}/stat", process.as_raw_nonzero())).ok()?;
    let rest = &bytes[bytes.iter().rposition(|&byte| byte == b')')? + 1..];
    Some(
        String::from_utf8_lossy(rest)
            .split_whitespace()
            .take(16)
            .map(str::to_owned)
            .collect(),
    )
}

fn numbered_entries(folder: &str) -> impl Iterator<Item = Pid> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

/// Every process below `leader`, which adopts orphans and leads their process group.
pub fn descendants(leader: Pid) -> Vec<Pid> {
    static LISTS_CHILDREN: LazyLock<bool> =
        LazyLock::new(|| fs::exists("/proc/thread-self/children").unwrap_or(false));
    if !*LISTS_CHILDREN {
        let in_group = |&process: &Pid| {
            process != leader && rustix::process::getpgid(Some(process)) == Ok(leader)
        };
        return numbered_entries("/proc").filter(in_group).collect();
    }
    let mut found = vec![leader];
    let mut next = 0;
    while let Some(parent) = found.get(next).map(|parent| parent.as_raw_nonzero()) {
        for thread in numbered_entries(&format!("/proc/{parent}/task")) {
            let children = fs::read_to_string(format!(
                "/proc/{parent}/task/{}/children",
                thread.as_raw_nonzero()
            ));
            found.extend(
                children
                    .unwrap_or_default()
                    .split_whitespace()
                    .filter_map(|child| Pid::from_raw(child.parse().ok()?)),
            );
        }
        next += 1;
    }
    found.split_off(1)
}

/// Every thread of every process below `leader`.
pub fn threads(leader: Pid) -> Vec<Pid> {
    let of_process =
        |process: Pid| numbered_entries(&format!("/proc/{}/task", process.as_raw_nonzero()));
    descendants(leader)
        .into_iter()
        .flat_map(of_process)
        .collect()
}

fn resident_bytes(process: Pid) -> u64 {
    let status = fs::read(format!("/proc/{}/status", process.as_raw_nonzero())).unwrap_or_default();
    let kib = |line: &str| {
        let (name, value) = line.split_once(':')?;
        matches!(name, "RssAnon" | "RssShmem" | "VmPTE" | "VmSwap")
            .then(|| value.split_whitespace().next()?.parse::<u64>().ok())?
    };
    String::from_utf8_lossy(&status)
        .lines()
        .filter_map(kib)
        .sum::<u64>()
        << 10
}

pub fn measure(leader: Pid) -> Usage {
    const CPU_FIELDS: std::ops::Range<usize> = 11..15;
    let tick = Duration::from_secs(1) / rustix::param::clock_ticks_per_second() as u32;
    let mut usage = Usage::default();
    for process in descendants(leader) {
        let Some(fields) = stat(process).filter(|fields| fields.len() >= CPU_FIELDS.end) else {
            continue;
        };
        usage.processes += 1;
        usage.cpu += tick
            * fields[CPU_FIELDS]
                .iter()
                .filter_map(|field| field.parse::<u32>().ok())
                .sum::<u32>();
        usage.runnable |= fields[0] == "R";
        usage.stopped |= fields[0] == "T";
        usage.memory += match fields[0].as_str() {
            // Once the main thread has ended, only the others tell the memory of the process.
            "Z" => numbered_entries(&format!("/proc/{}/task", process.as_raw_nonzero()))
                .take(3)
                .map(resident_bytes)
                .max()
                .unwrap_or(0),
            _ => resident_bytes(process),
        };
    }
    usage
}
