//! What a run notes of where it ended, before that is turned into a place in the source.

use crate::protocol::{PLACE_FRAMES, State, WATCH_STEPS, WatchSettings};

/// Instructions that tell where a test ended. Each is an offset from the executable's first byte,
/// or zero for none. The test could have written anything here.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Frames {
    /// The instruction that it was at, and then the calls that led there.
    Stack([u32; PLACE_FRAMES]),
    /// The last instructions that it began, the latest first.
    Steps([u32; PLACE_FRAMES]),
    /// No instruction, but the number of a loop that is endless by its text.
    Loop(u32),
}

impl Default for Frames {
    fn default() -> Frames {
        Frames::Stack([0; PLACE_FRAMES])
    }
}

impl Frames {
    /// The frames that a handler has noted under these settings.
    pub fn caught(state: &State, watch: &WatchSettings) -> Frames {
        match watch.level {
            WATCH_STEPS => Frames::Steps(state.frames),
            _ => Frames::Stack(state.frames),
        }
    }

    /// The call with which the program has aborted. There is none if the C library made it.
    pub fn of_abort(state: &State) -> Option<Frames> {
        (state.abort_call != 0).then(|| Frames::of_call(state.abort_call))
    }

    /// One call, by its last byte.
    pub fn of_call(offset: u32) -> Frames {
        let mut offsets = [0; PLACE_FRAMES];
        offsets[0] = offset;
        Frames::Stack(offsets)
    }

    pub fn offsets(self) -> impl Iterator<Item = u32> {
        let offsets = match self {
            Frames::Stack(offsets) | Frames::Steps(offsets) => offsets,
            Frames::Loop(_) => Default::default(),
        };
        offsets.into_iter().filter(|&offset| offset != 0)
    }

    pub fn is_empty(self) -> bool {
        !matches!(self, Frames::Loop(_)) && self.offsets().next().is_none()
    }
}
