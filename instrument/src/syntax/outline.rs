//! The top level of a program: what it declares, and where each function's body is.
//!
//! Only function bodies hold goals, so `lang-c` is spared everything else, headers included.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::declarations::{Declarations, Declarator, FunctionDefinition, Specifiers};
use super::error::Error;
use super::keywords::Keyword;
use super::scopes::{FileScope, Scopes};
use super::tokens::Tokens;

/// This bounds what a chain of typedefs can pile up.
const MOST_TYPE_WORDS: usize = 8;

/// A name declared outside any function.
#[derive(Debug, Clone)]
pub struct Declaration {
    pub is_function: bool,
    /// For a function, the type that it returns, with typedef names resolved where that is simple.
    pub type_words: Vec<String>,
    pub(crate) token: usize,
}

/// A declaration or a function's definition, outside any function.
pub(super) struct Item {
    pub tokens: Range<usize>,
    /// The names of its declarators.
    pub names: Vec<usize>,
    /// If it defines a function, the brace that opens the body.
    pub body: Option<usize>,
}

#[derive(Default)]
pub(super) struct Outline {
    pub items: Vec<Item>,
    pub scope: FileScope,
    pub definitions: Vec<FunctionDefinition>,
    /// The first declaration of each variable and function.
    pub declarations: HashMap<String, Declaration>,
    /// The typedef names that may stand for the type of a function.
    pub function_types: HashSet<Vec<u8>>,
}

impl Outline {
    pub fn new(tokens: &Tokens) -> Result<Outline, Error> {
        let nothing = FileScope::new();
        let mut scanner = Scanner {
            reader: Declarations {
                tokens,
                scopes: Scopes::within(&nothing),
            },
            typedef_words: HashMap::new(),
            outline: Outline::default(),
        };

        let mut at = 0;
        while at < tokens.len() {
            at = scanner.item(at)?;
        }

        Ok(Outline {
            scope: scanner.reader.scopes.into_file_scope(),
            ..scanner.outline
        })
    }
}

struct Scanner<'a> {
    reader: Declarations<'a>,
    /// Each typedef name, with the words of its type.
    typedef_words: HashMap<&'a [u8], Vec<String>>,
    outline: Outline,
}

impl Scanner<'_> {
    /// Reads one declaration or definition, and returns where the next begins.
    fn item(&mut self, start: usize) -> Result<usize, Error> {
        let tokens = self.reader.tokens;
        match tokens.keyword(start) {
            Some(Keyword::Extension) => return Ok(start + 1),
            Some(Keyword::Asm) => return Ok(tokens.find(start, &[";"]) + 1),
            _ if tokens.is(start, "_Static_assert") => return Ok(tokens.find(start, &[";"]) + 1),
            _ => {}
        }

        let declared = self.reader.declaration(start)?;
        for declarator in &declared.declarators {
            self.record(&declared.specifiers, declarator);
            self.reader.bind(&declared.specifiers, declarator);
        }

        let declarators = declared.declarators.iter();
        self.outline.items.push(Item {
            tokens: start..declared.end,
            names: declarators
                .filter_map(|declarator| declarator.name)
                .collect(),
            body: declared.definition.as_ref().map(|function| function.body),
        });
        self.outline.definitions.extend(declared.definition);
        Ok(declared.end)
    }

    fn record(&mut self, specifiers: &Specifiers, declarator: &Declarator) {
        let tokens = self.reader.tokens;
        let Some(token) = declarator.name else {
            return;
        };

        let mut type_words = self.type_words(specifiers.tokens.start, specifiers.tokens.end);
        type_words.extend(self.type_words(declarator.tokens.start, token));

        if specifiers.is_typedef {
            if declarator.parameters.is_some() || self.may_give_function_type(specifiers) {
                self.outline
                    .function_types
                    .insert(tokens.spelling(token).to_vec());
            }
            type_words.truncate(MOST_TYPE_WORDS);
            self.typedef_words
                .insert(tokens.spelling(token), type_words);
        } else {
            let declaration = Declaration {
                is_function: declarator.parameters.is_some(),
                type_words,
                token,
            };
            self.outline
                .declarations
                .entry(tokens.string(token))
                .or_insert(declaration);
        }
    }

    fn may_give_function_type(&self, specifiers: &Specifiers) -> bool {
        let tokens = self.reader.tokens;
        specifiers.tokens.clone().any(|at| {
            tokens.keyword(at) == Some(Keyword::TypeOf)
                || self.outline.function_types.contains(tokens.spelling(at))
        })
    }

    /// The words from `start` to before `end` that say what type something has.
    fn type_words(&self, start: usize, end: usize) -> Vec<String> {
        let tokens = self.reader.tokens;
        let mut words = Vec::new();

        let mut at = self.reader.skip_attributes(start);
        while at < end {
            match tokens.keyword(at) {
                Some(Keyword::Tag) => {
                    words.push(tokens.string(at));
                    at = self.reader.end_of_tagged_type(at) - 1;
                }
                Some(Keyword::Type) => words.push(tokens.string(at)),
                None if tokens.is(at, "*") => words.push(tokens.string(at)),
                _ => {
                    let typedef = self.typedef_words.get(tokens.spelling(at));
                    words.extend(typedef.into_iter().flatten().cloned());
                }
            }
            at = self.reader.skip_attributes(at + 1);
        }
        words
    }
}
