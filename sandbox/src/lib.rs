//! The sandbox: namespaces, Landlock, seccomp and limits around fork servers and compilers.
//!
//! All containment is in place before the program is loaded, so none of it relies on the harness.
//! This crate is the only home of unsafe code.
//!
//! A start goes from `plan` through `launch` (the validator's side) and `child` (the forked side)
//! to `running`. A call that the `filter` holds goes as a `request` to the `supervisor`.

mod accounts;
mod bpf;
mod calls;
mod child;
mod compilers;
mod file_call;
mod filter;
mod fuzzers;
mod group_guard;
mod handshake;
mod host_files;
mod launch;
mod libraries;
mod limits;
mod memory;
mod namespaces;
mod plan;
mod private_root;
pub mod process;
mod proxy;
mod refusal;
mod repetition;
mod request;
mod running;
mod scratch;
mod shared;
mod status;
mod supervisor;
mod syscall;
mod tracee;
mod usage;

pub use compilers::{Readable, confine_compiler};
pub use filter::Supervision;
pub use fuzzers::confine_fuzzer;
pub use group_guard::GroupGuard;
pub use limits::{MAX_DESCRIPTORS, MAX_PROCESSES, SCRATCH_BYTES, keep_child_statuses, limit_child};
pub use memmap2::Mmap;
pub use memory::{Mapping, Memory};
pub use plan::Launch;
pub use refusal::{Obstacle, Refusal};
pub use repetition::Effort;
pub use running::Sandbox;
pub use shared::{Patch, Shared, executable_in_memory, map_finished};
pub use usage::Usage;
