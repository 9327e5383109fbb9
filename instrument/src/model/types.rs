//! What only the compiler knows: the types of expressions, and which names are its builtins.
//!
//! The questions are a C text, and the answers are strings in the assembly that it compiles to.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::callees::{Callee, Callees};
use super::linkage::Linkage;
use super::marked::{GOAL_REPORT, Marked};
use super::operations::Operation;
use super::refusals::Refusal;
use crate::syntax::tree::{Expr, ExprKind, Function, Part, Span, StmtKind};
use crate::syntax::{Edits, Kind, Program};

const TYPE_ANSWER: &str = "__suitecov_type";
const BUILTIN_ANSWER: &str = "__suitecov_builtin";
/// Each question copies its expression, so deep ones are quadratic. This bounds the copies.
const MOST_COPIED_TOKENS: usize = 4_000_000;
/// The associations of `_Generic` that give the index of a type in [`Type::ALL`].
const TYPE_CODES: &str = "long long: 1, unsigned long long: 1, float: 2, double: 3, \
    long double: 4, default: 0";

/// As much of a type as the model depends on. An operation has the greater type of its operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Type {
    Other,
    LongLong,
    Float,
    Double,
    LongDouble,
}

impl Type {
    const ALL: [Type; 5] = [
        Type::Other,
        Type::LongLong,
        Type::Float,
        Type::Double,
        Type::LongDouble,
    ];

    pub fn is_floating(self) -> bool {
        self >= Type::Float
    }
}

/// The compiler's answers.
pub(super) struct Answers {
    /// `None` if nothing is floating, so that no type was asked for. Dead code has no entries.
    types: Option<HashMap<Span, Type>>,
    /// The program's own functions that have the name of a builtin.
    pub builtins: HashSet<String>,
}

impl Answers {
    pub fn read(program: &Program, linkage: &Linkage, assembly: &[u8]) -> Answers {
        let mut types = HashMap::new();
        let mut builtins = HashSet::new();

        for line in String::from_utf8_lossy(assembly).lines() {
            let string = line.split('"').nth(1).unwrap_or_default();
            match string.split(' ').collect::<Vec<_>>()[..] {
                [TYPE_ANSWER, first, last, code] => types.extend(type_answer(first, last, code)),
                [BUILTIN_ANSWER, name] => _ = builtins.insert(name.to_owned()),
                _ => {}
            }
        }

        Answers {
            types: may_have_floating_values(program, linkage).then_some(types),
            builtins,
        }
    }

    pub fn type_of(&self, expression: &Expr) -> Type {
        let known = self
            .types
            .as_ref()
            .and_then(|types| types.get(&expression.span));
        known.copied().unwrap_or(Type::Other)
    }

    /// Whether the compiler has left a function out, as it does with one that is only `inline`.
    pub fn lack(&self, function: &Function) -> bool {
        (self.types.as_ref()).is_some_and(|types| !types.contains_key(&function.body.span))
    }
}

fn type_answer(first: &str, last: &str, code: &str) -> Option<(Span, Type)> {
    let span = Span {
        first: first.parse().ok()?,
        last: last.parse().ok()?,
    };
    Some((span, *Type::ALL.get(code.parse::<usize>().ok()?)?))
}

fn may_have_floating_values(program: &Program, linkage: &Linkage) -> bool {
    let tokens = &program.tokens;
    let callees = Callees::new(program, linkage, &HashSet::new());

    (0..tokens.len()).any(|at| match (tokens.kind(at), tokens.spelling(at)) {
        (Some(Kind::Number), [b'0', b'x' | b'X', digits @ ..]) => {
            digits.iter().any(|digit| b"pP".contains(digit))
        }
        (Some(Kind::Number), digits) => digits.iter().any(|digit| b".eE".contains(digit)),
        (_, b"float" | b"double") => true,
        (_, word) => callees.named(word) == Callee::Floating,
    })
}

