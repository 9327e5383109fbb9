//! Reads the flat XML documents of a suite: one root, whose children hold text.
//!
//! No DTD is loaded and no entity other than XML's own is expanded.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use quick_xml::Reader;
use quick_xml::events::{BytesRef, BytesStart, Event};

use crate::support::text;

/// The format has two levels.
pub const MAX_DEPTH: usize = 64;

/// The text of a file, and whether it had to be repaired to be well-formed.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let declared = || {
        let head = String::from_utf8_lossy(&bytes[..bytes.len().min(100)]).into_owned();
        let label = head
            .split_once("?>")?
            .0
            .split_once("encoding")?
            .1
            .split(['"', '\''])
            .nth(1)?;
        Encoding::for_label(label.as_bytes()).filter(|encoding| encoding.is_ascii_compatible())
    };
    let encoding = match bytes {
        [1..=255, 0, ..] => UTF_16LE,
        [0, 1..=255, ..] => UTF_16BE,
        _ if bytes.is_ascii() => UTF_8,
        _ => declared().unwrap_or(UTF_8),
    };
    let (mut text, _, mut repaired) = encoding.decode(bytes);
    // CPAchecker writes character literals without escaping them.
    if text.contains(">'") {
        for (raw, escaped) in [(">'<'<", ">'&lt;'<"), (">'&'<", ">'&amp;'<")] {
            if text.contains(raw) {
                (text, repaired) = (Cow::Owned(text.replace(raw, escaped)), true);
            }
        }
    }
    (text, repaired)
}

/// The root of a document.
pub struct Root<'a> {
    pub element: BytesStart<'a>,
    /// Something stands before the declaration, or text outside the root. Strict parsers refuse it.
    pub sloppy: bool,
}

fn resolve(reference: &BytesRef) -> Result<char, String> {
    let predefined =
        quick_xml::escape::resolve_xml_entity(reference).and_then(|text| text.chars().next());
    reference
        .resolve_char_ref()
        .ok()
        .flatten()
        .or(predefined)
        .ok_or_else(|| {
            format!(
                "uses the entity &{};, and only XML's own entities are expanded",
                text::quoted(reference)
            )
        })
}

/// Calls `child` with each child of the root and its trimmed text. An error gives the cause.
pub fn children<'a>(
    document: &'a str,
    mut child: impl FnMut(&BytesStart<'a>, &str) -> Result<(), String>,
) -> Result<Root<'a>, String> {
    let mut reader = Reader::from_str(document);
    reader.config_mut().expand_empty_elements = true;
    let (mut root, mut open) = (None, None);
    let (mut depth, mut sloppy) = (0, false);
    // As in TestCov, a value is the text before any element within it.
    let (mut value, mut collecting) = (String::new(), false);
    loop {
        let first = reader.buffer_position() == 0;
        let event = reader.read_event().map_err(|cause| {
            let before = document
                .as_bytes()
                .iter()
                .take(reader.error_position() as usize);
            format!(
                "line {}: {}",
                1 + before.filter(|&&byte| byte == b'\n').count(),
                text::quoted(&cause.to_string())
            )
        })?;
        match event {
            Event::Start(element) => {
                depth += 1;
                collecting = depth == 2;
                match depth {
                    1 if root.is_some() => return Err("has more than one root element".to_owned()),
                    1 => root = Some(element),
                    2 => open = Some(element),
                    _ if depth > MAX_DEPTH => {
                        return Err(format!(
                            "elements are nested more than {MAX_DEPTH} deep, the limit"
                        ));
                    }
                    _ => {}
                }
            }
            Event::End(_) => {
                if let Some(element) = open.take_if(|_| depth == 2) {
                    child(&element, value.trim())?;
                    value.clear();
                }
                (depth, collecting) = (depth.saturating_sub(1), false);
            }
            Event::Text(text) if collecting => value.push_str(&text),
            Event::CData(text) if collecting => value.push_str(&text),
            Event::GeneralRef(reference) => {
                let character = resolve(&reference)?;
                value.extend(collecting.then_some(character));
            }
            Event::Text(text) if depth == 0 => sloppy |= !text.trim().is_empty(),
            Event::Decl(_) => sloppy |= !first,
            Event::Eof if depth > 0 => {
                return Err("is cut off: it ends inside an element".to_owned());
            }
            Event::Eof => break,
            _ => {}
        }
    }
    let empty = if document.trim().is_empty() {
        "is empty"
    } else {
        "has no root element"
    };
    root.map(|element| Root { element, sloppy })
        .ok_or_else(|| empty.to_owned())
}
