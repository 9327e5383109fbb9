//! A parsed program: the one view that probes and every other rewriting start from.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::declarations::FunctionDefinition;
use super::error::Error;
use super::keywords::Keyword;
use super::lexer::{Directive, Kind};
use super::lower;
use super::origin::{Origin, Position};
use super::outline::{Declaration, Outline};
use super::restate::{Detail, Restated, restate};
use super::source::Source;
use super::tokens::Tokens;
use super::tree::{Function, Span};
use super::usage::NameUsage;

/// Token offsets are 32 bits wide, and the largest public task is a tenth of this.
const MAX_BYTES: usize = 1 << 29;
/// For fewer tokens, starting the thread pool takes longer than parsing.
const PARALLEL_FROM_TOKENS: usize = 50_000;

/// A preprocessed program with its functions parsed.
pub struct Program {
    pub(crate) tokens: Tokens,
    /// In the order of their closing braces, so a nested function comes before the one around it.
    pub(crate) functions: Vec<Function>,
    outline: Outline,
    /// The tokens that blocks declare as names.
    declared_names: HashSet<usize>,
    /// The braces that open compound literals.
    compound_literals: BTreeSet<usize>,
    /// The tokens that initialise a range of elements, as in `[0 ... 9] = value`.
    range_initialisers: HashSet<usize>,
    origin: Origin,
    detail: Detail,
    /// An upper bound on the depth of any function's tree.
    nesting: usize,
}

/// The trees of a function and of those nested in it.
struct Parsed {
    functions: Vec<Function>,
    nesting: usize,
    restated: Restated,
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

fn parse_function(
    tokens: &Tokens,
    outline: &Outline,
    definition: &FunctionDefinition,
    detail: Detail,
) -> Result<Parsed, Error> {
    let mut restated = restate(tokens, &outline.scope, definition, detail)?;
    let bodies = std::mem::take(&mut restated.bodies);
    let nesting = bodies
        .iter()
        .map(|body| body.skeleton.deepest_nesting)
        .max()
        .unwrap_or(0);

    let functions = with_stack(nesting, || {
        let parsed = bodies.into_iter().map(|body| {
            Ok(Function {
                start: body.start,
                name: body.name,
                is_nested: body.is_nested,
                body: lower::parse_body(tokens, body.skeleton)?,
            })
        });
        parsed.collect::<Result<_, Error>>()
    })?;

    Ok(Parsed {
        functions,
        nesting,
        restated,
    })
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
            return Err(written.limit_error(0, cause));
        }

        let mut origin = match original {
            Some(original) => Origin::formatted(written, &original.tokens),
            None => Origin::identity(written),
        };
        let mut tokens = match preprocessed {
            Some(output) => {
                let tokens = source.tokens_of_output(output);
                origin = origin.preprocessed(&tokens, written);
                tokens
            }
            None => Tokens::new(source.text(), source.name()),
        };
        tokens.match_brackets()?;

