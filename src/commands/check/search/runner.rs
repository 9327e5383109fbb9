//! The builds of one task on which a search runs its tests.

use std::cell::Cell;

use model::context::Context;
use model::coverage::GoalSet;
use model::error::Result;
use model::limits::Limits;
use model::suite::{Inputs, value};

use super::builds::Builds;
use crate::build::Build;
use crate::engine::BuiltTask;
use crate::passes::sanitizers::{Fault, FaultKind};
use crate::replay::{Mode, Observation, Session};

/// SV-COMP's `malloc` never fails, so a test ends where it would. Fresh memory holds zeros, so that
/// no report rests on what happens to be there.
macro_rules! heap_options {
    () => {
        "allocator_may_return_null=0:max_allocation_size_mb=64:\
         malloc_fill_byte=0:max_malloc_fill_size=1048576"
    };
}

/// How tests run under the sanitizers.
pub const SANITIZED: Mode = Mode {
    sanitizer_options: concat!(heap_options!(), ":print_legend=0"),
    ..Mode::ORDINARY
};
/// The same, with the report kept.
pub const REPORTED: Mode = Mode {
    capture: true,
    ..SANITIZED
};
/// The same, with source lines in the report, which takes far longer.
pub const SYMBOLISED: Mode = Mode {
    sanitizer_options: concat!(heap_options!(), ":symbolize=1"),
    ..REPORTED
};

pub struct Runner<'a> {
    pub built: &'a BuiltTask,
    /// The same task, with the usual time for a test.
    patient: BuiltTask,
    pub ordinary: &'a Build,
    pub sanitized: &'a Build,
    pub builds: &'a Builds<'a>,
    /// The context in which warnings reach the user. The task's own is quiet.
    pub user: &'a Context,
    /// MemorySanitizer suits the task, but this machine could not use it.
    pub is_unwatched: Cell<bool>,
}

impl<'a> Runner<'a> {
    pub fn new(built: &'a BuiltTask, builds: &'a Builds<'a>, user: &'a Context) -> Result<Self> {
        Ok(Runner {
            built,
            patient: built.with_time_limit(Limits::default().time),
            ordinary: built.first()?,
            sanitized: builds.sanitized()?,
            builds,
            user,
            is_unwatched: Cell::new(false),
        })
    }

    /// Opens a session on the sanitized build in which a test has time for a slow report.
    pub fn patient_session(&self, mode: Mode) -> Session<'_> {
        self.patient.lone_session(self.sanitized, mode)
    }

    /// The goals that a run on any of the builds reached.
    pub fn goals(&self, run: &Observation) -> GoalSet {
        run.goals(&self.ordinary.goals).collect()
    }

    /// The fault that ended a run of a test under the sanitizers, if one did.
    pub fn fault_of(&self, test: &Inputs, run: &Observation) -> Option<Fault> {
        let mut fault = Fault::of(run)?;
        if self.may_be_oversized_array(&fault, test) {
            fault.kind = FaultKind::Exhaustion;
        }
        Some(fault)
    }

    /// Whether a fault may come of an array of variable length whose size in bytes has wrapped
    /// around. Such an array is too large for the machine, and its indices are in bounds.
    fn may_be_oversized_array(&self, fault: &Fault, test: &Inputs) -> bool {
        // The product of two such lengths is past 32 bits.
        const HUGE: f64 = 32768.0;
        let uses = |name| self.ordinary.program.first_use(name).is_some();
        let is_huge = |text| value::number(text).is_some_and(|number| number.abs() >= HUGE);

        match fault.address_error.as_deref() {
            // The compiler itself calls `memset` to fill the array.
            Some("negative-size-param") => !["memset", "memcpy", "memmove"].into_iter().any(uses),
            Some(
                "dynamic-stack-buffer-overflow"
                | "stack-buffer-overflow"
                | "stack-buffer-underflow"
                | "unknown-crash",
            ) => {
                let has_variable_array = self
                    .sanitized
                    .executable
                    .facts
                    .references
                    .iter()
                    .any(|name| name == "__asan_alloca_poison");
                has_variable_array
                    && !uses("alloca")
                    && !uses("__builtin_alloca")
                    && test.iter().any(is_huge)
            }
            _ => false,
        }
    }
}
