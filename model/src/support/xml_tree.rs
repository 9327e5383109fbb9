//! Reads a whole XML document, unless that would cost far more than its size suggests.

use quick_xml::Reader;
use quick_xml::events::Event;
use roxmltree::{Document, ParsingOptions};

/// The parser recurses for each level.
const MOST_DEPTH: usize = 200;
/// A larger DOCTYPE may not declare entities, which could hold deeply nested elements.
const MOST_DOCTYPE_BYTES: usize = 1024;
/// The parser lets one reference lead to 255 more, so this bounds what all expand to.
const MOST_REFERENCES: usize = 256;

pub fn parse(text: &str) -> Result<Document<'_>, String> {
    check_limits(text)?;

    let options = ParsingOptions {
        allow_dtd: true,
        ..ParsingOptions::default()
    };
    Document::parse_with_options(text, options)
        .map_err(|cause| format!("is not well-formed XML: {cause}"))
}

/// Malformed XML passes, as the parser explains it better.
fn check_limits(text: &str) -> Result<(), String> {
    let mut reader = Reader::from_str(text);
    let mut depth: usize = 0;

    loop {
        let before = reader.buffer_position() as usize;
        match reader.read_event() {
            Ok(Event::Start(_)) => depth += 1,
            Ok(Event::End(_)) => depth = depth.saturating_sub(1),
            Ok(Event::DocType(_)) => {
                let doctype = text.get(before..reader.buffer_position() as usize);
                check_entities(doctype.unwrap_or(text), text)?;
            }
            Ok(Event::Eof) | Err(_) => return Ok(()),
            Ok(_) => {}
        }

        if depth > MOST_DEPTH {
            return Err(format!(
                "nests elements more than {MOST_DEPTH} deep, the limit"
            ));
        }
    }
}

fn check_entities(doctype: &str, text: &str) -> Result<(), String> {
    let is_large =
        doctype.len() > MOST_DOCTYPE_BYTES || text.matches('&').count() > MOST_REFERENCES;

    if is_large && doctype.contains("<!ENTITY") {
        return Err(format!(
            "declares entities, and is past their limit of {MOST_DOCTYPE_BYTES} bytes of DOCTYPE and \
             {MOST_REFERENCES} references; write the values out"
        ));
    }
    Ok(())
}
