//! One mutant, and how it reads as ordinary C.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::syntax::{Edits, Position, Program};

/// How many tokens a diff shows at most on each side of a change.
const CONTEXT_TOKENS: usize = 12;

/// The kind of fault that a mutant has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Operator {
    Relational,
    Arithmetic,
    Logical,
    NegatedCondition,
    Constant,
    DeletedStatement,
}

impl fmt::Display for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One small fault in a program.
#[derive(Debug, Clone)]
pub struct Mutant {
    /// Its number among all mutants of the program, from 1.
    pub id: u32,
    /// The slot that shows that it was reached, and the number that switches it on.
    pub slot: u32,
    pub operator: Operator,
    pub function: String,
    pub position: Position,
    pub(super) changes: TokenChanges,
}

/// What makes a mutant in ordinary C: the text in the place of each of some tokens.
pub(super) type TokenChanges = BTreeMap<usize, String>;

impl Program {
    /// The program with one mutant, as ordinary C.
    pub fn with_mutant(&self, mutant: &Mutant) -> Vec<u8> {
        let mut edits = Edits::new(&self.tokens);
        for (&token, text) in &mutant.changes {
            edits.replace(token, text);
        }
        edits.apply("")
    }

    /// The code around a mutant on one line, before and after the change.
    pub fn diff(&self, mutant: &Mutant) -> [String; 2] {
        let list = &self.tokens.list;
        let (Some(&first), Some(&last)) =
            (mutant.changes.keys().min(), mutant.changes.keys().max())
        else {
            return Default::default();
        };

        let start = (first.saturating_sub(CONTEXT_TOKENS)..first)
            .find(|&at| list[at].line == list[first].line)
            .unwrap_or(first);
        let end = (last..list.len().min(last + CONTEXT_TOKENS))
            .rfind(|&at| list[at].line == list[last].line)
            .unwrap_or(last);

        [
            self.excerpt(start..=end, &TokenChanges::new()),
            self.excerpt(start..=end, &mutant.changes),
        ]
    }

    /// Some tokens after changes, with one space wherever the program has white space.
    fn excerpt(&self, tokens: RangeInclusive<usize>, changes: &TokenChanges) -> String {
        let list = &self.tokens.list;
        let start = *tokens.start();

        let mut excerpt = String::new();
        for at in tokens {
            let changed = changes.get(&at).cloned();
            let text = changed.unwrap_or_else(|| self.tokens.string(at));

            let follows_space = at > start && list[at - 1].end < list[at].start;
            if follows_space && !text.is_empty() {
                excerpt.push(' ');
            }
            excerpt += &text;
        }
        excerpt.trim().to_owned()
    }
}
