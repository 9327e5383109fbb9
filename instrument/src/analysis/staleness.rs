//! Tells whether a stored `.i` file is what its `.c` file gives, with any machine's system headers.
//!
//! gcc's line markers say which tokens come from system headers and from their macros. The other
//! tokens are the program's own, and the stored text must have them, item by item. Where a system
//! macro was expanded, it may have any expansion with the same arguments.

use std::collections::HashSet;

use crate::syntax::{Kind, Tokens};

/// The word that stands for a value which depends on where and when the preprocessor runs.
const ANY_VALUE: &str = "__suitecov_any_value";
const CHANGING_MACROS: [&str; 6] = [
    "__LINE__",
    "__FILE__",
    "__BASE_FILE__",
    "__DATE__",
    "__TIME__",
    "__VERSION__",
];

/// The first place where a `.c` file and its stored `.i` file part.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Staleness {
    /// The stored text lacks what the `.c` file, or a header of its own, has on this line.
    Changed { file: String, line: u32 },
    /// The `.c` file lacks the item that starts with these words in the stored text.
    Removed { words: String },
}

/// The lines to put before a `.c` file whose preprocessed text is for [`staleness`].
pub fn staleness_prelude() -> String {
    let define = |name| format!("#undef {name}\n#define {name} {ANY_VALUE}\n");
    CHANGING_MACROS.map(define).concat()
}

/// Compares gcc's `fresh` output for a `.c` file, line markers included, with a `stored` text.
/// `written` is the text of the `.c` file and of its own headers.
pub fn staleness(written: &[u8], fresh: Vec<u8>, stored: Vec<u8>) -> Option<Staleness> {
    let (fresh, stored) = (Tokens::new(fresh, ""), Tokens::new(stored, ""));
    let (mut own, from_headers): (Vec<SourcePiece>, Vec<SourcePiece>) = pieces(&fresh)
        .into_iter()
        .partition(|piece| piece.origin != TokenOrigin::SystemHeader);
    mark_numbers_of_compiler(&mut own, written);
    let matcher = Matcher {
        library: called_names(&from_headers),
    };

    let stored_pieces = pieces(&stored);
    let stored_items = items(&stored_pieces);
    let mut unmatched = Vec::new();
    let mut next = 0;

    for item in items(&own) {
        let matched = match matcher.find(item, &stored_items[next..]) {
            Ok(offset) => {
                unmatched.extend(&stored_items[next..next + offset]);
                next += offset + 1;
                continue;
            }
            Err(matched) => matched,
        };

        // An item that has only moved changes nothing.
        let Ok(index) = matcher.find(item, &unmatched) else {
            let token = fresh.list[item[matched.min(item.len() - 1)].token];
            let (file, line) = (fresh.files[token.file as usize].clone(), token.line);
            return Some(Staleness::Changed { file, line });
        };
        unmatched.remove(index);
    }
    unmatched.extend(&stored_items[next..]);

    let has_headers = !from_headers.is_empty() || includes_system_header(&fresh);
    let is_removed = |item: &&[SourcePiece]| !has_headers || is_external_definition(item);
    let removed = unmatched.into_iter().find(is_removed)?;
    let words = stored.joined(removed.iter().take(8).map(|piece| piece.token));
    Some(Staleness::Removed { words })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum TokenOrigin {
    Own,
    SystemMacro,
    SystemHeader,
}

/// A token that takes part in the comparison.
#[derive(Clone, Copy)]
struct SourcePiece<'a> {
    spelling: &'a [u8],
    is_punctuation: bool,
    origin: TokenOrigin,
    /// Its index among the tokens of its text.
    token: usize,
}

impl SourcePiece<'_> {
    fn is(&self, spelling: &str) -> bool {
        self.spelling == spelling.as_bytes()
    }

    fn opens(&self) -> bool {
        matches!(self.spelling, b"(" | b"[" | b"{")
    }

    fn closes(&self) -> bool {
        matches!(self.spelling, b")" | b"]" | b"}")
    }
}

/// gcc does not mark the values of its own macros, such as the one behind `INT_MAX`. They are the
/// numbers that the program has not `written` itself.
fn mark_numbers_of_compiler(own: &mut [SourcePiece], written: &[u8]) {
    let is_in_number = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'.';
    let words: HashSet<&[u8]> = written.split(|byte| !is_in_number(byte)).collect();

    for piece in own {
        let is_number = piece.spelling.first().is_some_and(u8::is_ascii_digit);
        let mut parts = piece.spelling.split(|byte| !is_in_number(byte));
        // A program may write the largest `int` and use its macro too.
        if is_number && (piece.is("0x7fffffff") || !parts.all(|part| words.contains(part))) {
            piece.origin = TokenOrigin::SystemMacro;
        }
    }
}

