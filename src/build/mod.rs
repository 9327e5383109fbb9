//! Builds a task for each backend: format, preprocess, insert probes, compile and link.

mod assembly;
mod builder;
pub mod cache;
mod compiler;
pub mod diagnostics;
mod direct_link;
mod executable;
pub mod fingerprint;
mod goals;
mod imports;
pub mod link;
mod notes;
mod object;
mod optimised;
mod parts;
mod plain;
mod preprocessing;
mod probes;
mod purpose;
mod readable;
mod shared_library;
pub mod shortcuts;
pub mod symbols;
mod toolchain;
mod unit;
mod wrapper;

pub use builder::{BackendBuild, Build, Builder};
pub use compiler::{Compiler, flags};
pub use executable::Executable;
pub use goals::Goals;
pub use preprocessing::{Preprocessing, is_define};
pub use probes::MapContents;
pub use purpose::{Purpose, Sample};
pub use toolchain::{Access, Toolchain};