impl Marked {
    /// The text whose assembly a [`Model`](super::Model) is made with.
    pub fn questions(&self, linkage: &Linkage) -> Result<Vec<u8>, Refusal> {
        let program = &self.program;
        let mut text = Vec::new();
        if may_have_floating_values(program, linkage) {
            text = program.with_deep_stack(|| type_questions(program))?;
        }

        let mut tail = String::new();
        for function in &program.functions {
            let name = program.tokens.string(function.name);
            let _ = writeln!(
                tail,
                "#if __has_builtin({name}) || __has_builtin(__builtin_{name})\n\
                 __asm__(\".ascii \\\"{BUILTIN_ANSWER} {name}\\\"\");\n#endif"
            );
        }
        text.extend(tail.bytes());
        Ok(text)
    }
}

fn type_questions(program: &Program) -> Result<Vec<u8>, Refusal> {
    let mut asker = Asker {
        program,
        edits: Edits::new(&program.tokens),
        copied_tokens: 0,
    };

    for function in &program.functions {
        let body = function.body.span;
        let sign_of_life = answer(body, "0");
        asker.edits.before(body.first, format!("{{ {sign_of_life}"));
        asker.within(Part::Stmt(&function.body));
        asker.edits.after(body.last, "}");
    }

    if asker.copied_tokens > MOST_COPIED_TOKENS {
        return Err(Refusal::new("has too many floating expressions"));
    }
    Ok(asker.edits.apply(&format!("void {GOAL_REPORT}(int);\n")))
}

/// The statement that puts the value of a constant into the assembly, as the answer about a span.
fn answer(Span { first, last }: Span, constant: &str) -> String {
    format!("__asm__(\".ascii \\\"{TYPE_ANSWER} {first} {last} %c0\\\"\" :: \"i\"({constant}));")
}

struct Asker<'a> {
    program: &'a Program,
    edits: Edits<'a>,
    copied_tokens: usize,
}

impl Asker<'_> {
    /// Asks for the type of an expression whose value is taken, and for those within it.
    fn value(&mut self, expression: &Expr) {
        let tokens = &self.program.tokens;
        let span = expression.span;

        // A string may initialise an array, and a single digit may be a null pointer.
        if let ExprKind::Constant(token) = expression.kind
            && (tokens.kind(token) != Some(Kind::Number) || tokens.spelling(token).len() == 1)
        {
            return;
        }
        self.copied_tokens += span.last - span.first;
        if self.copied_tokens > MOST_COPIED_TOKENS {
            return;
        }

        let copy = tokens.joined(span.first..=span.last);
        let question = answer(span, &format!("_Generic(({copy}), {TYPE_CODES})"));
        self.edits
            .before(span.first, format!("(({{ {question} }}),"));
        self.within(Part::Expr(expression));
        self.edits.after(span.last, ")");
    }

    fn within(&mut self, whole: Part) {
        for part in whole.parts() {
            match part {
                Part::Expr(inner) if self.takes_value(whole, inner) => self.value(inner),
                _ => self.within(part),
            }
        }
    }

    /// Whether a construct needs no more of a part than its value.
    fn takes_value(&self, whole: Part, part: &Expr) -> bool {
        let tokens = &self.program.tokens;
        let whole = match whole {
            Part::Stmt(statement) => return !matches!(statement.kind, StmtKind::Asm(_)),
            Part::Expr(expression) => expression,
        };

        let object = match (Operation::of(whole, tokens), &whole.kind) {
            (_, ExprKind::Choice(_)) => return false,
            (_, ExprKind::Call { callee, .. }) => {
                if tokens
                    .spelling(callee.span.first)
                    .starts_with(b"__builtin_")
                {
                    return false;
                }
                Some(&**callee)
            }
            (Operation::Address(object) | Operation::Member(object), _) => Some(object),
            (operation, _) => operation.target(),
        };
        object.is_none_or(|object| object.span != part.span)
    }
}
