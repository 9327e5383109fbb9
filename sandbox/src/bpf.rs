//! Assembles seccomp programs.

use std::collections::BTreeMap;

use libc::sock_filter;

use crate::calls::{Architecture, Calls};

/// Instructions that end in a verdict on a call.
pub type Action = Vec<sock_filter>;

fn instruction(code: u32, k: u32, jt: usize, jf: usize) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: jt as u8,
        jf: jf as u8,
        k,
    }
}

fn load(offset: u32) -> sock_filter {
    instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0)
}

/// Loads the low half of an argument, which is all that the kernel reads of those checked here.
fn argument(index: u32) -> sock_filter {
    load(16 + 8 * index)
}

fn verdict(action: u32) -> sock_filter {
    instruction(libc::BPF_RET | libc::BPF_K, action, 0, 0)
}

pub fn allow() -> Action {
    vec![verdict(libc::SECCOMP_RET_ALLOW)]
}

/// Ends the caller's process with SIGSYS.
pub fn kill() -> Action {
    vec![verdict(libc::SECCOMP_RET_KILL_PROCESS)]
}

/// Holds the call until the supervisor answers it.
pub fn ask() -> Action {
    vec![verdict(libc::SECCOMP_RET_USER_NOTIF)]
}

/// Lets the call succeed without any effect.
pub fn ignore() -> Action {
    fail(0)
}

pub fn fail(error: i32) -> Action {
    vec![verdict(libc::SECCOMP_RET_ERRNO | error as u32)]
}

fn if_equal(value: u32, then_skip: usize, else_skip: usize) -> sock_filter {
    instruction(
        libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K,
        value,
        then_skip,
        else_skip,
    )
}

fn if_any(bits: i32, then_skip: usize, else_skip: usize) -> sock_filter {
    instruction(
        libc::BPF_JMP | libc::BPF_JSET | libc::BPF_K,
        bits as u32,
        then_skip,
        else_skip,
    )
}

/// Runs `body`, which ends in a verdict, if the loaded word is one of `values`.
fn when(values: &[u32], body: &[sock_filter]) -> Vec<sock_filter> {
    let test = |(nth, &value): (usize, &u32)| match values.len() - nth - 1 {
        0 => if_equal(value, 0, body.len()),
        left => if_equal(value, left, 0),
    };
    let tests = values.iter().enumerate().map(test);
    tests.chain(body.iter().copied()).collect()
}

/// Chooses by whether an argument is one of `values`.
pub fn if_among(index: u32, values: &[i32], then: Action, otherwise: Action) -> Action {
    let values: Vec<u32> = values.iter().map(|&value| value as u32).collect();
    [vec![argument(index)], when(&values, &then), otherwise].concat()
}

/// Chooses by whether an argument has any of `bits`.
pub fn if_set(index: u32, bits: i32, then: Action, otherwise: Action) -> Action {
    let test = vec![argument(index), if_any(bits, 0, then.len())];
    [test, then, otherwise].concat()
}

/// The calls from `first` up to the next span, which are all treated alike.
struct JumpSpan<'a> {
    first: u32,
    action: &'a [sock_filter],
}

fn spans<'a>(
    architecture: Architecture,
    rules: &'a [(Calls, Action)],
    otherwise: &'a Action,
) -> Vec<JumpSpan<'a>> {
    let mut actions: BTreeMap<u32, &Action> = BTreeMap::new();
    for (calls, action) in rules {
        for number in calls
            .split_whitespace()
            .filter_map(|name| architecture.number(name))
        {
            actions.entry(number).or_insert(action);
        }
    }

    let end = actions.keys().last().map_or(0, |last| last + 1);
    let span = |first| JumpSpan {
        first,
        action: actions.get(&first).copied().unwrap_or(otherwise),
    };
    let mut spans: Vec<JumpSpan> = (0..=end).map(span).collect();
    spans.dedup_by(|later, earlier| fields(later.action).eq(fields(earlier.action)));
    spans
}

fn fields(code: &[sock_filter]) -> impl Iterator<Item = (u16, u8, u8, u32)> {
    code.iter()
        .map(|step| (step.code, step.jt, step.jf, step.k))
}

