//! The one owner of what is written, replaced and removed.
//!
//! A command *claims* each output before its work starts, and writes only through the claim:
//!
//! - A file that the user names may be replaced, unless it is an input.
//! - In a folder, only what suitecov wrote there is replaced or removed.
//! - An empty result never replaces an earlier one.
//! - A folder never mixes two runs, and its writers take turns.

mod file;
mod folder;
pub mod layouts;
mod lock;
mod protected;
mod report;
mod suite;

pub use file::OutputFile;
pub use folder::{OutputFolder, Update};
pub use lock::{lock_folder, open_locked};
pub use protected::Protected;
pub use report::ReportFolder;
pub use suite::{OutputSuite, Saved};
