//! Proves that a process never ends, by finding it twice in the same state.
//!
//! A process of one thread does what its registers and its writable memory say, unless something
//! comes in from outside. So if it is in the same state at two moments, and nothing came in between
//! them or can come later, it repeats that stretch for ever. The ways in are closed like this:
//!
//! | Way in | How it is ruled out |
//! | --- | --- |
//! | a system call or a signal | the tracer sees it |
//! | a clock, read without a call | breakpoints on the functions of the vDSO |
//! | an input | the count of inputs that were read is in writable memory |
//! | a thread, a timer, a limit on CPU time | they are looked up, and only a system call can add one |
//! | another process, an instruction such as `rdtsc` | the caller rules them out |
//!
//! The process is stopped at random moments. A cycle of `n` states shows within about `√n` samples.

use std::collections::HashSet;
use std::ops::Range;
use std::time::{Duration, Instant};
use std::{fs, io};

use model::protocol::{OWN_STACK_ADDRESS, PAGE_BYTES};
use rustix::process::Pid;
use sha2::{Digest, Sha256};

use crate::memory::{Mapping, Memory};
use crate::tracee::Tracee;
use crate::usage::in_proc;

/// No attempt takes longer, as the test's limits and signals to the validator wait meanwhile.
const LONGEST_ATTEMPT: Duration = Duration::from_millis(250);
/// A mapping up to this size is read for every sample, and a larger one only to confirm a repetition.
const SMALL_BYTES: u64 = 256 << 10;
/// How often the large mappings are read in one attempt, if they are as large as the effort allows.
const CONFIRMATIONS: u64 = 4;

type Fingerprint = [u8; 32];

/// How much an attempt may cost, and how far it must see.
#[derive(Debug, Clone, Copy)]
pub struct Effort {
    samples: u32,
    /// The size up to which large mappings are read.
    large_bytes: u64,
    /// The CPU time for which the proof must hold, if not for ever.
    horizon: Option<Duration>,
}

impl Effort {
    /// An effort of a few percent of the time that a test has used, of its `limit`.
    pub fn after(time_used: Duration, limit: Option<Duration>) -> Effort {
        let milliseconds = time_used.as_millis().min(60_000) as u32;
        Effort {
            samples: 24 + milliseconds / 8,
            large_bytes: (4 << 20) + u64::from(milliseconds) * (64 << 10),
            horizon: limit,
        }
    }
}

/// Succeeds if the process never ends. The error says why there is no proof.
///
/// `is_alone` tells whether the process is still the one that is meant, and no other can signal it or
/// share its memory. It is asked while the process is stopped.
pub fn prove_endless(process: Pid, effort: Effort, is_alone: impl Fn() -> bool) -> io::Result<()> {
    let mut tracee = Tracee::stop(process)?;
    if !is_alone() {
        return Err(io::Error::other("the test has other processes"));
    }
    check_undisturbed(process, effort.horizon)?;

    let memory = Memory::of(process);
    let mappings = memory.mappings()?;
    let clock_functions = vdso_functions(memory, &mappings, tracee.registers()?.rip)?;
    check_no_interval_timer(&mut tracee, memory, clock_functions[0])?;
    for function in clock_functions {
        tracee.set_breakpoint(function)?;
    }

    find_repetition(&mut tracee, memory, &mappings, effort)?;

    // A stack grows without a system call.
    if memory.mappings()? != mappings {
        return Err(io::Error::other("the test's stack has grown"));
    }
    Ok(())
}

/// Checks what `/proc` can tell of threads and timers.
fn check_undisturbed(process: Pid, horizon: Option<Duration>) -> io::Result<()> {
    let read = |name| fs::read(in_proc(process, name));
    let text = [read("status")?, read("limits")?].concat();
    let text = String::from_utf8_lossy(&text);
    let value = |label| {
        let rest = text.lines().find_map(|line| line.strip_prefix(label))?;
        rest.split_whitespace().next()
    };

    // Tracing raises SIGTRAP, and the kernel would stop ignoring or blocking it to do so.
    let lacks_trap = |label| {
        let signals = value(label).and_then(|mask| u64::from_str_radix(mask, 16).ok());
        signals.is_some_and(|signals| signals >> (libc::SIGTRAP - 1) & 1 == 0)
    };
    let has_none = |label| value(label).is_some_and(|mask| mask.bytes().all(|digit| digit == b'0'));

    // A login node may set a limit on CPU time that no test comes near.
    let cpu_limit = value("Max cpu time");
    let cpu_seconds = cpu_limit.and_then(|seconds| seconds.parse().ok());
    let is_beyond =
        |(seconds, horizon)| Duration::from_secs(seconds) > horizon + Duration::from_secs(1);
    let has_time =
        cpu_limit == Some("unlimited") || cpu_seconds.zip(horizon).is_some_and(is_beyond);

    let is_undisturbed = value("Threads:") == Some("1")
        && has_time
        && read("timers")?.is_empty()
        && has_none("SigPnd:")
        && has_none("ShdPnd:")
        && lacks_trap("SigBlk:")
        && lacks_trap("SigIgn:");
    if !is_undisturbed {
        return Err(io::Error::other(
            "the test has a thread, a timer or a signal",
        ));
    }
    Ok(())
}

