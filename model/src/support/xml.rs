//! Writes XML with quick-xml, and keeps out the characters that XML cannot hold.

use std::fmt::Display;
use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::escape::partial_escape;
use quick_xml::events::{BytesDecl, BytesStart, BytesText, Event};

use super::text::printable;

/// The name of an attribute, and its value before it is escaped.
pub type Attribute<'a> = (&'a str, &'a dyn Display);

/// A writer of elements. Names and messages come from suites and programs, so it spells out their
/// control characters, as in `\n`.
pub struct XmlWriter<'a> {
    writer: Writer<&'a mut dyn Write>,
}

/// Writes an indented document: the declaration on line 1, what `content` writes, and a line end.
pub fn document(
    out: &mut dyn Write,
    content: impl FnOnce(&mut XmlWriter) -> io::Result<()>,
) -> io::Result<()> {
    let mut xml = XmlWriter {
        writer: Writer::new_with_indent(out, ' ', 2),
    };

    let declaration = BytesDecl::new("1.0", Some("UTF-8"), None);
    xml.writer.write_event(Event::Decl(declaration))?;
    content(&mut xml)?;
    xml.writer.get_mut().write_all(b"\n")
}

/// Returns elements on one line and without a declaration, so that they can stand in a web page.
pub fn fragment(content: impl FnOnce(&mut XmlWriter) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    let mut xml = XmlWriter {
        writer: Writer::new(&mut bytes),
    };

    content(&mut xml).expect("writing to memory does not fail");
    String::from_utf8(bytes).expect("quick-xml writes UTF-8")
}

impl XmlWriter<'_> {
    /// Writes `<!DOCTYPE definition>`.
    pub fn doctype(&mut self, definition: &str) -> io::Result<()> {
        let definition = BytesText::from_escaped(definition);
        self.writer.write_event(Event::DocType(definition))
    }

    /// Writes an element whose children `content` writes.
    pub fn element(
        &mut self,
        name: &str,
        attributes: &[Attribute],
        content: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        let start = start_tag(name, attributes);

        self.writer.write_event(Event::Start(start.borrow()))?;
        content(self)?;
        self.writer.write_event(Event::End(start.to_end()))
    }

    /// Writes an element without content.
    pub fn empty(&mut self, name: &str, attributes: &[Attribute]) -> io::Result<()> {
        let tag = start_tag(name, attributes);
        self.writer.write_event(Event::Empty(tag))
    }

    /// Writes an element that holds one line of text.
    pub fn text(&mut self, name: &str, attributes: &[Attribute], text: &str) -> io::Result<()> {
        self.verbatim(name, attributes, &printable(text))
    }

    /// Writes an element that holds text, and keeps its line breaks.
    pub fn lines(&mut self, name: &str, attributes: &[Attribute], text: &str) -> io::Result<()> {
        let lines: Vec<String> = text.lines().map(printable).collect();
        self.verbatim(name, attributes, &lines.join("\n"))
    }

    /// Writes an element whose text must be read back exactly, such as an input of a test.
    /// Control characters are not spelled out.
    pub fn verbatim(&mut self, name: &str, attributes: &[Attribute], text: &str) -> io::Result<()> {
        let escaped = BytesText::from_escaped(partial_escape(text));
        self.element(name, attributes, |xml| {
            xml.writer.write_event(Event::Text(escaped))
        })
    }
}

fn start_tag<'a>(name: &'a str, attributes: &[Attribute]) -> BytesStart<'a> {
    let mut tag = BytesStart::new(name);
    for (key, value) in attributes {
        tag.push_attribute((*key, printable(&value.to_string()).as_str()));
    }
    tag
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_has_its_declaration_and_its_type_on_the_first_two_lines() {
        let mut bytes = Vec::new();
        document(&mut bytes, |xml| {
            xml.doctype("a SYSTEM \"a.dtd\"")?;
            xml.element("a", &[("n", &1)], |xml| {
                xml.text("b", &[], "")?;
                xml.empty("c", &[])
            })
        })
        .unwrap();

        let expected = r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE a SYSTEM "a.dtd">
<a n="1">
  <b></b>
  <c/>
</a>
"#;
        assert_eq!(String::from_utf8(bytes).unwrap(), expected);
    }

    #[test]
    fn foreign_text_stays_text() {
        let foreign = "<\"&\x1b\n\u{ffff}";
        let written = fragment(|xml| xml.lines("a", &[("name", &foreign)], foreign));

        let document = roxmltree::Document::parse(&written).unwrap();
        let element = document.root_element();
        assert_eq!(element.attribute("name"), Some("<\"&\\u{1b}\\n\u{fffd}"));
        assert_eq!(element.text(), Some("<\"&\\u{1b}\n\u{fffd}"));
    }
}
