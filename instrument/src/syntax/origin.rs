//! Maps tokens back through preprocessing and formatting to the user's own text.

use std::collections::HashMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::lexer::Kind;
use super::tokens::Tokens;

/// A place in the user's own text. Lines and columns count from 1, columns in bytes.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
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
}

/// Line and column in the user's file, for each token of a derived text.
pub(crate) struct Origin(Vec<(u32, u32)>);

impl Origin {
    /// The text is the user's own.
    pub fn identity(tokens: &Tokens) -> Origin {
        Origin(
            tokens
                .list
                .iter()
                .map(|token| (token.line, token.column))
                .collect(),
        )
    }

    /// A formatter keeps the order of tokens, but may split a string literal.
    pub fn formatted(formatted: &Tokens, original: &Tokens) -> Origin {
        let continues_string = |tokens: &Tokens, index: usize| {
            let string = |index| tokens.kind(index) == Some(Kind::String);
            index > 0 && string(index) && string(index - 1)
        };

        let mut starts = (0..original.list.len()).filter(|&at| !continues_string(original, at));
        let mut place = (1, 1);
        let places = (0..formatted.list.len()).map(|index| {
            if !continues_string(formatted, index)
                && let Some(at) = starts.next()
            {
                place = (original.list[at].line, original.list[at].column);
            }
            place
        });
        Origin(places.collect())
    }

    /// The preprocessor keeps lines, so tokens are matched within each line. What a macro
    /// produced is placed at the macro's name.
    pub fn preprocessed(&self, output: &Tokens, input: &Tokens) -> Origin {
        let mut places = Origin::identity(output).0;

        let mut start = 0;
        for line in output
            .list
            .chunk_by(|a, b| (a.file, a.line) == (b.file, b.line))
        {
            let range = start..start + line.len();
            start = range.end;
            let written = input
                .list
                .partition_point(|token| token.line < line[0].line)
                ..input
                    .list
                    .partition_point(|token| token.line <= line[0].line);

            if line[0].file == 0 && !written.is_empty() {
                align(output, range, input, written, |to, from| {
                    places[to] = self.0[from]
                });
            }
        }
        Origin(places)
    }

    pub fn position(&self, tokens: &Tokens, index: usize) -> Position {
        let file = tokens.list[index].file as usize;
        let (line, column) = self.0[index];
        Position {
            file: (file != 0).then(|| tokens.files[file].clone()),
            line,
            column,
        }
    }
}

/// Calls `pair` with each token that the preprocessor `made` of a line, and the `written` token that
/// it comes from.
fn align(
    output: &Tokens,
    mut made: Range<usize>,
    input: &Tokens,
    mut written: Range<usize>,
    mut pair: impl FnMut(usize, usize),
) {
    let last_written = written.end - 1;
    let same = |to, from| output.spelling(to) == input.spelling(from);

    // The start and the end of the line are often untouched.
    while !made.is_empty() && !written.is_empty() && same(made.start, written.start) {
        pair(made.start, written.start);
        (made.start, written.start) = (made.start + 1, written.start + 1);
    }
    while !made.is_empty() && written.len() > 1 && same(made.end - 1, written.end - 1) {
        (made.end, written.end) = (made.end - 1, written.end - 1);
        pair(made.end, written.end);
    }

    // In between, a token that is as frequent on both sides is taken for a macro's argument.
    let macro_name = written.start.min(last_written);
    let mut by_spelling: HashMap<&[u8], (Vec<usize>, Vec<usize>)> = HashMap::new();
    for index in made {
        by_spelling
            .entry(output.spelling(index))
            .or_default()
            .0
            .push(index);
    }
    for index in written {
        by_spelling
            .entry(input.spelling(index))
            .or_default()
            .1
            .push(index);
    }

    for (made, written) in by_spelling.values() {
        for (nth, &to) in made.iter().enumerate() {
            pair(
                to,
                if made.len() == written.len() {
                    written[nth]
                } else {
                    macro_name
                },
            );
        }
    }
}
