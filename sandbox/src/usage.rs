//! What a sandbox's processes use, read from `/proc`. This needs no cgroup.

use std::fs;
use std::sync::LazyLock;
use std::time::Duration;

use rustix::process::{Pid, getpgid};

/// What the processes of a sandbox use at one moment, apart from its leader.
#[derive(Debug, Default, Clone, Copy)]
pub struct Usage {
    /// The threads of all processes.
    pub threads: u64,
    /// The CPU time of the live processes and of the children that they have collected.
    pub cpu: Duration,
    /// The resident memory in bytes, apart from files that anyone may map.
    pub memory: u64,
    /// Some process is running or waiting for a core.
    pub runnable: bool,
    /// Some process has been stopped by a signal.
    pub stopped: bool,
    /// The scratch folder or the number of threads is past a limit that the kernel does not enforce.
    pub is_overfull: bool,
}

/// Adds up what the processes below `leader` use.
pub fn measure(leader: Pid) -> Usage {
    let tick = Duration::from_secs(1) / rustix::param::clock_ticks_per_second() as u32;
    let mut usage = Usage::default();

    for process in descendants(leader) {
        let Some(stat) = Stat::parse(&read(process, "stat")) else {
            continue;
        };

        usage.threads += stat.threads;
        usage.cpu += tick * stat.cpu_ticks;
        usage.runnable |= stat.state == State::Runnable;
        usage.stopped |= stat.state == State::Stopped;
        usage.memory += match stat.state {
            // Once the main thread has ended, only the others tell the memory of the process.
            State::Zombie => threads_of(process).take(3).map(memory).max().unwrap_or(0),
            _ => memory(process),
        };
    }
    usage
}

/// Returns every process below `leader`, which adopts orphans and leads their process group.
pub fn descendants(leader: Pid) -> Vec<Pid> {
    static KERNEL_LISTS_CHILDREN: LazyLock<bool> =
        LazyLock::new(|| fs::exists("/proc/thread-self/children").unwrap_or(false));

    if !*KERNEL_LISTS_CHILDREN {
        let is_in_group =
            |&process: &Pid| process != leader && getpgid(Some(process)) == Ok(leader);
        return numbered_entries("/proc").filter(is_in_group).collect();
    }

    let mut found = children(leader);
    let mut visited = 0;
    while let Some(&parent) = found.get(visited) {
        found.extend(children(parent));
        visited += 1;
    }
    found
}

/// Returns every thread of every process below `leader`.
pub fn threads(leader: Pid) -> Vec<Pid> {
    let processes = descendants(leader);
    processes.into_iter().flat_map(threads_of).collect()
}

/// Returns a thread below `leader` that is running, or else one that is waiting.
pub fn busiest_thread(leader: Pid) -> Option<Pid> {
    let rank = |&thread: &Pid| {
        let name = format!("task/{}/stat", thread.as_raw_nonzero());
        match Stat::parse(&read(thread, &name)).map(|stat| stat.state) {
            Some(State::Runnable) => 0,
            Some(State::Stopped | State::Other) => 1,
            Some(State::Zombie) | None => 2,
        }
    };
    threads(leader).into_iter().min_by_key(rank)
}

fn children(process: Pid) -> Vec<Pid> {
    let mut children = Vec::new();
    for thread in threads_of(process) {
        let list = read(
            process,
            &format!("task/{}/children", thread.as_raw_nonzero()),
        );
        children.extend(list.split_whitespace().filter_map(parse_pid));
    }
    children
}

fn threads_of(process: Pid) -> impl Iterator<Item = Pid> {
    numbered_entries(&in_proc(process, "task"))
}

fn numbered_entries(folder: &str) -> impl Iterator<Item = Pid> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| parse_pid(entry.file_name().to_str()?))
}

fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok()?)
}

/// The path of a file in a process's folder of `/proc`.
pub fn in_proc(process: Pid, name: &str) -> String {
    format!("/proc/{}/{name}", process.as_raw_nonzero())
}

/// Reads a file in a process's folder. The text is empty if the process is gone.
fn read(process: Pid, name: &str) -> String {
    let bytes = fs::read(in_proc(process, name));
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
}

fn memory(process: Pid) -> u64 {
    resident_bytes(&read(process, "status"))
}

/// Adds up the lines of `/proc/PID/status` that give memory of the process's own.
fn resident_bytes(status: &str) -> u64 {
    let mut kibibytes = 0;
    for (name, value) in status.lines().filter_map(|line| line.split_once(':')) {
        if matches!(name, "RssAnon" | "RssShmem" | "VmPTE" | "VmSwap") {
            let number = value.split_whitespace().next().unwrap_or("");
            kibibytes += number.parse::<u64>().unwrap_or(0);
        }
    }
    kibibytes << 10
}

/// What is needed of `/proc/PID/stat`.
#[derive(Debug, PartialEq)]
struct Stat {
    state: State,
    /// The user and system time of the process and of the children that it has collected.
    cpu_ticks: u32,
    threads: u64,
}

#[derive(Debug, PartialEq)]
enum State {
    Runnable,
    Stopped,
    Zombie,
    Other,
}

impl Stat {
    fn parse(text: &str) -> Option<Stat> {
        const CPU_FIELDS: std::ops::Range<usize> = 11..15;
        const THREADS_FIELD: usize = 17;

        // The name of the process stands in parentheses, and may itself hold any character.
        let (_, after_name) = text.rsplit_once(')')?;
        let fields: Vec<&str> = after_name
            .split_whitespace()
            .take(THREADS_FIELD + 1)
            .collect();

        let times = fields.get(CPU_FIELDS)?.iter();
        let cpu_ticks = times.filter_map(|field| field.parse::<u32>().ok()).sum();
        let state = match fields[0] {
            "R" => State::Runnable,
            "T" => State::Stopped,
            "Z" => State::Zombie,
            _ => State::Other,
        };
        let threads = fields.get(THREADS_FIELD)?.parse().ok()?;
        Some(Stat {
            state,
            cpu_ticks,
            threads,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_looks_like_fields_does_not_mislead() {
        let text = "42 (a) R 1\n(b) T 1 42 42 0 -1 4194304 90 7 0 0 1 20 300 4000 20 0 5 0";
        let expected = Stat {
            state: State::Stopped,
            cpu_ticks: 4321,
            threads: 5,
        };

        assert_eq!(Stat::parse(text), Some(expected));
        assert_eq!(Stat::parse("42 (a) R 1 42"), None);
        assert_eq!(Stat::parse(""), None);
    }

    #[test]
    fn mapped_files_do_not_count_as_memory() {
        let status = "Name:\tVmSwap: 9\nVmRSS:\t 50021 kB\nRssAnon:\t 1 kB\nRssFile:\t 50000 kB\n\
                      RssShmem:\t 20 kB\nVmPTE:\t 300 kB\nVmSwap:\t 4000 kB\n";
        assert_eq!(resident_bytes(status), 4321 * 1024);
    }
}
