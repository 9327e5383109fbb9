//! The top level of a program: typedef names, declarations and the extent of each function.
//!
//! Only function bodies hold goals, so the parser is spared everything else, headers included.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::lex::Tokens;
use crate::mask::{Word, classify};

/// A name declared outside any function.
#[derive(Debug, Clone)]
pub struct Declaration {
    pub is_function: bool,
    /// For a function, the type that it returns, with typedef names resolved where that is simple.
    pub type_words: Vec<String>,
    pub(crate) token: usize,
}

pub(crate) struct Definition {
    pub name: usize,
    /// Index of the opening brace.
    pub body: usize,
    pub parameters: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Outline {
    /// Each typedef name, with the words of its type.
    pub typedefs: HashMap<Vec<u8>, Vec<String>>,
    /// The names within the braces of any `enum`, whatever its scope.
    pub enumerators: HashSet<Vec<u8>>,
    pub definitions: Vec<Definition>,
    pub declarations: HashMap<String, Declaration>,
}

struct Scanner<'a> {
    tokens: &'a Tokens,
    partners: &'a [u32],
    outline: Outline,
}

impl Outline {
    pub fn new(tokens: &Tokens, partners: &[u32]) -> Result<Outline, crate::Error> {
        let mut scanner = Scanner {
            tokens,
            partners,
            outline: Outline::default(),
        };
        let mut at = 0;
        while at < tokens.list.len() {
            at = scanner.item(at)?;
        }
        for keyword in (0..tokens.list.len()).filter(|&at| tokens.is(at, "enum")) {
            let names = (keyword..scanner.skip_tagged(keyword)).filter(|&at| tokens.is_word(at));
            scanner
                .outline
                .enumerators
                .extend(names.map(|at| tokens.spelling(at).to_vec()));
        }
        Ok(scanner.outline)
    }
}

