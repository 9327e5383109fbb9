//! A parsed program: the one view that probes and every other rewriting start from.

use rayon::prelude::*;

use crate::goal::{Criterion, Position};
use crate::lex::{Kind, Tokens};
use crate::mask::{Masker, Word, classify};
use crate::origin::Origin;
use crate::outline::{Declaration, Outline};
use crate::source::Source;
use crate::tree::Function;
use crate::{Error, lower};

/// Token offsets are 32 bits wide, and the largest public task is a tenth of this.
const MAX_BYTES: usize = 1 << 29;

/// How much of each expression is parsed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Statements and `?:` only, which is several times faster.
    Decisions,
    /// Every operator.
    Operators,
}

impl Detail {
    /// The least detail that the goals of a criterion need.
    pub fn of(criterion: &Criterion) -> Detail {
        match criterion {
            Criterion::Branches | Criterion::Call(_) | Criterion::Labels => Detail::Decisions,
            Criterion::Conditions | Criterion::Statements => Detail::Operators,
        }
    }
}

/// A preprocessed program with its functions parsed.
pub struct Program {
    pub(crate) tokens: Tokens,
    pub(crate) partners: Vec<u32>,
    pub(crate) functions: Vec<Function>,
    pub(crate) outline: Outline,
    origin: Origin,
    nesting: usize,
}

/// Runs `work` with stack enough to recurse through a tree of the given depth.
fn with_stack<T>(nesting: usize, work: impl FnOnce() -> T) -> T {
    const PER_LEVEL: usize = if cfg!(debug_assertions) {
        96 << 10
    } else {
        24 << 10
    };
    let size = (256 << 10) + nesting * PER_LEVEL;
    stacker::maybe_grow(size, size, work)
}