        Program::of_tokens(tokens, origin, detail)
    }

    /// The same program with at least this detail. A program with less detail is parsed again.
    pub fn in_detail(self: &Arc<Program>, detail: Detail) -> Result<Arc<Program>, Error> {
        if detail == self.detail || detail == Detail::Decisions {
            return Ok(self.clone());
        }
        Program::of_tokens(self.tokens.clone(), self.origin.clone(), detail).map(Arc::new)
    }

    fn of_tokens(tokens: Tokens, origin: Origin, detail: Detail) -> Result<Program, Error> {
        let outline = Outline::new(&tokens)?;

        let parse = |definition| parse_function(&tokens, &outline, definition, detail);
        let results: Vec<Result<Parsed, Error>> = if tokens.len() > PARALLEL_FROM_TOKENS {
            outline.definitions.par_iter().map(parse).collect()
        } else {
            outline.definitions.iter().map(parse).collect()
        };

        let mut program = Program {
            tokens,
            functions: Vec::new(),
            outline,
            declared_names: HashSet::new(),
            compound_literals: BTreeSet::new(),
            range_initialisers: HashSet::new(),
            origin,
            detail,
            nesting: 0,
        };

        // Even after a failure every tree goes into the program, which can drop deep ones safely.
        let mut failure = None;
        for result in results {
            match result {
                Ok(parsed) => program.add(parsed),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        failure.map_or(Ok(program), Err)
    }

    fn add(&mut self, parsed: Parsed) {
        self.functions.extend(parsed.functions);
        self.nesting = self.nesting.max(parsed.nesting);
        self.declared_names.extend(parsed.restated.declared_names);
        self.compound_literals
            .extend(parsed.restated.compound_literals);
        self.range_initialisers
            .extend(parsed.restated.range_initialisers.into_iter().flatten());
    }

    /// The text that was parsed.
    pub fn text(&self) -> &[u8] {
        &self.tokens.text
    }

    /// Whether the preprocessor has only put a header into `source`. No macro can then have seen its
    /// layout, so a formatted copy would give the same tokens.
    pub fn is_verbatim(&self, source: &Source) -> bool {
        source.is_verbatim_in(&self.tokens)
    }

    /// The part of the program that `main` depends on.
    pub(crate) fn usage(&self) -> NameUsage<'_> {
        NameUsage::new(&self.tokens, &self.outline.items)
    }

    /// How a name is first declared outside any function, and where.
    pub fn declaration(&self, name: &str) -> Option<(&Declaration, Position)> {
        let declaration = self.outline.declarations.get(name)?;
        Some((declaration, self.position(declaration.token)))
    }

    /// Whether a name is declared outside any function.
    pub(crate) fn is_declared_outside(&self, name: &str) -> bool {
        self.outline.declarations.contains_key(name)
    }

    /// The token at which a word is first declared outside any function.
    pub(crate) fn first_declaration(&self, word: usize) -> Option<usize> {
        let name = String::from_utf8_lossy(self.tokens.spelling(word));
        Some(self.outline.declarations.get(name.as_ref())?.token)
    }

    /// Whether a word is a typedef name by which a block could declare a function.
    pub(crate) fn may_be_function_type(&self, word: usize) -> bool {
        self.outline
            .function_types
            .contains(self.tokens.spelling(word))
    }

    /// The functions that are not nested in another, in the order of the text.
    pub(crate) fn outermost_functions(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().filter(|function| !function.is_nested)
    }

    pub(crate) fn function(&self, name: &str) -> Option<&Function> {
        self.outermost_functions()
            .find(|function| self.tokens.is(function.name, name))
    }

    /// Whether the program has a body for the function.
    pub fn defines(&self, name: &str) -> bool {
        self.function(name).is_some()
    }

    /// The tokens within the bodies of functions.
    pub(crate) fn body_tokens(&self) -> impl Iterator<Item = usize> {
        self.outermost_functions()
            .flat_map(|function| function.body.span.first..function.body.span.last)
    }

    /// Where a name is first used in a function's body.
    pub fn first_use(&self, name: &str) -> Option<Position> {
        let token = self.body_tokens().find(|&at| self.tokens.is(at, name))?;
        Some(self.position(token))
    }

    /// Where a name first occurs at all.
    pub fn first_mention(&self, name: &str) -> Option<Position> {
        Some(self.position(self.tokens.occurrences(name).next()?))
    }

    /// Whether some block declares this name.
    pub fn is_declared_in_block(&self, name: &str) -> bool {
        self.declared_names
            .iter()
            .any(|&at| self.tokens.is(at, name))
    }

    /// Whether a token in a function's body is the name that a declaration declares.
    pub(crate) fn is_being_declared(&self, token: usize) -> bool {
        self.declared_names.contains(&token)
    }

    /// Whether a token in a body is a name that is being called.
    pub(crate) fn is_callee(&self, at: usize) -> bool {
        let tokens = &self.tokens;
        let is_member = matches!(tokens.spelling(at - 1), b"." | b"->");
        tokens.is_word(at) && tokens.is(at + 1, "(") && !is_member && !self.is_being_declared(at)
    }

    pub(crate) fn opens_compound_literal(&self, brace: usize) -> bool {
        self.compound_literals.contains(&brace)
    }

    pub(crate) fn initialises_range(&self, token: usize) -> bool {
        self.range_initialisers.contains(&token)
    }

    /// Whether an expression may give the address of a compound literal within it. That takes a `&`
    /// before it, or a type that may hold an array.
    pub(crate) fn may_point_to_literal(&self, span: Span) -> bool {
        let follows_ampersand = |brace| (span.first..brace).any(|at| self.tokens.is(at, "&"));

        // A structure that is the whole expression is copied, with any array in it.
        let is_copied = |brace: usize| {
            self.tokens.keyword(span.first + 1) == Some(Keyword::Tag)
                && brace == span.first + 4
                && self.tokens.partner(brace) == span.last
        };

        let mut literals = self.compound_literals.range(span.first..=span.last);
        literals.any(|&brace| {
            !(self.has_arithmetic_type(brace) || is_copied(brace)) || follows_ampersand(brace)
        })
    }

    /// Whether the type of the compound literal with this brace is spelled with basic types alone.
    fn has_arithmetic_type(&self, brace: usize) -> bool {
        let is_basic = |&at: &usize| {
            self.tokens.keyword(at) == Some(Keyword::Type)
                && !self.tokens.spelling(at).ends_with(b"va_list")
        };

        let before_type = (0..brace - 1).rev().find(|at| !is_basic(at));
        before_type.is_some_and(|at| self.tokens.is(at, "(") && self.tokens.after(at) == brace)
    }

    /// The numbers and characters in the program's functions, as written.
    pub fn constants(&self) -> BTreeSet<String> {
        let is_literal =
            |&at: &usize| matches!(self.tokens.kind(at), Some(Kind::Number | Kind::Character));
        self.body_tokens()
            .filter(is_literal)
            .map(|at| self.tokens.string(at))
            .collect()
    }

    /// The string literals in the program's own file, as written.
    pub fn string_literals(&self) -> BTreeSet<String> {
        let tokens = &self.tokens;
        let is_literal =
            |&at: &usize| tokens.kind(at) == Some(Kind::String) && tokens.is_in_own_file(at);
        (0..tokens.len())
            .filter(is_literal)
            .map(|at| tokens.string(at))
            .collect()
    }

    /// Whether any string holds a text. Assembly stands in strings.
    pub fn has_in_string(&self, text: &str) -> bool {
        let list = &self.tokens.list;
        memchr::memmem::find_iter(self.text(), text).any(|offset| {
            let after = list.partition_point(|token| token.start as usize <= offset);
            after > 0
                && self.tokens.kind(after - 1) == Some(Kind::String)
                && offset < list[after - 1].end as usize
        })
    }

    /// For a function that the program defines as `inline` only, a declaration that makes the
    /// compiler emit it.
    pub fn external_declaration(&self, name: &str) -> Option<String> {
        let function = self.function(name)?;

        // GNU's older rules give `extern` the opposite meaning.
        let has_gnu_rules = (function.start..function.body.span.first)
            .any(|at| matches!(self.tokens.spelling(at), b"gnu_inline" | b"__gnu_inline__"));
        let specifiers = if has_gnu_rules {
            "__inline__ __attribute__((__gnu_inline__))"
        } else {
            "extern"
        };

        Some(format!("{specifiers} __typeof__({name}) {name};\n"))
    }

    /// Whether any function has an `asm` statement.
    pub fn has_inline_assembly(&self) -> bool {
        self.body_tokens()
            .any(|at| self.tokens.keyword(at) == Some(Keyword::Asm))
    }

    /// Whether the program chooses machine instructions itself: by `asm`, other than to name a
    /// symbol, or by a builtin that stands for one.
    pub fn chooses_instructions(&self) -> bool {
        let tokens = &self.tokens;
        let has_assembly = || (0..tokens.len()).any(|at| tokens.begins_assembly(at));

        tokens.mentions("__builtin_ia32_")
            || tokens.mentions("__builtin_readcyclecounter")
            || tokens.mentions("asm") && (self.has_inline_assembly() || has_assembly())
    }

    /// Whether a pragma or an attribute turns on gcc's optimiser.
    pub fn asks_for_optimisation(&self) -> bool {
        let tokens = &self.tokens;
        if !tokens.mentions("optimize") {
            return false;
        }

        let is_pragma = |directive: &Directive| {
            directive.name == "pragma" && directive.words.iter().take(2).eq(["GCC", "optimize"])
        };
        let is_attribute = |at: usize| {
            matches!(tokens.spelling(at), b"optimize" | b"__optimize__")
                && matches!(tokens.spelling(at - 1), b"(" | b"," | b":")
                && tokens.is(at + 1, "(")
        };
        tokens.directives.iter().any(is_pragma) || (1..tokens.len()).any(is_attribute)
    }

    pub(crate) fn position(&self, token: usize) -> Position {
        self.origin.position(&self.tokens, token)
    }

    /// Runs `work` with stack enough to walk any function of this program.
    pub(crate) fn with_deep_stack<T>(&self, work: impl FnOnce() -> T) -> T {
        with_stack(self.nesting, work)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let functions = std::mem::take(&mut self.functions);
        self.with_deep_stack(|| drop(functions));
    }
}
