//! Test suites in the Test-Comp exchange format, read and written.

mod archives;
mod container;
mod input_cache;
mod inputs;
pub mod metadata;
mod open;
mod scan;
pub mod store;
mod stream;
pub mod testcase;
pub mod value;
pub mod write;
mod xml;

pub use inputs::Inputs;
pub use open::{MAX_FILE_BYTES, Suite};
pub use scan::{Skipped, Test, Tests};
