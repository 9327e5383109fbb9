//! Decides whether every run of a program follows its flow graph.
//!
//! The early stop, the proofs and pruning all draw conclusions from the graph, and all get it from
//! [`TrustedGraph::new`]. Attributes, pragmas and assembly count against a program unless they are
//! known to be harmless.

mod assembly;
mod escapes;
mod library;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use petgraph::Direction::Outgoing;

pub(crate) use escapes::Escapes;
pub(crate) use library::never_returns;

use super::flow::{Graph, Node};
use crate::syntax::Program;
use crate::syntax::tree::Function;

/// The flow graph of a program in which control goes nowhere else.
pub(crate) struct TrustedGraph {
    pub(super) graph: Graph,
    pub(super) escapes: Escapes,
}

/// Why the flow graph of a program is not trusted.
#[derive(Debug, thiserror::Error)]
#[error("control may leave the program's flow graph: {0}")]
pub(crate) struct Untrusted(String);

impl TrustedGraph {
    /// The program needs [`Detail::Operators`](crate::Detail::Operators).
    pub fn new(program: &Program) -> Result<TrustedGraph, Untrusted> {
        let used_words = escapes::used_words(program);
        let doubt = unseen_calls(program)
            .or_else(|| jump_in_head_of_loop(program))
            .or_else(|| assembly::doubt(program, &used_words))
            .or_else(|| unusual_word(program, &used_words));
        if let Some(doubt) = doubt {
            return Err(Untrusted(doubt));
        }

        let graph = program.with_deep_stack(|| Graph::new(program));
        if let Some(doubt) = returning_noreturn_function(program, &graph) {
            return Err(Untrusted(doubt));
        }

        let escapes = Escapes::of(program, &graph, &used_words);
        Ok(TrustedGraph { graph, escapes })
    }

    /// Whether a function can be entered where no call stands, as a handler is.
    pub fn has_implicit_calls(&self) -> bool {
        self.escapes.at_any_time
    }
}

/// The entries of the functions that may run although the graph, trusted or not, has no way to them.
pub(crate) fn hidden_entries(program: &Program, graph: &Graph) -> Vec<Node> {
    if unseen_calls(program).is_some() {
        return graph.exits.keys().copied().collect();
    }

    let escapes = Escapes::of(program, graph, &escapes::used_words(program));
    let mut entries = Vec::from_iter(escapes.entries);

    // Assembly names a function within a string.
    if program.has_inline_assembly() {
        let strings = Vec::from_iter(program.string_literals()).join(" ");
        let words: HashSet<&str> = strings
            .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
            .collect();
        let names = program.functions.iter().map(|function| function.name);
        let named = names.filter(|&name| words.contains(&*program.tokens.string(name)));
        entries.extend(named.map(|name| graph.entry(name)));
    }
    entries
}

/// Says why any function might run without a call, if there is a reason.
fn unseen_calls(program: &Program) -> Option<String> {
    unknown_attribute(program)
        .or_else(|| unknown_pragma(program))
        .or_else(|| unusual_definition(program))
}

fn unknown_attribute(program: &Program) -> Option<String> {
    let mut attributes = program.tokens.attributes();
    let name = attributes.find(|own| own.effect().is_none())?.name;
    Some(format!(
        "the attribute `{name}` may run code without a call"
    ))
}

fn unknown_pragma(program: &Program) -> Option<String> {
    let mut pragmas = program.tokens.pragmas();
    let unknown = pragmas.find(|pragma| pragma.effect_of_pragma().is_none())?;
    Some(format!("it has `#pragma {}`", unknown.words.join(" ")))
}

fn unusual_definition(program: &Program) -> Option<String> {
    let mut names = HashSet::new();

    program.functions.iter().find_map(|function| {
        let name = program.tokens.string(function.name);
        let doubt = if function.is_nested {
            // A nested function can jump to a label of the function around it.
            "is a nested function"
        } else if library::belongs_to_runtime(&name) {
            "replaces a part of the C runtime"
        } else if !names.insert(name.clone()) {
            "is defined twice"
        } else {
            return None;
        };
        Some(format!("`{name}` {doubt}"))
    })
}

