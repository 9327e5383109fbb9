//! A program's text as it is handed to the preprocessor.

use crate::lex::{Kind, Tokens};

/// The user's file, or its formatted copy, with every token on its physical line.
pub struct Source {
    pub(crate) tokens: Tokens,
}

impl Source {
    /// Takes the bytes of a file; `name` is what messages and `__FILE__` call it.
    pub fn new(bytes: &[u8], name: &str) -> Source {
        // The name goes into a line marker and must come back from the preprocessor unchanged.
        let plain = |c: char| c == ' ' || (c.is_ascii_graphic() && !matches!(c, '"' | '\\'));
        let name: String = name
            .chars()
            .map(|c| if plain(c) { c } else { '_' })
            .collect();
        let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
        let tokens = Tokens::new(bytes.to_vec(), &name);
        if tokens
            .directives
            .iter()
            .all(|directive| directive.name != "line")
        {
            return Source { tokens };
        }
        Source {
            tokens: Tokens::new(without_line_markers(&tokens), &name),
        }
    }

    /// The text to compile or preprocess. Its first line names the file.
    pub fn text(&self) -> Vec<u8> {
        [
            format!("#line 1 \"{}\"\n", self.tokens.files[0]).as_bytes(),
            &self.tokens.text,
        ]
        .concat()
    }

    /// Whether the preprocessor could change the structure of the text. If not, it need not run.
    pub fn needs_preprocessor(&self) -> bool {
        let tokens = &self.tokens;
        tokens
            .directives
            .iter()
            .any(|directive| directive.name != "pragma")
            || tokens
                .text
                .windows(2)
                .any(|pair| matches!(pair, b"\\\n" | b"\\\r"))
            || (0..tokens.list.len()).any(|index| is_predefined(tokens.spelling(index)))
    }

    /// Whether moving tokens to other lines could change what the program does.
    pub fn depends_on_layout(&self) -> bool {
        self.needs_preprocessor()
            || (0..self.tokens.list.len()).any(|index| {
                matches!(
                    self.tokens.spelling(index),
                    b"__builtin_LINE" | b"__builtin_COLUMN"
                )
            })
    }

    /// Whether two preprocessed texts are the same program, apart from layout.
    pub fn same_tokens(left: &[u8], right: &[u8]) -> bool {
        let [left, right] = [left, right].map(|text| Tokens::new(text.to_vec(), ""));
        let asks_for_line = |index| left.is(index, "__builtin_LINE");
        !(0..left.list.len()).any(asks_for_line) && stream(&left) == stream(&right)
    }
}

/// The tokens, with adjacent string literals joined: a formatter splits long ones.
fn stream(tokens: &Tokens) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(tokens.text.len());
    for index in 0..tokens.list.len() {
        let spelling = tokens.spelling(index);
        let string = |index| tokens.kind(index) == Some(Kind::String);
        // An escape could swallow the digits that follow it, so such strings stay apart.
        if index > 0 && string(index) && string(index - 1) && spelling[0] == b'"' {
            let before = tokens.spelling(index - 1);
            if !before[before.len().saturating_sub(6)..].contains(&b'\\') {
                bytes.pop();
                bytes.extend(&spelling[1..]);
                continue;
            }
        }
        bytes.push(b' ');
        bytes.extend(spelling);
    }
    bytes
}

/// Predefined macros are spelled `__LIKE_THIS__`, apart from a few that name the platform.
fn is_predefined(word: &[u8]) -> bool {
    match word {
        b"__FUNCTION__" | b"__PRETTY_FUNCTION__" => false,
        b"_Pragma" | b"_LP64" | b"_ILP32" => true,
        [b'_', b'_', middle @ .., b'_', b'_'] => !middle.iter().any(u8::is_ascii_lowercase),
        _ => false,
    }
}

/// Blanks the file's own line markers, so that positions are physical. `__LINE__` keeps the value
/// that they gave it.
fn without_line_markers(tokens: &Tokens) -> Vec<u8> {
    let mut text = tokens.text.clone();
    for directive in tokens
        .directives
        .iter()
        .filter(|directive| directive.name == "line")
    {
        for byte in &mut text[directive.bytes.clone()] {
            if !matches!(byte, b'\n' | b'\r') {
                *byte = b' ';
            }
        }
    }
    for (index, token) in tokens.list.iter().enumerate() {
        let number = tokens
            .is(index, "__LINE__")
            .then(|| format!("{:<8}", token.line));
        if let Some(number) = number.filter(|number| number.len() == 8) {
            text[token.start as usize..token.end as usize].copy_from_slice(number.as_bytes());
        }
    }
    text
}
