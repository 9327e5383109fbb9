//! Splits C text, in any encoding, into tokens and directives.

use std::collections::HashMap;
use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    Number,
    Character,
    String,
    Punctuation,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
    /// Index into [`Tokens::files`]; file and line follow the line markers.
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

pub(crate) struct Directive {
    pub bytes: Range<usize>,
    /// `line` for both spellings of a line marker.
    pub name: String,
}

pub(crate) struct Tokens {
    pub text: Vec<u8>,
    pub list: Vec<Token>,
    pub directives: Vec<Directive>,
    /// The names in line markers. The first is the program's own.
    pub files: Vec<String>,
}

const PUNCTUATION: [&[u8]; 27] = [
    b"<<=", b">>=", b"...", b"->", b"++", b"--", b"<<", b">>", b"<=", b">=", b"==", b"!=", b"&&",
    b"||", b"+=", b"-=", b"*=", b"/=", b"%=", b"&=", b"|=", b"^=", b"##", b"<%", b"%>", b"<:",
    b":>",
];

fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

impl Tokens {
    pub fn new(text: Vec<u8>, name: &str) -> Tokens {
        let mut lexer = Lexer {
            text: &text,
            at: 0,
            line: 1,
            line_start: 0,
        };
        let mut list = Vec::with_capacity(text.len() / 4);
        let mut directives = Vec::new();
        let mut files = vec![name.to_owned()];
        let mut file_numbers = HashMap::from([(name.to_owned(), 0)]);
        let mut file = 0;
        let mut first_on_line = true;
        loop {
            first_on_line |= lexer.skip_space(true);
            let start = lexer.at;
            if start >= text.len() {
                break;
            }
            if first_on_line && text[start] == b'#' {
                let (name, marker) = lexer.directive();
                directives.push(Directive {
                    bytes: start..lexer.at,
                    name,
                });
                if let Some((line, name)) = marker {
                    lexer.line = line.wrapping_sub(1);
                    if let Some(name) = name {
                        file = *file_numbers.entry(name).or_insert_with_key(|name| {
                            files.push(name.clone());
                            files.len() as u32 - 1
                        });
                    }
                }
                continue;
            }
            first_on_line = false;
            let (line, column) = (lexer.line, (start - lexer.line_start) as u32 + 1);
            let kind = lexer.token();
            list.push(Token {
                kind,
                start: start as u32,
                end: lexer.at as u32,
                file,
                line,
                column,
            });
        }
        Tokens {
            text,
            list,
            directives,
            files,
        }
    }

    /// The spelling of a token, with digraphs resolved; empty past either end.
    pub fn spelling(&self, index: usize) -> &[u8] {
        let Some(token) = self.list.get(index) else {
            return b"";
        };
        match &self.text[token.start as usize..token.end as usize] {
            b"<%" => b"{",
            b"%>" => b"}",
            b"<:" => b"[",
            b":>" => b"]",
            other => other,
        }
    }

    pub fn is(&self, index: usize, spelling: &str) -> bool {
        self.spelling(index) == spelling.as_bytes()
    }

    pub fn kind(&self, index: usize) -> Option<Kind> {
        self.list.get(index).map(|token| token.kind)
    }

    pub fn is_word(&self, index: usize) -> bool {
        self.kind(index) == Some(Kind::Word)
    }

    pub fn string(&self, index: usize) -> String {
        String::from_utf8_lossy(self.spelling(index)).into_owned()
    }

    pub fn error(&self, index: usize, cause: impl Into<String>) -> crate::Error {
        let token = self.list.get(index).or(self.list.last());
        crate::Error {
            file: self.files[token.map_or(0, |token| token.file as usize)].clone(),
            line: token.map_or(1, |token| token.line),
            cause: cause.into(),
        }
    }

    /// For each bracket the index of its partner; for any other token its own index.
    pub fn partners(&self) -> Result<Vec<u32>, crate::Error> {
        let mut partners: Vec<u32> = (0..self.list.len() as u32).collect();
        let mut open = Vec::new();
        for index in 0..self.list.len() {
            let opener = match self.spelling(index) {
                b"(" | b"[" | b"{" => {
                    open.push(index);
                    continue;
                }
                b")" => "(",
                b"]" => "[",
                b"}" => "{",
                _ => continue,
            };
            match open.pop() {
                Some(partner) if self.is(partner, opener) => partners.swap(index, partner),
                _ => return Err(self.error(index, format!("unmatched `{}`", self.string(index)))),
            }
        }
        match open.pop() {
            Some(index) => Err(self.error(index, format!("unclosed `{}`", self.string(index)))),
            None => Ok(partners),
        }
    }
}

struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
    line: u32,
    line_start: usize,
}

type Marker = (u32, Option<String>);

impl Lexer<'_> {
    fn peek(&self, ahead: usize) -> u8 {
        self.text.get(self.at + ahead).copied().unwrap_or(b'\n')
    }

    fn at_line_end(&self) -> bool {
        matches!(self.peek(0), b'\n' | b'\r')
    }

    /// Passes one byte, or one line ending.
    fn step(&mut self) {
        if self.text[self.at..].starts_with(b"\r\n") {
            self.at += 1;
        }
        if self.at_line_end() {
            self.line = self.line.wrapping_add(1);
            self.line_start = self.at + 1;
        }
        self.at = (self.at + 1).min(self.text.len());
    }

    fn skip_splice(&mut self) -> bool {
        let splice = self.peek(0) == b'\\' && matches!(self.peek(1), b'\n' | b'\r');
        if splice {
            self.at += 1;
            self.step();
        }
        splice
    }

    /// Passes white space and comments, and says whether a new line began.
    fn skip_space(&mut self, across_lines: bool) -> bool {
        let mut new_line = false;
        while self.at < self.text.len() {
            match (self.peek(0), self.peek(1)) {
                (b' ' | b'\t' | 0x0b | 0x0c | 0, _) => self.at += 1,
                (b'\n' | b'\r', _) if across_lines => {
                    new_line = true;
                    self.step();
                }
                (b'/', b'/') => {
                    while !self.at_line_end() {
                        if !self.skip_splice() {
                            self.at += 1;
                        }
                    }
                }
                (b'/', b'*') => {
                    self.at += 2;
                    while self.at < self.text.len() && !self.text[self.at..].starts_with(b"*/") {
                        self.step();
                    }
                    self.at = (self.at + 2).min(self.text.len());
                }
                _ if self.skip_splice() => {}
                _ => break,
            }
        }
        new_line
    }

    fn token(&mut self) -> Kind {
        let (start, first) = (self.at, self.peek(0));
        if first.is_ascii_digit() || (first == b'.' && self.peek(1).is_ascii_digit()) {
            while in_word(self.peek(0)) || self.peek(0) == b'.' {
                let exponent = matches!(self.peek(0), b'e' | b'E' | b'p' | b'P');
                self.at += 1 + usize::from(exponent && matches!(self.peek(1), b'+' | b'-'));
            }
            return Kind::Number;
        }
        while in_word(self.peek(0)) || (self.peek(0) == b'\\' && self.peek(1) | 0x20 == b'u') {
            self.at += 1;
        }
        let prefix = matches!(&self.text[start..self.at], b"" | b"L" | b"u" | b"U" | b"u8");
        if prefix && matches!(self.peek(0), b'"' | b'\'') {
            return self.quoted();
        }
        if self.at > start {
            return Kind::Word;
        }
        let rest = &self.text[start..];
        let long = (!matches!(first, b'(' | b')' | b';' | b',' | b'{' | b'}'))
            .then(|| {
                PUNCTUATION
                    .iter()
                    .find(|spelling| rest.starts_with(spelling))
            })
            .flatten();
        self.at += long.map_or(1, |spelling| spelling.len());
        Kind::Punctuation
    }

    fn quoted(&mut self) -> Kind {
        let quote = self.peek(0);
        self.at += 1;
        while !self.at_line_end() {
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

    fn directive(&mut self) -> (String, Option<Marker>) {
        self.at += 1;
        let mut words = Vec::new();
        loop {
            self.skip_space(false);
            if self.at_line_end() {
                break;
            }
            let start = self.at;
            self.token();
            if words.len() < 3 {
                words.push(String::from_utf8_lossy(&self.text[start..self.at]).into_owned());
            }
        }
        let name = words.first().cloned().unwrap_or_default();
        let rest = &words[usize::from(name == "line")..];
        match rest.first().and_then(|word| word.parse().ok()) {
            Some(line) => {
                let file = rest.get(1).map(|file| file.trim_matches('"').to_owned());
                ("line".to_owned(), Some((line, file)))
            }
            None => (name, None),
        }
    }
}
