//! Maps tokens back through preprocessing and formatting to the user's own text.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tokens::Tokens;

/// A place in the user's own text. Lines and columns count from 1, columns in bytes.
#[derive(
    Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, JsonSchema, Deserialize,
)]
pub struct Position {
    /// The header that holds the place; `None` for the program's own file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    pub line: u32,
    pub column: u32,
}

impl Position {
    /// `file:line:column`, where `program` names the program's own file.
    pub fn in_program(&self, program: &str) -> String {
        let file = self.file.as_deref().unwrap_or(program);
        format!("{file}:{}:{}", self.line, self.column)
    }

    /// The path of the file that holds the place, given the path of the program's own.
    #[doc(hidden)]
    pub fn file_beside(&self, program: &Path) -> String {
        let path = match self.file.as_deref().map(Path::new) {
            Some(header) => &program.with_file_name(header.strip_prefix(".").unwrap_or(header)),
            None => program,
        };
        path.display().to_string()
    }
}

/// A line and column of the user's file.
#[derive(Clone, Copy)]
struct TextPlace {
    line: u32,
    column: u32,
}

impl TextPlace {
    fn of(tokens: &Tokens, index: usize) -> TextPlace {
        let token = &tokens.list[index];
        TextPlace {
            line: token.line,
            column: token.column,
        }
    }
}

/// The place in the user's file of each token of a text that is derived from it.
#[derive(Clone)]
pub(crate) struct Origin(Vec<TextPlace>);

impl Origin {
    /// The origin of the user's own text.
    pub fn identity(tokens: &Tokens) -> Origin {
        Origin(
            (0..tokens.len())
                .map(|at| TextPlace::of(tokens, at))
                .collect(),
        )
    }

    /// The origin of a formatted copy. A formatter keeps the order of tokens, but may split a
    /// string literal, so adjacent literals count as one.
    pub fn formatted(formatted: &Tokens, original: &Tokens) -> Origin {
        let mut originals = (0..original.len()).filter(|&at| !original.continues_string(at));

        let mut places = Vec::with_capacity(formatted.len());
        let mut place = TextPlace { line: 1, column: 1 };
        for index in 0..formatted.len() {
            if !formatted.continues_string(index)
                && let Some(at) = originals.next()
            {
                place = TextPlace::of(original, at);
            }
            places.push(place);
        }
        Origin(places)
    }

    /// The origin of the preprocessor's `output`, given that `self` is the origin of its `input`.
    ///
    /// The preprocessor keeps lines, so tokens are matched within each line. What a macro produced
    /// is placed at the macro's name.
    pub fn preprocessed(&self, output: &Tokens, input: &Tokens) -> Origin {
        let mut places = Origin::identity(output).0;
        let lines = (output.list).chunk_by(|a, b| (a.file, a.line) == (b.file, b.line));

        let mut start = 0;
        for line in lines {
            let produced = start..start + line.len();
            start = produced.end;
            if !output.is_in_own_file(produced.start) {
                continue;
            }

            let written = tokens_on_line(input, line[0].line);
            if !written.is_empty() {
                let pair = |to: usize, from: usize| places[to] = self.0[from];
                align(output, produced, input, written, pair);
            }
        }
        Origin(places)
    }

    pub fn position(&self, tokens: &Tokens, index: usize) -> Position {
        let file = tokens.list[index].file as usize;
        let TextPlace { line, column } = self.0[index];
        Position {
            file: (file != 0).then(|| tokens.files[file].clone()),
            line,
            column,
        }
    }
}

fn tokens_on_line(tokens: &Tokens, line: u32) -> Range<usize> {
    let start = tokens.list.partition_point(|token| token.line < line);
    let end = tokens.list.partition_point(|token| token.line <= line);
    start..end
}

/// The tokens of one spelling on a line, after and before preprocessing.
#[derive(Default)]
struct Occurrences {
    produced: Vec<usize>,
    written: Vec<usize>,
}

/// Calls `pair` with each token that the preprocessor `produced` for a line, and the `written`
/// token that it comes from.
fn align(
    output: &Tokens,
    mut produced: Range<usize>,
    input: &Tokens,
    mut written: Range<usize>,
    mut pair: impl FnMut(usize, usize),
) {
    let last_written = written.end - 1;
    let same = |to, from| output.spelling(to) == input.spelling(from);

    // The start and the end of the line are often untouched.
    while !produced.is_empty() && !written.is_empty() && same(produced.start, written.start) {
        pair(produced.start, written.start);
        produced.start += 1;
        written.start += 1;
    }
    while !produced.is_empty() && written.len() > 1 && same(produced.end - 1, written.end - 1) {
        produced.end -= 1;
        written.end -= 1;
        pair(produced.end, written.end);
    }
    let macro_name = written.start.min(last_written);

    let mut by_spelling: HashMap<&[u8], Occurrences> = HashMap::new();
    for at in produced {
        let occurrences = by_spelling.entry(output.spelling(at)).or_default();
        occurrences.produced.push(at);
    }
    for at in written {
        let occurrences = by_spelling.entry(input.spelling(at)).or_default();
        occurrences.written.push(at);
    }

    // In between, a token that is as frequent on both sides is taken for a macro's argument.
    for Occurrences { produced, written } in by_spelling.values() {
        let is_argument = produced.len() == written.len();
        for (nth, &to) in produced.iter().enumerate() {
            let from = if is_argument {
                written[nth]
            } else {
                macro_name
            };
            pair(to, from);
        }
    }
}
