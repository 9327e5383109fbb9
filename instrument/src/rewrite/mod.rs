//! The rewritings of a program. Each is a list of edits over one parse.

mod distances;
mod endless;
mod fragile;
mod mutants;
mod operands;
mod parts;
mod plain;
mod probes;
mod pruning;
mod refolding;
mod residual;
mod sites;

pub use distances::{Formula, Guided, OperandType};
pub use mutants::{Mutant, Mutated, Operator};
pub use parts::{Division, SAMPLE_PREFIX};
pub use plain::Plain;
pub use probes::{
    LISTING_PREFIX, PLACEHOLDER_ADDRESS, PLACEHOLDER_VALUE, ProbeOptions, Probed, listed_slots,
    slots_in_order,
};
pub use residual::MODEL_CHECKED_INPUT;
pub use sites::{InputCall, Site};
