//! The analysers for which a model can be written.

/// Why an analyser gets no model of a program. It reads as the rest of a sentence about the program.
pub type ModelRefusal = String;

/// Each analyser reads its own prelude, and follows a different part of C.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Analyser {
    /// Frama-C's analysis of values.
    Eva,
    /// The bounded model checker.
    Cbmc,
}

impl std::fmt::Display for Analyser {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Analyser::Eva => "Eva",
            Analyser::Cbmc => "CBMC",
        })
    }
}