/// gcc takes such a jump for one out of the loop around this one, and clang for one out of this one.
fn jump_in_head_of_loop(program: &Program) -> Option<String> {
    let tokens = &program.tokens;
    let is_jump = |at| matches!(tokens.spelling(at), b"break" | b"continue");
    let mut loops = program
        .body_tokens()
        .filter(|&at| matches!(tokens.spelling(at), b"while" | b"for"));

    let has_jump = loops.any(|keyword| (keyword..tokens.partner(keyword + 1)).any(is_jump));
    has_jump.then(|| "the head of a loop holds a jump".to_owned())
}

fn unusual_word(program: &Program, used_words: &[usize]) -> Option<String> {
    let tokens = &program.tokens;

    let is_unusual = |&&at: &&usize| {
        let word = String::from_utf8_lossy(tokens.spelling(at));
        let builtin = word.strip_prefix("__builtin_");

        library::leaves_graph(builtin.unwrap_or(&word), builtin.is_some())
            // The graph knows only direct calls of `setjmp`.
            || (word.ends_with("setjmp") && !tokens.is(at + 1, "("))
            // A builtin may become a call of the function with its name.
            || builtin.is_some_and(|name| program.defines(name))
            // If nothing defines this function, it calls `abort`.
            || (word == "__VERIFIER_error" && program.defines("abort"))
            // A name with a universal character has more than one spelling.
            || word.contains('\\')
    };
    let unusual = used_words.iter().find(is_unusual)?;
    Some(format!("it uses `{}`", tokens.string(*unusual)))
}

/// A compiler puts no code after the call of a `noreturn` function. If that function does return,
/// control runs on into whatever the compiler has put there.
fn returning_noreturn_function(program: &Program, graph: &Graph) -> Option<String> {
    let tokens = &program.tokens;
    let attributes = tokens.attributes().filter(|own| own.name == "noreturn");
    let keywords = tokens.occurrences("_Noreturn");

    let precedes_parameters = |at: usize| {
        let is_in_parentheses = at > 0 && tokens.is(at - 1, "(") && tokens.is(at + 1, ")");
        tokens.is(at + 1, "(") || is_in_parentheses
    };

    let mut noreturn: HashSet<&[u8]> = HashSet::new();
    for marker in attributes.map(|own| own.token).chain(keywords) {
        let declaration = tokens.declaration_around(marker);
        let names = declaration.filter(|&at| precedes_parameters(at));
        noreturn.extend(names.map(|at| tokens.spelling(at)));
    }

    let ends_run = |&(&callee, _): &(&usize, &Node)| {
        noreturn.contains(tokens.spelling(callee)) || never_returns(&tokens.string(callee))
    };
    let calls = graph.foreign_calls.iter();
    let mut ends: HashSet<Node> = calls.filter(ends_run).map(|(_, &node)| node).collect();

    let returning = program.functions.iter().find(|function| {
        noreturn.contains(tokens.spelling(function.name)) && {
            ends.extend(calls_that_end(program, graph, function, &ends));
            may_return(graph, function, &ends)
        }
    })?;
    let name = tokens.string(returning.name);
    Some(format!("`{name}` is declared noreturn, but may return"))
}

/// The nodes after those calls in `caller` whose callee always comes to one of `ends`, as
/// `reach_error` often does. A call with arguments does not count, as it may be that of a builtin.
fn calls_that_end(
    program: &Program,
    graph: &Graph,
    caller: &Function,
    ends: &HashSet<Node>,
) -> Vec<Node> {
    let tokens = &program.tokens;
    let body = caller.body.span.first..caller.body.span.last;

    let ending_call = |at: usize| {
        let node = *graph
            .own_calls
            .get(&at)
            .filter(|_| tokens.is(at + 2, ")"))?;
        let name = tokens.string(at);
        let callee = program.function(&name)?;

        // A variable may hide the function, and a library may stand in for one that is inline.
        let is_called = |other| tokens.is(other + 1, "(");
        let is_plain = tokens.joined(callee.start..callee.name) == "void"
            && tokens.occurrences(&name).all(is_called);
        (is_plain && !may_return(graph, callee, ends)).then_some(node)
    };
    body.filter_map(ending_call).collect()
}

/// Whether a path that passes none of `ends` leads from the entry of a function to its exit.
fn may_return(graph: &Graph, function: &Function, ends: &HashSet<Node>) -> bool {
    let entry = graph.entry(function.name);

    let mut seen = HashSet::new();
    graph.search(vec![entry], Outgoing, |node| ends.contains(node), &mut seen);
    seen.contains(&graph.exits[&entry])
}
