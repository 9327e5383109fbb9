//! Restates a function body in the C that `lang-c` reads, and remembers where each piece came from.
//!
//! The parser supplies structure only. Literals, attributes and extended types are replaced by
//! stand-ins of the same grammar, and the compiler still sees the user's own text.

use std::collections::HashSet;
use std::fmt::Write;

use crate::lex::{Kind, Tokens};
use crate::program::Detail;

/// Parentheses within one expression cost the parser quadratic time.
const MAX_PARENTHESES: usize = 500;
/// Blocks, arms and operators within each other. Each level takes parser stack.
const MAX_NESTING: usize = 50_000;

/// The name that stands for an expression which was not parsed.
pub(crate) const OPAQUE: &str = "__suitecov_opaque";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Word {
    /// A basic type, with its stand-in.
    Type(&'static str),
    /// A qualifier or storage class, with its stand-in.
    Specifier(&'static str),
    Tag,
    TypeOf,
    Attribute,
    Asm,
    Extension,
    Name,
}

pub(crate) fn classify(word: &[u8]) -> Word {
    match word {
        b"void" => Word::Type("void"),
        b"char"
        | b"short"
        | b"int"
        | b"long"
        | b"float"
        | b"double"
        | b"signed"
        | b"unsigned"
        | b"_Bool"
        | b"_Complex"
        | b"__signed"
        | b"__signed__"
        | b"__complex"
        | b"__complex__"
        | b"__int128"
        | b"__int128_t"
        | b"__uint128_t"
        | b"__auto_type"
        | b"__builtin_va_list"
        | b"__builtin_ms_va_list"
        | b"__builtin_sysv_va_list"
        | b"__float80"
        | b"__float128"
        | b"__fp16"
        | b"__bf16"
        | b"_Float16"
        | b"_Float32"
        | b"_Float64"
        | b"_Float128"
        | b"_Float32x"
        | b"_Float64x"
        | b"_Decimal32"
        | b"_Decimal64"
        | b"_Decimal128"
        | b"__label__" => Word::Type("long"),
        b"typedef" => Word::Specifier("typedef"),
        b"static" | b"extern" | b"__thread" | b"_Thread_local" => Word::Specifier("static"),
        b"auto" | b"register" => Word::Specifier("register"),
        b"const" | b"volatile" | b"restrict" | b"inline" | b"_Noreturn" | b"__const"
        | b"__const__" | b"__volatile" | b"__volatile__" | b"__restrict" | b"__restrict__"
        | b"__inline" | b"__inline__" | b"_Nullable" | b"_Nonnull" | b"__seg_fs" | b"__seg_gs" => {
            Word::Specifier("const")
        }
        b"struct" | b"union" | b"enum" => Word::Tag,
        b"typeof" | b"__typeof" | b"__typeof__" | b"_Atomic" | b"_BitInt" => Word::TypeOf,
        b"__attribute__" | b"__attribute" | b"_Alignas" => Word::Attribute,
        b"asm" | b"__asm" | b"__asm__" => Word::Asm,
        b"__extension__" => Word::Extension,
        _ => Word::Name,
    }
}

/// One token of the restated text.
#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub offset: u32,
    /// The tokens that it stands for, with any that were dropped just before it.
    pub first: u32,
    pub last: u32,
}

pub(crate) struct Mask {
    pub text: String,
    pub pieces: Vec<Piece>,
    /// An upper bound on the depth of the syntax tree.
    pub nesting: usize,
}

/// What is open within one pair of brackets.
#[derive(Default)]
struct Level {
    statements: usize,
    operators: usize,
}

pub(crate) struct Masker<'a> {
    pub tokens: &'a Tokens,
    pub partners: &'a [u32],
    pub typedefs: HashSet<&'a [u8]>,
    pub detail: Detail,
}

struct Writer {
    mask: Mask,
    next_token: usize,
    levels: Vec<Level>,
    nesting: usize,
    parentheses: usize,
    statement_ended: bool,
}

