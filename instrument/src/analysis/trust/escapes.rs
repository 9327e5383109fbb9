//! Finds the functions that can be entered other than by a call that the graph has.

use std::collections::HashSet;

use super::library;
use crate::analysis::flow::{Graph, Node};
use crate::syntax::Program;

/// The functions that escape, for instance as their address is taken.
#[derive(Default)]
pub(crate) struct Escapes {
    /// The entry of each of these functions.
    pub entries: HashSet<Node>,
    /// Whether they can be entered from anywhere, and not only from a call of something unknown.
    pub at_any_time: bool,
}

impl Escapes {
    pub(super) fn of(program: &Program, graph: &Graph, used_words: &[usize]) -> Escapes {
        let tokens = &program.tokens;

        let mut escapes = Escapes::default();
        for &at in used_words {
            let word = tokens.string(at);
            escapes.at_any_time |= library::defers_call(&word);

            let Some(&entry) = graph.entries.get(tokens.spelling(at)) else {
                continue;
            };
            if !tokens.is(at + 1, "(") {
                escapes.entries.insert(entry);
            } else if !graph.callee_tokens.contains(&at) && !program.is_being_declared(at) {
                // A call that the graph lacks stands in a type, as in `int a[f()]`.
                escapes.entries.insert(entry);
                escapes.at_any_time = true;
            }
        }

        for (name, &entry) in &graph.entries {
            if library::is_interposed(&String::from_utf8_lossy(name)) {
                escapes.entries.insert(entry);
                escapes.at_any_time = true;
            }
        }
        escapes
    }
}

/// The words of a program without nested functions, apart from the names in its prototypes and in
/// the heads of its definitions.
pub(super) fn used_words(program: &Program) -> Vec<usize> {
    let tokens = &program.tokens;
    let bodies = program.functions.iter().map(|function| function.body.span);
    let mut bodies = bodies.peekable();

    let mut words = Vec::new();
    let mut brackets_end = 0;
    for at in 0..tokens.len() {
        if tokens.is(at, "[") {
            brackets_end = brackets_end.max(tokens.partner(at));
        }
        bodies.next_if(|body| body.last < at);

        // Outside a body, only the length of a parameter's array can hold a call.
        let is_in_body = bodies.peek().is_some_and(|body| body.first < at);
        let may_hold_calls = is_in_body || at < brackets_end;
        if tokens.is_word(at) && (may_hold_calls || !tokens.is(at + 1, "(")) {
            words.push(at);
        }
    }
    words
}
