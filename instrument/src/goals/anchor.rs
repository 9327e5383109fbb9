//! Anchors: what a goal looks like apart from its position, by which it is found again after the
//! program has been edited.

use std::ops::Range;

use super::goal::Goal;
use crate::syntax::Lexer;

/// The most tokens that make up a construct's head.
const MOST_HEAD_TOKENS: usize = 48;
/// The number of tokens after the head that tell equal heads apart.
const CONTEXT_TOKENS: usize = 16;
/// The number of hexadecimal digits in the stored form of an anchor.
const DIGITS: usize = 16;

/// Short hashes of a goal's surroundings, in which layout and comments have no part. Batches store
/// them, so the way in which they are computed must not change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Anchor {
    /// Of the name of the goal's function.
    pub function: u16,
    /// Of the goal's kind.
    pub kind: u16,
    /// Of the head of its construct, such as `if (x < 0)` or `case 3`.
    pub head: u16,
    /// Of the tokens that follow the head.
    pub context: u16,
}

impl Anchor {
    /// Returns the anchor of each goal of the program with this text.
    pub fn of_goals<'g>(source: &[u8], goals: impl IntoIterator<Item = &'g Goal>) -> Vec<Anchor> {
        let tokens = tokens(source);
        let anchor = |goal| Anchor::of_goal(goal, source, &tokens);
        goals.into_iter().map(anchor).collect()
    }

    fn of_goal(goal: &Goal, source: &[u8], tokens: &[AnchorToken]) -> Anchor {
        let function = hash([goal.function.as_bytes()]);
        let kind = hash([goal.kind.to_string().as_bytes()]);

        // The text of a header is not at hand, so the goal's place in it has to do.
        if goal.position.file.is_some() {
            let place = hash([goal.id.as_bytes()]);
            return Anchor {
                function,
                kind,
                head: place,
                context: place,
            };
        }

        let place = (goal.position.line, goal.position.column);
        let first = tokens.partition_point(|token| token.place < place);
        let spellings = || {
            tokens[first..]
                .iter()
                .map(|token| &source[token.bytes.clone()])
        };
        let head_length = head_length(spellings());

        Anchor {
            function,
            kind,
            head: hash(spellings().take(head_length)),
            context: hash(spellings().skip(head_length).take(CONTEXT_TOKENS)),
        }
    }

    /// Returns some anchors as one text.
    pub fn packed(anchors: &[Anchor]) -> String {
        let digits = |anchor: &Anchor| {
            let Anchor {
                function,
                kind,
                head,
                context,
            } = anchor;
            format!("{function:04x}{kind:04x}{head:04x}{context:04x}")
        };
        anchors.iter().map(digits).collect()
    }

    /// Reads what [`Anchor::packed`] wrote.
    pub fn unpacked(text: &str) -> Option<Vec<Anchor>> {
        let anchor = |digits: &[u8]| {
            let bits = u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?;
            Some(Anchor {
                function: (bits >> 48) as u16,
                kind: (bits >> 32) as u16,
                head: (bits >> 16) as u16,
                context: bits as u16,
            })
        };
        text.as_bytes().chunks(DIGITS).map(anchor).collect()
    }
}

/// A token of the text as the user wrote it.
struct AnchorToken {
    /// The physical line and the column.
    place: (u32, u32),
    bytes: Range<usize>,
}

fn tokens(source: &[u8]) -> Vec<AnchorToken> {
    let mut lexer = Lexer::new(source);
    let mut tokens = Vec::new();

    loop {
        lexer.skip_space();
        if lexer.is_at_end() {
            return tokens;
        }

        let (start, place) = (lexer.at, (lexer.line, lexer.column()));
        lexer.token();
        let bytes = start..lexer.at.min(source.len());
        tokens.push(AnchorToken { place, bytes });
    }
}

/// Counts the tokens up to the end of the first pair of parentheses, or of the label, operand or
/// statement if that comes sooner.
fn head_length<'a>(spellings: impl Iterator<Item = &'a [u8]>) -> usize {
    let mut depth = 0;

    for (nth, spelling) in spellings.take(MOST_HEAD_TOKENS).enumerate() {
        match (spelling, depth) {
            (b")" | b";" | b":" | b"{" | b"}", 0) => return nth,
            (b")", 1) => return nth + 1,
            (b")", _) => depth -= 1,
            (b"(", _) => depth += 1,
            _ => {}
        }
    }
    MOST_HEAD_TOKENS
}

/// FNV-1a of some words, folded to 16 bits. Unlike the standard library's hash, it is fixed for good.
fn hash<'a>(words: impl IntoIterator<Item = &'a [u8]>) -> u16 {
    let mut state: u32 = 0x811c_9dc5;
    for word in words {
        for &byte in word.iter().chain(b" ") {
            state = (state ^ u32::from(byte)).wrapping_mul(0x0100_0193);
        }
    }
    (state >> 16) as u16 ^ state as u16
}