impl Writer {
    /// Writes a piece that stands for the tokens before `end` that have none yet.
    fn piece(&mut self, text: &str, end: usize) {
        let first = self.next_token.min(end - 1) as u32;
        let offset = self.mask.text.len() as u32;
        self.mask.pieces.push(Piece {
            offset,
            first,
            last: end as u32 - 1,
        });
        self.next_token = end;
        self.mask.text.push_str(text);
        self.mask.text.push(' ');
        self.measure(text);
    }

    fn measure(&mut self, text: &str) {
        let ended = std::mem::replace(&mut self.statement_ended, matches!(text, ";" | "}"));
        let Some(level) = self.levels.last_mut() else {
            return;
        };
        if ended && !matches!(text, "else" | "while") {
            self.nesting -= std::mem::take(&mut level.statements);
        }
        match text {
            "(" | "[" | "{" => {
                level.operators += usize::from(text != "{");
                self.nesting += 1 + usize::from(text != "{");
                self.parentheses += usize::from(text != "{");
                self.levels.push(Level::default());
            }
            ")" | "]" | "}" => {
                self.nesting -= 1 + level.statements + level.operators;
                self.parentheses -= usize::from(text != "}");
                self.levels.pop();
            }
            ";" | "," => self.nesting -= std::mem::take(&mut level.operators),
            "if" | "while" | "for" | "do" | "switch" | "?" | ":" => {
                level.statements += 1;
                self.nesting = self.nesting + 1 - std::mem::take(&mut level.operators);
            }
            _ if text == "sizeof" || text.starts_with(|c: char| "+-*/%&|^~!<>=.".contains(c)) => {
                level.operators += 1;
                self.nesting += 1;
            }
            _ => {}
        }
        self.mask.nesting = self.mask.nesting.max(self.nesting);
    }
}

/// A spelling that `lang-c` takes for an ordinary name, and that no other name shares.
fn plain_name(word: &[u8]) -> String {
    let reserved = matches!(
        word,
        b"__null" | b"_Imaginary" | b"_Float128x" | b"L" | b"u" | b"U"
    );
    if !reserved
        && word
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
    {
        return String::from_utf8_lossy(word).into_owned();
    }
    word.iter()
        .fold("__suitecov_".to_owned(), |mut name, byte| {
            let _ = write!(name, "{byte:02x}");
            name
        })
}

