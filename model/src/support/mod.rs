//! Plumbing for files, text, XML, YAML and threads.

pub mod files;
pub mod parallel;
pub mod repository;
pub mod text;
pub mod ulimits;
pub mod xml;
pub mod xml_tree;
pub mod yaml;
