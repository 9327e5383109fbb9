//! What keeps a whole program from being modelled.

use std::fmt;

use super::callees::{Callee, Callees, names_of_values};
use super::linkage::Linkage;
use super::marked::Marked;
use crate::syntax::Program;
use crate::syntax::tree::Function;

/// The attributes that change a layout or a meaning in ways that Frama-C may not follow. The C
/// library's headers spell `aligned` with underscores, and use it as Frama-C expects.
const ATTRIBUTES: [&str; 14] = [
    "aligned",
    "packed",
    "__packed__",
    "ms_struct",
    "__ms_struct__",
    "scalar_storage_order",
    "__scalar_storage_order__",
    "vector_size",
    "__vector_size__",
    "transparent_union",
    "weak",
    "__weak__",
    "target",
    "__target__",
];
/// The keywords that Frama-C may read in another way than a compiler, and the variables that the C
/// library sets behind the program's back.
const WORDS: [&str; 15] = [
    "_Alignas",
    "_Atomic",
    "_Complex",
    "__complex__",
    "__real__",
    "__imag__",
    "__builtin_constant_p",
    "__builtin_object_size",
    "errno",
    "environ",
    "__environ",
    "_environ",
    "__progname",
    "program_invocation_name",
    "program_invocation_short_name",
];
/// The beginnings of the pragmas that change no code.
const HARMLESS_PRAGMAS: [&[&str]; 6] = [
    &["GCC", "diagnostic"],
    &["GCC", "visibility"],
    &["GCC", "system_header"],
    &["clang", "diagnostic"],
    &["merger"],
    &["once"],
];

/// Why a program has no model. It reads as the rest of a sentence about the program.
#[derive(Debug)]
pub struct Refusal(String);

impl Refusal {
    pub(super) fn new(reason: impl Into<String>) -> Refusal {
        Refusal(reason.into())
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub(super) fn check(marked: &Marked, linkage: &Linkage, callees: &Callees) -> Result<(), Refusal> {
    let program = &marked.program;
    if marked.graph.has_implicit_calls() {
        return Err(Refusal::new(
            "has functions that run without a call, such as handlers",
        ));
    }

    let feature = unusual_word(program).or_else(|| unusual_pragma(program));
    if let Some(feature) = feature {
        return Err(Refusal::new(format!("uses `{feature}`")));
    }
    if let Some(name) = function_declared_pure(program) {
        return Err(Refusal::new(format!("declares `{name}` pure")));
    }
    if has_wide_bit_field(program) {
        return Err(Refusal::new("has a bit-field of more than 32 bits"));
    }
    if let Some(name) = escaping_library_function(program, linkage, callees) {
        return Err(Refusal::new(format!("takes the address of `{name}`")));
    }

    let mut functions = program.functions.iter();
    match functions.find(|function| has_old_style_parameters(program, function)) {
        Some(function) => {
            let name = program.tokens.string(function.name);
            Err(Refusal::new(format!(
                "defines `{name}` without a prototype"
            )))
        }
        None => Ok(()),
    }
}

fn unusual_word(program: &Program) -> Option<String> {
    let tokens = &program.tokens;
    let is_among = |at, words: &[&str]| words.iter().any(|word| tokens.is(at, word));

    let unusual = (0..tokens.len()).find_map(|at| match tokens.spelling(at) {
        b"__attribute__" | b"__attribute" => {
            (at..tokens.partner(at + 1)).find(|&at| is_among(at, &ATTRIBUTES))
        }
        // After a name it gives a variable a second name.
        b"asm" | b"__asm" | b"__asm__" if at > 0 => {
            let follows_name = tokens.is_word(at - 1) && !is_among(at - 1, &["else", "do"]);
            (follows_name || tokens.is(at - 1, "]")).then_some(at)
        }
        // A token on two lines would shift the lines of the model.
        spelling => (spelling.contains(&b'\n') || is_among(at, &WORDS)).then_some(at),
    });
    unusual.map(|at| tokens.string(at))
}

/// A compiler may drop a call of such a function, whatever its body does.
fn function_declared_pure(program: &Program) -> Option<String> {
    const PURE: [&str; 5] = ["pure", "__pure__", "const", "__const", "__const__"];
    let tokens = &program.tokens;
    let is_pure = |at| PURE.iter().any(|word| tokens.is(at, word));
    let is_boundary = |&at: &usize| matches!(tokens.spelling(at), b";" | b"{" | b"}");

    let attributes =
        (0..tokens.len()).filter(|&at| tokens.spelling(at).starts_with(b"__attribute"));
    for attribute in attributes.filter(|&at| (at..tokens.partner(at + 1)).any(is_pure)) {
        let start = (0..attribute).rfind(is_boundary).unwrap_or(0);
        let end = (attribute..tokens.len())
            .find(is_boundary)
            .unwrap_or(attribute);

        let mut words = (start..end).map(|at| tokens.string(at));
        if let Some(name) = words.find(|word| program.defines(word)) {
            return Some(name);
        }
    }
    None
}

/// gcc computes with such a field in its own width, and no other tool does.
fn has_wide_bit_field(program: &Program) -> bool {
    let tokens = &program.tokens;
    let is_wide = |colon: usize| {
        let width = tokens.string(colon + 1).parse::<u32>();
        tokens.is(colon, ":") && !width.is_ok_and(|width| width <= 32)
    };

    let keywords =
        (0..tokens.len()).filter(|&at| tokens.is(at, "struct") || tokens.is(at, "union"));
    let braces = keywords
        .flat_map(|at| [at + 1, at + 2])
        .filter(|&at| tokens.is(at, "{"));
    braces
        .flat_map(|open| open..tokens.partner(open))
        .any(is_wide)
}

fn unusual_pragma(program: &Program) -> Option<String> {
    let directives = program.tokens.directives.iter();
    let mut pragmas = directives.filter(|directive| directive.name == "pragma");

    let unusual = pragmas.find(|pragma| {
        let begins_with = |start: &&[&str]| pragma.words.iter().take(start.len()).eq(start.iter());
        !HARMLESS_PRAGMAS.iter().any(begins_with)
    })?;
    Some(format!("#pragma {}", unusual.words.join(" ")))
}

/// A call through a pointer is no hazard, so no pointer may lead to a library.
fn escaping_library_function<'a>(
    program: &Program,
    linkage: &'a Linkage,
    callees: &Callees,
) -> Option<&'a String> {
    let values = names_of_values(program);

    linkage.references.iter().find(|name| {
        let declaration = program.declaration(name);
        let is_variable = declaration.is_some_and(|(found, _)| !found.is_function);
        values.contains(name.as_bytes())
            && !is_variable
            && callees.named(name.as_bytes()) != Callee::Ending
    })
}

/// Whether a definition only names its parameters, so that a call does not convert its arguments.
fn has_old_style_parameters(program: &Program, function: &Function) -> bool {
    let tokens = &program.tokens;
    let first = function.name + 2;

    let is_lone_name = tokens.is(function.name + 1, "(")
        && tokens.is_word(first)
        && !tokens.is(first, "void")
        && matches!(tokens.spelling(first + 1), b"," | b")");
    is_lone_name || tokens.is(function.body.span.first - 1, ";")
}
