//! Reads the flat XML documents of a suite: one root, whose children hold text.
//!
//! No DTD is loaded and no entity other than XML's own is expanded.

use std::borrow::Cow;
use std::io::BufRead;

use encoding_rs::{Encoding, UTF_8};
use quick_xml::Reader;
use quick_xml::encoding::detect_encoding;
use quick_xml::events::{BytesRef, BytesStart, Event};

use crate::support::text;

/// The deepest nesting that is read. The format itself has two levels.
const MAX_DEPTH: usize = 64;
/// The character literals that CPAchecker writes without escaping them, and their right spelling.
const UNESCAPED_LITERALS: [(&str, &str); 2] = [(">'<'<", ">'&lt;'<"), (">'&'<", ">'&amp;'<")];

/// The text of an XML file.
pub struct XmlDocument<'a> {
    pub text: Cow<'a, str>,
    /// Some bytes were not valid in the encoding, and became U+FFFD.
    has_replacements: bool,
    has_unescaped_literals: bool,
}

/// The root of a document.
pub struct Root<'a> {
    pub element: BytesStart<'a>,
    /// A strict parser, such as TestCov's, would read the document too.
    pub is_well_formed: bool,
}

impl XmlDocument<'_> {
    /// Decodes a file, and repairs unescaped literals.
    pub fn decode(bytes: &[u8]) -> XmlDocument<'_> {
        let (mut text, _, has_replacements) = encoding_of(bytes).unwrap_or(UTF_8).decode(bytes);

        let mut has_unescaped_literals = false;
        // Few files have any literal, and one search is faster than two.
        if text.contains(">'") {
            for (unescaped, escaped) in UNESCAPED_LITERALS {
                if text.contains(unescaped) {
                    text = Cow::Owned(text.replace(unescaped, escaped));
                    has_unescaped_literals = true;
                }
            }
        }

        XmlDocument {
            text,
            has_replacements,
            has_unescaped_literals,
        }
    }

    /// Calls `visit` with each child of the root and its trimmed text. An error gives the cause.
    pub fn read_children(
        &self,
        mut visit: impl FnMut(&BytesStart, &str) -> Result<(), String>,
    ) -> Result<Root<'_>, String> {
        let mut reader = Reader::from_str(&self.text);
        reader.config_mut().expand_empty_elements = true;

        let mut state = XmlState::default();
        loop {
            let is_at_start = reader.buffer_position() == 0;
            match reader.read_event() {
                Ok(Event::Start(element)) => state.open(element)?,
                Ok(Event::End(_)) => {
                    state.close(&mut visit)?;
                    if state.depth == 1 {
                        read_bare_inputs(&mut reader, &self.text, &mut visit)?;
                    }
                }
                Ok(Event::Text(text)) if state.depth == 0 => {
                    state.has_stray_content |= !text.trim().is_empty();
                }
                Ok(Event::Text(text)) => state.add_text(&text),
                Ok(Event::CData(text)) => state.add_text(&text),
                Ok(Event::GeneralRef(reference)) => {
                    state.add_text(resolve(&reference)?.encode_utf8(&mut [0; 4]));
                }
                Ok(Event::Decl(_)) => state.has_stray_content |= !is_at_start,
                Ok(Event::Eof) => return self.finish(state),
                Ok(_) => {}
                Err(error) => return Err(self.syntax_error(&error, reader.error_position())),
            }
        }
    }

    fn finish<'a>(&self, state: XmlState<'a>) -> Result<Root<'a>, String> {
        let element = match state.root {
            _ if state.depth > 0 => return Err("is cut off: it ends inside an element".to_owned()),
            Some(element) => element,
            None if self.text.trim().is_empty() => return Err("is empty".to_owned()),
            None => return Err("has no root element".to_owned()),
        };

        let is_faulty =
            self.has_replacements || self.has_unescaped_literals || state.has_stray_content;
        Ok(Root {
            element,
            is_well_formed: !is_faulty,
        })
    }

    fn syntax_error(&self, error: &quick_xml::Error, position: u64) -> String {
        let before = self.text.bytes().take(position as usize);
        let line = 1 + before.filter(|&byte| byte == b'\n').count();
        format!("line {line}: {}", text::quoted(&error.to_string()))
    }
}