fn includes_system_header(tokens: &Tokens) -> bool {
    // gcc includes this header by itself.
    let markers = tokens.directives.iter();
    markers
        .filter(|marker| marker.words.iter().skip(2).eq(["1", "3"]))
        .filter_map(|marker| marker.marked_file())
        .any(|file| !file.ends_with("stdc-predef.h"))
}

/// The tokens of a text with their origins. Attributes are left out, as headers define them away.
fn pieces(tokens: &Tokens) -> Vec<SourcePiece<'_>> {
    let markers = tokens.directives.iter();
    let mut markers = markers.filter(|line| line.is_marker()).peekable();
    let mut system_headers = HashSet::new();
    let mut origin = TokenOrigin::Own;

    let mut all = Vec::with_capacity(tokens.len());
    for (index, token) in tokens.list.iter().enumerate() {
        while let Some(marker) = markers.next_if(|next| next.bytes.start < token.start as usize) {
            // The flag 1 means that a file begins, and 3 that the text is a system header's.
            let has_flag = |flag: &str| marker.words.iter().skip(2).any(|word| word == flag);
            if has_flag("1") && has_flag("3") {
                system_headers.insert(marker.marked_file());
            }
            origin = match has_flag("3") {
                _ if system_headers.contains(&marker.marked_file()) => TokenOrigin::SystemHeader,
                true => TokenOrigin::SystemMacro,
                false => TokenOrigin::Own,
            };
        }

        let spelling = tokens.spelling(index);
        let is_any_value = origin == TokenOrigin::Own && spelling.ends_with(ANY_VALUE.as_bytes());
        all.push(SourcePiece {
            spelling,
            is_punctuation: token.kind == Kind::Punctuation,
            origin: if is_any_value {
                TokenOrigin::SystemMacro
            } else {
                origin
            },
            token: index,
        });
    }
    without_attributes(&all)
}

fn without_attributes<'a>(all: &[SourcePiece<'a>]) -> Vec<SourcePiece<'a>> {
    let mut kept = Vec::with_capacity(all.len());
    let mut at = 0;
    while let Some(piece) = all.get(at) {
        at += 1;
        if piece.is("__attribute__") {
            at = after_unit(all, at);
        } else if !piece.is("__extension__") {
            kept.push(*piece);
        }
    }
    kept
}

/// The index after a token, or after the whole group if the token opens one.
fn after_unit(pieces: &[SourcePiece], start: usize) -> usize {
    let mut depth = 0;
    for (at, piece) in pieces.iter().enumerate().skip(start) {
        depth += i32::from(piece.opens()) - i32::from(piece.closes());
        if depth <= 0 {
            return at + 1;
        }
    }
    pieces.len()
}

/// Splits a text into its declarations and function definitions.
fn items<'p, 'a>(pieces: &'p [SourcePiece<'a>]) -> Vec<&'p [SourcePiece<'a>]> {
    let mut items = Vec::new();
    let (mut start, mut at) = (0, 0);

    while let Some(piece) = pieces.get(at) {
        let is_body = piece.is("{") && (at == start || pieces[at - 1].is(")"));
        at = after_unit(pieces, at);
        if is_body || piece.is(";") || at == pieces.len() {
            items.push(&pieces[start..at]);
            start = at;
        }
    }
    items.retain(|item| !item[0].is(";"));
    items
}

/// Whether an item defines a function or a variable for the linker, as no system header does.
fn is_external_definition(item: &[SourcePiece]) -> bool {
    let mut head = item
        .iter()
        .take_while(|piece| !piece.is("{") && !piece.is("="));
    let is_local = |piece: &SourcePiece| {
        matches!(
            piece.spelling,
            b"static" | b"extern" | b"typedef" | b"inline" | b"__inline" | b"__inline__"
        )
    };

    let first_mark = item.iter().find(|piece| piece.is("{") || piece.is("="));
    let has_initialiser = first_mark.is_some_and(|piece| piece.is("="));
    let has_body = item.last().is_some_and(|piece| piece.is("}")) && !item[0].is("{");
    (has_initialiser || has_body) && !head.any(is_local)
}

/// The words that stand before a parenthesis.
fn called_names<'a>(pieces: &[SourcePiece<'a>]) -> HashSet<&'a [u8]> {
    let calls = pieces
        .windows(2)
        .filter(|pair| !pair[0].is_punctuation && pair[1].is("("));
    let names = calls.map(|pair| pair[0].spelling);
    let is_keyword = |name: &[u8]| {
        matches!(
            name,
            b"if" | b"while" | b"for" | b"switch" | b"return" | b"sizeof" | b"void" | b"int"
        )
    };
    names.filter(|name| !is_keyword(name)).collect()
}

struct Matcher<'a> {
    /// The functions of the system headers. Another machine may have a macro in place of each.
    library: HashSet<&'a [u8]>,
}

