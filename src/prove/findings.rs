//! What one run of an analyser has found in a model.

use std::collections::BTreeSet;

use instrument::{ModelLine, SIGN_OF_LIFE};
use model::error::Error;
use sandbox::process::ChildEnding;

/// The name of a model's file, which its line markers repeat.
pub const MODEL_FILE: &str = "model.i";

/// Why a run of an analyser has no findings.
pub enum Setback {
    /// The analyser has come to no result, for the given cause.
    Failed(String),
    /// A limit or a signal has ended the analyser, which may not happen on a less busy machine.
    CutShort(ChildEnding),
    /// suitecov could not run the analyser.
    Error(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Setback::Error(error)
    }
}

/// The findings of one run that has finished.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Findings {
    /// The slots whose marks the analyser has come to.
    pub reached: BTreeSet<u32>,
    /// The hazards that the analyser has come to.
    pub hazards: BTreeSet<ModelLine>,
    /// The lines where the analyser may have dropped a path.
    pub alarms: BTreeSet<ModelLine>,
    /// The lines where a signed operation may wrap.
    pub overflows: BTreeSet<ModelLine>,
    /// The functions that are called without a prototype.
    pub without_prototype: BTreeSet<String>,
    /// The functions without a body whose calls the analyser has come to.
    pub without_body: BTreeSet<String>,
    /// The program converts between a pointer and an integer without a cast.
    pub converts_pointers: bool,
}

impl Findings {
    /// Fails unless the start of `main` was reported. Silence would otherwise prove every goal.
    pub fn with_sign_of_life(mut self) -> Result<Findings, String> {
        match self.hazards.remove(&SIGN_OF_LIFE) {
            true => Ok(self),
            false => Err("it did not analyse main".to_owned()),
        }
    }
}