/// What has been read of a document so far.
#[derive(Default)]
struct XmlState<'a> {
    /// The number of open elements.
    depth: usize,
    root: Option<BytesStart<'a>>,
    /// The child of the root that is open, and its text.
    child: Option<BytesStart<'a>>,
    value: String,
    /// Text now belongs to `value`. As in TestCov, a value ends at the first element within it.
    is_in_value: bool,
    /// Something stands before the declaration, or text stands outside the root.
    has_stray_content: bool,
}

impl<'a> XmlState<'a> {
    fn open(&mut self, element: BytesStart<'a>) -> Result<(), String> {
        self.depth += 1;
        self.is_in_value = self.depth == 2;

        match self.depth {
            1 if self.root.is_some() => return Err("has more than one root element".to_owned()),
            1 => self.root = Some(element),
            2 => self.child = Some(element),
            3..=MAX_DEPTH => {}
            _ => {
                return Err(format!(
                    "elements are nested more than {MAX_DEPTH} deep, the limit"
                ));
            }
        }
        Ok(())
    }

    fn close(
        &mut self,
        visit: &mut impl FnMut(&BytesStart, &str) -> Result<(), String>,
    ) -> Result<(), String> {
        if self.depth == 2
            && let Some(child) = self.child.take()
        {
            visit(&child, self.value.trim())?;
            self.value.clear();
        }

        self.depth = self.depth.saturating_sub(1);
        self.is_in_value = false;
        Ok(())
    }

    fn add_text(&mut self, text: &str) {
        if self.is_in_value {
            self.value.push_str(text);
        }
    }
}

/// Visits the inputs that follow, as long as they have neither attributes nor markup, and moves the
/// reader past them. Nearly all of a long test is such, and events would cost four times as much.
fn read_bare_inputs(
    reader: &mut Reader<&[u8]>,
    text: &str,
    visit: &mut impl FnMut(&BytesStart, &str) -> Result<(), String>,
) -> Result<(), String> {
    let element = BytesStart::new("input");
    let unread = reader.get_ref().len();
    let mut rest = &text[text.len() - unread..];

    while let Some(content) = rest.trim_ascii_start().strip_prefix("<input>")
        && let Some(end) = content.bytes().position(|byte| matches!(byte, b'<' | b'&'))
        && let Some(after) = content[end..].strip_prefix("</input>")
    {
        let value = &content[..end];
        let is_trimmed = value.bytes().all(|byte| byte.is_ascii_graphic());
        visit(&element, if is_trimmed { value } else { value.trim() })?;
        rest = after;
    }
    reader.stream().consume(unread - rest.len());
    Ok(())
}

/// The encoding that quick-xml finds in the declaration, or else in the first bytes.
fn encoding_of(bytes: &[u8]) -> Option<&'static Encoding> {
    match Reader::from_reader(bytes).read_event() {
        // A declaration that could be read byte by byte is not in UTF-16, whatever it says.
        Ok(Event::Decl(declaration)) => declaration.encoder().map(Encoding::output_encoding),
        _ => detect_encoding(bytes).map(|detected| detected.encoding()),
    }
}

/// Returns the character that a reference such as `&#39;` or `&amp;` stands for.
fn resolve(reference: &BytesRef) -> Result<char, String> {
    if let Ok(Some(character)) = reference.resolve_char_ref() {
        return Ok(character);
    }

    let predefined = quick_xml::escape::resolve_xml_entity(reference);
    predefined
        .and_then(|text| text.chars().next())
        .ok_or_else(|| {
            let name = text::quoted(reference);
            format!("uses the entity &{name};, and only XML's own entities are expanded")
        })
}