impl Scanner<'_> {
    /// The token after `index`, or after the group that it opens.
    fn after(&self, index: usize) -> usize {
        self.partners
            .get(index)
            .map_or(index, |&partner| index.max(partner as usize))
            + 1
    }

    fn word(&self, index: usize) -> Option<Word> {
        self.tokens
            .is_word(index)
            .then(|| classify(self.tokens.spelling(index)))
    }

    fn skip_attributes(&self, mut at: usize) -> usize {
        while matches!(self.word(at), Some(Word::Attribute | Word::Asm)) {
            at = self.after(at + 1);
        }
        at
    }

    /// Passes `struct tag { ... }` and the like.
    fn skip_tagged(&self, at: usize) -> usize {
        let mut at = self.skip_attributes(at + 1);
        if self.tokens.is_word(at) {
            at = self.skip_attributes(at + 1);
        }
        if self.tokens.is(at, "{") {
            self.after(at)
        } else {
            at
        }
    }

    /// The name that a declarator declares. `typed` says that the type came earlier.
    fn declared_name(&self, range: Range<usize>, mut typed: bool) -> Option<usize> {
        let mut at = range.start;
        while at < range.end {
            let is_typedef = || self.outline.typedefs.contains_key(self.tokens.spelling(at));
            let (next, is_type) = match self.word(at) {
                Some(Word::Attribute | Word::Asm) => (self.after(at + 1), false),
                Some(Word::TypeOf) if self.tokens.is(at + 1, "(") => (self.after(at + 1), true),
                Some(Word::Tag) => (self.skip_tagged(at), true),
                Some(Word::Type(_)) => (at + 1, true),
                Some(Word::Name) if !typed && is_typedef() => (at + 1, true),
                Some(Word::Name) => return Some(at),
                None if self.tokens.is(at, "[") || self.tokens.is(at, "=") => return None,
                _ => (at + 1, false),
            };
            (at, typed) = (next, typed | is_type);
        }
        None
    }

    /// Splits a range at its outermost commas.
    fn split(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let (mut parts, mut start, mut at) = (Vec::new(), range.start, range.start);
        while at < range.end {
            if self.tokens.is(at, ",") {
                parts.push(start..at);
                start = at + 1;
            }
            at = self.after(at);
        }
        parts.push(start..range.end);
        parts
    }

    /// The parameter list that follows a name, if the name is that of a function.
    fn parameter_list(&self, name: usize) -> Option<Range<usize>> {
        // It may stand in parentheses, with attributes but with no `*`.
        let (mut first, mut open) = (name, name + 1);
        while self.tokens.is(open, ")")
            && self.skip_attributes(self.partners[open] as usize + 1) == first
        {
            (first, open) = (self.partners[open] as usize, open + 1);
        }
        self.tokens
            .is(open, "(")
            .then(|| open + 1..self.after(open) - 1)
    }

    /// Whether `at` begins the parameter declarations of an old-style definition.
    fn begins_old_style(&self, at: usize) -> bool {
        let names_only = || {
            let list = self.partners[at - 1] as usize;
            list > 0
                && self.word(list - 1) == Some(Word::Name)
                && !self
                    .outline
                    .typedefs
                    .contains_key(self.tokens.spelling(list + 1))
                && self.word(list + 1) == Some(Word::Name)
        };
        at > 0
            && self.tokens.is(at - 1, ")")
            && !matches!(self.word(at), None | Some(Word::Attribute | Word::Asm))
            && names_only()
    }

    /// Reads one declaration or definition, and returns where the next begins.
    fn item(&mut self, start: usize) -> Result<usize, crate::Error> {
        let (mut at, mut initialised, mut old_style) = (start, false, false);
        while at < self.tokens.list.len() {
            old_style |= !initialised && at > start && self.begins_old_style(at);
            match self.tokens.spelling(at) {
                b";" if !old_style => break,
                b"=" => initialised = true,
                b"{" if !initialised => {
                    self.define(start, at)?;
                    return Ok(self.after(at));
                }
                _ if self.word(at) == Some(Word::Tag) => {
                    at = self.skip_tagged(at);
                    continue;
                }
                _ => {}
            }
            at = self.after(at);
        }
        self.declare(start..at.min(self.tokens.list.len()));
        Ok(at + 1)
    }

    fn define(&mut self, start: usize, body: usize) -> Result<(), crate::Error> {
        let name = self.declared_name(start..body, false);
        let Some((name, list)) = name.and_then(|name| Some((name, self.parameter_list(name)?)))
        else {
            return Err(self
                .tokens
                .error(body, "a block that belongs to no function"));
        };
        let parts = self.split(list);
        let parameters = parts
            .into_iter()
            .filter_map(|part| self.declared_name(part, false));
        let parameters = parameters.collect();
        self.record(name, self.type_words(start..name));
        self.outline.definitions.push(Definition {
            name,
            body,
            parameters,
        });
        Ok(())
    }

    fn declare(&mut self, range: Range<usize>) {
        let mut specifiers = None;
        let mut is_typedef = false;
        for (nth, part) in self.split(range).into_iter().enumerate() {
            let Some(name) = self.declared_name(part.clone(), nth > 0) else {
                continue;
            };
            let mut words = self.type_words(part.start..name);
            if nth == 0 {
                is_typedef = (part.start..name).any(|at| self.tokens.is(at, "typedef"));
                specifiers = Some(words.iter().filter(|word| *word != "*").cloned().collect());
            } else {
                words.splice(0..0, specifiers.clone().unwrap_or_else(Vec::new));
            }
            if is_typedef {
                self.outline
                    .typedefs
                    .insert(self.tokens.spelling(name).to_vec(), words);
            } else {
                self.record(name, words);
            }
        }
    }

    fn record(&mut self, token: usize, type_words: Vec<String>) {
        let is_function = self.parameter_list(token).is_some();
        let declaration = Declaration {
            is_function,
            type_words,
            token,
        };
        self.outline
            .declarations
            .entry(self.tokens.string(token))
            .or_insert(declaration);
    }

    fn type_words(&self, range: Range<usize>) -> Vec<String> {
        // Bounds what a chain of typedefs can pile up.
        const MOST: usize = 8;
        let (mut words, mut at) = (Vec::new(), range.start);
        while at < range.end {
            let mut next = at + 1;
            match self.word(at) {
                Some(Word::Attribute | Word::Asm) => next = self.after(at + 1),
                Some(Word::Tag) => {
                    words.push(self.tokens.string(at));
                    next = self.skip_tagged(at);
                }
                Some(Word::Name) => {
                    let typedef = self.outline.typedefs.get(self.tokens.spelling(at));
                    words.extend(typedef.into_iter().flatten().take(MOST).cloned());
                }
                Some(Word::Type(_)) => words.push(self.tokens.string(at)),
                None if self.tokens.is(at, "*") => words.push("*".to_owned()),
                _ => {}
            }
            at = next;
        }
        words
    }
}

impl Definition {
    /// The typedef names that the body uses and no parameter hides.
    pub fn typedefs<'a>(
        &self,
        tokens: &'a Tokens,
        partners: &[u32],
        outline: &Outline,
    ) -> HashSet<&'a [u8]> {
        let mut names: HashSet<&[u8]> = (self.body..partners[self.body] as usize)
            .filter(|&at| tokens.is_word(at))
            .map(|at| tokens.spelling(at))
            .filter(|word| outline.typedefs.contains_key(*word))
            .collect();
        for &parameter in &self.parameters {
            names.remove(tokens.spelling(parameter));
        }
        names
    }
}
