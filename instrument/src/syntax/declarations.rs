//! Reads declarations and type names, at file scope and in blocks, and keeps the scopes up to date.
//!
//! Only what decides the grammar is read: which names are declared as what, and where initialisers
//! and bodies are. The compiler has the last word on whether a declaration is valid.

use std::ops::Range;

use super::error::Error;
use super::keywords::Keyword;
use super::scopes::{Binding, Scopes, TypeKind};
use super::tokens::Tokens;

/// What stands before the first declarator.
pub(super) struct Specifiers {
    pub tokens: Range<usize>,
    pub is_typedef: bool,
    /// The initialisers are constants, which no test runs.
    pub is_static: bool,
    kind: TypeKind,
}

/// One name of a declaration, with what makes it a pointer, an array or a function.
pub(super) struct Declarator {
    pub tokens: Range<usize>,
    pub name: Option<usize>,
    /// If it declares a function, the parenthesis that opens the parameters.
    pub parameters: Option<usize>,
    pub initialiser: Option<Range<usize>>,
    pub kind: TypeKind,
}

/// A function with its body.
pub(super) struct FunctionDefinition {
    /// The first token of its specifiers.
    pub start: usize,
    pub name: usize,
    /// The parenthesis that opens its parameters.
    pub parameters: usize,
    /// The brace that opens its body.
    pub body: usize,
}

/// A declaration or a function definition.
pub(super) struct Declared {
    pub specifiers: Specifiers,
    pub declarators: Vec<Declarator>,
    pub definition: Option<FunctionDefinition>,
    /// The token after it.
    pub end: usize,
}

/// Where a declarator stands. In a parameter list, `(T)` is a list of parameters if `T` is a type.
#[derive(Clone, Copy, PartialEq, Eq)]
enum DeclarationContext {
    Declaration,
    ParameterOrTypeName,
}

pub(super) struct Declarations<'a> {
    pub tokens: &'a Tokens,
    pub scopes: Scopes<'a>,
}

impl<'a> Declarations<'a> {
    /// What the token means, if it is a name that has been declared.
    pub fn binding(&self, at: usize) -> Option<Binding> {
        self.scopes.lookup(self.tokens.spelling(at))
    }

    fn declare(&mut self, name: usize, binding: Binding) {
        self.scopes.declare(self.tokens.spelling(name), binding);
    }

    /// Passes `__attribute__((...))`, `[[...]]` and the like.
    pub fn skip_attributes(&self, mut at: usize) -> usize {
        let tokens = self.tokens;
        loop {
            at = match tokens.keyword(at) {
                Some(Keyword::Attribute) if tokens.is(at + 1, "(") => tokens.after(at + 1),
                None if tokens.is(at, "[") && tokens.is(at + 1, "[") => tokens.after(at),
                _ => return at,
            };
        }
    }

    /// Whether a type name or a declaration begins here.
    pub fn begins_type(&self, at: usize) -> bool {
        if !self.tokens.is_word(at) {
            return false;
        }
        match self.tokens.keyword(at) {
            Some(keyword) => !matches!(keyword, Keyword::Asm | Keyword::Extension),
            None => matches!(self.binding(at), Some(Binding::Typedef(_))),
        }
    }

    /// Reads the declaration or function definition that begins here. The caller binds each name,
    /// as an initialiser sees only the names before it.
    pub fn declaration(&mut self, start: usize) -> Result<Declared, Error> {
        let tokens = self.tokens;
        let specifiers = self.specifiers(start);
        let mut declarators = Vec::new();

        let mut at = specifiers.tokens.end;
        loop {
            let (declarator, end) = self.init_declarator(at, &specifiers);
            let definition = self.definition(start, &declarator);
            declarators.push(declarator);

            let end = match (&definition, tokens.spelling(end)) {
                (Some(definition), _) => tokens.after(definition.body),
                (None, b";") => end + 1,
                (None, b",") => {
                    at = end + 1;
                    continue;
                }
                _ => return Err(tokens.unexpected(end)),
            };
            return Ok(Declared {
                specifiers,
                declarators,
                definition,
                end,
            });
        }
    }

