//! Opens a witness in either format.

use std::path::Path;

use model::error::{Blame, Result};
use model::support::files;

use super::graphml;
use super::path::Witness;
use super::yaml;

/// Gives `None` for a correctness witness, which says that there is no violation.
pub fn load(path: &Path) -> Result<Option<Witness>> {
    let text = files::read_text(path)?;
    match text.trim_start() {
        xml if xml.starts_with('<') => graphml::parse(xml).about(path),
        _ => yaml::parse(&text).about(path),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kind_of_a_witness_is_told_by_its_content_and_not_by_its_words() {
        let graph = |inner: &str| {
            let entry = r#"<node id="a"><data key="entry">true</data></node>"#;
            format!("<graphml><graph>{entry}{inner}</graph></graphml>")
        };
        let violation = |flag: &str| {
            let node = format!(r#"<node id="b"><data key = "violation">{flag}</data></node>"#);
            graph(&format!(r#"{node}<edge source="a" target="b"/>"#))
        };
        let declared = r#"<data key="witness-type">violation_witness</data>"#;

        for (text, is_of_violation) in [
            (violation("true"), Some(true)),
            (violation("false"), Some(false)),
            (graph(""), Some(false)),
            (graph(declared), None),
            (
                "- entry_type: invariant_set # no violation_sequence".into(),
                Some(false),
            ),
            ("- entry_type: other".into(), None),
        ] {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, &text).unwrap();
            let kind = load(file.path()).ok().map(|witness| witness.is_some());
            assert_eq!(kind, is_of_violation, "{text}");
        }
    }
}