/// Skips `length` instructions if a comparison with `value` holds.
fn skip_if(comparison: u32, value: u32, length: usize) -> Vec<sock_filter> {
    let test = |then_skip, else_skip| {
        instruction(
            libc::BPF_JMP | comparison | libc::BPF_K,
            value,
            then_skip,
            else_skip,
        )
    };

    // A conditional jump spans at most 255 instructions.
    if length <= usize::from(u8::MAX) {
        vec![test(length, 0)]
    } else {
        vec![
            test(0, 1),
            instruction(libc::BPF_JMP | libc::BPF_JA, length as u32, 0, 0),
        ]
    }
}

/// A binary search for the loaded number. The kernel runs a new filter on every number there is,
/// so a list of comparisons would slow down the start of each process.
fn search(spans: &[JumpSpan]) -> Vec<sock_filter> {
    if let [only] = spans {
        return only.action.to_vec();
    }

    let (lower, upper) = spans.split_at(spans.len() / 2);
    let below = search(lower);
    [
        skip_if(libc::BPF_JGE, upper[0].first, below.len()),
        below,
        search(upper),
    ]
    .concat()
}

/// Assembles a filter. The first rule that names a call decides on it.
pub fn program(rules: &[(Calls, Action)], otherwise: Action) -> Vec<sock_filter> {
    const NUMBER: u32 = 0;
    const ARCHITECTURE: u32 = 4;

    let mut code = vec![load(ARCHITECTURE)];
    for architecture in Architecture::BOTH {
        let body = search(&spans(architecture, rules, &otherwise));
        code.extend([
            if_equal(architecture as u32, 1, 0),
            instruction(libc::BPF_JMP | libc::BPF_JA, body.len() as u32 + 1, 0, 0),
            load(NUMBER),
        ]);
        code.extend(body);
    }
    code.push(verdict(libc::SECCOMP_RET_KILL_PROCESS));
    code
}

/// Makes each call that a program would hold fail with `ENOSYS`. A kernel that knows no supervisors
/// would kill the caller.
pub fn without_asking(mut code: Vec<sock_filter>) -> Vec<sock_filter> {
    let (asking, failing) = (ask()[0], fail(libc::ENOSYS)[0]);

    for step in &mut code {
        if (step.code, step.k) == (asking.code, asking.k) {
            *step = failing;
        }
    }
    code
}

/// Runs a program as the kernel would, and returns its verdict. Missing arguments are zero.
#[cfg(test)]
pub fn interpret(
    code: &[sock_filter],
    architecture: Architecture,
    number: u32,
    arguments: &[i32],
) -> u32 {
    let word_at = |offset: u32| match offset {
        0 => number,
        4 => architecture as u32,
        _ => *arguments.get((offset as usize - 16) / 8).unwrap_or(&0) as u32,
    };

    let mut position = 0;
    let mut word = 0;
    loop {
        let step = code[position];
        position += 1;

        let holds = match u32::from(step.code) {
            libc::BPF_RET => return step.k,
            libc::BPF_ABS => {
                word = word_at(step.k);
                continue;
            }
            jump if jump == libc::BPF_JMP | libc::BPF_JEQ => word == step.k,
            jump if jump == libc::BPF_JMP | libc::BPF_JGE => word >= step.k,
            jump if jump == libc::BPF_JMP | libc::BPF_JSET => word & step.k != 0,
            _ => {
                position += step.k as usize;
                continue;
            }
        };
        position += usize::from(if holds { step.jt } else { step.jf });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calls::{self, has};

    #[test]
    fn every_number_gets_the_action_of_its_first_rule() {
        const X32: u32 = 1 << 30;
        // The long action needs the jumps that span more than 255 instructions.
        let rules = [
            ("read", fail(1)),
            (calls::HARMLESS, fail(2)),
            (calls::NAMING, fail(3).repeat(60)),
        ];
        let code = program(&rules, fail(4));

        for architecture in Architecture::BOTH {
            for number in (0..600).chain([X32, X32 + 1, u32::MAX]) {
                let name = architecture.name(number as i32).unwrap_or("");
                let rule = rules.iter().position(|(calls, _)| has(calls, name));
                let error = rule.unwrap_or(rules.len()) as u32 + 1;
                assert_eq!(
                    interpret(&code, architecture, number, &[]),
                    libc::SECCOMP_RET_ERRNO | error,
                    "{name}"
                );
            }
        }
    }
}