    /// Reads a declarator and passes its initialiser. Also returns the token after both.
    fn init_declarator(&self, start: usize, specifiers: &Specifiers) -> (Declarator, usize) {
        let mut declarator =
            self.declarator(start, specifiers.kind, DeclarationContext::Declaration);
        let mut end = declarator.tokens.end;

        if self.tokens.is(end, "=") {
            let initialiser = end + 1..self.end_of_initialiser(end + 1);
            end = initialiser.end;
            declarator.initialiser = Some(initialiser);
        }
        (declarator, end)
    }

    /// The comma, semicolon or brace that ends an initialiser. The middle operand of `?:` may hold
    /// commas of its own.
    pub fn end_of_initialiser(&self, start: usize) -> usize {
        let (mut at, mut open_choices) = (start, 0usize);
        loop {
            at = self.tokens.find(at, &[",", ";", "?", ":"]);
            match self.tokens.spelling(at) {
                b"?" => open_choices += 1,
                b":" if open_choices > 0 => open_choices -= 1,
                b"," if open_choices > 0 => {}
                _ => return at,
            }
            at += 1;
        }
    }

    /// Brings the name of a declarator into scope.
    pub fn bind(&mut self, specifiers: &Specifiers, declarator: &Declarator) {
        let binding = if specifiers.is_typedef {
            Binding::Typedef(declarator.kind)
        } else {
            Binding::Object
        };

        if let Some(name) = declarator.name {
            self.declare(name, binding);
        }
    }

    /// The function that a declarator begins to define, if a body follows it.
    fn definition(&mut self, start: usize, declarator: &Declarator) -> Option<FunctionDefinition> {
        let (name, parameters) = (declarator.name?, declarator.parameters?);

        // An old-style definition declares its parameters before the body.
        let block = self.scopes.enter();
        let mut at = declarator.tokens.end;
        while self.tokens.is_word(at) {
            let after_specifiers = self.specifiers(at).tokens.end;
            at = self.tokens.find(after_specifiers, &[";"]) + 1;
        }
        self.scopes.leave(block);

        self.tokens.is(at, "{").then_some(FunctionDefinition {
            start,
            name,
            parameters,
            body: at,
        })
    }

    /// Declares the parameters of a function whose body is about to be read.
    pub fn bind_parameters(&mut self, definition: &FunctionDefinition) {
        let close = self.tokens.partner(definition.parameters);

        let mut at = definition.parameters + 1;
        while at < close {
            let specifiers = self.specifiers(at);
            let declarator = self.declarator(
                specifiers.tokens.end,
                specifiers.kind,
                DeclarationContext::ParameterOrTypeName,
            );
            self.bind(&specifiers, &declarator);

            // gcc lets parameters be declared in advance, up to a semicolon.
            at = self.tokens.find(declarator.tokens.end, &[",", ";"]) + 1;
        }
    }

    /// Reads the type name in a cast or a compound literal.
    pub fn type_name(&mut self, start: usize) -> (Specifiers, Declarator) {
        let specifiers = self.specifiers(start);
        let declarator = self.declarator(
            specifiers.tokens.end,
            specifiers.kind,
            DeclarationContext::ParameterOrTypeName,
        );

        (specifiers, declarator)
    }

    fn specifiers(&mut self, start: usize) -> Specifiers {
        let tokens = self.tokens;
        let (mut is_typedef, mut is_static, mut kind) = (false, false, None);

        let mut at = start;
        loop {
            at = self.skip_attributes(at);
            match tokens.keyword(at) {
                Some(Keyword::Typedef) => is_typedef = true,
                Some(Keyword::Static) => is_static = true,
                Some(Keyword::Type) if tokens.is(at, "void") => kind = Some(TypeKind::Void),
                Some(Keyword::Type) => kind = Some(TypeKind::Other),
                Some(Keyword::Tag) => {
                    kind = Some(TypeKind::Other);
                    let end = self.end_of_tagged_type(at);
                    self.declare_enumerators(at..end);
                    at = end - 1;
                }
                Some(Keyword::TypeOf) if tokens.is(at + 1, "(") => {
                    kind = Some(TypeKind::Unknown);
                    self.declare_enumerators(at..tokens.after(at + 1));
                    at = tokens.partner(at + 1);
                }
                Some(Keyword::Qualifier | Keyword::TypeOf | Keyword::Extension) => {}
                Some(Keyword::Attribute | Keyword::Asm) => break,
                // After another type, a typedef name is what is being declared.
                None => match self.binding(at) {
                    Some(Binding::Typedef(own)) if kind.is_none() => kind = Some(own),
                    _ => break,
                },
            }
            at += 1;
        }

        Specifiers {
            tokens: start..at,
            is_typedef,
            is_static,
            kind: kind.unwrap_or(TypeKind::Other),
        }
    }

