//! Keeps positions physical in a file that has line markers of its own.
//!
//! Such markers set `__LINE__` and `__FILE__`, so the preprocessor must see them. Goals are placed
//! by the lines that an editor shows. A pragma therefore carries the physical line through the
//! preprocessor wherever the two may have parted, and the output's markers are then corrected.

use super::tokens::Tokens;

const PRAGMA: &str = "suitecov_physical_line";

/// The text with spaces in place of its line markers. Every other byte stays where it is.
pub(super) fn blanked(tokens: &Tokens) -> Vec<u8> {
    let mut text = tokens.text.clone();

    for marker in tokens.directives.iter().filter(|own| own.is_marker()) {
        for byte in &mut text[marker.bytes.clone()] {
            if !matches!(byte, b'\n' | b'\r') {
                *byte = b' ';
            }
        }
    }
    text
}

/// The text with the pragma before its first token, and before the first after each directive.
/// `physical` holds the tokens of the blanked text.
pub(super) fn tagged(marked: &Tokens, physical: &Tokens) -> Vec<u8> {
    let mut directives = marked.directives.iter().peekable();
    let (mut text, mut copied) = (Vec::new(), 0);

    for (index, token) in physical.list.iter().enumerate() {
        let start = token.start as usize;
        let mut needs_tag = index == 0;
        while directives
            .next_if(|directive| directive.bytes.start < start)
            .is_some()
        {
            needs_tag = true;
        }

        if needs_tag {
            text.extend(&marked.text[copied..start]);
            text.extend(format!("_Pragma(\"{PRAGMA} {}\") ", token.line).bytes());
            copied = start;
        }
    }

    text.extend(&marked.text[copied..]);
    text
}

/// The preprocessor's output for a tagged text, with markers that give physical lines.
pub(super) fn corrected(preprocessed: Vec<u8>, name: &str) -> Vec<u8> {
    let output = Tokens::new(preprocessed, name);
    let (mut text, mut copied) = (Vec::new(), 0);

    // The physical line minus the marked line, or `None` within a header.
    let mut shift: Option<i64> = None;

    for directive in &output.directives {
        let words: Vec<&str> = directive.words.iter().map(String::as_str).collect();
        let next_line = match (directive.marked_line(), &words[..]) {
            (Some(_), [_, _, "1", ..]) => {
                shift = None;
                continue;
            }
            (Some(next_line), _) => i64::from(next_line),
            (None, [PRAGMA, physical]) => {
                let physical = physical.parse::<i64>().ok();
                shift = physical.map(|physical| physical - i64::from(directive.line));
                i64::from(directive.line) + 1
            }
            _ => continue,
        };

        if let Some(shift) = shift {
            let physical = (next_line + shift).clamp(1, i32::MAX.into());
            text.extend(&output.text[copied..directive.bytes.start]);
            text.extend(format!("# {physical} \"{name}\"").bytes());
            copied = directive.bytes.end;
        }
    }

    text.extend(&output.text[copied..]);
    text
}
