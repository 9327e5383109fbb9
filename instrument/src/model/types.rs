//! What only the compiler knows: the types of expressions, the values of some constants, and
//! which names are its builtins.
//!
//! The questions are a C text, and the answers are strings in the assembly that it compiles to.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::analyser::{Analyser, ModelRefusal};
use super::callees::{Callee, Callees};
use super::constants::{supplied_spans, supplied_type};
use super::conversions::Conversions;
use super::linkage::Linkage;
use super::marked::{GOAL_REPORT, Marked};
use super::operations::Operation;
use crate::syntax::tree::{Expr, ExprKind, Function, Part, Span, StmtKind};
use crate::syntax::{Edits, Kind, Program};

const TYPE_ANSWER: &str = "__suitecov_type";
const VALUE_ANSWER: &str = "__suitecov_value";
const BUILTIN_ANSWER: &str = "__suitecov_builtin";
/// Each question copies its expression, so deep ones are quadratic. This bounds the copies.
const MOST_COPIED_TOKENS: usize = 4_000_000;
/// The associations of `_Generic` that give the index of a type in [`Type::ALL`].
const TYPE_CODES: &str = "_Bool: 7, char: 1, signed char: 1, unsigned char: 1, short: 1, \
    unsigned short: 1, int: 1, unsigned: 1, long: sizeof(long) > 4 ? 2 : 1, \
    unsigned long: sizeof(long) > 4 ? 3 : 1, long long: 2, unsigned long long: 3, float: 4, \
    double: 5, long double: 6, default: 0";

/// As much of a type as the model depends on. An operation has the greater type of its operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Type {
    /// A pointer, for example.
    Other,
    /// `_Bool`.
    Truth,
    /// An integer of at most 32 bits.
    Narrow,
    Signed64,
    Unsigned64,
    Float,
    Double,
    LongDouble,
}

impl Type {
    const ALL: [Type; 8] = [
        Type::Other,
        Type::Narrow,
        Type::Signed64,
        Type::Unsigned64,
        Type::Float,
        Type::Double,
        Type::LongDouble,
        Type::Truth,
    ];

    pub fn is_wide_integer(self) -> bool {
        matches!(self, Type::Signed64 | Type::Unsigned64)
    }

    pub fn is_floating(self) -> bool {
        self >= Type::Float
    }
}

/// The compiler's answers.
pub(super) struct Answers {
    /// `None` if the model depends on no type, so that none was asked for. Dead code has no entries.
    types: Option<HashMap<Span, Type>>,
    /// A size that is computed at run time has no entry, and neither has dead code.
    values: HashMap<Span, i64>,
    /// The program's own functions that have the name of a builtin.
    pub builtins: HashSet<String>,
}

