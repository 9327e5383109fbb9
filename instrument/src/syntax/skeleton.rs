//! The skeleton of a function: its statements and operators in the C that `lang-c` reads.
//!
//! The parser supplies structure only. Names, literals, types and declarations are stand-ins, and
//! each piece of the skeleton knows which of the user's tokens it stands for.

/// Parentheses within one expression cost the parser quadratic time.
const MAX_PARENTHESES: usize = 500;
/// The most blocks, arms and operators within each other. Each level takes the parser's stack.
const MAX_NESTING: usize = 50_000;

// The stand-ins. Those for lists are calls, whose first argument is a dummy.
pub(super) const NAME: &str = "name";
pub(super) const CONSTANT: &str = "0";
/// An expression that was not parsed.
pub(super) const OPAQUE: &str = "opaque";
/// Some expression statements in a row, none of which was parsed.
pub(super) const OPAQUE_RUN: &str = "opaque_run";
/// A declaration, called with the initialisers that run.
pub(super) const DECLARATION: &str = "declaration";
/// A declaration of an array of variable length, called with its initialisers.
pub(super) const VARIABLE_LENGTH: &str = "variable_length";
/// An `asm` statement, called with the operands that are computed at run time.
pub(super) const ASSEMBLY: &str = "assembly";
/// A compound literal, called with its initialisers.
pub(super) const LITERAL: &str = "literal";
/// `_Generic` or `__builtin_choose_expr`, called with the expressions that it chooses from.
pub(super) const CHOICE: &str = "choice";

/// One token of the skeleton.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub offset: u32,
    /// The user's tokens that it stands for, with any that were dropped just before it.
    pub first: u32,
    pub last: u32,
}

/// What is open within one pair of brackets.
#[derive(Default)]
struct Nesting {
    statements: usize,
    operators: usize,
}

pub(super) struct Skeleton {
    pub text: String,
    pub pieces: Vec<Piece>,
    /// An upper bound on the depth of the syntax tree.
    pub deepest_nesting: usize,
    /// The first of the user's tokens that has no piece yet.
    next_token: usize,
    levels: Vec<Nesting>,
    nesting: usize,
    parentheses: usize,
    has_statement_ended: bool,
}

impl Skeleton {
    /// An empty skeleton for the body that opens at a token.
    pub fn new(body: usize) -> Skeleton {
        Skeleton {
            text: "void function(void)".to_owned(),
            pieces: Vec::new(),
            deepest_nesting: 0,
            next_token: body,
            levels: vec![Nesting::default()],
            nesting: 0,
            parentheses: 0,
            has_statement_ended: false,
        }
    }

    /// Adds a piece that stands for the tokens before `end` that have none yet. If they all have
    /// one, it shares the last of them. An error names the limit that the function has passed.
    pub fn push(&mut self, text: &str, end: usize) -> Result<(), String> {
        self.pieces.push(Piece {
            offset: self.text.len() as u32,
            first: self.next_token.min(end - 1) as u32,
            last: end as u32 - 1,
        });
        self.next_token = end;
        self.text.push_str(text);
        self.text.push(' ');

        self.measure(text);
        let too_deep = |what, limit| {
            Err(format!(
                "{what} are nested more than {limit} deep, the limit"
            ))
        };
        if self.parentheses > MAX_PARENTHESES {
            return too_deep("parentheses", MAX_PARENTHESES);
        }
        if self.nesting > MAX_NESTING {
            return too_deep("statements or operators", MAX_NESTING);
        }
        Ok(())
    }

    /// Keeps count of what is open after another piece.
    fn measure(&mut self, text: &str) {
        let follows_statement =
            std::mem::replace(&mut self.has_statement_ended, matches!(text, ";" | "}"));
        let Some(level) = self.levels.last_mut() else {
            return;
        };
        if follows_statement && !matches!(text, "else" | "while") {
            self.nesting -= std::mem::take(&mut level.statements);
        }

        match text {
            "{" => {
                self.nesting += 1;
                self.levels.push(Nesting::default());
            }
            "(" | "[" => {
                // A call or an index is an operator too.
                level.operators += 1;
                self.nesting += 2;
                self.parentheses += 1;
                self.levels.push(Nesting::default());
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
            _ if text == "sizeof" || text.starts_with(|c| "+-*/%&|^~!<>=.".contains(c)) => {
                level.operators += 1;
                self.nesting += 1;
            }
            _ => {}
        }

        self.deepest_nesting = self.deepest_nesting.max(self.nesting);
    }
}
