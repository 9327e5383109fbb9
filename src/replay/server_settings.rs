//! How a fork server is set up for an executable and a mode.

use model::limits::Limits;
use model::protocol::OPTION_UNDISTURBED;
use model::protocol::*;
use model::task::DataModel;

use super::addresses::usual_place;
use super::encode::Encoder;
use super::settings::takes_shortcuts;
use super::settings::{Addresses, Mode, is_patient};
use super::shared_files::{MOST_BYTES_IN_PLACE, Settings};
use crate::build::{Executable, Purpose};

/// The generator encodes its own inputs, and its longest test fits in this size.
const GENERATED_INPUT_BYTES: usize = 128 << 20;
const TRACE_EVENTS: usize = 4 << 20;

/// The environment variables of a test. Nothing of the user's own gets in.
pub fn environment(executable: &Executable, mode: Mode) -> Vec<String> {
    let mut variables = vec![
        "PATH=/usr/bin:/bin".to_owned(),
        "LC_ALL=C".to_owned(),
        "TZ=UTC".to_owned(),
    ];

    // To bind a symbol later, the 64-bit loader would save the registers on the test's stack, with flags
    // that depend on when the kernel last switched tasks. What the 32-bit one leaves there repeats, and a
    // task that reads an unset variable meets it under TestCov too.
    if executable.model == DataModel::Lp64 {
        variables.push("LD_BIND_NOW=1".to_owned());
    }
    if let Some(byte) = mode.poison {
        variables.push(format!(
            "GLIBC_TUNABLES=glibc.malloc.perturb={:#04x}:glibc.malloc.tcache_count=0",
            !byte
        ));
    }
    if executable.purpose.has_sanitizers() {
        let options = [
            "detect_leaks=0",
            "symbolize=0",
            "allocator_may_return_null=1",
            "verify_asan_link_order=0",
            mode.sanitizer_options,
        ];
        let sanitizer = match executable.purpose {
            Purpose::Uninitialised => "MSAN",
            _ => "ASAN",
        };
        variables.push(format!("{sanitizer}_OPTIONS={}", options.join(":")));
    }
    variables
}

/// Whether the program gets the C library's heap with its usual settings.
fn has_plain_heap(executable: &Executable, mode: Mode) -> bool {
    mode.poison.is_none() && !executable.purpose.has_sanitizers()
}

/// Whether restoring its memory makes a process as good as new for this program. Assembly can
/// change registers that no restore covers.
pub fn suits_replay_in_place(executable: &Executable, mode: Mode, limits: &Limits) -> bool {
    has_plain_heap(executable, mode)
        && mode.layout().is_none()
        && !executable.has_assembly
        && !executable.uses_threads()
        && limits.memory_bytes > 2 * MOST_BYTES_IN_PLACE
}

pub fn settings(
    executable: &Executable,
    encoder: &Encoder,
    mode: Mode,
    limits: &Limits,
) -> Settings {
    let mut options = 0;
    if mode.capture {
        options |= OPTION_CAPTURED;
    }
    if executable.uses_threads() {
        options |= OPTION_THREADS;
    }
    if executable.imports().needs_true_thread_id() || executable.purpose.has_sanitizers() {
        options |= OPTION_TRUE_THREAD_ID;
    }
    if has_plain_heap(executable, mode) {
        options |= OPTION_READY_HEAP;
    }
    if takes_shortcuts() && executable.is_undisturbed() {
        options |= OPTION_UNDISTURBED;
    }
    if is_patient() {
        options |= OPTION_PATIENT;
    }
    if is_x86_feature_detected!("xsave") {
        options |= OPTION_XSAVE;
    }

    Settings {
        // Output and trace have room for one test.
        most_jobs: if mode.capture || mode.trace {
            1
        } else {
            MAX_JOBS
        },
        most_input_bytes: match executable.guide_bytes {
            0 => encoder.most_bytes(),
            _ => GENERATED_INPUT_BYTES,
        },
        trace_capacity: if mode.trace { TRACE_EVENTS } else { 0 },
        options,
        stack_fill: mode.poison.unwrap_or(0),
        stack_offset: mode
            .layout()
            .map_or(0, |layout| layout.stack_offset(executable.model)),
        stack_bytes: limits.stack_bytes,
        decoy_address: match mode.addresses {
            Addresses::Secret(_) => usual_place(executable.model),
            _ => 0,
        },
        watch: mode.watch.settings(executable, limits.memory_bytes),
    }
}
