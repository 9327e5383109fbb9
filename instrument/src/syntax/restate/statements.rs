//! Restates statements and the declarations among them.

use super::{Restater, with_room};
use crate::syntax::error::Error;
use crate::syntax::keywords::Keyword;
use crate::syntax::lexer::Kind;
use crate::syntax::skeleton::{ASSEMBLY, CONSTANT, DECLARATION, NAME, OPAQUE_RUN, VARIABLE_LENGTH};

/// The letters of the `asm` constraints that only a constant can meet.
const IMMEDIATE_CONSTRAINTS: &[u8] = b"\"insEFIJKLMNOGCeZ";

impl Restater<'_> {
    /// Restates the statement or declaration that begins at a token, and returns the token after it.
    pub(super) fn statement(&mut self, start: usize) -> Result<usize, Error> {
        with_room(|| {
            if self.begins_declaration(start) {
                return self.declaration(start);
            }
            self.plain_statement(self.skip_prefixes(start))
        })
    }

    /// Passes the attributes and `__extension__` that may stand before any statement.
    fn skip_prefixes(&self, start: usize) -> usize {
        let mut at = self.reader.skip_attributes(start);
        while self.tokens.is(at, "__extension__") {
            at = self.reader.skip_attributes(at + 1);
        }
        at
    }

    fn begins_declaration(&self, start: usize) -> bool {
        let at = self.skip_prefixes(start);

        // Labels have a name space of their own, so a typedef name may be one.
        let is_label = self.tokens.is(at + 1, ":") && self.tokens.keyword(at).is_none();

        matches!(self.tokens.spelling(at), b"__label__" | b"_Static_assert")
            || (self.reader.begins_type(at) && !is_label)
    }

    fn plain_statement(&mut self, at: usize) -> Result<usize, Error> {
        let tokens = self.tokens;

        match tokens.spelling(at) {
            b"{" => self.in_own_scope(at, Self::block),
            b"if" => self.in_own_scope(at, Self::if_statement),
            b"while" | b"switch" => self.in_own_scope(at, Self::head_and_body),
            b"do" => self.in_own_scope(at, Self::do_statement),
            b"for" => self.in_own_scope(at, Self::for_statement),
            b"case" => {
                // The constant may hold a `?:`, as an initialiser may.
                let colon = self.reader.end_of_initialiser(at + 1);
                self.write("case", at + 1)?;
                self.write(CONSTANT, colon)?;
                self.labelled(colon, colon + 1)
            }
            b"default" => {
                self.write("default", at + 1)?;
                self.labelled(at + 1, at + 2)
            }
            // `goto *p` has the grammar of `return *p`.
            b"goto" if tokens.is(at + 1, "*") => self.jump_with_value(at),
            b"return" => self.jump_with_value(at),
            b"goto" => {
                self.write("goto", at + 1)?;
                self.write(NAME, at + 2)?;
                self.expect(";", at + 2)
            }
            b"break" | b"continue" => {
                self.write(&tokens.string(at), at + 1)?;
                self.expect(";", at + 1)
            }
            _ if tokens.keyword(at) == Some(Keyword::Asm) => self.assembly(at),
            _ if tokens.is_word(at) && tokens.is(at + 1, ":") => {
                // GNU attributes after a label belong to it, and nothing may come between.
                let mut end = at + 2;
                while tokens.spelling(end).starts_with(b"__attribute") && tokens.is(end + 1, "(") {
                    end = tokens.after(end + 1);
                }
                self.write(NAME, at + 1)?;
                self.labelled(at + 1, end)
            }
            _ => self.expression_until(at, ";"),
        }
    }

    fn in_own_scope(
        &mut self,
        at: usize,
        restate: fn(&mut Self, usize) -> Result<usize, Error>,
    ) -> Result<usize, Error> {
        let block = self.reader.scopes.enter();
        let end = restate(self, at)?;

        self.reader.scopes.leave(block);
        Ok(end)
    }

    fn block(&mut self, open: usize) -> Result<usize, Error> {
        let close = self.tokens.partner(open);

        let mut at = self.write("{", open + 1)?;
        while at < close {
            let ends = std::iter::successors(Some(at), |&start| self.after_opaque(start));
            at = match ends.skip(1).last() {
                Some(end) => {
                    self.write(OPAQUE_RUN, end - 1)?;
                    self.write(";", end)?
                }
                None => self.statement(at)?,
            };
        }
        self.expect("}", at)
    }

    /// The token after a statement, if that is only an expression which need not be parsed. The
    /// parser is slow even on stand-ins, so it gets one for all such statements in a row.
    fn after_opaque(&self, start: usize) -> Option<usize> {
        let tokens = self.tokens;
        let begins_with_name = tokens.is_word(start)
            && tokens.keyword(start).is_none()
            && !tokens.is_statement_keyword(start);
        if !begins_with_name || tokens.is(start + 1, ":") || self.begins_declaration(start) {
            return None;
        }

        let end = tokens.find(start, &[";"]);
        let is_opaque = tokens.is(end, ";") && end > start + 1 && self.holds_no_goal(start..end);
        is_opaque.then_some(end + 1)
    }

    /// Restates an expression, which may be empty, and the token that must end it.
    fn expression_until(&mut self, start: usize, end: &str) -> Result<usize, Error> {
        let at = self.tokens.find(start, &[end]);

        self.expression(start..at)?;
        self.expect(end, at)
    }

    /// Restates a keyword and the expression in parentheses after it.
    fn head(&mut self, keyword: usize) -> Result<usize, Error> {
        self.write(&self.tokens.string(keyword), keyword + 1)?;
        self.expect("(", keyword + 1)?;
        self.expression_until(keyword + 2, ")")
    }

    fn head_and_body(&mut self, keyword: usize) -> Result<usize, Error> {
        let body = self.head(keyword)?;
        self.statement(body)
    }

    fn if_statement(&mut self, keyword: usize) -> Result<usize, Error> {
        let end = self.head_and_body(keyword)?;
        if !self.tokens.is(end, "else") {
            return Ok(end);
        }

        self.write("else", end + 1)?;
        self.statement(end + 1)
    }

    fn do_statement(&mut self, keyword: usize) -> Result<usize, Error> {
        self.write("do", keyword + 1)?;
        let tail = self.statement(keyword + 1)?;
        if !self.tokens.is(tail, "while") {
            return Err(self.tokens.unexpected(tail));
        }

        let end = self.head(tail)?;
        self.expect(";", end)
    }

    fn for_statement(&mut self, keyword: usize) -> Result<usize, Error> {
        self.write("for", keyword + 1)?;
        let init = self.expect("(", keyword + 1)?;

        let condition = if self.begins_declaration(init) {
            self.declaration(init)?
        } else {
            self.expression_until(init, ";")?
        };
        let step = self.expression_until(condition, ";")?;
        let body = self.expression_until(step, ")")?;

        self.statement(body)
    }

    fn jump_with_value(&mut self, keyword: usize) -> Result<usize, Error> {
        self.write("return", keyword + 1)?;
        self.expression_until(keyword + 1, ";")
    }

    /// Restates a label from its colon to `end`, and the statement that it labels.
    fn labelled(&mut self, colon: usize, end: usize) -> Result<usize, Error> {
        if !self.tokens.is(colon, ":") {
            return Err(self.tokens.unexpected(colon));
        }
        self.write(":", end)?;

        // A label before a declaration or at the end of a block gets an empty statement.
        if self.tokens.is(end, "}") || self.begins_declaration(end) {
            return self.write(";", end);
        }
        self.statement(end)
    }

    fn assembly(&mut self, keyword: usize) -> Result<usize, Error> {
        let tokens = self.tokens;
        let open = tokens.find(keyword, &["(", ";"]);
        if !tokens.is(open, "(") {
            return Err(tokens.unexpected(open));
        }
        self.open_list(ASSEMBLY, keyword)?;

        let mut operand = tokens.find(open + 1, &["("]);
        while tokens.is(operand, "(") {
            let constraint = (open..operand)
                .rev()
                .take_while(|&at| tokens.kind(at) == Some(Kind::String));
            let mut letters = constraint.flat_map(|at| tokens.spelling(at));

            if !letters.all(|letter| IMMEDIATE_CONSTRAINTS.contains(letter)) {
                self.argument(operand + 1..tokens.partner(operand))?;
            }
            operand = tokens.find(tokens.after(operand), &["("]);
        }

        let end = self.write(")", tokens.after(open))?;
        self.expect(";", end)
    }

    fn declaration(&mut self, start: usize) -> Result<usize, Error> {
        let first = self.skip_prefixes(start);
        if matches!(
            self.tokens.spelling(first),
            b"__label__" | b"_Static_assert"
        ) {
            let semicolon = self.tokens.find(first, &[";"]);
            self.open_list(DECLARATION, start)?;
            self.write(")", semicolon)?;
            return self.expect(";", semicolon);
        }

        let declared = self.reader.declaration(start)?;
        let declarators = &declared.declarators;
        let is_variable = |declarator| self.reader.has_variable_length(declarator);
        let stand_in = match declarators.iter().any(is_variable) {
            true => VARIABLE_LENGTH,
            false => DECLARATION,
        };
        self.open_list(stand_in, start)?;

        for declarator in declarators {
            self.reader.bind(&declared.specifiers, declarator);
            self.found.declared_names.extend(declarator.name);

            if let Some(initialiser) = &declarator.initialiser
                && !declared.specifiers.is_static
            {
                self.initialiser(initialiser.clone())?;
            }
        }
        if let Some(definition) = &declared.definition {
            self.function(definition)?;
        }

        self.write(")", declared.end)?;
        self.write(";", declared.end)
    }
}
