//! Counts the tests that stop before the program is through, and tells whether they explain a low score.

use model::cause::Cause;
use model::coverage::Ending;
use serde::{Deserialize, Serialize};

/// The numbers of tests by what has stopped them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Stops {
    /// The program asked for more inputs than the test has.
    pub out_of_inputs: usize,
    /// An assumption was false.
    pub assumed: usize,
    /// The test ended in any other way.
    pub other: usize,
}

/// Whether an assumption has stopped a test. Tasks spell one `if (!condition) abort()` more often than
/// `__VERIFIER_assume`, and call the error function where an assertion fails.
pub fn is_assumed(ending: Ending, hit_error: bool) -> bool {
    ending == Ending::Aborted && !hit_error
}

impl Stops {
    pub fn add(&mut self, ending: Ending, hit_error: bool) {
        match ending {
            Ending::Unfinished => {}
            Ending::InputsExhausted => self.out_of_inputs += 1,
            _ if is_assumed(ending, hit_error) => self.assumed += 1,
            _ => self.other += 1,
        }
    }

    /// What has stopped most tests, unless more have ended in other ways. Nearly every good suite has
    /// a few tests of both kinds, so a few explain nothing.
    pub fn prevailing(self) -> Option<Cause> {
        let (cause, tests) = if self.out_of_inputs >= self.assumed {
            (Cause::TooFewInputs, self.out_of_inputs)
        } else {
            (Cause::Assumption, self.assumed)
        };
        (tests > self.other).then_some(cause)
    }
}
