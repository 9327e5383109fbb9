//! Input sites: the calls of `__VERIFIER_nondet_*`, made to tell the harness where they stand.

use crate::syntax::{Edits, Position, Program, Tokens};

/// What the name of every input function begins with.
pub const INPUT_PREFIX: &str = "__VERIFIER_nondet_";

/// A call of an input function.
#[derive(Debug, Clone)]
pub struct Site {
    pub function: String,
    pub position: Position,
    /// The name that the value is assigned to, if it goes straight into one.
    pub variable: Option<String>,
}

/// Sends each call through a stub that notes its number and jumps on. The call stays a plain call,
/// so the compiler's order of evaluation, and with it the order of the inputs, does not change.
pub(super) fn redirect(program: &Program, edits: &mut Edits, prelude: &mut String) -> Vec<Site> {
    let tokens = &program.tokens;
    let mut sites = Vec::new();

    for at in program
        .body_tokens()
        .filter(|&at| is_input_call(program, at))
    {
        let name = tokens.string(at);
        let stub = format!("__suitecov_site_{}", sites.len());

        *prelude += &format!(
            "extern char {stub}[] __attribute__((visibility(\"hidden\")));\
             __asm__(\".pushsection .text; {stub}: movl ${}, %eax; call __suitecov_at_site; \
             jmp {name}; .popsection\");",
            sites.len() + 1,
        );
        edits.replace(at, format!("((__typeof__(&{name})){stub})"));

        sites.push(Site {
            function: name,
            position: program.position(at),
            variable: assigned_variable(tokens, at),
        });
    }
    sites
}

/// Whether a token calls one of the harness's input functions, whose type is known there.
fn is_input_call(program: &Program, at: usize) -> bool {
    let tokens = &program.tokens;
    if !tokens.spelling(at).starts_with(INPUT_PREFIX.as_bytes()) || !tokens.is(at + 1, "(") {
        return false;
    }

    // A declaration within a block, or none at all, may be out of scope or hide a type.
    let name = tokens.string(at);
    let is_declared = program
        .declaration(&name)
        .is_some_and(|(found, _)| found.token < at);
    is_declared && !program.is_being_declared(at) && !program.defines(&name)
}

/// The `x` of `x = call()` or `x = (type)call()`.
fn assigned_variable(tokens: &Tokens, call: usize) -> Option<String> {
    let start = if tokens.is(call - 1, ")") {
        tokens.partner(call - 1)
    } else {
        call
    };
    let is_whole_value = matches!(tokens.spelling(tokens.after(call + 1)), b";" | b"," | b")");

    (is_whole_value && tokens.is(start - 1, "=") && tokens.is_word(start - 2))
        .then(|| tokens.string(start - 2))
}