impl Masker<'_> {
    /// Restates the body that opens at token `body` as a program of its own.
    pub fn mask(&self, body: usize) -> Result<Mask, crate::Error> {
        let mut text = String::new();
        for name in &self.typedefs {
            let _ = write!(text, "typedef int {};", plain_name(name));
        }
        text.push_str("void __suitecov_body(void)");
        let mut out = Writer {
            mask: Mask {
                text,
                pieces: Vec::new(),
                nesting: 0,
            },
            next_token: body,
            levels: vec![Level::default()],
            nesting: 0,
            parentheses: 0,
            statement_ended: false,
        };
        let mut asm = Vec::new();
        let mut at = body;
        while at < self.after(body) {
            at = self.restate(at, &mut out, &mut asm);
            for (depth, limit, what) in [
                (out.parentheses, MAX_PARENTHESES, "parentheses"),
                (out.nesting, MAX_NESTING, "statements or operators"),
            ] {
                if depth > limit {
                    let cause = format!("{what} are nested more than {limit} deep, the limit");
                    return Err(self.tokens.error(at - 1, cause));
                }
            }
        }
        Ok(out.mask)
    }

    fn after(&self, index: usize) -> usize {
        index.max(self.partners[index] as usize) + 1
    }

    fn word(&self, at: usize) -> Option<Word> {
        self.tokens
            .is_word(at)
            .then(|| classify(self.tokens.spelling(at)))
    }

    fn is_type_keyword(&self, at: usize) -> bool {
        !matches!(
            self.word(at),
            None | Some(Word::Name | Word::Asm | Word::Extension)
        )
    }

    /// Writes what stands for the token at `at`, and returns the next token to look at.
    /// `asm` holds the ends of the `asm` statements whose operands are being written.
    fn restate(&self, at: usize, out: &mut Writer, asm: &mut Vec<usize>) -> usize {
        let tokens = self.tokens;
        let spelling = tokens.spelling(at);
        let mut put = |text: &str, end: usize| {
            out.piece(text, end);
            end
        };
        match tokens.list[at].kind {
            Kind::Number | Kind::Character => put("0", at + 1),
            Kind::String => put("\"\"", at + 1),
            Kind::Word => self.restate_word(at, out, asm),
            Kind::Punctuation => match spelling {
                b"[" if tokens.is(at + 1, "[") => self.after(at),
                b"(" if self.is_opaque(at) => {
                    put("(", at + 1);
                    put(OPAQUE, self.after(at) - 1);
                    put(")", self.after(at))
                }
                b")" if asm
                    .last()
                    .is_some_and(|&end| at < end && self.is_operand(at, end)) =>
                {
                    put(")", at + 1);
                    self.asm_operand(at + 1, out, asm)
                }
                // GNU's `a ?: b` gets a middle operand, which the tree drops again.
                b"?" if tokens.is(at + 1, ":") => {
                    put("?", at + 1);
                    put("0", at + 1)
                }
                // A label may stand before a declaration or at the end of a block.
                b":" if tokens.is(at + 1, "}") || self.declares_after_label(at) => {
                    put(":", at + 1);
                    put(";", at + 1)
                }
                b"&&" if self.takes_label_address(at) => put("&", at + 1),
                // Before a syntax error the parser would try each of them as two signs as well.
                b"++" | b"--" if self.is_prefix(at) => put("~", at + 1),
                _ => put(&String::from_utf8_lossy(spelling), at + 1),
            },
        }
    }

    fn declares_after_label(&self, colon: usize) -> bool {
        let typedef_then_name = self.typedefs.contains(self.tokens.spelling(colon + 1))
            && self.tokens.is_word(colon + 2);
        typedef_then_name
            || (self.is_type_keyword(colon + 1) && self.word(colon + 1) != Some(Word::Attribute))
    }

    fn is_prefix(&self, at: usize) -> bool {
        match self.tokens.spelling(at - 1) {
            b")" => {
                let open = self.partners[at - 1] as usize;
                let is_cast = self.is_type_keyword(open + 1)
                    || self.typedefs.contains(self.tokens.spelling(open + 1));
                is_cast && !self.tokens.is_word(open - 1)
            }
            b"]" | b"}" => false,
            b"sizeof" | b"__extension__" | b"__real__" | b"__imag__" => true,
            _ => self.tokens.kind(at - 1) == Some(Kind::Punctuation),
        }
    }

    fn takes_label_address(&self, at: usize) -> bool {
        match self.tokens.spelling(at - 1) {
            b")" => self.is_type_keyword(self.partners[at - 1] as usize + 1),
            b"]" | b"}" | b"++" | b"--" => false,
            b"return" => true,
            _ => self.tokens.kind(at - 1) == Some(Kind::Punctuation),
        }
    }

    fn restate_word(&self, at: usize, out: &mut Writer, asm: &mut Vec<usize>) -> usize {
        let tokens = self.tokens;
        let spelling = tokens.spelling(at);
        let has_group = tokens.is(at + 1, "(");
        let mut put = |text: &str, end: usize| {
            out.piece(text, end);
            end
        };
        match classify(spelling) {
            Word::Extension => at + 1,
            Word::Attribute => self.after(at + 1),
            Word::Type(text) => put(text, at + 1),
            Word::TypeOf if has_group => put("long", self.after(at + 1)),
            Word::TypeOf => put("const", at + 1),
            Word::Specifier(text) => {
                put(text, at + 1);
                if self.has_implicit_int(at) {
                    put("long", at + 1);
                }
                at + 1
            }
            Word::Asm => self.asm(at, out, asm),
            Word::Tag | Word::Name => match spelling {
                // `goto *p` has the grammar of `return *p`.
                b"goto" if tokens.is(at + 1, "*") => put("return", at + 1),
                b"__real" | b"__real__" | b"__imag" | b"__imag__" => put("+", at + 1),
                b"__alignof" | b"__alignof__" | b"_Alignof" => put("sizeof", at + 1),
                b"_Static_assert" if has_group => put("0", self.after(at + 1)),
                b"sizeof" if has_group && !tokens.is(self.after(at + 1), "{") => {
                    put("sizeof", at + 1);
                    put(OPAQUE, self.after(at + 1))
                }
                // These take types or evaluate nothing.
                b"__builtin_types_compatible_p"
                | b"__builtin_offsetof"
                | b"__builtin_constant_p"
                | b"__builtin_has_attribute"
                | b"__builtin_classify_type"
                | b"__builtin_object_size"
                | b"__builtin_dynamic_object_size"
                    if has_group =>
                {
                    put("0", self.after(at + 1))
                }
                _ => put(&plain_name(spelling), at + 1),
            },
        }
    }

    /// `static x = 1;`
    fn has_implicit_int(&self, at: usize) -> bool {
        matches!(self.tokens.spelling(at - 1), b";" | b"{" | b"}")
            && self.word(at + 1) == Some(Word::Name)
            && !self.typedefs.contains(self.tokens.spelling(at + 1))
            && matches!(self.tokens.spelling(at + 2), b"=" | b";" | b",")
    }

    /// An `asm` statement becomes a call with its operands; an `asm` label is dropped.
    fn asm(&self, at: usize, out: &mut Writer, asm: &mut Vec<usize>) -> usize {
        let mut open = at + 1;
        while self.tokens.is_word(open) {
            open += 1;
        }
        if !self.tokens.is(open, "(") {
            return open;
        }
        let is_statement = match self.tokens.spelling(at - 1) {
            b";" | b"{" | b"}" | b":" | b"else" | b"do" | b"__extension__" => true,
            b")" => matches!(
                self.tokens.spelling(self.partners[at - 1] as usize - 1),
                b"if" | b"while" | b"for" | b"switch"
            ),
            _ => false,
        };
        if !is_statement {
            return self.after(open);
        }
        out.piece(OPAQUE, open);
        out.piece("(", open + 1);
        out.piece("0", open + 1);
        asm.push(self.after(open) - 1);
        self.asm_operand(open + 1, out, asm)
    }

    /// Whether the parenthesis at `close` ends an operand of the `asm` that ends at `end`.
    fn is_operand(&self, close: usize, end: usize) -> bool {
        let mut at = self.partners[end] as usize + 1;
        while at < close {
            at = self.after(at);
        }
        at == close + 1
    }

    /// Moves on to the next operand that is computed at run time, or ends the statement.
    fn asm_operand(&self, mut at: usize, out: &mut Writer, asm: &mut Vec<usize>) -> usize {
        let end = asm.last().copied().unwrap_or(at);
        while at < end {
            let at_run_time = || {
                self.tokens
                    .spelling(at - 1)
                    .iter()
                    .any(|c| b"rmgqabcdSD".contains(c))
            };
            if self.tokens.is(at, "(") && at_run_time() {
                out.piece(",", at);
                out.piece("(", at + 1);
                return at + 1;
            }
            at = self.after(at);
        }
        asm.pop();
        out.piece(")", end + 1);
        end + 1
    }

    /// Whether the group at `open` holds nothing that branch goals depend on. Generated programs
    /// are mostly such groups, and the parser is slow on them.
    fn is_opaque(&self, open: usize) -> bool {
        let close = self.partners[open] as usize;
        let names_a_type =
            |at| self.is_type_keyword(at) || self.typedefs.contains(self.tokens.spelling(at));
        self.detail == Detail::Decisions
            && close - open > 3
            && !names_a_type(open + 1)
            && !self.tokens.is(open + 1, "__extension__")
            && !matches!(
                self.tokens.spelling(open - 1),
                b"__builtin_va_arg" | b"_Generic"
            )
            && !(open..close).any(|at| matches!(self.tokens.spelling(at), b"?" | b"{" | b";"))
    }
}
