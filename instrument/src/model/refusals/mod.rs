//! What keeps a whole program from being modelled.

mod declarations;
mod for_cbmc;
mod initialisers;
mod literals;
mod typedefs;
mod words;

use super::analyser::{Analyser, ModelRefusal};
use super::callees::{Callee, Callees, names_of_values};
use super::knowledge::Knowledge;
use super::linkage::Linkage;
use super::marked::Marked;
use crate::syntax::Program;
use crate::syntax::tree::Function;

/// The first reason for which an analyser cannot have a program, if there is any.
pub(super) fn refusal(
    marked: &Marked,
    linkage: &Linkage,
    known: &Knowledge,
) -> Option<ModelRefusal> {
    let program = &marked.program;
    if marked.graph.has_implicit_calls() {
        return Some("has functions that run without a call, such as handlers".to_owned());
    }

    let usage = program.usage();
    if let Some(feature) = words::unusual_word(program, &usage) {
        return Some(format!("uses `{feature}`"));
    }
    if let Some(name) = function_declared_pure(program) {
        return Some(format!("declares `{name}` pure"));
    }
    let oddity = declarations::unusual_type(&program.tokens, &usage)
        .or_else(|| initialisers::unusual_initialiser(program, &usage, known.conversions))
        .or_else(|| match known.analyser {
            Analyser::Eva => None,
            Analyser::Cbmc => for_cbmc::refusal(program, &usage),
        });
    if let Some(oddity) = oddity {
        return Some(oddity.to_owned());
    }
    if let Some(name) = typedefs::immovable_typedef(program) {
        return Some(format!(
            "has a typedef `{name}` that cannot leave its function"
        ));
    }
    if let Some(name) = escaping_library_function(program, linkage, &known.callees) {
        return Some(format!("takes the address of `{name}`"));
    }

    let mut functions = program.functions.iter();
    let function = functions.find(|function| has_old_style_parameters(program, function))?;
    let name = program.tokens.string(function.name);
    Some(format!("defines `{name}` without a prototype"))
}

/// A compiler may drop a call of such a function, whatever its body does.
fn function_declared_pure(program: &Program) -> Option<String> {
    let tokens = &program.tokens;
    let attributes = tokens.attributes();
    let pure = attributes.filter(|own| matches!(own.name.as_str(), "pure" | "const"));

    let declarations = pure.flat_map(|own| tokens.declaration_around(own.token));
    let mut words = declarations.map(|at| tokens.string(at));
    words.find(|word| program.defines(word))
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
