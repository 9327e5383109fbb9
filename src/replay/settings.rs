//! How a test is run.

use super::addresses::{Layout, SecretPlace};
use super::watch::Watch;

/// Where a test's stack, heap, mappings and globals lie.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Addresses {
    /// They are the same in every run.
    Fixed,
    /// The kernel chooses them anew for each sandbox.
    Random,
    /// They are moved on purpose, the same way in every run.
    Moved(Layout),
    /// The program and its libraries lie where no test can know. All else is as if they were fixed.
    Secret(SecretPlace),
}

/// Whether tests may be replayed in place, and be ended once they are known to run into their limit.
/// Neither changes a result; `SUITECOV_PLAIN_REPLAY` turns both off, so that this can be checked.
pub fn takes_shortcuts() -> bool {
    std::env::var_os("SUITECOV_PLAIN_REPLAY").is_none_or(|value| value.is_empty())
}

/// Whether `SUITECOV_PATIENT_REPLAY` keeps tests in place where a fork would be faster. Which tests run
/// in place then does not depend on the machine's speed, as the checks of that way need.
pub fn is_patient() -> bool {
    std::env::var_os("SUITECOV_PATIENT_REPLAY").is_some()
}

/// How a run departs from the ordinary one. Scores come from [`Mode::ORDINARY`] alone.
#[derive(Debug, Clone, Copy)]
pub struct Mode {
    /// Keep what the program prints.
    pub capture: bool,
    /// Keep the order of inputs and goals.
    pub trace: bool,
    /// Fill fresh stack and heap with this byte.
    pub poison: Option<u8>,
    pub addresses: Addresses,
    /// Further options for AddressSanitizer, which win over the usual ones.
    pub sanitizer_options: &'static str,
    /// What is done to learn where a test ends.
    pub watch: Watch,
}

impl Mode {
    pub const ORDINARY: Mode = Mode {
        capture: false,
        trace: false,
        poison: None,
        addresses: Addresses::Fixed,
        sanitizer_options: "",
        watch: Watch::Nothing,
    };
    pub const CAPTURED: Mode = Mode {
        capture: true,
        ..Mode::ORDINARY
    };
    pub const TRACED: Mode = Mode {
        trace: true,
        ..Mode::ORDINARY
    };

    pub fn at(self, addresses: Addresses) -> Mode {
        Mode { addresses, ..self }
    }

    /// The layout into which memory is moved, if it is.
    pub(super) fn layout(self) -> Option<Layout> {
        match self.addresses {
            Addresses::Moved(layout) => Some(layout),
            Addresses::Fixed | Addresses::Random | Addresses::Secret(_) => None,
        }
    }

    /// The same mode, with tests that are watched so.
    pub fn watched(self, watch: Watch) -> Mode {
        Mode { watch, ..self }
    }

    /// The same mode, with `byte` in uninitialised memory and with random addresses.
    pub fn poisoned(self, byte: u8) -> Mode {
        Mode {
            poison: Some(byte),
            addresses: Addresses::Random,
            ..self
        }
    }
}
