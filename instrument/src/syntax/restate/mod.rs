//! Walks a function's body with its scopes, and writes its skeleton.

mod expressions;
mod statements;

use std::ops::Range;

use super::declarations::{Declarations, FunctionDefinition};
use super::error::Error;
use super::scopes::{FileScope, Scopes};
use super::skeleton::Skeleton;
use super::tokens::Tokens;

/// Functions within functions are rare, and each level is walked recursively.
const MAX_NESTED_FUNCTIONS: usize = 200;

/// How much of each expression is parsed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Statements and `?:` only, which is several times faster.
    Decisions,
    /// Every operator.
    Operators,
}

/// The skeleton of one function.
pub(super) struct Body {
    /// The first token of the definition.
    pub start: usize,
    pub name: usize,
    pub is_nested: bool,
    pub skeleton: Skeleton,
}

/// What the walk of a function has found.
#[derive(Default)]
pub(super) struct Restated {
    /// The function itself comes last, after those that are nested in it.
    pub bodies: Vec<Body>,
    /// The names that are declared in blocks.
    pub declared_names: Vec<usize>,
    /// The braces that open compound literals.
    pub compound_literals: Vec<usize>,
    /// The initialisers of ranges, as in `[0 ... 9] = value`.
    pub range_initialisers: Vec<Range<usize>>,
}

pub(super) fn restate(
    tokens: &Tokens,
    file: &FileScope,
    definition: &FunctionDefinition,
    detail: Detail,
) -> Result<Restated, Error> {
    let mut restater = Restater {
        tokens,
        reader: Declarations {
            tokens,
            scopes: Scopes::within(file),
        },
        detail,
        skeleton: Skeleton::new(definition.body),
        open_functions: 0,
        found: Restated::default(),
    };

    restater.function(definition)?;
    Ok(restater.found)
}

struct Restater<'a> {
    tokens: &'a Tokens,
    reader: Declarations<'a>,
    detail: Detail,
    /// The skeleton of the innermost open function.
    skeleton: Skeleton,
    open_functions: usize,
    found: Restated,
}

impl Restater<'_> {
    fn function(&mut self, definition: &FunctionDefinition) -> Result<(), Error> {
        if self.open_functions > MAX_NESTED_FUNCTIONS {
            let cause =
                format!("functions are nested more than {MAX_NESTED_FUNCTIONS} deep, the limit");
            return Err(self.tokens.limit_error(definition.name, cause));
        }
        let outer = std::mem::replace(&mut self.skeleton, Skeleton::new(definition.body));
        let block = self.reader.scopes.enter();
        self.open_functions += 1;

        self.reader.bind_parameters(definition);
        self.statement(definition.body)?;

        self.open_functions -= 1;
        self.reader.scopes.leave(block);
        self.found.bodies.push(Body {
            start: definition.start,
            name: definition.name,
            is_nested: self.open_functions > 0,
            skeleton: std::mem::replace(&mut self.skeleton, outer),
        });
        Ok(())
    }

    /// Writes a piece for the tokens before `end` that have none yet, and returns `end`.
    fn write(&mut self, text: &str, end: usize) -> Result<usize, Error> {
        match self.skeleton.push(text, end) {
            Ok(()) => Ok(end),
            Err(limit) => Err(self.tokens.limit_error(end - 1, limit)),
        }
    }

    /// Copies a token that must be there, and returns the next.
    fn expect(&mut self, text: &str, at: usize) -> Result<usize, Error> {
        if !self.tokens.is(at, text) {
            return Err(self.tokens.unexpected(at));
        }
        self.write(text, at + 1)
    }

    /// Opens the call that stands for a list, at the list's first token.
    fn open_list(&mut self, stand_in: &str, at: usize) -> Result<(), Error> {
        for piece in [stand_in, "(", super::skeleton::CONSTANT] {
            self.write(piece, at + 1)?;
        }
        Ok(())
    }
}

/// Runs one level of the walk. The skeleton's limits bound the number of levels.
fn with_room<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 4 << 20, work)
}