impl Answers {
    pub fn read(
        program: &Program,
        linkage: &Linkage,
        analyser: Analyser,
        assembly: &[u8],
    ) -> Answers {
        let mut types = HashMap::new();
        let mut values = HashMap::new();
        let mut builtins = HashSet::new();

        for line in String::from_utf8_lossy(assembly).lines() {
            let string = line.split('"').nth(1).unwrap_or_default();
            match string.split(' ').collect::<Vec<_>>()[..] {
                [TYPE_ANSWER, first, last, code] => types.extend(type_answer(first, last, code)),
                [VALUE_ANSWER, first, last, "1", value] => {
                    values.extend(span_of(first, last).zip(value.parse::<i64>().ok()));
                }
                [BUILTIN_ANSWER, name] => _ = builtins.insert(name.to_owned()),
                _ => {}
            }
        }

        Answers {
            types: depends_on_types(program, linkage, analyser).then_some(types),
            values,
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

    pub fn value_of(&self, constant: &Expr) -> Option<i64> {
        self.values.get(&constant.span).copied()
    }

    /// Whether the compiler has left a function out, as it does with one that is only `inline`.
    pub fn lack(&self, function: &Function) -> bool {
        (self.types.as_ref()).is_some_and(|types| !types.contains_key(&function.body.span))
    }
}

fn span_of(first: &str, last: &str) -> Option<Span> {
    Some(Span {
        first: first.parse().ok()?,
        last: last.parse().ok()?,
    })
}

fn type_answer(first: &str, last: &str, code: &str) -> Option<(Span, Type)> {
    let answer = *Type::ALL.get(code.parse::<usize>().ok()?)?;
    Some((span_of(first, last)?, answer))
}

fn depends_on_types(program: &Program, linkage: &Linkage, analyser: Analyser) -> bool {
    analyser == Analyser::Cbmc
        || may_have_floating_values(program, linkage)
        || Conversions::of(program, linkage).may_widen_pointers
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
    pub fn questions(
        &self,
        linkage: &Linkage,
        analyser: Analyser,
    ) -> Result<Vec<u8>, ModelRefusal> {
        let program = &self.program;
        let mut text = Vec::new();
        let asks_types = depends_on_types(program, linkage, analyser);
        if asks_types || !supplied_spans(program).is_empty() {
            text =
                program.with_deep_stack(|| questions_in_bodies(program, asks_types, analyser))?;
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

fn questions_in_bodies(
    program: &Program,
    asks_types: bool,
    analyser: Analyser,
) -> Result<Vec<u8>, ModelRefusal> {
    let mut asker = Asker {
        program,
        edits: Edits::new(&program.tokens),
        asks_types,
        copied_tokens: 0,
    };

    for function in &program.functions {
        let body = function.body.span;
        let sign_of_life = answer(body, "0");
        asker.edits.before(body.first, format!("{{ {sign_of_life}"));
        asker.within(Part::Stmt(&function.body));
        asker.edits.after(body.last, "}");
    }

    // CBMC needs the types of every program, and could not unwind one that comes near the limit.
    let share = if analyser == Analyser::Cbmc { 8 } else { 1 };
    if asker.copied_tokens > MOST_COPIED_TOKENS / share {
        return Err("has too many expressions whose types matter".to_owned());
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
    asks_types: bool,
    copied_tokens: usize,
}

impl Asker<'_> {
    /// Asks for the type of an expression whose value is taken, and for those within it.
    fn value(&mut self, expression: &Expr) {
        let tokens = &self.program.tokens;
        let span = expression.span;

        // A string may initialise an array, and a single digit may be a null pointer.
        let must_stay_constant = matches!(expression.kind, ExprKind::Constant(token)
            if tokens.kind(token) != Some(Kind::Number) || tokens.spelling(token).len() == 1);
        if must_stay_constant || !self.asks_types {
            return self.within(Part::Expr(expression));
        }
        self.copied_tokens += span.last - span.first;
        if self.copied_tokens > MOST_COPIED_TOKENS {
            return;
        }

        let copy = tokens.joined(span.first..=span.last);
        let question = answer(span, &format!("_Generic(({copy}), {TYPE_CODES})"));
        self.ask_before(expression, &question, |asker| {
            asker.within(Part::Expr(expression))
        });
    }

    fn constant(&mut self, constant: &Expr) {
        let Span { first, last } = constant.span;
        let copy = self.program.tokens.joined(first..=last);
        // Outside a choice, clang may find an expression constant later than within one.
        let is_known = format!("__builtin_choose_expr(__builtin_constant_p({copy}), 1, 0)");

        // Without the sum, the assembly would show a character of 16 bits as negative.
        let question = format!(
            "__asm__(\".ascii \\\"{VALUE_ANSWER} {first} {last} %c0 %c1\\\"\" :: \"i\"({is_known}), \
             \"i\"(__builtin_choose_expr({is_known}, 0 + {copy}, 0)));"
        );
        self.ask_before(constant, &question, |_| {});
    }

    fn ask_before(&mut self, expression: &Expr, question: &str, inside: impl FnOnce(&mut Self)) {
        let Span { first, last } = expression.span;
        self.edits.before(first, format!("(({{ {question} }}),"));
        inside(self);
        self.edits.after(last, ")");
    }

    fn within(&mut self, whole: Part) {
        match whole {
            Part::Expr(constant) if supplied_type(&self.program.tokens, constant).is_some() => {
                return self.constant(constant);
            }
            Part::Stmt(statement) if matches!(statement.kind, StmtKind::Asm(_)) => return,
            _ => {}
        }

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
        let Part::Expr(whole) = whole else {
            return true;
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
