//! Opens a witness in either format.

use std::path::Path;

use super::path::Witness;
use super::{graphml, yaml};
use crate::support::error::{Context, Result};
use crate::support::files;

pub fn load(path: &Path) -> Result<Witness> {
    let text = files::read_text(path)?;
    match text.trim_start() {
        xml if xml.starts_with('<') => graphml::parse(xml).about(path),
        _ => yaml::parse(&text).about(path),
    }
}
