//! Changes to a text that leave every line where it was.

use crate::lex::Tokens;

/// Insertions at the same place come out in the order in which they were made, so a walk that
/// opens before a construct's parts and closes after them nests correctly.
pub(crate) struct Edits<'a> {
    tokens: &'a Tokens,
    /// Start, end, whether it belongs to the token that follows, and text.
    list: Vec<(u32, u32, bool, String)>,
}

impl<'a> Edits<'a> {
    pub fn new(tokens: &'a Tokens) -> Self {
        Edits {
            tokens,
            list: Vec::new(),
        }
    }

    pub fn before(&mut self, token: usize, text: impl Into<String>) {
        let at = self.tokens.list[token].start;
        self.list.push((at, at, true, text.into()));
    }

    pub fn after(&mut self, token: usize, text: impl Into<String>) {
        let at = self.tokens.list[token].end;
        self.list.push((at, at, false, text.into()));
    }

    /// Inserts before a statement, and before any `#pragma` that belongs to it.
    pub fn ahead_of(&mut self, token: usize, text: impl Into<String>) {
        self.after(token - 1, text);
    }

    /// Takes back the changes that `work` makes to the edits of `owner`.
    pub fn undo<T>(owner: &mut T, edits: fn(&mut T) -> &mut Self, work: impl FnOnce(&mut T)) {
        let length = edits(owner).list.len();
        work(owner);
        edits(owner).list.truncate(length);
    }

    pub fn replace(&mut self, token: usize, text: impl Into<String>) {
        let token = self.tokens.list[token];
        self.list.push((token.start, token.end, true, text.into()));
    }

    pub fn apply(mut self, prelude: &str) -> Vec<u8> {
        self.list
            .sort_by_key(|&(start, end, opens, _)| (start, end, opens));
        let text = &self.tokens.text;
        let mut out = prelude.as_bytes().to_vec();
        let mut copied = 0;
        for (start, end, _, insertion) in &self.list {
            out.extend(&text[copied..*start as usize]);
            out.push(b' ');
            out.extend(insertion.as_bytes());
            out.push(b' ');
            copied = *end as usize;
        }
        out.extend(&text[copied..]);
        out.push(b'\n');
        out
    }
}
