//! The program as an analyser must see it, so that what it cannot reach, no run of the build can.
//!
//! An analyser follows the C standard and a build does not, so the text is changed in four ways:
//!
//! - Sizes and unusual characters get the values that the compiler gives them.
//! - Where the build computes something else, as the x87 does, the model computes both.
//! - An expression whose value is up to the compiler is *havocked*: it may have any value.
//! - What cannot be modelled is a *hazard*. A path ends there, and nothing that the flow graph has
//!   after it is proved.
//!
//! A program has no model if the analyser may read one of its declarations in another way.

mod analyser;
mod callees;
mod constants;
mod conversions;
mod hazards;
mod integers;
mod knowledge;
mod linkage;
mod marked;
mod modes;
mod operations;
mod order;
mod refusals;
mod sites;
mod text;
mod types;
mod whole;

pub use analyser::{Analyser, ModelRefusal};
pub use linkage::{Arithmetic, InputKind, Linkage};
pub use marked::{GOAL_REPORT, Marked};
pub use sites::{ModelLine, SIGN_OF_LIFE};
pub use text::{HAZARD_REPORT, MODEL_ALLOCATORS};
pub use whole::Model;
