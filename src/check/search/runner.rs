//! The builds of one task on which a search runs its tests.

use crate::build::{Build, Purpose};
use crate::coverage::GoalSet;
use crate::diagnose::sanitizers::{Fault, FaultKind};
use crate::engine::Engine;
use crate::replay::{Limits, Mode, Observation, Session};
use crate::suite::{Inputs, value};
use crate::support::error::{Error, Result};
use crate::task::Task;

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
    engine: &'a Engine,
    /// The same engine, with the usual time for a test.
    patient: Engine,
    pub task: &'a Task,
    pub ordinary: &'a Build,
    pub sanitized: &'a Build,
}

impl<'a> Runner<'a> {
    pub fn new(
        engine: &'a Engine,
        task: &'a Task,
        ordinary: &'a Build,
        sanitized: &'a Build,
    ) -> Self {
        let mut patient = engine.clone();
        patient.options.limits.time = Limits::default().time;

        Runner {
            engine,
            patient,
            task,
            ordinary,
            sanitized,
        }
    }

    /// Opens a session with one worker, which keeps its sandbox from run to run.
    pub fn session<'s>(&'s self, build: &'s Build, mode: Mode) -> Session<'s> {
        self.engine.session(&[build], mode).with_workers(1)
    }

    /// Opens a session on the sanitized build in which a test has time for a slow report.
    pub fn patient_session(&self, mode: Mode) -> Session<'_> {
        let session = self.patient.session(&[self.sanitized], mode);
        session.with_workers(1)
    }

    /// Builds with filled local variables. An older compiler gives no such build.
    pub fn build_filled(&self, purpose: Purpose) -> Result<Option<Build>> {
        match self.engine.rebuild(self.task, self.ordinary, purpose) {
            Err(Error::Input(_)) => Ok(None),
            build => build.map(Some),
        }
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

    /// Fails if a signal has come, or the search has taken too long.
    pub fn check_stop(&self) -> Result<()> {
        self.engine.stop.check()
    }
}
