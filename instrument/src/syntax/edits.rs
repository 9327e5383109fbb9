//! Changes to a text that leave every line where it was.

use std::ops::Range;

use super::lexer::Directive;
use super::tokens::{Token, Tokens};
use super::tree::Span;

/// Which token an insertion belongs to, where two tokens touch.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum EditSide {
    PreviousToken,
    NextToken,
}

/// Text in place of the bytes from `start` to `end`.
struct Edit {
    start: u32,
    end: u32,
    side: EditSide,
    text: String,
}

/// A list of changes to the text of some tokens.
///
/// Insertions at the same place come out in the order in which they were made, so a walk that
/// opens before a construct's parts and closes after them nests correctly.
pub(crate) struct Edits<'a> {
    tokens: &'a Tokens,
    list: Vec<Edit>,
}

/// Whether a pragma is one that clang takes only as the first thing in a block.
fn must_open_block(directive: &Directive) -> bool {
    let words: Vec<&str> = directive.words.iter().map(String::as_str).collect();
    directive.name == "pragma"
        && matches!(
            words[..],
            ["STDC" | "float_control", ..] | ["clang", "fp", ..]
        )
}

impl<'a> Edits<'a> {
    pub fn new(tokens: &'a Tokens) -> Self {
        Edits {
            tokens,
            list: Vec::new(),
        }
    }

    fn push(&mut self, start: u32, end: u32, side: EditSide, text: impl Into<String>) {
        let text = text.into();
        if start < end || !text.is_empty() {
            self.list.push(Edit {
                start,
                end,
                side,
                text,
            });
        }
    }

    pub fn before(&mut self, token: usize, text: impl Into<String>) {
        let at = self.tokens.list[token].start;
        self.push(at, at, EditSide::NextToken, text);
    }

    pub fn after(&mut self, token: usize, text: impl Into<String>) {
        let at = self.tokens.list[token].end;
        self.push(at, at, EditSide::PreviousToken, text);
    }

    /// Inserts before a statement, and before any `#pragma` that belongs to it.
    pub fn before_statement(&mut self, token: usize, text: impl Into<String>) {
        let Tokens {
            list, directives, ..
        } = self.tokens;
        let gap = list[token - 1].end as usize..list[token].start as usize;
        let first = directives.partition_point(|directive| directive.bytes.start < gap.start);
        let mut between = directives[first..]
            .iter()
            .take_while(|directive| directive.bytes.start < gap.end);

        if between.any(must_open_block) {
            self.before(token, text);
        } else {
            self.after(token - 1, text);
        }
    }

    pub fn replace(&mut self, token: usize, text: impl Into<String>) {
        let token = self.tokens.list[token];
        self.push(token.start, token.end, EditSide::NextToken, text);
    }

    /// The number of changes so far.
    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// Takes back all changes but the first `length`.
    pub fn truncate(&mut self, length: usize) {
        self.list.truncate(length);
    }

    fn sort(&mut self) {
        self.list
            .sort_by_key(|edit| (edit.start, edit.end, edit.side));
    }

    /// Where some spans will be in the changed text. They must be in order and apart, and their first
    /// and last tokens must not be replaced.
    pub fn places(
        &mut self,
        prelude: &str,
        spans: impl Iterator<Item = Span>,
    ) -> Vec<Range<usize>> {
        self.sort();
        let mut edits = self.list.iter().peekable();
        let (mut added, mut removed) = (prelude.len(), 0);

        let mut place_of = |token: usize| {
            let Token { start, end, .. } = self.tokens.list[token];
            while let Some(edit) = edits.next_if(|edit| edit.end <= start) {
                // Each change has a space on either side.
                added += edit.text.len() + 2;
                removed += (edit.end - edit.start) as usize;
            }
            start as usize + added - removed..end as usize + added - removed
        };
        spans
            .map(|span| place_of(span.first).start..place_of(span.last).end)
            .collect()
    }

    /// The changed text, after a prelude.
    pub fn apply(mut self, prelude: &str) -> Vec<u8> {
        self.sort();
        let text = &self.tokens.text;

        let (mut out, mut copied) = (prelude.as_bytes().to_vec(), 0);
        for edit in &self.list {
            out.extend(&text[copied..edit.start as usize]);
            out.push(b' ');
            out.extend(edit.text.as_bytes());
            out.push(b' ');
            copied = edit.end as usize;
        }

        out.extend(&text[copied..]);
        out.push(b'\n');
        out
    }
}
