//! The limits that the machine has put on this process, as `ulimit` shows them.

use rustix::process::{Resource, getrlimit};

/// What a run needs at most without suspended tests, and what each of those adds.
const DESCRIPTORS: (u64, u64) = (256, 12);
const ADDRESS_SPACE: (u64, u64) = (8 << 30, 1 << 30);
/// Below these, a run on a few cores may not be able to start its processes or to write its files.
const AMPLE_PROCESSES: u64 = 1024;
const AMPLE_FILE_BYTES: u64 = 1 << 30;

/// The number of further sandboxes that the limits leave room for.
pub fn spare_sandboxes() -> usize {
    let spare = |resource, (needed, each): (u64, u64)| {
        let limit = getrlimit(resource).current.unwrap_or(u64::MAX);
        limit.saturating_sub(needed) / each
    };

    spare(Resource::Nofile, DESCRIPTORS).min(spare(Resource::As, ADDRESS_SPACE)) as usize
}

/// Names the limits that are low enough to make a run fail, if there are any.
pub fn advice() -> Option<String> {
    let low = |resource, ample: u64, name: &str, unit: u64| {
        let limit = getrlimit(resource).current.filter(|&limit| limit < ample)?;
        Some(format!("{name} to {}", limit / unit))
    };

    let limits = [
        low(Resource::Nofile, DESCRIPTORS.0, "open files (ulimit -n)", 1),
        low(Resource::Nproc, AMPLE_PROCESSES, "processes (ulimit -u)", 1),
        low(
            Resource::As,
            ADDRESS_SPACE.0,
            "KiB of address space (ulimit -v)",
            1024,
        ),
        low(
            Resource::Fsize,
            AMPLE_FILE_BYTES,
            "KiB of a file (ulimit -f)",
            1024,
        ),
    ];
    let limits: Vec<String> = limits.into_iter().flatten().collect();

    (!limits.is_empty()).then(|| {
        let limits = limits.join(", and ");
        format!("this machine limits {limits}; raise that, or try --jobs 1 and one --backend")
    })
}
