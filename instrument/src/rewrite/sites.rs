//! Input sites: the calls of `__VERIFIER_nondet_*`, made to tell the harness where they stand.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::plain::Plain;
use crate::analysis::INPUT_PREFIX;
use crate::syntax::tree::Function;
use crate::syntax::{Edits, Position, Program, Tokens};

/// The most wrappers around each other that are followed.
const MOST_WRAPPERS: usize = 3;

/// A call of an input function.
#[derive(Debug, Clone)]
pub struct Site {
    pub function: String,
    pub position: Position,
    /// The calls that return its value: itself, and then those of the functions that only pass it on.
    pub calls: Vec<InputCall>,
}

/// A call whose result is an input.
#[derive(Debug, Clone)]
pub struct InputCall {
    pub callee: String,
    /// The function that makes the call.
    pub caller: String,
    /// The places of the callee's name and of the closing parenthesis.
    pub start: Position,
    pub end: Position,
    /// The tokens of what the value is assigned to, if it goes straight there, as in `p -> a [ i ]`.
    pub target: Option<String>,
    /// If that is a parameter, the name and the lines of its function.
    pub receiver: Option<(String, RangeInclusive<u32>)>,
}

/// Sends each call through a stub that notes its number and jumps on. The call stays a plain call,
/// so the compiler's order of evaluation, and with it the order of the inputs, does not change.
pub(super) fn redirect(
    program: &Program,
    plain: &Plain,
    edits: &mut Edits,
    prelude: &mut String,
) -> Vec<Site> {
    let tokens = &program.tokens;
    let calls = CallIndex::new(program);
    let mut sites = Vec::new();

    for at in program
        .body_tokens()
        .filter(|&at| is_input_call(program, at) && !plain.has(at))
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
            calls: calls.that_return(at, MOST_WRAPPERS),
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

/// The calls in a program's functions, each by the token of its callee.
struct CallIndex<'a> {
    program: &'a Program,
    /// In the order of the text.
    functions: Vec<&'a Function>,
    by_callee: HashMap<&'a [u8], Vec<usize>>,
}

impl<'a> CallIndex<'a> {
    fn new(program: &'a Program) -> Self {
        let tokens = &program.tokens;
        let mut by_callee: HashMap<_, Vec<usize>> = HashMap::new();
        for at in program
            .body_tokens()
            .filter(|&at| tokens.is_word(at) && tokens.is(at + 1, "("))
        {
            by_callee.entry(tokens.spelling(at)).or_default().push(at);
        }

        CallIndex {
            program,
            functions: program.outermost_functions().collect(),
            by_callee,
        }
    }

    /// A call, and those that pass its result on through at most `depth` functions.
    fn that_return(&self, at: usize, depth: usize) -> Vec<InputCall> {
        let (program, tokens) = (self.program, &self.program.tokens);
        let nth = self
            .functions
            .partition_point(|function| function.body.span.last < at);
        let Some(caller) = self.functions.get(nth) else {
            return Vec::new();
        };

        let mut call = InputCall {
            callee: tokens.string(at),
            caller: tokens.string(caller.name),
            start: program.position(at),
            end: program.position(tokens.partner(at + 1)),
            target: assigned_target(tokens, at),
            receiver: None,
        };
        let is_wrapper = depth > 0 && returns_result(tokens, caller, at, call.target.as_deref());

        if let Some((function, parameter)) = receiving_parameter(program, at) {
            let [first, last] =
                [function.start, function.body.span.last].map(|at| program.position(at).line);
            call.target = Some(tokens.string(parameter));
            call.receiver = Some((tokens.string(function.name), first..=last));
        }

        let outer = self
            .by_callee
            .get(tokens.spelling(caller.name))
            .filter(|_| is_wrapper);
        let outer = outer
            .into_iter()
            .flatten()
            .flat_map(|&at| self.that_return(at, depth - 1));
        [call].into_iter().chain(outer).collect()
    }
}

/// Whether a function returns the result of a call as it is, or by way of the variable `target`.
fn returns_result(tokens: &Tokens, function: &Function, call: usize, target: Option<&str>) -> bool {
    // A function that only passes a value on is short.
    const MOST_TOKENS: usize = 200;

    let returns = |name: &str| {
        let mut rest = (call..function.body.span.last).take(MOST_TOKENS);
        rest.any(|at| {
            tokens.is(at, name)
                && before_value(tokens, at, at).is_some_and(|word| tokens.is(word, "return"))
        })
    };
    let before = before_value(tokens, call, tokens.partner(call + 1));
    before.is_some_and(|word| tokens.is(word, "return")) || target.is_some_and(returns)
}

