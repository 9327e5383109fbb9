//! Opens a witness in either format.

use std::path::Path;

use model::error::{Blame, Result};
use model::support::files;

use super::graphml;
use super::path::Witness;
use super::yaml;

pub fn load(path: &Path) -> Result<Witness> {
    let text = files::read_text(path)?;
    match text.trim_start() {
        xml if xml.starts_with('<') => graphml::parse(xml).about(path),
        _ => yaml::parse(&text).about(path),
    }
}
