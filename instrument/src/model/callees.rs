//! What each name that a program calls stands for in its build.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::linkage::{InputKind, Linkage};
use super::marked::{END, GOAL_REPORT};
use crate::syntax::Program;
use crate::syntax::tree::{Expr, Function};

/// The functions that never return.
const ENDING: [&str; 9] = [
    "abort",
    "exit",
    "_exit",
    "_Exit",
    "__assert_fail",
    "__assert_perror_fail",
    "__assert",
    "trap",
    END,
];
/// The functions that give a floating number and change nothing that the model can read. Each also
/// has a form that ends in `f`.
const FLOATING: [&str; 40] = [
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "ceil",
    "copysign",
    "cos",
    "cosh",
    "exp",
    "exp2",
    "expm1",
    "fabs",
    "fdim",
    "floor",
    "fmax",
    "fmin",
    "fmod",
    "huge_val",
    "hypot",
    "inf",
    "ldexp",
    "log",
    "log10",
    "log1p",
    "log2",
    "nan",
    "nearbyint",
    "pow",
    "remainder",
    "rint",
    "round",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "trunc",
];
/// The same for functions that give an integer.
const INTEGRAL: [&str; 25] = [
    "abs",
    "labs",
    "llabs",
    "rand",
    "srand",
    "random",
    "puts",
    "putchar",
    "isnan",
    "isinf",
    "isinf_sign",
    "isfinite",
    "isnormal",
    "signbit",
    "__isnan",
    "__isnanf",
    "__isinf",
    "__isinff",
    "__finite",
    "__finitef",
    "__signbit",
    "__signbitf",
    "__fpclassify",
    "__fpclassifyf",
    "fegetround",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Callee {
    Mark,
    /// The program's own function with this index.
    Own(usize),
    /// A pointer, which can only lead to the program's own functions or to one that ends a test.
    Pointer,
    Ending,
    Assume,
    /// It returns any integer, and does nothing else that matters.
    Integral,
    /// It returns any floating number, and does nothing else that matters.
    Floating,
    Printf,
    /// `malloc` and `calloc`.
    Allocate,
    Free,
    Unknown,
}

/// The meaning of every name that is called.
pub(super) struct Callees<'a> {
    program: &'a Program,
    by_name: HashMap<&'a [u8], Callee>,
}

impl<'a> Callees<'a> {
    /// `builtins` are the program's functions whose calls the compiler may replace by its own code.
    pub fn new(program: &'a Program, linkage: &Linkage, builtins: &HashSet<String>) -> Self {
        let tokens = &program.tokens;
        let values = names_of_values(program);
        let functions = program.functions.iter().enumerate();
        let own: HashMap<&[u8], usize> =
            (functions.map(|(index, function)| (tokens.spelling(function.name), index))).collect();

        let classify = |spelling: &[u8]| {
            let name = String::from_utf8_lossy(spelling);
            let is_value = values.contains(spelling);

            if let Some(&index) = own.get(spelling) {
                let is_replaced = builtins.contains(&*name) || linkage.references.contains(&*name);
                return match (is_replaced, is_value) {
                    (true, _) => Callee::Unknown,
                    (false, true) => Callee::Pointer,
                    (false, false) => Callee::Own(index),
                };
            }

            let declaration = program.declaration(&name);
            let is_function = declaration.is_some_and(|(found, _)| found.is_function);
            match foreign(program, &name, linkage) {
                Callee::Ending if is_function || !is_value => Callee::Ending,
                _ if is_value && (is_function || linkage.references.contains(&*name)) => {
                    Callee::Unknown
                }
                _ if is_value => Callee::Pointer,
                callee => callee,
            }
        };

        let mut by_name = HashMap::new();
        for at in program.body_tokens().filter(|&at| program.is_callee(at)) {
            let name = tokens.spelling(at);
            by_name.entry(name).or_insert_with(|| classify(name));
        }
        Callees { program, by_name }
    }

    /// What the expression before the arguments of a call stands for.
    pub fn of(&self, callee: &Expr) -> Callee {
        if callee.span.first == callee.span.last {
            self.named(self.program.tokens.spelling(callee.span.first))
        } else {
            Callee::Pointer
        }
    }

    pub fn named(&self, name: &[u8]) -> Callee {
        self.by_name.get(name).copied().unwrap_or(Callee::Unknown)
    }

    /// The functions that end a test, apart from the model's own.
    pub fn endings(&self) -> BTreeSet<String> {
        let endings = self
            .by_name
            .iter()
            .filter(|(_, callee)| **callee == Callee::Ending);
        let names = endings.map(|(name, _)| String::from_utf8_lossy(name).into_owned());
        names.filter(|name| name != END).collect()
    }
}

/// Whether the definition of a function may give it parameters.
pub(super) fn has_parameters(program: &Program, function: &Function) -> bool {
    let head = function.name + 1..function.body.span.first;
    !matches!(program.tokens.joined(head).as_str(), "( )" | "( void )")
}

/// The words that stand anywhere without arguments, as a variable or an address does.
pub(super) fn names_of_values(program: &Program) -> HashSet<&[u8]> {
    let tokens = &program.tokens;
    let is_value = |&at: &usize| {
        let is_member = at > 0 && matches!(tokens.spelling(at - 1), b"." | b"->");
        tokens.is_word(at) && !tokens.is(at + 1, "(") && !is_member
    };
    let values = (0..tokens.len()).filter(is_value);
    values.map(|at| tokens.spelling(at)).collect()
}

/// Classifies a function that the program does not define.
fn foreign(program: &Program, name: &str, linkage: &Linkage) -> Callee {
    if let Some((_, kind)) = linkage.inputs.iter().find(|(input, _)| input == name) {
        return input(program, name, *kind);
    }

    let plain = name.strip_prefix("__builtin_").unwrap_or(name);
    let is_floating = |name: &str| FLOATING.contains(&name);
    match name {
        GOAL_REPORT => Callee::Mark,
        _ if linkage.stubs.contains(name) => Callee::Ending,
        "__VERIFIER_assume" => Callee::Assume,
        "printf" => Callee::Printf,
        "malloc" | "calloc" => Callee::Allocate,
        "free" => Callee::Free,
        _ if ENDING.contains(&plain) => Callee::Ending,
        _ if INTEGRAL.contains(&plain) => Callee::Integral,
        _ if is_floating(plain) || plain.strip_suffix('f').is_some_and(is_floating) => {
            Callee::Floating
        }
        _ => Callee::Unknown,
    }
}

/// An input has any value of the type that the program declares. That is too little if the type is
/// `_Bool` or a pointer, as the harness may then return what is no value of it.
fn input(program: &Program, name: &str, kind: InputKind) -> Callee {
    let words = program
        .declaration(name)
        .map(|(found, _)| &found.type_words);
    let has = |wanted: &str| words.is_some_and(|words| words.iter().any(|word| word == wanted));

    let is_doubtful =
        has("*") || has("struct") || has("union") || program.is_declared_in_block(name);
    match kind {
        _ if is_doubtful => Callee::Unknown,
        InputKind::Integer if has("_Bool") => Callee::Unknown,
        InputKind::Integer | InputKind::Truth => Callee::Integral,
        InputKind::Floating => Callee::Floating,
    }
}