fn before_value(tokens: &Tokens, first: usize, last: usize) -> Option<usize> {
    around_value(tokens, first, last).map(|(before, _)| before)
}

/// The tokens before and after some tokens, their parentheses and their casts, if nothing is done to
/// their value.
fn around_value(tokens: &Tokens, mut first: usize, mut last: usize) -> Option<(usize, usize)> {
    loop {
        let is_cast = tokens.is(first - 1, ")") && !tokens.is_word(tokens.partner(first - 1) - 1)
            || tokens.is(first - 1, ")") && tokens.is(tokens.partner(first - 1) - 1, "return");
        let is_argument = tokens.is_word(first - 2) && !tokens.is(first - 2, "return");

        if is_cast {
            first = tokens.partner(first - 1);
        } else if tokens.is(first - 1, "(") && tokens.partner(first - 1) == last + 1 && !is_argument
        {
            (first, last) = (first - 1, last + 1);
        } else {
            return matches!(tokens.spelling(last + 1), b";" | b"," | b")" | b"}")
                .then_some((first - 1, last + 1));
        }
    }
}

/// For the item of a list in brackets that ends before a token: the list's opening bracket, the item's
/// first token, and the number of items before it.
fn item_before(tokens: &Tokens, end: usize) -> Option<(usize, usize, usize)> {
    let close = Some(tokens.find(end, &[";"])).filter(|&at| tokens.partner(at) < at)?;
    let open = tokens.partner(close);

    let next = |&start: &usize| Some(tokens.find(start, &[","]) + 1).filter(|&next| next <= end);
    let (nth, start) = std::iter::successors(Some(open + 1), next)
        .enumerate()
        .last()?;
    Some((open, start, nth))
}

/// The function that gets the result of a call as an argument, and the name of its parameter.
fn receiving_parameter(program: &Program, call: usize) -> Option<(&Function, usize)> {
    let tokens = &program.tokens;
    let (before, after) = around_value(tokens, call, tokens.partner(call + 1))?;
    let (open, _, nth) = item_before(tokens, after)
        .filter(|&(open, start, _)| tokens.is(open, "(") && start == before + 1)?;
    let function = program.function(&tokens.string(open - 1))?;

    let next = |&start: &usize| {
        Some(tokens.find(start, &[","]))
            .filter(|&end| tokens.is(end, ","))
            .map(|end| end + 1)
    };
    let start = std::iter::successors(Some(function.name + 2), next).nth(nth)?;
    let name = tokens.find(start, &[",", "["]) - 1;
    tokens.is_word(name).then_some((function, name))
}

/// The part of a variable that the value between two tokens initialises in braces, as in `a [ 1 ]`.
fn initialised_part(tokens: &Tokens, before: usize, after: usize) -> Option<String> {
    let (mut around, mut parts) = ((before, after), Vec::new());

    while let Some((open, start, nth)) =
        item_before(tokens, around.1).filter(|item| tokens.is(item.0, "{"))
    {
        let is_designated =
            tokens.is(around.0, "=") && matches!(tokens.spelling(start), b"." | b"[");
        parts.push(match is_designated {
            true => tokens.joined(start..around.0),
            false => (start == around.0 + 1).then(|| format!("[ {nth} ]"))?,
        });
        around = (open - 1, tokens.partner(open) + 1);
    }

    let mut name = Some(around.0).filter(|&at| tokens.is(at, "=") && !parts.is_empty())? - 1;
    while tokens.is(name, "]") {
        name = tokens.partner(name) - 1;
    }
    parts.push(tokens.string(name));
    parts.reverse();
    Some(parts.join(" "))
}

/// The left side of `target = call()`, or the part of a variable that the call initialises.
fn assigned_target(tokens: &Tokens, call: usize) -> Option<String> {
    let (before, after) = around_value(tokens, call, tokens.partner(call + 1))?;
    if let Some(part) = initialised_part(tokens, before, after) {
        return Some(part);
    }
    let assignment = Some(before).filter(|&at| tokens.is(at, "="))?;

    // Go back over indices and members, to a name or to parentheses.
    let mut first = assignment - 1;
    loop {
        match tokens.spelling(first) {
            b"]" => first = tokens.partner(first) - 1,
            b")" => break first = tokens.partner(first),
            _ if !tokens.is_word(first) => return None,
            _ if matches!(tokens.spelling(first - 1), b"." | b"->") => first -= 2,
            _ => break,
        }
    }

    // Stars after a type declare a pointer, and any others follow one.
    let stars = (0..first)
        .rev()
        .take_while(|&at| tokens.is(at, "*"))
        .count();
    if !tokens.is_word(first - stars - 1) || tokens.is(first - stars - 1, "else") {
        first -= stars;
    }
    Some(tokens.joined(first..assignment))
}
