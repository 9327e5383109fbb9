//! Splits C text, in any encoding, into tokens and directives.

use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    Number,
    Character,
    String,
    Punctuation,
}

/// A line that begins with `#`.
#[derive(Clone)]
pub(crate) struct Directive {
    pub bytes: Range<usize>,
    /// The number of its first line, as the line markers before it count.
    pub line: u32,
    /// Its name, which is `line` for both spellings of a line marker.
    pub name: String,
    /// The first few tokens after the name.
    pub words: Vec<String>,
}

impl Directive {
    pub fn is_marker(&self) -> bool {
        self.name == "line"
    }

    /// For a line marker without macros, the number of the next line.
    pub fn marked_line(&self) -> Option<u32> {
        let number = self.words.first().filter(|_| self.is_marker())?;
        number.parse().ok()
    }

    /// For a line marker, the name of the file if it gives one.
    pub fn marked_file(&self) -> Option<&str> {
        Some(self.words.get(1)?.trim_matches('"'))
    }
}

/// The operators of more than one character, each before those that it begins with.
const PUNCTUATION: [&[u8]; 27] = [
    b"<<=", b">>=", b"...", b"->", b"++", b"--", b"<<", b">>", b"<=", b">=", b"==", b"!=", b"&&",
    b"||", b"+=", b"-=", b"*=", b"/=", b"%=", b"&=", b"|=", b"^=", b"##", b"<%", b"%>", b"<:",
    b":>",
];
/// No directive has more tokens that matter here.
const DIRECTIVE_WORDS: usize = 4;
const LONGEST_RAW_DELIMITER: usize = 16;

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

pub(crate) struct Lexer<'a> {
    text: &'a [u8],
    pub at: usize,
    pub line: u32,
    line_start: usize,
}

