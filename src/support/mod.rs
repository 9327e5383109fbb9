//! What every other module needs: errors, files, text, threads, cancellation and logging.

pub mod cause;
pub mod diagnostic;
pub mod error;
pub mod files;
pub mod observer;
pub mod parallel;
pub mod repository;
pub mod stop;
pub mod text;
pub mod ulimits;
pub mod xml;
pub mod xml_tree;
pub mod yaml;