impl Program {
    /// Parses `source`, or the preprocessor's output for it if there is any. If `source` is a
    /// formatted copy, `original` is the file that positions refer to.
    pub fn parse(
        source: &Source,
        preprocessed: Option<Vec<u8>>,
        original: Option<&Source>,
        detail: Detail,
    ) -> Result<Program, Error> {
        let written = &source.tokens;
        if preprocessed.as_ref().unwrap_or(&written.text).len() > MAX_BYTES {
            let cause = format!(
                "the program is larger than the limit of {} MiB",
                MAX_BYTES >> 20
            );
            return Err(written.error(0, cause));
        }
        let mut origin = match original {
            Some(original) => Origin::formatted(written, &original.tokens),
            None => Origin::identity(written),
        };
        let was_preprocessed = preprocessed.is_some();
        let tokens = Tokens::new(
            preprocessed.unwrap_or_else(|| source.text()),
            &written.files[0],
        );
        if was_preprocessed {
            origin = origin.preprocessed(&tokens, written);
        }
        let partners = tokens.partners()?;
        let outline = Outline::new(&tokens, &partners)?;

        let parse = |definition: &crate::outline::Definition| {
            let typedefs = definition.typedefs(&tokens, &partners, &outline);
            let masker = Masker {
                tokens: &tokens,
                partners: &partners,
                typedefs,
                detail,
            };
            let mask = masker.mask(definition.body)?;
            let nesting = mask.nesting;
            let body = with_stack(nesting, || lower::parse_body(&tokens, mask))?;
            Ok((
                Function {
                    name: definition.name,
                    body,
                },
                nesting,
            ))
        };
        // Starting the thread pool takes longer than parsing a small program.
        let parsed: Vec<Result<_, Error>> = if tokens.list.len() > 50_000 {
            outline.definitions.par_iter().map(parse).collect()
        } else {
            outline.definitions.iter().map(parse).collect()
        };
        let mut program = Program {
            tokens,
            partners,
            functions: Vec::new(),
            outline,
            origin,
            nesting: 0,
        };
        let mut failure = None;
        for result in parsed {
            match result {
                Ok((function, nesting)) => {
                    program.functions.push(function);
                    program.nesting = program.nesting.max(nesting);
                }
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or(Ok(program), Err)
    }

    /// The text that was parsed.
    pub fn text(&self) -> &[u8] {
        &self.tokens.text
    }

    /// How a name is first declared outside any function, and where.
    pub fn declaration(&self, name: &str) -> Option<(&Declaration, Position)> {
        let declaration = self.outline.declarations.get(name)?;
        Some((declaration, self.position(declaration.token)))
    }

    /// Whether the program has a body for the function.
    pub fn defines(&self, name: &str) -> bool {
        self.functions
            .iter()
            .any(|function| self.tokens.is(function.name, name))
    }

    /// For a function that the program defines as `inline` only, a declaration that makes the
    /// compiler emit it.
    pub fn external_declaration(&self, name: &str) -> Option<String> {
        let tokens = &self.tokens;
        let function = self
            .functions
            .iter()
            .find(|function| tokens.is(function.name, name))?;

        // GNU's older rules give `extern` the opposite meaning.
        let mut head = (0..function.body.span.first)
            .rev()
            .take_while(|&at| !matches!(tokens.spelling(at), b";" | b"}"));
        let specifiers =
            if head.any(|at| matches!(tokens.spelling(at), b"gnu_inline" | b"__gnu_inline__")) {
                "__inline__ __attribute__((__gnu_inline__))"
            } else {
                "extern"
            };
        Some(format!("{specifiers} __typeof__({name}) {name};\n"))
    }

    /// Whether any function has an `asm` statement.
    pub fn has_inline_assembly(&self) -> bool {
        self.body_tokens()
            .any(|at| classify(self.tokens.spelling(at)) == Word::Asm)
    }

    /// Whether a pragma or an attribute turns on gcc's optimiser.
    pub fn asks_for_optimisation(&self) -> bool {
        let tokens = &self.tokens;
        if memchr::memmem::find(&tokens.text, b"optimize").is_none() {
            return false;
        }

        let is_pragma = |directive: &crate::lex::Directive| {
            let text = String::from_utf8_lossy(&tokens.text[directive.bytes.clone()]);
            directive.name == "pragma" && text.contains("GCC") && text.contains("optimize")
        };
        let is_attribute = |at: usize| {
            matches!(tokens.spelling(at), b"optimize" | b"__optimize__")
                && matches!(tokens.spelling(at - 1), b"(" | b"," | b":")
                && tokens.is(at + 1, "(")
        };
        tokens.directives.iter().any(is_pragma) || (1..tokens.list.len()).any(is_attribute)
    }

    /// Where a name is first used in a function's body.
    pub fn first_use(&self, name: &str) -> Option<Position> {
        self.body_tokens()
            .find(|&at| self.tokens.is(at, name))
            .map(|at| self.position(at))
    }

    /// Whether a function's body has a declaration of a function with this name.
    pub fn is_declared_in_block(&self, name: &str) -> bool {
        self.body_tokens()
            .any(|at| self.tokens.is(at, name) && self.follows_type(at))
    }

    /// Whether a name is being declared, as far as the tokens before it tell.
    pub(crate) fn follows_type(&self, at: usize) -> bool {
        let (tokens, before) = (&self.tokens, self.tokens.spelling(at - 1));
        let is_type = tokens.is_word(at - 1)
            && (matches!(classify(before), Word::Type(_))
                || self.outline.typedefs.contains_key(before));
        is_type
            || before == b"*"
                && tokens.is_word(at - 2)
                && classify(tokens.spelling(at - 2)) != Word::Name
    }

    /// The numbers and characters in the program's functions, as written.
    pub fn constants(&self) -> std::collections::BTreeSet<String> {
        let is_literal =
            |&at: &usize| matches!(self.tokens.kind(at), Some(Kind::Number | Kind::Character));
        self.body_tokens()
            .filter(is_literal)
            .map(|at| self.tokens.string(at))
            .collect()
    }

    fn body_tokens(&self) -> impl Iterator<Item = usize> {
        self.functions
            .iter()
            .flat_map(|function| function.body.span.first..function.body.span.last)
    }

    /// Where a name first occurs at all.
    pub fn first_mention(&self, name: &str) -> Option<Position> {
        (0..self.tokens.list.len())
            .find(|&at| self.tokens.is(at, name))
            .map(|at| self.position(at))
    }

    pub(crate) fn position(&self, token: usize) -> Position {
        self.origin.position(&self.tokens, token)
    }

    /// Runs `work` with stack enough to walk any function of this program.
    pub(crate) fn deep<T>(&self, work: impl FnOnce() -> T) -> T {
        with_stack(self.nesting, work)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let functions = std::mem::take(&mut self.functions);
        self.deep(|| drop(functions));
    }
}
