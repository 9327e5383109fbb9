//! Restates expressions. Types, and whatever is never evaluated, become stand-ins.

use std::ops::Range;

use super::{Detail, Restater, with_room};
use crate::syntax::error::Error;
use crate::syntax::keywords::Keyword;
use crate::syntax::lexer::Kind;
use crate::syntax::scopes::{Binding, TypeKind};
use crate::syntax::skeleton::{CHOICE, CONSTANT, LITERAL, NAME, OPAQUE};

/// Beside a `?:`, groups up to this many tokens are parsed even if they hold no goal, as the form
/// of an arm decides how its probe is placed.
const LONGEST_PARSED_GROUP: usize = 64;

/// The builtins that give a constant without evaluating their arguments.
const UNEVALUATED: [&[u8]; 7] = [
    b"__builtin_types_compatible_p",
    b"__builtin_offsetof",
    b"__builtin_constant_p",
    b"__builtin_has_attribute",
    b"__builtin_classify_type",
    b"__builtin_object_size",
    b"__builtin_dynamic_object_size",
];

/// What the grammar expects next. It tells `&&label` from `a && b`, and `(T)-x` from `(a)-x`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Expects {
    Operand,
    Operator,
}

type RestateStep = Result<(usize, Expects), Error>;

impl Restater<'_> {
    /// Restates a whole expression, or nothing if the range is empty.
    pub(super) fn expression(&mut self, range: Range<usize>) -> Result<(), Error> {
        if range.len() > 1 && self.holds_no_goal(range.clone()) {
            return self.write(OPAQUE, range.end).map(drop);
        }
        self.operands_and_operators(range)
    }

    /// Adds an expression to the open list.
    pub(super) fn argument(&mut self, range: Range<usize>) -> Result<(), Error> {
        self.write(",", range.start)?;
        self.expression(range)
    }

    /// Adds each expression of an initialiser to the open list, without braces and designators.
    pub(super) fn initialiser(&mut self, range: Range<usize>) -> Result<(), Error> {
        let tokens = self.tokens;

        let mut at = range.start;
        while at < range.end {
            at = match tokens.spelling(at) {
                b"{" | b"}" | b"," | b"=" => at + 1,
                b"[" => {
                    if tokens.is(tokens.find(at + 1, &["..."]), "...") {
                        self.found
                            .range_initialisers
                            .push(at..self.reader.end_of_initialiser(at));
                    }
                    tokens.after(at)
                }
                b"." => at + 2,
                // This is GNU's older form of `.member =`.
                _ if tokens.is_word(at) && tokens.is(at + 1, ":") => at + 2,
                _ => {
                    let end = self.reader.end_of_initialiser(at);
                    if end == at {
                        return Err(tokens.unexpected(at));
                    }
                    self.argument(at..end)?;
                    end
                }
            };
        }
        Ok(())
    }

    /// Whether some tokens can be left unparsed. Generated programs are mostly such expressions,
    /// and the parser is slow on them.
    pub(super) fn holds_no_goal(&self, mut range: Range<usize>) -> bool {
        self.detail == Detail::Decisions
            && !range.any(|at| matches!(self.tokens.spelling(at), b"?" | b"{"))
    }

    fn operands_and_operators(&mut self, range: Range<usize>) -> Result<(), Error> {
        let (mut at, mut expects) = (range.start, Expects::Operand);

        while at < range.end {
            (at, expects) = match expects {
                Expects::Operand => self.operand(at)?,
                Expects::Operator => self.operator(at)?,
            };
        }

        if at > range.end {
            Err(self.tokens.unexpected(range.end))
        } else {
            Ok(())
        }
    }

    /// Writes a piece after which an operand is complete.
    fn complete(&mut self, text: &str, end: usize) -> RestateStep {
        Ok((self.write(text, end)?, Expects::Operator))
    }

    /// Writes a piece that an operand must follow.
    fn incomplete(&mut self, text: &str, end: usize) -> RestateStep {
        Ok((self.write(text, end)?, Expects::Operand))
    }

    fn operand(&mut self, at: usize) -> RestateStep {
        let tokens = self.tokens;

        match (tokens.kind(at), tokens.spelling(at)) {
            (Some(Kind::Number | Kind::Character), _) => self.complete(CONSTANT, at + 1),
            (Some(Kind::String), _) => self.complete("\"\"", at + 1),
            (Some(Kind::Word), _) => self.word(at),
            (_, b"(") if self.reader.begins_type(at + 1) => self.cast_or_literal(at),
            (_, b"(") if tokens.is(at + 1, "{") => {
                self.write("(", at + 1)?;
                let close = self.statement(at + 1)?;
                Ok((self.expect(")", close)?, Expects::Operator))
            }
            (_, b"(") => self.group(at),
            // A label's address is no variable, whatever else has that name.
            (_, b"&&") => {
                self.write("&", at + 1)?;
                self.complete(NAME, at + 2)
            }
            // Before a syntax error the parser would try each of these as two signs as well.
            (_, b"++" | b"--") => self.incomplete("~", at + 1),
            (_, b"+" | b"-" | b"*" | b"&" | b"~" | b"!") => {
                self.incomplete(&tokens.string(at), at + 1)
            }
            _ => Err(tokens.unexpected(at)),
        }
    }

    fn operator(&mut self, at: usize) -> RestateStep {
        let tokens = self.tokens;

        match (tokens.kind(at), tokens.spelling(at)) {
            (Some(Kind::String), _) => self.complete("\"\"", at + 1),
            (_, b"(" | b"[") => self.group(at),
            (_, b"++" | b"--") => self.complete(&tokens.string(at), at + 1),
            (_, b"." | b"->") => {
                self.write(".", at + 1)?;
                self.complete(NAME, at + 2)
            }
            // GNU's `a ?: b` gets a middle operand, which the tree drops again.
            (_, b"?") if tokens.is(at + 1, ":") => {
                self.write("?", at + 1)?;
                self.complete(CONSTANT, at + 1)
            }
            (Some(Kind::Punctuation), spelling) if !matches!(spelling, b"{" | b";") => {
                self.incomplete(&tokens.string(at), at + 1)
            }
            _ => Err(tokens.unexpected(at)),
        }
    }

    /// Restates parentheses, the arguments of a call or an index.
    fn group(&mut self, open: usize) -> RestateStep {
        let tokens = self.tokens;
        let close = tokens.partner(open);
        self.write(&String::from_utf8_lossy(tokens.spelling(open)), open + 1)?;

        let inside = open + 1..close;
        if inside.len() > LONGEST_PARSED_GROUP
            && !self.begins_with_cast(open)
            && self.holds_no_goal(inside.clone())
        {
            self.write(OPAQUE, close)?;
        } else {
            with_room(|| self.operands_and_operators(inside))?;
        }

        self.complete(&tokens.string(close), close + 1)
    }

    fn begins_with_cast(&self, open: usize) -> bool {
        let first_inside = (open..).find(|&at| !self.tokens.is(at, "("));
        first_inside.is_some_and(|at| self.reader.begins_type(at))
    }

    fn cast_or_literal(&mut self, open: usize) -> RestateStep {
        let tokens = self.tokens;
        let (specifiers, declarator) = self.reader.type_name(open + 1);
        let after_type = tokens.after(open);

        if !tokens.is(after_type, "{") {
            let may_be_void_pointer =
                matches!(declarator.kind, TypeKind::VoidPointer | TypeKind::Unknown);
            self.write("(", open + 1)?;
            self.write(
                if may_be_void_pointer { "void *" } else { "int" },
                after_type - 1,
            )?;
            return self.incomplete(")", after_type);
        }

        let end = tokens.after(after_type);
        self.found.compound_literals.push(after_type);
        self.open_list(LITERAL, open)?;
        if !specifiers.is_static {
            with_room(|| self.initialiser(after_type..end))?;
        }
        self.complete(")", end)
    }

    fn word(&mut self, at: usize) -> RestateStep {
        let tokens = self.tokens;
        let has_group = tokens.is(at + 1, "(");

        match tokens.spelling(at) {
            b"__real" | b"__real__" | b"__imag" | b"__imag__" => self.incomplete("+", at + 1),
            b"sizeof" | b"_Alignof" | b"__alignof" | b"__alignof__" | b"_Countof" => {
                self.size_of(at)
            }
            b"_Generic" | b"__builtin_choose_expr" if has_group => self.choice(at),
            name if has_group && UNEVALUATED.contains(&name) => {
                self.complete(CONSTANT, tokens.after(at + 1))
            }
            _ if tokens.keyword(at) == Some(Keyword::Extension) => Ok((at + 1, Expects::Operand)),
            // Some builtins take a type as an argument, as `__builtin_va_arg` does.
            _ if self.reader.begins_type(at) => self.complete(CONSTANT, tokens.find(at, &[","])),
            _ if self.reader.binding(at) == Some(Binding::Enumerator) => {
                self.complete(CONSTANT, at + 1)
            }
            _ => self.complete(NAME, at + 1),
        }
    }

    fn size_of(&mut self, keyword: usize) -> RestateStep {
        let tokens = self.tokens;
        self.write("sizeof", keyword + 1)?;
        if !tokens.is(keyword + 1, "(") {
            return Ok((keyword + 1, Expects::Operand));
        }

        let mut end = tokens.after(keyword + 1);
        if tokens.is(end, "{") {
            end = tokens.after(end);
        }
        if !tokens.is(keyword + 2, "{") {
            self.reader.declare_enumerators(keyword..end);
        }
        self.complete(OPAQUE, end)
    }

    /// Restates `_Generic` or `__builtin_choose_expr`. The first argument of either is not evaluated.
    fn choice(&mut self, keyword: usize) -> RestateStep {
        let tokens = self.tokens;
        let close = tokens.partner(keyword + 1);
        self.open_list(CHOICE, keyword)?;

        let mut comma = self.reader.end_of_initialiser(keyword + 2);
        while tokens.is(comma, ",") {
            let before = if tokens.is(keyword, "_Generic") {
                tokens.find(comma, &[":"])
            } else {
                comma
            };
            if before >= close {
                return Err(tokens.unexpected(before));
            }

            comma = self.reader.end_of_initialiser(before + 1);
            with_room(|| self.argument(before + 1..comma))?;
        }

        self.complete(")", close + 1)
    }
}