impl Lexer<'_> {
    pub fn new(text: &[u8]) -> Lexer<'_> {
        Lexer {
            text,
            at: 0,
            line: 1,
            line_start: 0,
        }
    }

    pub fn is_at_end(&self) -> bool {
        self.at >= self.text.len()
    }

    /// The column of the next byte, from 1.
    pub fn column(&self) -> u32 {
        (self.at - self.line_start) as u32 + 1
    }

    fn peek(&self, ahead: usize) -> u8 {
        self.text.get(self.at + ahead).copied().unwrap_or(b'\n')
    }

    fn rest(&self) -> &[u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn is_at_line_end(&self) -> bool {
        matches!(self.peek(0), b'\n' | b'\r')
    }

    /// Passes one byte, or one line ending.
    fn step(&mut self) {
        if self.rest().starts_with(b"\r\n") {
            self.at += 1;
        }
        if self.is_at_line_end() {
            self.line = self.line.wrapping_add(1);
            self.line_start = (self.at + 1).min(self.text.len());
        }
        self.at = (self.at + 1).min(self.text.len());
    }

    /// Passes everything up to and with `end`, counting the lines.
    fn skip_past(&mut self, end: &[u8]) {
        while !self.is_at_end() && !self.rest().starts_with(end) {
            self.step();
        }
        self.at = (self.at + end.len()).min(self.text.len());
    }

    /// Passes a backslash that joins two lines, if there is one.
    fn skip_splice(&mut self) -> bool {
        let is_splice = self.peek(0) == b'\\' && matches!(self.peek(1), b'\n' | b'\r');
        if is_splice {
            self.at += 1;
            self.step();
        }
        is_splice
    }

    /// Passes white space and comments up to the end of the line.
    fn skip_space_in_line(&mut self) {
        while !self.is_at_end() {
            match (self.peek(0), self.peek(1)) {
                (b' ' | b'\t' | 0x0b | 0x0c | 0, _) => self.at += 1,
                (b'/', b'/') => {
                    while !self.is_at_line_end() {
                        if !self.skip_splice() {
                            self.at += 1;
                        }
                    }
                }
                (b'/', b'*') => {
                    self.at += 2;
                    self.skip_past(b"*/");
                }
                _ if self.skip_splice() => {}
                _ => break,
            }
        }
    }

    /// Passes white space and comments, and says whether a new line has begun.
    pub fn skip_space(&mut self) -> bool {
        let mut has_new_line = false;
        loop {
            self.skip_space_in_line();
            if self.is_at_end() || !self.is_at_line_end() {
                return has_new_line;
            }
            has_new_line = true;
            self.step();
        }
    }

    /// Passes one token.
    pub fn token(&mut self) -> Kind {
        let (start, first) = (self.at, self.peek(0));
        if first.is_ascii_digit() || (first == b'.' && self.peek(1).is_ascii_digit()) {
            return self.number();
        }

        while is_in_word(self.peek(0)) || (self.peek(0) == b'\\' && self.peek(1) | 0x20 == b'u') {
            self.at += 1;
        }

        match (&self.text[start..self.at], self.peek(0)) {
            (b"" | b"L" | b"u" | b"U" | b"u8", b'"' | b'\'') => self.quoted(),
            (b"R" | b"LR" | b"uR" | b"UR" | b"u8R", b'"') => self.raw_string(),
            (b"", _) => self.punctuation(),
            _ => Kind::Word,
        }
    }

    fn number(&mut self) -> Kind {
        while is_in_word(self.peek(0)) || self.peek(0) == b'.' {
            let is_exponent = matches!(self.peek(0), b'e' | b'E' | b'p' | b'P');
            let has_sign = is_exponent && matches!(self.peek(1), b'+' | b'-');
            self.at += 1 + usize::from(has_sign);
        }
        Kind::Number
    }

    fn punctuation(&mut self) -> Kind {
        let rest = self.rest();

        self.at += match rest[0] {
            // These are most of a program's punctuation, and begin no longer operator.
            b'(' | b')' | b';' | b',' | b'{' | b'}' => 1,
            _ => {
                let longer = PUNCTUATION.iter().find(|own| rest.starts_with(own));
                longer.map_or(1, |operator| operator.len())
            }
        };
        Kind::Punctuation
    }

    fn quoted(&mut self) -> Kind {
        let quote = self.peek(0);
        self.at += 1;

        while !self.is_at_line_end() {
            if self.skip_splice() {
                continue;
            }
            let byte = self.peek(0);
            self.at += 1 + usize::from(byte == b'\\');
            if byte == quote {
                break;
            }
        }

        if quote == b'"' {
            Kind::String
        } else {
            Kind::Character
        }
    }

    /// Passes the rest of `R"delimiter(...)delimiter"`. Without that form, the prefix is a name.
    fn raw_string(&mut self) -> Kind {
        let inside = &self.rest()[1..];
        let delimiter_length = (inside.iter().take(LONGEST_RAW_DELIMITER + 1))
            .take_while(|&&byte| byte.is_ascii_graphic() && !matches!(byte, b')' | b'\\'))
            .position(|&byte| byte == b'(');
        let Some(length) = delimiter_length else {
            return Kind::Word;
        };

        let end = [b")", &inside[..length], b"\""].concat();
        self.at += length + 2;
        self.skip_past(&end);
        Kind::String
    }

    /// Passes a directive, if one begins here. It must be the first thing on its line.
    pub fn directive(&mut self) -> Option<Directive> {
        let (start, line) = (self.at, self.line);
        self.at += match self.rest() {
            [b'#', ..] => 1,
            [b'%', b':', ..] => 2,
            _ => return None,
        };

        let mut words = Vec::new();
        self.skip_space_in_line();
        while !self.is_at_line_end() {
            let word_start = self.at;
            self.token();
            if words.len() < DIRECTIVE_WORDS {
                words.push(String::from_utf8_lossy(&self.text[word_start..self.at]).into_owned());
            }
            self.skip_space_in_line();
        }

        let name = match words.first() {
            None => String::new(),
            Some(first) if first.parse::<u32>().is_ok() => "line".to_owned(),
            Some(_) => words.remove(0),
        };
        Some(Directive {
            bytes: start..self.at,
            line,
            name,
            words,
        })
    }
}
