//! A text with its tokens. Everything else refers to a token by its index.

use std::collections::HashMap;
use std::ops::Range;

use super::error::Error;
use super::keywords::{Keyword, keyword};
use super::lexer::{Directive, Kind, Lexer};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
    /// An index into [`Tokens::files`]. File and line follow the line markers.
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone)]
pub(crate) struct Tokens {
    pub text: Vec<u8>,
    pub list: Vec<Token>,
    pub directives: Vec<Directive>,
    /// The names in line markers. The first is the program's own.
    pub files: Vec<String>,
    /// For each bracket the index of its partner, and for any other token its own index.
    /// It is empty until [`Tokens::match_brackets`] is called.
    partners: Vec<u32>,
}

impl Tokens {
    pub fn new(text: Vec<u8>, name: &str) -> Tokens {
        let mut lexer = Lexer::new(&text);
        let mut list = Vec::with_capacity(text.len() / 4);
        let mut directives = Vec::new();
        let mut files = vec![name.to_owned()];
        let mut file_numbers = HashMap::from([(name.to_owned(), 0)]);
        let mut file = 0;

        let mut is_first_on_line = true;
        loop {
            is_first_on_line |= lexer.skip_space();
            if lexer.is_at_end() {
                break;
            }

            if is_first_on_line && let Some(directive) = lexer.directive() {
                if let Some(next_line) = directive.marked_line() {
                    lexer.line = next_line.wrapping_sub(1);
                    if let Some(name) = directive.marked_file() {
                        file = *file_numbers.entry(name.to_owned()).or_insert_with(|| {
                            files.push(name.to_owned());
                            files.len() as u32 - 1
                        });
                    }
                }
                directives.push(directive);
                continue;
            }

            is_first_on_line = false;
            let (start, line, column) = (lexer.at as u32, lexer.line, lexer.column());
            let kind = lexer.token();
            list.push(Token {
                kind,
                start,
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
            partners: Vec::new(),
        }
    }

    /// Pairs the brackets, which is possible only once the text is preprocessed.
    pub fn match_brackets(&mut self) -> Result<(), Error> {
        let mut partners: Vec<u32> = (0..self.len() as u32).collect();
        let mut open = Vec::new();

        for index in 0..self.len() {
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
        if let Some(index) = open.pop() {
            return Err(self.error(index, format!("unclosed `{}`", self.string(index))));
        }

        self.partners = partners;
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// The spelling of a token, with digraphs resolved. It is empty past the end.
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

    pub fn string(&self, index: usize) -> String {
        String::from_utf8_lossy(self.spelling(index)).into_owned()
    }

    /// Some tokens as text on one line.
    pub fn joined(&self, indices: impl Iterator<Item = usize>) -> String {
        let strings: Vec<String> = indices.map(|index| self.string(index)).collect();
        strings.join(" ")
    }

    pub fn is(&self, index: usize, spelling: &str) -> bool {
        self.spelling(index) == spelling.as_bytes()
    }

    /// The tokens with a spelling, in their order.
    pub fn occurrences(&self, spelling: &str) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(move |&at| self.is(at, spelling))
    }

    /// Whether the text holds some bytes anywhere, which is quicker to tell than whether a token has them.
    pub fn mentions(&self, text: &str) -> bool {
        memchr::memmem::find(&self.text, text.as_bytes()).is_some()
    }

    pub fn kind(&self, index: usize) -> Option<Kind> {
        self.list.get(index).map(|token| token.kind)
    }

    pub fn is_word(&self, index: usize) -> bool {
        self.kind(index) == Some(Kind::Word)
    }

    pub fn keyword(&self, index: usize) -> Option<Keyword> {
        keyword(self.spelling(index))
    }

    /// Whether a token is one of the keywords that statements are made of.
    #[rustfmt::skip]
    pub fn is_statement_keyword(&self, index: usize) -> bool {
        matches!(
            self.spelling(index),
            b"if" | b"else" | b"while" | b"do" | b"for" | b"switch" | b"case" | b"default"
                | b"goto" | b"return" | b"break" | b"continue"
        )
    }

    /// Whether a token is an `asm` that holds code. Any other `asm` follows a declarator, and names
    /// its symbol.
    pub fn begins_assembly(&self, index: usize) -> bool {
        let ends_statement_or_head = |previous: usize| match self.spelling(previous) {
            b";" | b"{" | b"}" | b":" | b"else" | b"do" | b"__extension__" => true,
            b")" => self.is_statement_keyword(self.partner(previous).saturating_sub(1)),
            _ => false,
        };
        self.keyword(index) == Some(Keyword::Asm)
            && index.checked_sub(1).is_none_or(ends_statement_or_head)
    }

    /// Whether a token is a string literal that directly follows another.
    pub fn continues_string(&self, index: usize) -> bool {
        let is_string = |at| self.kind(at) == Some(Kind::String);
        index > 0 && is_string(index) && is_string(index - 1)
    }

    /// Whether a token stands in the program's own file, and not in a header.
    pub fn is_in_own_file(&self, index: usize) -> bool {
        self.list[index].file == 0
    }

    /// The other bracket of a pair, or the token itself if it is no bracket.
    pub fn partner(&self, index: usize) -> usize {
        self.partners
            .get(index)
            .map_or(index, |&partner| partner as usize)
    }

    /// The token after this one, or after the group that it opens.
    pub fn after(&self, index: usize) -> usize {
        index.max(self.partner(index)) + 1
    }

    /// The first token from `at` on that is one of `ends`, passing over groups. The search also
    /// stops at the end of the group that it starts in.
    pub fn find(&self, mut at: usize, ends: &[&str]) -> usize {
        while at < self.len() && self.partner(at) >= at && !ends.iter().any(|end| self.is(at, end))
        {
            at = self.after(at);
        }
        at
    }

    /// The tokens of the declaration or the function's head that holds a token, as far as no
    /// semicolon or brace stands between them.
    pub fn declaration_around(&self, token: usize) -> Range<usize> {
        let is_boundary = |&at: &usize| matches!(self.spelling(at), b";" | b"{" | b"}");
        let start = (0..token).rfind(is_boundary).map_or(0, |at| at + 1);
        start..(token..self.len()).find(is_boundary).unwrap_or(self.len())
    }

    pub fn error(&self, index: usize, cause: impl Into<String>) -> Error {
        let token = self.list.get(index).or(self.list.last());
        Error {
            file: self.files[token.map_or(0, |token| token.file as usize)].clone(),
            line: token.map_or(1, |token| token.line),
            cause: cause.into(),
            is_past_limit: false,
        }
    }

    pub fn limit_error(&self, index: usize, cause: String) -> Error {
        Error {
            is_past_limit: true,
            ..self.error(index, cause)
        }
    }

    /// The error for a token that the grammar does not allow, with its neighbours on the line.
    pub fn unexpected(&self, index: usize) -> Error {
        let index = index.min(self.len().saturating_sub(1));
        let shortened = |at: usize| self.string(at).chars().take(40).collect::<String>();

        let neighbours: Vec<String> = (index.saturating_sub(8)..(index + 5).min(self.len()))
            .filter(|&at| self.list[at].line == self.list[index].line)
            .map(shortened)
            .collect();
        let cause = format!(
            "cannot instrument `{}` in `{}`",
            shortened(index),
            neighbours.join(" ")
        );
        self.error(index, cause)
    }
}
