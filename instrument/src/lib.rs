//! C text in; goals and rewritten C out. This crate starts no process and opens no file.
//!
//! [`Source`] prepares a file for the preprocessor, [`Program`] parses the result once, and each
//! rewriting, such as [`Program::probe`], inserts text into it without moving any line.
//!
//! The stages build on each other in this order:
//!
//! | Module | Job |
//! | --- | --- |
//! | `syntax` | tokens, scopes, the bridge to `lang-c`, the tree, positions |
//! | `analysis` | control flow, constants, reachability; whether the flow graph can be trusted |
//! | `goals` | where each criterion puts its goals |
//! | `rewrite` | probes, traces, distances, mutants, residual programs, parts |
//! | `model` | the program as an analyser must see it to prove goals unreachable |

mod analysis;
mod goals;
mod model;
mod rewrite;
mod syntax;

pub use analysis::{INPUT_PREFIX, Staleness, staleness, staleness_prelude};
pub use goals::{
    Anchor, CodeRange, Criterion, Decision, Dialect, ERROR_SLOT, Goal, GoalKind, Jump, Notes,
    Probe, Reachability, is_goal_label,
};
pub use model::{
    Analyser, Arithmetic, GOAL_REPORT, HAZARD_REPORT, InputKind, Linkage, MODEL_ALLOCATORS, Marked,
    Model, ModelLine, ModelRefusal, SIGN_OF_LIFE,
};
pub use rewrite::{
    Division, Formula, Guided, InputCall, LISTING_PREFIX, MODEL_CHECKED_INPUT, Mutant, Mutated,
    OperandType, Operator, PLACEHOLDER_ADDRESS, PLACEHOLDER_VALUE, Plain, ProbeOptions, Probed,
    SAMPLE_PREFIX, Site, listed_slots, slots_in_order,
};
pub use syntax::{Declaration, Detail, Error, Position, Program, Source};
