//! Finds the strongest isolation that the machine offers, and keeps to it.

use std::sync::{Mutex, OnceLock};

use crate::error::{Error, Result};
use crate::sandbox::{Isolation, Launch, Sandbox};

/// What the first sandbox showed.
#[derive(Debug, Clone)]
pub struct Found {
    pub level: Isolation,
    pub fixed_addresses: bool,
    /// Each stronger level, and why it is not available.
    pub refused: Vec<(Isolation, String)>,
}

#[derive(Debug)]
pub struct Isolator {
    strongest: Isolation,
    weakest: Isolation,
    searching: Mutex<()>,
    found: OnceLock<Found>,
}

impl Isolator {
    pub fn new(strongest: Isolation, weakest: Isolation) -> Isolator {
        Isolator {
            strongest,
            weakest,
            searching: Mutex::new(()),
            found: OnceLock::new(),
        }
    }

    /// `None` until a test has been run.
    pub fn found(&self) -> Option<&Found> {
        self.found.get()
    }

    /// The guarantees that are missing.
    pub fn warnings(&self) -> Vec<String> {
        let Some(found) = self.found() else {
            return Vec::new();
        };
        let weak = found.level.lacks().map(|lack| {
            format!(
                "isolation is `{}`: {lack} (see `suitecov doctor`)",
                found.level
            )
        });
        let random = (!found.fixed_addresses)
            .then(|| "address randomisation cannot be turned off here, so tests that depend on addresses may not repeat".to_owned());
        weak.into_iter().chain(random).collect()
    }

    /// Only the confining itself can lead to a weaker level, never anything that a program does.
    pub(super) fn start(&self, mut launch: Launch) -> Result<Sandbox> {
        let failed = |cause| Error::Tool(format!("cannot start the sandbox: {cause}"));
        let searching = crate::lock(&self.searching);
        if let Some(found) = self.found() {
            drop(searching);
            launch.isolation = found.level;
            return Sandbox::start(&launch).map_err(|refusal| failed(refusal.cause));
        }
        let mut refused = Vec::new();
        let levels = std::iter::successors(Some(self.strongest), |level| level.weaker());
        for level in levels.take_while(|&level| level >= self.weakest) {
            launch.isolation = level;
            match Sandbox::start(&launch) {
                Ok(sandbox) => {
                    let _ = self.found.set(Found {
                        level,
                        fixed_addresses: sandbox.fixed_addresses,
                        refused,
                    });
                    return Ok(sandbox);
                }
                Err(refusal) if refusal.level_unavailable => refused.push((level, refusal.cause)),
                Err(refusal) => return Err(failed(refusal.cause)),
            }
        }
        let reasons: String = refused
            .iter()
            .map(|(level, cause)| format!("\n{level}: {cause}"))
            .collect();
        Err(Error::Tool(format!(
            "the required isolation, `{}`, is not available{reasons}",
            self.weakest
        )))
    }
}
