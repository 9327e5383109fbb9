//! Input sites: the calls of `__VERIFIER_nondet_*`, made to tell the harness where they stand.

use std::fmt::Write;

use crate::edit::Edits;
use crate::goal::Position;
use crate::program::Program;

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
pub(crate) fn redirect(program: &Program, edits: &mut Edits, prelude: &mut String) -> Vec<Site> {
    let tokens = &program.tokens;
    let mut sites = Vec::new();
    for function in &program.functions {
        for at in function.body.span.first..function.body.span.last {
            if !tokens.spelling(at).starts_with(INPUT_PREFIX.as_bytes()) || !tokens.is(at + 1, "(")
            {
                continue;
            }
            let name = tokens.string(at);
            // A declaration within a block, or none at all, may be out of scope or hide a type.
            let declared = program
                .outline
                .declarations
                .get(&name)
                .is_some_and(|found| found.token < at);
            if !declared || program.follows_type(at) || program.defines(&name) {
                continue;
            }
            let stub = format!("__suitecov_site_{}", sites.len());
            let _ = write!(
                prelude,
                "extern char {stub}[] __attribute__((visibility(\"hidden\")));\
                 __asm__(\".pushsection .text; {stub}: movl ${}, %eax; call __suitecov_at_site; \
                 jmp {name}; .popsection\");",
                sites.len() + 1,
            );
            edits.replace(at, format!("((__typeof__(&{name})){stub})"));
            sites.push(Site {
                function: name,
                position: program.position(at),
                variable: assigned(program, at),
            });
        }
    }
    sites
}

fn assigned(program: &Program, call: usize) -> Option<String> {
    let tokens = &program.tokens;
    let start = if tokens.is(call - 1, ")") {
        program.partners[call - 1] as usize
    } else {
        call
    };
    let is_whole = matches!(
        tokens.spelling(program.partners[call + 1] as usize + 1),
        b";" | b"," | b")"
    );
    (is_whole && tokens.is(start - 1, "=") && tokens.is_word(start - 2))
        .then(|| tokens.string(start - 2))
}