/// Asks the kernel for the timers of `alarm` and `setitimer`, which only the process itself can do.
fn check_no_interval_timer(tracee: &mut Tracee, memory: Memory, place: u64) -> io::Result<()> {
    // A test has no use for the harness's stack.
    let buffer = u64::from(OWN_STACK_ADDRESS);

    for timer in [libc::ITIMER_REAL, libc::ITIMER_VIRTUAL, libc::ITIMER_PROF] {
        let result = tracee.call(place, "getitimer", [timer as u64, buffer])?;
        let mut times = [0; size_of::<libc::itimerval>()];
        memory.read(buffer, &mut times)?;

        if result != 0 || times.iter().any(|&byte| byte != 0) {
            return Err(io::Error::other("the test has a timer"));
        }
    }
    Ok(())
}

/// The addresses of the vDSO's functions, of which there is at least one. It is an error if the
/// process, which is `at` some address, is within one.
fn vdso_functions(memory: Memory, mappings: &[Mapping], at: u64) -> io::Result<Vec<u64>> {
    let vdso = mappings.iter().find(|mapping| mapping.is_vdso);
    let vdso = vdso.ok_or_else(|| io::Error::other("the test has no vDSO"))?;
    if vdso.addresses.contains(&at) {
        return Err(io::Error::other("the test reads a clock"));
    }

    let mut image = vec![0; vdso.bytes() as usize];
    memory.read(vdso.addresses.start, &mut image)?;
    let library = goblin::elf::Elf::parse(&image).map_err(io::Error::other)?;

    let functions = library.dynsyms.iter().filter(|symbol| symbol.is_function());
    let addresses = functions.map(|symbol| vdso.addresses.start.wrapping_add(symbol.st_value));
    let addresses = Vec::from_iter(HashSet::<u64>::from_iter(addresses));

    if addresses.is_empty() || !addresses.iter().all(|at| vdso.addresses.contains(at)) {
        return Err(io::Error::other("the vDSO has an unknown form"));
    }
    Ok(addresses)
}

fn find_repetition(
    tracee: &mut Tracee,
    memory: Memory,
    mappings: &[Mapping],
    effort: Effort,
) -> io::Result<()> {
    let writable = mappings.iter().filter(|mapping| mapping.is_writable);
    let (small, large): (Vec<_>, Vec<_>) = writable
        .map(|mapping| mapping.addresses.clone())
        .partition(|addresses| addresses.end - addresses.start <= SMALL_BYTES);
    let large_bytes: u64 = large
        .iter()
        .map(|addresses| addresses.end - addresses.start)
        .sum();
    if large_bytes > effort.large_bytes {
        return Err(io::Error::other("the test has too much memory to compare"));
    }

    let mut buffer = vec![0; SMALL_BYTES as usize];
    let mut seen = HashSet::new();
    // The first sample that came twice, and the samples since then with what the large mappings held.
    let mut candidate = None;
    let mut whole_states = HashSet::new();
    let mut confirmations_left = CONFIRMATIONS * effort.large_bytes / large_bytes.max(1);

    let deadline = Instant::now() + LONGEST_ATTEMPT;
    for _ in (0..effort.samples).take_while(|_| Instant::now() < deadline) {
        tracee.advance()?;
        let registers = tracee.all_registers()?;
        let sample = fingerprint(&registers, memory, &small, &mut buffer)?;
        if !seen.insert(sample) {
            candidate.get_or_insert(sample);
        }

        // The last confirmations are kept for one sample, which makes the most of them.
        let has_spare = candidate.is_some() && confirmations_left > CONFIRMATIONS;
        if !has_spare && candidate != Some(sample) {
            continue;
        }

        let rest = fingerprint(&[], memory, &large, &mut buffer)?;
        if large.is_empty() || !whole_states.insert((sample, rest)) {
            return Ok(());
        }
        confirmations_left -= 1;
        if confirmations_left == 0 {
            break;
        }
    }
    Err(io::Error::other("the test's state did not repeat"))
}

/// A hash of some registers and some memory. Most pages hold only zeros, and are left out.
fn fingerprint(
    registers: &[u8],
    memory: Memory,
    regions: &[Range<u64>],
    buffer: &mut [u8],
) -> io::Result<Fingerprint> {
    let mut hash = Sha256::new_with_prefix(registers);

    for region in regions {
        for start in region.clone().step_by(buffer.len()) {
            let length = buffer.len().min((region.end - start) as usize);
            memory.read(start, &mut buffer[..length])?;

            let (pages, _) = buffer[..length].as_chunks::<PAGE_BYTES>();
            for (address, page) in (start..).step_by(PAGE_BYTES).zip(pages) {
                if *page != [0; PAGE_BYTES] {
                    hash.update(address.to_ne_bytes());
                    hash.update(page);
                }
            }
        }
    }
    Ok(hash.finalize().into())
}
