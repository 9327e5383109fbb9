//! Finds the functions that can be entered other than by a call that the graph has.

use std::collections::{HashMap, HashSet};

use crate::analysis::flow::{Graph, Node, Point};
use crate::syntax::{Program, Tokens};

/// The functions that let control go on elsewhere while a run is at any place.
const CONCURRENT: [&str; 8] = [
    "pthread_create",
    "thrd_create",
    "fork",
    "vfork",
    "clone",
    "makecontext",
    "swapcontext",
    "setcontext",
];
/// The functions that have another called later, from wherever a run then is or ends.
const DEFERRING: [&str; 9] = [
    "atexit",
    "__cxa_atexit",
    "at_quick_exit",
    "on_exit",
    "signal",
    "sigaction",
    "sigset",
    "bsd_signal",
    "sysv_signal",
];
/// The attributes that have a function called which no call names.
const CALLING_ATTRIBUTES: [&str; 6] = [
    "constructor",
    "destructor",
    "cleanup",
    "alias",
    "ifunc",
    "section",
];
/// The functions that the C library calls for memory, even if the program defines them.
const ALLOCATORS: [&str; 6] = [
    "malloc",
    "calloc",
    "realloc",
    "free",
    "aligned_alloc",
    "posix_memalign",
];
/// The beginnings of the short names, such as `memcpy`, for which a compiler emits calls itself.
const BUILTIN_PREFIXES: [&str; 5] = ["mem", "str", "put", "fput", "fwrite"];
const LONGEST_BUILTIN: usize = 8;

/// The functions that escape, for instance as their address is taken.
#[derive(Default)]
pub(crate) struct Escapes {
    /// The entry of each of these functions.
    pub entries: HashSet<Node>,
    /// Whether they can be entered from anywhere, and not only from a call of something unknown.
    pub at_any_time: bool,
}

impl Escapes {
    /// Finds the escapes of a program, or gives `None` if control can go where the graph does not
    /// show.
    pub fn of(program: &Program, graph: &Graph) -> Option<Escapes> {
        // A nested function can jump to a label of the function around it.
        if program.functions.iter().any(|function| function.is_nested) {
            return None;
        }

        let tokens = &program.tokens;
        let mut functions = HashMap::new();
        for function in &program.functions {
            let entry = graph.points[&Point::Entry(function.name)];
            functions.insert(tokens.string(function.name), entry);
        }

        let mut escapes = Escapes::default();
        for at in used_words(program) {
            let word = tokens.string(at);
            if CONCURRENT.contains(&word.as_str()) {
                return None;
            }
            escapes.at_any_time |= DEFERRING.contains(&word.as_str());

            let Some(&entry) = functions.get(&word) else {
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

        let has_calling_attribute = has_calling_attribute(tokens);
        escapes.at_any_time |= has_calling_attribute;
        for (name, entry) in functions {
            if is_interposed(&name) || (has_calling_attribute && name != "main") {
                escapes.entries.insert(entry);
                escapes.at_any_time = true;
            }
        }
        Some(escapes)
    }
}

/// The words of a program without nested functions, apart from the names in its prototypes and in
/// the heads of its definitions.
fn used_words(program: &Program) -> Vec<usize> {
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

fn has_calling_attribute(tokens: &Tokens) -> bool {
    (1..tokens.len()).any(|at| {
        matches!(tokens.spelling(at - 1), b"(" | b",")
            && tokens.is_word(at)
            && CALLING_ATTRIBUTES.contains(&tokens.string(at).trim_matches('_'))
    })
}

/// Whether the C library or compiled code calls a function of this name, if the program has one.
fn is_interposed(name: &str) -> bool {
    let has_builtin_prefix = BUILTIN_PREFIXES.iter().any(|start| name.starts_with(start));
    let is_builtin = has_builtin_prefix && name.len() <= LONGEST_BUILTIN;

    // The compiler's helpers have names such as `__divdi3` and `__atomic_load_8`.
    let is_helper = name.strip_prefix("__").is_some_and(|rest| {
        let is_arithmetic =
            !rest.contains('_') && rest.ends_with(|last: char| last.is_ascii_digit());
        is_arithmetic || rest.starts_with("atomic_") || rest.starts_with("sync_")
    });

    ALLOCATORS.contains(&name) || is_builtin || is_helper
}