    /// Passes `struct tag { ... }`, `enum tag : long { ... }` and their shorter forms.
    pub fn end_of_tagged_type(&self, keyword: usize) -> usize {
        let tokens = self.tokens;

        let mut at = self.skip_attributes(keyword + 1);
        if tokens.is_word(at) {
            at = self.skip_attributes(at + 1);
        }

        if tokens.is(keyword, "enum") && tokens.is(at, ":") && self.begins_type(at + 1) {
            at = tokens.find(at, &["{", ";"]);
        }
        if tokens.is(at, "{") {
            tokens.after(at)
        } else {
            at
        }
    }

    /// Declares the constants of every `enum` in some tokens. Those within a `struct` or a `sizeof`
    /// belong to the enclosing block too.
    pub fn declare_enumerators(&mut self, range: Range<usize>) {
        let tokens = self.tokens;

        for keyword in range.filter(|&at| tokens.is(at, "enum")) {
            let close = self.end_of_tagged_type(keyword) - 1;
            if !tokens.is(close, "}") {
                continue;
            }

            let mut name = tokens.partner(close) + 1;
            while name < close {
                self.declare(name, Binding::Enumerator);
                name = self.end_of_initialiser(name) + 1;
            }
        }
    }

    fn declarator(&self, start: usize, base: TypeKind, context: DeclarationContext) -> Declarator {
        let tokens = self.tokens;
        let mut declarator = Declarator {
            tokens: start..start,
            name: None,
            parameters: None,
            initialiser: None,
            kind: base,
        };

        // Stars and opening parentheses come before the name.
        let (mut at, mut depth, mut depth_of_star) = (start, 0usize, None);
        loop {
            at = self.skip_attributes(at);
            match (tokens.spelling(at), tokens.keyword(at)) {
                (b"*", _) => {
                    (declarator.kind, depth_of_star) = (declarator.kind.pointer(), Some(depth))
                }
                (b"(", _)
                    if context == DeclarationContext::Declaration
                        || !self.begins_parameters(at) =>
                {
                    depth += 1
                }
                (_, Some(Keyword::Qualifier | Keyword::TypeOf)) => {}
                _ => break,
            }
            at += 1;
        }

        if tokens.is_word(at) && tokens.keyword(at).is_none() {
            declarator.name = Some(at);
            at += 1;
        }

        // What is applied to the name first decides whether it is a function.
        let mut is_decided = false;
        loop {
            at = self.skip_attributes(at);
            match tokens.spelling(at) {
                b"(" | b"[" => {
                    if !is_decided && tokens.is(at, "(") {
                        declarator.parameters = Some(at);
                    }
                    (is_decided, declarator.kind) = (true, TypeKind::Other);
                }
                b")" if depth > 0 => {
                    is_decided |= depth_of_star == Some(depth);
                    depth -= 1;
                }
                _ if tokens.keyword(at) == Some(Keyword::Asm) => at += 1,
                _ => break,
            }
            at = tokens.after(at);
        }

        declarator.tokens.end = at;
        declarator
    }

    fn begins_parameters(&self, open: usize) -> bool {
        let first = self.skip_attributes(open + 1);
        self.tokens.is(first, ")") || self.begins_type(first)
    }

    /// Whether the length of an array in a declarator names a variable or a function.
    pub fn has_variable_length(&self, declarator: &Declarator) -> bool {
        let tokens = self.tokens;
        let is_variable =
            |at: usize| tokens.is_word(at) && self.binding(at) == Some(Binding::Object);
        let length =
            |open: usize| (open..tokens.partner(open)).take_while(|&at| !tokens.is(at, "sizeof"));

        let brackets = declarator.tokens.clone().filter(|&at| tokens.is(at, "["));
        declarator.parameters.is_none() && brackets.flat_map(length).any(is_variable)
    }
}