impl Matcher<'_> {
    /// Finds the first of the `stored` items that matches. If none does, the error is the number
    /// of tokens that the most similar one has in common with the item.
    fn find(&self, item: &[SourcePiece], stored: &[&[SourcePiece]]) -> Result<usize, usize> {
        let mut most_matched = 0;
        for (index, candidate) in stored.iter().enumerate() {
            match self.compare(item, candidate) {
                Ok(()) => return Ok(index),
                Err(matched) => most_matched = most_matched.max(matched),
            }
        }
        Err(most_matched)
    }

    /// Compares two items. The error is the number of tokens of `own` that could be matched.
    fn compare(&self, own: &[SourcePiece], stored: &[SourcePiece]) -> Result<(), usize> {
        let mut pending = vec![(0, 0)];
        let mut seen = HashSet::new();
        let mut most_matched = 0;

        while let Some((mut here, mut there)) = pending.pop() {
            while let (Some(piece), Some(other)) = (own.get(here), stored.get(there))
                && piece.origin == TokenOrigin::Own
                && piece.spelling == other.spelling
            {
                (here, there) = (here + 1, there + 1);
            }
            if (here, there) == (own.len(), stored.len()) {
                return Ok(());
            }
            most_matched = most_matched.max(here);

            let length = self.expansion_length(&own[here..], &stored[there..]);
            if length > 0 && seen.insert((here, there)) {
                let lengths = self.other_expansions(&own[here..here + length], &stored[there..]);
                pending.extend(
                    lengths
                        .into_iter()
                        .map(|other| (here + length, there + other)),
                );
            }
        }
        Err(most_matched)
    }

    /// The number of tokens at the start of `own` that other headers may have made into others.
    fn expansion_length(&self, own: &[SourcePiece], stored: &[SourcePiece]) -> usize {
        let mut length = 0;
        while own
            .get(length)
            .is_some_and(|piece| piece.origin == TokenOrigin::SystemMacro)
        {
            length = after_unit(own, length);
        }

        let looks_expanded =
            |piece: &SourcePiece| piece.is("(") || piece.spelling.starts_with(b"_");
        match own {
            [name, next, ..] if length == 0 && next.is("(") => {
                let may_be_macro = self.library.contains(name.spelling);
                if may_be_macro && stored.first().is_some_and(looks_expanded) {
                    after_unit(own, 1)
                } else {
                    0
                }
            }
            // A macro that only renames a function may take the arguments on another machine.
            _ if length == 1 && own.get(1).is_some_and(|next| next.is("(")) => after_unit(own, 1),
            _ => length,
        }
    }

    /// The lengths of the starts of `stored` that could be an `expansion` by other headers.
    fn other_expansions(&self, expansion: &[SourcePiece], stored: &[SourcePiece]) -> Vec<usize> {
        let mut operators = Vec::new();
        let mut at = 0;
        while let Some(piece) = expansion.get(at) {
            operators.push(piece.spelling);
            at = after_unit(expansion, at);
        }

        let mut lengths = vec![0];
        let mut length = 0;
        while let Some(piece) = stored.get(length) {
            let is_sign = length == 0 && piece.is("-");
            let is_operator = piece.is_punctuation && !piece.opens() && !is_sign;
            if is_operator && !operators.contains(&piece.spelling) {
                break;
            }
            length = after_unit(stored, length);
            lengths.push(length);
        }

        lengths.retain(|&length| self.has_arguments_of(expansion, &stored[..length]));
        lengths
    }

    /// Whether `other` has the program's own tokens of an `expansion`. They may come in any order,
    /// and any number of times.
    fn has_arguments_of(&self, expansion: &[SourcePiece], other: &[SourcePiece]) -> bool {
        let has = |run: &[SourcePiece]| {
            let is_equal = |(one, two): (&SourcePiece, &SourcePiece)| one.spelling == two.spelling;
            other
                .windows(run.len())
                .any(|window| window.iter().zip(run).all(is_equal))
        };
        let is_library = |piece: &SourcePiece| self.library.contains(piece.spelling);

        let mut start = 0;
        expansion
            .chunk_by(|one, two| one.origin == two.origin)
            .all(|run| {
                let (first, end) = (start, start + run.len());
                start = end;

                let is_enclosed = first > 0
                    && expansion[first - 1].is("(")
                    && expansion.get(end).is_some_and(|piece| piece.is(")"));
                if run[0].origin != TokenOrigin::Own {
                    true
                } else if run.iter().any(is_library) || run[0].is("(") && first == 1 {
                    let mut operands = run.iter().filter(|piece| !piece.is_punctuation);
                    operands.all(|piece| is_library(piece) || has(std::slice::from_ref(piece)))
                } else if is_enclosed {
                    has(&expansion[first - 1..=end])
                } else {
                    has(run)
                }
            })
    }
}
