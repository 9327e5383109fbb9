//! What one run of one test showed.

use std::time::Duration;

use model::coverage::{Ending, Frames};
use model::suite::value::InputFunction;

use crate::build::Goals;

/// One step of a trace.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event {
    /// A probe was hit for the first time.
    Slot(usize),
    /// The next input was asked for, at a site of a traced build if that is known.
    Input {
        site: Option<usize>,
        /// The last byte of the call, as an offset in the executable.
        call: u32,
        function: &'static InputFunction,
    },
}

/// What one run of one test did, and what it cost.
#[derive(Debug, Clone)]
pub struct Observation {
    pub ending: Ending,
    /// Only where the program itself chose it.
    pub exit_status: Option<i32>,
    pub signal: Option<i32>,
    /// The undefined function, or the input function that could not be answered.
    pub function: Option<String>,
    /// Where it ended, as far as it was watched.
    pub frames: Frames,
    pub inputs_used: u32,
    /// The test read a value that TestCov 3.7 rejects.
    pub lenient: bool,
    /// The test read a value that is out of range for its type, and got the nearest one.
    pub saturated: bool,
    pub cpu: Duration,
    pub wall: Duration,
    pub memory_bytes: u64,
    /// The test needed no process of its own, which only the log shows.
    pub ran_in_place: bool,
    /// The test was ended as a `Timeout` before its limit, because its whole state repeated.
    pub proved_endless: bool,
    /// The run was at a secret address, and went wrong because the test relies on the usual address.
    pub needs_known_address: bool,
    /// For each slot, whether its probe ran.
    pub slots: Vec<bool>,
    /// Something other than a probe wrote to the coverage map.
    pub wrote_over_map: bool,
    /// What a build for the generator reports: a `Guide`, and the distances that follow it.
    pub guide: Vec<u64>,
    pub trace: Vec<Event>,
    pub output: Vec<u8>,
    /// The system calls that the sandbox refused, each once.
    pub refused_calls: Vec<&'static str>,
}

impl Observation {
    /// An observation of a test that has done nothing.
    pub(super) fn empty(ending: Ending) -> Observation {
        Observation {
            ending,
            exit_status: None,
            signal: None,
            function: None,
            frames: Frames::default(),
            inputs_used: 0,
            lenient: false,
            saturated: false,
            cpu: Duration::ZERO,
            wall: Duration::ZERO,
            memory_bytes: 0,
            ran_in_place: false,
            proved_endless: false,
            needs_known_address: false,
            slots: Vec::new(),
            wrote_over_map: false,
            guide: Vec::new(),
            trace: Vec::new(),
            output: Vec::new(),
            refused_calls: Vec::new(),
        }
    }

    /// Whether the test is over, as opposed to seen in the middle of its run.
    pub fn has_ended(&self) -> bool {
        self.ending != Ending::Unfinished
    }

    /// Whether the test entered the error function.
    pub fn hit_error(&self) -> bool {
        self.hit(instrument::ERROR_SLOT as usize)
    }

    /// The slots whose probes ran.
    pub fn slots_hit(&self) -> impl Iterator<Item = usize> {
        (0..self.slots.len()).filter(|&slot| self.slots[slot])
    }

    /// The kept goals of a build that the test reached.
    pub fn goals(&self, goals: &Goals) -> impl Iterator<Item = usize> {
        self.slots_hit().filter_map(|slot| goals.covered_by(slot))
    }

    /// Whether the probe of a slot ran.
    pub fn hit(&self, slot: usize) -> bool {
        self.slots.get(slot) == Some(&true)
    }
}
